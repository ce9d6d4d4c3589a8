package rpc

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	slowRun           = 50 * time.Microsecond
	quickRunsToInline = 8
	quickRunsToTrust  = 64
	// The same after a long run on a connection whose calls overlap, where it may
	// have held up others.
	quickRunsToRedeem = 4096
)

// A pace is what a handler's past runs say about its next one. Quick runs count
// both numbers down.
type pace struct {
	// While slow is positive, the turn is passed on before the handler runs,
	// without waiting for the watch.
	slow atomic.Int32
	// While doubted is positive, a second thread is woken before it runs.
	doubted atomic.Int32
}

func (p *pace) note(took time.Duration, shared bool) {
	switch doubted := p.doubted.Load(); {
	case took >= watchInterval && shared:
		p.doubted.Store(quickRunsToRedeem)
	case took >= watchInterval:
		p.doubted.Store(max(doubted, quickRunsToTrust))
	case doubted > 0:
		p.doubted.Add(-1)
	}
	if took >= slowRun {
		p.markSlow()
	} else if p.slow.Load() > 0 {
		p.slow.Add(-1)
	}
}

func (p *pace) markSlow() { p.slow.Store(quickRunsToInline) }

// wakeSecondThread makes sure that the watch can fire while a handler computes.
// The thread that woke for a call was the one that minded Go's timers, and no
// other takes that over until the scheduler has a reason to start one, or 10 ms
// have passed. The caller holds the turn.
func (c *conn) wakeSecondThread(p *pace) {
	if c.turn.slept && p.doubted.Load() > 0 && p.slow.Load() <= 0 {
		c.turn.slept = false
		runtime.Gosched()
	}
}
