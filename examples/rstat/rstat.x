/* Version 3 of the protocol of rpc.rstatd, which reports a kernel's counters. */

/* LOAD_SCALE is a load average of 1. */
const LOAD_SCALE = 256;

/* A time since the start of 1970. */
struct moment {
	unsigned int seconds;
	unsigned int microseconds;
};

/* Counters since boot. Debian's server appends 4 bytes, which a client ignores. */
struct stats {
	int cpu_ticks[4]; /* user, nice, system, idle */
	int disk_transfers[4];
	unsigned int pages_in;
	unsigned int pages_out;
	unsigned int swaps_in;
	unsigned int swaps_out;
	unsigned int interrupts;
	int packets_in;
	int errors_in;
	int errors_out;
	int collisions;
	unsigned int context_switches;
	int load[3]; /* over 1, 5 and 15 minutes */
	moment booted;
	moment now;
	int packets_out;
};

program RSTAT_PROG {
	version RSTAT {
		/* Returns the counters. */
		stats READ_STATS(void) = 1;
	} = 3;
} = 100001;
