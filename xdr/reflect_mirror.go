package xdr

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
	"sync"
)

// A mirror is a spare value of a struct or array that holds only numbers, bools
// and fixed opaques, with a plain pointer to each of them. Copying a whole value
// in or out and using those pointers costs far less than reflecting on each.
type mirror struct {
	value    reflect.Value
	int32s   []leaf[*int32]
	uint32s  []leaf[*uint32]
	int64s   []leaf[*int64]
	uint64s  []leaf[*uint64]
	float32s []leaf[*float32]
	float64s []leaf[*float64]
	bools    []leaf[*bool]
	opaques  []leaf[[]byte]
}

// A leaf is a part of a mirror and its place on the wire.
type leaf[T any] struct {
	part   T
	offset int
}

// With fewer leaves a mirror does not pay, and with more it takes much memory.
const minLeaves, maxLeaves = 4, 4096

// newMirrors returns a pool of mirrors for c, or nil if c should have none.
func newMirrors(c *codec) *sync.Pool {
	if !c.fixed || c.minSize > 8*maxLeaves {
		return nil
	}
	if n, ok := c.leaves(); !ok || n < minLeaves || n > maxLeaves {
		return nil
	}
	return &sync.Pool{New: func() any {
		m := &mirror{value: reflect.New(c.typ).Elem()}
		m.add(c, m.value, 0)
		return m
	}}
}

// leaves counts the leaves of fixed c, if it can be mirrored. A field that is
// not coded must not be copied, and narrow integers need their ranges checked.
func (c *codec) leaves() (n int, ok bool) {
	switch c.op {
	case opInt, opUint:
		return 0, false
	case opArray:
		n, ok = c.elem.leaves()
		return n * c.typ.Len(), ok && n > 0
	case opStruct:
		for _, f := range c.fields {
			more, ok := f.codec.leaves()
			if n += more; !ok {
				return 0, false
			}
		}
		return n, len(c.fields) == c.typ.NumField()
	}
	return 1, c.minSize > 0
}

// add records the leaves of v, whose encoding starts at offset.
func (m *mirror) add(c *codec, v reflect.Value, offset int) {
	switch c.op {
	case opInt32:
		addLeaf(&m.int32s, v, offset)
	case opUint32:
		addLeaf(&m.uint32s, v, offset)
	case opInt64:
		addLeaf(&m.int64s, v, offset)
	case opUint64:
		addLeaf(&m.uint64s, v, offset)
	case opFloat32:
		addLeaf(&m.float32s, v, offset)
	case opFloat64:
		addLeaf(&m.float64s, v, offset)
	case opBool:
		addLeaf(&m.bools, v, offset)
	case opFixedOpaque:
		m.opaques = append(m.opaques, leaf[[]byte]{v.Bytes(), offset})
	case opArray:
		for i := range v.Len() {
			m.add(c.elem, v.Index(i), offset+i*int(c.elem.minSize))
		}
	case opStruct:
		for _, f := range c.fields {
			m.add(f.codec, v.Field(f.index), offset)
			offset += int(f.codec.minSize)
		}
	}
}

func addLeaf[P any](leaves *[]leaf[P], v reflect.Value, offset int) {
	*leaves = append(*leaves, leaf[P]{v.Addr().Convert(reflect.TypeFor[P]()).Interface().(P), offset})
}

func (c *codec) appendMirrored(b []byte, v reflect.Value) []byte {
	start := len(b)
	b = slices.Grow(b, int(c.minSize))[:start+int(c.minSize)]
	out, order := b[start:], binary.BigEndian
	m := c.mirrors.Get().(*mirror)
	m.value.Set(v)
	for _, l := range m.int32s {
		order.PutUint32(out[l.offset:l.offset+4], uint32(*l.part))
	}
	for _, l := range m.uint32s {
		order.PutUint32(out[l.offset:l.offset+4], *l.part)
	}
	for _, l := range m.int64s {
		order.PutUint64(out[l.offset:l.offset+8], uint64(*l.part))
	}
	for _, l := range m.uint64s {
		order.PutUint64(out[l.offset:l.offset+8], *l.part)
	}
	for _, l := range m.float32s {
		order.PutUint32(out[l.offset:l.offset+4], math.Float32bits(*l.part))
	}
	for _, l := range m.float64s {
		order.PutUint64(out[l.offset:l.offset+8], math.Float64bits(*l.part))
	}
	for _, l := range m.bools {
		AppendBool(out[:l.offset], *l.part)
	}
	for _, l := range m.opaques {
		AppendFixedOpaque(out[:l.offset], l.part)
	}
	c.mirrors.Put(m)
	return b
}

// consumeMirrored decodes v from the front of b, or reports that it must be
// decoded part by part: c has no mirror, or there may be a fault to place.
func (c *codec) consumeMirrored(b []byte, s *State, v reflect.Value) bool {
	if c.mirrors == nil || uint64(len(b)) < c.minSize {
		return false
	}
	order := binary.BigEndian
	m := c.mirrors.Get().(*mirror)
	ok := !s.Strict() || len(m.bools)+len(m.opaques) == 0
	if ok {
		for _, l := range m.int32s {
			*l.part = int32(order.Uint32(b[l.offset : l.offset+4]))
		}
		for _, l := range m.uint32s {
			*l.part = order.Uint32(b[l.offset : l.offset+4])
		}
		for _, l := range m.int64s {
			*l.part = int64(order.Uint64(b[l.offset : l.offset+8]))
		}
		for _, l := range m.uint64s {
			*l.part = order.Uint64(b[l.offset : l.offset+8])
		}
		for _, l := range m.float32s {
			*l.part = math.Float32frombits(order.Uint32(b[l.offset : l.offset+4]))
		}
		for _, l := range m.float64s {
			*l.part = math.Float64frombits(order.Uint64(b[l.offset : l.offset+8]))
		}
		for _, l := range m.bools {
			*l.part = order.Uint32(b[l.offset:l.offset+4]) != 0
		}
		for _, l := range m.opaques {
			copy(l.part, b[l.offset:])
		}
		v.Set(m.value)
	}
	c.mirrors.Put(m)
	return ok
}
