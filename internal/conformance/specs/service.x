/* A program on the types of values.x and shapes.x. C rpcgen -N compiles it too. */

struct identity {
	unsigned int uid;
	unsigned int gid;
	unsigned int gids<16>;
	string machine<255>;
};

program CONFORM_PROG {
	version CONFORM_V1 {
		int SUBTRACT(int, int) = 1;
	} = 1;

	version CONFORM_V2 {
		void NOTHING(void) = 0;
		int SUBTRACT(int, int) = 1;
		ints REVERSE(ints) = 2;
		directory ECHO_DIRECTORY(directory) = 3;
		string DESCRIBE(string, hyper, pair) = 4;
		identity WHO_AM_I(void) = 5;
		int_list COUNT_TO(unsigned int) = 6;
		void FAIL(void) = 7;
	} = 2;
} = 0x20004506;
