package xdr

import (
	"encoding/binary"
	"math"
	"reflect"
	"time"
)

// consumeReflected decodes into a v that has no method to do it.
func (r *root) consumeReflected(b []byte, s *State, v any) ([]byte, error) {
	switch v := v.(type) {
	case *int32:
		return ConsumeInt32(b, s, v)
	case *uint32:
		return ConsumeUint32(b, s, v)
	case *string:
		return ConsumeString(b, s, v, Unbounded)
	case *[]byte:
		return ConsumeOpaque(b, s, v, Unbounded)
	}
	c := r.decoder
	if c == nil {
		return b, copyError(r.decodeErr)
	}
	value := reflect.ValueOf(v).Elem()
	if c.fixed || s != nil && s.ready {
		return c.consume(b, s, value)
	}
	s = Options{}.pooledState(b)
	b, err := c.consume(b, s, value)
	s.release()
	return b, err
}

// consume decodes into v, which can be set. Unless c is fixed, s is ready.
func (c *codec) consume(b []byte, s *State, v reflect.Value) (rest []byte, err error) {
	switch c.op {
	case opInt32, opUint32, opInt, opUint, opFloat32:
		if b, err = s.Need(b, 4); err != nil {
			return b, err
		}
		if err = c.setWord(v, binary.BigEndian.Uint32(b)); err != nil {
			return b, err
		}
		return b[4:], nil
	case opInt64, opUint64, opFloat64:
		var n uint64
		if b, err = ConsumeUint64(b, s, &n); err != nil {
			return b, err
		}
		switch c.op {
		case opInt64:
			v.SetInt(int64(n))
		case opUint64:
			v.SetUint(n)
		default:
			v.SetFloat(math.Float64frombits(n))
		}
		return b, nil
	case opBool:
		var on bool
		b, err = ConsumeBool(b, s, &on)
		v.SetBool(on)
		return b, err
	case opString:
		return c.consumeString(b, s, v)
	case opOpaque:
		return c.consumeOpaque(b, s, v)
	case opFixedOpaque:
		return ConsumeFixedOpaque(b, s, v.Bytes())
	case opTime:
		return consumeTime(b, s, v.Addr().Interface().(*time.Time))
	case opMethod:
		return v.Addr().Interface().(Unmarshaler).ConsumeXDR(b, s)
	case opArray:
		if b = s.prefetch(b, c.minSize); c.consumeMirrored(b, s, v) {
			return b[c.minSize:], nil
		}
		return c.consumeElements(b, s, v)
	case opSlice:
		return c.consumeSlice(b, s, v)
	case opList:
		return c.consumeList(b, s, v)
	case opMap:
		return c.consumeMap(b, s, v)
	case opStruct:
		return c.consumeFields(b, s, v)
	case opChain:
		return c.consumeChain(b, s, v)
	case opPointer, opOptional:
		var present bool
		if b, present, err = c.consumePointer(b, s, v); !present {
			return b, err
		}
		if v.IsNil() {
			v.Set(reflect.New(c.elem.typ))
		}
		return c.elem.consume(b, s, v.Elem())
	case opInterface:
		return ConsumeValue(b, s, v.Interface())
	}
	if err = s.Enter(); err != nil {
		return b, err
	}
	b, err = c.elem.consume(b, s, v)
	s.Leave()
	return b, err
}

func (c *codec) setWord(v reflect.Value, word uint32) error {
	switch c.op {
	case opInt32, opInt:
		n := int64(int32(word))
		if c.op == opInt && v.OverflowInt(n) {
			return rangeError(n, v.Kind().String())
		}
		v.SetInt(n)
	case opUint32, opUint:
		n := uint64(word)
		if c.op == opUint && v.OverflowUint(n) {
			return rangeError(n, v.Kind().String())
		}
		v.SetUint(n)
	default:
		if f := math.Float32frombits(word); math.IsNaN(float64(f)) {
			v.Set(reflect.ValueOf(f).Convert(c.typ)) // see float32Of
		} else {
			v.SetFloat(float64(f))
		}
	}
	return nil
}

func (c *codec) consumeFields(b []byte, s *State, v reflect.Value) (rest []byte, err error) {
	if b = s.prefetch(b, c.minSize); c.mirrors != nil && c.consumeMirrored(b, s, v) {
		return b[c.minSize:], nil
	}
	var discriminant int64
	for i := range c.fields {
		f := &c.fields[i]
		fv := v.Field(f.index)
		if f.absent(discriminant) {
			fv.SetZero()
			continue
		}
		var n int64                // the field's value, if it is a discriminant
		switch op := f.codec.op; { // the commonest are spared a call
		case op == opUint32 && len(b) >= 4:
			n, b = int64(binary.BigEndian.Uint32(b)), b[4:]
			fv.SetUint(uint64(n))
		case op == opUint64 && len(b) >= 8:
			n, b = int64(binary.BigEndian.Uint64(b)), b[8:]
			fv.SetUint(uint64(n))
		case op == opInt32 && len(b) >= 4:
			n, b = int64(int32(binary.BigEndian.Uint32(b))), b[4:]
			fv.SetInt(n)
		case op == opBool && len(b) >= 4 && binary.BigEndian.Uint32(b) <= 1:
			n, b = int64(b[3]), b[4:]
			fv.SetBool(n == 1)
		case op == opStruct:
			b, err = f.codec.consumeFields(b, s, fv)
		case op == opString:
			b, err = f.codec.consumeString(b, s, fv)
		case op == opOpaque:
			b, err = f.codec.consumeOpaque(b, s, fv)
		default:
			if b, err = f.codec.consume(b, s, fv); err == nil && f.union {
				n = discriminantOf(fv)
			}
		}
		if err != nil {
			return b, At(err, f.name)
		}
		if f.union {
			discriminant = n
		}
	}
	return b, nil
}

