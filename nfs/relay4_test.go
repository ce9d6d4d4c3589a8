package nfs_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

// A compoundCall is an NFSv4 call within the relay.
type compoundCall struct {
	*call[nfs4.COMPOUND4args, nfs4.COMPOUND4res]
}

// purpose returns the operation that a COMPOUND is for.
func purpose(args *nfs4.COMPOUND4args) (i int, name string) {
	i = slices.IndexFunc(args.Argarray, func(op nfs4.NfsArgop4) bool {
		return !slices.Contains([]nfs4.NfsOpnum4{nfs4.OP_SEQUENCE, nfs4.OP_PUTFH, nfs4.OP_SAVEFH, nfs4.OP_PUTROOTFH}, op.Argop)
	})
	i = max(i, 0)
	return i, strings.TrimPrefix(args.Argarray[i].Argop.String(), "OP_")
}

func (c compoundCall) name() string {
	_, name := purpose(c.args)
	return name
}

func (c compoundCall) op() *nfs4.NfsArgop4 {
	i, _ := purpose(c.args)
	return &c.args.Argarray[i]
}

// sequence returns the arguments of SEQUENCE, or nil.
func (c compoundCall) sequence() *nfs4.SEQUENCE4args { return c.args.Argarray[0].Opsequence() }

// answer passes on the operations before the ith, and ends with a result for that.
func (c compoundCall) answer(i int, status nfs4.Nfsstat4, result []byte) {
	all := c.args.Argarray
	c.args.Argarray = all[:i]
	res := c.pass()
	if c.args.Argarray = all; res.Status == nfs4.NFS4_OK {
		var last nfs4.NfsResop4
		head := xdr.AppendUint32(xdr.AppendUint32(nil, uint32(all[i].Argop)), uint32(status))
		_, c.err = last.ConsumeXDR(slices.Concat(head, result, make([]byte, 4)), nil)
		res.Status, res.Resarray = status, append(res.Resarray, last)
	}
}

// bareResult is a result that has only its status.
func bareResult(t *testing.T, op nfs4.NfsOpnum4, status nfs4.Nfsstat4) (res nfs4.NfsResop4) {
	if _, err := res.ConsumeXDR(xdr.AppendUint32(xdr.AppendUint32(xdr.AppendUint32(nil, uint32(op)), uint32(status)), 0), nil); err != nil {
		t.Error(err)
	}
	return res
}

// refuse fails the operation that the call is for.
func (c compoundCall) refuse(status nfs4.Nfsstat4) {
	i, _ := purpose(c.args)
	c.answer(i, status, nil)
}

// tamper4 runs fault on each NFSv4 call.
func tamper4(r *relay, fault func(compoundCall)) {
	tamper(r, nfs4.NfsV4Compound, func(c *call[nfs4.COMPOUND4args, nfs4.COMPOUND4res]) { fault(compoundCall{c}) })
}

