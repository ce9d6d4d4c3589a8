package wire

import (
	"encoding/binary"
	"slices"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A Fault is the first thing wrong with an encoding.
type Fault string

// The faults. TooBig is no fault of the bytes: they nest so deeply, or hold so
// many empty elements, that a decoder's limits decide.
const (
	None      Fault = ""
	Truncated Fault = "truncated"
	OverBound Fault = "length over its bound"
	NoArm     Fault = "discriminant without an arm"
	TooBig    Fault = "too big to judge"
)

const (
	judgeDepth         = 2000
	judgeEmptyElements = 1 << 12
)

// A Verdict says what RFC 4506 makes of the start of some bytes.
type Verdict struct {
	Fault Fault
	// Canonical is the value as an encoder must write it, if Fault is None.
	// It is as long as the input that it stands for.
	Canonical []byte
	// Sloppy reports non-zero padding, an undeclared enum value or a bool
	// over 1 ahead of any fault. Only strict decoders refuse those.
	Sloppy bool
}

// Judge reads one value of type t from the start of b.
func Judge(t *schema.Type, b []byte) Verdict {
	j := judge{rest: b}
	j.value(t, 0)
	return j.Verdict
}

type judge struct {
	Verdict
	rest          []byte
	emptyElements int
}

func (j *judge) fail(f Fault) {
	if j.Fault == None {
		j.Fault = f
	}
}

// take moves n bytes and their padding to Canonical.
func (j *judge) take(n int64) {
	padded := (n + 3) &^ 3
	if padded > int64(len(j.rest)) {
		j.fail(Truncated)
	}
	if j.Fault != None {
		return
	}
	j.Canonical = append(j.Canonical, j.rest[:n]...)
	for _, pad := range j.rest[n:padded] {
		j.Sloppy = j.Sloppy || pad != 0
		j.Canonical = append(j.Canonical, 0)
	}
	j.rest = j.rest[padded:]
}

// word reads a number, bool or enum of one word. It returns 0 after a fault.
func (j *judge) word(t *schema.Type) uint32 {
	if j.take(4); j.Fault != None {
		return 0
	}
	last := j.Canonical[len(j.Canonical)-4:]
	n := binary.BigEndian.Uint32(last)
	if values := declared(t); values != nil && !slices.Contains(values, int64(int32(n))) {
		j.Sloppy = true
		if t.Kind == schema.Bool {
			n = 1
			binary.BigEndian.PutUint32(last, n)
		}
	}
	return n
}

func (j *judge) length(t *schema.Type) int64 {
	n := int64(j.word(&schema.Type{Kind: schema.Uint32}))
	if n > t.Len.N {
		j.fail(OverBound)
	}
	return n
}

func (j *judge) elements(t *schema.Type, n int64, depth int) {
	for ; n > 0 && j.Fault == None; n-- {
		before := len(j.rest)
		if j.value(t.Elem, depth+1); len(j.rest) == before {
			if j.emptyElements++; j.emptyElements > judgeEmptyElements {
				j.fail(TooBig)
			}
		}
	}
}

func (j *judge) value(t *schema.Type, depth int) {
	if depth > judgeDepth {
		j.fail(TooBig)
	}
	if j.Fault != None {
		return
	}
	switch t = t.Underlying(); t.Kind {
	case schema.Int32, schema.Uint32, schema.Float32, schema.Bool, schema.Enum:
		j.word(t)
	case schema.Int64, schema.Uint64, schema.Float64:
		j.take(8)
	case schema.Quadruple:
		j.take(16)
	case schema.FixedOpaque:
		j.take(t.Len.N)
	case schema.Opaque, schema.String:
		j.take(j.length(t))
	case schema.FixedArray:
		j.elements(t, t.Len.N, depth)
	case schema.Array:
		j.elements(t, j.length(t), depth)
	case schema.Optional:
		j.elements(t, int64(j.word(&schema.Type{Kind: schema.Bool})), depth)
	case schema.Struct:
		for _, f := range t.Fields {
			j.value(f.Type, depth+1)
		}
	case schema.Union:
		if arm := armFor(t, j.word(t.Switch.Type.Underlying())); arm != nil {
			j.value(arm.Type, depth+1)
		} else {
			j.fail(NoArm)
		}
	}
}
