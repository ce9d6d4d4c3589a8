package rpc

import (
	"time"

	"github.com/oncrpc/oncrpc/internal/record"
)

// maxParked is how many calls a connection reads past its limits in order to
// reach the replies to its own calls.
const maxParked = 4096

// parkedCost is what a parked call of the given size counts for. Its goroutine
// counts too, and the budget has already counted a large one.
func parkedCost(size int) int64 { return int64(min(size, record.ReadSize)) + 8<<10 }

// load is the state of the calls that a connection serves.
type load struct {
	running    int
	expected   int64 // the size of the running calls' replies, where they are large
	waiting    int   // calls in admit
	waited     int   // calls that have left that line to run
	draining   bool  // no more calls are taken
	lastActive time.Duration
	leftAt     time.Duration // when the peer was found to have hung up behind unread input
}

// admit waits until a handler may run, and gives up the turn. Waiting with the
// turn is what stops the reading. With an error, reading tells whether the turn
// is still held. The call's reply is expected to have the given size.
func (c *conn) admit(p *pace, size int, expected int64) (began time.Duration, reading bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	reading = true
	largeReply := expected > 0
	if c.load.draining || c.load.waiting > 0 || !c.hasRoom(largeReply) || !c.server.trySlot() {
		if reading, err = c.waitForSlot(size, largeReply); err != nil {
			return 0, reading, err
		}
	}
	if (c.load.running > 0 || reading && c.turn.arrived > 1) && !c.shared.Load() {
		c.shared.Store(true)
	}
	c.load.running++
	c.expect(expected)
	began = now()
	c.load.lastActive = began
	switch {
	case !reading:
	case p.slow.Load() > 0:
		c.startReader()
	default:
		c.vacate(began)
		c.turn.pace = p
	}
	return began, false, nil
}

// expect counts a large reply that is to come, or takes it back.
func (c *conn) expect(size int64) {
	if size != 0 {
		c.load.expected += size
		c.server.memory.expected.Add(size)
	}
}

// hasRoom reports whether the connection may run another call. A reply cannot be
// refused once it exists, so while memory is short, calls that will probably have a
// large one run one by one.
func (c *conn) hasRoom(largeReply bool) bool {
	if largeReply && c.stream != nil && c.load.expected > 0 && c.server.memory.overbooked() {
		return false
	}
	return !c.out.owesTooMuch() && (c.datagrams || c.load.running < orDefault(c.server.MaxCallsPerConn, defaultMaxCallsPerConn))
}

func (s *Server) trySlot() bool {
	select {
	case s.slots <- struct{}{}:
		return true
	default:
		return false
	}
}

// waitForSlot lets the calls that wait go in the order of their arrival.
func (c *conn) waitForSlot(size int, largeReply bool) (reading bool, err error) {
	var patience <-chan time.Time // the running calls may be waiting for this one
	if largeReply {
		patience = time.After(pressureTimeout)
	}
	var parked int64
	place := c.load.waited + c.load.waiting
	c.load.waiting++
	defer func() {
		c.load.waiting--
		c.server.memory.parked.Add(-parked)
		c.changed.broadcast()
	}()
	c.flushLocked()
	for reading = true; ; {
		if c.load.draining || c.closed.Load() {
			return reading, ErrNoReply
		}
		if reading && len(c.calls.pending) > 0 {
			// The running handlers may be waiting for replies behind this call.
			parked = parkedCost(size)
			if m := &c.server.memory; m.parked.Add(parked) > int64(m.limit) || c.load.waiting > maxParked {
				return true, limitError("too many calls wait while callbacks are unanswered")
			}
			c.startReader()
			reading = false
		}
		var slots chan<- struct{}
		if place == c.load.waited && c.hasRoom(largeReply) {
			slots = c.server.slots
		}
		changed := c.changed.wait()
		c.mu.Unlock()
		select {
		case <-changed:
			c.mu.Lock()
		case <-patience:
			c.mu.Lock()
			largeReply = false
		case slots <- struct{}{}:
			if c.mu.Lock(); c.hasRoom(largeReply) && !c.load.draining {
				c.load.waited++
				return reading, nil
			}
			<-c.server.slots
		}
	}
}

// finish sends a handler's reply, if any. It reports whether the goroutine has
// taken the turn again, which it may if it canRead.
func (c *conn) finish(p *packet, expected int64, canRead bool) (reading bool) {
	<-c.server.slots
	c.mu.Lock()
	defer c.mu.Unlock()
	mode := sendNow
	if reading = canRead && c.retake(); reading {
		mode = sendLater
	} else {
		c.load.lastActive = now()
	}
	if p != nil {
		c.send(p, mode)
	}
	c.load.running--
	c.expect(-expected)
	if c.load.waiting > 0 || c.load.draining {
		c.changed.broadcast()
	}
	return reading
}

// finishCalls takes no more calls, and waits until the replies to the running
// ones are written.
func (c *conn) finishCalls() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.load.draining = true
	c.changed.broadcast()
	c.waitUntil(nil, func() bool {
		c.flushLocked()
		return c.load.running == 0 && !c.out.flushing
	})
}
