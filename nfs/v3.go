package nfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/rpc"
)

// v3 is the protocol of RFC 1813.
type v3 struct {
	mountd, nfsd *service
	caller       rpc.Caller // nfsd, with the export's credentials
	export       string

	readSize, writeSize int

	noPlus  atomic.Bool // the server lacks READDIRPLUS
	guesses guesses
}

// call3 makes a call, whose status is a field of res, until the server is not busy.
func call3[A, R any](ctx context.Context, v *v3, p *rpc.Proc[A, R], args *A, res *R, status *nfs3.Nfsstat3) error {
	initial := *res // decoding a refusal drops the room that the result brought
	for wait := backoff(0); ; *res = initial {
		if err := p.CallInto(ctx, v.caller, args, res); err != nil {
			return v.nfsd.explain(err)
		}
		if *status != nfs3.NFS3ERR_JUKEBOX {
			return statusError(*status)
		}
		if err := wait.pause(ctx, statusError(*status)); err != nil {
			return err
		}
	}
}

func (v *v3) resends() uint32 { return v.nfsd.dials.Load() }

func fh3(h handle) nfs3.NfsFh3 { return nfs3.NfsFh3{Data: h} }

func dirop3(dir handle, name string) nfs3.Diropargs3 {
	return nfs3.Diropargs3{Dir: fh3(dir), Name: name}
}

func fromFattr3(a *nfs3.Fattr3) Attr {
	return Attr{
		Mode: fileType(uint32(a.Type)) | fromUnixMode(a.Mode), Nlink: a.Nlink, UID: a.Uid, GID: a.Gid,
		Size: int64(min(a.Size, math.MaxInt64)), Used: a.Used,
		Major: a.Rdev.Specdata1, Minor: a.Rdev.Specdata2, FSID: a.Fsid, FileID: a.Fileid,
		Atime: fromTime3(a.Atime), Mtime: fromTime3(a.Mtime), Ctime: fromTime3(a.Ctime),
	}
}

func fromTime3(t nfs3.Nfstime3) time.Time { return time.Unix(int64(t.Seconds), int64(t.Nseconds)) }

func toTime3(t time.Time) (nfs3.TimeHow, nfs3.Nfstime3, error) {
	switch seconds := t.Unix(); {
	case t.IsZero():
		return nfs3.DONT_CHANGE, nfs3.Nfstime3{}, nil
	case seconds < 0 || seconds > math.MaxUint32:
		return 0, nfs3.Nfstime3{}, fmt.Errorf("%w: NFSv3 has only times from 1970 to 2106", syscall.EINVAL)
	default:
		return nfs3.SET_TO_CLIENT_TIME, nfs3.Nfstime3{Seconds: uint32(seconds), Nseconds: uint32(t.Nanosecond())}, nil
	}
}

func withMode3(mode fs.FileMode) nfs3.Sattr3 {
	return nfs3.Sattr3{Mode: nfs3.SetMode3{SetIt: true, Mode: toUnixMode(mode)}}
}

// node3 pairs a handle with the attributes from a reply, or fetches them.
func (v *v3) node3(ctx context.Context, h handle, a *nfs3.PostOpAttr) (node, error) {
	if a.AttributesFollow {
		return node{handle: h, Attr: fromFattr3(&a.Attributes)}, nil
	}
	attr, err := v.getattr(ctx, h)
	return node{handle: h, Attr: attr}, err
}

func (v *v3) getattr(ctx context.Context, h handle) (Attr, error) {
	var res nfs3.GETATTR3res
	err := call3(ctx, v, nfs3.NfsV3Getattr, &nfs3.GETATTR3args{Object: fh3(h)}, &res, &res.Status)
	return fromFattr3(&res.Resok.ObjAttributes), err
}

func (v *v3) setattr(ctx context.Context, h handle, c change) error {
	var s nfs3.Sattr3
	if c.mode != nil {
		s = withMode3(*c.mode)
	}
	if c.uid != nil {
		s.Uid = nfs3.SetUid3{SetIt: true, Uid: *c.uid}
	}
	if c.gid != nil {
		s.Gid = nfs3.SetGid3{SetIt: true, Gid: *c.gid}
	}
	if c.size != nil {
		s.Size = nfs3.SetSize3{SetIt: true, Size: uint64(*c.size)}
	}
	var errA, errM error
	s.Atime.SetIt, s.Atime.Atime, errA = toTime3(c.atime)
	s.Mtime.SetIt, s.Mtime.Mtime, errM = toTime3(c.mtime)
	if err := cmp.Or(errA, errM); err != nil {
		return err
	}
	_, err := v.setattr3(ctx, h, s)
	return err
}