func (c *codec) consumeString(b []byte, s *State, v reflect.Value) (rest []byte, err error) {
	var text string
	b, err = ConsumeString(b, s, &text, c.bound)
	v.SetString(text)
	return b, err
}

func (c *codec) consumeOpaque(b []byte, s *State, v reflect.Value) (rest []byte, err error) {
	data := v.Bytes()
	b, err = ConsumeOpaque(b, s, &data, c.bound)
	v.SetBytes(data)
	return b, err
}

// consumePointer decodes any flag, and sets v to nil if no value is present.
// Otherwise the caller makes and decodes the value.
func (c *codec) consumePointer(b []byte, s *State, v reflect.Value) (rest []byte, present bool, err error) {
	if c.op == opOptional {
		if b, err = ConsumeBool(b, s, &present); err != nil || !present {
			v.SetZero()
			return b, false, err
		}
	}
	b, err = s.reserve(b, c.elem.minSize, c.elem.memory)
	return b, err == nil, err
}

// consumeChain walks a linked list by a loop. Once the list proves long, its
// entries are allocated several at a time.
func (c *codec) consumeChain(b []byte, s *State, v reflect.Value) (rest []byte, err error) {
	var batch reflect.Value
	spare := 0 // entries of batch
	for i := 0; ; i++ {
		if b, err = c.consumeFields(b, s, v); err != nil {
			return b, AtLink(err, c.link.name, i)
		}
		next := v.Field(c.link.index)
		var more bool
		if b, more, err = c.link.codec.consumePointer(b, s, next); err != nil {
			return b, AtLink(err, c.link.name, i+1)
		} else if !more {
			return b, nil
		}
		s.repeat = true
		if !next.IsNil() {
			v = next.Elem()
			continue
		}
		if spare == 0 {
			if n := batchSize(i, len(b), c.minSize, c.memory); n > 0 {
				batch, spare = reflect.MakeSlice(reflect.SliceOf(c.typ), n, n), n
			}
		}
		if spare > 0 {
			spare--
			v = batch.Index(spare)
		} else {
			v = reflect.New(c.typ).Elem()
		}
		next.Set(v.Addr())
	}
}

func (c *codec) consumeSlice(b []byte, s *State, v reflect.Value) (rest []byte, err error) {
	b, n, err := s.peekLength(b, c.bound)
	if err != nil {
		return b, err
	}
	s.repeat = s.repeat || n > 1
	elem := c.elem
	if elem.minSize == 0 && !elem.fixed && 4+4*n > uint64(len(b)) {
		// Only an element's own method knows whether the bytes can be enough,
		// so the slice grows as elements turn out to be there.
		b = b[4:]
		v.SetLen(0)
		for i := 0; uint64(i) < n && err == nil; i++ {
			b, err = c.consumeEntry(b, s, v, i)
		}
		return b, err
	}
	if b, err = s.reserve(b, 4+n*elem.minSize, times(n, elem.memory)); err != nil {
		return b, err
	}
	if int(n) > v.Cap() {
		v.SetZero()
		v.Grow(int(n))
	}
	v.SetLen(int(n))
	if c.numbers.suit(v) {
		return c.numbers.consume(b[4:], v), nil
	}
	return c.consumeElements(b[4:], s, v)
}

func (c *codec) consumeElements(b []byte, s *State, v reflect.Value) (rest []byte, err error) {
	if c.elem.fixed && c.elem.minSize == 0 {
		return b, nil
	}
	for i := range v.Len() {
		if b, err = c.elem.consume(b, s, v.Index(i)); err != nil {
			return b, At(err, "[]", i)
		}
	}
	return b, nil
}

func (c *codec) consumeList(b []byte, s *State, v reflect.Value) (rest []byte, err error) {
	v.SetLen(0)
	for i := 0; ; i++ {
		var more bool
		if b, err = ConsumeBool(b, s, &more); err != nil {
			return b, At(err, "[]", i)
		}
		if !more {
			return b, nil
		}
		s.repeat = true
		if b, err = c.consumeEntry(b, s, v, i); err != nil {
			return b, err
		}
	}
}

// consumeEntry adds element i to the end of slice v and decodes it.
func (c *codec) consumeEntry(b []byte, s *State, v reflect.Value, i int) (rest []byte, err error) {
	if b, err = s.reserve(b, c.elem.minSize, c.elem.memory); err == nil {
		if i == v.Cap() {
			v.Grow(max(1, s.listCapacity(i, len(b), int(c.elem.minSize), int(c.elem.memory))-i))
		}
		v.SetLen(i + 1)
		b, err = c.elem.consume(b, s, v.Index(i))
	}
	if err != nil {
		return b, At(err, "[]", i)
	}
	return b, nil
}

func consumeTime(b []byte, s *State, t *time.Time) (rest []byte, err error) {
	const maxText = 64
	b, n, err := s.peekLength(b, maxText)
	if err != nil {
		return b, err
	}
	if b, err = s.Need(b, 4+padded(n)); err != nil {
		return b, err
	}
	if *t, err = time.Parse(time.RFC3339, string(b[4:4+n])); err != nil {
		return b, asError(err)
	}
	return s.skipPadding(b[4+n:], int(n))
}

// times returns the memory of n values, or if that overflows, more than any limit.
func times(n, each uint64) uint64 {
	if each > math.MaxUint32 && n > math.MaxUint64/each {
		return math.MaxUint64
	}
	return n * each
}
