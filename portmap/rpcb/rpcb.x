/* The rpcbind protocol: versions 3 and 4 of program 100000 (RFC 1833, section 2). */

/* Tells at which address a version of a program is served on one transport. */
struct rpcb {
	unsigned int prog;
	unsigned int vers;
	string netid<>; /* the transport, such as "tcp6" */
	string addr<>;  /* a universal address (RFC 5665) */
	string owner<>; /* who registered it */
};

/* One row of rpcbind's table. */
struct rpcb_row {
	rpcb map;
	rpcb_row *next;
};

/* The whole table. */
typedef rpcb_row *rpcb_list;

/* The answer to a call that was passed on. */
struct rmtcall_result {
	string addr<>;    /* the service's universal address */
	opaque results<>; /* still encoded */
};

/* NC_TPI_CLTS marks a transport without connections. */
const NC_TPI_CLTS = 1;
/* NC_TPI_COTS marks a transport with connections. */
const NC_TPI_COTS = 2;
/* NC_TPI_COTS_ORD marks a transport whose connections close in good order. */
const NC_TPI_COTS_ORD = 3;
/* NC_TPI_RAW marks a raw transport. */
const NC_TPI_RAW = 4;

/* One address of a service, with a description of its transport. */
struct entry {
	string maddr<>; /* a universal address that the caller can reach */
	string netid<>;
	unsigned int semantics; /* one of the NC_TPI constants */
	string protofmly<>;     /* "inet", "inet6" or "loopback" */
	string proto<>;         /* "tcp", "udp" or "-" */
	entry *next;
};

/* The addresses of a service. */
typedef entry *entry_list;

/* RPCBSTAT_HIGHPROC is the number of procedures in version 4. */
const RPCBSTAT_HIGHPROC = 13;
/* RPCBVERS_STAT is the number of versions that have statistics. */
const RPCBVERS_STAT = 3;

/* Counts the lookups of one version of a program. */
struct addr_stat {
	unsigned int prog;
	unsigned int vers;
	int success;
	int failure;
	string netid<>;
	addr_stat *next;
};

/* Counts the calls passed on to one procedure. */
struct rmtcall_stat {
	unsigned int prog;
	unsigned int vers;
	unsigned int proc;
	int success;
	int failure;
	int indirect; /* how many came through INDIRECT */
	string netid<>;
	rmtcall_stat *next;
};

/* The statistics of one version of the protocol. */
struct stat {
	int info[RPCBSTAT_HIGHPROC]; /* calls, by procedure number */
	int setinfo;                 /* successful SETs */
	int unsetinfo;               /* successful UNSETs */
	addr_stat *addrinfo;
	rmtcall_stat *rmtinfo;
};

/* The statistics of versions 2, 3 and 4, in that order. */
typedef stat stat_by_vers[RPCBVERS_STAT];

/* A socket address as it lies in the memory of the server's machine. */
struct netbuf {
	unsigned int maxlen;
	opaque buf<>;
};

program RPCBPROG {
	version RPCBVERS {
		/* Adds a mapping, and reports whether that was allowed. */
		bool RPCBPROC_SET(rpcb) = 1;
		/* Removes a version from one transport, or from all if netid is empty. */
		bool RPCBPROC_UNSET(rpcb) = 2;
		/* Finds an address on the query's own transport, if need be of another version. */
		string RPCBPROC_GETADDR(rpcb) = 3;
		/* Lists the mappings. */
		rpcb_list RPCBPROC_DUMP(void) = 4;
		/* Passes a call on. A failure gets no reply. */
		rmtcall_result RPCBPROC_CALLIT(call_args) = 5;
		/* Returns the server's time in seconds since 1970. */
		unsigned int RPCBPROC_GETTIME(void) = 6;
		/* Converts a universal address to a socket address. */
		netbuf RPCBPROC_UADDR2TADDR(string) = 7;
		/* Converts a socket address to a universal address. */
		string RPCBPROC_TADDR2UADDR(netbuf) = 8;
	} = 3;

	/* Procedures 1 to 8 are those of version 3, with CALLIT named BCAST. */
	version RPCBVERS4 {
		bool RPCBPROC_SET(rpcb) = 1;
		bool RPCBPROC_UNSET(rpcb) = 2;
		string RPCBPROC_GETADDR(rpcb) = 3;
		rpcb_list RPCBPROC_DUMP(void) = 4;
		rmtcall_result RPCBPROC_BCAST(call_args) = 5;
		unsigned int RPCBPROC_GETTIME(void) = 6;
		netbuf RPCBPROC_UADDR2TADDR(string) = 7;
		string RPCBPROC_TADDR2UADDR(netbuf) = 8;
		/* Finds the address of exactly this version, on the query's own transport. */
		string RPCBPROC_GETVERSADDR(rpcb) = 9;
		/* Passes a call on, and reports failures too. */
		rmtcall_result RPCBPROC_INDIRECT(call_args) = 10;
		/* Lists the addresses of a version in the query's address family. */
		entry_list RPCBPROC_GETADDRLIST(rpcb) = 11;
		/* Returns the server's counters. */
		stat_by_vers RPCBPROC_GETSTAT(void) = 12;
	} = 4;
} = 100000;
