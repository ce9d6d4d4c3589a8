package rpc

import (
	"cmp"
	"context"
	"crypto/tls"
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
	c.oneWay.at = now() // send unlocks, and Close must know by then
	end := c.send(p, sendNow)
	switch {
	case !c.closed.Load():
		c.oneWay.end.Store(max(c.oneWay.end.Load(), end))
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
	if !c.oneWay.lost || c.oneWay.end.Load() == 0 { // a caller may confirm them after the close
		return nil
	}
	c.oneWay.lost = false
	return fmt.Errorf("%w: %w", errOneWayLost, c.err)
}

// leave closes a client's connection, and reports one-way calls that are in doubt.
func (c *conn) leave() error {
	c.resetIfUnwanted()
	err := c.finishOneWay()
	c.finishTLSWrite()
	c.close(ErrClosed)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err = cmp.Or(err, c.oneWayLoss()); err != nil {
		return fmt.Errorf("rpc: %w", err)
	}
	return nil
}

// finishTLSWrite gives a write a moment to return, as package tls sends no closure
// alert during one.
func (c *conn) finishTLSWrite() {
	if _, ok := c.nc.(*tls.Conn); ok {
		ctx, cancel := context.WithTimeout(c.ctx, lingerTime)
		defer cancel()
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waitUntil(ctx.Done(), func() bool { return !c.out.flushing })
	}
}

// resetIfUnwanted makes a client's close a reset, if the server may be working on
// calls and none of them is one-way. A server must take a plain hang-up for the end
// of a batch, and lets its handlers go on.
func (c *conn) resetIfUnwanted() {
	nc := c.transport()
	c.mu.Lock()
	unwanted := c.oneWay.at == 0 && (c.calls.gaveUp > 0 || len(c.calls.pending) > 0)
	tcp, ok := nc.(interface{ SetLinger(int) error })
	if unwanted = unwanted && ok && tcp.SetLinger(0) == nil; unwanted {
		c.failCalls(ErrClosed)
		c.load.draining = true // as in close, where the reader's error may come first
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
		return errors.New("closed before all one-way calls were sent")
	case c.closed.Load():
		return c.oneWayLoss()
	}
	settled := now()-c.oneWay.at >= oneWaySettled
	c.mu.Unlock()
	asked := c.hangUp(closeTimeout)
	c.mu.Lock()
	if c.oneWay.lost = false; asked && !settled && !c.datagrams && !errors.Is(c.err, io.EOF) {
		return fmt.Errorf("%w: the server did not hang up in answer", errOneWayLost)
	}
	return nil
}
