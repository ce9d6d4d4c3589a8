package xdr

import (
	"encoding/binary"
	"math"
)

// The integers share no generic body: once inlined in another package, a call of
// one makes the compiler move both the State and the value to the heap.

// ConsumeUint32 decodes an unsigned int.
func ConsumeUint32(b []byte, s *State, v *uint32) (rest []byte, err error) {
	if len(b) < 4 {
		if b, err = s.Need(b, 4); err != nil {
			return b, err
		}
	}
	*v = binary.BigEndian.Uint32(b)
	return b[4:], nil
}

// ConsumeInt32 decodes an int.
func ConsumeInt32(b []byte, s *State, v *int32) (rest []byte, err error) {
	if len(b) < 4 {
		if b, err = s.Need(b, 4); err != nil {
			return b, err
		}
	}
	*v = int32(binary.BigEndian.Uint32(b))
	return b[4:], nil
}

// ConsumeUint64 decodes an unsigned hyper.
func ConsumeUint64(b []byte, s *State, v *uint64) (rest []byte, err error) {
	if len(b) < 8 {
		if b, err = s.Need(b, 8); err != nil {
			return b, err
		}
	}
	*v = binary.BigEndian.Uint64(b)
	return b[8:], nil
}

// ConsumeInt64 decodes a hyper.
func ConsumeInt64(b []byte, s *State, v *int64) (rest []byte, err error) {
	if len(b) < 8 {
		if b, err = s.Need(b, 8); err != nil {
			return b, err
		}
	}
	*v = int64(binary.BigEndian.Uint64(b))
	return b[8:], nil
}

// ConsumeFloat32 decodes a float.
func ConsumeFloat32(b []byte, s *State, v *float32) (rest []byte, err error) {
	var bits uint32
	rest, err = ConsumeUint32(b, s, &bits)
	*v = math.Float32frombits(bits)
	return rest, err
}

// ConsumeFloat64 decodes a double.
func ConsumeFloat64(b []byte, s *State, v *float64) (rest []byte, err error) {
	var bits uint64
	rest, err = ConsumeUint64(b, s, &bits)
	*v = math.Float64frombits(bits)
	return rest, err
}

// ConsumeBool decodes a bool.
func ConsumeBool(b []byte, s *State, v *bool) (rest []byte, err error) {
	if len(b) < 4 {
		if b, err = s.Need(b, 4); err != nil {
			return b, err
		}
	}
	word := binary.BigEndian.Uint32(b)
	if word > 1 && s.Strict() {
		return b, Invalid(ErrBool, int64(word))
	}
	*v = word != 0
	return b[4:], nil
}

// An Enum is an integer type that knows its declared values.
type Enum interface {
	~int32
	Valid() bool
}

// ConsumeEnum decodes an enum.
func ConsumeEnum[E Enum](b []byte, s *State, v *E) (rest []byte, err error) {
	if len(b) < 4 {
		if b, err = s.Need(b, 4); err != nil {
			return b, err
		}
	}
	*v = E(binary.BigEndian.Uint32(b))
	if s.Strict() && !(*v).Valid() {
		return b, Invalid(ErrEnum, int64(*v))
	}
	return b[4:], nil
}

// ConsumeFixedOpaque fills v and skips its padding.
func ConsumeFixedOpaque(b []byte, s *State, v []byte) (rest []byte, err error) {
	if size := padded(uint64(len(v))); size > uint64(len(b)) {
		if b, err = s.Need(b, size); err != nil {
			return b, err
		}
	}
	return s.skipPadding(b[copy(v, b):], len(v))
}

// ConsumeString decodes a string of at most bound bytes.
func ConsumeString(b []byte, s *State, v *string, bound uint32) (rest []byte, err error) {
	field, rest, err := s.consumeBytes(b, bound)
	if err == nil {
		*v = string(field)
	}
	return rest, err
}

// ConsumeOpaque decodes an opaque of at most bound bytes, into the capacity of
// *v if that is enough.
func ConsumeOpaque(b []byte, s *State, v *[]byte, bound uint32) (rest []byte, err error) {
	if s != nil && s.stream != nil {
		var n uint64
		if b, n, err = s.peekLength(b, bound); err != nil {
			return b, err
		} else if n > maxSlabField && 4+padded(n) > uint64(len(b)) {
			return s.stream.readOpaque(b, v, n)
		}
	}
	field, rest, err := s.consumeBytes(b, bound)
	switch n := len(field); {
	case err != nil:
	case s.Alias() && n > 0:
		*v = field[:n:n]
	case n <= cap(*v):
		*v = (*v)[:n]
		copy(*v, field)
	default:
		*v = s.Clone(field, len(b))
	}
	return rest, err
}

// consumeBytes returns the contents of the string or opaque at the front of b,
// which it counts against the memory limit.
func (s *State) consumeBytes(b []byte, bound uint32) (field, rest []byte, err error) {
	if len(b) >= 4 && !s.Strict() {
		if n := uint64(binary.BigEndian.Uint32(b)); n <= uint64(bound) && s.take(b, 4+padded(n), n) {
			return b[4 : 4+n], b[4+padded(n):], nil
		}
	}
	b, n, err := s.peekLength(b, bound)
	if err == nil {
		b, err = s.reserve(b, 4+padded(n), n)
	}
	if err != nil {
		return nil, b, err
	}
	rest, err = s.skipPadding(b[4+n:], int(n))
	return b[4 : 4+n], rest, err
}

// peekLength returns the length word at the front of b and leaves it there, so
// that a later fault is reported at the start of the field.
func (s *State) peekLength(b []byte, bound uint32) (_ []byte, n uint64, err error) {
	if len(b) < 4 {
		if b, err = s.Need(b, 4); err != nil {
			return b, 0, err
		}
	}
	if n = uint64(binary.BigEndian.Uint32(b)); n > uint64(bound) {
		return b, 0, boundError(n, bound)
	}
	return b, n, nil
}

// skipPadding skips what follows n bytes of data, which b is known to hold.
func (s *State) skipPadding(b []byte, n int) ([]byte, error) {
	if s.Strict() {
		for _, c := range b[:-n&3] {
			if c != 0 {
				return b, asError(ErrPadding)
			}
		}
	}
	return b[-n&3:], nil
}

func padded(n uint64) uint64 { return (n + 3) &^ 3 }
