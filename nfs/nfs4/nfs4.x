/*
 * NFS versions 4.0 and 4.1, with the names, numbers and field order of RFC 7530 and
 * RFC 8881. Names and other text are strings here, which have the same bytes as the
 * RFCs' opaques.
 */

const NFS4_FHSIZE = 128;        /* The longest file handle, in bytes. */
const NFS4_VERIFIER_SIZE = 8;   /* The size of every verifier. */
const NFS4_OTHER_SIZE = 12;     /* The size of the server's part of a stateid. */
const NFS4_OPAQUE_LIMIT = 1024; /* The longest name of a client, server or owner. */
const NFS4_SESSIONID_SIZE = 16; /* The size of a session's ID. */
const NFS4_DEVICEID4_SIZE = 16; /* The size of a pNFS device's ID. */

/* The outcome of an operation. */
enum nfsstat4 {
	NFS4_OK = 0,
	NFS4ERR_PERM = 1,
	NFS4ERR_NOENT = 2,
	NFS4ERR_IO = 5,
	NFS4ERR_NXIO = 6,
	NFS4ERR_ACCESS = 13,
	NFS4ERR_EXIST = 17,
	NFS4ERR_XDEV = 18,
	NFS4ERR_NOTDIR = 20,
	NFS4ERR_ISDIR = 21,
	NFS4ERR_INVAL = 22,
	NFS4ERR_FBIG = 27,
	NFS4ERR_NOSPC = 28,
	NFS4ERR_ROFS = 30,
	NFS4ERR_MLINK = 31,
	NFS4ERR_NAMETOOLONG = 63,
	NFS4ERR_NOTEMPTY = 66,
	NFS4ERR_DQUOT = 69,
	NFS4ERR_STALE = 70,
	NFS4ERR_BADHANDLE = 10001,
	NFS4ERR_BAD_COOKIE = 10003,
	NFS4ERR_NOTSUPP = 10004,
	NFS4ERR_TOOSMALL = 10005,
	NFS4ERR_SERVERFAULT = 10006,
	NFS4ERR_BADTYPE = 10007,
	NFS4ERR_DELAY = 10008,
	NFS4ERR_SAME = 10009,
	NFS4ERR_DENIED = 10010,
	NFS4ERR_EXPIRED = 10011,
	NFS4ERR_LOCKED = 10012,
	NFS4ERR_GRACE = 10013,
	NFS4ERR_FHEXPIRED = 10014,
	NFS4ERR_SHARE_DENIED = 10015,
	NFS4ERR_WRONGSEC = 10016,
	NFS4ERR_CLID_INUSE = 10017,
	NFS4ERR_RESOURCE = 10018,
	NFS4ERR_MOVED = 10019,
	NFS4ERR_NOFILEHANDLE = 10020,
	NFS4ERR_MINOR_VERS_MISMATCH = 10021,
	NFS4ERR_STALE_CLIENTID = 10022,
	NFS4ERR_STALE_STATEID = 10023,
	NFS4ERR_OLD_STATEID = 10024,
	NFS4ERR_BAD_STATEID = 10025,
	NFS4ERR_BAD_SEQID = 10026,
	NFS4ERR_NOT_SAME = 10027,
	NFS4ERR_LOCK_RANGE = 10028,
	NFS4ERR_SYMLINK = 10029,
	NFS4ERR_RESTOREFH = 10030,
	NFS4ERR_LEASE_MOVED = 10031,
	NFS4ERR_ATTRNOTSUPP = 10032,
	NFS4ERR_NO_GRACE = 10033,
	NFS4ERR_RECLAIM_BAD = 10034,
	NFS4ERR_RECLAIM_CONFLICT = 10035,
	NFS4ERR_BADXDR = 10036,
	NFS4ERR_LOCKS_HELD = 10037,
	NFS4ERR_OPENMODE = 10038,
	NFS4ERR_BADOWNER = 10039,
	NFS4ERR_BADCHAR = 10040,
	NFS4ERR_BADNAME = 10041,
	NFS4ERR_BAD_RANGE = 10042,
	NFS4ERR_LOCK_NOTSUPP = 10043,
	NFS4ERR_OP_ILLEGAL = 10044,
	NFS4ERR_DEADLOCK = 10045,
	NFS4ERR_FILE_OPEN = 10046,
	NFS4ERR_ADMIN_REVOKED = 10047,
	NFS4ERR_CB_PATH_DOWN = 10048,
	NFS4ERR_BADIOMODE = 10049,
	NFS4ERR_BADLAYOUT = 10050,
	NFS4ERR_BAD_SESSION_DIGEST = 10051,
	NFS4ERR_BADSESSION = 10052,
	NFS4ERR_BADSLOT = 10053,
	NFS4ERR_COMPLETE_ALREADY = 10054,
	NFS4ERR_CONN_NOT_BOUND_TO_SESSION = 10055,
	NFS4ERR_DELEG_ALREADY_WANTED = 10056,
	NFS4ERR_BACK_CHAN_BUSY = 10057,
	NFS4ERR_LAYOUTTRYLATER = 10058,
	NFS4ERR_LAYOUTUNAVAILABLE = 10059,
	NFS4ERR_NOMATCHING_LAYOUT = 10060,
	NFS4ERR_RECALLCONFLICT = 10061,
	NFS4ERR_UNKNOWN_LAYOUTTYPE = 10062,
	NFS4ERR_SEQ_MISORDERED = 10063,
	NFS4ERR_SEQUENCE_POS = 10064,
	NFS4ERR_REQ_TOO_BIG = 10065,
	NFS4ERR_REP_TOO_BIG = 10066,
	NFS4ERR_REP_TOO_BIG_TO_CACHE = 10067,
	NFS4ERR_RETRY_UNCACHED_REP = 10068,
	NFS4ERR_UNSAFE_COMPOUND = 10069,
	NFS4ERR_TOO_MANY_OPS = 10070,
	NFS4ERR_OP_NOT_IN_SESSION = 10071,
	NFS4ERR_HASH_ALG_UNSUPP = 10072,
	NFS4ERR_CLIENTID_BUSY = 10074,
	NFS4ERR_PNFS_IO_HOLE = 10075,
	NFS4ERR_SEQ_FALSE_RETRY = 10076,
	NFS4ERR_BAD_HIGH_SLOT = 10077,
	NFS4ERR_DEADSESSION = 10078,
	NFS4ERR_ENCR_ALG_UNSUPP = 10079,
	NFS4ERR_PNFS_NO_LAYOUT = 10080,
	NFS4ERR_NOT_ONLY_OP = 10081,
	NFS4ERR_WRONG_CRED = 10082,
	NFS4ERR_WRONG_TYPE = 10083,
	NFS4ERR_DIRDELEG_UNAVAIL = 10084,
	NFS4ERR_REJECT_DELEG = 10085,
	NFS4ERR_RETURNCONFLICT = 10086,
	NFS4ERR_DELEG_REVOKED = 10087
};

/* The type of a file. */
enum nfs_ftype4 {
	NF4REG = 1,
	NF4DIR = 2,
	NF4BLK = 3,
	NF4CHR = 4,
	NF4LNK = 5,
	NF4SOCK = 6,
	NF4FIFO = 7,
	NF4ATTRDIR = 8,
	NF4NAMEDATTR = 9
};

/* A set of small numbers: n is bit n%32 of word n/32. */
typedef unsigned int bitmap4<>;

/* A file handle. Only the server knows what is in it. */
typedef opaque nfs_fh4<NFS4_FHSIZE>;

/* A token that changes when its maker has lost some state. */
typedef opaque verifier4[NFS4_VERIFIER_SIZE];

/* The ID of a session. */
typedef opaque sessionid4[NFS4_SESSIONID_SIZE];

/* The object identifier of a GSS mechanism or of an algorithm. */
typedef opaque sec_oid4<>;

/* A time, counted from the start of 1970 in UTC. */
struct nfstime4 {
	hyper seconds;
	unsigned int nseconds;
};

/* A device's major and minor numbers. */
struct specdata4 {
	unsigned int specdata1;
	unsigned int specdata2;
};

/* Identifies a file system on its server. */
struct fsid4 {
	unsigned hyper major;
	unsigned hyper minor;
};

/* A directory's change attribute on both sides of an operation. */
struct change_info4 {
	bool atomic;
	unsigned hyper before;
	unsigned hyper after;
};

/* A network ID and a universal address. */
struct netaddr4 {
	string na_r_netid<>;
	string na_r_addr<>;
};

/* Stands for an open file, a set of locks, a delegation or a layout. */
struct stateid4 {
	unsigned int seqid;
	opaque other[NFS4_OTHER_SIZE];
};

/* Who, within a client, holds an open file or a lock. */
struct state_owner4 {
	unsigned hyper clientid;
	opaque owner<NFS4_OPAQUE_LIMIT>;
};

/* ---- Attributes ---- */

