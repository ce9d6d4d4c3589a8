/* The messages that every implementation can code, and a service. */

struct pair {
	int a;
	int b;
};

struct ints {
	int values<>;
};

/* NFSv3 (RFC 1813): attributes, a successful READDIRPLUS reply, and WRITE. */

enum file_type { FT_REG = 1, FT_DIR = 2, FT_BLK = 3, FT_CHR = 4, FT_LNK = 5, FT_SOCK = 6, FT_FIFO = 7 };

struct device {
	unsigned int major_number;
	unsigned int minor_number;
};

struct timestamp {
	unsigned int seconds;
	unsigned int nseconds;
};

struct fattr3 {
	file_type kind;
	unsigned int mode;
	unsigned int nlink;
	unsigned int uid;
	unsigned int gid;
	unsigned hyper size;
	unsigned hyper used;
	device rdev;
	unsigned hyper fsid;
	unsigned hyper fileid;
	timestamp atime;
	timestamp mtime;
	timestamp ctime;
};

union maybe_attr switch (bool present) {
case TRUE:
	fattr3 attr;
case FALSE:
	void;
};

union maybe_handle switch (bool present) {
case TRUE:
	opaque handle<64>;
case FALSE:
	void;
};

struct dir_entry {
	unsigned hyper fileid;
	string name<>;
	unsigned hyper cookie;
	maybe_attr attr;
	maybe_handle handle;
	dir_entry *next;
};

struct dir_reply {
	unsigned int status;
	maybe_attr attr;
	opaque verifier[8];
	dir_entry *entries;
	bool eof;
};

struct write_args {
	opaque file<64>;
	unsigned hyper offset;
	unsigned int count;
	unsigned int stable;
	opaque data<>;
};

/* NFSv4.1 (RFC 8881): a COMPOUND call, cut down to seven operations. */

enum opcode {
	OP_ACCESS = 3,
	OP_GETATTR = 9,
	OP_GETFH = 10,
	OP_LOOKUP = 15,
	OP_PUTFH = 22,
	OP_READ = 25,
	OP_SEQUENCE = 53
};

struct sequence_args {
	opaque session[16];
	unsigned int sequence;
	unsigned int slot;
	unsigned int highest_slot;
	bool cache;
};

struct read_args {
	unsigned int state_sequence;
	opaque state[12];
	unsigned hyper offset;
	unsigned int count;
};

union operation switch (opcode op) {
case OP_ACCESS:
	unsigned int access;
case OP_GETATTR:
	unsigned int bitmap<>;
case OP_GETFH:
	void;
case OP_LOOKUP:
	string name<>;
case OP_PUTFH:
	opaque handle<128>;
case OP_READ:
	read_args read;
case OP_SEQUENCE:
	sequence_args sequence;
};

struct compound {
	string tag<>;
	unsigned int minor_version;
	operation ops<>;
};

/* Other shapes. */

struct hypers {
	hyper values<>;
};

struct reading {
	unsigned int sensor;
	hyper taken;
	int value;
	bool ok;
	unsigned hyper total;
};

struct readings {
	reading values<>;
};

struct account {
	string login<32>;
	string full_name<>;
	string home<>;
	string shell<>;
	account *next;
};

struct accounts {
	account *first;
};

union variant switch (int kind) {
case 0:
	void;
case 1:
	int small;
case 2:
	hyper large;
case 3:
	string text<>;
case 4:
	timestamp when;
};

struct variants {
	variant values<>;
};

struct blob {
	opaque data<>;
};

struct extent {
	unsigned int size;
};

program BENCH_PROGRAM {
	version BENCH_VERSION {
		void PING(void) = 0;
		ints ECHO(ints) = 1;
		extent PUT(blob) = 2;
		blob GET(extent) = 3;
	} = 1;
} = 0x20000b0b;
