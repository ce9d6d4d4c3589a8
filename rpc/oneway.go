package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

const (
	closeTimeout = 2 * time.Second // for one-way calls to arrive in Close
	// A one-way call is taken to have arrived if its connection outlives it by
	// this long.
	oneWaySettled = 10 * time.Second
)

var errOneWayLost = fmt.Errorf("%w for earlier one-way calls", ErrOutcomeUnknown)

// oneWay tracks the calls that await no reply, so that none is lost silently.
type oneWay struct {
	end  atomic.Int64 // of the last one in the output, or 0 once a later call is answered
	at   time.Duration
	lost bool // and nobody has been told yet
}

func (c *conn) sendOneWay(ctx context.Context, p *packet) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.waitForRoom(ctx, p); err != nil {
		return err
	}
	end := c.send(p, sendNow)
	switch {
	case !c.closed.Load():
		c.oneWay.end.Store(max(c.oneWay.end.Load(), end))
		c.oneWay.at = now()
	case end > c.out.written:
		return c.err
	}
	return nil
}

// confirm notes a reply to the call that ends at the given offset.
func (w *oneWay) confirm(offset int64) {
	if end := w.end.Load(); end != 0 && end < offset {
		w.end.CompareAndSwap(end, 0)
	}
}

// checkOneWay runs when the connection closes. c.mu is held.
func (c *conn) checkOneWay() {
	end := c.oneWay.end.Load()
	c.oneWay.lost = end != 0 && !c.datagrams && (c.out.written < end || now()-c.oneWay.at < oneWaySettled)
}

// oneWayLoss returns an error, once, if one-way calls may have gone down with
// this closed connection. c.mu is held.
func (c *conn) oneWayLoss() error {
	if !c.oneWay.lost {
		return nil
	}
	c.oneWay.lost = false
	return fmt.Errorf("%w: %w", errOneWayLost, c.err)
}

// resetIfUnwanted makes a client's close a reset, if the server may be working on
// calls and none of them is one-way. A server must take a plain hang-up for the end
// of a batch, and lets its handlers go on.
func (c *conn) resetIfUnwanted() {
	nc := c.nc
	if t := tlsSocketOf(nc); t != nil {
		nc = t.Conn
	}
	c.mu.Lock()
	unwanted := c.oneWay.at == 0 && (c.calls.gaveUp || len(c.calls.pending) > 0)
	tcp, ok := nc.(interface{ SetLinger(int) error })
	if unwanted = unwanted && ok && tcp.SetLinger(0) == nil; unwanted {
		c.failCalls(ErrClosed)
	}
	c.mu.Unlock()
	if unwanted {
		nc.Close() // before TLS can say goodbye
	}
}

// finishOneWay gives the one-way calls time to arrive before a client closes. A
// server that hangs up in answer has read them all.
func (c *conn) finishOneWay() error {
	end := c.oneWay.end.Load()
	if end == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, closeTimeout)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.oneWay.end.Store(0)
	written := c.waitUntil(ctx.Done(), func() bool { return c.out.written >= end })
	switch {
	case !written:
		c.oneWay.lost = false
		return errors.New("rpc: closed before all one-way calls were sent")
	case c.closed.Load():
		if err := c.oneWayLoss(); err != nil {
			return fmt.Errorf("rpc: %w", err)
		}
		return nil
	}
	settled := now()-c.oneWay.at >= oneWaySettled
	c.mu.Unlock()
	asked := c.hangUp(closeTimeout)
	c.mu.Lock()
	if c.oneWay.lost = false; asked && !settled && !c.datagrams && !errors.Is(c.err, io.EOF) {
		return fmt.Errorf("rpc: %w: the server did not hang up in answer", errOneWayLost)
	}
	return nil
}
