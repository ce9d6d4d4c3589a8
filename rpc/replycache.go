package rpc

import (
	"errors"
	"hash/maphash"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/record"
)

const (
	cacheLifetime = 2 * time.Minute
	chunkSpan     = cacheLifetime / 8 // for how long a chunk is added to
	maxSmallReply = 512
	maxCacheChunk = 256 << 10
	entryOverhead = 80 // bytes that an entry takes in the index and in its chunk
)

// replyDropped stands for the reply of a call that has a tombstone. No reply is
// this short.
var replyDropped = []byte{0}

// A cacheKey identifies a call: its XID, and a keyed hash of the peer's address,
// the caller's identity, the procedure and all of the arguments.
type cacheKey struct {
	sum uint64
	xid uint32
}

// A cacheEntry locates a reply. Its zero value is a call in progress.
type cacheEntry struct {
	chunk      uint32 // counted from 1
	start, end uint32
}

// A cacheChunk holds replies of about the same age, which are dropped together.
type cacheChunk struct {
	replies []byte
	keys    []cacheKey
	began   time.Duration
}

func (c *cacheChunk) size() int { return len(c.replies) + entryOverhead*len(c.keys) }

func (c *cacheChunk) expires() time.Duration { return c.began + chunkSpan + cacheLifetime }

// A replyCache is the duplicate-request cache of RFC 1813, section 4.5. It has
// no pointers for each entry, and reuses its memory once it is full.
type replyCache struct {
	seed  maphash.Seed
	limit int

	mu      sync.Mutex
	entries map[cacheKey]cacheEntry
	ended   map[cacheKey]chan struct{} // for duplicates that wait on streams

	// Calls that change something tend to have small replies. They are kept apart,
	// so that bulk reads cannot push them out.
	small, large cacheQueue

	evicted tombstones // of the entries that went before their time
	warned  sync.Once
}

func newReplyCache(limit int) *replyCache {
	return &replyCache{seed: maphash.MakeSeed(), limit: limit, evicted: tombstones{slots: max(limit/32, 4)}}
}

func (c *conn) usesCache() bool {
	s := c.server
	return s.cache != nil && (c.datagrams || s.CacheStreams && c.stream.accepted && addrPort(c.nc.RemoteAddr()).IsValid())
}

func (rc *replyCache) key(c *conn, j *job, call *header.Call) cacheKey {
	id := struct {
		peer             [16]byte
		port, scope      uint32
		prog, vers, proc uint32
		flavor, level    uint32
		other, who, args uint64
		channel          uint64
	}{
		peer: j.to.peer, port: uint32(j.to.port), scope: j.to.scope,
		prog: call.Prog, vers: call.Vers, proc: call.Proc, flavor: call.Cred.Flavor, level: uint32(j.grant.Flavor),
		args: maphash.Bytes(rc.seed, j.grant.Args), channel: c.channelSum(rc.seed),
	}
	addr := j.to.addr
	if c.nc != nil {
		addr = c.nc.RemoteAddr()
	}
	if ap := addrPort(addr); ap.IsValid() {
		id.peer, id.port, id.other = ap.Addr().As16(), uint32(ap.Port()), maphash.String(rc.seed, ap.Addr().Zone())
	} else if addr != nil {
		id.other = maphash.String(rc.seed, addr.String())
	}
	if j.req != nil { // an Authenticator's credentials may differ between transmissions
		id.who = maphash.String(rc.seed, j.grant.Principal)
	} else if _, ids, ok := splitSysCred(call.Cred.Body); ok {
		id.who = maphash.Bytes(rc.seed, ids)
	}
	return cacheKey{maphash.Comparable(rc.seed, id), call.XID}
}

// replay deals with a call if it is a duplicate. If not, it marks the call as in
// progress, and remember must follow.
func (c *conn) replay(j *job, call *header.Call) bool {
	if selects(c.server.Idempotent, procKey{call.Prog, call.Vers, call.Proc}) {
		return false
	}
	rc := c.server.cache
	j.key = rc.key(c, j, call)
	reply, ended, known := rc.begin(j.key, !c.datagrams)
	switch {
	case !known:
		j.cached = true
	case ended != nil:
		// Nothing retransmits on a stream, and the first reply goes to the
		// connection that was lost.
		c.replayWhen(ended, *j)
	default:
		c.sendAnswer(c.reencode(j, reply))
	}
	return known
}

func (c *conn) replayWhen(ended <-chan struct{}, j job) {
	if !c.server.trySlot() {
		c.close(limitError("a repeated call must wait, and MaxCalls is reached"))
		return
	}
	c.mu.Lock()
	c.load.running++
	c.mu.Unlock()
	go func() {
		var p *packet
		select {
		case <-ended:
			if reply, known := c.server.cache.lookup(j.key); known {
				p = c.reencode(&j, reply)
			} else {
				c.close(errors.New("a repeated call waited for one that never ran"))
			}
		case <-c.ctx.Done():
		}
		c.finish(p, 0, false)
	}()
}

// reencode gives a stored reply the verifier and wrapping of this transmission.
func (c *conn) reencode(j *job, stored []byte) *packet {
	if len(stored) == len(replyDropped) {
		c.server.cache.warned.Do(func() {
			c.server.log().Warn("rpc: a repeated call got SYSTEM_ERR, as its reply had left the cache; raise ReplyCache, or list safe procedures in Idempotent")
		})
		stored = new(ErrSystem.reply()).Append(nil)
	}
	var r header.Reply
	if r.Parse(stored) != nil {
		return nil // in progress, or the handler was silent
	}
	body := Raw(r.Body)
	p, _ := c.encodeReply(j, &r, &body) // on failure, silence is better than a second run
	return p
}

