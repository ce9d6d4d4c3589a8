/* The messages that calmh/xdr and buildbarn/go-xdr cannot code. */

struct floats {
	float values<>;
};

struct doubles {
	double values<>;
};
