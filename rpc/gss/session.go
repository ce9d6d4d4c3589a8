package gss

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/gss/internal/krb5"
)

const (
	setupTimeout   = time.Minute
	destroyTimeout = 2 * time.Second
	minLifetime    = time.Second // a ticket's times are no finer
)

// A session is a client's side of one context.
type session struct {
	auth    *auth
	channel rpc.Channel
	ready   chan struct{} // closed once the fields below are set

	after   uint32 // the numbers of the session that it replaces
	err     error
	keys    *krb5.Context
	handle  []byte
	window  *window
	renewal time.Time
	expiry  *time.Timer
	unwatch func() // the client's Close

	ended atomic.Bool
	once  sync.Once
}

// isSpent reports whether the session has to be replaced.
func (s *session) isSpent() bool {
	if !isClosed(s.ready) || s.err != nil {
		return false
	}
	// The wall clock goes on while the machine sleeps, and timers may not.
	if time.Now().After(s.renewal) {
		s.window.retire()
	}
	return isClosed(s.window.retired)
}

// establish sets the session up, in place of old if there is one. It stops with
// the client, but not with the call that needed it, since others may wait too, and
// the server may have made its half.
func (s *session) establish(old *session) {
	defer close(s.ready)
	ctx, cancel := context.WithTimeout(context.Background(), setupTimeout)
	defer cancel()
	s.unwatch, s.err = s.channel.OnClose(func(closing context.Context) {
		cancel()
		s.endWithClient(closing)
	})
	if s.err == nil {
		if s.err = s.succeed(ctx, old); s.err != nil {
			s.unwatch()
		}
	}
	if s.err != nil {
		if ctx.Err() == context.Canceled {
			s.err = rpc.ErrClosed
		}
		s.auth.forget(s, old)
	} else if old != nil {
		old.window.whenDrained(old.endSoon)
	}
}

// succeed negotiates the context that follows old, which may be nil.
func (s *session) succeed(ctx context.Context, old *session) error {
	if old != nil {
		s.after = old.window.extra()
	}
	err := s.negotiate(ctx)
	if errors.Is(err, rpc.GSSCtxProblem) && old != nil && !old.ended.Load() {
		// libtirpc holds one context for each connection.
		select {
		case <-old.window.drained:
			old.end(ctx)
			return s.negotiate(ctx)
		case <-ctx.Done():
		}
	}
	return err
}

func (s *session) negotiate(ctx context.Context) error {
	ticket, err := s.auth.tickets.Ticket(ctx, nil)
	if err != nil {
		return err
	}
	h := &handshake{ticket: ticket, service: s.auth.service}
	err = h.run(ctx, s)
	if _, refused := errors.AsType[*refusal](err); refused {
		if fresh, _ := s.auth.tickets.Ticket(ctx, ticket); fresh != nil { // or else the refusal says more
			h = &handshake{ticket: fresh, service: s.auth.service}
			err = h.run(ctx, s)
		}
	}
	if err != nil {
		return err
	}
	lifetime := max(time.Until(h.ticket.Expires()), minLifetime)
	s.renewal = time.Now().Add(lifetime - min(lifetime/10, krb5.RenewalMargin)).Round(0)
	s.expiry = time.AfterFunc(lifetime, func() { // so that an unused Auth is not kept in memory
		<-s.ready
		s.window.retire()
		s.window.whenDrained(s.endSoon)
	})
	return nil
}

// endWithClient ends the session if its setup, which has been canceled, succeeds.
func (s *session) endWithClient(ctx context.Context) {
	finish := func() {
		if <-s.ready; s.err == nil {
			s.end(ctx)
		}
	}
	if isClosed(s.ready) {
		finish()
	} else {
		go finish() // reading a file cannot be canceled
	}
}

func (s *session) endSoon() { s.end(context.Background()) }

// end tells the server to destroy the context, once. If that fails, the server
// drops it in time.
func (s *session) end(ctx context.Context) {
	s.once.Do(func() {
		s.window.retire()
		s.unwatch()
		s.expiry.Stop()
		ctx, cancel := context.WithTimeout(ctx, destroyTimeout)
		defer cancel()
		_ = s.channel.Control(ctx, farewell{s: s}, nil, nil)
		s.ended.Store(true)
		s.auth.forget(s, nil)
	})
}

// A farewell is the Auth of RPCSEC_GSS_DESTROY.
type farewell struct {
	rpc.OpaqueAuth // for Refresh
	s              *session
}

func (f farewell) Credential(context.Context, rpc.Channel) (rpc.OpaqueAuth, rpc.Seal, error) {
	t := f.s.transmission(procDestroy, f.s.window.extra())
	return t.cred, t, nil
}

// A transmission is the [rpc.Seal] of one sequence number.
type transmission struct {
	envelope
	session *session
	number  uint32
	held    bool // the number came from the window
	cred    rpc.OpaqueAuth
	room    [credentialSize + 32]byte // for cred, with any usual handle
}

func (s *session) transmission(proc, seq uint32) *transmission {
	t := &transmission{envelope: newEnvelope(s.keys, s.auth.service, seq), session: s, number: seq, held: proc == procData}
	t.cred = rpc.OpaqueAuth{Flavor: rpc.AuthGSS, Body: credential{version, proc, seq, t.service, s.handle}.append(t.room[:0])}
	return t
}

func (t *transmission) Done() {
	if t.held {
		t.session.window.release(t.number)
	}
}
