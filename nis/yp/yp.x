/*
 * The Network Information Service: its server (ypserv), its binder (ypbind) and
 * the callback that reports a map transfer (yppush). NIS has no RFC, so this
 * describes what deployed programs send.
 */

/* The traditional limit of a key or a value. Real maps exceed it. */
const YPMAXRECORD = 1024;
/* The traditional limit of a domain's name. */
const YPMAXDOMAIN = 256;
/* The traditional limit of a map's name. */
const YPMAXMAP = 64;
/* The traditional limit of a host's name. */
const YPMAXPEER = 256;

/* The longest name that Linux accepts, and so the bound used here. */
const YPLONGNAME = 1024;
/* The longest key or value that Linux accepts, and so the bound used here. */
const YPLONGRECORD = 16777216;

/* The outcome of a request to a server. */
enum stat {
	YP_TRUE = 1,     /* success */
	YP_NOMORE = 2,   /* the map has no further entry */
	YP_FALSE = 0,    /* failure without a reason */
	YP_NOMAP = -1,   /* the map is missing, or hidden from this caller */
	YP_NODOM = -2,   /* the server does not hold the domain */
	YP_NOKEY = -3,   /* the map lacks the key */
	YP_BADOP = -4,   /* the operation is not supported */
	YP_BADDB = -5,   /* the map's database is damaged */
	YP_YPERR = -6,   /* the server failed */
	YP_BADARGS = -7, /* the request is not valid */
	YP_VERS = -8     /* the protocol version is not supported */
};

/* The outcome of a map transfer. */
enum xfr_stat {
	YPXFR_SUCC = 1,      /* success */
	YPXFR_AGE = 2,       /* the copy was already up to date */
	YPXFR_NOMAP = -1,    /* no server has the map */
	YPXFR_NODOM = -2,    /* the domain is not served */
	YPXFR_RSRC = -3,     /* a local resource ran out */
	YPXFR_RPC = -4,      /* a call to the master failed */
	YPXFR_MADDR = -5,    /* the master's address is unknown */
	YPXFR_YPERR = -6,    /* the master or its database failed */
	YPXFR_BADARGS = -7,  /* the request is not valid */
	YPXFR_DBM = -8,      /* the local database failed */
	YPXFR_FILE = -9,     /* a local file could not be written */
	YPXFR_SKEW = -10,    /* the map changed meanwhile */
	YPXFR_CLEAR = -11,   /* the local server could not be told */
	YPXFR_FORCE = -12,   /* the local copy has no order number */
	YPXFR_XFRERR = -13,  /* the transfer program failed */
	YPXFR_REFUSED = -14  /* the server declined */
};

/* The name of a domain, which is a set of maps. */
typedef string domain_name<YPLONGNAME>;

/* A request about a whole map. */
struct map_request {
	string domain<YPLONGNAME>;
	string map<YPLONGNAME>;
};

/* A request about one key of a map. */
struct key_request {
	string domain<YPLONGNAME>;
	string map<YPLONGNAME>;
	opaque key<YPLONGRECORD>;
};

/* One version of a map, and the server that has it. */
struct map_params {
	string domain<YPLONGNAME>;
	string map<YPLONGNAME>;
	unsigned int order;
	string master<YPLONGNAME>;
};

/* Asks a server to fetch a map, and to report to a port of the caller. */
struct xfr_request {
	map_params params;
	unsigned int transaction;
	unsigned int prog; /* the program number of the callback */
	unsigned int port;
};

/* Asks a server to fetch a map, and to report to a named host. */
struct new_xfr_request {
	map_params params;
	unsigned int transaction;
	unsigned int prog; /* the program number of the callback */
	string host<YPLONGNAME>;
};

/* The value of a key. */
struct value_reply {
	stat stat;
	opaque value<YPLONGRECORD>;
};

/* An entry of a map. The value does come first, whatever Sun's yp.x says. */
struct entry_reply {
	stat stat;
	opaque value<YPLONGRECORD>;
	opaque key<YPLONGRECORD>;
};

/* One item of the reply to YPPROC_ALL. */
union all_item switch (bool more) {
case TRUE:
	entry_reply entry;
case FALSE:
	void;
};

/* A link in the reply to YPPROC_ALL. */
struct entry_list {
	entry_reply entry;
	entry_list *next;
};

/*
 * The whole reply to YPPROC_ALL. A large map exceeds the size of a record: read
 * it with Proc.Stream, one AllItem at a time.
 */
struct all_reply {
	entry_list *entries;
};

/* The name of a map's master server. */
struct master_reply {
	stat stat;
	string master<YPLONGNAME>;
};

/* A map's order number, by custom the Unix time at which it was built. */
struct order_reply {
	stat stat;
	unsigned int order;
};

/* The outcome of the transfer that had this transaction number. */
struct xfr_reply {
	unsigned int transaction;
	xfr_stat stat;
};

/* A link in the list of maps. */
struct map_list {
	string map<YPLONGNAME>;
	map_list *next;
};

