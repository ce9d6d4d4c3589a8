/* Numbers, bytes, arrays and structs. C rpcgen compiles this file too. */

const TINY = 3;
const OCTAL_EIGHT = 010;
const HEX_SEVENTEEN = 0x11;

enum color { RED = 1, GREEN = 2, BLUE = 4 };

/* No zero, both extremes, and one value with two names. */
enum extreme { LOWEST = -2147483648, MINUS_ONE = -1, ALSO_MINUS_ONE = -1, HIGHEST = 2147483647 };

enum counted { FIRST, SECOND, TENTH = 9, ELEVENTH };

struct scalars {
	int i;
	unsigned int u;
	hyper h;
	unsigned hyper uh;
	float f;
	double d;
	bool yes;
	color tint;
	extreme edge;
};

struct c_scalars {
	char c;
	unsigned char uc;
	short s;
	unsigned short us;
	long l;
	unsigned long ul;
	unsigned bare;
	u_int named;
	int64_t wide;
	uint64_t uwide;
	char letters[3];
	short shorts<5>;
	netobj object;
	des_block key;
};

typedef int one_int;
typedef unsigned hyper one_uhyper;
typedef float one_float;
typedef double one_double;
typedef bool one_bool;
typedef one_int second_int;
typedef second_int third_int;
typedef color shade;

typedef opaque one_byte[1];
typedef opaque handle[OCTAL_EIGHT];
typedef opaque blob<>;
typedef opaque tiny_blob<TINY>;
typedef string text<>;
typedef string tiny_text<TINY>;
typedef text caption;

struct padded {
	opaque one[1];
	opaque two[2];
	opaque three[3];
	opaque four[4];
	opaque five[5];
	opaque long_odd[131];
	int after;
};

struct byte_strings {
	string name<>;
	opaque data<>;
	int between;
	string bounded<HEX_SEVENTEEN>;
	opaque small<5>;
	string nothing<0>;
	caption named;
	hyper after;
};

/* Structs whose memory may or may not match the wire, word for word. */
struct pair { int a; int b; };
struct words { int i; unsigned int u; float f; };
struct longs { hyper h; double d; unsigned hyper u; };
struct nested_words { pair p; third_int n; int three[3]; words w; };
struct words_with_enum { int i; color tint; };
struct words_with_bool { int i; bool yes; };
struct words_with_bytes { int i; opaque raw[4]; };
struct mixed { int i; hyper h; };
struct mixed_dense { int a; int b; hyper h; };
struct mixed_tail { double d; float f; };
struct single { int only; };

struct many_words {
	int a; int b; int c; int d; int e; int f; int g; int h; int i; int j;
	int k; int l; int m; int n; int o; int p; int q; int r; int s; int t;
};

struct attributes {
	color kind;
	unsigned int mode;
	unsigned hyper size;
	bool hidden;
	handle id;
	pair times[3];
	mixed extent;
};

typedef int ints<>;
typedef unsigned hyper uhypers<>;
typedef int tiny_ints<TINY>;
typedef int triple[TINY];
typedef triple matrix[TINY];
typedef ints rows<>;
typedef pair pairs<>;
typedef text texts<>;

/* Lengths on both sides of those at which unrolling ends and vectors begin. */
struct fixed_ints {
	int n1[1]; int n2[2]; int n3[3]; int n4[4]; int n5[5]; int n7[7]; int n8[8]; int n9[9];
	int n15[15]; int n16[16]; int n17[17]; int n32[32]; int n33[33]; int n64[64]; int n65[65];
};

struct fixed_hypers {
	int misalign;
	hyper n1[1]; hyper n2[2]; hyper n3[3]; hyper n4[4]; hyper n5[5];
	hyper n8[8]; hyper n9[9]; hyper n16[16]; hyper n17[17]; hyper n33[33];
};

struct short_fixed_arrays {
	unsigned int u[2];
	float f[2];
	double d[2];
	bool b[2];
	color c[2];
	one_byte o[2];
	text t[2];
	ints v[2];
	mixed m[2];
	matrix x[2];
};

struct long_fixed_arrays {
	float f[35];
	double d[35];
	bool b[35];
	color c[35];
	third_int n[35];
	one_byte o[35];
	handle h[35];
	pair p[35];
	longs l[35];
	mixed m[35];
	words_with_enum we[35];
	words_with_bool wb[35];
	triple x[35];
	tiny_text t[35];
};

struct number_arrays {
	int i<>;
	unsigned int u<>;
	hyper h<>;
	unsigned hyper uh<>;
	float f<>;
	double d<>;
	bool b<>;
	color c<>;
	third_int named<HEX_SEVENTEEN>;
	one_bool flags<TINY>;
	int nothing<0>;
};

struct uniform_arrays {
	pair p<>;
	words w<>;
	longs l<>;
	single s<>;
	triple t<>;
	nested_words n<>;
};

struct mixed_arrays {
	words_with_enum we<>;
	words_with_bool wb<>;
	words_with_bytes wo<>;
	mixed m<>;
	mixed_dense md<>;
	mixed_tail mt<>;
	attributes a<TINY>;
};

struct byte_arrays {
	one_byte o<>;
	handle h<>;
	tiny_blob b<>;
	tiny_text t<>;
	tiny_ints v<>;
	byte_strings s<TINY>;
};

typedef int *maybe_int;
typedef maybe_int also_maybe_int;
typedef pair *maybe_pair;
typedef maybe_int maybe_ints<>;

struct optionals {
	int *i;
	double *d;
	bool *b;
	color *c;
	handle *h;
	text *t;
	ints *v;
	pair *p;
	byte_strings *s;
	maybe_int named;
	also_maybe_int renamed;
	maybe_pair *twice;
	maybe_pair two[2];
	maybe_ints many;
};
