#include <time.h>

static long long nanoseconds(clockid_t clock)
{
	struct timespec t;
	clock_gettime(clock, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

#define NOW() nanoseconds(CLOCK_MONOTONIC)
#define CPU() nanoseconds(CLOCK_PROCESS_CPUTIME_ID)
