package xdr

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// The causes of an [Error] that only reflection meets.
var (
	ErrTag   = errors.New("bad struct tag")
	ErrNil   = errors.New("nil value")
	ErrRange = errors.New("number out of range")
)

// An op is the way that a codec treats its values.
type op uint8

const (
	opInt32  op = iota
	opUint32    // a uint32, as opInt32 is an int32
	opInt64
	opUint64
	opBool
	opInt  // an int, int8 or int16, whose range is checked
	opUint // likewise unsigned
	opFloat32
	opFloat64
	opString
	opOpaque
	opFixedOpaque
	opTime
	opMethod // the type's own
	opArray
	opSlice
	opList
	opMap
	opStruct
	opChain // a struct that ends in an optional pointer to its own type
	opPointer
	opOptional
	opInterface
	opNest // one level of a recursive type, which elem codes
)

// A codec says how to encode, or how to decode, the values of one Go type.
type codec struct {
	op      op
	typ     reflect.Type
	bound   uint32
	memory  uint64 // what one value counts for against the memory limit
	minSize uint64 // no value is shorter on the wire
	fixed   bool   // every value takes minSize
	elem    *codec
	key     *codec
	fields  []field
	link    field // the last field of an opChain, which fields leaves out

	// These are faster ways through a value, where they apply.
	numbers *numbers   // of an opSlice
	mirrors *sync.Pool // of an opStruct or an opArray
}

// A field is a coded field of a struct.
type field struct {
	index int
	codec *codec
	name  string

	union, arm, isDefault bool // as in [schema.Tag]
	cases                 []int64
}

// absent reports whether the field is an arm that discriminant does not select.
func (f *field) absent(discriminant int64) bool {
	return f.arm && slices.Contains(f.cases, discriminant) == f.isDefault
}

func discriminantOf(v reflect.Value) int64 {
	for v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	switch {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	case v.Bool():
		return 1
	}
	return 0
}

var (
	timeType = reflect.TypeFor[time.Time]()
	untagged = schema.Tag{Max: Unbounded}
)

// A builder makes the codecs of one type and of all that it reaches, for one
// direction: a type may have its own method for only one of the two.
type builder struct {
	own   method
	types map[reflect.Type]*codec
	all   []*codec
}

// newCodec returns the codec of t, which defers to types that declare own.
func newCodec(t reflect.Type, own method) (*codec, error) {
	bd := builder{own: own, types: map[reflect.Type]*codec{}}
	top, err := bd.codec(t, untagged)
	if err != nil {
		return nil, err
	}
	measured := map[*codec]bool{}
	var recursive []*codec
	for _, c := range bd.all {
		c.measure(measured)
		c.mirrors = newMirrors(c)
		if c.typ.Name() != "" && c.reaches(c, map[*codec]bool{}) {
			recursive = append(recursive, c)
		}
	}
	for _, c := range recursive {
		inner := *c
		c.op, c.elem = opNest, &inner
	}
	return top, nil
}

// codec returns the codec for a value of type t under tag.
func (bd *builder) codec(t reflect.Type, tag schema.Tag) (c *codec, err error) {
	shared := !tag.Optional && !tag.List && !tag.Words && tag.Max == Unbounded
	if c = bd.types[t]; c != nil && shared {
		return c, nil
	}
	c = &codec{typ: t, bound: tag.Max, memory: max(1, uint64(t.Size()))}
	if bd.all = append(bd.all, c); shared {
		bd.types[t] = c
	}
	if c.op, err = bd.op(t, tag); err != nil {
		return nil, err
	}
	switch c.op {
	case opPointer, opOptional:
		tag.Optional = false
		c.elem, err = bd.codec(t.Elem(), tag)
	case opMap:
		if c.key, err = bd.codec(t.Key(), untagged); err == nil {
			c.elem, err = bd.codec(t.Elem(), untagged)
		}
	case opArray, opSlice, opList:
		c.elem, err = bd.codec(t.Elem(), untagged)
		c.numbers = numberSlices[t.Elem()]
	case opStruct:
		err = bd.addFields(c)
	}
	return c, err
}

var kindOps = map[reflect.Kind]op{
	reflect.Int32: opInt32, reflect.Int64: opInt64, reflect.Int: opInt, reflect.Int8: opInt, reflect.Int16: opInt,
	reflect.Uint32: opUint32, reflect.Uint64: opUint64, reflect.Uint: opUint, reflect.Uint8: opUint, reflect.Uint16: opUint,
	reflect.Bool: opBool, reflect.Float32: opFloat32, reflect.Float64: opFloat64, reflect.String: opString,
	reflect.Array: opArray, reflect.Slice: opSlice, reflect.Map: opMap, reflect.Struct: opStruct,
	reflect.Pointer: opPointer, reflect.Interface: opInterface,
}