/* The numbers of the attributes, for a bitmap4. */
const FATTR4_SUPPORTED_ATTRS = 0;
const FATTR4_TYPE = 1;
const FATTR4_FH_EXPIRE_TYPE = 2;
const FATTR4_CHANGE = 3;
const FATTR4_SIZE = 4;
const FATTR4_LINK_SUPPORT = 5;
const FATTR4_SYMLINK_SUPPORT = 6;
const FATTR4_NAMED_ATTR = 7;
const FATTR4_FSID = 8;
const FATTR4_UNIQUE_HANDLES = 9;
const FATTR4_LEASE_TIME = 10;
const FATTR4_RDATTR_ERROR = 11;
const FATTR4_ACL = 12;
const FATTR4_ACLSUPPORT = 13;
const FATTR4_ARCHIVE = 14;
const FATTR4_CANSETTIME = 15;
const FATTR4_CASE_INSENSITIVE = 16;
const FATTR4_CASE_PRESERVING = 17;
const FATTR4_CHOWN_RESTRICTED = 18;
const FATTR4_FILEHANDLE = 19;
const FATTR4_FILEID = 20;
const FATTR4_FILES_AVAIL = 21;
const FATTR4_FILES_FREE = 22;
const FATTR4_FILES_TOTAL = 23;
const FATTR4_FS_LOCATIONS = 24;
const FATTR4_HIDDEN = 25;
const FATTR4_HOMOGENEOUS = 26;
const FATTR4_MAXFILESIZE = 27;
const FATTR4_MAXLINK = 28;
const FATTR4_MAXNAME = 29;
const FATTR4_MAXREAD = 30;
const FATTR4_MAXWRITE = 31;
const FATTR4_MIMETYPE = 32;
const FATTR4_MODE = 33;
const FATTR4_NO_TRUNC = 34;
const FATTR4_NUMLINKS = 35;
const FATTR4_OWNER = 36;
const FATTR4_OWNER_GROUP = 37;
const FATTR4_QUOTA_AVAIL_HARD = 38;
const FATTR4_QUOTA_AVAIL_SOFT = 39;
const FATTR4_QUOTA_USED = 40;
const FATTR4_RAWDEV = 41;
const FATTR4_SPACE_AVAIL = 42;
const FATTR4_SPACE_FREE = 43;
const FATTR4_SPACE_TOTAL = 44;
const FATTR4_SPACE_USED = 45;
const FATTR4_SYSTEM = 46;
const FATTR4_TIME_ACCESS = 47;
const FATTR4_TIME_ACCESS_SET = 48;
const FATTR4_TIME_BACKUP = 49;
const FATTR4_TIME_CREATE = 50;
const FATTR4_TIME_DELTA = 51;
const FATTR4_TIME_METADATA = 52;
const FATTR4_TIME_MODIFY = 53;
const FATTR4_TIME_MODIFY_SET = 54;
const FATTR4_MOUNTED_ON_FILEID = 55;
const FATTR4_DIR_NOTIF_DELAY = 56;
const FATTR4_DIRENT_NOTIF_DELAY = 57;
const FATTR4_DACL = 58;
const FATTR4_SACL = 59;
const FATTR4_CHANGE_POLICY = 60;
const FATTR4_FS_STATUS = 61;
const FATTR4_FS_LAYOUT_TYPES = 62;
const FATTR4_LAYOUT_HINT = 63;
const FATTR4_LAYOUT_TYPES = 64;
const FATTR4_LAYOUT_BLKSIZE = 65;
const FATTR4_LAYOUT_ALIGNMENT = 66;
const FATTR4_FS_LOCATIONS_INFO = 67;
const FATTR4_MDSTHRESHOLD = 68;
const FATTR4_RETENTION_GET = 69;
const FATTR4_RETENTION_SET = 70;
const FATTR4_RETENTEVT_GET = 71;
const FATTR4_RETENTEVT_SET = 72;
const FATTR4_RETENTION_HOLD = 73;
const FATTR4_MODE_SET_MASKED = 74;
const FATTR4_SUPPATTR_EXCLCREAT = 75;
const FATTR4_FS_CHARSET_CAP = 76;

/*
 * Some attributes of a file. Their encoded values follow each other in attr_vals, in
 * the order of their numbers.
 */
struct fattr4 {
	bitmap4 attrmask;
	opaque attr_vals<>;
};

/* Whose clock gives a time that is set. */
enum time_how4 {
	SET_TO_SERVER_TIME4 = 0,
	SET_TO_CLIENT_TIME4 = 1
};

/* The value of the attributes time_access_set and time_modify_set. */
union settime4 switch (time_how4 set_it) {
case SET_TO_CLIENT_TIME4:
	nfstime4 time;
default:
	void;
};

/* One entry of an access control list. */
struct nfsace4 {
	unsigned int type;
	unsigned int flag;
	unsigned int access_mask;
	string who<>;
};

/* ---- Handles, names and attributes ---- */

/* The rights that ACCESS asks about. */
const ACCESS4_READ = 0x1;
const ACCESS4_LOOKUP = 0x2;
const ACCESS4_MODIFY = 0x4;
const ACCESS4_EXTEND = 0x8;
const ACCESS4_DELETE = 0x10;
const ACCESS4_EXECUTE = 0x20;

/* The arguments of ACCESS, which asks what the caller may do with the current file. */
struct ACCESS4args {
	unsigned int access;
};

/* What a successful ACCESS returns. */
struct ACCESS4resok {
	unsigned int supported;
	unsigned int access;
};

/* The result of ACCESS. */
union ACCESS4res switch (nfsstat4 status) {
case NFS4_OK:
	ACCESS4resok resok4;
default:
	void;
};

/* The arguments of PUTFH, which makes a handle the current one. */
struct PUTFH4args {
	nfs_fh4 object;
};

/* The result of PUTFH. */
struct PUTFH4res {
	nfsstat4 status;
};

/* The result of PUTPUBFH, which makes the server's public handle the current one. */
struct PUTPUBFH4res {
	nfsstat4 status;
};

/* The result of PUTROOTFH, which makes the top of the server's tree the current file. */
struct PUTROOTFH4res {
	nfsstat4 status;
};

/* What a successful GETFH returns. */
struct GETFH4resok {
	nfs_fh4 object;
};

/* The result of GETFH, which returns the current handle. */
union GETFH4res switch (nfsstat4 status) {
case NFS4_OK:
	GETFH4resok resok4;
default:
	void;
};

/* The result of SAVEFH, which copies the current handle to the saved one. */
struct SAVEFH4res {
	nfsstat4 status;
};

/* The result of RESTOREFH, which copies the saved handle to the current one. */
struct RESTOREFH4res {
	nfsstat4 status;
};

/* The arguments of LOOKUP, which moves from the current directory to a name in it. */
struct LOOKUP4args {
	string objname<>;
};

/* The result of LOOKUP. */
struct LOOKUP4res {
	nfsstat4 status;
};

/* The result of LOOKUPP, which moves to the current directory's parent. */
struct LOOKUPP4res {
	nfsstat4 status;
};

/*
 * The arguments of OPENATTR, which moves to the directory of the current file's named
 * attributes.
 */
struct OPENATTR4args {
	bool createdir;
};

/* The result of OPENATTR. */
struct OPENATTR4res {
	nfsstat4 status;
};

/* The arguments of GETATTR, which reads attributes of the current file. */
struct GETATTR4args {
	bitmap4 attr_request;
};

/* What a successful GETATTR returns. */
struct GETATTR4resok {
	fattr4 obj_attributes;
};

/* The result of GETATTR. */
union GETATTR4res switch (nfsstat4 status) {
case NFS4_OK:
	GETATTR4resok resok4;
default:
	void;
};

/* The arguments of SETATTR, which changes attributes of the current file. */
struct SETATTR4args {
	stateid4 stateid;
	fattr4 obj_attributes;
};

/* The result of SETATTR. */
struct SETATTR4res {
	nfsstat4 status;
	bitmap4 attrsset;
};

/* The arguments of VERIFY, which fails unless the current file has these attributes. */
struct VERIFY4args {
	fattr4 obj_attributes;
};

/* The result of VERIFY. */
struct VERIFY4res {
	nfsstat4 status;
};

/* The arguments of NVERIFY, which fails if the current file has these attributes. */
struct NVERIFY4args {
	fattr4 obj_attributes;
};

/* The result of NVERIFY. */
struct NVERIFY4res {
	nfsstat4 status;
};

/* What CREATE makes. */
union createtype4 switch (nfs_ftype4 type) {
case NF4LNK:
	string linkdata<>;
case NF4BLK:
case NF4CHR:
	specdata4 devdata;
default:
	void;
};

/*
 * The arguments of CREATE, which makes anything but a regular file in the current
 * directory.
 */
struct CREATE4args {
	createtype4 objtype;
	string objname<>;
	fattr4 createattrs;
};

/* What a successful CREATE returns. */
struct CREATE4resok {
	change_info4 cinfo;
	bitmap4 attrset;
};

/* The result of CREATE. */
union CREATE4res switch (nfsstat4 status) {
case NFS4_OK:
	CREATE4resok resok4;
default:
	void;
};

/* The arguments of LINK, which gives the saved file a name in the current directory. */
struct LINK4args {
	string newname<>;
};

/* What a successful LINK returns. */
struct LINK4resok {
	change_info4 cinfo;
};

/* The result of LINK. */
union LINK4res switch (nfsstat4 status) {
case NFS4_OK:
	LINK4resok resok4;
default:
	void;
};

/*
 * The arguments of REMOVE, which removes a file or an empty directory from the current
 * one.
 */
struct REMOVE4args {
	string target<>;
};

/* What a successful REMOVE returns. */
struct REMOVE4resok {
	change_info4 cinfo;
};

/* The result of REMOVE. */
union REMOVE4res switch (nfsstat4 status) {
case NFS4_OK:
	REMOVE4resok resok4;
default:
	void;
};

/*
 * The arguments of RENAME, which moves a name from the saved directory to the current
 * one.
 */
struct RENAME4args {
	string oldname<>;
	string newname<>;
};

/* What a successful RENAME returns. */
struct RENAME4resok {
	change_info4 source_cinfo;
	change_info4 target_cinfo;
};

/* The result of RENAME. */
union RENAME4res switch (nfsstat4 status) {
case NFS4_OK:
	RENAME4resok resok4;
default:
	void;
};

/* What a successful READLINK returns. */
struct READLINK4resok {
	string link<>;
};

/* The result of READLINK, which returns the target of the current symbolic link. */
union READLINK4res switch (nfsstat4 status) {
case NFS4_OK:
	READLINK4resok resok4;
default:
	void;
};

/* One name in a directory. A listing can go on from its cookie. */
struct entry4 {
	unsigned hyper cookie;
	string name<>;
	fattr4 attrs;
	entry4 *nextentry;
};

/* A part of a listing. */
struct dirlist4 {
	entry4 *entries;
	bool eof;
};

/* The arguments of READDIR, which lists the current directory. */
struct READDIR4args {
	unsigned hyper cookie;
	verifier4 cookieverf;
	unsigned int dircount;
	unsigned int maxcount;
	bitmap4 attr_request;
};

/* What a successful READDIR returns. */
struct READDIR4resok {
	verifier4 cookieverf;
	dirlist4 reply;
};

