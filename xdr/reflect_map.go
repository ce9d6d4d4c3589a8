package xdr

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
)

// appendMap appends the entries in the order of their keys. Keys other than
// numbers and strings go in the order of their encodings.
func (c *codec) appendMap(b []byte, v reflect.Value, depth *Depth) (_ []byte, err error) {
	n := v.Len()
	if b, err = AppendCount(b, n, c.bound); err != nil || n == 0 {
		return b, err
	}
	inside, err := depth.enterMap(v)
	if err != nil {
		return b, asError(err)
	}
	keys, elems := reflect.MakeSlice(reflect.SliceOf(c.key.typ), n, n), reflect.MakeSlice(reflect.SliceOf(c.elem.typ), n, n)
	order, starts := make([]ranked, n), make([]int, n+1)
	base := len(b) // the keys are encoded here at first, and then moved aside
	for i, it := 0, v.MapRange(); it.Next(); i++ {
		key := keys.Index(i)
		key.SetIterKey(it)
		elems.Index(i).SetIterValue(it)
		if b, err = c.key.append(b, key, &inside); err != nil {
			return b, atKey(err, key)
		}
		order[i], starts[i+1] = ranked{rank(key), i}, len(b)-base
	}
	encoded := bytes.Clone(b[base:])
	encodedKey := func(e ranked) []byte { return encoded[starts[e.index]:starts[e.index+1]] }
	order = sortRanked(order, func(a, b ranked) int {
		x, y := encodedKey(a), encodedKey(b)
		if c.key.op == opString { // past the length, and with it to break a tie
			return cmp.Or(bytes.Compare(x[4:], y[4:]), bytes.Compare(x[:4], y[:4]))
		}
		return bytes.Compare(x, y)
	})
	b = b[:base]
	for _, e := range order {
		if b, err = c.elem.append(append(b, encodedKey(e)...), elems.Index(e.index), &inside); err != nil {
			return b, atKey(err, keys.Index(e.index))
		}
	}
	return b, nil
}

// consumeMap empties map v and fills it. Of two entries with one key, the later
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
	var known uint64 // how many entries the input is known to have bytes for
	if wire > 0 {
		known = n
	}
	if b, err = s.reserve(b, 0, times(known, 2*memory)); err != nil {
		return b, err
	}
	b = b[4:]
	if v.IsNil() {
		v.Set(reflect.MakeMapWithSize(c.typ, int(known)))
	}
	v.Clear()
	var key, elem reflect.Value
	for i := range n {
		if i >= known {
			if b, err = s.reserve(b, 0, 2*memory); err != nil {
				return b, err
			}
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

// atKey records that err happened in the entry of a map for key.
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
