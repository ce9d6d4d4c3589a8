/*
 * NFS version 3, with the names, numbers and field order of RFC 1813.
 */

const NFS3_FHSIZE = 64;        /* The longest file handle, in bytes. */
const NFS3_COOKIEVERFSIZE = 8; /* The size of a directory's cookie verifier. */
const NFS3_CREATEVERFSIZE = 8; /* The size of an exclusive create's verifier. */
const NFS3_WRITEVERFSIZE = 8;  /* The size of a write verifier. */

/* The outcome of a call. */
enum nfsstat3 {
	NFS3_OK = 0,
	NFS3ERR_PERM = 1,
	NFS3ERR_NOENT = 2,
	NFS3ERR_IO = 5,
	NFS3ERR_NXIO = 6,
	NFS3ERR_ACCES = 13,
	NFS3ERR_EXIST = 17,
	NFS3ERR_XDEV = 18,
	NFS3ERR_NODEV = 19,
	NFS3ERR_NOTDIR = 20,
	NFS3ERR_ISDIR = 21,
	NFS3ERR_INVAL = 22,
	NFS3ERR_FBIG = 27,
	NFS3ERR_NOSPC = 28,
	NFS3ERR_ROFS = 30,
	NFS3ERR_MLINK = 31,
	NFS3ERR_NAMETOOLONG = 63,
	NFS3ERR_NOTEMPTY = 66,
	NFS3ERR_DQUOT = 69,
	NFS3ERR_STALE = 70,
	NFS3ERR_REMOTE = 71,
	NFS3ERR_BADHANDLE = 10001,
	NFS3ERR_NOT_SYNC = 10002,
	NFS3ERR_BAD_COOKIE = 10003,
	NFS3ERR_NOTSUPP = 10004,
	NFS3ERR_TOOSMALL = 10005,
	NFS3ERR_SERVERFAULT = 10006,
	NFS3ERR_BADTYPE = 10007,
	NFS3ERR_JUKEBOX = 10008
};

/* The type of a file. */
enum ftype3 {
	NF3REG = 1,
	NF3DIR = 2,
	NF3BLK = 3,
	NF3CHR = 4,
	NF3LNK = 5,
	NF3SOCK = 6,
	NF3FIFO = 7
};

/* A device's major and minor numbers. */
struct specdata3 {
	unsigned int specdata1;
	unsigned int specdata2;
};

/* A file handle. Only the server knows what is in it. */
struct nfs_fh3 {
	opaque data<NFS3_FHSIZE>;
};

/* A time, counted from the start of 1970 in UTC. */
struct nfstime3 {
	unsigned int seconds;
	unsigned int nseconds;
};

/* A file's attributes. Together, fsid and fileid identify it on its server. */
struct fattr3 {
	ftype3 type;
	unsigned int mode;
	unsigned int nlink;
	unsigned int uid;
	unsigned int gid;
	unsigned hyper size;
	unsigned hyper used;
	specdata3 rdev;
	unsigned hyper fsid;
	unsigned hyper fileid;
	nfstime3 atime;
	nfstime3 mtime;
	nfstime3 ctime;
};

/* Attributes after a call, which the server may leave out. */
union post_op_attr switch (bool attributes_follow) {
case TRUE:
	fattr3 attributes;
case FALSE:
	void;
};

/* The attributes that show whether a file has changed. */
struct wcc_attr {
	unsigned hyper size;
	nfstime3 mtime;
	nfstime3 ctime;
};

/* Attributes before a call, which the server may leave out. */
union pre_op_attr switch (bool attributes_follow) {
case TRUE:
	wcc_attr attributes;
case FALSE:
	void;
};

/* A file's attributes on both sides of a change. */
struct wcc_data {
	pre_op_attr before;
	post_op_attr after;
};

/* A file handle that the server may leave out. */
union post_op_fh3 switch (bool handle_follows) {
case TRUE:
	nfs_fh3 handle;
case FALSE:
	void;
};

/* Whether to set a time, and by whose clock. */
enum time_how {
	DONT_CHANGE = 0,
	SET_TO_SERVER_TIME = 1,
	SET_TO_CLIENT_TIME = 2
};

