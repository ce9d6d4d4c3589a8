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
	const maxShared = 512 // a longer string is worth an allocation that is not cleared first
	n := lengthWithin(b, min(bound, maxShared))
	if n == 0 && len(b) >= 4 && [4]byte(b) == [4]byte{} {
		*v = ""
		return b[4:], nil
	} else if n == 0 || s.Strict() || !s.Spend(uint64(n)) {
		return xdr.ConsumeString(b, s, v, bound)
	}
	room := s.Carve(n)
	if room == nil {
		room = s.Alloc(n, len(b))
	}
	if n <= blockSize && cap(room) >= blockSize && len(b) >= 4+blockSize {
		copyBlock(data(room), unsafe.Add(data(b), 4))
	} else {
		copy(room, b[4:])
	}
	*v = unsafe.String(&room[0], n)
	return b[xdr.SizeBytes(n):], nil
}

// ConsumeOpaque is [xdr.ConsumeOpaque] with a quicker way for opaques that need
// no new memory.
func ConsumeOpaque(b []byte, s *xdr.State, v *[]byte, bound uint32) (rest []byte, err error) {
	n := lengthWithin(b, min(bound, 1<<30))
	if n == 0 || n > cap(*v) && !s.Alias() || s.Strict() || !s.Spend(uint64(n)) {
		return xdr.ConsumeOpaque(b, s, v, bound)
	}
	if s.Alias() {
		*v = b[4 : 4+n : 4+n]
	} else {
		*v = (*v)[:n]
		copy(*v, b[4:])
	}
	return b[xdr.SizeBytes(n):], nil
}

// lengthWithin returns the length of the string or opaque at the front of b if
// it is at most limit and all there, and otherwise 0. The padded limit must fit
// an int.
func lengthWithin(b []byte, limit uint32) int {
	if len(b) >= 4 {
		if n := binary.BigEndian.Uint32(b); n <= limit && xdr.SizeBytes(int(n)) <= len(b) {
			return int(n)
		}
	}
	return 0
}
