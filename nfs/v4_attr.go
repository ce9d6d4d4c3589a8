package nfs

import (
	"encoding/binary"
	"hash/fnv"
	"io/fs"
	"math"
	"math/bits"
	"time"

	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/xdr"
)

// An attrMask is a set of attributes. All that this client uses are below 64.
type attrMask uint64

const (
	nodeAttrs attrMask = 1<<nfs4.FATTR4_TYPE | 1<<nfs4.FATTR4_SIZE | 1<<nfs4.FATTR4_FSID | 1<<nfs4.FATTR4_FILEHANDLE |
		1<<nfs4.FATTR4_FILEID | 1<<nfs4.FATTR4_MODE | 1<<nfs4.FATTR4_NUMLINKS | 1<<nfs4.FATTR4_OWNER | 1<<nfs4.FATTR4_OWNER_GROUP |
		1<<nfs4.FATTR4_RAWDEV | 1<<nfs4.FATTR4_SPACE_USED |
		1<<nfs4.FATTR4_TIME_ACCESS | 1<<nfs4.FATTR4_TIME_METADATA | 1<<nfs4.FATTR4_TIME_MODIFY
	requiredAttrs attrMask = 1<<nfs4.FATTR4_TYPE | 1<<nfs4.FATTR4_SIZE | 1<<nfs4.FATTR4_FSID | 1<<nfs4.FATTR4_FILEHANDLE
	spaceAttrs    attrMask = 1<<nfs4.FATTR4_FILES_AVAIL | 1<<nfs4.FATTR4_FILES_FREE | 1<<nfs4.FATTR4_FILES_TOTAL |
		1<<nfs4.FATTR4_SPACE_AVAIL | 1<<nfs4.FATTR4_SPACE_FREE | 1<<nfs4.FATTR4_SPACE_TOTAL
	limitAttrs attrMask = 1<<nfs4.FATTR4_LEASE_TIME | 1<<nfs4.FATTR4_MAXREAD | 1<<nfs4.FATTR4_MAXWRITE
	mountAttrs          = nodeAttrs | 1<<nfs4.FATTR4_MOUNTED_ON_FILEID
)

func (m attrMask) bitmap() nfs4.Bitmap4 { return nfs4.Bitmap4{uint32(m), uint32(m >> 32)} }
func (m attrMask) has(attr int) bool    { return m&(1<<attr) != 0 }

// attrs4 holds decoded attributes. The handle lies within the reply.
type attrs4 struct {
	mask attrMask
	node
	space             Space
	failure           nfs4.Nfsstat4 // why a listed file has no others
	lease             uint32
	maxRead, maxWrite uint64
	mountedOn         uint64
}

// attrReader takes values from the front of some bytes. Past their end they are zero.
type attrReader struct {
	rest  []byte
	short bool
}

func (r *attrReader) uint32() uint32 {
	if len(r.rest) < 4 {
		r.short = true
		return 0
	}
	n := binary.BigEndian.Uint32(r.rest)
	r.rest = r.rest[4:]
	return n
}

func (r *attrReader) uint64() uint64  { return uint64(r.uint32())<<32 | uint64(r.uint32()) }
func (r *attrReader) time() time.Time { return time.Unix(int64(r.uint64()), int64(r.uint32())) }

func (r *attrReader) opaque() []byte {
	n := uint64(r.uint32())
	padded := (n + 3) &^ 3
	if padded > uint64(len(r.rest)) {
		r.short = true
		return nil
	}
	value := r.rest[:n:n]
	r.rest = r.rest[padded:]
	return value
}

