package xdr

import (
	"encoding/binary"
	"reflect"
	"sync"
)

// Marshal returns the XDR encoding of v.
//
// A type that declares the method of [Marshaler] encodes itself, wherever in v
// it is. A method that a struct only inherits does not count. Other types are
// encoded by reflection:
//
//	int8, int16, int32, int       int; an int must fit 32 bits
//	uint8, uint16, uint32, uint   unsigned int; likewise
//	int64, uint64                 hyper, unsigned hyper
//	float32, float64, bool        float, double, bool
//	string, []byte, [N]byte       string<>, opaque<>, opaque[N]
//	[]T, [N]T                     T<>, T[N]
//	struct                        its exported fields, in order
//	map                           a count, then keys and elements, sorted by key
//	pointer, interface            the value within; nil is an error
//	time.Time                     a string in RFC 3339 form
//
// A field's tag holds options, separated by commas:
//
//	xdr:"-"                   the field is left out
//	xdr:"optional"            the pointer is optional data, and may be nil
//	xdr:"max=255"             the bound of a string, slice or map
//	xdr:"list"                the slice is a linked list
//	xdr:"opaque=false"        each byte is an unsigned int
//	xdr:"union"               the discriminant of the arms that follow
//	xdr:"unioncase=1|2"       an arm, present only in those cases
//	xdr:"unioncase=default"   an arm, present when no case matches
func Marshal(v any) ([]byte, error) { return Options{}.Marshal(v) }

// Append appends the XDR encoding of v to b. On failure it returns b as it was.
func Append(b []byte, v any) ([]byte, error) { return Options{}.Append(b, v) }

// Unmarshal decodes all of b into the value that v points to. Trailing bytes
// are an error.
//
// It reuses the slices and pointers that the value already has, shortening and
// clearing them as the input demands, and keeps no reference to b. After an
// error the value is partly decoded.
func Unmarshal(b []byte, v any) error { return Options{}.Unmarshal(b, v) }

