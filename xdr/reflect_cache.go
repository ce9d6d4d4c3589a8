package xdr

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// A root is what is known about a type that callers pass as any.
type root struct {
	id uintptr // the address of the type

	// These say which methods can be called on the value as it was passed.
	appends, consumes, sizes, nests, splits bool

	pointer bool
	// The codecs are those of what a pointer points to, or else of the type
	// itself. Where one is nil, its error says why.
	encoder, decoder     *codec
	encodeErr, decodeErr error
}

// Every call looks a type up, so a table that is much faster than a sync.Map
// stands in front of one. A root has two neighbouring slots to choose from and
// keeps the one that it gets, so busy types never push each other out.
const slotBits = 12

var (
	slots [1<<slotBits + 1]atomic.Pointer[root]
	roots sync.Map // from reflect.Type to *root
)

// rootOf returns the root for the type of v, or nil if v is nil or a nil pointer.
func rootOf(v any) *root {
	// An interface starts with the address of its type. Asking reflect for that
	// takes longer than encoding a small value.
	id := *(*uintptr)(unsafe.Pointer(&v))
	if value := reflect.ValueOf(v); v == nil || value.Kind() == reflect.Pointer && value.IsNil() {
		return nil
	}
	slot := uint64(id) * 0x9e3779b97f4a7c15 >> (64 - slotBits)
	if r := slots[slot].Load(); r != nil && r.id == id {
		return r
	}
	return findRoot(reflect.TypeOf(v), id, slot)
}

func findRoot(t reflect.Type, id uintptr, slot uint64) *root {
	first, second := &slots[slot], &slots[slot+1]
	if r := second.Load(); r != nil && r.id == id {
		return r
	}
	found, known := roots.Load(t)
	if !known {
		found, known = roots.LoadOrStore(t, newRoot(t, id))
	}
	r := found.(*root)
	if !known && !first.CompareAndSwap(nil, r) {
		second.CompareAndSwap(nil, r)
	}
	return r
}

func newRoot(t reflect.Type, id uintptr) *root {
	r := &root{id: id, pointer: t.Kind() == reflect.Pointer}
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
