// Package wire makes and judges XDR bytes straight from a schema. It shares no
// code with the codecs, so tests can hold them against it.
package wire

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A Sample is the encoding of one valid value. Strict decoders accept it, and
// C keeps all of it: small integers are in range and strings hold no NUL.
type Sample struct {
	Bytes []byte

	controls []int // offsets of lengths, flags, bools and enums
	pads     []int // offsets of padding bytes
}

const (
	// Past either of these, a sample is finished in the shortest way.
	sampleDepth = 12
	sampleBytes = 3000

	// endless is the height of a type that has no finite value.
	endless = math.MaxInt32
)

// edges are the lengths at which a codec is likely to change its method.
var edges = []int{7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 257}

// A Sampler makes random samples of the types of one spec.
type Sampler struct {
	// heights says how deeply each type's shallowest value nests.
	heights map[*schema.Def]int
}

// NewSampler returns a Sampler for the types of spec.
func NewSampler(spec *schema.Spec) *Sampler {
	s := &Sampler{heights: map[*schema.Def]int{}}
	for changed := true; changed; {
		changed = false
		for _, decl := range spec.Decls {
			def, ok := decl.(*schema.Def)
			if !ok {
				continue
			}
			if h := s.height(def.Type); h < endless && h+1 != s.heights[def] {
				s.heights[def], changed = h+1, true
			}
		}
	}
	return s
}

func (s *Sampler) height(t *schema.Type) int {
	h := 0
	switch t.Kind {
	case schema.Named:
		if h = s.heights[t.Def]; h == 0 {
			h = endless
		}
	case schema.FixedArray:
		if t.Len.N > 0 {
			h = s.height(t.Elem)
		}
	case schema.Struct:
		for _, f := range t.Fields {
			h = max(h, s.height(f.Type))
		}
	case schema.Union:
		h = endless
		for _, arm := range reachableArms(t) {
			h = min(h, s.height(arm.Type))
		}
	}
	return h
}

// Sample returns a random value of type t, or false if it has no finite value.
func (s *Sampler) Sample(r *rand.Rand, t *schema.Type) (Sample, bool) {
	if s.height(t) == endless {
		return Sample{}, false
	}
	w := writer{Sampler: s, r: r}
	w.value(t, 0)
	return w.out, true
}

