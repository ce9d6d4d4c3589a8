package rpc

import (
	"context"
	"errors"
	"os"
	"time"
)

// Waking a goroutine costs more than all the rest of a small call, so the one
// that needs a message reads it, and the one that read a call runs its handler.
// The right to read is the turn. Its holder leaves it vacant to run a handler,
// or to return from a call, and usually takes it again within microseconds. A
// watch that ticks only while the connection is busy gives a turn that stays
// vacant to a new goroutine.
const (
	watchInterval     = 750 * time.Microsecond
	busyWatchInterval = 10 * time.Millisecond
	maxVacancy        = 200 * time.Microsecond
	callerPatience    = 750 * time.Microsecond // then a caller leaves the reading to a goroutine
)

type holder uint8

const (
	vacant holder = iota
	byReader
	byCaller
)

type turn struct {
	holder holder
	since  time.Duration   // when it fell vacant, or a caller took it
	pace   *pace           // of the handler for which it is vacant
	done   <-chan struct{} // of the context of the caller that holds it
	urgent bool            // that caller has something else to watch than the socket
	direct *exchange       // whose result is being read straight from the socket

	watch       *time.Timer
	watching    bool
	interrupted bool // the read deadline has been set to stop the holder

	// The turn itself guards the rest.
	unread     []byte // a message that the last holder left to the next
	unreadFrom *route
	slept      bool // the last read may have waited in Go's network poller
	arrived    int  // messages since the last read
	crowded    int  // counts down the reads since one brought several messages
}

func (t *turn) noteRead() {
	const memory = 16
	if t.crowded = max(t.crowded-1, 0); t.arrived > 1 {
		t.crowded = memory
	}
	t.arrived = 0
}

// lockstep reports whether messages come one by one, with nothing to do between.
func (c *conn) lockstep() bool { return c.turn.crowded == 0 && c.waking.Load() == 0 }

var errInterrupted = errors.New("read interrupted")

// These methods need c.mu held, but for tick.

func (c *conn) vacate(t time.Duration) {
	c.turn.holder, c.turn.since, c.turn.pace, c.turn.done = vacant, t, nil, nil
	c.startWatch()
}

// retake gives a vacant turn to the calling goroutine, which must then read.
func (c *conn) retake() bool {
	if c.turn.holder != vacant {
		return false
	}
	c.turn.holder = byReader
	return true
}

func (c *conn) startReader() {
	c.turn.holder = byReader
	go c.reader()
}

// findReader sees to it that somebody reads the reply to x, and reports whether
// that is the caller.
func (c *conn) findReader(ctx context.Context, x *exchange, retransmits bool) bool {
	t := &c.turn
	switch {
	case t.holder != vacant:
		return false
	case !c.callersRead || c.calls.alone != x || c.calls.pending[x.xid] != x:
		c.startReader()
		return false
	}
	t.holder, t.since, t.done = byCaller, c.calls.began, ctx.Done()
	if t.urgent = t.done != nil || retransmits; t.urgent {
		c.startWatch()
	}
	return true
}

func (c *conn) startWatch() {
	switch t := &c.turn; {
	case t.watching:
	case c.closed.Load():
		if t.holder == vacant {
			c.startReader() // finds the connection closed, and frees its buffers
		}
	case t.watch == nil:
		t.watching, t.watch = true, time.AfterFunc(watchInterval, c.tick)
	default:
		t.watching = true
		t.watch.Reset(c.nextTick())
	}
}

// nextTick slows the watch down on a busy machine, unless calls have overlapped.
// There each tick wakes threads that queue for a processor ahead of the one with
// the call, and the kernel would not keep to a millisecond anyway.
func (c *conn) nextTick() time.Duration {
	if !c.shared.Load() && machineIsBusy() {
		return busyWatchInterval
	}
	return watchInterval
}

func (c *conn) stopWatch() {
	if t := &c.turn; t.watching {
		t.watch.Stop()
		t.watching = false
		c.startWatch()
	}
}

func (c *conn) tick() {
	c.mu.Lock()
	t := &c.turn
	t.watching = false
	age := now() - t.since
	switch {
	case t.holder == vacant && age >= maxVacancy:
		if t.pace != nil {
			t.pace.markSlow()
		}
		t.holder = byReader
		c.mu.Unlock()
		c.read()
		return
	case t.holder == vacant:
		c.startWatch()
	case t.holder == byCaller && t.urgent:
		if t.direct == nil && age >= callerPatience || isClosed(t.done) {
			c.interrupt()
		}
		c.startWatch()
	}
	c.mu.Unlock()
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}

// interrupt makes the holder's read fail. Only native sockets are interrupted,
// and their deadlines fail only once they are closed.
func (c *conn) interrupt() {
	c.turn.interrupted = true
	_ = c.socket.SetReadDeadline(time.Unix(1, 0))
}

func (c *conn) clearInterrupt() {
	if c.turn.interrupted {
		c.turn.interrupted = false
		_ = c.socket.SetReadDeadline(time.Time{})
	}
}

func (c *conn) interruptedBy(err error) bool {
	return c.turn.interrupted && errors.Is(err, os.ErrDeadlineExceeded)
}
