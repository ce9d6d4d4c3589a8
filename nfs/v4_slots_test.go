package nfs_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
)

// A reply that names fewer slots may be older than one that names more. The server
// then still counts the others, and answers a number that it has had from its cache.
// Or it has forgotten them, and starts again from 1.
func TestV4SlotsComeAndGo(t *testing.T) {
	t.Parallel()
	for _, forgotten := range []uint32{0, 1} { // the requests of slot 1
		type holdKey struct{}
		var shift, writesInSlot1 atomic.Uint32
		held := make(chan bool)
		d := nfs.Dialer{RPC: rpc.Dialer{Interceptors: []rpc.Interceptor{func(ctx context.Context, call rpc.Call, next rpc.Caller) error {
			args, res := call.Args.(*nfs4.COMPOUND4args), call.Result.(*nfs4.COMPOUND4res)
			seq := args.Argarray[0].Opsequence()
			if seq == nil {
				return next.Invoke(ctx, call)
			}
			by := shift.Load() * seq.SaSlotid
			seq.SaSequenceid += by
			err := next.Invoke(ctx, call)
			if seq.SaSequenceid -= by; err != nil || res.Status != nfs4.NFS4_OK {
				return err
			}
			ok := &res.Resarray[0].Opsequence().SrResok4
			ok.SrSequenceid, ok.SrHighestSlotid, ok.SrTargetHighestSlotid = ok.SrSequenceid-by, 1, 1
			if _, name := purpose(args); name == "WRITE" {
				writesInSlot1.Add(seq.SaSlotid)
			} else if ctx.Value(holdKey{}) != nil {
				held <- true
				<-held
				ok.SrHighestSlotid = 0
			}
			return nil
		}}}}
		dir := scratch(t)
		fsys := get(d.Dial(t.Context(), urlOf(t, dir)))(t)
		f := get(fsys.Create("f"))(t)
		for _, text := range []string{"one", "two"} {
			late := make(chan error)
			go func() { late <- errOf(fsys.WithContext(context.WithValue(t.Context(), holdKey{}, true)).Stat(".")) }()
			<-held // in slot 0
			err := errors.Join(errOf(f.WriteString(text)), f.Sync())
			held <- true
			check(t, errors.Join(err, <-late, errOf(fsys.Stat("."))))
			shift.Store(forgotten)
		}
		check(t, errors.Join(f.Close(), fsys.Close()))
		wantStored(t, dir, "f", []byte("onetwo"))
		if n := writesInSlot1.Load(); n != 2 {
			t.Errorf("slot 1 had %d writes", n)
		}
	}
}