/* A new mode, if there is one. */
union set_mode3 switch (bool set_it) {
case TRUE:
	unsigned int mode;
default:
	void;
};

/* A new owner, if there is one. */
union set_uid3 switch (bool set_it) {
case TRUE:
	unsigned int uid;
default:
	void;
};

/* A new group, if there is one. */
union set_gid3 switch (bool set_it) {
case TRUE:
	unsigned int gid;
default:
	void;
};

/* A new size, if there is one. */
union set_size3 switch (bool set_it) {
case TRUE:
	unsigned hyper size;
default:
	void;
};

/* A new access time, if there is one. */
union set_atime switch (time_how set_it) {
case SET_TO_CLIENT_TIME:
	nfstime3 atime;
default:
	void;
};

/* A new modification time, if there is one. */
union set_mtime switch (time_how set_it) {
case SET_TO_CLIENT_TIME:
	nfstime3 mtime;
default:
	void;
};

/* The attributes to change. The zero value changes none. */
struct sattr3 {
	set_mode3 mode;
	set_uid3 uid;
	set_gid3 gid;
	set_size3 size;
	set_atime atime;
	set_mtime mtime;
};

/* A name within a directory. */
struct diropargs3 {
	nfs_fh3 dir;
	string name<>;
};

/* The arguments of GETATTR. */
struct GETATTR3args {
	nfs_fh3 object;
};

/* What GETATTR returns when it succeeds. */
struct GETATTR3resok {
	fattr3 obj_attributes;
};

/* The result of GETATTR. */
union GETATTR3res switch (nfsstat3 status) {
case NFS3_OK:
	GETATTR3resok resok;
default:
	void;
};

/* Makes a SETATTR depend on the file's ctime. */
union sattrguard3 switch (bool check) {
case TRUE:
	nfstime3 obj_ctime;
case FALSE:
	void;
};

/* The arguments of SETATTR. */
struct SETATTR3args {
	nfs_fh3 object;
	sattr3 new_attributes;
	sattrguard3 guard;
};

/* What SETATTR returns when it succeeds. */
struct SETATTR3resok {
	wcc_data obj_wcc;
};

/* What SETATTR returns when it fails. */
struct SETATTR3resfail {
	wcc_data obj_wcc;
};

/* The result of SETATTR. */
union SETATTR3res switch (nfsstat3 status) {
case NFS3_OK:
	SETATTR3resok resok;
default:
	SETATTR3resfail resfail;
};

/* The arguments of LOOKUP. */
struct LOOKUP3args {
	diropargs3 what;
};

/* What LOOKUP returns when it succeeds. */
struct LOOKUP3resok {
	nfs_fh3 object;
	post_op_attr obj_attributes;
	post_op_attr dir_attributes;
};

/* What LOOKUP returns when it fails. */
struct LOOKUP3resfail {
	post_op_attr dir_attributes;
};

/* The result of LOOKUP. */
union LOOKUP3res switch (nfsstat3 status) {
case NFS3_OK:
	LOOKUP3resok resok;
default:
	LOOKUP3resfail resfail;
};

const ACCESS3_READ = 0x0001; /* May read data or list entries. */
const ACCESS3_LOOKUP = 0x0002; /* May look names up. */
const ACCESS3_MODIFY = 0x0004; /* May change data or entries. */
const ACCESS3_EXTEND = 0x0008; /* May add data or entries. */
const ACCESS3_DELETE = 0x0010; /* May remove entries. */
const ACCESS3_EXECUTE = 0x0020; /* May run the file. */

/* The arguments of ACCESS. */
struct ACCESS3args {
	nfs_fh3 object;
	unsigned int access;
};

/* What ACCESS returns when it succeeds. */
struct ACCESS3resok {
	post_op_attr obj_attributes;
	unsigned int access;
};

/* What ACCESS returns when it fails. */
struct ACCESS3resfail {
	post_op_attr obj_attributes;
};

/* The result of ACCESS. */
union ACCESS3res switch (nfsstat3 status) {
case NFS3_OK:
	ACCESS3resok resok;
default:
	ACCESS3resfail resfail;
};

