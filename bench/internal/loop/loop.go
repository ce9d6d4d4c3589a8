// Package loop times codecs. A loop repeats one direct call, so that the timing
// adds next to nothing to it. Go calls a method of a type parameter indirectly,
// so loops over methods are generated for each type: see [Source].
package loop

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"github.com/oncrpc/oncrpc/bench/internal/child"
	"github.com/oncrpc/oncrpc/xdr"
)

// An Op is something that a codec does with a message.
type Op string

// The operations.
const (
	Encode     Op = "encode"       // into a buffer with room
	Marshal    Op = "marshal"      // into a new buffer
	Decode     Op = "decode"       // into the value of the last turn
	Fresh      Op = "decode-fresh" // into a zero value
	Alias      Op = "alias"        // Decode, where opaques may point into the input
	AliasFresh Op = "alias-fresh"  // Fresh, likewise
)

// A Func does an operation n times. An encoder gets a buffer as long as the
// encoding and returns the encoding. A decoder gets the encoding.
type Func[T any] func(n int, v *T, b []byte) ([]byte, error)

// Funcs is the loops of one implementation for one type. It has at least Encode
// and Decode.
type Funcs[T any] map[Op]Func[T]

// A Codec is a Funcs of any type.
type Codec interface {
	// Open prepares op on the message that wire encodes. It returns nil if the
	// codec lacks op.
	Open(op Op, wire []byte) (Timer, error)
}

// A Table holds an implementation's codecs, by the names of their types in the .x file.
type Table map[string]Codec

// A Timer does an operation n times and then checks its outcome.
type Timer func(n int) (nanoseconds int64, used child.Usage, err error)

// Open implements [Codec].
func (f Funcs[T]) Open(op Op, wire []byte) (Timer, error) {
	run := f[op]
	if run == nil {
		return nil, nil
	}
	v, buf := new(T), make([]byte, len(wire))
	if _, err := f[Decode](1, v, bytes.Clone(wire)); err != nil {
		return nil, err
	}
	encodes, arg := op == Encode || op == Marshal, wire
	if encodes {
		arg = buf
	}
	return func(n int) (int64, child.Usage, error) {
		clear(buf)
		stop, start := child.Measure(), time.Now()
		got, err := run(n, v, arg)
		elapsed, used := time.Since(start), stop()
		if err == nil && !encodes {
			got, err = f[Encode](1, v, buf)
		}
		if err == nil && !bytes.Equal(got, wire) {
			err = errors.New("the bytes differ")
		}
		return int64(elapsed), used, err
	}, nil
}

// Serve answers the requests "open TYPE OP HEX" and "run N" with the codecs of t.
func (t Table) Serve() {
	var timer Timer
	child.Serve(func(request string) ([]any, error) {
		var n int
		if _, err := fmt.Sscanf(request, "run %d", &n); err == nil {
			elapsed, used, err := timer(n)
			return []any{elapsed, used.CPU, used.Allocs, used.Bytes}, err
		}
		var name string
		var op Op
		var wire []byte
		_, err := fmt.Sscanf(request, "open %s %s %x", &name, &op, &wire)
		if timer = nil; err == nil && t[name] != nil {
			timer, err = t[name].Open(op, wire)
		}
		return []any{timer != nil}, err
	})
}

// Remote is the codec for one type in a process that acts as [Table.Serve] does.
// Each Open replaces the last one in that process.
type Remote struct {
	Process *child.Process
	Type    string
}

// Open implements [Codec].
func (r Remote) Open(op Op, wire []byte) (Timer, error) {
	var found bool
	if err := r.Process.Ask(fmt.Sprintf("open %s %s %x", r.Type, op, wire), &found); !found {
		return nil, err
	}
	return func(n int) (elapsed int64, used child.Usage, err error) {
		err = r.Process.Ask(fmt.Sprint("run ", n), &elapsed, &used.CPU, &used.Allocs, &used.Bytes)
		return elapsed, used, err
	}, nil
}

// Any returns the loops that reach T through the functions of package xdr.
func Any[T any]() Funcs[T] {
	decode := func(o xdr.Options, fresh bool) Func[T] {
		return func(n int, v *T, b []byte) (_ []byte, err error) {
			for ; n > 0 && err == nil; n-- {
				if fresh {
					*v = *new(T)
				}
				err = o.Unmarshal(b, v)
			}
			return nil, err
		}
	}
	return Funcs[T]{
		Encode: func(n int, v *T, b []byte) (out []byte, err error) {
			for ; n > 0 && err == nil; n-- {
				out, err = xdr.Append(b[:0], v)
			}
			return out, err
		},
		Marshal: func(n int, v *T, _ []byte) (out []byte, err error) {
			for ; n > 0 && err == nil; n-- {
				out, err = xdr.Marshal(v)
			}
			return out, err
		},
		Decode:     decode(xdr.Options{}, false),
		Fresh:      decode(xdr.Options{}, true),
		Alias:      decode(xdr.Options{Alias: true}, false),
		AliasFresh: decode(xdr.Options{Alias: true}, true),
	}
}

// Copy is the floor for a buffer or a value that exists already.
var Copy = Funcs[[]byte]{
	Encode: func(n int, v *[]byte, b []byte) ([]byte, error) {
		for range n {
			copy(b, *v)
		}
		return b, nil
	},
	Decode: func(n int, v *[]byte, b []byte) ([]byte, error) {
		for range n {
			*v = append((*v)[:0], b...)
		}
		return nil, nil
	},
}

// Clone is the floor for a new buffer or value.
var Clone = Funcs[[]byte]{
	Encode: Copy[Encode],
	Decode: Copy[Decode],
	Marshal: func(n int, v *[]byte, _ []byte) (out []byte, _ error) {
		for range n {
			out = bytes.Clone(*v)
		}
		return out, nil
	},
	Fresh: func(n int, v *[]byte, b []byte) ([]byte, error) {
		for range n {
			*v = bytes.Clone(b)
		}
		return nil, nil
	},
}