/* The result of READDIR. */
union READDIR4res switch (nfsstat4 status) {
case NFS4_OK:
	READDIR4resok resok4;
default:
	void;
};

/* ---- Security ---- */

/* How much of a call RPCSEC_GSS protects. */
enum rpc_gss_svc_t {
	RPC_GSS_SVC_NONE = 1,
	RPC_GSS_SVC_INTEGRITY = 2,
	RPC_GSS_SVC_PRIVACY = 3
};

/* One way to use RPCSEC_GSS. */
struct rpcsec_gss_info {
	sec_oid4 oid;
	unsigned int qop;
	rpc_gss_svc_t service;
};

/* A flavor of authentication that the server takes. */
union secinfo4 switch (unsigned int flavor) {
case RPCSEC_GSS:
	rpcsec_gss_info flavor_info;
default:
	void;
};

/*
 * The arguments of SECINFO, which lists the flavors for a name in the current
 * directory.
 */
struct SECINFO4args {
	string name<>;
};

/* The result of SECINFO. */
union SECINFO4res switch (nfsstat4 status) {
case NFS4_OK:
	secinfo4 resok4<>;
default:
	void;
};

/* The argument of SECINFO_NO_NAME: the file to ask about. */
enum secinfo_style4 {
	SECINFO_STYLE4_CURRENT_FH = 0,
	SECINFO_STYLE4_PARENT = 1
};

/* ---- Open files ---- */

/* What an OPEN is for. One wish for a delegation may be added to it. */
const OPEN4_SHARE_ACCESS_READ = 0x1;
const OPEN4_SHARE_ACCESS_WRITE = 0x2;
const OPEN4_SHARE_ACCESS_BOTH = 0x3;
const OPEN4_SHARE_ACCESS_WANT_DELEG_MASK = 0xff00;
const OPEN4_SHARE_ACCESS_WANT_NO_PREFERENCE = 0x0;
const OPEN4_SHARE_ACCESS_WANT_READ_DELEG = 0x100;
const OPEN4_SHARE_ACCESS_WANT_WRITE_DELEG = 0x200;
const OPEN4_SHARE_ACCESS_WANT_ANY_DELEG = 0x300;
const OPEN4_SHARE_ACCESS_WANT_NO_DELEG = 0x400;
const OPEN4_SHARE_ACCESS_WANT_CANCEL = 0x500;
const OPEN4_SHARE_ACCESS_WANT_SIGNAL_DELEG_WHEN_RESRC_AVAIL = 0x10000;
const OPEN4_SHARE_ACCESS_WANT_PUSH_DELEG_WHEN_UNCONTENDED = 0x20000;

/* What an OPEN keeps others from. */
const OPEN4_SHARE_DENY_NONE = 0;
const OPEN4_SHARE_DENY_READ = 1;
const OPEN4_SHARE_DENY_WRITE = 2;
const OPEN4_SHARE_DENY_BOTH = 3;

/* The flags in the result of an OPEN. */
const OPEN4_RESULT_CONFIRM = 0x2;
const OPEN4_RESULT_LOCKTYPE_POSIX = 0x4;
const OPEN4_RESULT_PRESERVE_UNLINKED = 0x8;
const OPEN4_RESULT_MAY_NOTIFY_LOCK = 0x20;

/* How OPEN treats a name that exists. */
enum createmode4 {
	UNCHECKED4 = 0,
	GUARDED4 = 1,
	EXCLUSIVE4 = 2,
	EXCLUSIVE4_1 = 3
};

/* An exclusive create's token, and the new file's attributes. */
struct creatverfattr {
	verifier4 cva_verf;
	fattr4 cva_attrs;
};

/* How OPEN makes a file. */
union createhow4 switch (createmode4 mode) {
case UNCHECKED4:
case GUARDED4:
	fattr4 createattrs;
case EXCLUSIVE4:
	verifier4 createverf;
case EXCLUSIVE4_1:
	creatverfattr ch_createboth;
};

/* Whether OPEN may make the file. */
enum opentype4 {
	OPEN4_NOCREATE = 0,
	OPEN4_CREATE = 1
};

/* Whether OPEN makes a file, and how. */
union openflag4 switch (opentype4 opentype) {
case OPEN4_CREATE:
	createhow4 how;
default:
	void;
};

/* The kind of a delegation. */
enum open_delegation_type4 {
	OPEN_DELEGATE_NONE = 0,
	OPEN_DELEGATE_READ = 1,
	OPEN_DELEGATE_WRITE = 2,
	OPEN_DELEGATE_NONE_EXT = 3
};

/* The ways to tell OPEN which file is meant. */
enum open_claim_type4 {
	CLAIM_NULL = 0,
	CLAIM_PREVIOUS = 1,
	CLAIM_DELEGATE_CUR = 2,
	CLAIM_DELEGATE_PREV = 3,
	CLAIM_FH = 4,
	CLAIM_DELEG_CUR_FH = 5,
	CLAIM_DELEG_PREV_FH = 6
};

/* A name for which the client holds a delegation. */
struct open_claim_delegate_cur4 {
	stateid4 delegate_stateid;
	string file<>;
};

/* The file to open, and on what grounds. */
union open_claim4 switch (open_claim_type4 claim) {
case CLAIM_NULL:
	string file<>;
case CLAIM_PREVIOUS:
	open_delegation_type4 delegate_type;
case CLAIM_DELEGATE_CUR:
	open_claim_delegate_cur4 delegate_cur_info;
case CLAIM_DELEGATE_PREV:
	string file_delegate_prev<>;
case CLAIM_FH:
case CLAIM_DELEG_PREV_FH:
	void;
case CLAIM_DELEG_CUR_FH:
	stateid4 oc_delegate_stateid;
};

/* The unit of a write delegation's limit. */
enum limit_by4 {
	NFS_LIMIT_SIZE = 1,
	NFS_LIMIT_BLOCKS = 2
};

/* A limit in blocks. */
struct nfs_modified_limit4 {
	unsigned int num_blocks;
	unsigned int bytes_per_block;
};

/* How much a client may leave unsent when it closes a delegated file. */
union nfs_space_limit4 switch (limit_by4 limitby) {
case NFS_LIMIT_SIZE:
	unsigned hyper filesize;
case NFS_LIMIT_BLOCKS:
	nfs_modified_limit4 mod_blocks;
};

/* A promise that nobody else writes the file. */
struct open_read_delegation4 {
	stateid4 stateid;
	bool recall;
	nfsace4 permissions;
};

/* A promise that nobody else uses the file. */
struct open_write_delegation4 {
	stateid4 stateid;
	bool recall;
	nfs_space_limit4 space_limit;
	nfsace4 permissions;
};

/* The reasons for giving no delegation. */
enum why_no_delegation4 {
	WND4_NOT_WANTED = 0,
	WND4_CONTENTION = 1,
	WND4_RESOURCE = 2,
	WND4_NOT_SUPP_FTYPE = 3,
	WND4_WRITE_DELEG_NOT_SUPP_FTYPE = 4,
	WND4_NOT_SUPP_UPGRADE = 5,
	WND4_NOT_SUPP_DOWNGRADE = 6,
	WND4_CANCELLED = 7,
	WND4_IS_DIR = 8
};

/* Why there is no delegation, and whether one may follow. */
union open_none_delegation4 switch (why_no_delegation4 ond_why) {
case WND4_CONTENTION:
	bool ond_server_will_push_deleg;
case WND4_RESOURCE:
	bool ond_server_will_signal_avail;
default:
	void;
};

/* A delegation, or none. */
union open_delegation4 switch (open_delegation_type4 delegation_type) {
case OPEN_DELEGATE_NONE:
	void;
case OPEN_DELEGATE_READ:
	open_read_delegation4 read;
case OPEN_DELEGATE_WRITE:
	open_write_delegation4 write;
case OPEN_DELEGATE_NONE_EXT:
	open_none_delegation4 od_whynone;
};

/* The arguments of OPEN, which opens a regular file, and may make it first. */
struct OPEN4args {
	unsigned int seqid;
	unsigned int share_access;
	unsigned int share_deny;
	state_owner4 owner;
	openflag4 openhow;
	open_claim4 claim;
};

/* What a successful OPEN returns. */
struct OPEN4resok {
	stateid4 stateid;
	change_info4 cinfo;
	unsigned int rflags;
	bitmap4 attrset;
	open_delegation4 delegation;
};

/* The result of OPEN. */
union OPEN4res switch (nfsstat4 status) {
case NFS4_OK:
	OPEN4resok resok4;
default:
	void;
};

/* The arguments of OPEN_DOWNGRADE, which gives up some of the rights to an open file. */
struct OPEN_DOWNGRADE4args {
	stateid4 open_stateid;
	unsigned int seqid;
	unsigned int share_access;
	unsigned int share_deny;
};

/* What a successful OPEN_DOWNGRADE returns. */
struct OPEN_DOWNGRADE4resok {
	stateid4 open_stateid;
};

/* The result of OPEN_DOWNGRADE. */
union OPEN_DOWNGRADE4res switch (nfsstat4 status) {
case NFS4_OK:
	OPEN_DOWNGRADE4resok resok4;
default:
	void;
};

/* The arguments of CLOSE, which ends the OPENs of one owner. */
struct CLOSE4args {
	unsigned int seqid;
	stateid4 open_stateid;
};

/* The result of CLOSE. */
union CLOSE4res switch (nfsstat4 status) {
case NFS4_OK:
	stateid4 open_stateid;
default:
	void;
};

/* The arguments of READ, which reads from the current file. */
struct READ4args {
	stateid4 stateid;
	unsigned hyper offset;
	unsigned int count;
};

/* What a successful READ returns. */
struct READ4resok {
	bool eof;
	opaque data<>;
};

/* The result of READ. */
union READ4res switch (nfsstat4 status) {
case NFS4_OK:
	READ4resok resok4;
default:
	void;
};

/* How much of a write is on stable storage. */
enum stable_how4 {
	UNSTABLE4 = 0,
	DATA_SYNC4 = 1,
	FILE_SYNC4 = 2
};

