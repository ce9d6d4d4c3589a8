package xdr

import "reflect"

// The functions here make room for what a decoder reads next. Each takes
// minSize, the fewest bytes that one T can have on the wire, and allocates only
// once that many are present.

// ConsumeCount decodes the length of an array of at most bound elements, and
// gives *v that length. The caller then decodes every element.
func ConsumeCount[S ~[]T, T any](b []byte, s *State, v *S, bound uint32, minSize int) (rest []byte, err error) {
	s = s.OrDefault(b)
	b, n, err := s.peekLength(b, bound)
	if err != nil {
		return b, err
	}
	if b, err = s.reserve(b, 4+n*uint64(minSize), n*sizeOf[T]()); err != nil {
		return b, err
	}
	if n <= uint64(cap(*v)) {
		*v = (*v)[:n]
	} else {
		*v = make(S, n)
	}
	s.repeat = s.repeat || n > 1
	return b[4:], nil
}

// ConsumeOptional decodes the flag before optional data. It sets *v to nil, or
// to a value that the caller then decodes.
func ConsumeOptional[T any](b []byte, s *State, v **T, minSize int) (rest []byte, err error) {
	var present bool
	if b, err = ConsumeBool(b, s, &present); err != nil || !present {
		*v = nil
		return b, err
	}
	if b, err = s.OrDefault(b).reserve(b, uint64(minSize), sizeOf[T]()); err == nil && *v == nil {
		*v = new(T)
	}
	return b, err
}

// ConsumeArm makes the slot of a union hold a *T, and sets *v to it. The caller
// then decodes the T.
func ConsumeArm[T any](b []byte, s *State, slot *any, v **T, minSize int) (rest []byte, err error) {
	if b, err = s.OrDefault(b).reserve(b, uint64(minSize), sizeOf[T]()); err != nil {
		return b, err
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
	var more bool
	if b, err = ConsumeBool(b, s, &more); err != nil || !more {
		*v = (*v)[:i]
		return b, err
	}
	return addEntry(b, s.OrDefault(b), v, i, minSize)
}

// ConsumeChainLink is [ConsumeLink] for a list with no flag before its first
// entry.
func ConsumeChainLink[S ~[]T, T any](b []byte, s *State, v *S, i, minSize int) (rest []byte, err error) {
	if i == 0 {
		return addEntry(b, s.OrDefault(b), v, i, minSize)
	}
	return ConsumeLink(b, s, v, i, minSize)
}

func addEntry[S ~[]T, T any](b []byte, s *State, v *S, i, minSize int) (rest []byte, err error) {
	if b, err = s.reserve(b, uint64(minSize), sizeOf[T]()); err != nil {
		return b, err
	}
	if i == cap(*v) {
		*v = append(make(S, 0, s.listCapacity(i, len(b), minSize, int(sizeOf[T]()))), (*v)[:i]...)
	}
	*v = (*v)[:i+1]
	s.repeat = true
	return b, nil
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
		more = max(more, min(left+left/4, maxGuess)/entrySize)
	}
	if s.stream == nil {
		more = min(more, 1+left/(minSize+4))
	}
	return n + more
}

// sizeOf returns the memory that one T counts for. An empty T counts too, or
// there could be any number of them.
func sizeOf[T any]() uint64 { return max(1, uint64(reflect.TypeFor[T]().Size())) }
