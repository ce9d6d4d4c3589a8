package rpc

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/internal/record"
)

// A sender writes its own message, and those that others queue meanwhile go out
// together in the next write. A sender never blocks in a write: what the socket
// will not take at once is left to a goroutine. So contexts need no deadlines on
// the socket, and a record that has been begun is always finished.
const (
	maxMerged  = 1 << 10                // smaller messages are copied into one packet
	maxHeld    = record.ReadSize        // bytes held back for a batch
	maxHold    = 200 * time.Microsecond // and for how long
	senderRuns = 2                      // writes by a sender before it leaves the rest to a goroutine
)

type sendMode uint8

const (
	sendNow        sendMode = iota
	sendWithOthers          // let runnable goroutines add their messages first
	sendLater               // the reader flushes before it waits for input
)

type outbox struct {
	limit    int
	queue    []*packet
	batch    []*packet // being written; the flusher owns it
	flushing bool
	holding  atomic.Bool   // the queue has messages and no flusher
	heldAt   time.Duration // since when
	stalled  time.Duration // when the flusher last made progress, if it is blocked
	replies  int           // bytes of the backlog
	charged  int           // to the server's memory budget

	// Offsets in the connection's output.
	queued  int64
	written int64
	exposed int64 // the peer cannot have seen anything past this
}

func (o *outbox) backlog() int { return int(o.queued - o.written) }
func (o *outbox) full() bool   { return o.flushing && o.backlog() >= o.limit }

// owesTooMuch reports whether incoming calls must wait. Only replies count, or two
// ends that flood each other with calls would both stop reading.
func (o *outbox) owesTooMuch() bool { return o.flushing && o.replies >= o.limit }

// waitForRoom is the back-pressure on calls. It frees p if it fails. c.mu is held.
func (c *conn) waitForRoom(ctx context.Context, p *packet) error {
	room := !c.out.full() || c.waitUntil(ctx.Done(), func() bool { return !c.out.full() })
	if room && c.err == nil {
		return nil
	}
	p.free()
	if c.err != nil {
		return c.err
	}
	return ctx.Err()
}

// send takes over p and returns the offset of its end. c.mu is held before and
// after, but not throughout.
func (c *conn) send(p *packet, mode sendMode) (end int64) {
	o := &c.out
	if p.borrows() && (o.flushing || !c.native) {
		c.mu.Unlock()
		p.own()
		c.mu.Lock()
	}
	if p.borrows() {
		mode = sendNow
	}
	o.queued += int64(p.size())
	end = o.queued
	if c.closed.Load() {
		p.free()
		return end
	}
	o.replies += p.replies
	o.add(p, !c.datagrams)
	switch {
	case o.full():
		c.chargeBacklog(o.backlog()) // the flusher may be blocked
	case o.flushing:
	case mode == sendLater && o.hold(c.load.lastActive):
	default:
		c.runFlush(mode == sendWithOthers)
	}
	return end
}

func (o *outbox) add(p *packet, merge bool) {
	if n := len(o.queue); n > 0 && merge && p.size() <= maxMerged {
		if last := o.queue[n-1]; last.tail == nil && len(last.head) < maxHeld {
			p.flatten()
			last.head = append(last.head, p.head...)
			last.replies += p.replies
			p.free()
			return
		}
	}
	o.queue = append(o.queue, p)
}

// hold reports whether the queue may wait for more at time t.
func (o *outbox) hold(t time.Duration) bool {
	if !o.holding.Load() {
		o.holding.Store(true)
		o.heldAt = t
	}
	return o.backlog() < maxHeld && t-o.heldAt < maxHold
}

// flush starts writing whatever is being held back.
func (c *conn) flush() {
	c.mu.Lock()
	c.flushLocked()
	c.mu.Unlock()
}

func (c *conn) flushLocked() {
	if c.out.holding.Load() {
		c.runFlush(false)
	}
}

// runFlush makes the calling goroutine the flusher for as long as it need not
// wait. c.mu is held before and after.
func (c *conn) runFlush(yield bool) {
	o := &c.out
	o.flushing = true
	o.holding.Store(false)
	if c.native {
		if yield {
			c.mu.Unlock()
			runtime.Gosched()
			c.mu.Lock()
		}
		for range senderRuns {
			if !c.writeBatch(false) {
				return
			}
			if len(o.batch) > 0 {
				break
			}
		}
	}
	go c.writer()
}

// drain is the flusher that may wait.
func (c *conn) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for more := true; more; more = c.writeBatch(true) {
		c.out.stalled = now()
		c.chargeBacklog(c.out.backlog())
	}
}

// writeBatch writes once. It reports whether more is left, and if not, ends the
// flusher's role. c.mu is held before and after.
func (c *conn) writeBatch(wait bool) (more bool) {
	o := &c.out
	if len(o.batch) == 0 {
		o.batch, o.queue = o.queue, o.batch
	}
	if !c.closed.Load() {
		o.exposed = o.queued
		c.mu.Unlock()
		n, err := c.wire.write(o.batch, wait)
		replies := o.advance(n)
		c.mu.Lock()
		o.written, o.replies = o.written+int64(n), o.replies-replies
		if c.native {
			o.exposed = o.written
		}
		if err != nil {
			c.mu.Unlock()
			c.close(&lostError{err})
			c.mu.Lock()
		}
	}
	if c.closed.Load() {
		o.batch, o.queue = nil, nil
	}
	if o.flushing = len(o.batch)+len(o.queue) > 0; !o.flushing {
		o.stalled = 0
		c.chargeBacklog(0)
	}
	c.changed.broadcast()
	return o.flushing
}

// advance drops n written bytes from the batch, and returns the size of the
// replies that this completes.
func (o *outbox) advance(n int) (replies int) {
	done := 0
	for _, p := range o.batch {
		step := min(n, p.size())
		p.sent, n = p.sent+step, n-step
		if p.size() > 0 {
			p.own()
		} else {
			replies, done = replies+p.replies, done+1
			p.free()
		}
	}
	o.batch = slices.Delete(o.batch, 0, done)
	return replies
}
