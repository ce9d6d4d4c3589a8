package xdr

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
)

// A pair is an encoded key and element, with what the key sorts by.
type pair struct {
	number     uint64
	text       string
	start, end int
}

// appendMap appends the pairs in the order of their keys. Keys other than
// numbers and strings go in the order of their encodings.
func (c *codec) appendMap(b []byte, v reflect.Value, depth int) (_ []byte, err error) {
	if b, err = AppendCount(b, v.Len(), c.bound); err != nil || v.Len() == 0 {
		return b, err
	}
	base := len(b)
	pairs := make([]pair, 0, v.Len())
	key, elem := reflect.New(c.key.typ).Elem(), reflect.New(c.elem.typ).Elem()
	for it := v.MapRange(); it.Next(); {
		key.SetIterKey(it)
		elem.SetIterValue(it)
		p := rank(key)
		p.start = len(b) - base
		if b, err = c.key.append(b, key, depth); err == nil {
			b, err = c.elem.append(b, elem, depth)
		}
		if err != nil {
			return b, atKey(err, key)
		}
		p.end = len(b) - base
		pairs = append(pairs, p)
	}
	if len(pairs) == 1 {
		return b, nil
	}
	unsorted := bytes.Clone(b[base:])
	slices.SortFunc(pairs, func(p, q pair) int {
		if order := cmp.Or(cmp.Compare(p.number, q.number), strings.Compare(p.text, q.text)); order != 0 {
			return order
		}
		return bytes.Compare(unsorted[p.start:p.end], unsorted[q.start:q.end])
	})
	b = b[:base]
	for _, p := range pairs {
		b = append(b, unsorted[p.start:p.end]...)
	}
	return b, nil
}

// rank returns a pair that sorts as key does.
func rank(key reflect.Value) (p pair) {
	const sign = 1 << 63
	switch {
	case key.Kind() == reflect.String:
		p.text = key.String()
	case key.CanUint():
		p.number = key.Uint()
	case key.CanInt():
		p.number = uint64(key.Int()) ^ sign
	case key.CanFloat():
		if p.number = math.Float64bits(key.Float()) ^ sign; p.number < sign {
			p.number ^= sign - 1
		}
	}
	return p
}

// consumeMap empties map v and fills it. Of two pairs with one key, the later
// stays.
func (c *codec) consumeMap(b []byte, s *State, v reflect.Value) (rest []byte, err error) {
	// A map's header, and the spare slots that it keeps, count as memory.
	const header, minSlots = 48, 8
	b, n, err := s.peekLength(b, c.bound)
	if err != nil {
		return b, err
	}
	wire, memory := c.key.minSize+c.elem.minSize, c.key.memory+c.elem.memory
	if b, err = s.reserve(b, 4+n*wire, header+min(n, 1)*minSlots*min(memory, 256)); err != nil {
		return b, err
	}
	b = b[4:]
	if v.IsNil() {
		v.Set(reflect.MakeMap(c.typ))
	}
	v.Clear()
	var key, elem reflect.Value
	for i := range n {
		if b, err = s.reserve(b, wire, 2*memory); err != nil {
			return b, err
		}
		if i == 0 {
			key, elem = reflect.New(c.key.typ).Elem(), reflect.New(c.elem.typ).Elem()
		}
		key.SetZero()
		elem.SetZero()
		if b, err = c.key.consume(b, s, key); err != nil {
			return b, At(err, fmt.Sprintf("[key #%d]", i))
		}
		if b, err = c.elem.consume(b, s, elem); err != nil {
			return b, atKey(err, key)
		}
		v.SetMapIndex(key, elem)
	}
	return b, nil
}

// atKey records that err happened in the element of a map under key.
func atKey(err error, key reflect.Value) error {
	switch {
	case key.Kind() == reflect.String:
		return At(err, fmt.Sprintf("[%.64q]", key.String()))
	case key.CanInt():
		return At(err, fmt.Sprintf("[%d]", key.Int()))
	case key.CanUint():
		return At(err, fmt.Sprintf("[%d]", key.Uint()))
	}
	return At(err, "[...]")
}
