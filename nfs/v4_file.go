package nfs

import (
	"context"
	"encoding/binary"
	"io/fs"
	"math"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/oncrpc/oncrpc/internal/bufpool"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
)

// A file4 is an open file of NFSv4. As it has an owner of its own, its stateid is
// never shared, upgraded or downgraded.
type file4 struct {
	v      *v4
	handle handle
	access uint32 // or 0 if the file is used without an OPEN
	owner  []byte

	state  atomic.Pointer[openState] // nil if there is none
	turn   chan bool                 // full while the file is being opened anew or closed
	closed atomic.Bool
	unsure atomic.Bool // an OPEN was given up, and may have run
}

type openState struct {
	client *client4
	id     nfs4.Stateid4
}

// heldIn reports whether there is a state that the server keeps for a session's client.
func (o *openState) heldIn(s *session4) bool {
	return o != nil && o.client == s.client && o.id != nfs4.Stateid4{}
}

func (v *v4) newFile(h handle, u use) *file4 {
	f := &file4{v: v, handle: h, owner: binary.BigEndian.AppendUint64(nil, v.owners.Add(1)), turn: make(chan bool, 1)}
	if u.read {
		f.access |= nfs4.OPEN4_SHARE_ACCESS_READ
	}
	if u.write {
		f.access |= nfs4.OPEN4_SHARE_ACCESS_WRITE
	}
	return f
}

func (f *file4) openOp(s *session4, how nfs4.Openflag4, claim nfs4.OpenClaim4) op {
	return nfs4.NewNfsArgop4Opopen(nfs4.OPEN4args{
		ShareAccess: f.access | nfs4.OPEN4_SHARE_ACCESS_WANT_NO_DELEG,
		Owner:       nfs4.StateOwner4{Clientid: s.client.id, Owner: f.owner}, Openhow: how, Claim: claim,
	})
}

// opened keeps the stateid from a compound whose OPEN has succeeded.
func (f *file4) opened(c *compound) {
	// Without its count of changes, a stateid stands for the latest.
	f.state.Store(&openState{c.session.client, nfs4.Stateid4{Other: c.done()[c.change()].Opopen().Resok4.Stateid.Other}})
}

func (f *file4) reopen(ctx context.Context, s *session4, how nfs4.OpenClaimType4) error {
	c := new(compound).set(putfh(f.handle), f.openOp(s, nfs4.Openflag4{}, nfs4.OpenClaim4{Claim: how}))
	err := f.v.runIn(ctx, s, c)
	if err == nil {
		f.opened(c)
	} else if how == nfs4.CLAIM_FH && ctx.Err() != nil {
		f.unsure.Store(true)
	}
	return err
}

// register has the file reclaimed after a restart, and closed with the client.
func (f *file4) register() {
	f.v.mu.Lock()
	defer f.v.mu.Unlock()
	f.v.opens[f] = true
}

func stateLost(err error) bool {
	switch err {
	case Status(nfs4.NFS4ERR_BAD_STATEID), Status(nfs4.NFS4ERR_STALE_STATEID), Status(nfs4.NFS4ERR_OLD_STATEID),
		Status(nfs4.NFS4ERR_EXPIRED), Status(nfs4.NFS4ERR_ADMIN_REVOKED):
		return true
	}
	return false
}

