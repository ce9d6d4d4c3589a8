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
// make one.
func (c *Client) connect(ctx context.Context) (*conn, error) {
	if cn := c.conn.Load(); !cn.closed.Load() {
		return cn, nil
	}
	cn, r, err := c.joinRedial()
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
func (c *Client) joinRedial() (*conn, *redial, error) {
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
	case c.dial == nil:
		return nil, nil, fmt.Errorf("%w: %w", ErrClosed, cn.err)
	}
	if err := cn.oneWayLoss(); err != nil {
		return nil, nil, err
	}
	if c.redial == nil {
		c.redial = &redial{done: make(chan struct{})}
		go c.runRedial(c.redial, c.redialDelay(cn))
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

func (c *Client) runRedial(r *redial, delay time.Duration) {
	defer close(r.done)
	c.conn.Load().closeSocket() // frees its port
	ctx, cancel := context.WithTimeout(c.ctx, max(delay, 0)+redialTimeout)
	defer cancel()
	var nc net.Conn
	select {
	case <-time.After(delay):
		nc, r.err = c.dial(ctx)
	case <-ctx.Done():
		r.err = ctx.Err()
	}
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
		r.err = &redialError{r.err}
	default:
		r.conn = c.adopt(nc)
	}
}

// A redialError is a failure of the dial function. It matches whatever its cause
// matches, but is not the server's refusal of the call that waited for it, and
// leaves no doubt about that call's outcome.
type redialError struct{ cause error }

func (e *redialError) Error() string { return "redial: " + e.cause.Error() }

func (e *redialError) Is(target error) bool {
	return target != ErrOutcomeUnknown && errors.Is(e.cause, target)
}

func (e *redialError) As(target any) bool {
	_, asRefusal := target.(*refusal)
	return !asRefusal && errors.As(e.cause, target)
}
