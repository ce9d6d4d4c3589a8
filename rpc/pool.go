package rpc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/internal/record"
	"github.com/oncrpc/oncrpc/xdr"
)

const probeTimeout = 5 * time.Second

// A Pool is a [Caller] that spreads calls over several connections or servers,
// which must be able to stand in for each other. It is safe for concurrent use.
//
// Each call goes to the member with the fewest calls in progress. A member that
// loses its connection, or lets a call time out, is set aside until it answers
// procedure 0. A call moves to another member only if it cannot have run, or is
// marked [Idempotent].
type Pool struct {
	retryFor time.Duration
	xdr      xdr.Options     // for copying the arguments of futures
	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	workers  sync.WaitGroup

	mu      sync.Mutex
	members []*member
	probes  []*poolProbe
	turn    int    // where the next search starts, so that ties go round
	changed signal // when a member comes, fails to, or goes
	dialErr error  // why the latest dial failed
	lost    error  // of one-way calls, for the next caller to learn
}

// A member is one connection of a Pool. The Pool's mutex guards it.
type member struct {
	name    string // of the address that it came from, if that is looked up
	addr    string
	dial    func(context.Context) (*Client, error)
	client  *Client // nil until dialing has succeeded
	load    int     // calls in progress, or 1 while dialing
	dialed  bool    // at least once, with or without success
	aside   bool
	retired bool
}

func (m *member) isOption(tried []*member) bool {
	return m.client != nil && !m.retired && !slices.Contains(tried, m)
}

// NewPool returns a pool with one member for each function, which is called until
// it succeeds, and again if its client is cut off and cannot redial. NewPool waits
// for the first client, and fails if all fail once. ctx bounds only that wait.
func NewPool(ctx context.Context, dials ...func(context.Context) (*Client, error)) (*Pool, error) {
	p := newPool(defaultRetryFor)
	p.mu.Lock()
	for _, dial := range dials {
		p.add(&member{dial: dial})
	}
	p.mu.Unlock()
	return p.ready(ctx)
}

func newPool(retryFor time.Duration) *Pool {
	p := &Pool{retryFor: retryFor, dialErr: errors.New("no server was given")}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// ready returns p once it has a client, and closes it if it will have none.
func (p *Pool) ready(ctx context.Context) (*Pool, error) {
	if err := p.await(ctx, nil); err != nil {
		p.Close()
		return nil, fmt.Errorf("rpc: %w", err)
	}
	return p, nil
}

// await waits until a member that is not among tried has a client, or all have
// failed to get one.
func (p *Pool) await(ctx context.Context, tried []*member) error {
	for {
		p.mu.Lock()
		usable := slices.ContainsFunc(p.members, func(m *member) bool { return m.isOption(tried) })
		hopeful := slices.ContainsFunc(p.members, func(m *member) bool { return !m.dialed && !m.retired })
		changed, err := p.changed.wait(), p.dialErr
		p.mu.Unlock()
		if usable {
			return nil
		} else if !hopeful {
			return fmt.Errorf("no member of the pool is connected: %w", err)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-p.ctx.Done():
			return ErrClosed
		}
	}
}

// Close closes all the clients of the pool, as [Client.Close] does.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.cancel()
	p.mu.Unlock()
	p.workers.Wait()
	p.mu.Lock()
	members, errs := p.members, []error{p.lost}
	p.members, p.lost = nil, nil
	p.mu.Unlock()
	for _, m := range members {
		if m.client != nil {
			errs = append(errs, m.client.Close())
		}
	}
	return errors.Join(errs...)
}

// Invoke implements [Caller]. An idempotent call that no member can take keeps
// trying for [Dialer.RetryFor].
func (p *Pool) Invoke(ctx context.Context, call Call) error {
	repeatable := call.Idempotent
	call.Idempotent = false // or the client would wait for its own server
	var (
		tried        []*member
		failure      error
		mayHaveRun   bool
		firstFailure time.Duration
	)
	for pause := minRedialDelay; ; {
		m, err := p.take(&call, tried)
		switch {
		case m != nil:
			err = m.client.Invoke(ctx, call)
			if unreachable := p.release(ctx, m, &call, err); unreachable && (repeatable || !errors.Is(err, ErrOutcomeUnknown)) {
				if failure == nil {
					firstFailure = now()
				}
				tried, failure = append(tried, m), err
				mayHaveRun = mayHaveRun || errors.Is(err, ErrOutcomeUnknown)
				continue
			}
		case err != nil:
			err = call.failed(err)
		case failure == nil: // all the members have just been replaced
			if err = p.await(ctx, nil); err == nil {
				continue
			}
			if err = call.failed(err); repeatable && ctx.Err() == nil {
				failure, firstFailure = err, now()
				continue
			}
		case repeatable && now()-firstFailure < p.retryFor && p.sleep(ctx, pause):
			tried, pause = nil, min(2*pause, maxRedialDelay)
			continue
		case !repeatable && p.await(ctx, tried) == nil, p.ctx.Err() != nil:
			continue
		case ctx.Err() != nil:
			err = call.failed(fmt.Errorf("%w, after: %w", ctx.Err(), failure))
		default:
			err = failure
		}
		if err != nil && mayHaveRun && !errors.Is(err, ErrOutcomeUnknown) {
			err = call.failed(fmt.Errorf("%w on an earlier member: %w", ErrOutcomeUnknown, err))
		}
		return err
	}
}