// Marshal is like the function [Marshal].
func (o Options) Marshal(v any) ([]byte, error) {
	r := rootOf(v)
	var b []byte
	switch {
	case r == nil:
	case r.sizes:
		b = make([]byte, 0, max(0, v.(sizer).XDRSize()))
	case r.encoder != nil && r.encoder.fixed:
		b = make([]byte, 0, r.encoder.minSize)
	default:
		return o.marshalUnsized(r, v)
	}
	b, err := r.append(b, v, &Depth{left: o.maxDepth()})
	if err != nil {
		return nil, locate(err, v, -1)
	}
	return b, nil
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// marshalUnsized encodes into a kept buffer and copies the result, which costs
// less than measuring v or growing a new slice.
func (o Options) marshalUnsized(r *root, v any) ([]byte, error) {
	kept := scratch.Get().(*[]byte)
	defer scratch.Put(kept)
	b, err := r.append(*kept, v, &Depth{left: o.maxDepth()})
	if err != nil {
		return nil, locate(err, v, -1)
	}
	if cap(b) > maxIdleBuffer {
		*kept = nil
		return b, nil
	}
	*kept = b[:0]
	return append([]byte{}, b...), nil
}

// Append is like the function [Append].
func (o Options) Append(b []byte, v any) (out []byte, err error) {
	if r := rootOf(v); r != nil && r.appends && !r.nests {
		out, err = v.(Marshaler).AppendXDR(b) // spares most generated types a call
	} else {
		out, err = r.append(b, v, &Depth{left: o.maxDepth()})
	}
	if err != nil {
		return b, locate(err, v, -1)
	}
	return out, nil
}

// append appends v, given r, which is rootOf(v).
func (r *root) append(b []byte, v any, depth *Depth) ([]byte, error) {
	switch {
	case r == nil:
		return b, errorf("%w: cannot encode %s", ErrNil, describeNil(v))
	case r.nests:
		return v.(depthMarshaler).AppendXDRDepth(b, *depth)
	case r.appends:
		return v.(Marshaler).AppendXDR(b)
	}
	return r.appendReflected(b, v, depth)
}

// AppendHead is [Options.Append] for a caller that can write several slices at
// once. If v is the argument or result of a generated procedure and ends in a
// large opaque, that opaque is returned as tail and is not copied. The encoding
// is head, then tail, then the zeros that pad tail to a multiple of four.
func (o Options) AppendHead(b []byte, v any) (head, tail []byte, err error) {
	const minTail = 16 << 10
	m, ok := v.(headMarshaler)
	if ok {
		r := rootOf(v)
		ok = r != nil && r.splits
	}
	if !ok {
		head, err = o.Append(b, v)
		return head, nil, err
	}
	if head, tail, err = m.AppendXDRHead(b); err != nil {
		return b, nil, locate(err, v, -1)
	}
	if len(tail) > 0 {
		binary.BigEndian.PutUint32(head[len(head)-4:], uint32(len(tail)))
	}
	if len(tail) < minTail {
		return AppendFixedOpaque(head, tail), nil, nil
	}
	return head, tail, nil
}

// Unmarshal is like the function [Unmarshal].
func (o Options) Unmarshal(b []byte, v any) error {
	rest, err := o.Consume(b, v)
	if err == nil && len(rest) > 0 {
		return locate(Invalid(ErrTrailing, int64(len(rest))), v, int64(len(b)-len(rest)))
	}
	return err
}

// Consume is [Options.Unmarshal] for a value at the front of b. It returns the
// bytes that follow.
func (o Options) Consume(b []byte, v any) (rest []byte, err error) {
	if o != (Options{}) {
		s := o.pooledState(b)
		rest, err = rootOf(v).consume(b, s, v)
		s.release()
	} else if r := rootOf(v); r != nil && r.consumes {
		rest, err = v.(Unmarshaler).ConsumeXDR(b, nil) // spares generated types a call
	} else {
		rest, err = r.consume(b, nil, v)
	}
	if err != nil {
		return rest, locate(err, v, int64(len(b)-len(rest)))
	}
	return rest, nil
}

// ConsumeValue decodes into anything that [Unmarshal] can. It is for a
// ConsumeXDR method that leaves part of its work to reflection. It counts as
// one level of nesting, since v may lead back to that method.
func ConsumeValue(b []byte, s *State, v any) (rest []byte, err error) {
	if s == nil || !s.ready {
		s = Options{}.pooledState(b)
		defer s.release()
	}
	if err = s.Enter(); err != nil {
		return b, err
	}
	defer s.Leave()
	return rootOf(v).consume(b, s, v)
}

// consume decodes into v, given r, which is rootOf(v).
func (r *root) consume(b []byte, s *State, v any) (rest []byte, err error) {
	switch {
	case r == nil:
		return b, errorf("%w: cannot decode into %s", ErrNil, describeNil(v))
	case r.consumes:
		return v.(Unmarshaler).ConsumeXDR(b, s)
	}
	return r.consumeReflected(b, s, v)
}

// A State passed through an interface lives on the heap.
var states = sync.Pool{New: func() any { return new(State) }}

// pooledState is [Options.State] for a caller that will release the result.
func (o Options) pooledState(input []byte) *State {
	s := states.Get().(*State)
	*s = *o.State(input)
	return s
}

func (s *State) release() {
	s.slab = nil
	states.Put(s)
}

func describeNil(v any) string {
	if v == nil {
		return "a nil interface"
	}
	return "a nil " + reflect.TypeOf(v).String()
}

// locate completes an error with what only the outermost call knows.
func locate(err error, v any, offset int64) error {
	e := asError(err)
	e.Offset = max(-1, offset-e.behind)
	if t := reflect.TypeOf(v); t != nil {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		e.Type = t.Name()
	}
	return e
}
