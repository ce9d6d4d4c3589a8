/* Two numbers to compare. */
struct pair {
	int a;
	int b;
};

/* Any number of numbers. */
typedef int numbers<>;

program RMIN_PROG {
	version RMIN {
		/* Returns the smaller of two numbers. */
		int MIN(pair) = 1;
		/* Returns its argument. */
		numbers ECHO(numbers) = 2;
	} = 1;
} = 0x20000101;