// take picks a member that is not among tried, and counts a call on it. One
// that is set aside is the last resort.
func (p *Pool) take(call *Call, tried []*member) (*member, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return nil, ErrClosed
	}
	if err := p.lost; err != nil {
		p.lost = nil
		return nil, err
	}
	var best *member
	p.turn++
	for i := range p.members {
		m := p.members[(uint(p.turn)+uint(i))%uint(len(p.members))]
		if !m.isOption(tried) {
			continue
		}
		if m.client.conn.Load().closed.Load() {
			p.setAside(m, call) // redialing a host that is down can take long
		}
		if best == nil || best.aside && !m.aside || best.aside == m.aside && m.load < best.load {
			best = m
		}
	}
	if best != nil {
		best.load++
	}
	return best, nil
}

// release ends a call on m. It reports whether err means that m is out of reach.
func (p *Pool) release(ctx context.Context, m *member, call *Call, err error) (unreachable bool) {
	unreachable = err != nil && ctx.Err() == nil && isOutOfReach(err)
	p.mu.Lock()
	defer p.mu.Unlock()
	m.load--
	if unreachable || errors.Is(err, context.DeadlineExceeded) {
		p.setAside(m, call)
	}
	p.dropIfDone(m)
	return unreachable
}

// setAside probes m, with the program of call, until it answers. p.mu is held.
func (p *Pool) setAside(m *member, call *Call) {
	if !m.aside {
		m.aside = true
		null := Call{Prog: call.Prog, Vers: call.Vers, Args: new(Void), Auth: OpaqueAuth{}}
		p.keepTrying(m, func(ctx context.Context) bool { return p.probe(ctx, m, null) })
	}
}

// isOutOfReach reports whether a client failed for want of a working connection,
// and not for something about this call or an earlier one.
func isOutOfReach(err error) bool {
	if errors.Is(err, ErrTooLarge) || errors.Is(err, record.ErrEmptyFragments) || errors.Is(err, errOneWayLost) {
		return false
	}
	_, lost := errors.AsType[*lostError](err)
	_, notDialed := errors.AsType[*redialError](err)
	unanswered := errors.Is(err, ErrOutcomeUnknown) && errors.Is(err, os.ErrDeadlineExceeded)
	return lost || notDialed || unanswered
}

// probe takes m back if it gives any answer to null, and replaces it if it never
// can. It reports whether either has happened.
func (p *Pool) probe(ctx context.Context, m *member, null Call) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := m.client.invoke(ctx, &null)
	_, refused := errors.AsType[refusal](err)
	p.mu.Lock()
	defer p.mu.Unlock()
	if errors.Is(err, errOneWayLost) {
		p.lost = errOneWayLost
	}
	if errors.Is(err, ErrClosed) && !m.retired {
		m.retired = true
		p.dropIfDone(m)
		p.add(&member{name: m.name, addr: m.addr, dial: m.dial})
		return true
	}
	m.aside = err != nil && !refused
	return !m.aside
}

// add makes m a member and starts to dial it. p.mu is held.
func (p *Pool) add(m *member) {
	p.members = append(p.members, m)
	p.keepTrying(m, func(ctx context.Context) bool {
		ctx, cancel := context.WithTimeout(ctx, redialTimeout)
		defer cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		if m.retired {
			return true
		}
		m.load++ // keeps it a member, so that its client is sure to be closed
		p.mu.Unlock()
		client, err := m.dial(ctx)
		p.mu.Lock()
		m.load--
		if m.dialed = true; err == nil {
			m.client = client
			for _, pp := range p.probes {
				pp.attachTo(m)
			}
		} else {
			p.dialErr = err
		}
		p.dropIfDone(m)
		p.changed.broadcast()
		return err == nil
	})
}

// keepTrying calls attempt in the background, with growing pauses, until it
// succeeds or m is no longer wanted. p.mu is held.
func (p *Pool) keepTrying(m *member, attempt func(context.Context) bool) {
	if p.ctx.Err() != nil {
		return
	}
	p.workers.Go(func() {
		for pause := minRedialDelay; !attempt(p.ctx) && p.sleep(p.ctx, pause); pause = min(2*pause, maxRedialDelay) {
			p.mu.Lock()
			retired := m.retired
			p.mu.Unlock()
			if retired {
				return
			}
		}
	})
}

// dropIfDone removes m if it is retired and has no call left, unless that is left
// to Close. p.mu is held.
func (p *Pool) dropIfDone(m *member) {
	if !m.retired || m.load > 0 || p.ctx.Err() != nil {
		return
	}
	if m.client != nil {
		p.workers.Go(func() {
			if m.client.Close() != nil { // which may wait for one-way calls
				p.mu.Lock()
				defer p.mu.Unlock()
				p.lost = errOneWayLost
			}
		})
	}
	for _, pp := range p.probes {
		delete(pp.detach, m)
	}
	p.changed.broadcast()
	p.members = slices.DeleteFunc(p.members, func(other *member) bool { return other == m })
}

// sleep reports whether d passed before ctx ended or p closed.
func (p *Pool) sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
	case <-p.ctx.Done():
	}
	return false
}
