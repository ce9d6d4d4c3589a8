package xdr

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
)

// What is here lets the code that rpcgen makes from Go types follow the rules
// of reflection for types that the XDR language lacks.

// The errors for a value that has no encoding.
var (
	ErrNilPointer = fmt.Errorf("%w: a pointer that can be nil needs the tag optional", ErrNil)
	ErrCircle     = fmt.Errorf("%w: the value contains itself", ErrDepth)
)

// An Integer takes 32 bits on the wire, but may have another width in memory.
type Integer interface {
	~int | ~int8 | ~int16 | ~uint | ~uint8 | ~uint16
}

// fromWord returns the T that word stands for, or its low bits.
func fromWord[T Integer](word uint32) T {
	if ^T(0) < 0 {
		return T(int32(word))
	}
	return T(word)
}

// AppendInteger appends v as an int or an unsigned int, if it fits.
func AppendInteger[T Integer](b []byte, v T) ([]byte, error) {
	switch {
	case fromWord[T](uint32(v)) == v:
		return AppendUint32(b, uint32(v)), nil
	case v < 0:
		return b, rangeError(int64(v), "32 bits")
	}
	return b, rangeError(uint64(v), "32 bits")
}

// ConsumeInteger decodes an int or an unsigned int, if it fits a T.
func ConsumeInteger[T Integer](b []byte, s *State, v *T) (rest []byte, err error) {
	if len(b) < 4 {
		if b, err = s.Need(b, 4); err != nil {
			return b, err
		}
	}
	word := binary.BigEndian.Uint32(b)
	if *v = fromWord[T](word); uint32(*v) == word {
		return b[4:], nil
	}
	n := int64(word)
	if ^T(0) < 0 {
		n = int64(int32(word))
	}
	return b, rangeError(n, reflect.TypeFor[T]().Kind().String())
}

// ConsumePointer is [ConsumeOptional] for a value that is always present, and
// so has no flag.
func ConsumePointer[T any](b []byte, s *State, v **T, minSize int) (rest []byte, err error) {
	if !s.take(b, uint64(minSize), sizeOf[T]()) {
		if b, err = s.reserve(b, uint64(minSize), sizeOf[T]()); err != nil {
			return b, err
		}
	}
	if *v == nil {
		*v = new(T)
	}
	return b, nil
}

// ConsumeNext is [ConsumeOptional] for the link that follows entry i of a list
// of pointers. New entries come from *batch, which starts empty. The State must
// come from [State.OrDefault].
func ConsumeNext[T any](b []byte, s *State, v **T, batch *[]T, i, minSize int) (rest []byte, err error) {
	if *v != nil || !startsWith(b, 1) || !s.take(b[4:], uint64(minSize), sizeOf[T]()) {
		return ConsumeOptional(b, s, v, minSize)
	}
	if len(*batch) == 0 {
		*batch = make([]T, max(1, batchSize(i, len(b), uint64(minSize), sizeOf[T]())))
	}
	*v, *batch, s.repeat = &(*batch)[0], (*batch)[1:], true
	return b[4:], nil
}

// batchSize returns how many entries to allocate at once after entry i of a
// list of pointers, or 0 while the list has not proved long.
func batchSize(i, left int, minSize, memory uint64) int {
	const minBatch, maxBatchBytes = 4, 4 << 10
	if n := min(i, int(maxBatchBytes/memory), left/int(minSize)); n >= minBatch {
		return n
	}
	return 0
}

// AtLink records that err happened n steps down a list whose entries point to
// the next with the field named link.
func AtLink(err error, link string, n int) error {
	return At(err, strings.TrimSuffix(strings.Repeat(link+".", n), "."))
}

// AppendPart appends what v points to as reflection does for a field. Unless
// bound is [Unbounded], it is a slice or a map of at most that length.
func AppendPart(b []byte, v any, bound uint32, depth Depth) ([]byte, error) {
	if bound != Unbounded {
		if n := uint64(reflect.ValueOf(v).Elem().Len()); n > uint64(bound) {
			return b, boundError(n, bound)
		}
	}
	return appendValue(b, v, &depth)
}

// ConsumePart undoes [AppendPart]. Unlike [ConsumeValue] it counts no level of
// nesting, so a caller that v can lead back to must count its own.
func ConsumePart(b []byte, s *State, v any, bound uint32) (rest []byte, err error) {
	if bound != Unbounded {
		if b, _, err = s.peekLength(b, bound); err != nil {
			return b, err
		}
	}
	return rootOf(v).consume(b, s, v)
}