// serve4 passes NFSv4 calls on. Where the NFSv3 twin of an operation has a fault, it
// goes that way instead, so that one fault tests both versions. Ganesha's handles
// are good for both, once they are padded.
func (r *relay) serve4(t *testing.T) {
	self := get(rpc.Dial(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", r.port)))(t)
	t.Cleanup(func() { self.Close() })
	nfs4.NfsV4Compound.Handle(&r.server, func(ctx context.Context, args *nfs4.COMPOUND4args) (*nfs4.COMPOUND4res, error) {
		c := compoundCall{newCall(ctx, r, nfs4.NfsV4Compound, args)}
		i, name := purpose(args)
		twin := map[string]uint32{
			"READ": nfs3.NFSPROC3_READ, "WRITE": nfs3.NFSPROC3_WRITE, "COMMIT": nfs3.NFSPROC3_COMMIT,
			"READDIR": nfs3.NFSPROC3_READDIRPLUS, "REMOVE": nfs3.NFSPROC3_REMOVE,
		}[name]
		r.mu.Lock()
		faulty, limit := r.faulty[twin], r.limit4
		if !faulty {
			r.calls[name]++
		}
		r.mu.Unlock()
		if faulty {
			v3 := nfs3.NewNfsV3Client(rpc.WithAuth(self, rpc.RequestFrom(ctx).Cred))
			h := args.Argarray[1].Opputfh().Object
			status, result, err := viaV3(ctx, v3, nfs3.NfsFh3{Data: slices.Concat(h, make([]byte, -len(h)&3))}, c.op())
			if err != nil {
				return nil, rpc.ErrNoReply // the fault has stalled
			}
			c.answer(i, nfs4.Nfsstat4(status), result)
		} else if res := c.pass(); limit != nil && name == "GETATTR" && res.Status == nfs4.NFS4_OK {
			if attrs := &res.Resarray[i].Opgetattr().Resok4.ObjAttributes; attrs.Attrmask[0]>>nfs4.FATTR4_MAXREAD == 3 {
				// They come after the lease time and three counts of files.
				xdr.AppendUint64(xdr.AppendUint64(attrs.AttrVals[:28], uint64(*limit)), uint64(*limit))
			}
		}
		return c.res, c.err
	})
}

// viaV3 carries out an operation with NFSv3, and encodes its result.
func viaV3(ctx context.Context, v3 *nfs3.NfsV3Client, file nfs3.NfsFh3, op *nfs4.NfsArgop4) (nfs3.Nfsstat3, []byte, error) {
	encoded := func(status nfs3.Nfsstat3, result any, err error) (nfs3.Nfsstat3, []byte, error) {
		b, _ := xdr.Marshal(result)
		return status, b, err
	}
	switch a := op.Arm.(type) {
	case *nfs4.READ4args:
		res, err := rpc.Value(v3.Read(ctx, &nfs3.READ3args{File: file, Offset: a.Offset, Count: a.Count}))
		return encoded(res.Status, &nfs4.READ4resok{Eof: res.Resok.Eof, Data: res.Resok.Data}, err)
	case *nfs4.WRITE4args:
		res, err := rpc.Value(v3.Write(ctx, &nfs3.WRITE3args{File: file, Offset: a.Offset, Count: uint32(len(a.Data)), Stable: nfs3.StableHow(a.Stable), Data: a.Data}))
		return encoded(res.Status, &nfs4.WRITE4resok{Count: res.Resok.Count, Committed: nfs4.StableHow4(res.Resok.Committed), Writeverf: res.Resok.Verf}, err)
	case *nfs4.COMMIT4args:
		res, err := rpc.Value(v3.Commit(ctx, &nfs3.COMMIT3args{File: file}))
		return res.Status, res.Resok.Verf[:], err
	case *nfs4.READDIR4args:
		res, err := rpc.Value(v3.Readdirplus(ctx, &nfs3.READDIRPLUS3args{Dir: file, Cookie: a.Cookie, Cookieverf: a.Cookieverf, Dircount: a.Dircount, Maxcount: a.Maxcount}))
		ok := nfs4.READDIR4resok{Cookieverf: res.Resok.Cookieverf, Reply: nfs4.Dirlist4{Eof: res.Resok.Reply.Eof}}
		for _, e := range res.Resok.Reply.Entries {
			ok.Reply.Entries = append(ok.Reply.Entries, nfs4.Entry4{Cookie: e.Cookie, Name: e.Name, Attrs: toFattr4(&e)})
		}
		return encoded(res.Status, &ok, err)
	}
	res, err := rpc.Value(v3.Remove(ctx, &nfs3.REMOVE3args{Object: nfs3.Diropargs3{Dir: file, Name: op.Opremove().Target}}))
	if res.Status == nfs3.NFS3ERR_ISDIR {
		dir, err := rpc.Value(v3.Rmdir(ctx, &nfs3.RMDIR3args{Object: nfs3.Diropargs3{Dir: file, Name: op.Opremove().Target}}))
		return encoded(dir.Status, new(nfs4.REMOVE4resok), err)
	}
	return encoded(res.Status, new(nfs4.REMOVE4resok), err)
}

// toFattr4 has only the attributes that every server must have.
func toFattr4(e *nfs3.Entryplus3) nfs4.Fattr4 {
	if !e.NameAttributes.AttributesFollow {
		return nfs4.Fattr4{Attrmask: nfs4.Bitmap4{1 << nfs4.FATTR4_RDATTR_ERROR}, AttrVals: xdr.AppendUint32(nil, uint32(nfs4.NFS4ERR_IO))}
	}
	a := &e.NameAttributes.Attributes
	mask := uint32(1<<nfs4.FATTR4_TYPE | 1<<nfs4.FATTR4_SIZE | 1<<nfs4.FATTR4_FSID)
	b := xdr.AppendUint64(xdr.AppendUint64(xdr.AppendUint64(xdr.AppendUint32(nil, uint32(a.Type)), a.Size), a.Fsid), 0)
	if e.NameHandle.HandleFollows {
		b, _ = e.NameHandle.Handle.AppendXDR(b)
		mask |= 1 << nfs4.FATTR4_FILEHANDLE
	}
	return nfs4.Fattr4{Attrmask: nfs4.Bitmap4{mask}, AttrVals: b}
}
