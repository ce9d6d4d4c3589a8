package xdr

import (
	"encoding/binary"
	"unsafe"
)

// The functions here make room for what a decoder reads next. Each takes
// minSize, the fewest bytes that one T can have on the wire, and allocates only
// once that many are present.

// ConsumeCount decodes the length of an array of at most bound elements, and
// gives *v that length. The caller then decodes every element.
func ConsumeCount[S ~[]T, T any](b []byte, s *State, v *S, bound uint32, minSize int) (rest []byte, err error) {
	var n uint64
	if len(b) >= 4 {
		n = uint64(binary.BigEndian.Uint32(b))
	}
	if n > uint64(bound) || !s.take(b, 4+n*uint64(minSize), n*sizeOf[T]()) {
		if b, n, err = s.peekLength(b, bound); err == nil {
			b, err = s.reserve(b, 4+n*uint64(minSize), n*sizeOf[T]())
		}
		if err != nil {
			return b, err
		}
	}
	if n <= uint64(cap(*v)) {
		*v = (*v)[:n]
	} else {
		*v = make(S, n)
	}
	if n > 1 && s != nil && s.ready {
		s.repeat = true
	}
	return b[4:], nil
}

// ConsumeOptional decodes the flag before optional data. It sets *v to nil, or
// to a value that the caller then decodes.
func ConsumeOptional[T any](b []byte, s *State, v **T, minSize int) (rest []byte, err error) {
	present := startsWith(b, 1) && s.take(b[4:], uint64(minSize), sizeOf[T]())
	if present || startsWith(b, 0) {
		b = b[4:]
	} else {
		b, present, err = s.consumeFlag(b, minSize, sizeOf[T]())
	}
	if !present {
		*v = nil
	} else if *v == nil {
		*v = new(T)
	}
	return b, err
}

// ConsumeArm makes the slot of a union hold a *T, and sets *v to it. The caller
// then decodes the T.
func ConsumeArm[T any](b []byte, s *State, slot *any, v **T, minSize int) (rest []byte, err error) {
	if !s.take(b, uint64(minSize), sizeOf[T]()) {
		if b, err = s.reserve(b, uint64(minSize), sizeOf[T]()); err != nil {
			return b, err
		}
	}
	arm, _ := (*slot).(*T)
	if arm == nil {
		arm = new(T)
		*slot = arm
	}
	*v = arm
	return b, nil
}

// ConsumeLink decodes the flag before entry i of a linked list. It gives *v
// length i at the end of the list, and otherwise i+1. The caller then decodes
// that entry.
func ConsumeLink[S ~[]T, T any](b []byte, s *State, v *S, i, minSize int) (rest []byte, err error) {
	if i > 0 && i < cap(*v) && startsWith(b, 1) && s.take(b[4:], uint64(minSize), sizeOf[T]()) {
		*v = (*v)[:i+1]
		return b[4:], nil
	}
	b, more, err := s.consumeFlag(b, minSize, sizeOf[T]())
	if more {
		addEntry(s.OrDefault(b), v, i, len(b), minSize)
	} else {
		*v = (*v)[:i]
	}
	return b, err
}

// ConsumeChainLink is [ConsumeLink] for a list with no flag before its first
// entry.
func ConsumeChainLink[S ~[]T, T any](b []byte, s *State, v *S, i, minSize int) (rest []byte, err error) {
	if i > 0 {
		return ConsumeLink(b, s, v, i, minSize)
	}
	if b, err = s.reserve(b, uint64(minSize), sizeOf[T]()); err == nil {
		addEntry(s.OrDefault(b), v, i, len(b), minSize)
	}
	return b, err
}

func startsWith(b []byte, word uint32) bool {
	return len(b) >= 4 && binary.BigEndian.Uint32(b) == word
}

// consumeFlag decodes the flag before a value, and reserves for that value if
// it is present.
func (s *State) consumeFlag(b []byte, minSize int, memory uint64) (rest []byte, present bool, err error) {
	if b, err = ConsumeBool(b, s, &present); err == nil && present {
		b, err = s.reserve(b, uint64(minSize), memory)
	}
	return b, present && err == nil, err
}

func addEntry[S ~[]T, T any](s *State, v *S, i, left, minSize int) {
	if i == cap(*v) {
		*v = append(make(S, 0, s.listCapacity(i, left, minSize, int(sizeOf[T]()))), (*v)[:i]...)
	}
	*v = (*v)[:i+1]
	s.repeat = true
}

// listCapacity returns the next capacity of a full list of n entries, with
// left bytes of input to go.
//
// A list does not say how long it is. The first one in a value usually fills
// the rest of the input, with entries that take about as much memory as wire,
// so it starts at that size, up to a small limit. Later lists, which may be
// many, start at one entry. Then capacity doubles, but never past what the
// input can still hold.
func (s *State) listCapacity(n, left, minSize, entrySize int) int {
	const maxGuess = 32 << 10
	more := max(n, 1)
	if !s.sized {
		s.sized = true
		more = max(more, min(left+left/16, maxGuess)/entrySize)
	}
	if s.stream == nil {
		more = min(more, 1+left/(minSize+4))
	}
	return n + more
}

// sizeOf returns the memory that one T counts for. An empty T counts too, or
// there could be any number of them.
func sizeOf[T any]() uint64 { return max(1, uint64(unsafe.Sizeof(*new(T)))) }
