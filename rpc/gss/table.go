package gss

import (
	"crypto/rand"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/rpc/gss/internal/krb5"
)

const (
	evictionSample = 16      // contexts that are looked at for each new one
	maxRemembered  = 1 << 16 // tokens in each of two generations
)

// A handle names a context. It is random, and every call signs it, so no
// recorded call is valid in a context that was set up later, even from a
// replayed token and after a restart.
type handle [16]byte

// A serverContext is a server's side of one context.
type serverContext struct {
	*krb5.Acceptance
	handle  handle
	history history
	created time.Time
	used    atomic.Int64 // the time of the last call in Unix milliseconds, or 0
}

func (c *serverContext) touch(now time.Time) {
	if t := now.UnixMilli(); c.used.Load() != t {
		c.used.Store(t)
	}
}

func (c *serverContext) lastActive() int64 { return max(c.used.Load(), c.created.UnixMilli()) }

// A table holds a server's contexts, and remembers the tokens that made them.
type table struct {
	limit int
	span  time.Duration // in which a token is valid

	mu            sync.RWMutex
	contexts      map[handle]*serverContext
	recent, older map[[16]byte]handle // by the token's ID
	began         time.Time           // of recent
}

func (t *table) init(limit int, span time.Duration) {
	t.limit, t.span, t.contexts = limit, span, map[handle]*serverContext{}
}

func (t *table) find(name []byte) *serverContext {
	if len(name) != len(handle{}) {
		return nil
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.contexts[handle(name)]
}

func (t *table) remove(c *serverContext) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.contexts, c.handle)
}

// add makes a context. A token that comes again is a retransmission while its
// context is unused, and a replay after that.
func (t *table) add(a *krb5.Acceptance, now time.Time) (*serverContext, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, generation := range []map[[16]byte]handle{t.recent, t.older} {
		if name, seen := generation[a.ID]; seen {
			if c := t.contexts[name]; c != nil && c.used.Load() == 0 {
				return c, nil
			}
			return nil, krb5.ErrReplay
		}
	}
	if t.recent == nil || now.Sub(t.began) > t.span || len(t.recent) >= maxRemembered {
		t.recent, t.older, t.began = map[[16]byte]handle{}, t.recent, now
	}
	t.makeRoom(now)
	c := &serverContext{Acceptance: a, created: now}
	rand.Read(c.handle[:])
	t.contexts[c.handle], t.recent[a.ID] = c, c.handle
	return c, nil
}

// makeRoom drops the expired contexts of a random sample and, if the table is
// still full, the one among them that has been unused for longest.
func (t *table) makeRoom(now time.Time) {
	var idlest *serverContext
	left := evictionSample
	for _, c := range t.contexts {
		if now.After(c.Expires) {
			delete(t.contexts, c.handle)
		} else if idlest == nil || c.lastActive() < idlest.lastActive() {
			idlest = c
		}
		if left--; left == 0 {
			break
		}
	}
	if len(t.contexts) >= t.limit {
		delete(t.contexts, idlest.handle)
	}
}
