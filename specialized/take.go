package specialized

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/oncrpc/oncrpc/xdr"
)

// The Take functions are for a decoder within [xdr.State.Try]. Each does what
// the Consume function of its name does and returns the rest of b, or else nil.

// TakeCount is [xdr.ConsumeCount] for a decoder that may give up.
func TakeCount[S ~[]T, T any](b []byte, s *xdr.State, v *S, bound uint32, minSize int) []byte {
	if len(b) < 4 {
		return nil
	}
	n := uint64(binary.BigEndian.Uint32(b))
	if n > uint64(bound) || 4+n*uint64(minSize) > uint64(len(b)) || !s.SpendEach(n, unsafe.Sizeof((*v)[0])) {
		return nil
	}
	if n <= uint64(cap(*v)) {
		*v = (*v)[:n]
	} else {
		*v = make(S, n)
	}
	return b[4:]
}

// TakeOptional is [xdr.ConsumeOptional] for a decoder that may give up.
func TakeOptional[T any](b []byte, s *xdr.State, v **T, minSize int) []byte {
	switch {
	case len(b) < 4:
		return nil
	case [4]byte(b) == [4]byte{}:
		*v = nil
	case [4]byte(b) != [4]byte{3: 1} || len(b)-4 < minSize || !s.SpendEach(1, unsafe.Sizeof(**v)):
		return nil
	case *v == nil:
		*v = new(T)
	}
	return b[4:]
}

// TakeArm is [xdr.ConsumeArm] for a decoder that may give up. It returns the
// value in the slot, or nil.
func TakeArm[T any](b []byte, s *xdr.State, slot *any, minSize int) (arm *T) {
	if len(b) < minSize || !s.SpendEach(1, unsafe.Sizeof(*arm)) {
		return nil
	}
	if arm, _ = (*slot).(*T); arm == nil {
		arm = new(T)
		*slot = arm
	}
	return arm
}

// TakeString is [ConsumeString] for a decoder that may give up.
func TakeString(b []byte, s *xdr.State, v *string, bound uint32) []byte {
	n, end := takeLength(b, bound)
	if end > uint64(len(b)) || !s.Spend(n) {
		return nil
	}
	if n == 0 {
		*v = ""
		return b[4:]
	}
	room := s.Carve(int(n))
	switch {
	case room == nil:
		room = s.Clone(b[4:4+n], len(b))
	case n <= blockSize && cap(room) >= blockSize && len(b) >= 4+blockSize:
		copyBlock(data(room), unsafe.Add(data(b), 4))
	default:
		copy(room, b[4:])
	}
	*v = unsafe.String(unsafe.SliceData(room), len(room))
	return b[end:]
}

// TakeOpaque is [ConsumeOpaque] for a decoder that may give up.
func TakeOpaque(b []byte, s *xdr.State, v *[]byte, bound uint32) []byte {
	n, end := takeLength(b, bound)
	if end > uint64(len(b)) || !s.Spend(n) {
		return nil
	}
	switch field := b[4 : 4+n : 4+n]; {
	case n == 0:
		*v = (*v)[:0]
	case s.Alias():
		*v = field
	case len(field) <= cap(*v):
		*v = (*v)[:n]
		copy(*v, field)
	default:
		*v = s.Clone(field, len(b))
	}
	return b[end:]
}

// takeLength returns the length of the string or opaque at the front of b, and
// where its padding ends. If it has no length within bound, that is past any b.
func takeLength(b []byte, bound uint32) (n, end uint64) {
	if len(b) >= 4 {
		if n = uint64(binary.BigEndian.Uint32(b)); n <= uint64(bound) {
			return n, 4 + (n+3)&^3
		}
	}
	return 0, math.MaxUint64
}
