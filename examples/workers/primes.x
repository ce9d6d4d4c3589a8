/* The numbers from start up to, but without, end. */
struct span {
	unsigned int start;
	unsigned int end;
};

/* How many primes the span that begins at start holds. */
struct tally {
	unsigned int start;
	unsigned int primes;
};

program WORKER_PROG {
	version WORKER {
		/* Counts the primes in a span, and reports each part as it is done. */
		void COUNT(span) = 1;
	} = 1;
} = 0x20000102;

program COLLECTOR_PROG {
	version COLLECTOR {
		/* Takes the result for one part. */
		void REPORT(tally) = 1;
	} = 1;
} = 0x40000102;
