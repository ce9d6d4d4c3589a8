// Package specialized is the run-time support for code that rpcgen -specialize
// generates: byte swapping with vector instructions, and strings that share one
// allocation. It holds the module's assembly, and all code that reinterprets the
// memory of values. Programs have no need to call it themselves.
//
// The kernels use AVX2 on amd64 and NEON on arm64. Other processors, and builds
// with the purego tag, get plain Go.
//
// A specialized encoder fills the spare capacity of its buffer from the front,
// without measuring the value first. The Fill functions here work the same way:
// each takes the room that is left and returns what remains of it, or
// [io.ErrShortBuffer]. Only then is the value measured and the buffer grown.
//
// A specialized decoder is as hopeful. It first tries the Take functions, which
// only succeed or give up, and leaves the rest to the Consume functions.
package specialized

import (
	"encoding/binary"
	"io"
	"unsafe"

	"github.com/oncrpc/oncrpc/xdr"
)

// Grow returns b with room for n more bytes, allocating at most once.
func Grow(b []byte, n int) []byte {
	if n <= cap(b)-len(b) {
		return b
	}
	grown := make([]byte, len(b), max(len(b)+n, 2*cap(b)))
	copy(grown, b)
	return grown
}

// Extend returns b made n bytes longer, and those bytes.
func Extend(b []byte, n int) (longer, added []byte) {
	b = Grow(b, n)
	return b[:len(b)+n], b[len(b):][:n]
}

// Filled returns b with what an encoder has put in its spare capacity, given
// the results of that encoder.
func Filled(b, rest []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return b[:cap(b)-len(rest)], nil
}

// PutBool writes a bool to the first four bytes of b.
func PutBool(b []byte, v bool) {
	var word uint32
	if v {
		word = 1
	}
	binary.BigEndian.PutUint32(b, word)
}

// Put32 writes *v to b, which must have room for it. T must consist of 32-bit
// numbers and nothing else.
func Put32[T any](b []byte, v *T) {
	swap32(unsafe.Pointer(&b[:unsafe.Sizeof(*v)][0]), unsafe.Pointer(v), int(unsafe.Sizeof(*v)))
}

// Put64 is [Put32] for 64-bit numbers.
func Put64[T any](b []byte, v *T) {
	swap64(unsafe.Pointer(&b[:unsafe.Sizeof(*v)][0]), unsafe.Pointer(v), int(unsafe.Sizeof(*v)))
}

// FillArray writes an array of at most bound elements. T must consist of numbers
// that are word bytes wide, 4 or 8, and nothing else.
func FillArray[T any](b []byte, v []T, bound uint32, word int) (rest []byte, err error) {
	size := sizeOf(v)
	if uint64(len(v)) > uint64(bound) || len(b) < 4 || size > len(b)-4 {
		return nil, fillError(len(v), bound)
	}
	binary.BigEndian.PutUint32(b, uint32(len(v)))
	if word == 4 {
		swap32(data(b[4:]), data(v), size)
	} else {
		swap64(data(b[4:]), data(v), size)
	}
	return b[4+size:], nil
}

// FillOpaque writes an opaque of at most bound bytes.
func FillOpaque(b, v []byte, bound uint32) (rest []byte, err error) {
	return FillString(b, *(*string)(unsafe.Pointer(&v)), bound)
}

// FillString writes a string of at most bound bytes.
func FillString(b []byte, v string, bound uint32) (rest []byte, err error) {
	size := 4 + (uint(len(v))+3)&^3
	if uint64(len(v)) > uint64(bound) || size > uint(len(b)) {
		return nil, fillError(len(v), bound)
	}
	// The last word goes first: what the rest leaves of it is the padding.
	*(*[4]byte)(unsafe.Add(data(b), size-4)) = [4]byte{}
	binary.BigEndian.PutUint32((*[4]byte)(data(b))[:], uint32(len(v)))
	// An empty string may end the buffer, and no pointer may lie past that.
	n := len(v)
	if n > 32 || n < 4 {
		copy(b[4:], v)
		return b[size:], nil
	}
	// Two moves that may overlap each other are faster than a call of copy.
	switch dst, src := unsafe.Add(data(b), 4), unsafe.Pointer(unsafe.StringData(v)); {
	case n >= 16:
		move[[16]byte](dst, src, 0)
		move[[16]byte](dst, src, n-16)
	case n >= 8:
		move[[8]byte](dst, src, 0)
		move[[8]byte](dst, src, n-8)
	default:
		move[[4]byte](dst, src, 0)
		move[[4]byte](dst, src, n-4)
	}
	return b[size:], nil
}

// Fill writes a value of another package with its AppendXDR method.
func Fill(b []byte, appendXDR func([]byte) ([]byte, error)) (rest []byte, err error) {
	out, err := appendXDR(b[:0:len(b)])
	switch {
	case err != nil:
		return nil, err
	case len(out) > len(b):
		return nil, io.ErrShortBuffer
	case data(out) != data(b):
		copy(b, out)
	}
	return b[len(out):], nil
}

// FillDepth is [Fill] for a value that may nest depth levels.
func FillDepth(b []byte, appendXDR func([]byte, xdr.Depth) ([]byte, error), depth int) (rest []byte, err error) {
	return Fill(b, func(b []byte) ([]byte, error) { return appendXDR(b, xdr.NewDepth(depth)) })
}

// fillError says why something of length n was not written.
func fillError(n int, bound uint32) error {
	if uint64(n) <= uint64(bound) {
		return io.ErrShortBuffer
	}
	return xdr.TooLong(n, bound)
}
