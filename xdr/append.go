package xdr

import (
	"encoding/binary"
	"math"
)

// AppendUint32 appends an unsigned int.
func AppendUint32(b []byte, v uint32) []byte { return binary.BigEndian.AppendUint32(b, v) }

// AppendInt32 appends an int or an enum.
func AppendInt32(b []byte, v int32) []byte { return AppendUint32(b, uint32(v)) }

// AppendUint64 appends an unsigned hyper.
func AppendUint64(b []byte, v uint64) []byte { return binary.BigEndian.AppendUint64(b, v) }

// AppendInt64 appends a hyper.
func AppendInt64(b []byte, v int64) []byte { return AppendUint64(b, uint64(v)) }

// AppendFloat32 appends a float.
func AppendFloat32(b []byte, v float32) []byte { return AppendUint32(b, math.Float32bits(v)) }

// AppendFloat64 appends a double.
func AppendFloat64(b []byte, v float64) []byte { return AppendUint64(b, math.Float64bits(v)) }

// AppendBool appends a bool, which is also the flag before optional data.
func AppendBool(b []byte, v bool) []byte {
	var word uint32
	if v {
		word = 1
	}
	return AppendUint32(b, word)
}

// AppendFixedOpaque appends v and its padding, with no length.
func AppendFixedOpaque(b, v []byte) []byte {
	return appendPadding(append(b, v...), len(v))
}

// AppendOpaque appends an opaque of at most bound bytes.
func AppendOpaque(b, v []byte, bound uint32) ([]byte, error) {
	return appendBytes(b, v, bound)
}

// AppendString appends a string of at most bound bytes, which may be any bytes.
func AppendString(b []byte, v string, bound uint32) ([]byte, error) {
	return appendBytes(b, v, bound)
}

// AppendCount appends the length of an array of at most bound elements.
func AppendCount(b []byte, n int, bound uint32) ([]byte, error) {
	if uint64(n) > uint64(bound) {
		return b, boundError(uint64(n), bound)
	}
	return AppendUint32(b, uint32(n)), nil
}

// SizeBytes returns the encoded size of a string or opaque of n bytes.
func SizeBytes(n int) int { return 4 + (n+3)&^3 }

func appendBytes[T string | []byte](b []byte, v T, bound uint32) ([]byte, error) {
	if uint64(len(v)) > uint64(bound) {
		return b, boundError(uint64(len(v)), bound)
	}
	return appendPadding(append(AppendUint32(b, uint32(len(v))), v...), len(v)), nil
}

// appendPadding appends the zeros that follow n bytes of data.
func appendPadding(b []byte, n int) []byte {
	for range -n & 3 {
		b = append(b, 0)
	}
	return b
}
