/* What RFC 4506 allows and C rpcgen cannot compile, on the types of values.x. */

typedef quadruple one_quadruple;

struct quadruples {
	quadruple q;
	quadruple two[2];
	quadruple many<>;
	quadruple *optional;
};

typedef opaque no_bytes[0];
typedef int no_ints[0];
struct hollow { no_bytes a; no_ints b; text c[0]; };
typedef hollow hollows<>;

struct around_hollow {
	int before;
	hollow one;
	hollow three[3];
	hollow few<TINY>;
	hollow *optional;
	int after;
};

struct anonymous {
	struct { int x; string s<>; } inner;
	enum { OFF = 0, ON = 1 } state;
	union switch (enum { LEFT = 1, RIGHT = 2 } side) {
	case LEFT:
		struct { hyper h; } left;
	case RIGHT:
		void;
	} choice;
	struct { bool b; } many<>;
};

union only_default switch (int which) {
default:
	int value;
};

/* Unions that contain themselves by value. */
union peano switch (bool more) {
case TRUE:
	peano predecessor;
case FALSE:
	void;
};

union cons_list switch (int kind) {
case 0:
	void;
case 1:
	cons_cell cell;
case 2:
	cons_list halves[2];
};
struct cons_cell {
	text head;
	cons_list tail;
};

struct thicket { thicket children<>; };

/* Four bytes on the wire can ask for a thousand in memory. */
union lopsided switch (bool big) {
case TRUE:
	opaque page[1024];
case FALSE:
	void;
};
typedef lopsided lopsideds<>;

/* Names that clash with Go, with generated names, or with each other. */
struct go_words {
	int type;
	int func;
	int range;
	int map;
	int len;
	int error;
	int nil;
	int v;
	int b;
};

struct method_names {
	int AppendXDR;
	int ConsumeXDR;
	int XDRSize;
	int PutXDR;
	int GetXDR;
	int MarshalBinary;
	int dir_entry;
	int DirEntry;
	int _hidden;
};

struct twin_name { int a; };
struct TwinName { hyper a; };
typedef int xdr;
typedef int binary;
typedef string byte<>;
typedef int append;
const PairXDRSize = 1;
struct lonely_chain { int a; };

union one_name switch (int value) {
case 1:
	text value;
};

/* Messages that end in an opaque, which the transport need not copy. */
struct upload {
	tiny_text name;
	opaque data<20001>;
};

union download switch (color status) {
case RED:
	upload file;
case GREEN:
	blob other;
default:
	void;
};

program BULK_PROG {
	version BULK_V1 {
		download BULK_SWAP(upload) = 1;
		blob BULK_READ(hop, maybe_int, struct { opaque raw<>; }) = 2;
	} = 1;
} = 0x20004507;
