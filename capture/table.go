package capture

import (
	"hash/maphash"
	"time"
)

var seed = maphash.MakeSeed()

// A table is a map with bounds on the number and the age of its entries. Those
// that were put longest ago go first. Every message adds and removes entries,
// which chains do with fewer lookups than a Go map beside a list.
type table[K comparable, V any] struct {
	limit   int
	maxAge  time.Duration
	evicted func(*V) // may be nil

	count          int
	chains         []*entry[K, V] // by hash; the length is a power of two
	oldest, newest *entry[K, V]
	spare          *entry[K, V]
}

type entry[K comparable, V any] struct {
	hash         uint64
	next         *entry[K, V] // in its chain
	older, newer *entry[K, V]
	key          K
	time         time.Time
	value        V
}

func (t *table[K, V]) chain(hash uint64) **entry[K, V] {
	return &t.chains[hash&uint64(len(t.chains)-1)]
}

// find returns the entry for a key, or nil, and the key's hash.
func (t *table[K, V]) find(key K) (*entry[K, V], uint64) {
	if e := t.newest; e != nil && e.key == key {
		return e, e.hash
	}
	hash := maphash.Comparable(seed, key)
	if t.count == 0 {
		return nil, hash
	}
	e := *t.chain(hash)
	for e != nil && (e.hash != hash || e.key != key) {
		e = e.next
	}
	return e, hash
}

// get returns the value for a key, or nil. It stays valid until it is removed.
func (t *table[K, V]) get(key K) *V {
	if e, _ := t.find(key); e != nil {
		return &e.value
	}
	return nil
}

// put makes a key the newest, adding a zero value if it has none.
func (t *table[K, V]) put(key K, now time.Time) (v *V, added bool) {
	e, hash := t.find(key)
	if added = e == nil; added {
		e = t.add(hash)
		e.key = key
	} else {
		t.unlink(e)
	}
	if e.older, e.newer = t.newest, nil; t.newest != nil {
		t.newest.newer = e
	} else {
		t.oldest = e
	}
	t.newest, e.time = e, now
	return &e.value, added
}

func (t *table[K, V]) add(hash uint64) *entry[K, V] {
	if t.count >= t.limit {
		t.evict()
	}
	if t.count++; 4*t.count > len(t.chains) { // most chains are empty, since walking one misses the cache
		t.chains = make([]*entry[K, V], max(16, 2*len(t.chains)))
		for e := t.oldest; e != nil; e = e.newer {
			e.next, *t.chain(e.hash) = *t.chain(e.hash), e
		}
	}
	e := t.spare
	if t.spare = nil; e == nil {
		e = new(entry[K, V])
	}
	e.hash, e.next, *t.chain(hash) = hash, *t.chain(hash), e
	return e
}

// unlink takes e out of the order of age.
func (t *table[K, V]) unlink(e *entry[K, V]) {
	if e.older != nil {
		e.older.newer = e.newer
	} else {
		t.oldest = e.newer
	}
	if e.newer != nil {
		e.newer.older = e.older
	} else {
		t.newest = e.older
	}
}

func (t *table[K, V]) remove(key K) {
	if e, _ := t.find(key); e != nil {
		t.drop(e)
	}
}

func (t *table[K, V]) drop(e *entry[K, V]) {
	link := t.chain(e.hash)
	for *link != e {
		link = &(*link).next
	}
	*link = e.next
	t.unlink(e)
	*e, t.spare, t.count = entry[K, V]{}, e, t.count-1
}

// evict drops the oldest entry, and reports whether there was one.
func (t *table[K, V]) evict() bool {
	e := t.oldest
	if e == nil {
		return false
	}
	if t.evicted != nil {
		t.evicted(&e.value)
	}
	t.drop(e)
	return true
}

func (t *table[K, V]) expire(now time.Time) {
	for t.oldest != nil && now.Sub(t.oldest.time) > t.maxAge {
		t.evict()
	}
}
