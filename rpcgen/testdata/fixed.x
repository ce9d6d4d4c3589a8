/* Types of fixed size. Those named flat_ must compile to code with no jump. */

enum flat_kind { PLAIN = 1, SPECIAL = 2 };
typedef unsigned hyper flat_id;
typedef opaque flat_tag[6];

struct flat_time {
	unsigned int seconds;
	unsigned int nanoseconds;
};

struct flat_record {
	flat_kind kind;
	flat_id id;
	int signed_word;
	hyper signed_hyper;
	float single;
	double twice;
	quadruple wide;
	bool flag;
	flat_tag tag;
	opaque verifier[8];
	int few[4];
	flat_time times;
};

struct nested {
	flat_record first;
	bool between;
	flat_record second;
};

struct vectors {
	int words[100];
	double numbers[9];
	flat_time times[7];
};

struct mixed {
	int word;
	hyper wide;
};

typedef mixed row[5];

struct loops {
	bool flags[9];
	row rows[3];
	flat_record records[2];
	opaque block[1000];
};