/* The arguments of READLINK. */
struct READLINK3args {
	nfs_fh3 symlink;
};

/* What READLINK returns when it succeeds. */
struct READLINK3resok {
	post_op_attr symlink_attributes;
	string data<>;
};

/* What READLINK returns when it fails. */
struct READLINK3resfail {
	post_op_attr symlink_attributes;
};

/* The result of READLINK. */
union READLINK3res switch (nfsstat3 status) {
case NFS3_OK:
	READLINK3resok resok;
default:
	READLINK3resfail resfail;
};

/* The arguments of READ. */
struct READ3args {
	nfs_fh3 file;
	unsigned hyper offset;
	unsigned int count;
};

/* What READ returns when it succeeds. */
struct READ3resok {
	post_op_attr file_attributes;
	unsigned int count;
	bool eof;
	opaque data<>;
};

/* What READ returns when it fails. */
struct READ3resfail {
	post_op_attr file_attributes;
};

/* The result of READ. */
union READ3res switch (nfsstat3 status) {
case NFS3_OK:
	READ3resok resok;
default:
	READ3resfail resfail;
};

/* How much of a write is on stable storage when the server replies. */
enum stable_how {
	UNSTABLE = 0,
	DATA_SYNC = 1,
	FILE_SYNC = 2
};

/* The arguments of WRITE. */
struct WRITE3args {
	nfs_fh3 file;
	unsigned hyper offset;
	unsigned int count;
	stable_how stable;
	opaque data<>;
};

/* What WRITE returns when it succeeds. */
struct WRITE3resok {
	wcc_data file_wcc;
	unsigned int count;
	stable_how committed;
	opaque verf[NFS3_WRITEVERFSIZE];
};

/* What WRITE returns when it fails. */
struct WRITE3resfail {
	wcc_data file_wcc;
};

/* The result of WRITE. */
union WRITE3res switch (nfsstat3 status) {
case NFS3_OK:
	WRITE3resok resok;
default:
	WRITE3resfail resfail;
};

/* What CREATE does about a file that exists. */
enum createmode3 {
	UNCHECKED = 0,
	GUARDED = 1,
	EXCLUSIVE = 2
};

/* How to create a file: with attributes, or with a verifier that lets the server spot a repeated call. */
union createhow3 switch (createmode3 mode) {
case UNCHECKED:
case GUARDED:
	sattr3 obj_attributes;
case EXCLUSIVE:
	opaque verf[NFS3_CREATEVERFSIZE];
};

/* The arguments of CREATE. */
struct CREATE3args {
	diropargs3 where;
	createhow3 how;
};

/* What CREATE returns when it succeeds. */
struct CREATE3resok {
	post_op_fh3 obj;
	post_op_attr obj_attributes;
	wcc_data dir_wcc;
};

/* What CREATE returns when it fails. */
struct CREATE3resfail {
	wcc_data dir_wcc;
};

/* The result of CREATE. */
union CREATE3res switch (nfsstat3 status) {
case NFS3_OK:
	CREATE3resok resok;
default:
	CREATE3resfail resfail;
};

/* The arguments of MKDIR. */
struct MKDIR3args {
	diropargs3 where;
	sattr3 attributes;
};

/* What MKDIR returns when it succeeds. */
struct MKDIR3resok {
	post_op_fh3 obj;
	post_op_attr obj_attributes;
	wcc_data dir_wcc;
};

/* What MKDIR returns when it fails. */
struct MKDIR3resfail {
	wcc_data dir_wcc;
};

/* The result of MKDIR. */
union MKDIR3res switch (nfsstat3 status) {
case NFS3_OK:
	MKDIR3resok resok;
default:
	MKDIR3resfail resfail;
};

/* A new symbolic link's attributes and target. */
struct symlinkdata3 {
	sattr3 symlink_attributes;
	string symlink_data<>;
};

/* The arguments of SYMLINK. */
struct SYMLINK3args {
	diropargs3 where;
	symlinkdata3 symlink;
};

/* What SYMLINK returns when it succeeds. */
struct SYMLINK3resok {
	post_op_fh3 obj;
	post_op_attr obj_attributes;
	wcc_data dir_wcc;
};

