/*
 * MOUNT version 3, with the names, numbers and field order of RFC 1813.
 */

const MNTPATHLEN = 1024; /* The longest path, in bytes. */
const MNTNAMLEN = 255;   /* The longest host or group name, in bytes. */
const FHSIZE3 = 64;      /* The longest file handle, in bytes. */

/* A directory's path on the server. */
typedef string dirpath<MNTPATHLEN>;

/* The outcome of MNT. */
enum mountstat3 {
	MNT3_OK = 0,
	MNT3ERR_PERM = 1,
	MNT3ERR_NOENT = 2,
	MNT3ERR_IO = 5,
	MNT3ERR_ACCES = 13,
	MNT3ERR_NOTDIR = 20,
	MNT3ERR_INVAL = 22,
	MNT3ERR_NAMETOOLONG = 63,
	MNT3ERR_NOTSUPP = 10004,
	MNT3ERR_SERVERFAULT = 10006
};

/* A mounted directory's handle, and the authentication flavors that it takes, best first. */
struct mountres3_ok {
	opaque fhandle<FHSIZE3>;
	unsigned int auth_flavors<>;
};

/* The result of MNT. */
union mountres3 switch (mountstat3 fhs_status) {
case MNT3_OK:
	mountres3_ok mountinfo;
default:
	void;
};

/* The mounts that a server knows of. */
typedef struct mountbody *mountlist;

/* A client, and a directory that it has mounted. */
struct mountbody {
	string ml_hostname<MNTNAMLEN>;
	string ml_directory<MNTPATHLEN>;
	mountlist ml_next;
};

/* The clients that may mount an export. */
typedef struct groupnode *groups;

/* A host, network or netgroup, as the server spells it. */
struct groupnode {
	string gr_name<MNTNAMLEN>;
	groups gr_next;
};

/* A server's exports. */
typedef struct exportnode *exports;

/* An exported directory, and who may mount it. */
struct exportnode {
	string ex_dir<MNTPATHLEN>;
	groups ex_groups;
	exports ex_next;
};

/* The service that gives NFS clients their first file handle. */
program MOUNT_PROGRAM {
	version MOUNT_V3 {
		/* Does nothing. */
		void MOUNTPROC3_NULL(void) = 0;
		/* Returns a directory's handle, and records the mount. */
		mountres3 MOUNTPROC3_MNT(dirpath) = 1;
		/* Lists the recorded mounts. */
		mountlist MOUNTPROC3_DUMP(void) = 2;
		/* Forgets the caller's mount of a directory. */
		void MOUNTPROC3_UMNT(dirpath) = 3;
		/* Forgets all the caller's mounts. */
		void MOUNTPROC3_UMNTALL(void) = 4;
		/* Lists the exports. */
		exports MOUNTPROC3_EXPORT(void) = 5;
	} = 3;
} = 100005;
