package rpc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"time"
)

const (
	minRedialDelay = 10 * time.Millisecond
	maxRedialDelay = 2 * time.Second
	redialTimeout  = 30 * time.Second
)

// A redial is one attempt to connect, shared by the calls that wait for it.
type redial struct {
	done chan struct{}
	conn *conn
	err  error
}

// connect returns the live connection, or the outcome of the next attempt to
// make one for call.
func (c *Client) connect(ctx context.Context, call *Call) (*conn, error) {
	if cn := c.conn.Load(); !cn.closed.Load() {
		return cn, nil
	}
	cn, r, err := c.joinRedial(ProgramVersion{call.Prog, call.Vers})
	if r == nil {
		return cn, err
	}
	select {
	case <-r.done:
		return r.conn, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// joinRedial returns the attempt to wait for, unless there is no need or no way.
func (c *Client) joinRedial(program ProgramVersion) (*conn, *redial, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cn := c.conn.Load()
	cn.mu.Lock()
	defer cn.mu.Unlock()
	switch {
	case c.ctx.Err() != nil:
		return nil, nil, ErrClosed
	case !cn.closed.Load():
		return cn, nil, nil
	case c.dial == nil && c.redial == nil && cn.err != errHeldForTLS:
		return nil, nil, fmt.Errorf("%w: %w", ErrClosed, cn.err)
	}
	if err := cn.oneWayLoss(); err != nil {
		return nil, nil, err
	}
	if c.redial == nil {
		c.redial = &redial{done: make(chan struct{})}
		go c.runRedial(c.redial, c.redialDelay(cn), program)
	}
	return nil, c.redial, nil
}

// redialDelay returns the pause before the next attempt. It doubles until a
// connection has carried a reply, and time since the last attempt counts.
func (c *Client) redialDelay(lost *conn) time.Duration {
	if lost.answered.Swap(false) {
		c.backoff = 0
	}
	delay := c.backoff - rand.N(c.backoff/4+1) - (now() - c.dialed)
	c.backoff = min(max(2*c.backoff, minRedialDelay), maxRedialDelay)
	return delay
}

func (c *Client) runRedial(r *redial, delay time.Duration, program ProgramVersion) {
	defer close(r.done)
	ctx, cancel := context.WithTimeout(c.ctx, max(delay, 0)+redialTimeout)
	defer cancel()
	var nc net.Conn
	nc, r.err = c.replace(ctx, c.conn.Load(), delay, program)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.redial, c.dialed = nil, now()
	switch {
	case c.ctx.Err() != nil:
		if r.err == nil {
			nc.Close()
		}
		r.err = ErrClosed
	case r.err != nil:
		if r.err = (&redialError{r.err}); isFinalTLSError(r.err) {
			r.err = fmt.Errorf("%w", r.err) // hides it from mayRetry, but not from a Pool
		}
	default:
		r.conn = c.adopt(nc)
	}
}

// replace returns the connection that follows old.
func (c *Client) replace(ctx context.Context, old *conn, delay time.Duration, program ProgramVersion) (net.Conn, error) {
	if old.err == errHeldForTLS {
		nc, err := c.secureHeld(ctx, old, program)
		if err == nil || c.dial == nil || isFinalTLSError(err) {
			return nc, err
		}
		// The server may have closed it for being idle.
	}
	old.closeSocket() // frees its port
	select {
	case <-time.After(delay):
		return c.dialFor(ctx, program)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// dialFor makes a new connection, with TLS if that was asked for.
func (c *Client) dialFor(ctx context.Context, program ProgramVersion) (net.Conn, error) {
	nc, err := c.dial(ctx)
	if err != nil || c.options.TLS == nil {
		return nc, err
	}
	return c.secure(ctx, nc, program)
}

// A redialError is a failure of the dial function. It matches whatever its cause
// matches, but is not the server's refusal of the call that waited for it, and
// leaves no doubt about that call's outcome.
type redialError struct{ cause error }

func (e *redialError) Error() string {
	if _, ok := e.cause.(*tlsError); ok { //nolint:errorlint // it may be the first connection's
		return e.cause.Error()
	}
	return "redial: " + e.cause.Error()
}

func (e *redialError) Is(target error) bool {
	return target != ErrOutcomeUnknown && errors.Is(e.cause, target)
}

func (e *redialError) As(target any) bool {
	_, asRefusal := target.(*refusal)
	return !asRefusal && errors.As(e.cause, target)
}