// decode fills a in, which must be zero.
func (a *attrs4) decode(from *nfs4.Fattr4, names *accounts) error {
	for i, word := range from.Attrmask {
		if i < 2 {
			a.mask |= attrMask(word) << (32 * i)
		} else if word != 0 {
			return badReply("attributes that were not asked for")
		}
	}
	// A server need not have these.
	a.Nlink, a.UID, a.GID = 1, nobody, nobody
	r := attrReader{rest: from.AttrVals}
	for m := uint64(a.mask); m != 0; m &= m - 1 {
		switch attr := bits.TrailingZeros64(m); attr {
		case nfs4.FATTR4_TYPE:
			a.Mode = fileType(r.uint32())
		case nfs4.FATTR4_SIZE:
			a.Size = int64(min(r.uint64(), math.MaxInt64))
		case nfs4.FATTR4_FSID:
			a.FSID = r.uint64() ^ bits.RotateLeft64(r.uint64(), 32)
		case nfs4.FATTR4_LEASE_TIME:
			a.lease = r.uint32()
		case nfs4.FATTR4_RDATTR_ERROR:
			a.failure = nfs4.Nfsstat4(r.uint32())
		case nfs4.FATTR4_FILEHANDLE:
			a.handle = r.opaque()
		case nfs4.FATTR4_FILEID:
			a.FileID = r.uint64()
		case nfs4.FATTR4_FILES_AVAIL:
			a.space.AvailableFiles = r.uint64()
		case nfs4.FATTR4_FILES_FREE:
			a.space.FreeFiles = r.uint64()
		case nfs4.FATTR4_FILES_TOTAL:
			a.space.TotalFiles = r.uint64()
		case nfs4.FATTR4_MAXREAD:
			a.maxRead = r.uint64()
		case nfs4.FATTR4_MAXWRITE:
			a.maxWrite = r.uint64()
		case nfs4.FATTR4_MODE:
			a.Mode |= fromUnixMode(r.uint32())
		case nfs4.FATTR4_NUMLINKS:
			a.Nlink = r.uint32()
		case nfs4.FATTR4_OWNER:
			a.UID, a.Owner = names.id(users, r.opaque())
		case nfs4.FATTR4_OWNER_GROUP:
			a.GID, a.Group = names.id(groups, r.opaque())
		case nfs4.FATTR4_RAWDEV:
			a.Major, a.Minor = r.uint32(), r.uint32()
		case nfs4.FATTR4_SPACE_AVAIL:
			a.space.AvailableBytes = r.uint64()
		case nfs4.FATTR4_SPACE_FREE:
			a.space.FreeBytes = r.uint64()
		case nfs4.FATTR4_SPACE_TOTAL:
			a.space.TotalBytes = r.uint64()
		case nfs4.FATTR4_SPACE_USED:
			a.Used = r.uint64()
		case nfs4.FATTR4_TIME_ACCESS:
			a.Atime = r.time()
		case nfs4.FATTR4_TIME_METADATA:
			a.Ctime = r.time()
		case nfs4.FATTR4_TIME_MODIFY:
			a.Mtime = r.time()
		case nfs4.FATTR4_MOUNTED_ON_FILEID:
			a.mountedOn = r.uint64()
		default:
			return badReply("attribute %d was not asked for", attr)
		}
	}
	if r.short || len(r.rest) > 0 {
		return badReply("%d bytes do not hold the attributes %#x", len(from.AttrVals), a.mask)
	}
	if !a.mask.has(nfs4.FATTR4_FILEID) { // files must still be told apart
		sum := fnv.New64a()
		sum.Write(a.handle)
		a.FileID = sum.Sum64()
	}
	return nil
}

// complete reports whether a describes a file.
func (a *attrs4) complete() bool { return a.mask&requiredAttrs == requiredAttrs && len(a.handle) > 0 }

// attrs4 decodes the result of a GETATTR.
func (v *v4) attrs4(res *nfs4.NfsResop4) (a attrs4, err error) {
	err = a.decode(&res.Opgetattr().Resok4.ObjAttributes, &v.accounts)
	return a, err
}

// described decodes the result of a GETATTR of at least nodeAttrs.
func (v *v4) described(res *nfs4.NfsResop4) (attrs4, error) {
	a, err := v.attrs4(res)
	if err == nil && !a.complete() {
		err = badReply("a file lacks its type, size, file system or handle")
	}
	return a, err
}

func (v *v4) node4(res *nfs4.NfsResop4) (node, error) {
	a, err := v.described(res)
	return a.node, err
}

func withMode4(mode fs.FileMode) nfs4.Fattr4 {
	return nfs4.Fattr4{Attrmask: attrMask(1 << nfs4.FATTR4_MODE).bitmap(), AttrVals: xdr.AppendUint32(nil, toUnixMode(mode))}
}

// toFattr4 encodes a change, with its owners as numbers or as names. It reports
// whether all have a name.
func (v *v4) toFattr4(c change, byName bool) (_ nfs4.Fattr4, named bool) {
	var mask attrMask
	var b []byte
	if c.size != nil {
		mask, b = mask|1<<nfs4.FATTR4_SIZE, xdr.AppendInt64(b, *c.size)
	}
	if c.mode != nil {
		mask, b = mask|1<<nfs4.FATTR4_MODE, xdr.AppendUint32(b, toUnixMode(*c.mode))
	}
	named = byName
	owner := func(attr int, kind accountKind, id *uint32) {
		if id != nil {
			name, ok := v.accounts.name(kind, *id, byName)
			b, _ = xdr.AppendString(b, name, xdr.Unbounded)
			mask, named = mask|1<<attr, named && ok
		}
	}
	owner(nfs4.FATTR4_OWNER, users, c.uid)
	owner(nfs4.FATTR4_OWNER_GROUP, groups, c.gid)
	when := func(attr int, t time.Time) {
		if !t.IsZero() {
			b = xdr.AppendUint32(b, uint32(nfs4.SET_TO_CLIENT_TIME4))
			mask, b = mask|1<<attr, xdr.AppendUint32(xdr.AppendInt64(b, t.Unix()), uint32(t.Nanosecond()))
		}
	}
	when(nfs4.FATTR4_TIME_ACCESS_SET, c.atime)
	when(nfs4.FATTR4_TIME_MODIFY_SET, c.mtime)
	return nfs4.Fattr4{Attrmask: mask.bitmap(), AttrVals: b}, named
}
