/*
 * Unions, lists and recursion, on the types of values.x. C rpcgen compiles
 * this file too.
 */

union by_enum switch (color tint) {
case RED:
	int number;
case GREEN:
	string name<TINY>;
case BLUE:
	void;
};

union by_bool switch (bool present) {
case TRUE:
	attributes value;
case FALSE:
	void;
};

union only_true switch (one_bool present) {
case TRUE:
	hyper value;
};

union by_int switch (third_int which) {
case -1:
case 0:
case 7:
	pair stacked;
case 1:
	opaque raw[5];
case 2:
	hyper numbers<>;
case 3:
	int *optional;
case 4:
	by_enum inner;
default:
	text other;
};

union by_unsigned switch (unsigned int which) {
case 0xffffffff:
	double top;
case 0x80000000:
	float middle;
default:
	void;
};

union by_extreme switch (extreme edge) {
case LOWEST:
	bool low;
case HIGHEST:
	color high;
};

/* Every arm has one size, which does not make the union infallible. */
union same_size switch (shade tint) {
case RED:
	int i;
case GREEN:
	float f;
};

union all_void switch (int which) {
case 1:
	void;
case 2:
	void;
};

/* The most arms that stay flat. */
union eight_arms switch (int which) {
case 0: void;
case 1: int a;
case 2: hyper b;
case 3: text c;
case 4: blob d;
case 5: pair e;
case 6: ints f;
case 7: bool g;
case 8: maybe_int h;
};

struct entry {
	unsigned hyper id;
	string name<>;
	by_bool attrs;
	entry *next;
};

union many_arms switch (int which) {
case 0: void;
case 1: int number;
case 2:
case 3: int same_type;
case 4: string name<TINY>;
case 5: opaque data<>;
case 6: opaque raw[3];
case 7: pair fixed;
case 8: byte_strings variable;
case 9: double numbers<>;
case 10: int three[3];
case 11: int *optional;
case 12: maybe_pair named_optional;
case 13: entry *entries;
case 14: by_enum inner;
case 15: bool flag;
case 16: color tint;
default: hyper other;
};

struct union_arrays {
	by_enum flat<>;
	same_size two[2];
	many_arms slots<>;
	by_int *optional;
	int after;
};

struct directory {
	entry *entries;
	bool eof;
};

/* A list linked through a typedef. */
typedef struct int_node *int_list;
struct int_node {
	int value;
	int_list next;
};

/* A list of lists. */
struct group {
	text name;
	int_list members;
	struct group *next;
};
typedef group *groups;

/* A list whose first node is held by value, so it is never empty. */
struct hop {
	hyper address;
	hop *next;
};
struct route {
	hop first;
	hop alternatives<TINY>;
	hop *detour;
	int after;
};

/* A list that nothing else refers to. */
struct lonely {
	text word;
	lonely *next;
};

/* A list whose nodes hold nothing. */
struct tally { tally *next; };
typedef tally *tallies;

struct list_holder {
	int_list two[2];
	int_list many<>;
	int_list *optional;
	groups nested;
};

/* These are not lists: the link is not last, or not alone. */
struct link_first {
	link_first *next;
	int value;
};
struct tree {
	tree *left;
	int value;
	tree *right;
};

struct tree_pair {
	tree *first;
	tree second;
};

typedef struct bush bushes<>;
struct bush {
	text label;
	bushes children;
};

struct ping {
	int n;
	struct pong *reply;
};
struct pong {
	text s;
	ping *reply;
};

/* A list whose nodes hold lists of their own kind. */
struct folder {
	struct folder_body *body;
	folder *next;
};
struct folder_body {
	text name;
	folder *children;
};

typedef struct expression operand_list<TINY>;
union expression switch (int op) {
case 0:
	hyper literal;
case 1:
	expression *negated;
case 2:
	operand_list operands;
};
