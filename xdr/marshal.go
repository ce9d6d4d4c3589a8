package xdr

import (
	"encoding/binary"
	"reflect"
	"sync"
)

// Marshal returns the XDR encoding of v.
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
	var b []byte
	if s, ok := v.(sizer); ok {
		b = make([]byte, 0, max(0, s.XDRSize()))
	}
	b, err := o.Append(b, v)
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Append is like the function [Append].
func (o Options) Append(b []byte, v any) (out []byte, err error) {
	if m, ok := v.(depthMarshaler); ok {
		out, err = m.AppendXDRDepth(b, o.maxDepth())
	} else if m, ok := v.(Marshaler); ok {
		out, err = m.AppendXDR(b)
	} else {
		err = errorf("%w: %T", ErrUnsupported, v)
	}
	if err != nil {
		return b, locate(err, v, -1)
	}
	return out, nil
}

// AppendHead is [Options.Append] for a caller that can write several slices at
// once. If v is the argument or result of a generated procedure and ends in a
// large opaque, that opaque is returned as tail and is not copied. The encoding
// is head, then tail, then the zeros that pad tail to a multiple of four.
func (o Options) AppendHead(b []byte, v any) (head, tail []byte, err error) {
	const minTail = 16 << 10
	m, ok := v.(headMarshaler)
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

// A State passed through an interface lives on the heap.
var states = sync.Pool{New: func() any { return new(State) }}

// Consume is [Options.Unmarshal] for a value at the front of b. It returns the
// bytes that follow.
func (o Options) Consume(b []byte, v any) (rest []byte, err error) {
	if o == (Options{}) {
		rest, err = consume(b, nil, v)
	} else {
		s := states.Get().(*State)
		*s = *o.State(b)
		rest, err = consume(b, s, v)
		s.slab = nil
		states.Put(s)
	}
	if err != nil {
		return rest, locate(err, v, int64(len(b)-len(rest)))
	}
	return rest, nil
}

func consume(b []byte, s *State, v any) ([]byte, error) {
	if u, ok := v.(Unmarshaler); ok {
		return u.ConsumeXDR(b, s)
	}
	return b, errorf("%w: %T", ErrUnsupported, v)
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