/* The arguments of WRITE, which writes to the current file. */
struct WRITE4args {
	stateid4 stateid;
	unsigned hyper offset;
	stable_how4 stable;
	opaque data<>;
};

/* What a successful WRITE returns. */
struct WRITE4resok {
	unsigned int count;
	stable_how4 committed;
	verifier4 writeverf;
};

/* The result of WRITE. */
union WRITE4res switch (nfsstat4 status) {
case NFS4_OK:
	WRITE4resok resok4;
default:
	void;
};

/* The arguments of COMMIT, which puts earlier unstable writes on stable storage. */
struct COMMIT4args {
	unsigned hyper offset;
	unsigned int count;
};

/* What a successful COMMIT returns. */
struct COMMIT4resok {
	verifier4 writeverf;
};

/* The result of COMMIT. */
union COMMIT4res switch (nfsstat4 status) {
case NFS4_OK:
	COMMIT4resok resok4;
default:
	void;
};

/* The arguments of TEST_STATEID, which asks which stateids still hold. */
struct TEST_STATEID4args {
	stateid4 ts_stateids<>;
};

/* What a successful TEST_STATEID returns. */
struct TEST_STATEID4resok {
	nfsstat4 tsr_status_codes<>;
};

/* The result of TEST_STATEID. */
union TEST_STATEID4res switch (nfsstat4 tsr_status) {
case NFS4_OK:
	TEST_STATEID4resok tsr_resok4;
default:
	void;
};

/*
 * The arguments of FREE_STATEID, which lets the server forget a stateid that holds
 * nothing.
 */
struct FREE_STATEID4args {
	stateid4 fsa_stateid;
};

/* The result of FREE_STATEID. */
struct FREE_STATEID4res {
	nfsstat4 fsr_status;
};

/* ---- Byte-range locks ---- */

/* The kind of a lock. With a W, the caller is willing to wait. */
enum nfs_lock_type4 {
	READ_LT = 1,
	WRITE_LT = 2,
	READW_LT = 3,
	WRITEW_LT = 4
};

/* An owner that takes its first lock on an open file. */
struct open_to_lock_owner4 {
	unsigned int open_seqid;
	stateid4 open_stateid;
	unsigned int lock_seqid;
	state_owner4 lock_owner;
};

/* An owner that has locked the file before. */
struct exist_lock_owner4 {
	stateid4 lock_stateid;
	unsigned int lock_seqid;
};

/* Who takes a lock. */
union locker4 switch (bool new_lock_owner) {
case TRUE:
	open_to_lock_owner4 open_owner;
case FALSE:
	exist_lock_owner4 lock_owner;
};

/* A lock that is in the way. */
struct LOCK4denied {
	unsigned hyper offset;
	unsigned hyper length;
	nfs_lock_type4 locktype;
	state_owner4 owner;
};

/* The arguments of LOCK, which locks a range of the current file. */
struct LOCK4args {
	nfs_lock_type4 locktype;
	bool reclaim;
	unsigned hyper offset;
	unsigned hyper length;
	locker4 locker;
};

/* What a successful LOCK returns. */
struct LOCK4resok {
	stateid4 lock_stateid;
};

/* The result of LOCK. */
union LOCK4res switch (nfsstat4 status) {
case NFS4_OK:
	LOCK4resok resok4;
case NFS4ERR_DENIED:
	LOCK4denied denied;
default:
	void;
};

/* The arguments of LOCKT, which asks whether a range could be locked. */
struct LOCKT4args {
	nfs_lock_type4 locktype;
	unsigned hyper offset;
	unsigned hyper length;
	state_owner4 owner;
};

/* The result of LOCKT. */
union LOCKT4res switch (nfsstat4 status) {
case NFS4_OK:
	void;
case NFS4ERR_DENIED:
	LOCK4denied denied;
default:
	void;
};

/* The arguments of LOCKU, which unlocks a range. */
struct LOCKU4args {
	nfs_lock_type4 locktype;
	unsigned int seqid;
	stateid4 lock_stateid;
	unsigned hyper offset;
	unsigned hyper length;
};

/* The result of LOCKU. */
union LOCKU4res switch (nfsstat4 status) {
case NFS4_OK:
	stateid4 lock_stateid;
default:
	void;
};

/* ---- Delegations ---- */

/*
 * The arguments of DELEGPURGE, which gives up the delegations that a client has not
 * reclaimed.
 */
struct DELEGPURGE4args {
	unsigned hyper clientid;
};

/* The result of DELEGPURGE. */
struct DELEGPURGE4res {
	nfsstat4 status;
};

/* The arguments of DELEGRETURN, which hands a delegation back. */
struct DELEGRETURN4args {
	stateid4 deleg_stateid;
};

/* The result of DELEGRETURN. */
struct DELEGRETURN4res {
	nfsstat4 status;
};

/* The grounds on which a delegation is wanted. */
union deleg_claim4 switch (open_claim_type4 dc_claim) {
case CLAIM_FH:
case CLAIM_DELEG_PREV_FH:
	void;
case CLAIM_PREVIOUS:
	open_delegation_type4 dc_delegate_type;
};

/* The arguments of WANT_DELEGATION, which asks for a delegation without an OPEN. */
struct WANT_DELEGATION4args {
	unsigned int wda_want;
	deleg_claim4 wda_claim;
};

/* The result of WANT_DELEGATION. */
union WANT_DELEGATION4res switch (nfsstat4 wdr_status) {
case NFS4_OK:
	open_delegation4 wdr_resok4;
default:
	void;
};

/* A directory's delegation, and what the server will report under it. */
struct GET_DIR_DELEGATION4resok {
	verifier4 gddr_cookieverf;
	stateid4 gddr_stateid;
	bitmap4 gddr_notification;
	bitmap4 gddr_child_attributes;
	bitmap4 gddr_dir_attributes;
};

/* Whether a directory was delegated. */
enum gddrnf4_status {
	GDD4_OK = 0,
	GDD4_UNAVAIL = 1
};

/* A directory's delegation, or a refusal that lets the COMPOUND go on. */
union GET_DIR_DELEGATION4res_non_fatal switch (gddrnf4_status gddrnf_status) {
case GDD4_OK:
	GET_DIR_DELEGATION4resok gddrnf_resok4;
case GDD4_UNAVAIL:
	bool gddrnf_will_signal_deleg_avail;
};

/*
 * The arguments of GET_DIR_DELEGATION, which asks for a delegation of the current
 * directory.
 */
struct GET_DIR_DELEGATION4args {
	bool gdda_signal_deleg_avail;
	bitmap4 gdda_notification_types;
	nfstime4 gdda_child_attr_delay;
	nfstime4 gdda_dir_attr_delay;
	bitmap4 gdda_child_attributes;
	bitmap4 gdda_dir_attributes;
};

/* The result of GET_DIR_DELEGATION. */
union GET_DIR_DELEGATION4res switch (nfsstat4 gddr_status) {
case NFS4_OK:
	GET_DIR_DELEGATION4res_non_fatal gddr_res_non_fatal4;
default:
	void;
};

/* ---- Operations of version 4.0 alone ---- */

/* A client's name, and a token that changes when it restarts. */
struct nfs_client_id4 {
	verifier4 verifier;
	opaque id<NFS4_OPAQUE_LIMIT>;
};

/* The network ID and universal address of a client. */
struct clientaddr4 {
	string r_netid<>;
	string r_addr<>;
};

/* Where a client takes callbacks. */
struct cb_client4 {
	unsigned int cb_program;
	clientaddr4 cb_location;
};

/* The arguments of SETCLIENTID, which introduces a client. */
struct SETCLIENTID4args {
	nfs_client_id4 client;
	cb_client4 callback;
	unsigned int callback_ident;
};

/* What a successful SETCLIENTID returns. */
struct SETCLIENTID4resok {
	unsigned hyper clientid;
	verifier4 setclientid_confirm;
};

/* The result of SETCLIENTID. */
union SETCLIENTID4res switch (nfsstat4 status) {
case NFS4_OK:
	SETCLIENTID4resok resok4;
case NFS4ERR_CLID_INUSE:
	clientaddr4 client_using;
default:
	void;
};

/* The arguments of SETCLIENTID_CONFIRM, which puts a SETCLIENTID into effect. */
struct SETCLIENTID_CONFIRM4args {
	unsigned hyper clientid;
	verifier4 setclientid_confirm;
};

/* The result of SETCLIENTID_CONFIRM. */
struct SETCLIENTID_CONFIRM4res {
	nfsstat4 status;
};

/* The arguments of OPEN_CONFIRM, which puts a new owner's OPEN into effect. */
struct OPEN_CONFIRM4args {
	stateid4 open_stateid;
	unsigned int seqid;
};

/* What a successful OPEN_CONFIRM returns. */
struct OPEN_CONFIRM4resok {
	stateid4 open_stateid;
};

/* The result of OPEN_CONFIRM. */
union OPEN_CONFIRM4res switch (nfsstat4 status) {
case NFS4_OK:
	OPEN_CONFIRM4resok resok4;
default:
	void;
};

/* The arguments of RENEW, which renews a client's lease. */
struct RENEW4args {
	unsigned hyper clientid;
};

/* The result of RENEW. */
struct RENEW4res {
	nfsstat4 status;
};

/* The arguments of RELEASE_LOCKOWNER, which lets the server forget an owner of locks. */
struct RELEASE_LOCKOWNER4args {
	state_owner4 lock_owner;
};

/* The result of RELEASE_LOCKOWNER. */
struct RELEASE_LOCKOWNER4res {
	nfsstat4 status;
};

/* ---- Clients and sessions ---- */

/* The flags of EXCHANGE_ID. */
const EXCHGID4_FLAG_SUPP_MOVED_REFER = 0x1;
const EXCHGID4_FLAG_SUPP_MOVED_MIGR = 0x2;
const EXCHGID4_FLAG_BIND_PRINC_STATEID = 0x100;
const EXCHGID4_FLAG_USE_NON_PNFS = 0x10000;
const EXCHGID4_FLAG_USE_PNFS_MDS = 0x20000;
const EXCHGID4_FLAG_USE_PNFS_DS = 0x40000;
const EXCHGID4_FLAG_UPD_CONFIRMED_REC_A = 0x40000000;
const EXCHGID4_FLAG_CONFIRMED_R = 0x80000000;

