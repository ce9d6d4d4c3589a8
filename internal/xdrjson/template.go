package xdrjson

import (
	"errors"

	"github.com/oncrpc/oncrpc/internal/schema"
	"github.com/oncrpc/oncrpc/xdr"
)

// maxTemplate bounds the values and bytes of a template.
const maxTemplate = 1 << 20

// Template returns a value of t in JSON, to be edited. It shows the first arm of
// each union and one element of each array, list and optional, except where
// a type would then hold itself.
func Template(t *Type) ([]byte, error) {
	s := sketch{within: map[*Type]bool{}}
	if !s.value(t) || s.steps > maxTemplate {
		return nil, errors.New("the type has no value small enough for a template")
	}
	out, _, err := new(Decoder).Append(nil, t, s.out)
	return out, err
}

// A sketch builds the XDR of a template.
type sketch struct {
	out    []byte
	steps  int
	within map[*Type]bool
}

// value reports whether it found a finite t.
func (s *sketch) value(t *Type) bool {
	if s.steps++; s.steps > maxTemplate || s.within[t] {
		return false
	}
	s.within[t] = true
	defer delete(s.within, t)
	switch t.kind {
	case schema.Enum:
		s.word(t.first)
	case schema.Struct:
		for _, f := range t.fields {
			if !s.value(f.typ) {
				return false
			}
		}
	case schema.Union:
		for _, a := range t.arms {
			if s.after(a.label, a.typ) {
				return true
			}
		}
		return false
	case schema.FixedArray:
		for range t.size {
			if !s.value(t.elem) {
				return false
			}
		}
	case schema.Array, schema.Optional:
		if t.kind == schema.Array && t.size == 0 || !s.after(1, t.elem) {
			s.word(0)
		}
	case schema.List:
		s.after(1, t.elem)
		s.word(0)
	case schema.Chain:
		defer s.word(0)
		return s.value(t.elem)
	default:
		if s.steps += t.minSize; s.steps <= maxTemplate {
			s.out = append(s.out, make([]byte, t.minSize)...)
		}
	}
	return true
}

func (s *sketch) word(w uint32) { s.out = xdr.AppendUint32(s.out, w) }

// after writes a word and a t, or nothing.
func (s *sketch) after(word uint32, t *Type) bool {
	before := len(s.out)
	s.word(word)
	ok := s.value(t)
	if !ok {
		s.out = s.out[:before]
	}
	return ok
}