type writer struct {
	*Sampler
	r   *rand.Rand
	out Sample
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func (w *writer) word(n uint32) { w.out.Bytes = binary.BigEndian.AppendUint32(w.out.Bytes, n) }

func (w *writer) control(n int64) {
	w.out.controls = append(w.out.controls, len(w.out.Bytes))
	w.word(uint32(n))
}

func (w *writer) value(t *schema.Type, depth int) {
	t = t.Underlying()
	finish := depth > sampleDepth || len(w.out.Bytes) > sampleBytes
	switch t.Kind {
	case schema.Int32, schema.Uint32, schema.Float32:
		w.word(uint32(w.number(t)))
	case schema.Int64, schema.Uint64, schema.Float64:
		w.word(w.bits())
		w.word(w.bits())
	case schema.Bool, schema.Enum:
		w.control(pick(w.r, declared(t)))
	case schema.Quadruple:
		w.bytes(16, 0)
	case schema.FixedOpaque:
		w.bytes(int(t.Len.N), 0)
	case schema.Opaque:
		w.bytes(w.length(t, finish), 0)
	case schema.String:
		w.bytes(w.length(t, finish), 1)
	case schema.FixedArray:
		for range t.Len.N {
			w.value(t.Elem, depth+1)
		}
	case schema.Array:
		for range w.length(t, finish || w.height(t.Elem) == endless) {
			w.value(t.Elem, depth+1)
		}
	case schema.Optional:
		if finish || w.height(t.Elem) == endless || w.r.IntN(4) == 0 {
			w.control(0)
			break
		}
		w.control(1)
		w.value(t.Elem, depth+1)
	case schema.Struct:
		for _, f := range t.Fields {
			w.value(f.Type, depth+1)
		}
	case schema.Union:
		w.union(t, depth, finish)
	}
}

// bits returns a random word, often one at the edge of a range or a NaN.
func (w *writer) bits() uint32 {
	if w.r.IntN(4) == 0 {
		return pick(w.r, []uint32{0, 1, 1<<31 - 1, 1 << 31, 1<<32 - 1, 0x7fa00001, 0x7ff00001})
	}
	return w.r.Uint32()
}

// number returns a random value of a one-word type.
func (w *writer) number(t *schema.Type) int64 {
	drop := (32 - t.CBits) % 32
	if t.Kind == schema.Int32 {
		return int64(int32(w.bits()) >> drop)
	}
	return int64(w.bits() >> drop)
}

// length writes and returns a length within the bound of t.
func (w *writer) length(t *schema.Type, finish bool) int {
	n := w.r.IntN(6)
	switch roll := w.r.IntN(8); {
	case finish:
		n = 0
	case roll == 0:
		n = pick(w.r, edges)
	case roll == 1:
		n = w.r.IntN(40)
	case roll == 2 && t.Len.N <= 1024:
		n = int(t.Len.N)
	}
	n = int(min(int64(n), t.Len.N))
	w.control(int64(n))
	return n
}

// bytes writes n bytes, none less than least, and their padding.
func (w *writer) bytes(n, least int) {
	for range n {
		w.out.Bytes = append(w.out.Bytes, byte(least+w.r.IntN(256-least)))
	}
	for len(w.out.Bytes)%4 != 0 {
		w.out.pads = append(w.out.pads, len(w.out.Bytes))
		w.out.Bytes = append(w.out.Bytes, 0)
	}
}

func (w *writer) union(t *schema.Type, depth int, finish bool) {
	tallest := endless - 1
	if finish {
		tallest = w.height(t)
	}
	arm := pick(w.r, slices.DeleteFunc(reachableArms(t), func(arm *schema.Arm) bool {
		return w.height(arm.Type) > tallest
	}))
	if len(arm.Cases) > 0 {
		w.control(pick(w.r, arm.Cases).N)
	} else {
		w.control(w.defaultLabel(t, arm))
	}
	w.value(arm.Type, depth+1)
}

// defaultLabel returns a discriminant that no case of union t names.
func (w *writer) defaultLabel(t *schema.Type, defaultArm *schema.Arm) int64 {
	on := t.Switch.Type.Underlying()
	values := declared(on)
	for {
		n := w.number(on)
		if values != nil {
			n = pick(w.r, values)
		}
		if armFor(t, uint32(n)) == defaultArm {
			return n
		}
	}
}

// declared returns the values of a bool or an enum, and nil for other types.
func declared(t *schema.Type) []int64 {
	if t.Kind == schema.Bool {
		return []int64{0, 1}
	}
	var values []int64
	for _, m := range t.Members {
		values = append(values, m.Int.Int64())
	}
	return values
}

// reachableArms returns the arms of a union that a declared value selects. The
// cases of an arm that it returns are all declared values.
func reachableArms(t *schema.Type) []*schema.Arm {
	values := declared(t.Switch.Type.Underlying())
	var arms []*schema.Arm
	for _, arm := range t.Arms {
		switch {
		case values == nil:
			arms = append(arms, arm)
		case len(arm.Cases) == 0:
			if slices.ContainsFunc(values, func(n int64) bool { return armFor(t, uint32(n)) == arm }) {
				arms = append(arms, arm)
			}
		default:
			cases := slices.DeleteFunc(slices.Clone(arm.Cases), func(c schema.Value) bool {
				return !slices.Contains(values, c.N)
			})
			if len(cases) > 0 {
				arms = append(arms, &schema.Arm{Field: arm.Field, Cases: cases})
			}
		}
	}
	return arms
}

// armFor returns the arm of union t that a discriminant selects, or nil.
func armFor(t *schema.Type, discriminant uint32) *schema.Arm {
	for _, arm := range t.Arms {
		matches := func(c schema.Value) bool { return uint32(c.N) == discriminant }
		if len(arm.Cases) == 0 || slices.ContainsFunc(arm.Cases, matches) {
			return arm
		}
	}
	return nil
}