/* A client's name, and a token that changes when it restarts. */
struct client_owner4 {
	verifier4 co_verifier;
	opaque co_ownerid<NFS4_OPAQUE_LIMIT>;
};

/* A server's name, which is the same at all its addresses. */
struct server_owner4 {
	unsigned hyper so_minor_id;
	opaque so_major_id<NFS4_OPAQUE_LIMIT>;
};

/* Names the software at one end. */
struct nfs_impl_id4 {
	string nii_domain<>;
	string nii_name<>;
	nfstime4 nii_date;
};

/* How a client's state is guarded from other users. */
enum state_protect_how4 {
	SP4_NONE = 0,
	SP4_MACH_CRED = 1,
	SP4_SSV = 2
};

/* The operations that need the guarding credential, and those that may use it. */
struct state_protect_ops4 {
	bitmap4 spo_must_enforce;
	bitmap4 spo_must_allow;
};

/* A client's terms for guarding state with a shared secret. */
struct ssv_sp_parms4 {
	state_protect_ops4 ssp_ops;
	sec_oid4 ssp_hash_algs<>;
	sec_oid4 ssp_encr_algs<>;
	unsigned int ssp_window;
	unsigned int ssp_num_gss_handles;
};

/* The handle of an RPCSEC_GSS context. */
typedef opaque gsshandle4_t<>;

/* The server's choice among those terms. */
struct ssv_prot_info4 {
	state_protect_ops4 spi_ops;
	unsigned int spi_hash_alg;
	unsigned int spi_encr_alg;
	unsigned int spi_ssv_len;
	unsigned int spi_window;
	gsshandle4_t spi_handles<>;
};

/* The guard that a client asks for. */
union state_protect4_a switch (state_protect_how4 spa_how) {
case SP4_NONE:
	void;
case SP4_MACH_CRED:
	state_protect_ops4 spa_mach_ops;
case SP4_SSV:
	ssv_sp_parms4 spa_ssv_parms;
};

/* The guard that the server grants. */
union state_protect4_r switch (state_protect_how4 spr_how) {
case SP4_NONE:
	void;
case SP4_MACH_CRED:
	state_protect_ops4 spr_mach_ops;
case SP4_SSV:
	ssv_prot_info4 spr_ssv_info;
};

/* The arguments of EXCHANGE_ID, which introduces a client. */
struct EXCHANGE_ID4args {
	client_owner4 eia_clientowner;
	unsigned int eia_flags;
	state_protect4_a eia_state_protect;
	nfs_impl_id4 eia_client_impl_id<1>;
};

/* What a successful EXCHANGE_ID returns. */
struct EXCHANGE_ID4resok {
	unsigned hyper eir_clientid;
	unsigned int eir_sequenceid;
	unsigned int eir_flags;
	state_protect4_r eir_state_protect;
	server_owner4 eir_server_owner;
	opaque eir_server_scope<NFS4_OPAQUE_LIMIT>;
	nfs_impl_id4 eir_server_impl_id<1>;
};

/* The result of EXCHANGE_ID. */
union EXCHANGE_ID4res switch (nfsstat4 eir_status) {
case NFS4_OK:
	EXCHANGE_ID4resok eir_resok4;
default:
	void;
};

/* The arguments of SET_SSV, which changes the shared secret. */
struct SET_SSV4args {
	opaque ssa_ssv<>;
	opaque ssa_digest<>;
};

/* What a successful SET_SSV returns. */
struct SET_SSV4resok {
	opaque ssr_digest<>;
};

/* The result of SET_SSV. */
union SET_SSV4res switch (nfsstat4 ssr_status) {
case NFS4_OK:
	SET_SSV4resok ssr_resok4;
default:
	void;
};

/* The flags of CREATE_SESSION. */
const CREATE_SESSION4_FLAG_PERSIST = 0x1;
const CREATE_SESSION4_FLAG_CONN_BACK_CHAN = 0x2;
const CREATE_SESSION4_FLAG_CONN_RDMA = 0x4;

/* The limits on one direction of a session. The sizes include RPC's headers. */
struct channel_attrs4 {
	unsigned int ca_headerpadsize;
	unsigned int ca_maxrequestsize;
	unsigned int ca_maxresponsesize;
	unsigned int ca_maxresponsesize_cached;
	unsigned int ca_maxoperations;
	unsigned int ca_maxrequests;
	unsigned int ca_rdma_ird<1>;
};

/* An AUTH_SYS credential. */
struct authsys_parms {
	unsigned int stamp;
	string machinename<255>;
	unsigned int uid;
	unsigned int gid;
	unsigned int gids<16>;
};

/* The RPCSEC_GSS context for callbacks. */
struct gss_cb_handles4 {
	rpc_gss_svc_t gcbp_service;
	gsshandle4_t gcbp_handle_from_server;
	gsshandle4_t gcbp_handle_from_client;
};

/* A credential that callbacks may carry. */
union callback_sec_parms4 switch (unsigned int cb_secflavor) {
case AUTH_NONE:
	void;
case AUTH_SYS:
	authsys_parms cbsp_sys_cred;
case RPCSEC_GSS:
	gss_cb_handles4 cbsp_gss_handles;
};

/* The arguments of CREATE_SESSION, which starts a session, and confirms a new client. */
struct CREATE_SESSION4args {
	unsigned hyper csa_clientid;
	unsigned int csa_sequence;
	unsigned int csa_flags;
	channel_attrs4 csa_fore_chan_attrs;
	channel_attrs4 csa_back_chan_attrs;
	unsigned int csa_cb_program;
	callback_sec_parms4 csa_sec_parms<>;
};

/* What a successful CREATE_SESSION returns. */
struct CREATE_SESSION4resok {
	sessionid4 csr_sessionid;
	unsigned int csr_sequence;
	unsigned int csr_flags;
	channel_attrs4 csr_fore_chan_attrs;
	channel_attrs4 csr_back_chan_attrs;
};

/* The result of CREATE_SESSION. */
union CREATE_SESSION4res switch (nfsstat4 csr_status) {
case NFS4_OK:
	CREATE_SESSION4resok csr_resok4;
default:
	void;
};

/*
 * The arguments of BACKCHANNEL_CTL, which changes the program and credentials of a
 * session's callbacks.
 */
struct BACKCHANNEL_CTL4args {
	unsigned int bca_cb_program;
	callback_sec_parms4 bca_sec_parms<>;
};

/* The result of BACKCHANNEL_CTL. */
struct BACKCHANNEL_CTL4res {
	nfsstat4 bcr_status;
};

/* The directions for which a client offers a connection. */
enum channel_dir_from_client4 {
	CDFC4_FORE = 1,
	CDFC4_BACK = 2,
	CDFC4_FORE_OR_BOTH = 3,
	CDFC4_BACK_OR_BOTH = 7
};

/* The directions for which the server takes it. */
enum channel_dir_from_server4 {
	CDFS4_FORE = 1,
	CDFS4_BACK = 2,
	CDFS4_BOTH = 3
};

/* The arguments of BIND_CONN_TO_SESSION, which adds its connection to a session. */
struct BIND_CONN_TO_SESSION4args {
	sessionid4 bctsa_sessid;
	channel_dir_from_client4 bctsa_dir;
	bool bctsa_use_conn_in_rdma_mode;
};

/* What a successful BIND_CONN_TO_SESSION returns. */
struct BIND_CONN_TO_SESSION4resok {
	sessionid4 bctsr_sessid;
	channel_dir_from_server4 bctsr_dir;
	bool bctsr_use_conn_in_rdma_mode;
};

/* The result of BIND_CONN_TO_SESSION. */
union BIND_CONN_TO_SESSION4res switch (nfsstat4 bctsr_status) {
case NFS4_OK:
	BIND_CONN_TO_SESSION4resok bctsr_resok4;
default:
	void;
};

/* The news that the result of a SEQUENCE can carry. */
const SEQ4_STATUS_CB_PATH_DOWN = 0x1;
const SEQ4_STATUS_CB_GSS_CONTEXTS_EXPIRING = 0x2;
const SEQ4_STATUS_CB_GSS_CONTEXTS_EXPIRED = 0x4;
const SEQ4_STATUS_EXPIRED_ALL_STATE_REVOKED = 0x8;
const SEQ4_STATUS_EXPIRED_SOME_STATE_REVOKED = 0x10;
const SEQ4_STATUS_ADMIN_STATE_REVOKED = 0x20;
const SEQ4_STATUS_RECALLABLE_STATE_REVOKED = 0x40;
const SEQ4_STATUS_LEASE_MOVED = 0x80;
const SEQ4_STATUS_RESTART_RECLAIM_NEEDED = 0x100;
const SEQ4_STATUS_CB_PATH_DOWN_SESSION = 0x200;
const SEQ4_STATUS_BACKCHANNEL_FAULT = 0x400;
const SEQ4_STATUS_DEVID_CHANGED = 0x800;
const SEQ4_STATUS_DEVID_DELETED = 0x1000;

/*
 * The arguments of SEQUENCE, which comes first in a COMPOUND, numbers it within a slot
 * of a session, and renews the lease.
 */
struct SEQUENCE4args {
	sessionid4 sa_sessionid;
	unsigned int sa_sequenceid;
	unsigned int sa_slotid;
	unsigned int sa_highest_slotid;
	bool sa_cachethis;
};

/* What a successful SEQUENCE returns. */
struct SEQUENCE4resok {
	sessionid4 sr_sessionid;
	unsigned int sr_sequenceid;
	unsigned int sr_slotid;
	unsigned int sr_highest_slotid;
	unsigned int sr_target_highest_slotid;
	unsigned int sr_status_flags;
};

/* The result of SEQUENCE. */
union SEQUENCE4res switch (nfsstat4 sr_status) {
case NFS4_OK:
	SEQUENCE4resok sr_resok4;
default:
	void;
};

