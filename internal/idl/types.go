package idl

import (
	"cmp"
	"go/token"
	"math"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A typeDef is a named type with what the checker learns about it.
type typeDef struct {
	*schema.Def
	decl *field
	// underlying is where its chain of typedefs ends. It is nil if a mistake
	// breaks the chain.
	underlying *schema.Type
	typedefs   walkState
	contents   walkState
	size       int64
	// Tarjan's algorithm numbers the types, and groups those that contain
	// each other under one root.
	index, lowlink int
	root           *typeDef
}

// invalid stands in for a type that could not be resolved.
var invalid = &schema.Type{Kind: schema.Void}

func (c *checker) newDef(d *field) *typeDef {
	def := &typeDef{Def: &schema.Def{Ident: c.ident(d.ident)}, decl: d}
	c.defs[def.Def] = def
	return def
}

func (c *checker) buildTypeDecl(d *field) {
	first := c.types[d.name]
	switch {
	case d.isNoOp():
		c.lookupType(d.typ)
	case first.decl == d:
		c.spec.Decls = append(c.spec.Decls, first.Def)
		c.define(first)
	case d.typ.hasBody() || first.decl.typ.hasBody() || !sameType(c.buildType(d.typ, d.name, "elem"), first.Type):
		c.redeclared(d.ident, first.decl.pos)
	}
}

// sameType reports whether two typedefs differ only in spelling.
func sameType(a, b *schema.Type) bool {
	if a == invalid || b == invalid {
		return true
	}
	return a.Kind == b.Kind && a.Def == b.Def && a.Len.N == b.Len.N && (a.Elem == nil || sameType(a.Elem, b.Elem))
}

// define builds the Type of def.
func (c *checker) define(def *typeDef) {
	t := def.decl.typ
	if !t.hasBody() {
		def.Type = c.buildType(t, def.Name, "elem")
		return
	}
	def.Type = &schema.Type{Kind: t.kind}
	for _, m := range t.members {
		k := c.constants[m]
		c.evaluate(k, m.pos)
		def.Type.Members = append(def.Type.Members, k.Const)
	}
	names := nameSet{}
	for _, f := range t.fields {
		c.unique(names, f.ident)
		def.Type.Fields = append(def.Type.Fields, c.buildField(f, def.Name))
	}
	if t.kind == schema.Union {
		def.Type.Switch = c.buildField(t.discriminant, def.Name)
		u := unionToCheck{syntax: t, typ: def.Type}
		for _, a := range t.arms {
			c.unique(names, a.ident)
			built := &schema.Arm{Field: *c.buildField(a.field, def.Name)}
			def.Type.Arms = append(def.Type.Arms, built)
			for _, e := range a.labels {
				if v, ok := c.value(e, "case", math.MinInt32, math.MaxUint32); ok {
					u.labels = append(u.labels, label{Value: v, pos: e.pos, arm: built})
				}
			}
		}
		c.unions = append(c.unions, u)
	}
}

func (c *checker) buildField(f *field, parent string) *schema.Field {
	return &schema.Field{Ident: c.ident(f.ident), Type: c.buildType(f.typ, parent, cmp.Or(f.name, "arg"))}
}

// buildType resolves t. An anonymous type in it is named parent_part.
func (c *checker) buildType(t *typeExpr, parent, part string) *schema.Type {
	if t.kind == schema.Named {
		return c.lookupType(t)
	}
	if t.hasBody() {
		name := parent + "_" + part
		c.spend(t.pos, len(name))
		def := c.newDef(&field{ident: ident{name: name, pos: t.pos}, typ: t})
		c.spec.Decls = append(c.spec.Decls, def.Def)
		c.define(def)
		return &schema.Type{Kind: schema.Named, Def: def.Def}
	}
	built := &schema.Type{Kind: t.kind, CBits: t.cBits}
	if t.elem != nil {
		built.Elem = c.buildType(t.elem, parent, part)
	}
	if t.length != nil {
		built.Len, _ = c.value(t.length, "length", 0, schema.Unbounded)
	} else if t.kind == schema.String || t.kind == schema.Opaque || t.kind == schema.Array {
		built.Len.N = schema.Unbounded
	}
	return built
}

// lookupType resolves the name of a type.
func (c *checker) lookupType(t *typeExpr) *schema.Type {
	def, known := c.types[t.name]
	if !known {
		if basic, ok := basicTypes[t.name]; ok {
			return &basic
		}
		if d, ok := c.predeclared[t.name].(*field); ok {
			def = c.newDef(d)
			c.borrowed = append(c.borrowed, def.Def)
			c.define(def)
		} else if c.values[t.name] != nil {
			c.errorf(t.pos, "%s is a constant, not a type", t.name)
		} else {
			c.errorf(t.pos, "undefined type %s", t.name)
			c.errs.undefinedTypes = append(c.errs.undefinedTypes, t.name)
		}
		c.types[t.name] = def
	}
	if def == nil {
		return invalid
	}
	return &schema.Type{Kind: schema.Named, Def: def.Def}
}

// A unionToCheck is a union whose labels wait until the type of its
// discriminant is known.
type unionToCheck struct {
	syntax *typeExpr
	typ    *schema.Type
	labels []label
}

type label struct {
	schema.Value
	pos token.Pos
	arm *schema.Arm
}

// checkUnions checks discriminants and labels, and gives arms their Cases.
func (c *checker) checkUnions() {
	for _, u := range c.unions {
		switch t := c.underlying(u.typ.Switch.Type); {
		case t == nil || t == invalid:
		case t.Kind == schema.Int32, t.Kind == schema.Uint32, t.Kind == schema.Bool, t.Kind == schema.Enum:
			c.checkLabels(u.labels, t.Kind)
		default:
			c.errorf(u.syntax.discriminant.typ.pos, "a discriminant must be an int, unsigned int, bool or enum")
		}
		c.placeDefault(u)
	}
}

func (c *checker) checkLabels(labels []label, discriminant schema.Kind) {
	seen := map[int64]token.Pos{}
	for _, l := range labels {
		// As in C, a label stands for its 32 bits, whatever its sign.
		n := int64(int32(l.N))
		if discriminant == schema.Uint32 {
			n = int64(uint32(l.N))
		}
		if first, ok := seen[n]; ok {
			c.errorf(l.pos, "case %d is already handled at %s", l.N, c.position(first))
		} else if discriminant == schema.Bool && n != 0 && n != 1 {
			c.errorf(l.pos, "case %d is neither TRUE nor FALSE", l.N)
		}
		if seen[n] = l.pos; n != l.N {
			l.Value = schema.Value{N: n}
		}
		l.arm.Cases = append(l.arm.Cases, l.Value)
	}
}

// placeDefault moves the default arm to the end, and drops the labels that
// share it.
func (c *checker) placeDefault(u unionToCheck) {
	var arms []*schema.Arm
	var fallback *schema.Arm
	for i, a := range u.typ.Arms {
		switch pos := u.syntax.arms[i].defaultAt; {
		case !pos.IsValid():
			arms = append(arms, a)
		case fallback != nil:
			c.errorf(pos, "a union can have only one default")
		default:
			fallback, a.Cases = a, nil
		}
	}
	if fallback != nil {
		u.typ.Arms = append(arms, fallback)
	}
}