// stateIn returns the file's state in a session. If that is lost it opens the file
// anew, which gives up nothing: the old state kept no other client from anything.
func (f *file4) stateIn(ctx context.Context, s *session4) (*openState, error) {
	if state := f.state.Load(); state != nil && state.client == s.client {
		return state, nil
	}
	select {
	case f.turn <- true:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for {
		if state := f.state.Load(); state != nil && state.client == s.client {
			return state, nil
		}
		if f.closed.Load() {
			return nil, fs.ErrClosed
		}
		switch err := f.reopen(ctx, s, nfs4.CLAIM_FH); err {
		case nil:
		case syscall.EACCES:
			// So it is for a new read-only file, which its owner may write without an OPEN.
			f.state.Store(&openState{client: s.client})
		default:
			return nil, err
		}
	}
}

// forget drops a state that the server no longer honors.
func (f *file4) forget(ctx context.Context, s *session4, state *openState) {
	select {
	case f.turn <- true:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return
	}
	if f.state.CompareAndSwap(state, nil) {
		f.free(ctx, s, state)
	}
}

func (f *file4) free(ctx context.Context, s *session4, state *openState) {
	_ = f.v.runIn(ctx, s, new(compound).set(nfs4.NewNfsArgop4OpfreeStateid(nfs4.FREESTATEID4args{FsaStateid: state.id})))
}

// run carries out one operation that needs the file's stateid, and returns its result.
func (f *file4) run(ctx context.Context, c *compound, build func(*session4, nfs4.Stateid4) op) (*nfs4.NfsResop4, error) {
	for try := 1; ; try++ {
		var state *openState
		err := f.v.run(ctx, c, func(s *session4) (err error) {
			var id nfs4.Stateid4 // zero does without an OPEN
			if f.access != 0 {
				if state, err = f.stateIn(ctx, s); err != nil {
					return err
				}
				id = state.id
			}
			c.set(putfh(f.handle), build(s, id))
			return nil
		})
		if err == nil {
			return &c.done()[1], nil
		}
		if state == nil || !stateLost(err) || try == maxRetries {
			return nil, err
		}
		f.forget(ctx, c.session, state)
	}
}

// overread is added to one full READ of each mount. Ganesha aligns its buffers for
// NFSv4, which has glibc map new memory for each until it has seen a larger one
// freed. That would make long reads a quarter slower.
const overread = 8 << 10

func (f *file4) read(ctx context.Context, p []byte, off int64) (int, bool, error) {
	if len(p) == maxTransfer && off < math.MaxInt64/2 && f.v.mayOverread.CompareAndSwap(true, false) {
		more := bufpool.Get(len(p) + overread)
		defer more.Release()
		n, eof, err := f.read(ctx, more.Bytes[:len(p)+overread], off)
		return copy(p, more.Bytes[:n]), eof && n <= len(p), err
	}
	var c compound
	res, err := f.run(ctx, &c, func(s *session4, id nfs4.Stateid4) op {
		p = p[:min(len(p), s.maxRead())]
		// The data is decoded straight into p.
		c.res.Resarray = []nfs4.NfsResop4{2: nfs4.NewNfsResop4Opread(nfs4.READ4res{Resok4: nfs4.READ4resok{Data: p[:0:len(p)]}})}
		return nfs4.NewNfsArgop4Opread(nfs4.READ4args{Stateid: id, Offset: uint64(off), Count: uint32(len(p))})
	})
	if err != nil {
		return 0, false, err
	}
	ok := &res.Opread().Resok4
	if len(ok.Data) > len(p) {
		return 0, false, badReply("a READ of %d bytes got %d", len(p), len(ok.Data))
	}
	return deliver(p, ok.Data), ok.Eof, nil
}

func (f *file4) write(ctx context.Context, p []byte, off int64, stable bool) (receipt, error) {
	var c compound
	res, err := f.run(ctx, &c, func(s *session4, id nfs4.Stateid4) op {
		p = p[:min(len(p), s.maxWrite())]
		args := nfs4.WRITE4args{Stateid: id, Offset: uint64(off), Data: p}
		if stable {
			args.Stable = nfs4.FILE_SYNC4
		}
		return nfs4.NewNfsArgop4Opwrite(args)
	})
	if err != nil {
		return receipt{}, err
	}
	ok := &res.Opwrite().Resok4
	return newReceipt(p, ok.Count, ok.Committed == nfs4.FILE_SYNC4, c.verifier(ok.Writeverf))
}

func (f *file4) commit(ctx context.Context) (verifier, error) {
	c := new(compound).set(putfh(f.handle), nfs4.NewNfsArgop4Opcommit(nfs4.COMMIT4args{}))
	if err := f.v.run(ctx, c, nil); err != nil {
		return verifier{}, err
	}
	return c.verifier(c.done()[1].Opcommit().Resok4.Writeverf), nil
}

// verifier makes the server's one change when the server has forgotten this client.
// Some take theirs from the clock, and keep it across a quick restart.
func (c *compound) verifier(server nfs4.Verifier4) verifier {
	return verifier(binary.BigEndian.AppendUint64(server[:0], binary.BigEndian.Uint64(server[:])+c.session.client.salt))
}

func (f *file4) setattr(ctx context.Context, c change) error {
	attrs, _ := f.v.toFattr4(c, false)
	err := f.setattr4(ctx, attrs)
	if err == Status(nfs4.NFS4ERR_BADOWNER) || err == syscall.EINVAL && (c.uid != nil || c.gid != nil) {
		if attrs, named := f.v.toFattr4(c, true); named {
			return f.setattr4(ctx, attrs)
		}
	}
	return err
}

func (f *file4) setattr4(ctx context.Context, attrs nfs4.Fattr4) error {
	_, err := f.run(ctx, new(compound), func(_ *session4, id nfs4.Stateid4) op {
		return nfs4.NewNfsArgop4Opsetattr(nfs4.SETATTR4args{Stateid: id, ObjAttributes: attrs})
	})
	return err
}

// close waits only briefly. The CLOSE goes on by itself, and carries no data.
func (f *file4) close(ctx context.Context) {
	if f.access == 0 || f.closed.Swap(true) {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.turn <- true
		defer func() { <-f.turn }()
		for range maxRetries {
			s, err := f.v.session(f.v.life)
			if err == nil {
				err = f.closeIn(f.v.life, s)
			}
			if err != errSessionLost {
				break
			}
		}
		if f.v.life.Err() == nil { // or else v.close sees to it
			f.v.mu.Lock()
			defer f.v.mu.Unlock()
			delete(f.v.opens, f)
		}
	}()
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(unmountTimeout):
	}
}

func (f *file4) closeIn(ctx context.Context, s *session4) error {
	state := f.state.Load()
	if !state.heldIn(s) {
		if f.unsure.Load() && ctx.Err() == nil {
			f.abandon(s, []op{putfh(f.handle)}, nfs4.OpenClaim4{Claim: nfs4.CLAIM_FH})
		}
		return nil
	}
	err := f.v.runIn(ctx, s, new(compound).set(putfh(f.handle), nfs4.NewNfsArgop4Opclose(nfs4.CLOSE4args{OpenStateid: state.id})))
	if refused(err) {
		f.free(ctx, s, state)
	}
	return err
}
