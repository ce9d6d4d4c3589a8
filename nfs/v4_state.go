package nfs

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
)

// What a session is asked to allow, and the least that will do.
const (
	maxSlots   = 128
	maxOps     = 100 // Ganesha would grant more, and then refuse them
	cachedSize = 4 << 10
	minOps     = 6
	minMessage = 2 << 10
)

var errOnlyV40 = fmt.Errorf("%w: the server has NFSv4 but not NFSv4.1, and this client does not speak NFSv4.0", errors.ErrUnsupported)

// v4 is the protocol of RFC 8881. Each one is a client of its own to the server.
type v4 struct {
	at      *location
	nfsd    *service
	caller  rpc.Caller // nfsd, sending calls again after a lost connection
	ceiling int        // of the data in one message
	export  []string

	readSize, writeSize int
	mayOverread         atomic.Bool
	accounts            accounts

	life    context.Context // ends with close
	end     context.CancelFunc
	start   time.Time
	renewed atomic.Int64 // when the last answered SEQUENCE left, since start
	revoked chan bool    // the server has reported revoked state
	doubts  atomic.Uint32
	owners  atomic.Uint64 // counts opens, each of which has an owner of its own

	current atomic.Pointer[session4]

	// These belong to the recovery in progress.
	name   nfs4.ClientOwner4
	client *client4

	mu       sync.Mutex
	recovery *recovery
	opens    map[*file4]bool
}

// A client4 is this client as one run of the server knows it, under one lease.
// Stateids mean nothing under another.
type client4 struct {
	id        uint64
	salt      uint64 // for write verifiers
	seq       uint32 // for the next CREATE_SESSION
	reclaimed atomic.Bool
	expired   atomic.Bool
}

// A recovery is one attempt to get a session, shared by all that wait for it.
type recovery struct {
	done    chan struct{}
	session *session4
	err     error
}

// newClientName returns a name that no other client has, here or elsewhere: the
// server would take a second one for a restart of the first, and drop its state.
func newClientName() nfs4.ClientOwner4 {
	host, _ := os.Hostname() // only for the server's operator
	return nfs4.ClientOwner4{CoVerifier: newVerifier(), CoOwnerid: fmt.Appendf(nil, "oncrpc/%.64s/%s", host, rand.Text())}
}

