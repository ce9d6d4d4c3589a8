package specialized

import (
	"encoding/binary"
	"unsafe"

	"github.com/oncrpc/oncrpc/xdr"
)

// Get32 fills *v from b, which must be long enough. T must consist of 32-bit
// numbers and nothing else.
func Get32[T any](b []byte, v *T) {
	swap32(unsafe.Pointer(v), unsafe.Pointer(&b[:unsafe.Sizeof(*v)][0]), int(unsafe.Sizeof(*v)))
}

// Get64 is [Get32] for 64-bit numbers.
func Get64[T any](b []byte, v *T) {
	swap64(unsafe.Pointer(v), unsafe.Pointer(&b[:unsafe.Sizeof(*v)][0]), int(unsafe.Sizeof(*v)))
}

// ConsumeArray decodes an array of at most bound elements. T must consist of
// numbers that are word bytes wide, 4 or 8, and nothing else.
func ConsumeArray[S ~[]T, T any](b []byte, s *xdr.State, v *S, bound uint32, word int) (rest []byte, err error) {
	var n uint64
	if len(b) >= 4 {
		n = uint64(binary.BigEndian.Uint32(b))
	}
	size := n * uint64(unsafe.Sizeof((*v)[0]))
	if n > uint64(bound) || 4+size > uint64(len(b)) || !s.Spend(size) {
		if b, err = xdr.ConsumeCount(b, s, v, bound, int(unsafe.Sizeof((*v)[0]))); err != nil {
			return b, err
		}
	} else if b = b[4:]; n <= uint64(cap(*v)) {
		*v = (*v)[:n]
	} else {
		*v = unsafe.Slice((*T)(allocNumbers(s, int(size))), n)
	}
	if word == 4 {
		swap32(data(*v), data(b), sizeOf(*v))
	} else {
		swap64(data(*v), data(b), sizeOf(*v))
	}
	return b[sizeOf(*v):], nil
}

// allocNumbers returns size bytes that are aligned for any number, from the
// slab if the value being decoded has one with room.
func allocNumbers(s *xdr.State, size int) unsafe.Pointer {
	const align = 8
	if room := s.Carve(size + align - 1); room != nil {
		return unsafe.Add(data(room), -uintptr(data(room))%align)
	}
	return data(make([]uint64, (size+align-1)/align))
}

// ConsumeString is [xdr.ConsumeString] with small strings sharing a slab.
func ConsumeString(b []byte, s *xdr.State, v *string, bound uint32) (rest []byte, err error) {
	if !s.Strict() {
		if rest = TakeString(b, s, v, bound); rest != nil {
			return rest, nil
		}
	}
	return xdr.ConsumeString(b, s, v, bound)
}

// ConsumeOpaque is [xdr.ConsumeOpaque] with a quicker way for input that is all
// there.
func ConsumeOpaque(b []byte, s *xdr.State, v *[]byte, bound uint32) (rest []byte, err error) {
	if !s.Strict() {
		if rest = TakeOpaque(b, s, v, bound); rest != nil {
			return rest, nil
		}
	}
	return xdr.ConsumeOpaque(b, s, v, bound)
}
