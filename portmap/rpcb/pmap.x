/* The port mapper protocol: version 2 of program 100000 (RFC 1833, section 3). */

/* PMAP_PORT is where the port mapper listens, on TCP and on UDP. */
const PMAP_PORT = 111;

/* IPPROTO_TCP stands for TCP in a mapping. */
const IPPROTO_TCP = 6;
/* IPPROTO_UDP stands for UDP in a mapping. */
const IPPROTO_UDP = 17;

/* Tells on which port a version of a program is served over IPv4. */
struct mapping {
	unsigned int prog;
	unsigned int vers;
	unsigned int prot; /* IPPROTO_TCP or IPPROTO_UDP */
	unsigned int port;
};

/* One row of the port mapper's table. */
struct pmap_row {
	mapping map;
	pmap_row *next;
};

/* The whole table. */
typedef pmap_row *pmaplist;

/* A call to pass on to a local service. All three versions encode it alike. */
struct call_args {
	unsigned int prog;
	unsigned int vers;
	unsigned int proc;
	opaque args<>; /* already encoded */
};

/* The answer to a call that was passed on. */
struct call_result {
	unsigned int port; /* the service's UDP port */
	opaque res<>;      /* still encoded */
};

program PMAP_PROG {
	version PMAP_VERS {
		/* Does nothing. */
		void PMAPPROC_NULL(void) = 0;
		/* Adds a mapping, and reports whether that was allowed. */
		bool PMAPPROC_SET(mapping) = 1;
		/* Removes a version from both protocols, whatever prot and port say. */
		bool PMAPPROC_UNSET(mapping) = 2;
		/* Finds a port, or returns 0. */
		unsigned int PMAPPROC_GETPORT(mapping) = 3;
		/* Lists the mappings. */
		pmaplist PMAPPROC_DUMP(void) = 4;
		/* Passes a call on over UDP. A failure gets no reply. */
		call_result PMAPPROC_CALLIT(call_args) = 5;
	} = 2;
} = 100000;