func (bd *builder) op(t reflect.Type, tag schema.Tag) (op, error) {
	op, supported := kindOps[t.Kind()]
	bytes := (op == opSlice || op == opArray) && !tag.Words && t.Elem().Kind() == reflect.Uint8 && !bd.own.declaredBy(t.Elem())
	switch {
	case bd.own.declaredBy(t):
		return opMethod, nil
	case bd.own.misdeclaredBy(t):
		return 0, errorf("%w: %v has the method of %v with another signature", ErrUnsupported, t, bd.own.iface)
	case !supported || op == opPointer && pointee(t) == nil:
		return 0, errorf("%w: %v", ErrUnsupported, t)
	case t == timeType:
		return opTime, nil
	case op == opStruct && hidesValue(t):
		return 0, errorf(`%w: %v has no exported fields; give it XDR methods, or tag the field "-"`, ErrUnsupported, t)
	case tag.Optional:
		return opOptional, nil
	case tag.List && op == opSlice:
		return opList, nil
	case bytes && op == opSlice:
		return opOpaque, nil
	case bytes:
		return opFixedOpaque, nil
	}
	return op, nil
}

// hidesValue reports whether struct t holds a value, as netip.Addr and
// atomic.Int64 do, that coding its exported fields would lose entirely.
func hidesValue(t reflect.Type) (hides bool) {
	for f := range t.Fields() {
		if f.IsExported() {
			return false
		}
		hides = hides || f.Name != "_" && f.Tag.Get("xdr") != "-"
	}
	return hides && !schema.IsLock(t.PkgPath(), t.Name())
}

// pointee returns what is left of t after all pointers, or nil if they go in a
// circle.
func pointee(t reflect.Type) reflect.Type {
	var seen []reflect.Type
	for ; t.Kind() == reflect.Pointer; t = t.Elem() {
		if slices.Contains(seen, t) {
			return nil
		}
		seen = append(seen, t)
	}
	return t
}

func (bd *builder) addFields(c *codec) error {
	var described []schema.GoField
	for f := range c.typ.Fields() {
		d := schema.GoField{Name: f.Name, Tag: f.Tag, Exported: f.IsExported(), Embedded: f.Anonymous, Pointer: f.Type.Kind() == reflect.Pointer}
		if t := pointee(f.Type); t != nil {
			d.Kind, d.Empty = t.Kind(), t.Kind() == reflect.Struct && t.NumField() == 0
			d.Methods = appendMethod.declaredBy(t) || consumeMethod.declaredBy(t)
		}
		described = append(described, d)
	}
	tags, bad := schema.ParseTags(described)
	if bad != nil {
		return At(fmt.Errorf("%w: %w", ErrTag, bad.Err), bad.Field)
	}
	for i, tag := range tags {
		if tag.Skip {
			continue
		}
		f := field{index: i, name: described[i].Name, union: tag.Union, arm: tag.Arm, isDefault: tag.Default, cases: tag.Cases}
		var err error
		if f.codec, err = bd.codec(c.typ.Field(i).Type, tag); err != nil {
			return At(err, f.name)
		}
		c.fields = append(c.fields, f)
	}
	if last := len(c.fields) - 1; last >= 0 {
		if f := c.fields[last]; !f.arm && f.codec.op == opOptional && f.codec.elem == c {
			c.op, c.link, c.fields = opChain, f, c.fields[:last]
		}
	}
	return nil
}

// measure sets minSize and fixed.
func (c *codec) measure(done map[*codec]bool) {
	// Larger sizes count as this one, so that a size times a count fits 64 bits.
	const maxMinSize = 1 << 30
	if done[c] {
		return
	}
	done[c] = true
	switch c.op {
	case opInt32, opUint32, opInt, opUint, opBool, opFloat32:
		c.minSize, c.fixed = 4, true
	case opInt64, opUint64, opFloat64:
		c.minSize, c.fixed = 8, true
	case opFixedOpaque:
		c.minSize, c.fixed = padded(uint64(c.typ.Len())), true
	case opMethod, opInterface:
	case opPointer:
		c.elem.measure(done)
		c.minSize = c.elem.minSize
	case opArray:
		c.elem.measure(done)
		c.minSize, c.fixed = min(uint64(c.typ.Len()), maxMinSize+1)*c.elem.minSize, c.elem.fixed
	case opStruct, opChain:
		size, fixed := uint64(0), true
		if c.op == opChain {
			size, fixed = 4, false
		}
		for _, f := range c.fields {
			if f.arm {
				fixed = false
				continue
			}
			f.codec.measure(done)
			size, fixed = size+f.codec.minSize, fixed && f.codec.fixed
		}
		c.minSize, c.fixed = size, fixed
	default:
		c.minSize = 4
	}
	if c.minSize > maxMinSize {
		c.minSize, c.fixed = maxMinSize, false
	}
}

// reaches reports whether coding a value of c can lead to one of target.
func (c *codec) reaches(target *codec, seen map[*codec]bool) bool {
	leads := func(part *codec) bool {
		if part == nil || seen[part] {
			return false
		}
		seen[part] = true
		return part == target || part.reaches(target, seen)
	}
	return leads(c.elem) || leads(c.key) || slices.ContainsFunc(c.fields, func(f field) bool { return leads(f.codec) })
}
