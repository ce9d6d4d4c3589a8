package rpc

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
)

func TestReplyCacheKey(t *testing.T) {
	forEach(t, datagrams, func(t *testing.T, network string) {
		s := new(Server)
		countRuns(s)
		addr := serve(t, s, network)
		p, other := dialRaw(t, "udp", addr), dialRaw(t, "udp", addr)
		long := func(last uint32) []byte { return rawCall(1, custom.Num, append(make([]uint32, 500), last)...) }
		user := func(uid uint32) []byte {
			return words(1, 0, 2, testProg, 1, custom.Num, 1, 20, 0, 0, uid, 0, 0, 0, 0, 0)
		}
		for range 2 { // the second round is all duplicates
			for i, msg := range [][]byte{rawCall(1, custom.Num, 0), rawCall(2, custom.Num, 0), long(0), long(1), user(1), user(2)} {
				xid, _, _ := header.Peek(msg)
				p.send(msg)
				p.expect(rawReply(xid, uint32(i+1)))
			}
			other.send(rawCall(1, custom.Num, 0))
			other.expect(rawReply(1, 7))
			p.send(rawCall(1, double.Num, 0))
			p.expect(rawReply(1, 0))
		}
	})
}

func TestReplyCacheKnowsCallsInProgress(t *testing.T) {
	s := new(Server)
	g, p := newGate(s), dialRaw(t, "udp", serve(t, s, "udp"))
	for range 5 {
		p.send(rawCall(1, custom.Num, 7))
	}
	p.send(rawCall(2, null.Num))
	p.expect(rawReply(2))
	close(g.open)
	p.expect(rawReply(1, 7))
	if len(g.entered) != 1 {
		t.Errorf("%d runs", len(g.entered))
	}
}

func TestReplyCacheForgetsCallsThatNeverRan(t *testing.T) {
	s := &Server{MaxCalls: 1, CacheStreams: true}
	g, addr := newGate(s), serve(t, s, "tcp")
	dialRaw(t, "tcp", addr).send(rawCall(1, custom.Num, 0))
	<-g.entered
	dialRaw(t, "tcp", addr).send(rawCall(2, custom.Num, 0))
	entries := func(n int) func() bool {
		return func() bool {
			s.cache.mu.Lock()
			defer s.cache.mu.Unlock()
			return len(s.cache.entries) == n
		}
	}
	eventually(t, "the second call waits", entries(2))
	for _, c := range s.connections() {
		c.close(errStalled)
	}
	eventually(t, "it is forgotten", entries(1))
}

func TestFullReplyCacheRunsNoCallTwice(t *testing.T) {
	const calls = 1000 // the cache holds under 600 replies
	var log logBook
	s := &Server{ReplyCache: 64_000, Logger: log.logger()}
	countRuns(s)
	p := dialRaw(t, "udp", serve(t, s, "udp"))
	for xid := range uint32(calls) {
		p.send(rawCall(xid, custom.Num, 0))
		p.expect(rawReply(xid, xid+1))
	}
	for xid := range uint32(300) {
		p.send(rawCall(xid, custom.Num, 0))
		p.expect(words(xid, 1, 0, 0, 0, uint32(ErrSystem)))
	}
	p.send(rawCall(0, custom.Num, 1)) // another call with an old XID
	p.expect(rawReply(0, calls+1))
	if n := strings.Count(log.String(), "raise ReplyCache"); n != 1 {
		t.Errorf("%d warnings", n)
	}
}

func TestIdempotentProceduresBypassTheReplyCache(t *testing.T) {
	s := &Server{Idempotent: []Selector{custom}}
	countRuns(s)
	p := dialRaw(t, "udp", serve(t, s, "udp"))
	for i := range uint32(2) {
		p.send(rawCall(1, custom.Num, 0))
		p.expect(rawReply(1, i+1))
	}
}