/*
 * The arguments of RECLAIM_COMPLETE, which says that the client has no more state to
 * reclaim.
 */
struct RECLAIM_COMPLETE4args {
	bool rca_one_fs;
};

/* The result of RECLAIM_COMPLETE. */
struct RECLAIM_COMPLETE4res {
	nfsstat4 rcr_status;
};

/* The arguments of DESTROY_SESSION, which ends a session. */
struct DESTROY_SESSION4args {
	sessionid4 dsa_sessionid;
};

/* The result of DESTROY_SESSION. */
struct DESTROY_SESSION4res {
	nfsstat4 dsr_status;
};

/*
 * The arguments of DESTROY_CLIENTID, which lets the server forget a client that holds
 * nothing.
 */
struct DESTROY_CLIENTID4args {
	unsigned hyper dca_clientid;
};

/* The result of DESTROY_CLIENTID. */
struct DESTROY_CLIENTID4res {
	nfsstat4 dcr_status;
};

/* ---- Parallel NFS ---- */

/* The protocol by which data servers are reached. */
enum layouttype4 {
	LAYOUT4_NFSV4_1_FILES = 1,
	LAYOUT4_OSD2_OBJECTS = 2,
	LAYOUT4_BLOCK_VOLUME = 3
};

/* What a layout is for. */
enum layoutiomode4 {
	LAYOUTIOMODE4_READ = 1,
	LAYOUTIOMODE4_RW = 2,
	LAYOUTIOMODE4_ANY = 3
};

/* The ID of a storage device. */
typedef opaque deviceid4[NFS4_DEVICEID4_SIZE];

/* Where a device is, in its layout type's own encoding. */
struct device_addr4 {
	layouttype4 da_layout_type;
	opaque da_addr_body<>;
};

/* A layout in its type's own encoding. */
struct layout_content4 {
	layouttype4 loc_type;
	opaque loc_body<>;
};

/* Where a range of a file is stored. */
struct layout4 {
	unsigned hyper lo_offset;
	unsigned hyper lo_length;
	layoutiomode4 lo_iomode;
	layout_content4 lo_content;
};

/* A client's changes to a layout, in its type's own encoding. */
struct layoutupdate4 {
	layouttype4 lou_type;
	opaque lou_body<>;
};

/* The arguments of GETDEVICEINFO, which returns a device's address. */
struct GETDEVICEINFO4args {
	deviceid4 gdia_device_id;
	layouttype4 gdia_layout_type;
	unsigned int gdia_maxcount;
	bitmap4 gdia_notify_types;
};

/* What a successful GETDEVICEINFO returns. */
struct GETDEVICEINFO4resok {
	device_addr4 gdir_device_addr;
	bitmap4 gdir_notification;
};

/* The result of GETDEVICEINFO. */
union GETDEVICEINFO4res switch (nfsstat4 gdir_status) {
case NFS4_OK:
	GETDEVICEINFO4resok gdir_resok4;
case NFS4ERR_TOOSMALL:
	unsigned int gdir_mincount;
default:
	void;
};

/* The arguments of GETDEVICELIST, which lists a file system's devices. */
struct GETDEVICELIST4args {
	layouttype4 gdla_layout_type;
	unsigned int gdla_maxdevices;
	unsigned hyper gdla_cookie;
	verifier4 gdla_cookieverf;
};

/* What a successful GETDEVICELIST returns. */
struct GETDEVICELIST4resok {
	unsigned hyper gdlr_cookie;
	verifier4 gdlr_cookieverf;
	deviceid4 gdlr_deviceid_list<>;
	bool gdlr_eof;
};

/* The result of GETDEVICELIST. */
union GETDEVICELIST4res switch (nfsstat4 gdlr_status) {
case NFS4_OK:
	GETDEVICELIST4resok gdlr_resok4;
default:
	void;
};

/* The arguments of LAYOUTGET, which asks for a layout of the current file. */
struct LAYOUTGET4args {
	bool loga_signal_layout_avail;
	layouttype4 loga_layout_type;
	layoutiomode4 loga_iomode;
	unsigned hyper loga_offset;
	unsigned hyper loga_length;
	unsigned hyper loga_minlength;
	stateid4 loga_stateid;
	unsigned int loga_maxcount;
};

/* What a successful LAYOUTGET returns. */
struct LAYOUTGET4resok {
	bool logr_return_on_close;
	stateid4 logr_stateid;
	layout4 logr_layout<>;
};

/* The result of LAYOUTGET. */
union LAYOUTGET4res switch (nfsstat4 logr_status) {
case NFS4_OK:
	LAYOUTGET4resok logr_resok4;
case NFS4ERR_LAYOUTTRYLATER:
	bool logr_will_signal_layout_avail;
default:
	void;
};

/* A time, if it has changed. */
union newtime4 switch (bool nt_timechanged) {
case TRUE:
	nfstime4 nt_time;
case FALSE:
	void;
};

/* The last offset written, if there is one. */
union newoffset4 switch (bool no_newoffset) {
case TRUE:
	unsigned hyper no_offset;
case FALSE:
	void;
};

/* A size, if it has changed. */
union newsize4 switch (bool ns_sizechanged) {
case TRUE:
	unsigned hyper ns_size;
case FALSE:
	void;
};

/* The arguments of LAYOUTCOMMIT, which reports what has been written through a layout. */
struct LAYOUTCOMMIT4args {
	unsigned hyper loca_offset;
	unsigned hyper loca_length;
	bool loca_reclaim;
	stateid4 loca_stateid;
	newoffset4 loca_last_write_offset;
	newtime4 loca_time_modify;
	layoutupdate4 loca_layoutupdate;
};

/* What a successful LAYOUTCOMMIT returns. */
struct LAYOUTCOMMIT4resok {
	newsize4 locr_newsize;
};

/* The result of LAYOUTCOMMIT. */
union LAYOUTCOMMIT4res switch (nfsstat4 locr_status) {
case NFS4_OK:
	LAYOUTCOMMIT4resok locr_resok4;
default:
	void;
};

/* How widely layouts are handed back. */
enum layoutreturn_type4 {
	LAYOUTRETURN4_FILE = 1,
	LAYOUTRETURN4_FSID = 2,
	LAYOUTRETURN4_ALL = 3
};

/* The range of one file whose layout is handed back. */
struct layoutreturn_file4 {
	unsigned hyper lrf_offset;
	unsigned hyper lrf_length;
	stateid4 lrf_stateid;
	opaque lrf_body<>;
};

/* The layouts that are handed back. */
union layoutreturn4 switch (layoutreturn_type4 lr_returntype) {
case LAYOUTRETURN4_FILE:
	layoutreturn_file4 lr_layout;
default:
	void;
};

/* The stateid of the layouts that are left, if any are. */
union layoutreturn_stateid switch (bool lrs_present) {
case TRUE:
	stateid4 lrs_stateid;
case FALSE:
	void;
};

/* The arguments of LAYOUTRETURN, which hands layouts back. */
struct LAYOUTRETURN4args {
	bool lora_reclaim;
	layouttype4 lora_layout_type;
	layoutiomode4 lora_iomode;
	layoutreturn4 lora_layoutreturn;
};

/* The result of LAYOUTRETURN. */
union LAYOUTRETURN4res switch (nfsstat4 lorr_status) {
case NFS4_OK:
	layoutreturn_stateid lorr_stateid;
default:
	void;
};

/* ---- COMPOUND ---- */

/* The result of ILLEGAL, which stands for any operation that the server does not know. */
struct ILLEGAL4res {
	nfsstat4 status;
};

/* The numbers of the operations. */
enum nfs_opnum4 {
	OP_ACCESS = 3,
	OP_CLOSE = 4,
	OP_COMMIT = 5,
	OP_CREATE = 6,
	OP_DELEGPURGE = 7,
	OP_DELEGRETURN = 8,
	OP_GETATTR = 9,
	OP_GETFH = 10,
	OP_LINK = 11,
	OP_LOCK = 12,
	OP_LOCKT = 13,
	OP_LOCKU = 14,
	OP_LOOKUP = 15,
	OP_LOOKUPP = 16,
	OP_NVERIFY = 17,
	OP_OPEN = 18,
	OP_OPENATTR = 19,
	OP_OPEN_CONFIRM = 20,
	OP_OPEN_DOWNGRADE = 21,
	OP_PUTFH = 22,
	OP_PUTPUBFH = 23,
	OP_PUTROOTFH = 24,
	OP_READ = 25,
	OP_READDIR = 26,
	OP_READLINK = 27,
	OP_REMOVE = 28,
	OP_RENAME = 29,
	OP_RENEW = 30,
	OP_RESTOREFH = 31,
	OP_SAVEFH = 32,
	OP_SECINFO = 33,
	OP_SETATTR = 34,
	OP_SETCLIENTID = 35,
	OP_SETCLIENTID_CONFIRM = 36,
	OP_VERIFY = 37,
	OP_WRITE = 38,
	OP_RELEASE_LOCKOWNER = 39,
	OP_BACKCHANNEL_CTL = 40,
	OP_BIND_CONN_TO_SESSION = 41,
	OP_EXCHANGE_ID = 42,
	OP_CREATE_SESSION = 43,
	OP_DESTROY_SESSION = 44,
	OP_FREE_STATEID = 45,
	OP_GET_DIR_DELEGATION = 46,
	OP_GETDEVICEINFO = 47,
	OP_GETDEVICELIST = 48,
	OP_LAYOUTCOMMIT = 49,
	OP_LAYOUTGET = 50,
	OP_LAYOUTRETURN = 51,
	OP_SECINFO_NO_NAME = 52,
	OP_SEQUENCE = 53,
	OP_SET_SSV = 54,
	OP_TEST_STATEID = 55,
	OP_WANT_DELEGATION = 56,
	OP_DESTROY_CLIENTID = 57,
	OP_RECLAIM_COMPLETE = 58,
	OP_ILLEGAL = 10044
};

