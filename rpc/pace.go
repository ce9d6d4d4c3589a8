package rpc

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/internal/record"
)

const (
	slowRun           = 50 * time.Microsecond
	backToBack        = 100 * time.Microsecond
	quickRunsToInline = 8
	quickRunsToTrust  = 64
)

// A pace is what a handler's past runs say about its next one. Quick runs count
// slow and doubted down.
type pace struct {
	// While slow is positive, the turn is passed on before the handler runs,
	// without waiting for the watch.
	slow atomic.Int32
	// While doubted is positive, it is new or has lately run long.
	doubted atomic.Int32
	// reply is the size to expect of its reply, if that is large.
	reply atomic.Int64
}

func (p *pace) note(took time.Duration) {
	if took >= watchInterval {
		p.doubted.Store(quickRunsToTrust)
	} else if p.doubted.Load() > 0 {
		p.doubted.Add(-1)
	}
	if took >= slowRun {
		p.markSlow()
	} else if p.slow.Load() > 0 {
		p.slow.Add(-1)
	}
}

// noteReply follows large replies at once, and forgets them slowly.
func (p *pace) noteReply(size int) {
	old := p.reply.Load()
	expected := max(int64(size), old-old/16)
	if expected <= record.ReadSize {
		expected = 0
	}
	if expected != old {
		p.reply.Store(expected)
	}
}

func (p *pace) markSlow() { p.slow.Store(quickRunsToInline) }

// wakeSecondThread makes sure that the watch can fire while a handler computes.
// The thread that woke for a call was the one that minded Go's timers, and no
// other takes that over until the scheduler has a reason to start one, or 10 ms
// have passed. The caller holds the turn.
//
// Waking costs a third of a quick round trip. So it is left out while a trusted
// handler's calls come back to back on a connection where none have overlapped.
func (c *conn) wakeSecondThread(p *pace) {
	if c.turn.slept && p.slow.Load() <= 0 && (c.shared.Load() || p.doubted.Load() > 0 || c.sinceLastCall() > backToBack) {
		c.turn.slept = false
		runtime.Gosched()
	}
}

func (c *conn) sinceLastCall() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return now() - c.load.lastActive
}
