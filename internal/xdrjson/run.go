package xdrjson

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/oncrpc/oncrpc/internal/schema"
)

const (
	maxRun      = 64 // numbers in a run
	literalRoom = 32
	numberRoom  = 32 // with what AppendUint writes past its digits
)

// A run is the quick way to decode a struct that holds nothing but numbers,
// bools and enums: one length check, then all punctuation between two values
// as one literal.
type run struct {
	steps []step
	end   string // the closing braces
	room  int    // for the JSON, but for the names of enums
}

type step struct {
	literal [literalRoom]byte // of constant size, so that copying it is no call
	length  int
	typ     *Type // Void where a literal goes on
}

// newRun returns the run of a struct, or nil.
func newRun(t *Type) *run {
	var r run
	if !r.addFields(t) {
		return nil
	}
	r.room = len(r.steps)*(literalRoom+numberRoom) + len(r.end)
	return &r
}

func (r *run) add(t *Type) bool {
	switch {
	case len(r.steps) > maxRun || len(r.end) > maxRun*literalRoom:
		return false
	case t.kind.IsNumber() || t.kind == schema.Bool || t.kind == schema.Enum:
		for r.end != "" {
			s := step{typ: Void}
			s.length = copy(s.literal[:], r.end)
			r.steps, r.end = append(r.steps, s), r.end[s.length:]
		}
		r.steps[len(r.steps)-1].typ = t
		return true
	}
	return t.run != nil && r.addFields(t)
}

func (r *run) addFields(t *Type) bool {
	r.end += "{"
	for i, f := range t.fields {
		if i > 0 {
			r.end += ","
		}
		if r.end += f.key; !r.add(f.typ) {
			return false
		}
	}
	r.end += "}"
	return true
}

// append decodes from in, which is long enough.
func (r *run) append(out, in []byte) []byte {
	out = slices.Grow(out, r.room)
	for i := range r.steps {
		s := &r.steps[i]
		*(*[literalRoom]byte)(out[len(out) : len(out)+literalRoom]) = s.literal
		out = out[:len(out)+s.length]
		switch s.typ.kind {
		case schema.Void:
		case schema.Uint32:
			out, in = AppendUint(out, uint64(binary.BigEndian.Uint32(in))), in[4:]
		case schema.Int64, schema.Uint64, schema.Float64:
			out, in = appendHyper(out, s.typ.kind, binary.BigEndian.Uint64(in)), in[8:]
		default:
			out, in = slices.Grow(appendWord(out, s.typ, binary.BigEndian.Uint32(in)), r.room), in[4:]
		}
	}
	return append(out, r.end...)
}

// AppendUint is strconv.AppendUint in base 10, eight digits at a time.
func AppendUint(b []byte, n uint64) []byte {
	const zeros = 0x3030303030303030
	if n < 10 {
		return append(b, '0'+byte(n))
	}
	if n < 100 {
		return append(b, '0'+byte(n/10), '0'+byte(n%10))
	}
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(AppendUint(b, n/1e8), eightDigits(n%1e8)|zeros)
	}
	digits := eightDigits(n)
	leading := bits.TrailingZeros64(digits) / 8
	return binary.LittleEndian.AppendUint64(b, (digits|zeros)>>(8*leading))[:len(b)+8-leading]
}

// eightDigits spreads the digits of n, which is below 1e8, over the bytes of a
// word, the first digit lowest. It halves all groups of digits at once, dividing
// by multiplication.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	high := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := high | (fours-100*high)<<16
	high = twos * 103 >> 10 & 0x000f000f000f000f
	return high | (twos-10*high)<<8
}
