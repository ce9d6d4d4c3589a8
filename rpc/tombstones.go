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

// A slot has the fingerprint of a call, and in its low byte the time at which it
// expires. That byte wraps around only after the table is gone.
const (
	stampMask = 0xff
	stampUnit = 4 * time.Second
)

func stamp(t time.Duration) uint8 { return uint8(t / stampUnit) }

// A tombstoneTable is a hash table with linear probing. Zero is a free slot.
type tombstoneTable struct {
	slots       []uint64
	used        int
	first, last time.Duration // when it was added to
}

const odd = 0x9e3779b97f4a7c15 // a factor that spreads a number over all bits

func (k cacheKey) fingerprint() uint64 { return max(k.sum^uint64(k.xid)*odd, stampMask+1) &^ stampMask }

// find returns the slot that has key, or else the free one for it. The place does
// not follow from the fingerprint, so another call must match in both.
func (t *tombstoneTable) find(key cacheKey) *uint64 {
	f, place := key.fingerprint(), (key.sum+uint64(key.xid))*odd
	i := int(place >> 32 * uint64(len(t.slots)) >> 32)
	for t.slots[i] != 0 && t.slots[i]&^stampMask != f {
		if i++; i == len(t.slots) {
			i = 0
		}
	}
	return &t.slots[i]
}

func (ts *tombstones) has(key cacheKey) bool {
	for i := range ts.tables {
		if t := &ts.tables[i]; t.used > 0 {
			if slot := *t.find(key); slot != 0 && int8(uint8(slot)-stamp(now())) >= 0 {
				return true
			}
		}
	}
	return false
}

func (ts *tombstones) empty() bool { return ts.tables[0].used+ts.tables[1].used == 0 }

func (ts *tombstones) add(key cacheKey, at, expires time.Duration) {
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
	*t.find(key) = key.fingerprint() | uint64(stamp(expires))
	t.used, t.last = t.used+1, at
}

func (ts *tombstones) expire(at time.Duration) {
	for i := range ts.tables {
		if t := &ts.tables[i]; at-t.last > cacheLifetime {
			*t = tombstoneTable{}
		}
	}
}
