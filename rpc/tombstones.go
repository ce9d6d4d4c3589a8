package rpc

import "time"

// tombstones remember that calls have run, after a full cache has dropped their
// replies. Each takes one word, so they reach much further back.
//
// They are two hash tables. When the newer is full it takes the place of the older.
type tombstones struct {
	slots  int // of each table
	tables [2]tombstoneTable
}

// A tombstoneTable is a set of fingerprints with linear probing. Zero is a free slot.
type tombstoneTable struct {
	slots       []uint64
	used        int
	first, last time.Duration // when it was added to
}

func (k cacheKey) fingerprint() uint64 {
	const odd = 0x9e3779b97f4a7c15 // spreads the XID over all bits
	return max(k.sum^uint64(k.xid)*odd, 1)
}

// find returns the slot that has f, or else the free one for it.
func (t *tombstoneTable) find(f uint64) *uint64 {
	i := int(f >> 32 * uint64(len(t.slots)) >> 32)
	for t.slots[i] != 0 && t.slots[i] != f {
		if i++; i == len(t.slots) {
			i = 0
		}
	}
	return &t.slots[i]
}

func (ts *tombstones) has(key cacheKey) bool {
	for i := range ts.tables {
		if t := &ts.tables[i]; t.used > 0 && *t.find(key.fingerprint()) != 0 {
			return true
		}
	}
	return false
}

func (ts *tombstones) add(key cacheKey, at time.Duration) {
	t := &ts.tables[0]
	if t.used > 0 && (t.used >= ts.slots*3/4 || at-t.first > cacheLifetime) {
		spare := ts.tables[1].slots
		clear(spare)
		ts.tables[1], *t = *t, tombstoneTable{slots: spare}
	}
	if t.slots == nil {
		t.slots = make([]uint64, ts.slots)
	}
	if t.used == 0 {
		t.first = at
	}
	*t.find(key.fingerprint()) = key.fingerprint()
	t.used, t.last = t.used+1, at
}

func (ts *tombstones) expire(at time.Duration) {
	for i := range ts.tables {
		if t := &ts.tables[i]; at-t.last > cacheLifetime {
			*t = tombstoneTable{}
		}
	}
}
