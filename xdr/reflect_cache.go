package xdr

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
)

// A root is what is known about a type that callers pass as any.
type root struct {
	id  uintptr
	typ reflect.Type // keeps id from being used again

	// These say which methods can be called on the value as it was passed.
	appends, consumes, sizes, nests, splits bool

	pointer bool
	// The codecs are those of what a pointer points to, or else of the type
	// itself. Where one is nil, its error says why.
	encoder, decoder     *codec
	encodeErr, decodeErr error
}

// roots is a hash table with open addressing, at most half full. Every call
// looks a type up in it, and it takes a fraction of the time of a sync.Map.
var roots struct {
	slots atomic.Pointer[[]atomic.Pointer[root]]
	mu    sync.Mutex // held to add
	count int
}

// rootOf returns the root for the type of v, or nil if v is nil or a nil pointer.
func rootOf(v any) *root {
	if value := reflect.ValueOf(v); v == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return nil
	}
	t := reflect.TypeOf(v)
	id := reflect.ValueOf(t).Pointer()
	if slots := roots.slots.Load(); slots != nil {
		if _, r := probe(*slots, id); r != nil {
			return r
		}
	}
	return addRoot(newRoot(t, id))
}

// probe returns the slot for id and what it holds.
func probe(slots []atomic.Pointer[root], id uintptr) (*atomic.Pointer[root], *root) {
	for i := int(uint64(id) * 0x9e3779b97f4a7c15 >> 40); ; i++ {
		slot := &slots[i&(len(slots)-1)]
		if r := slot.Load(); r == nil || r.id == id {
			return slot, r
		}
	}
}

func addRoot(r *root) *root {
	roots.mu.Lock()
	defer roots.mu.Unlock()
	var slots []atomic.Pointer[root]
	if p := roots.slots.Load(); p != nil {
		slots = *p
	}
	if 2*roots.count >= len(slots) {
		larger := make([]atomic.Pointer[root], max(256, 2*len(slots)))
		for i := range slots {
			if old := slots[i].Load(); old != nil {
				slot, _ := probe(larger, old.id)
				slot.Store(old)
			}
		}
		roots.slots.Store(&larger)
		slots = larger
	}
	if slot, earlier := probe(slots, r.id); earlier == nil {
		slot.Store(r)
		roots.count++
	}
	return r
}

func newRoot(t reflect.Type, id uintptr) *root {
	r := &root{id: id, typ: t, pointer: t.Kind() == reflect.Pointer}
	base := t
	if r.pointer {
		base = t.Elem()
	}
	has := func(m method) bool { return t.Implements(m.iface) && m.declaredBy(base) }
	r.appends, r.consumes = has(appendMethod), has(consumeMethod)
	if r.appends {
		r.sizes, r.nests, r.splits = has(sizeMethod), has(depthMethod), has(headMethod)
	}
	r.encoder, r.encodeErr = newCodec(base, appendMethod)
	r.decoder, r.decodeErr = newCodec(base, consumeMethod)
	if !r.pointer {
		r.decoder, r.decodeErr = nil, errorf("%w: decoding needs a pointer, not %v", ErrUnsupported, t)
	}
	return r
}

// copyError returns a kept error in a form that the caller can add to.
func copyError(err error) error {
	e := *asError(err)
	e.path = slices.Clone(e.path)
	return &e
}
