package rpc

import (
	"cmp"
	"errors"
	"time"
)

const (
	// Under memory pressure, a peer that holds some and stalls for this long is
	// dropped.
	pressureTimeout = time.Second
	// A connection is displaced by a new one only after this long without calls.
	minDisplacedIdle = time.Second
)

var (
	errIdle    = errors.New("no call within IdleTimeout")
	errStalled = errors.New("the peer stalled for PeerTimeout")
)

// A limitError is a limit that the operator may want to raise.
type limitError string

func (e limitError) Error() string { return string(e) }

func (s *Server) sweepInterval() time.Duration {
	return min(orDefault(s.IdleTimeout, defaultIdleTimeout), orDefault(s.PeerTimeout, defaultPeerTimeout), 4*chunkSpan) / 4
}

// sweepWithin sees to it that sweep runs no later than after d. One timer for
// the whole server keeps deadlines off the path of every call.
func (s *Server) sweepWithin(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch at := now() + d; {
	case s.ctx.Err() != nil:
	case s.sweeper == nil:
		s.sweepAt, s.sweeper = at, time.AfterFunc(d, s.sweep)
	case s.sweepAt == 0 || at < s.sweepAt:
		s.sweepAt = at
		s.sweeper.Reset(d)
	}
}

func (s *Server) stopSweeping() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sweeper != nil {
		s.sweeper.Stop()
	}
}

// sweep closes the connections that have timed out.
func (s *Server) sweep() {
	s.mu.Lock()
	s.sweepAt = 0
	s.mu.Unlock()
	t, pressure, conns := now(), s.memory.exhausted(), s.connections()
	for _, c := range conns {
		switch idle, stalled, holds := c.status(t); {
		case stalled > orDefault(s.PeerTimeout, defaultPeerTimeout):
			go c.close(errStalled)
		case stalled > pressureTimeout && holds && pressure:
			go c.close(limitError("the peer stalled while MaxBuffered was reached"))
		case stalled == 0 && idle > orDefault(s.IdleTimeout, defaultIdleTimeout) && s.IdleTimeout >= 0:
			go c.close(errIdle)
		case c.orphanedFor(t) > orDefault(s.PeerTimeout, defaultPeerTimeout):
			c.cancelOrphans()
		}
	}
	cached := s.cache != nil && s.cache.expire(t)
	if pressure {
		s.sweepWithin(pressureTimeout / 4)
	}
	if len(conns) > 0 || cached {
		s.sweepWithin(s.sweepInterval())
	}
}

// status tells how long a stream has been without calls, how long it has been
// waiting for its peer to go on, and whether it holds memory of the budget.
func (c *conn) status(t time.Duration) (idle, stalled time.Duration, holds bool) {
	if c.stream == nil {
		return 0, 0, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, since := range []time.Duration{c.out.stalled, time.Duration(c.stream.stalled.Load())} {
		if since != 0 {
			stalled = max(stalled, t-since)
		}
	}
	holds = c.out.charged > 0 || c.stream.charged.Load() > 0
	if c.load.running+c.load.waiting+len(c.calls.pending) == 0 && !holds {
		idle = t - max(c.load.lastActive, c.calls.began, c.oneWay.at)
	}
	return idle, stalled, holds
}

// orphanedFor tells how long a stream's handlers have stood still since its peer
// left, if the limits keep the reader from finding that out.
func (c *conn) orphanedFor(t time.Duration) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	l := &c.load
	if c.stream == nil || l.waiting == 0 || l.running == 0 || c.ctx.Err() != nil || !hasHungUp(c.transport()) {
		return 0
	}
	l.leftAt = cmp.Or(l.leftAt, t)
	return t - max(l.leftAt, l.lastActive)
}

// displaceIdle closes the connection that has been idle for longest, if any.
func (s *Server) displaceIdle() bool {
	var oldest *conn
	t, longest := now(), minDisplacedIdle
	for _, c := range s.connections() {
		if idle, _, _ := c.status(t); idle > longest {
			oldest, longest = c, idle
		}
	}
	if oldest != nil {
		oldest.close(limitError("idle, and displaced at MaxConns or the limit of open files"))
	}
	return oldest != nil
}
