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
)

const probeTimeout = 5 * time.Second

// A Pool is a [Caller] that spreads calls over several connections or servers,
// which must be able to stand in for each other. It is safe for concurrent use.
//
// Each call goes to the member with the fewest calls in progress. A member that
// cannot be reached, or lets a call time out, is set aside until it answers
// procedure 0. A call moves to another member only if it cannot have run, or is
// marked [Idempotent].
type Pool struct {
	retryFor time.Duration
	ctx      context.Context // ends with Close
	cancel   context.CancelFunc
	workers  sync.WaitGroup

	mu      sync.Mutex
	members []*member
	probes  []*poolProbe
	turn    int           // where the next search starts, so that ties go round
	changed chan struct{} // closed and replaced when a member comes or fails to
	dialErr error         // why the latest dial failed
	lost    error         // of one-way calls, for the next caller to learn
}

// A member is one connection of a Pool. The Pool's mutex guards it.
type member struct {
	name    string // of the address that it came from, if that is looked up
	addr    string
	dial    func(context.Context) (*Client, error)
	client  *Client // nil until dialing has succeeded
	load    int
	dialed  bool // at least once, with or without success
	aside   bool
	retired bool
}

// NewPool returns a pool with one member for each function, which is called until
// it succeeds. The clients should be able to redial. NewPool waits for the first
// of them, and fails if all fail once. ctx bounds only that wait.
func NewPool(ctx context.Context, dials ...func(context.Context) (*Client, error)) (*Pool, error) {
	p := newPool(defaultRetryFor)
	for _, dial := range dials {
		p.add(&member{dial: dial})
	}
	return p.ready(ctx)
}

func newPool(retryFor time.Duration) *Pool {
	p := &Pool{retryFor: retryFor, changed: make(chan struct{}), dialErr: errors.New("no server was given")}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// ready returns p once it has a client, and closes it if it will have none.
func (p *Pool) ready(ctx context.Context) (*Pool, error) {
	if err := p.await(ctx); err != nil {
		p.Close()
		return nil, fmt.Errorf("rpc: %w", err)
	}
	return p, nil
}

// await waits until some member has a client, or all have failed to get one.
func (p *Pool) await(ctx context.Context) error {
	for {
		p.mu.Lock()
		usable := slices.ContainsFunc(p.members, func(m *member) bool { return m.client != nil && !m.retired })
		hopeful := slices.ContainsFunc(p.members, func(m *member) bool { return !m.dialed })
		changed, err := p.changed, p.dialErr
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
		m, err := p.take(tried)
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
		case failure == nil: // a lookup has just replaced all the members
			if err = p.await(ctx); err == nil {
				continue
			}
			err = call.failed(err)
		case repeatable && now()-firstFailure < p.retryFor && sleep(ctx, pause):
			tried, pause = nil, min(2*pause, maxRedialDelay)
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
func (p *Pool) take(tried []*member) (*member, error) {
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
		if m.client == nil || m.retired || slices.Contains(tried, m) {
			continue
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
	if (unreachable || errors.Is(err, context.DeadlineExceeded)) && !m.aside {
		m.aside = true
		null := Call{Prog: call.Prog, Vers: call.Vers, Args: new(Void), Auth: OpaqueAuth{}}
		p.keepTrying(m, func(ctx context.Context) bool { return p.probe(ctx, m, null) })
	}
	p.dropIfDone(m)
	return unreachable
}

// isOutOfReach reports whether a client failed for want of a working connection,
// and not for something about this call or an earlier one.
func isOutOfReach(err error) bool {
	if errors.Is(err, ErrTooLarge) || errors.Is(err, record.ErrEmptyFragments) || errors.Is(err, errOneWayLost) {
		return false
	}
	_, lost := errors.AsType[*lostError](err)
	_, notDialed := errors.AsType[*redialError](err)
	return lost || notDialed || errors.Is(err, os.ErrDeadlineExceeded)
}

// probe takes m back if it gives any answer to null.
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
	m.aside = err != nil && !refused
	return !m.aside
}

// add makes m a member and starts to dial it.
func (p *Pool) add(m *member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.members = append(p.members, m)
	p.keepTrying(m, func(ctx context.Context) bool {
		ctx, cancel := context.WithTimeout(ctx, redialTimeout)
		defer cancel()
		client, err := m.dial(ctx)
		p.mu.Lock()
		defer p.mu.Unlock()
		if m.dialed = true; err == nil {
			m.client = client
			for _, pp := range p.probes {
				pp.attachTo(m)
			}
		} else {
			p.dialErr = err
		}
		p.dropIfDone(m)
		close(p.changed)
		p.changed = make(chan struct{})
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
		for pause := minRedialDelay; !attempt(p.ctx) && sleep(p.ctx, pause); pause = min(2*pause, maxRedialDelay) {
			p.mu.Lock()
			retired := m.retired
			p.mu.Unlock()
			if retired {
				return
			}
		}
	})
}

// dropIfDone removes m if it is retired and has no call left. p.mu is held.
func (p *Pool) dropIfDone(m *member) {
	if !m.retired || m.load > 0 {
		return
	}
	if m.client != nil {
		go m.client.Close() // which may wait for one-way calls
	}
	for _, pp := range p.probes {
		delete(pp.detach, m)
	}
	p.members = slices.DeleteFunc(p.members, func(other *member) bool { return other == m })
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