func TestTombstones(t *testing.T) {
	const slots, n = 1000, 10_000
	ts := tombstones{slots: slots}
	for xid := range uint32(n) {
		if ts.has(cacheKey{7, xid}) {
			t.Fatalf("call %d is known in advance", xid)
		}
		ts.add(cacheKey{7, xid}, time.Second, now()+cacheLifetime)
		if oldest := max(xid, slots*3/4) - slots*3/4; !ts.has(cacheKey{7, oldest}) {
			t.Fatalf("call %d is forgotten at call %d", oldest, xid)
		}
	}
	if ts.expire(cacheLifetime); !ts.has(cacheKey{7, n - 1}) {
		t.Error("a tombstone has expired early")
	}
	if ts.expire(2 * cacheLifetime); ts.tables[0].slots != nil || ts.tables[1].slots != nil {
		t.Error("expired tombstones keep their memory")
	}
}

func TestReplyCacheIsOff(t *testing.T) {
	for network, s := range map[string]*Server{"udp": {ReplyCache: -1}, "tcp": {}} {
		countRuns(s)
		p := dialRaw(t, network, serve(t, s, network))
		for i := range uint32(2) {
			p.send(rawCall(1, custom.Num, 0))
			p.expect(rawReply(1, i+1))
		}
	}
}

func TestReplyCacheIsBounded(t *testing.T) {
	const limit, n = 100_000, 10_000
	rc, running := newReplyCache(limit), cacheKey{sum: 1}
	rc.begin(running, false)
	for xid := range uint32(n) {
		rc.begin(cacheKey{xid: xid}, false)
		rc.end(cacheKey{xid: xid}, rawReply(xid), 0)
	}
	for xid := range uint32(n) { // these must not push out the small ones
		rc.begin(cacheKey{sum: 2, xid: xid}, false)
		rc.end(cacheKey{sum: 2, xid: xid}, make([]byte, 8000), 0)
	}
	size := func() int { return rc.small.size + rc.large.size }
	if size() > limit || len(rc.entries) > limit/entryOverhead {
		t.Errorf("%d entries take %d bytes", len(rc.entries), size())
	}
	rc.expire(cacheLifetime)
	for xid := uint32(n - 300); xid < n; xid++ {
		if got, _ := rc.lookup(cacheKey{xid: xid}); !slices.Equal(got, rawReply(xid)) {
			t.Fatalf("reply %d is %x", xid, got)
		}
	}
	rc.expire(2 * cacheLifetime)
	if _, _, known := rc.begin(running, false); !known || len(rc.entries) != 1 || size() != 0 {
		t.Errorf("%d entries of %d bytes are left", len(rc.entries), size())
	}
}

// A client that restarts may use an XID again. A full cache must not mistake its
// call for a duplicate for longer than any other would.
func TestTombstoneEndsWithItsEntry(t *testing.T) {
	rc, xid := newReplyCache(64_000), uint32(0)
	fill := func(at time.Duration, calls int) {
		for range calls {
			xid++
			rc.begin(cacheKey{7, xid}, false)
			rc.end(cacheKey{7, xid}, rawReply(xid), at)
		}
		rc.expire(at)
	}
	born := now() - cacheLifetime*3/2
	fill(born, 1)
	fill(born+cacheLifetime*9/10, 1000)
	rc.expire(now())
	if _, known := rc.lookup(cacheKey{7, 1}); known {
		t.Error("a call is known after three minutes")
	}
	if reply, _ := rc.lookup(cacheKey{7, 2}); !slices.Equal(reply, replyDropped) {
		t.Errorf("a recent call has the reply %x", reply)
	}
}

func TestReplyCacheExpiresWithoutConnections(t *testing.T) {
	s := &Server{CacheStreams: true, PeerTimeout: time.Hour, IdleTimeout: time.Hour}
	defer s.Close()
	s.init()
	s.cache.begin(cacheKey{7, 1}, false)
	s.cache.end(cacheKey{7, 1}, rawReply(1), now())
	s.sweep()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sweepAt == 0 || s.sweepAt > now()+cacheLifetime {
		t.Errorf("the next sweep is at %v", s.sweepAt)
	}
}