/* What SYMLINK returns when it fails. */
struct SYMLINK3resfail {
	wcc_data dir_wcc;
};

/* The result of SYMLINK. */
union SYMLINK3res switch (nfsstat3 status) {
case NFS3_OK:
	SYMLINK3resok resok;
default:
	SYMLINK3resfail resfail;
};

/* A new device's attributes and numbers. */
struct devicedata3 {
	sattr3 dev_attributes;
	specdata3 spec;
};

/* The special file that MKNOD makes. */
union mknoddata3 switch (ftype3 type) {
case NF3CHR:
case NF3BLK:
	devicedata3 device;
case NF3SOCK:
case NF3FIFO:
	sattr3 pipe_attributes;
default:
	void;
};

/* The arguments of MKNOD. */
struct MKNOD3args {
	diropargs3 where;
	mknoddata3 what;
};

/* What MKNOD returns when it succeeds. */
struct MKNOD3resok {
	post_op_fh3 obj;
	post_op_attr obj_attributes;
	wcc_data dir_wcc;
};

/* What MKNOD returns when it fails. */
struct MKNOD3resfail {
	wcc_data dir_wcc;
};

/* The result of MKNOD. */
union MKNOD3res switch (nfsstat3 status) {
case NFS3_OK:
	MKNOD3resok resok;
default:
	MKNOD3resfail resfail;
};

/* The arguments of REMOVE. */
struct REMOVE3args {
	diropargs3 object;
};

/* What REMOVE returns when it succeeds. */
struct REMOVE3resok {
	wcc_data dir_wcc;
};

/* What REMOVE returns when it fails. */
struct REMOVE3resfail {
	wcc_data dir_wcc;
};

/* The result of REMOVE. */
union REMOVE3res switch (nfsstat3 status) {
case NFS3_OK:
	REMOVE3resok resok;
default:
	REMOVE3resfail resfail;
};

/* The arguments of RMDIR. */
struct RMDIR3args {
	diropargs3 object;
};

/* What RMDIR returns when it succeeds. */
struct RMDIR3resok {
	wcc_data dir_wcc;
};

/* What RMDIR returns when it fails. */
struct RMDIR3resfail {
	wcc_data dir_wcc;
};

/* The result of RMDIR. */
union RMDIR3res switch (nfsstat3 status) {
case NFS3_OK:
	RMDIR3resok resok;
default:
	RMDIR3resfail resfail;
};

/* The arguments of RENAME. */
struct RENAME3args {
	diropargs3 from;
	diropargs3 to;
};

/* What RENAME returns when it succeeds. */
struct RENAME3resok {
	wcc_data fromdir_wcc;
	wcc_data todir_wcc;
};

/* What RENAME returns when it fails. */
struct RENAME3resfail {
	wcc_data fromdir_wcc;
	wcc_data todir_wcc;
};

/* The result of RENAME. */
union RENAME3res switch (nfsstat3 status) {
case NFS3_OK:
	RENAME3resok resok;
default:
	RENAME3resfail resfail;
};

/* The arguments of LINK. */
struct LINK3args {
	nfs_fh3 file;
	diropargs3 link;
};

/* What LINK returns when it succeeds. */
struct LINK3resok {
	post_op_attr file_attributes;
	wcc_data linkdir_wcc;
};

/* What LINK returns when it fails. */
struct LINK3resfail {
	post_op_attr file_attributes;
	wcc_data linkdir_wcc;
};

/* The result of LINK. */
union LINK3res switch (nfsstat3 status) {
case NFS3_OK:
	LINK3resok resok;
default:
	LINK3resfail resfail;
};

/* A directory entry. A listing that is given its cookie goes on after it. */
struct entry3 {
	unsigned hyper fileid;
	string name<>;
	unsigned hyper cookie;
	entry3 *nextentry;
};

/* One page of a READDIR listing. */
struct dirlist3 {
	entry3 *entries;
	bool eof;
};

/* The arguments of READDIR. */
struct READDIR3args {
	nfs_fh3 dir;
	unsigned hyper cookie;
	opaque cookieverf[NFS3_COOKIEVERFSIZE];
	unsigned int count;
};