// session returns a working session, with the open files reclaimed.
func (v *v4) session(ctx context.Context) (*session4, error) {
	if s := v.current.Load(); s != nil && !s.lost.Load() {
		return s, nil
	}
	v.mu.Lock()
	if s := v.current.Load(); s != nil && !s.lost.Load() {
		v.mu.Unlock()
		return s, nil
	}
	r := v.recovery
	if r == nil {
		r = &recovery{done: make(chan struct{})}
		v.recovery = r
		go v.recover(r)
	}
	v.mu.Unlock()
	select {
	case <-r.done:
		return r.session, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (v *v4) recover(r *recovery) {
	defer close(r.done)
	old := v.current.Load()
	s, err := v.createSession(v.life)
	if err == nil && !s.client.reclaimed.Load() {
		s.reclaimAsked = old != nil && old.client == s.client
		err = v.reclaim(v.life, s)
	}
	switch {
	case v.life.Err() != nil:
		err = fs.ErrClosed
	case err != nil && s != nil:
		v.destroySession(v.life, s)
	case err == nil && old != nil && old.client == s.client:
		v.destroySession(v.life, old) // the server may still have it
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.recovery, r.session, r.err = nil, s, err; err == nil {
		v.current.Store(s)
	}
}

// alone runs an operation outside any session.
func (v *v4) alone(ctx context.Context, c rpc.Caller, o op) (*nfs4.NfsResop4, error) {
	var res nfs4.COMPOUND4res
	switch err := v.transmit(ctx, c, []op{o}, &res); {
	case err != nil:
		return nil, err
	case !answers(&res, []op{o}):
		return nil, errMismatch
	case res.Status == nfs4.NFS4ERR_MINOR_VERS_MISMATCH:
		return nil, errOnlyV40
	case res.Status != nfs4.NFS4_OK:
		return nil, status4(res.Status)
	}
	return &res.Resarray[0], nil
}

// identify finds out whether the server still knows this client.
func (v *v4) identify(ctx context.Context) error {
	old := v.client
	if old != nil && old.expired.Load() {
		v.name.CoVerifier = newVerifier() // has the server drop what is left
	}
	res, err := v.alone(ctx, v.caller, nfs4.NewNfsArgop4OpexchangeId(nfs4.EXCHANGEID4args{
		EiaClientowner: v.name, EiaFlags: nfs4.EXCHGID4_FLAG_USE_NON_PNFS,
	}))
	if err != nil {
		return err
	}
	ok := &res.OpexchangeId().EirResok4
	if old == nil || ok.EirClientid != old.id || ok.EirFlags&nfs4.EXCHGID4_FLAG_CONFIRMED_R == 0 {
		v.client = &client4{id: ok.EirClientid, salt: mathrand.Uint64(), seq: ok.EirSequenceid}
	}
	return nil
}

func (v *v4) createSession(ctx context.Context) (*session4, error) {
	if err := v.identify(ctx); err != nil {
		return nil, err
	}
	size, client := uint32(v.ceiling+recordOverhead), v.client
	res, err := v.alone(ctx, v.caller, nfs4.NewNfsArgop4OpcreateSession(nfs4.CREATESESSION4args{
		CsaClientid: client.id, CsaSequence: client.seq,
		CsaForeChanAttrs: nfs4.ChannelAttrs4{
			CaMaxrequestsize: size, CaMaxresponsesize: size, CaMaxresponsesizeCached: cachedSize, CaMaxoperations: maxOps, CaMaxrequests: maxSlots,
		},
		// No connection is offered for callbacks, but servers check these all the same.
		CsaBackChanAttrs: nfs4.ChannelAttrs4{CaMaxrequestsize: minPage, CaMaxresponsesize: minPage, CaMaxoperations: 2, CaMaxrequests: 1},
		CsaSecParms:      []nfs4.CallbackSecParms4{{CbSecflavor: uint32(rpc.AuthNone)}},
	}))
	switch err {
	case nil:
	case Status(nfs4.NFS4ERR_SEQ_MISORDERED), Status(nfs4.NFS4ERR_EXPIRED):
		client.expired.Store(true)
		return nil, errSessionLost
	case Status(nfs4.NFS4ERR_STALE_CLIENTID):
		return nil, errSessionLost
	default:
		return nil, err
	}
	client.seq++
	ok := &res.OpcreateSession().CsrResok4
	limits := ok.CsrForeChanAttrs
	s := &session4{id: ok.CsrSessionid, client: client, limits: limits, slots: make([]slot, maxSlots), allowed: int(min(limits.CaMaxrequests, maxSlots))}
	if s.allowed == 0 || limits.CaMaxoperations < minOps || min(limits.CaMaxrequestsize, limits.CaMaxresponsesize) < minMessage {
		return s, fmt.Errorf("the server's sessions are too small: %d slots, %d operations, calls of %d bytes and replies of %d",
			limits.CaMaxrequests, limits.CaMaxoperations, limits.CaMaxrequestsize, limits.CaMaxresponsesize)
	}
	return s, nil
}

func (v *v4) openFiles() []*file4 {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Keys(v.opens))
}

// reclaim takes the open files back from a server that has restarted. Those that it
// refuses, as it does outside its grace period, are opened anew when they are used.
func (v *v4) reclaim(ctx context.Context, s *session4) error {
	files := v.openFiles()
	errs := make([]error, len(files))
	parallel(len(files), maxParallel, func(i int) bool {
		err := files[i].reopen(ctx, s, nfs4.CLAIM_PREVIOUS)
		if !refused(err) {
			errs[i] = err
		}
		return errs[i] == nil && err != Status(nfs4.NFS4ERR_NO_GRACE)
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	err := v.runIn(ctx, s, new(compound).set(nfs4.NewNfsArgop4OpreclaimComplete(nfs4.RECLAIMCOMPLETE4args{})))
	if err != nil && err != Status(nfs4.NFS4ERR_COMPLETE_ALREADY) {
		return err
	}
	s.client.reclaimed.Store(true)
	return nil
}

// heed acts on the flags of a SEQUENCE. The others concern callbacks and pNFS.
func (v *v4) heed(s *session4, flags uint32) {
	const revoked = nfs4.SEQ4_STATUS_EXPIRED_ALL_STATE_REVOKED | nfs4.SEQ4_STATUS_EXPIRED_SOME_STATE_REVOKED | nfs4.SEQ4_STATUS_ADMIN_STATE_REVOKED
	if flags&nfs4.SEQ4_STATUS_RESTART_RECLAIM_NEEDED != 0 && s == v.current.Load() && !s.lost.Load() && !s.reclaimAsked {
		s.client.reclaimed.Store(false)
		s.lost.Store(true)
	} else if flags&revoked == 0 {
		return
	}
	select {
	case v.revoked <- true:
	default:
	}
}

// keep renews the lease whenever a third of it has passed without a call. That
// also finds a restarted server in time to reclaim. A failure is left for the next
// call to meet.
func (v *v4) keep(lease time.Duration) {
	var checked time.Time
	for {
		wait := lease/3 - (time.Since(v.start) - time.Duration(v.renewed.Load()))
		if wait <= 0 {
			_, _ = v.call(v.life)
			wait = min(lease/3, maxBusyWait)
		}
		select {
		case <-time.After(wait):
		case <-v.revoked:
			// The flags may stay set, and a file that is used recovers by itself.
			if s := v.current.Load(); s.lost.Load() || time.Since(checked) > lease/3 {
				v.forgetRevoked(v.life)
				checked = time.Now()
			}
		case <-v.life.Done():
			return
		}
	}
}

// forgetRevoked frees the stateids that no longer hold, which the server reports
// until then.
func (v *v4) forgetRevoked(ctx context.Context) {
	s, err := v.session(ctx)
	if err != nil {
		return
	}
	files := v.openFiles()
	parallel(len(files), maxParallel, func(i int) bool {
		state := files[i].state.Load()
		if !state.heldIn(s) {
			return true
		}
		c := new(compound).set(nfs4.NewNfsArgop4OptestStateid(nfs4.TESTSTATEID4args{TsStateids: []nfs4.Stateid4{state.id}}))
		if v.runIn(ctx, s, c) != nil {
			return false
		}
		if codes := c.done()[0].OptestStateid().TsrResok4.TsrStatusCodes; len(codes) == 1 && stateLost(status4(codes[0])) {
			files[i].forget(ctx, s, state)
		}
		return true
	})
}

func (v *v4) destroySession(ctx context.Context, s *session4) {
	ctx, cancel := context.WithTimeout(ctx, unmountTimeout)
	defer cancel()
	_, _ = v.alone(ctx, v.nfsd, nfs4.NewNfsArgop4OpdestroySession(nfs4.DESTROYSESSION4args{DsaSessionid: s.id}))
}

// close frees the server's state. A failure loses nothing, as the server does so
// itself when the lease ends.
func (v *v4) close() error {
	v.end()
	ctx, cancel := context.WithTimeout(context.Background(), unmountTimeout)
	defer cancel()
	if s := v.current.Load(); s != nil {
		files := v.openFiles()
		parallel(len(files), maxParallel, func(i int) bool {
			_ = files[i].closeIn(ctx, s)
			return ctx.Err() == nil
		})
		v.destroySession(ctx, s)
		_, _ = v.alone(ctx, v.nfsd, nfs4.NewNfsArgop4OpdestroyClientid(nfs4.DESTROYCLIENTID4args{DcaClientid: s.client.id}))
	}
	return v.nfsd.Close()
}

func (v *v4) resends() uint32 { return v.doubts.Load() }