func (v *v3) setattr3(ctx context.Context, h handle, s nfs3.Sattr3) (after *nfs3.PostOpAttr, err error) {
	var res nfs3.SETATTR3res
	err = call3(ctx, v, nfs3.NfsV3Setattr, &nfs3.SETATTR3args{Object: fh3(h), NewAttributes: s}, &res, &res.Status)
	return &res.Resok.ObjWcc.After, err
}

func (v *v3) readlink(ctx context.Context, h handle) (string, error) {
	var res nfs3.READLINK3res
	err := call3(ctx, v, nfs3.NfsV3Readlink, &nfs3.READLINK3args{Symlink: fh3(h)}, &res, &res.Status)
	return res.Resok.Data, err
}

func (v *v3) space(ctx context.Context, h handle) (Space, error) {
	var res nfs3.FSSTAT3res
	err := call3(ctx, v, nfs3.NfsV3Fsstat, &nfs3.FSSTAT3args{Fsroot: fh3(h)}, &res, &res.Status)
	r := &res.Resok
	return Space{r.Tbytes, r.Fbytes, r.Abytes, r.Tfiles, r.Ffiles, r.Afiles}, err
}

func (v *v3) open(ctx context.Context, file *node, u use) (stream, error) {
	return &file3{v, file.handle}, v.access(ctx, file, u)
}

func (v *v3) openPath(context.Context, handle, []string, use) (*opened, error) { return nil, nil }

func (v *v3) access(ctx context.Context, file *node, u use) error {
	args := nfs3.ACCESS3args{Object: fh3(file.handle), Access: u.rights(file)}
	if args.Access == 0 {
		return nil
	}
	var res nfs3.ACCESS3res
	err := call3(ctx, v, nfs3.NfsV3Access, &args, &res, &res.Status)
	switch {
	case errors.Is(err, rpc.ErrProcUnavail):
		return nil
	case err == nil && args.Access&^res.Resok.Access != 0:
		return syscall.EACCES
	}
	return err
}

func (v *v3) transferSizes() (read, write int) { return v.readSize, v.writeSize }

// A file3 is an open file of NFSv3, of which the server knows nothing.
type file3 struct {
	v      *v3
	handle handle
}

func (f *file3) setattr(ctx context.Context, c change) error { return f.v.setattr(ctx, f.handle, c) }
func (f *file3) close(context.Context)                       {}

func (f *file3) read(ctx context.Context, p []byte, off int64) (int, bool, error) {
	res := nfs3.READ3res{Resok: nfs3.READ3resok{Data: p[:0:len(p)]}}
	args := nfs3.READ3args{File: fh3(f.handle), Offset: uint64(off), Count: uint32(len(p))}
	if err := call3(ctx, f.v, nfs3.NfsV3Read, &args, &res, &res.Status); err != nil {
		return 0, false, err
	}
	data := res.Resok.Data
	if len(data) > len(p) || res.Resok.Count != uint32(len(data)) {
		return 0, false, badReply("a READ of %d bytes got %d, with a count of %d", len(p), len(data), res.Resok.Count)
	}
	return deliver(p, data), res.Resok.Eof, nil
}

func (f *file3) write(ctx context.Context, p []byte, off int64, stable bool) (receipt, error) {
	args := nfs3.WRITE3args{File: fh3(f.handle), Offset: uint64(off), Count: uint32(len(p)), Data: p}
	if stable {
		args.Stable = nfs3.FILE_SYNC
	}
	var res nfs3.WRITE3res
	if err := call3(ctx, f.v, nfs3.NfsV3Write, &args, &res, &res.Status); err != nil {
		return receipt{}, err
	}
	r := &res.Resok
	return newReceipt(p, r.Count, r.Committed == nfs3.FILE_SYNC, r.Verf)
}

func (f *file3) commit(ctx context.Context) (verifier, error) {
	var res nfs3.COMMIT3res
	err := call3(ctx, f.v, nfs3.NfsV3Commit, &nfs3.COMMIT3args{File: fh3(f.handle)}, &res, &res.Status)
	return res.Resok.Verf, err
}
