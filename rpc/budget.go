package rpc

import (
	"cmp"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/oncrpc/oncrpc/internal/bufpool"
	"github.com/oncrpc/oncrpc/internal/record"
)

// A budget counts the memory that peers make a server hold, or have been promised.
//
// When it is short, the smallest claims go first, so that peers who announce huge
// calls cannot keep ordinary ones out. The oldest claim may overdraw it, so that
// none starves and half-read calls cannot deadlock.
type budget struct {
	server    *Server
	limit     int
	contested atomic.Bool  // there are claims
	parked    atomic.Int64 // what calls read past the limits hold; at most limit again
	expected  atomic.Int64 // of the large replies that running handlers will probably give

	mu        sync.Mutex
	used      int
	claims    []*claim // oldest first
	overdrawn *streamWire
}

// A claim is a stream that waits for more memory.
type claim struct {
	wire    *streamWire
	more    int
	granted chan struct{}
}

// add counts memory that is already in use, or gives some back.
func (b *budget) add(n int) {
	if n == 0 {
		return
	}
	b.mu.Lock()
	b.used += n
	b.grant()
	over := b.used > b.limit
	b.mu.Unlock()
	if over {
		b.server.sweepWithin(pressureTimeout / 4)
	}
}

// addLarge counts the arguments of a large call, and returns what it counted.
func (b *budget) addLarge(size int) int {
	if size <= record.ReadSize {
		return 0
	}
	b.add(size)
	return size
}

// needsBudget reports whether a buffer is larger than the one that every
// connection may have. Small calls never wait.
func needsBudget(size int) bool { return size > bufpool.Size(record.ReadSize) }

// reserve waits until w may use size bytes for input, in all.
func (b *budget) reserve(w *streamWire, size int) (waited bool, err error) {
	more := size - int(w.charged.Load())
	if more == 0 {
		return false, nil
	}
	b.mu.Lock()
	if more < 0 && b.overdrawn == w {
		b.overdrawn = nil
	}
	if more < 0 || b.used+more <= b.limit || b.overdrawn == w {
		b.charge(w, more)
		b.grant()
		b.mu.Unlock()
		return false, nil
	}
	c := &claim{w, more, make(chan struct{})}
	b.claims = append(b.claims, c)
	b.grant()
	b.mu.Unlock()
	b.server.sweepWithin(pressureTimeout / 4)
	select {
	case <-c.granted:
		return true, nil
	case <-w.conn.ctx.Done():
		b.mu.Lock()
		defer b.mu.Unlock()
		b.drop(c)
		return true, net.ErrClosed
	}
}

// release takes back all that reserve gave to w.
func (b *budget) release(w *streamWire) {
	_, _ = b.reserve(w, 0) // only growth can fail
}

func (b *budget) charge(w *streamWire, n int) {
	b.used += n
	w.charged.Add(int64(n))
}

func (b *budget) drop(c *claim) {
	b.claims = slices.DeleteFunc(b.claims, func(other *claim) bool { return other == c })
	b.contested.Store(len(b.claims) > 0)
}

// grant meets the claims that it can. b.mu is held.
func (b *budget) grant() {
	for len(b.claims) > 0 {
		c := slices.MinFunc(b.claims, func(x, y *claim) int { return cmp.Compare(x.more, y.more) })
		if b.used+c.more > b.limit {
			if b.overdrawn != nil || b.used > b.limit {
				b.contested.Store(true)
				return
			}
			c = b.claims[0]
			b.overdrawn = c.wire
		}
		b.charge(c.wire, c.more)
		b.drop(c)
		close(c.granted)
	}
}

func (b *budget) exhausted() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used > b.limit || len(b.claims) > 0
}

// overbooked reports whether the expected replies would pass the limit.
func (b *budget) overbooked() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return int64(b.used)+b.expected.Load() > int64(b.limit)
}

// chargeBacklog counts the replies that wait for a peer. c.mu is held.
func (c *conn) chargeBacklog(size int) {
	if c.stream != nil && c.stream.accepted {
		c.server.memory.add(size - c.out.charged)
		c.out.charged = size
	}
}
