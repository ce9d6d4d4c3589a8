package specialized

import (
	"encoding/binary"
	"unsafe"

	"github.com/oncrpc/oncrpc/xdr"
)

// Get32 fills v from b, which must be long enough. T must consist of 32-bit
// numbers and nothing else.
func Get32[T any](b []byte, v []T) {
	size := sizeOf(v)
	swap32(data(v), data(b[:size]), size)
}

// Get64 is [Get32] for 64-bit numbers.
func Get64[T any](b []byte, v []T) {
	size := sizeOf(v)
	swap64(data(v), data(b[:size]), size)
}

// ConsumeArray32 decodes an array of at most bound elements. T must consist of
// 32-bit numbers and nothing else.
func ConsumeArray32[S ~[]T, T any](b []byte, s *xdr.State, v *S, bound uint32) (rest []byte, err error) {
	if b, err = xdr.ConsumeCount(b, s, v, bound, int(unsafe.Sizeof((*v)[0]))); err != nil {
		return b, err
	}
	Get32(b, *v)
	return b[sizeOf(*v):], nil
}

// ConsumeArray64 is [ConsumeArray32] for 64-bit numbers.
func ConsumeArray64[S ~[]T, T any](b []byte, s *xdr.State, v *S, bound uint32) (rest []byte, err error) {
	if b, err = xdr.ConsumeCount(b, s, v, bound, int(unsafe.Sizeof((*v)[0]))); err != nil {
		return b, err
	}
	Get64(b, *v)
	return b[sizeOf(*v):], nil
}

// ConsumeString is [xdr.ConsumeString] with small strings sharing a slab. The
// State must come from [xdr.State.OrDefault].
func ConsumeString(b []byte, s *xdr.State, v *string, bound uint32) (rest []byte, err error) {
	if field, rest := plainBytes(b, s, bound); len(field) > 0 {
		if room := s.Carve(len(field), len(b)); room != nil {
			copy(room, field)
			*v = unsafe.String(&room[0], len(room))
			return rest, nil
		}
	}
	return xdr.ConsumeString(b, s, v, bound)
}

// ConsumeOpaque is [xdr.ConsumeOpaque] with small opaques sharing a slab. The
// State must come from [xdr.State.OrDefault].
func ConsumeOpaque(b []byte, s *xdr.State, v *[]byte, bound uint32) (rest []byte, err error) {
	return xdr.ConsumeOpaque(b, s, v, bound)
}

// plainBytes splits a string or opaque off b if it is all there and needs no
// further check.
func plainBytes(b []byte, s *xdr.State, bound uint32) (field, rest []byte) {
	if len(b) >= 4 && !s.Strict() {
		n := binary.BigEndian.Uint32(b)
		if size := 4 + (uint64(n)+3)&^3; n <= bound && size <= uint64(len(b)) {
			return b[4 : 4+n], b[size:]
		}
	}
	return nil, nil
}