/* What READDIR returns when it succeeds. */
struct READDIR3resok {
	post_op_attr dir_attributes;
	opaque cookieverf[NFS3_COOKIEVERFSIZE];
	dirlist3 reply;
};

/* What READDIR returns when it fails. */
struct READDIR3resfail {
	post_op_attr dir_attributes;
};

/* The result of READDIR. */
union READDIR3res switch (nfsstat3 status) {
case NFS3_OK:
	READDIR3resok resok;
default:
	READDIR3resfail resfail;
};

/* A directory entry, with the attributes and handle if the server gives them. */
struct entryplus3 {
	unsigned hyper fileid;
	string name<>;
	unsigned hyper cookie;
	post_op_attr name_attributes;
	post_op_fh3 name_handle;
	entryplus3 *nextentry;
};

/* One page of a READDIRPLUS listing. */
struct dirlistplus3 {
	entryplus3 *entries;
	bool eof;
};

/* The arguments of READDIRPLUS. */
struct READDIRPLUS3args {
	nfs_fh3 dir;
	unsigned hyper cookie;
	opaque cookieverf[NFS3_COOKIEVERFSIZE];
	unsigned int dircount;
	unsigned int maxcount;
};

/* What READDIRPLUS returns when it succeeds. */
struct READDIRPLUS3resok {
	post_op_attr dir_attributes;
	opaque cookieverf[NFS3_COOKIEVERFSIZE];
	dirlistplus3 reply;
};

/* What READDIRPLUS returns when it fails. */
struct READDIRPLUS3resfail {
	post_op_attr dir_attributes;
};

/* The result of READDIRPLUS. */
union READDIRPLUS3res switch (nfsstat3 status) {
case NFS3_OK:
	READDIRPLUS3resok resok;
default:
	READDIRPLUS3resfail resfail;
};

/* The arguments of FSSTAT. */
struct FSSTAT3args {
	nfs_fh3 fsroot;
};

/* What FSSTAT returns when it succeeds. */
struct FSSTAT3resok {
	post_op_attr obj_attributes;
	unsigned hyper tbytes;
	unsigned hyper fbytes;
	unsigned hyper abytes;
	unsigned hyper tfiles;
	unsigned hyper ffiles;
	unsigned hyper afiles;
	unsigned int invarsec;
};

/* What FSSTAT returns when it fails. */
struct FSSTAT3resfail {
	post_op_attr obj_attributes;
};

/* The result of FSSTAT. */
union FSSTAT3res switch (nfsstat3 status) {
case NFS3_OK:
	FSSTAT3resok resok;
default:
	FSSTAT3resfail resfail;
};

const FSF3_LINK = 0x0001; /* The file system has hard links. */
const FSF3_SYMLINK = 0x0002; /* The file system has symbolic links. */
const FSF3_HOMOGENEOUS = 0x0008; /* PATHCONF is the same for all its files. */
const FSF3_CANSETTIME = 0x0010; /* SETATTR can set times. */

/* The arguments of FSINFO. */
struct FSINFO3args {
	nfs_fh3 fsroot;
};

/* What FSINFO returns when it succeeds. */
struct FSINFO3resok {
	post_op_attr obj_attributes;
	unsigned int rtmax;
	unsigned int rtpref;
	unsigned int rtmult;
	unsigned int wtmax;
	unsigned int wtpref;
	unsigned int wtmult;
	unsigned int dtpref;
	unsigned hyper maxfilesize;
	nfstime3 time_delta;
	unsigned int properties;
};

/* What FSINFO returns when it fails. */
struct FSINFO3resfail {
	post_op_attr obj_attributes;
};

/* The result of FSINFO. */
union FSINFO3res switch (nfsstat3 status) {
case NFS3_OK:
	FSINFO3resok resok;
default:
	FSINFO3resfail resfail;
};

/* The arguments of PATHCONF. */
struct PATHCONF3args {
	nfs_fh3 object;
};

