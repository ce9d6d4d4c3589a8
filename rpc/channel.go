package rpc

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// farewellTimeout is how long Close waits for the ends of sessions.
const farewellTimeout = 500 * time.Millisecond

// A Channel is one client's way to one version of a program, across redials. It
// is comparable, so an [Auth] can keep a session for each.
type Channel struct {
	client     *Client
	prog, vers uint32
}

// Control calls procedure 0 with the given credentials, past the client's
// interceptors. If [Auth.Credential] fails with an error that wraps one from
// here, the client redials and repeats as if the call itself had met that error.
func (ch Channel) Control(ctx context.Context, auth Auth, args, result any) error {
	err := ch.client.invoke(ctx, &Call{Prog: ch.prog, Vers: ch.vers, Args: args, Result: result, Auth: auth})
	if err == nil {
		return nil
	}
	// An unknown outcome must not pass for that of the call which needs the session.
	cause := errors.Unwrap(err)
	if both, ok := cause.(interface{ Unwrap() []error }); ok && both.Unwrap()[0] == ErrOutcomeUnknown {
		return both.Unwrap()[1]
	}
	return cause
}

// credentialError is the failure of a call whose Auth has failed.
func credentialError(err error) error {
	if failed, ok := errors.AsType[*redialError](err); ok {
		return failed
	}
	if lost, ok := errors.AsType[*lostError](err); ok {
		return lost
	}
	return fmt.Errorf("credential: %w", err)
}

// OnClose makes [Client.Close] call f first, unless stop is called before. f has
// half a second for control calls, and no time if the connection is down. If the
// client is closing already, OnClose fails with [ErrClosed].
func (ch Channel) OnClose(f func(context.Context)) (stop func(), err error) {
	k := &ch.client.closers
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.closing {
		return nil, ErrClosed
	}
	if k.funcs == nil {
		k.funcs = map[*func(context.Context)]struct{}{}
	}
	k.funcs[&f] = struct{}{}
	return func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.funcs, &f)
	}, nil
}

type closers struct {
	mu      sync.Mutex
	closing bool
	funcs   map[*func(context.Context)]struct{}
}

func (c *Client) runClosers() {
	k := &c.closers
	k.mu.Lock()
	funcs := k.funcs
	k.funcs, k.closing = nil, true
	k.mu.Unlock()
	if len(funcs) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(c.ctx, farewellTimeout)
	defer cancel()
	if c.conn.Load().closed.Load() {
		cancel() // not worth a redial
	}
	var wg sync.WaitGroup
	for f := range funcs {
		wg.Go(func() { (*f)(ctx) })
	}
	wg.Wait()
}
