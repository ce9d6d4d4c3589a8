// Package xdrjson converts between XDR and JSON without loss, by interpreting
// a schema at run time. docs/command.md gives the mapping.
//
// It is built on the primitives of package xdr, so it accepts the same input
// within the same limits, and its errors wrap an *xdr.Error.
package xdrjson

import (
	"encoding/binary"
	"strings"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A Type is an XDR type that is ready for conversions. It is safe for
// concurrent use.
type Type struct {
	name      string // empty unless declared
	kind      schema.Kind
	size      uint32 // a length or a bound
	minSize   int    // on the wire
	recursive bool
	elem      *Type
	fields    []field // of a struct; of a union, the discriminant alone
	index     map[string]int
	status    *Type // the enum that it begins with, if that is a status
	run       *run  // of a struct, if it has one

	arms     []*arm
	cases    byWord[*arm]
	fallback *arm

	names  byWord[string] // of an enum
	values map[string]uint32
	first  uint32
}

type field struct {
	name string
	key  string // "name":
	typ  *Type
}

type arm struct {
	field
	label uint32 // a discriminant that selects it
}

// byWord is a map that is quick for the small keys that most values have.
type byWord[V any] struct {
	small [8]V
	other map[uint32]V
}

func (m *byWord[V]) get(key uint32) V {
	if key < uint32(len(m.small)) {
		return m.small[key]
	}
	return m.other[key]
}

func (m *byWord[V]) set(key uint32, v V) {
	switch {
	case key < uint32(len(m.small)):
		m.small[key] = v
	case m.other == nil:
		m.other = map[uint32]V{key: v}
	default:
		m.other[key] = v
	}
}

// Void is the type of no value, which is null in JSON.
var Void = &Type{kind: schema.Void}

// IsVoid reports whether t is the type of no value.
func (t *Type) IsVoid() bool { return t.kind == schema.Void }

func (t *Type) arm(discriminant uint32) *arm {
	if a := t.cases.get(discriminant); a != nil {
		return a
	}
	return t.fallback
}

// number gives a discriminant of type t its sign.
func (t *Type) number(word uint32) int64 {
	if t.kind == schema.Uint32 {
		return int64(word)
	}
	return int64(int32(word))
}

// Status reads the status that many results begin with: an enum with "stat" or
// "err" in its name. Any value but the first that it declares is a failure.
// The name is empty if there is no status, or if the value is not declared.
func (t *Type) Status(b []byte) (name string, failed bool) {
	if t = t.status; t == nil || len(b) < 4 {
		return "", false
	}
	word := binary.BigEndian.Uint32(b)
	return t.names.get(word), word != t.first
}

// A Compiler makes the Types of one specification.
type Compiler struct {
	layout *schema.Layout
	defs   map[*schema.Def]*Type
}

// NewCompiler lowers spec in place and returns its Compiler.
func NewCompiler(spec *schema.Spec) *Compiler {
	schema.Lower(spec)
	return &Compiler{schema.NewLayout(spec), map[*schema.Def]*Type{}}
}

// Def returns the Type of a declaration. That of a list's node includes the
// entries that it links to.
func (c *Compiler) Def(d *schema.Def) *Type {
	t := &schema.Type{Kind: schema.Named, Def: d}
	if t.Resolved().Def.Node {
		return &Type{name: d.Name, kind: schema.Chain, elem: c.Type(t)}
	}
	return c.Type(t)
}

// Type returns the Type of a part of the lowered specification.
func (c *Compiler) Type(s *schema.Type) *Type {
	if s.Kind != schema.Named {
		return c.fill(new(Type), s)
	}
	d := s.Resolved().Def
	if t := c.defs[d]; t != nil {
		return t
	}
	t := &Type{name: d.Name, recursive: c.layout.Recursive(d)}
	c.defs[d] = t
	return c.fill(t, d.Type)
}

func (c *Compiler) fill(t *Type, s *schema.Type) *Type {
	t.kind, t.size, t.minSize = s.Kind, uint32(s.Len.N), c.layout.Shape(s).Size
	switch s.Kind {
	case schema.Quadruple:
		t.kind, t.size = schema.FixedOpaque, 16
	case schema.Enum:
		if name := strings.ToLower(t.name); strings.Contains(name, "stat") || strings.Contains(name, "err") {
			t.status = t
		}
		t.values = map[string]uint32{}
		t.first = uint32(s.Members[0].Int.Int64())
		for _, m := range s.Members {
			word := uint32(m.Int.Int64())
			t.values[m.Name] = word
			if t.names.get(word) == "" {
				t.names.set(word, m.Name)
			}
		}
	case schema.Struct:
		t.index = map[string]int{}
		for i, f := range s.Fields {
			t.fields = append(t.fields, c.field(f, t.index))
			t.index[t.fields[i].name] = i
		}
		t.run = newRun(t)
	case schema.Union:
		c.fillUnion(t, s)
	}
	if len(t.fields) > 0 {
		t.status = t.fields[0].typ.status
	}
	if s.Elem != nil {
		t.elem = c.Type(s.Elem)
	}
	return t
}

func (c *Compiler) fillUnion(t *Type, s *schema.Type) {
	t.fields = []field{c.field(s.Switch, nil)}
	t.index = map[string]int{s.Switch.Name: 0}
	for _, sa := range s.Arms {
		a := &arm{field: c.field(&sa.Field, t.index)}
		t.arms = append(t.arms, a)
		for _, label := range sa.Cases {
			t.cases.set(uint32(label.N), a)
		}
		if len(sa.Cases) > 0 {
			a.label = uint32(sa.Cases[0].N)
			continue
		}
		for t.fallback = a; t.cases.get(a.label) != nil; {
			a.label++
		}
	}
}

// field compiles f under a name that is not taken.
func (c *Compiler) field(f *schema.Field, taken map[string]int) field {
	for name := f.Name; ; name += "_" {
		if _, clash := taken[name]; !clash {
			return field{name, `"` + name + `":`, c.Type(f.Type)}
		}
	}
}
