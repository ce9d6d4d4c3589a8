package xdr

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"
)

// A numbers codes the elements of a slice of one predeclared number type in a
// loop of its own, with no reflection for each.
type numbers struct {
	slice   reflect.Type
	append  func(b []byte, v reflect.Value) []byte
	consume func(b []byte, v reflect.Value) (rest []byte) // b is long enough
}

// numberSlices is indexed by the type of the element.
var numberSlices = map[reflect.Type]*numbers{
	reflect.TypeFor[int32]():  newNumbers(4, put32[int32], get32[int32]),
	reflect.TypeFor[uint32](): newNumbers(4, put32[uint32], get32[uint32]),
	reflect.TypeFor[int64]():  newNumbers(8, put64[int64], get64[int64]),
	reflect.TypeFor[uint64](): newNumbers(8, put64[uint64], get64[uint64]),
	reflect.TypeFor[float32](): newNumbers(4, func(b []byte, v []float32) {
		for _, f := range v {
			b = AppendFloat32(b, f)
		}
	}, func(b []byte, v []float32) {
		for i := range v {
			v[i] = math.Float32frombits(binary.BigEndian.Uint32(b[4*i : 4*i+4]))
		}
	}),
	reflect.TypeFor[float64](): newNumbers(8, func(b []byte, v []float64) {
		for _, f := range v {
			b = AppendFloat64(b, f)
		}
	}, func(b []byte, v []float64) {
		for i := range v {
			v[i] = math.Float64frombits(binary.BigEndian.Uint64(b[8*i : 8*i+8]))
		}
	}),
}

// newNumbers takes the loops for numbers of the given size. The slice that put
// gets is empty and has room for them all.
func newNumbers[T any](size int, put, get func([]byte, []T)) *numbers {
	slice := reflect.TypeFor[[]T]()
	elements := func(v reflect.Value) []T {
		if v.Type() != slice {
			v = v.Convert(slice)
		}
		s, _ := reflect.TypeAssert[[]T](v)
		return s
	}
	return &numbers{
		slice: slice,
		append: func(b []byte, v reflect.Value) []byte {
			n := size * v.Len()
			b = slices.Grow(b, n)
			put(b[len(b):], elements(v))
			return b[:len(b)+n]
		},
		consume: func(b []byte, v reflect.Value) []byte {
			get(b, elements(v))
			return b[size*v.Len():]
		},
	}
}

// suit reports whether n, which may be nil, is the faster way through slice v.
// A slice of a defined type has to be converted first, which pays only if it
// is long.
func (n *numbers) suit(v reflect.Value) bool {
	const minConverted = 32
	return n != nil && (v.Len() >= minConverted || v.Type() == n.slice)
}

func put32[T int32 | uint32](b []byte, v []T) {
	for _, n := range v {
		b = AppendUint32(b, uint32(n))
	}
}

func put64[T int64 | uint64](b []byte, v []T) {
	for _, n := range v {
		b = AppendUint64(b, uint64(n))
	}
}

func get32[T int32 | uint32](b []byte, v []T) {
	for i := range v {
		v[i] = T(binary.BigEndian.Uint32(b[4*i : 4*i+4]))
	}
}

func get64[T int64 | uint64](b []byte, v []T) {
	for i := range v {
		v[i] = T(binary.BigEndian.Uint64(b[8*i : 8*i+8]))
	}
}