/* One operation with its arguments. */
union nfs_argop4 switch (nfs_opnum4 argop) {
case OP_ACCESS:
	ACCESS4args opaccess;
case OP_CLOSE:
	CLOSE4args opclose;
case OP_COMMIT:
	COMMIT4args opcommit;
case OP_CREATE:
	CREATE4args opcreate;
case OP_DELEGPURGE:
	DELEGPURGE4args opdelegpurge;
case OP_DELEGRETURN:
	DELEGRETURN4args opdelegreturn;
case OP_GETATTR:
	GETATTR4args opgetattr;
case OP_GETFH:
	void;
case OP_LINK:
	LINK4args oplink;
case OP_LOCK:
	LOCK4args oplock;
case OP_LOCKT:
	LOCKT4args oplockt;
case OP_LOCKU:
	LOCKU4args oplocku;
case OP_LOOKUP:
	LOOKUP4args oplookup;
case OP_LOOKUPP:
	void;
case OP_NVERIFY:
	NVERIFY4args opnverify;
case OP_OPEN:
	OPEN4args opopen;
case OP_OPENATTR:
	OPENATTR4args opopenattr;
case OP_OPEN_CONFIRM:
	OPEN_CONFIRM4args opopen_confirm;
case OP_OPEN_DOWNGRADE:
	OPEN_DOWNGRADE4args opopen_downgrade;
case OP_PUTFH:
	PUTFH4args opputfh;
case OP_PUTPUBFH:
	void;
case OP_PUTROOTFH:
	void;
case OP_READ:
	READ4args opread;
case OP_READDIR:
	READDIR4args opreaddir;
case OP_READLINK:
	void;
case OP_REMOVE:
	REMOVE4args opremove;
case OP_RENAME:
	RENAME4args oprename;
case OP_RENEW:
	RENEW4args oprenew;
case OP_RESTOREFH:
	void;
case OP_SAVEFH:
	void;
case OP_SECINFO:
	SECINFO4args opsecinfo;
case OP_SETATTR:
	SETATTR4args opsetattr;
case OP_SETCLIENTID:
	SETCLIENTID4args opsetclientid;
case OP_SETCLIENTID_CONFIRM:
	SETCLIENTID_CONFIRM4args opsetclientid_confirm;
case OP_VERIFY:
	VERIFY4args opverify;
case OP_WRITE:
	WRITE4args opwrite;
case OP_RELEASE_LOCKOWNER:
	RELEASE_LOCKOWNER4args oprelease_lockowner;
case OP_BACKCHANNEL_CTL:
	BACKCHANNEL_CTL4args opbackchannel_ctl;
case OP_BIND_CONN_TO_SESSION:
	BIND_CONN_TO_SESSION4args opbind_conn_to_session;
case OP_EXCHANGE_ID:
	EXCHANGE_ID4args opexchange_id;
case OP_CREATE_SESSION:
	CREATE_SESSION4args opcreate_session;
case OP_DESTROY_SESSION:
	DESTROY_SESSION4args opdestroy_session;
case OP_FREE_STATEID:
	FREE_STATEID4args opfree_stateid;
case OP_GET_DIR_DELEGATION:
	GET_DIR_DELEGATION4args opget_dir_delegation;
case OP_GETDEVICEINFO:
	GETDEVICEINFO4args opgetdeviceinfo;
case OP_GETDEVICELIST:
	GETDEVICELIST4args opgetdevicelist;
case OP_LAYOUTCOMMIT:
	LAYOUTCOMMIT4args oplayoutcommit;
case OP_LAYOUTGET:
	LAYOUTGET4args oplayoutget;
case OP_LAYOUTRETURN:
	LAYOUTRETURN4args oplayoutreturn;
case OP_SECINFO_NO_NAME:
	secinfo_style4 opsecinfo_no_name;
case OP_SEQUENCE:
	SEQUENCE4args opsequence;
case OP_SET_SSV:
	SET_SSV4args opset_ssv;
case OP_TEST_STATEID:
	TEST_STATEID4args optest_stateid;
case OP_WANT_DELEGATION:
	WANT_DELEGATION4args opwant_delegation;
case OP_DESTROY_CLIENTID:
	DESTROY_CLIENTID4args opdestroy_clientid;
case OP_RECLAIM_COMPLETE:
	RECLAIM_COMPLETE4args opreclaim_complete;
case OP_ILLEGAL:
	void;
};

/* The result of one operation. */
union nfs_resop4 switch (nfs_opnum4 resop) {
case OP_ACCESS:
	ACCESS4res opaccess;
case OP_CLOSE:
	CLOSE4res opclose;
case OP_COMMIT:
	COMMIT4res opcommit;
case OP_CREATE:
	CREATE4res opcreate;
case OP_DELEGPURGE:
	DELEGPURGE4res opdelegpurge;
case OP_DELEGRETURN:
	DELEGRETURN4res opdelegreturn;
case OP_GETATTR:
	GETATTR4res opgetattr;
case OP_GETFH:
	GETFH4res opgetfh;
case OP_LINK:
	LINK4res oplink;
case OP_LOCK:
	LOCK4res oplock;
case OP_LOCKT:
	LOCKT4res oplockt;
case OP_LOCKU:
	LOCKU4res oplocku;
case OP_LOOKUP:
	LOOKUP4res oplookup;
case OP_LOOKUPP:
	LOOKUPP4res oplookupp;
case OP_NVERIFY:
	NVERIFY4res opnverify;
case OP_OPEN:
	OPEN4res opopen;
case OP_OPENATTR:
	OPENATTR4res opopenattr;
case OP_OPEN_CONFIRM:
	OPEN_CONFIRM4res opopen_confirm;
case OP_OPEN_DOWNGRADE:
	OPEN_DOWNGRADE4res opopen_downgrade;
case OP_PUTFH:
	PUTFH4res opputfh;
case OP_PUTPUBFH:
	PUTPUBFH4res opputpubfh;
case OP_PUTROOTFH:
	PUTROOTFH4res opputrootfh;
case OP_READ:
	READ4res opread;
case OP_READDIR:
	READDIR4res opreaddir;
case OP_READLINK:
	READLINK4res opreadlink;
case OP_REMOVE:
	REMOVE4res opremove;
case OP_RENAME:
	RENAME4res oprename;
case OP_RENEW:
	RENEW4res oprenew;
case OP_RESTOREFH:
	RESTOREFH4res oprestorefh;
case OP_SAVEFH:
	SAVEFH4res opsavefh;
case OP_SECINFO:
	SECINFO4res opsecinfo;
case OP_SETATTR:
	SETATTR4res opsetattr;
case OP_SETCLIENTID:
	SETCLIENTID4res opsetclientid;
case OP_SETCLIENTID_CONFIRM:
	SETCLIENTID_CONFIRM4res opsetclientid_confirm;
case OP_VERIFY:
	VERIFY4res opverify;
case OP_WRITE:
	WRITE4res opwrite;
case OP_RELEASE_LOCKOWNER:
	RELEASE_LOCKOWNER4res oprelease_lockowner;
case OP_BACKCHANNEL_CTL:
	BACKCHANNEL_CTL4res opbackchannel_ctl;
case OP_BIND_CONN_TO_SESSION:
	BIND_CONN_TO_SESSION4res opbind_conn_to_session;
case OP_EXCHANGE_ID:
	EXCHANGE_ID4res opexchange_id;
case OP_CREATE_SESSION:
	CREATE_SESSION4res opcreate_session;
case OP_DESTROY_SESSION:
	DESTROY_SESSION4res opdestroy_session;
case OP_FREE_STATEID:
	FREE_STATEID4res opfree_stateid;
case OP_GET_DIR_DELEGATION:
	GET_DIR_DELEGATION4res opget_dir_delegation;
case OP_GETDEVICEINFO:
	GETDEVICEINFO4res opgetdeviceinfo;
case OP_GETDEVICELIST:
	GETDEVICELIST4res opgetdevicelist;
case OP_LAYOUTCOMMIT:
	LAYOUTCOMMIT4res oplayoutcommit;
case OP_LAYOUTGET:
	LAYOUTGET4res oplayoutget;
case OP_LAYOUTRETURN:
	LAYOUTRETURN4res oplayoutreturn;
case OP_SECINFO_NO_NAME:
	SECINFO4res opsecinfo_no_name;
case OP_SEQUENCE:
	SEQUENCE4res opsequence;
case OP_SET_SSV:
	SET_SSV4res opset_ssv;
case OP_TEST_STATEID:
	TEST_STATEID4res optest_stateid;
case OP_WANT_DELEGATION:
	WANT_DELEGATION4res opwant_delegation;
case OP_DESTROY_CLIENTID:
	DESTROY_CLIENTID4res opdestroy_clientid;
case OP_RECLAIM_COMPLETE:
	RECLAIM_COMPLETE4res opreclaim_complete;
case OP_ILLEGAL:
	ILLEGAL4res opillegal;
};

/* The operations to run, in order, until one fails. */
struct COMPOUND4args {
	string tag<>;
	unsigned int minorversion;
	nfs_argop4 argarray<>;
};

/* The results of the operations that ran. The status is the last one's. */
struct COMPOUND4res {
	nfsstat4 status;
	string tag<>;
	nfs_resop4 resarray<>;
};

/* The file service. */
program NFS4_PROGRAM {
	version NFS_V4 {
		/* Does nothing. */
		void NFSPROC4_NULL(void) = 0;
		/* Runs a list of operations. */
		COMPOUND4res NFSPROC4_COMPOUND(COMPOUND4args) = 1;
	} = 4;
} = 100003;

/* ---- Callbacks: procedure 1 of a program whose number the client chooses ---- */

/*
 * The arguments of CB_GETATTR, which asks the holder of a delegation for the file's
 * attributes.
 */
struct CB_GETATTR4args {
	nfs_fh4 fh;
	bitmap4 attr_request;
};

/* What a successful CB_GETATTR returns. */
struct CB_GETATTR4resok {
	fattr4 obj_attributes;
};

/* The result of CB_GETATTR. */
union CB_GETATTR4res switch (nfsstat4 status) {
case NFS4_OK:
	CB_GETATTR4resok resok4;
default:
	void;
};

/* The arguments of CB_RECALL, which asks for a delegation back. */
struct CB_RECALL4args {
	stateid4 stateid;
	bool truncate;
	nfs_fh4 fh;
};