/* What PATHCONF returns when it succeeds. */
struct PATHCONF3resok {
	post_op_attr obj_attributes;
	unsigned int linkmax;
	unsigned int name_max;
	bool no_trunc;
	bool chown_restricted;
	bool case_insensitive;
	bool case_preserving;
};

/* What PATHCONF returns when it fails. */
struct PATHCONF3resfail {
	post_op_attr obj_attributes;
};

/* The result of PATHCONF. */
union PATHCONF3res switch (nfsstat3 status) {
case NFS3_OK:
	PATHCONF3resok resok;
default:
	PATHCONF3resfail resfail;
};

/* The arguments of COMMIT. */
struct COMMIT3args {
	nfs_fh3 file;
	unsigned hyper offset;
	unsigned int count;
};

/* What COMMIT returns when it succeeds. */
struct COMMIT3resok {
	wcc_data file_wcc;
	opaque verf[NFS3_WRITEVERFSIZE];
};

/* What COMMIT returns when it fails. */
struct COMMIT3resfail {
	wcc_data file_wcc;
};

/* The result of COMMIT. */
union COMMIT3res switch (nfsstat3 status) {
case NFS3_OK:
	COMMIT3resok resok;
default:
	COMMIT3resfail resfail;
};

/* The Network File System. */
program NFS_PROGRAM {
	version NFS_V3 {
		/* Does nothing. */
		void NFSPROC3_NULL(void) = 0;
		/* Returns a file's attributes. */
		GETATTR3res NFSPROC3_GETATTR(GETATTR3args) = 1;
		/* Changes a file's attributes. */
		SETATTR3res NFSPROC3_SETATTR(SETATTR3args) = 2;
		/* Finds a name in a directory. */
		LOOKUP3res NFSPROC3_LOOKUP(LOOKUP3args) = 3;
		/* Tells which of the given rights the caller has. */
		ACCESS3res NFSPROC3_ACCESS(ACCESS3args) = 4;
		/* Returns the target of a symbolic link. */
		READLINK3res NFSPROC3_READLINK(READLINK3args) = 5;
		/* Reads from a file, maybe less than was asked for. */
		READ3res NFSPROC3_READ(READ3args) = 6;
		/* Writes to a file, maybe less than was given. */
		WRITE3res NFSPROC3_WRITE(WRITE3args) = 7;
		/* Makes a regular file. */
		CREATE3res NFSPROC3_CREATE(CREATE3args) = 8;
		/* Makes a directory. */
		MKDIR3res NFSPROC3_MKDIR(MKDIR3args) = 9;
		/* Makes a symbolic link. */
		SYMLINK3res NFSPROC3_SYMLINK(SYMLINK3args) = 10;
		/* Makes a device, socket or named pipe. */
		MKNOD3res NFSPROC3_MKNOD(MKNOD3args) = 11;
		/* Removes a name that is not a directory's. */
		REMOVE3res NFSPROC3_REMOVE(REMOVE3args) = 12;
		/* Removes an empty directory. */
		RMDIR3res NFSPROC3_RMDIR(RMDIR3args) = 13;
		/* Moves a name, replacing any that is in the way. */
		RENAME3res NFSPROC3_RENAME(RENAME3args) = 14;
		/* Makes a hard link. */
		LINK3res NFSPROC3_LINK(LINK3args) = 15;
		/* Lists a directory's names. */
		READDIR3res NFSPROC3_READDIR(READDIR3args) = 16;
		/* Lists a directory's names with their attributes and handles. */
		READDIRPLUS3res NFSPROC3_READDIRPLUS(READDIRPLUS3args) = 17;
		/* Returns a file system's size and free space. */
		FSSTAT3res NFSPROC3_FSSTAT(FSSTAT3args) = 18;
		/* Returns a file system's transfer sizes and abilities. */
		FSINFO3res NFSPROC3_FSINFO(FSINFO3args) = 19;
		/* Returns the limits on names and links. */
		PATHCONF3res NFSPROC3_PATHCONF(PATHCONF3args) = 20;
		/* Puts earlier unstable writes on stable storage. */
		COMMIT3res NFSPROC3_COMMIT(COMMIT3args) = 21;
	} = 3;
} = 100003;
