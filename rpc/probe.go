package rpc

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// A Probe watches the calls of a running [Client] or [Server]. Every field is
// optional.
//
// The functions are called concurrently, on goroutines that carry calls, so they
// must not block: to stop a call, use Hold. A panic in one is logged, and the
// call goes on.
type Probe struct {
	// Procs limits the probe to these procedures. If it is empty, it sees all.
	Procs []Selector
	// When limits it to the calls for which it returns true as they begin.
	When func(*Event) bool
	// Payloads fills in the Args and Result of events.
	Payloads bool
	// Untimed says that the probe needs no times. The clock is not read for a call
	// that only such probes watch.
	Untimed bool

	// Begin runs before a client sends a call, and before a server runs its
	// handler or refuses it. It returns ctx or a context derived from it, which
	// the call and the probe's other functions then get.
	Begin func(ctx context.Context, e *Event) context.Context
	// Hold makes the probe a breakpoint. After Begin, a call is sent on it and
	// waits for [HeldCall.Release], while other calls go on. It stops waiting when
	// the probe is detached, its context ends, or the client or server is shut down.
	// A server holds only calls that reach a handler, and they count as running.
	Hold chan<- HeldCall
	// Retransmit runs when a client sends a call again. On a server it runs alone,
	// without Begin or End, for a duplicate that the reply cache has recognized.
	Retransmit func(ctx context.Context, e *Event)
	// End runs before a client's call returns, and before a server's reply leaves.
	End func(ctx context.Context, e *Event)
}

// A Selector chooses procedures, as for a [Probe]. A [*Proc] chooses itself, and a
// [ProgramVersion] all of its procedures.
type Selector interface{ selects(procKey) bool }

func (p *Proc[A, R]) selects(k procKey) bool    { return k == procKey{p.Prog, p.Vers, p.Num} }
func (v ProgramVersion) selects(k procKey) bool { return v == ProgramVersion{k.prog, k.vers} }

func selects(list []Selector, k procKey) bool {
	return slices.ContainsFunc(list, func(s Selector) bool { return s.selects(k) })
}

// A HeldCall is a call that has stopped at a probe. Its Args are a copy, which
// stays valid.
type HeldCall struct {
	Event
	release context.CancelFunc
}

// Release lets the call go on, if it is still held.
func (h HeldCall) Release() { h.release() }

// Attach adds a probe for the calls that begin from now on, beneath any
// interceptors. After detach it sees no new calls, but still the End of those
// that it has seen begin.
func (c *Client) Attach(p Probe) (detach func()) { return c.probes.attach(p) }

// Attach adds a probe for the calls that arrive from now on, outside any
// interceptors, and for the server's callbacks. After detach it sees no new
// calls, but still the End of those that it has seen begin.
func (s *Server) Attach(p Probe) (detach func()) { return s.probes.attach(p) }

// An attachment is a probe in a probeSet.
type attachment struct {
	Probe
	holding context.Context // ends when calls may be held no more
	release context.CancelFunc
}

func (a *attachment) selects(k procKey) bool { return len(a.Procs) == 0 || selects(a.Procs, k) }

// A probeSet is the probes of one client or server.
type probeSet struct {
	list atomic.Pointer[[]*attachment] // never empty, and replaced instead of changed

	mu      sync.Mutex
	closing bool
}

func (s *probeSet) attach(p Probe) (detach func()) {
	p.Procs = slices.Clone(p.Procs)
	a := &attachment{Probe: p}
	a.holding, a.release = context.WithCancel(context.Background())
	s.edit(func(list []*attachment) []*attachment { return append(list, a) })
	return func() {
		s.edit(func(list []*attachment) []*attachment {
			return slices.DeleteFunc(list, func(b *attachment) bool { return a == b })
		})
		a.release()
	}
}

// stopHolding releases the held calls, and lets no probe hold another.
func (s *probeSet) stopHolding() {
	s.edit(func(list []*attachment) []*attachment {
		s.closing = true
		return list
	})
}

// edit replaces the list by what change makes of a copy.
func (s *probeSet) edit(change func([]*attachment) []*attachment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var list []*attachment
	if old := s.list.Load(); old != nil {
		list = slices.Clone(*old)
	}
	if list = change(list); len(list) == 0 {
		s.list.Store(nil)
		return
	}
	if s.closing {
		for _, a := range list {
			a.release()
		}
	}
	s.list.Store(&list)
}