/* The result of CB_RECALL. */
struct CB_RECALL4res {
	nfsstat4 status;
};

/* How widely layouts are recalled. */
enum layoutrecall_type4 {
	LAYOUTRECALL4_FILE = 1,
	LAYOUTRECALL4_FSID = 2,
	LAYOUTRECALL4_ALL = 3
};

/* The range of one file whose layout is recalled. */
struct layoutrecall_file4 {
	nfs_fh4 lor_fh;
	unsigned hyper lor_offset;
	unsigned hyper lor_length;
	stateid4 lor_stateid;
};

/* The layouts that are recalled. */
union layoutrecall4 switch (layoutrecall_type4 lor_recalltype) {
case LAYOUTRECALL4_FILE:
	layoutrecall_file4 lor_layout;
case LAYOUTRECALL4_FSID:
	fsid4 lor_fsid;
case LAYOUTRECALL4_ALL:
	void;
};

/* The arguments of CB_LAYOUTRECALL, which asks for layouts back. */
struct CB_LAYOUTRECALL4args {
	layouttype4 clora_type;
	layoutiomode4 clora_iomode;
	bool clora_changed;
	layoutrecall4 clora_recall;
};

/* The result of CB_LAYOUTRECALL. */
struct CB_LAYOUTRECALL4res {
	nfsstat4 clorr_status;
};

/* Some changes, encoded one after another in the order of their bits. */
struct notify4 {
	bitmap4 notify_mask;
	opaque notify_vals<>;
};

/* The arguments of CB_NOTIFY, which reports changes to a delegated directory. */
struct CB_NOTIFY4args {
	stateid4 cna_stateid;
	nfs_fh4 cna_fh;
	notify4 cna_changes<>;
};

/* The result of CB_NOTIFY. */
struct CB_NOTIFY4res {
	nfsstat4 cnr_status;
};

/* The arguments of CB_PUSH_DELEG, which offers a delegation that was refused earlier. */
struct CB_PUSH_DELEG4args {
	nfs_fh4 cpda_fh;
	open_delegation4 cpda_delegation;
};

/* The result of CB_PUSH_DELEG. */
struct CB_PUSH_DELEG4res {
	nfsstat4 cpdr_status;
};

/*
 * The arguments of CB_RECALL_ANY, which asks the client to keep only so many
 * delegations or layouts.
 */
struct CB_RECALL_ANY4args {
	unsigned int craa_objects_to_keep;
	bitmap4 craa_type_mask;
};

/* The result of CB_RECALL_ANY. */
struct CB_RECALL_ANY4res {
	nfsstat4 crar_status;
};

/*
 * The arguments of CB_RECALLABLE_OBJ_AVAIL, which says that delegations or layouts can
 * be had again.
 */
struct CB_RECALLABLE_OBJ_AVAIL4args {
	unsigned int craa_objects_to_keep;
	bitmap4 craa_type_mask;
};

/* The result of CB_RECALLABLE_OBJ_AVAIL. */
struct CB_RECALLABLE_OBJ_AVAIL4res {
	nfsstat4 croa_status;
};

/* The arguments of CB_RECALL_SLOT, which asks the client to use fewer slots. */
struct CB_RECALL_SLOT4args {
	unsigned int rsa_target_highest_slotid;
};

/* The result of CB_RECALL_SLOT. */
struct CB_RECALL_SLOT4res {
	nfsstat4 rsr_status;
};

/* One of the client's calls. */
struct referring_call4 {
	unsigned int rc_sequenceid;
	unsigned int rc_slotid;
};

/* The calls of one session that led to a callback. */
struct referring_call_list4 {
	sessionid4 rcl_sessionid;
	referring_call4 rcl_referring_calls<>;
};

/* The arguments of CB_SEQUENCE, which is to callbacks what SEQUENCE is to calls. */
struct CB_SEQUENCE4args {
	sessionid4 csa_sessionid;
	unsigned int csa_sequenceid;
	unsigned int csa_slotid;
	unsigned int csa_highest_slotid;
	bool csa_cachethis;
	referring_call_list4 csa_referring_call_lists<>;
};

/* What a successful CB_SEQUENCE returns. */
struct CB_SEQUENCE4resok {
	sessionid4 csr_sessionid;
	unsigned int csr_sequenceid;
	unsigned int csr_slotid;
	unsigned int csr_highest_slotid;
	unsigned int csr_target_highest_slotid;
};

/* The result of CB_SEQUENCE. */
union CB_SEQUENCE4res switch (nfsstat4 csr_status) {
case NFS4_OK:
	CB_SEQUENCE4resok csr_resok4;
default:
	void;
};

/*
 * The arguments of CB_WANTS_CANCELLED, which says that promised delegations will not
 * come.
 */
struct CB_WANTS_CANCELLED4args {
	bool cwca_contended_wants_cancelled;
	bool cwca_resourced_wants_cancelled;
};

/* The result of CB_WANTS_CANCELLED. */
struct CB_WANTS_CANCELLED4res {
	nfsstat4 cwcr_status;
};

/* The arguments of CB_NOTIFY_LOCK, which says that a lock may now be free. */
struct CB_NOTIFY_LOCK4args {
	nfs_fh4 cnla_fh;
	state_owner4 cnla_lock_owner;
};

/* The result of CB_NOTIFY_LOCK. */
struct CB_NOTIFY_LOCK4res {
	nfsstat4 cnlr_status;
};

/* The arguments of CB_NOTIFY_DEVICEID, which reports changes to devices. */
struct CB_NOTIFY_DEVICEID4args {
	notify4 cnda_changes<>;
};

/* The result of CB_NOTIFY_DEVICEID. */
struct CB_NOTIFY_DEVICEID4res {
	nfsstat4 cndr_status;
};

/*
 * The result of CB_ILLEGAL, which stands for any callback that the client does not
 * know.
 */
struct CB_ILLEGAL4res {
	nfsstat4 status;
};

/* The numbers of the callbacks. */
enum nfs_cb_opnum4 {
	OP_CB_GETATTR = 3,
	OP_CB_RECALL = 4,
	OP_CB_LAYOUTRECALL = 5,
	OP_CB_NOTIFY = 6,
	OP_CB_PUSH_DELEG = 7,
	OP_CB_RECALL_ANY = 8,
	OP_CB_RECALLABLE_OBJ_AVAIL = 9,
	OP_CB_RECALL_SLOT = 10,
	OP_CB_SEQUENCE = 11,
	OP_CB_WANTS_CANCELLED = 12,
	OP_CB_NOTIFY_LOCK = 13,
	OP_CB_NOTIFY_DEVICEID = 14,
	OP_CB_ILLEGAL = 10044
};

/* One callback with its arguments. */
union nfs_cb_argop4 switch (nfs_cb_opnum4 argop) {
case OP_CB_GETATTR:
	CB_GETATTR4args opcbgetattr;
case OP_CB_RECALL:
	CB_RECALL4args opcbrecall;
case OP_CB_LAYOUTRECALL:
	CB_LAYOUTRECALL4args opcblayoutrecall;
case OP_CB_NOTIFY:
	CB_NOTIFY4args opcbnotify;
case OP_CB_PUSH_DELEG:
	CB_PUSH_DELEG4args opcbpush_deleg;
case OP_CB_RECALL_ANY:
	CB_RECALL_ANY4args opcbrecall_any;
case OP_CB_RECALLABLE_OBJ_AVAIL:
	CB_RECALLABLE_OBJ_AVAIL4args opcbrecallable_obj_avail;
case OP_CB_RECALL_SLOT:
	CB_RECALL_SLOT4args opcbrecall_slot;
case OP_CB_SEQUENCE:
	CB_SEQUENCE4args opcbsequence;
case OP_CB_WANTS_CANCELLED:
	CB_WANTS_CANCELLED4args opcbwants_cancelled;
case OP_CB_NOTIFY_LOCK:
	CB_NOTIFY_LOCK4args opcbnotify_lock;
case OP_CB_NOTIFY_DEVICEID:
	CB_NOTIFY_DEVICEID4args opcbnotify_deviceid;
case OP_CB_ILLEGAL:
	void;
};

/* The result of one callback. */
union nfs_cb_resop4 switch (nfs_cb_opnum4 resop) {
case OP_CB_GETATTR:
	CB_GETATTR4res opcbgetattr;
case OP_CB_RECALL:
	CB_RECALL4res opcbrecall;
case OP_CB_LAYOUTRECALL:
	CB_LAYOUTRECALL4res opcblayoutrecall;
case OP_CB_NOTIFY:
	CB_NOTIFY4res opcbnotify;
case OP_CB_PUSH_DELEG:
	CB_PUSH_DELEG4res opcbpush_deleg;
case OP_CB_RECALL_ANY:
	CB_RECALL_ANY4res opcbrecall_any;
case OP_CB_RECALLABLE_OBJ_AVAIL:
	CB_RECALLABLE_OBJ_AVAIL4res opcbrecallable_obj_avail;
case OP_CB_RECALL_SLOT:
	CB_RECALL_SLOT4res opcbrecall_slot;
case OP_CB_SEQUENCE:
	CB_SEQUENCE4res opcbsequence;
case OP_CB_WANTS_CANCELLED:
	CB_WANTS_CANCELLED4res opcbwants_cancelled;
case OP_CB_NOTIFY_LOCK:
	CB_NOTIFY_LOCK4res opcbnotify_lock;
case OP_CB_NOTIFY_DEVICEID:
	CB_NOTIFY_DEVICEID4res opcbnotify_deviceid;
case OP_CB_ILLEGAL:
	CB_ILLEGAL4res opcbillegal;
};

/* The callbacks to run, in order, until one fails. */
struct CB_COMPOUND4args {
	string tag<>;
	unsigned int minorversion;
	unsigned int callback_ident;
	nfs_cb_argop4 argarray<>;
};

/* The results of the callbacks that ran. The status is the last one's. */
struct CB_COMPOUND4res {
	nfsstat4 status;
	string tag<>;
	nfs_cb_resop4 resarray<>;
};
