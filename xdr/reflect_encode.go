package xdr

import (
	"math"
	"reflect"
	"slices"
	"time"
)

func appendValue(b []byte, v any, depth *Depth) ([]byte, error) { return rootOf(v).append(b, v, depth) }

// appendReflected appends a v that has no method to do it.
func (r *root) appendReflected(b []byte, v any, depth *Depth) ([]byte, error) {
	switch v := v.(type) {
	case *int32:
		return AppendInt32(b, *v), nil
	case *uint32:
		return AppendUint32(b, *v), nil
	case *string:
		return AppendString(b, *v, Unbounded)
	case *[]byte:
		return AppendOpaque(b, *v, Unbounded)
	}
	if r.encoder == nil {
		return b, copyError(r.encodeErr)
	}
	value := reflect.ValueOf(v)
	if r.pointer {
		value = value.Elem()
	}
	return r.encoder.append(b, value, depth)
}

// append appends v. The Depth is never changed: a pointer to it only spares copies.
func (c *codec) append(b []byte, v reflect.Value, depth *Depth) ([]byte, error) {
	switch c.op {
	case opInt32, opInt:
		n := v.Int()
		if n != int64(int32(n)) {
			return b, rangeError(n, "32 bits")
		}
		return AppendInt32(b, int32(n)), nil
	case opUint32, opUint:
		n := v.Uint()
		if n > math.MaxUint32 {
			return b, rangeError(n, "32 bits")
		}
		return AppendUint32(b, uint32(n)), nil
	case opInt64:
		return AppendInt64(b, v.Int()), nil
	case opUint64:
		return AppendUint64(b, v.Uint()), nil
	case opBool:
		return AppendBool(b, v.Bool()), nil
	case opFloat32:
		return AppendFloat32(b, float32Of(v)), nil
	case opFloat64:
		return AppendFloat64(b, v.Float()), nil
	case opString:
		return AppendString(b, v.String(), c.bound)
	case opOpaque:
		return AppendOpaque(b, v.Bytes(), c.bound)
	case opFixedOpaque:
		return AppendFixedOpaque(b, addressable(v).Bytes()), nil
	case opTime:
		return appendTime(b, v)
	case opMethod:
		return appendValue(b, addressable(v).Addr().Interface(), depth)
	case opArray, opSlice, opList:
		return c.appendElements(b, v, depth)
	case opMap:
		return c.appendMap(b, v, depth)
	case opStruct:
		return c.appendFields(b, v, depth)
	case opChain:
		return c.appendChain(b, v, depth)
	case opPointer:
		if v.IsNil() {
			return b, asError(ErrNilPointer)
		}
		return c.elem.append(b, v.Elem(), depth)
	case opOptional:
		if v.IsNil() {
			return AppendBool(b, false), nil
		}
		return c.elem.append(AppendBool(b, true), v.Elem(), depth)
	}
	return c.appendLevel(b, v, depth)
}

// appendLevel appends an interface, or one level of a recursive type.
func (c *codec) appendLevel(b []byte, v reflect.Value, depth *Depth) (_ []byte, err error) {
	// Addresses are slow to get, and until the output is long a circle is cheap.
	const long = 64 << 10
	inside := Depth{depth.left - 1, depth.level, depth.mark}
	if len(b) > long || inside.left < 0 {
		if inside, err = depth.enter(v); err != nil {
			return b, asError(err)
		}
	}
	if c.op == opInterface {
		return appendValue(b, v.Interface(), &inside)
	}
	return c.elem.append(b, v, &inside)
}

func (c *codec) appendFields(b []byte, v reflect.Value, depth *Depth) (_ []byte, err error) {
	if c.mirrors != nil {
		return c.appendMirrored(b, v), nil
	}
	var discriminant int64
	for i := range c.fields {
		f := &c.fields[i]
		if f.absent(discriminant) {
			continue
		}
		fv := v.Field(f.index)
		switch f.codec.op { // the commonest are spared a call
		case opInt32:
			b = AppendInt32(b, int32(fv.Int()))
		case opUint32:
			b = AppendUint32(b, uint32(fv.Uint()))
		case opUint64:
			b = AppendUint64(b, fv.Uint())
		case opStruct:
			b, err = f.codec.appendFields(b, fv, depth)
		default:
			b, err = f.codec.append(b, fv, depth)
		}
		if err != nil {
			return b, At(err, f.name)
		}
		if f.union {
			discriminant = discriminantOf(fv)
		}
	}
	return b, nil
}

func (c *codec) appendElements(b []byte, v reflect.Value, depth *Depth) (_ []byte, err error) {
	if c.mirrors != nil {
		return c.appendMirrored(b, v), nil
	}
	n := v.Len()
	if c.op == opSlice {
		if b, err = AppendCount(b, n, c.bound); err != nil {
			return b, err
		}
		if c.numbers.suit(v) {
			return c.numbers.append(b, v), nil
		}
		if c.elem.fixed {
			b = slices.Grow(b, n*int(c.elem.minSize))
		}
	}
	for i := range n {
		if c.op == opList {
			b = AppendBool(b, true)
		}
		if b, err = c.elem.append(b, v.Index(i), depth); err != nil {
			return b, At(err, "[]", i)
		}
	}
	if c.op == opList {
		b = AppendBool(b, false)
	}
	return b, nil
}

// appendChain walks a linked list by a loop, since its length is not depth.
func (c *codec) appendChain(b []byte, v reflect.Value, depth *Depth) (_ []byte, err error) {
	var mark uintptr // a list that comes back here is a circle
	for i := 0; ; i++ {
		if b, err = c.appendFields(b, v, depth); err != nil {
			return b, AtLink(err, c.link.name, i)
		}
		next := v.Field(c.link.index)
		if b = AppendBool(b, !next.IsNil()); next.IsNil() {
			return b, nil
		}
		if next.Pointer() == mark {
			return b, At(ErrCircle, c.link.name)
		}
		if i&(i-1) == 0 {
			mark = next.Pointer()
		}
		v = next.Elem()
	}
}

func appendTime(b []byte, v reflect.Value) ([]byte, error) {
	t, _ := reflect.TypeAssert[time.Time](v)
	if _, offset := t.Zone(); offset%60 != 0 {
		t = t.UTC() // RFC 3339 would drop the seconds of the offset
	}
	text, err := t.AppendText(make([]byte, 0, len(time.RFC3339Nano)))
	if err != nil {
		return b, errorf("%w: %w", ErrRange, err)
	}
	return AppendOpaque(b, text, Unbounded)
}

// float32Of keeps the bits of a NaN, which a trip through float64 can change.
func float32Of(v reflect.Value) float32 {
	if f := v.Float(); !math.IsNaN(f) {
		return float32(f)
	}
	return v.Convert(reflect.TypeFor[float32]()).Interface().(float32)
}

// addressable returns v, or a copy if v has no address.
func addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	return c
}

func rangeError[T int64 | uint64](n T, room string) error {
	return errorf("%w: %d does not fit %s", ErrRange, n, room)
}