// remember stores the reply in p, or silence if p is nil.
func (c *conn) remember(j *job, p *packet) {
	if !j.cached {
		return
	}
	j.cached = false
	var reply []byte
	if p != nil {
		p.flatten()
		reply = p.head[record.MarkSize:]
	}
	c.server.cache.end(j.key, reply, now())
}

// begin returns a copy of the reply to a known call. If that call is in progress
// and the caller wants to wait, it returns a channel instead.
func (rc *replyCache) begin(key cacheKey, wait bool) (reply []byte, ended chan struct{}, known bool) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	e, known := rc.entries[key]
	switch {
	case !known && rc.evicted.has(key):
		return replyDropped, nil, true
	case !known:
		if rc.entries == nil {
			rc.entries, rc.ended = map[cacheKey]cacheEntry{}, map[cacheKey]chan struct{}{}
		}
		rc.entries[key] = cacheEntry{}
	case e.chunk == 0 && wait:
		if rc.ended[key] == nil {
			rc.ended[key] = make(chan struct{})
		}
		ended = rc.ended[key]
	}
	return rc.reply(e), ended, known
}

func (rc *replyCache) lookup(key cacheKey) (reply []byte, known bool) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	e, known := rc.entries[key]
	if !known && rc.evicted.has(key) {
		return replyDropped, true
	}
	return rc.reply(e), known
}

func (rc *replyCache) reply(e cacheEntry) []byte {
	if e.chunk == 0 {
		return nil
	}
	q := rc.queueFor(int(e.end - e.start))
	return append([]byte(nil), q.chunks[e.chunk-q.dropped-1].replies[e.start:e.end]...)
}

func (rc *replyCache) queueFor(size int) *cacheQueue {
	if size > maxSmallReply {
		return &rc.large
	}
	return &rc.small
}

func (rc *replyCache) end(key cacheKey, reply []byte, t time.Duration) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	q := rc.queueFor(len(reply))
	chunk := q.newest(t, min(maxCacheChunk, rc.limit/8))
	start := len(chunk.replies)
	chunk.replies, chunk.keys = append(chunk.replies, reply...), append(chunk.keys, key)
	rc.entries[key] = cacheEntry{q.dropped + uint32(len(q.chunks)), uint32(start), uint32(len(chunk.replies))}
	for q.size += len(reply) + entryOverhead; rc.small.size+rc.large.size > rc.limit; {
		if q = &rc.small; rc.large.size > q.size {
			q = &rc.large
		}
		for _, key := range q.chunks[0].keys {
			rc.evicted.add(key, t, q.chunks[0].expires())
		}
		q.dropOldest(rc.entries)
	}
	rc.wakeDuplicates(key)
}

// forget undoes begin.
func (rc *replyCache) forget(key cacheKey) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	delete(rc.entries, key)
	rc.wakeDuplicates(key)
}

func (rc *replyCache) wakeDuplicates(key cacheKey) {
	if ended := rc.ended[key]; ended != nil {
		close(ended)
		delete(rc.ended, key)
	}
}

// expire drops what is too old at time t, and reports whether anything is left.
func (rc *replyCache) expire(t time.Duration) (left bool) {
	rc.mu.Lock()
	defer rc.mu.Unlock()
	for _, q := range []*cacheQueue{&rc.small, &rc.large} {
		for len(q.chunks) > 0 && t > q.chunks[0].expires() {
			q.dropOldest(rc.entries)
		}
	}
	rc.evicted.expire(t)
	if len(rc.entries) == 0 {
		rc.entries, rc.small, rc.large = nil, cacheQueue{}, cacheQueue{} // a map never shrinks
	}
	return rc.entries != nil || !rc.evicted.empty()
}

// A cacheQueue holds replies in the order of their age.
type cacheQueue struct {
	chunks  []*cacheChunk // oldest first
	dropped uint32        // how many came before those
	size    int
	spare   *cacheChunk
}

// newest returns the chunk to add to at time t.
func (q *cacheQueue) newest(t time.Duration, full int) *cacheChunk {
	var last cacheChunk
	if n := len(q.chunks); n > 0 {
		if last = *q.chunks[n-1]; last.size() < full && t-last.began < chunkSpan {
			return q.chunks[n-1]
		}
	}
	c := q.spare
	if c == nil { // expect the traffic to go on as it was
		c = &cacheChunk{replies: make([]byte, 0, min(len(last.replies), 2*full)), keys: make([]cacheKey, 0, len(last.keys))}
	}
	c.began, q.spare, q.chunks = t, nil, append(q.chunks, c)
	return c
}

func (q *cacheQueue) dropOldest(entries map[cacheKey]cacheEntry) {
	c := q.chunks[0]
	for _, key := range c.keys {
		delete(entries, key)
	}
	q.chunks[0] = nil
	q.chunks, q.dropped, q.size = q.chunks[1:], q.dropped+1, q.size-c.size()
	if cap(c.replies) <= 2*maxCacheChunk {
		c.replies, c.keys, q.spare = c.replies[:0], c.keys[:0], c
	}
}