/* The maps of a domain. */
struct map_list_reply {
	stat stat;
	map_list *maps;
};

/* The NIS server. */
program YPPROG {
	version YPVERS {
		void YPPROC_NULL(void) = 0;
		/* Reports whether the server holds the domain. */
		bool YPPROC_DOMAIN(domain_name) = 1;
		/* Answers only if the server holds the domain. It is for broadcasts. */
		bool YPPROC_DOMAIN_NONACK(domain_name) = 2;
		/* Looks up a key. */
		value_reply YPPROC_MATCH(key_request) = 3;
		/* Returns the first entry, or YP_NOKEY if there is none. It takes no key. */
		entry_reply YPPROC_FIRST(map_request) = 4;
		/* Returns the entry after a key, or YP_NOMORE. */
		entry_reply YPPROC_NEXT(key_request) = 5;
		/* Starts the transfer of a map from its master. */
		xfr_reply YPPROC_XFR(xfr_request) = 6;
		/* Makes the server open its databases again. */
		void YPPROC_CLEAR(void) = 7;
		/* Returns every entry. It is meant for TCP. */
		all_reply YPPROC_ALL(map_request) = 8;
		/* Names a map's master server. */
		master_reply YPPROC_MASTER(map_request) = 9;
		/* Returns a map's order number. */
		order_reply YPPROC_ORDER(map_request) = 10;
		/* Lists the maps of a domain. */
		map_list_reply YPPROC_MAPLIST(domain_name) = 11;
		/* Starts a transfer as XFR does, over any transport. */
		xfr_reply YPPROC_NEWXFR(new_xfr_request) = 12;
	} = 2;
} = 100004;

/*
 * The callback that learns how a transfer ended. Its real number is the one in
 * the transfer request, from this one upwards.
 */
program YPPUSHPROG {
	version YPPUSHVERS {
		void YPPUSHPROC_NULL(void) = 0;
		/* Reports the outcome. */
		void YPPUSHPROC_XFRRESP(xfr_reply) = 1;
	} = 1;
} = 0x40000000;

/* Whether the binder knows a server. */
enum bind_stat {
	YPBIND_SUCC_VAL = 1,
	YPBIND_FAIL_VAL = 2
};

/* Why the binder knows no server. */
enum bind_error {
	YPBIND_ERR_ERR = 1,     /* the binder failed */
	YPBIND_ERR_NOSERV = 2,  /* no server answers for the domain */
	YPBIND_ERR_RESC = 3,    /* a resource ran out */
	YPBIND_ERR_NODOMAIN = 4 /* the domain is not configured */
};

/* A server's IPv4 address and UDP port, both in network byte order. */
struct binding2 {
	opaque addr[4];
	opaque port[2];
};

/* The answer of version 2 of the binder. */
union bind2_reply switch (bind_stat stat) {
case YPBIND_SUCC_VAL:
	binding2 binding;
case YPBIND_FAIL_VAL:
	bind_error reason;
};

/* Tells version 2 of the binder which server to use. */
struct set_domain2_request {
	string domain<YPLONGNAME>;
	binding2 binding;
	unsigned int vers;
};

/* The name of a library that resolves addresses for a transport. */
typedef string lookup_library<>;

/* A transport, as a line of /etc/netconfig describes it. */
struct net_config {
	string netid<>;
	unsigned int semantics;
	unsigned int flags;
	string family<>; /* "inet" or "inet6" */
	string protocol<>;
	string device<>;
	lookup_library lookups<100>;
	unsigned int unused[8];
};

/* A socket address as it lies in the memory of the sender. */
struct net_buf {
	unsigned int capacity;
	opaque data<>;
};

/* A server on any transport. A binding file of version 3 holds one. */
struct binding3 {
	net_config *transport;
	net_buf *addr;
	string server<>;
	unsigned int high_vers;
	unsigned int low_vers;
};

/* The answer of version 3 of the binder. */
union bind3_reply switch (bind_stat stat) {
case YPBIND_SUCC_VAL:
	binding3 *binding;
case YPBIND_FAIL_VAL:
	bind_error reason;
};

/* Tells version 3 of the binder which server to use. */
struct set_domain3_request {
	string domain<YPLONGNAME>;
	binding3 *binding;
};

/* The binder, which runs on each client machine and keeps track of a live server. */
program YPBINDPROG {
	version YPBINDVERS2 {
		void YPBINDPROC2_NULL(void) = 0;
		/* Returns the server of a domain. */
		bind2_reply YPBINDPROC2_DOMAIN(domain_name) = 1;
		/* Sets the server of a domain, if the binder allows that. */
		void YPBINDPROC2_SETDOM(set_domain2_request) = 2;
	} = 2;
	version YPBINDVERS3 {
		void YPBINDPROC3_NULL(void) = 0;
		/* Returns the server of a domain. */
		bind3_reply YPBINDPROC3_DOMAIN(domain_name) = 1;
		/* Sets the server of a domain, if the binder allows that. */
		void YPBINDPROC3_SETDOM(set_domain3_request) = 2;
	} = 3;
} = 100007;
