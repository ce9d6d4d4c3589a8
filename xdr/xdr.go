// Package xdr encodes and decodes XDR, the External Data Representation of
// RFC 4506.
//
// Most programs need only [Marshal] and [Unmarshal], with types that rpcgen
// generated. [Options] changes the limits and how strictly input is read.
//
// The Append and Consume functions are the parts that codecs are built from.
// An Append function adds a value to a slice and returns the longer slice. A
// Consume function decodes a value from the front of a slice and returns the
// rest; on failure, the slice that it returns starts where the fault is. A
// hand-written codec needs those for numbers, strings, opaques and counts, with
// [At] and [ConsumeValue]. The others, and most methods of [State], are exported
// for generated code.
//
// Input is never trusted. A length is checked against its declared bound and
// against the bytes present before anything is allocated for it, and nesting
// and memory are limited.
package xdr

import "math"

// A Marshaler can append its XDR encoding to b.
type Marshaler interface {
	AppendXDR(b []byte) ([]byte, error)
}

// An Unmarshaler can decode itself from the front of b, and returns the bytes
// that follow. It hands s, which may be nil, to every Consume function that it
// calls, and goes on with the slice that each returns.
type Unmarshaler interface {
	ConsumeXDR(b []byte, s *State) (rest []byte, err error)
}

// Generated types have these methods where they apply.
type (
	// A sizer knows the length of its encoding.
	sizer interface{ XDRSize() int }

	// A depthMarshaler can nest without end, so it takes a limit.
	depthMarshaler interface {
		AppendXDRDepth(b []byte, depth Depth) ([]byte, error)
	}

	// A headMarshaler may end in an opaque. It encodes that one as empty and
	// returns its contents as tail.
	headMarshaler interface {
		AppendXDRHead(b []byte) (head, tail []byte, err error)
	}
)

// Unbounded is the bound of a string, opaque or array declared with <>.
const Unbounded = 1<<32 - 1

// The default limits.
const (
	// DefaultMaxDepth is how deeply recursive types may nest.
	DefaultMaxDepth = 10_000

	memoryPerInputByte = 64
	minMemoryLimit     = 16 << 20
)

// Options adjusts encoding and decoding. The zero value is safe for untrusted
// input, and accepts what libtirpc accepts.
type Options struct {
	// Strict refuses padding that is not zero, enum values that are not
	// declared, and bools other than 0 and 1. Otherwise padding is ignored,
	// an unknown enum value is kept, and any bool but 0 is true.
	Strict bool

	// Alias makes decoded opaques point into the input, which must then stay
	// unchanged while they are in use. Decoding into the same value again
	// without Alias would write over that input. Streams always copy.
	Alias bool

	// MaxDepth limits the nesting of recursive types, when encoding and
	// decoding. The length of a linked list is not depth. Zero means
	// [DefaultMaxDepth].
	MaxDepth int

	// MaxMemory limits the bytes that one decoded value may take. Zero means
	// 64 times the length of the input, and at least 16 MiB.
	MaxMemory int
}

func (o Options) maxDepth() int {
	if o.MaxDepth > 0 {
		return o.MaxDepth
	}
	return DefaultMaxDepth
}

func (o Options) maxMemory(inputLen int64) int64 {
	if o.MaxMemory > 0 {
		return int64(o.MaxMemory)
	}
	return defaultMemory(inputLen)
}

func defaultMemory(inputLen int64) int64 {
	return min(max(minMemoryLimit, memoryPerInputByte*inputLen), math.MaxInt)
}
