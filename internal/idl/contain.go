package idl

import (
	"go/token"
	"iter"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A walkState is what one depth-first walk knows about a type.
type walkState struct {
	progress progress
	height   int // of the longest chain that starts at the type
}

// checkTypedefs refuses typedefs that lead back to themselves with no struct
// or union on the way, and finds where the others end.
func (c *checker) checkTypedefs() {
	for _, def := range c.typeDefs() {
		c.followTypedef(def, 1)
	}
}

func (c *checker) followTypedef(def *typeDef, depth int) {
	switch state := &def.typedefs; state.progress {
	case visiting:
		c.errorf(def.decl.pos, "typedef %s refers to itself with no struct or union between", def.Name)
		def.Type = invalid // spares the later phases this cycle
	case unvisited:
		c.limitNesting(def.decl.pos, depth, "typedefs")
		state.progress, state.height = visiting, 1
		t := def.Type
		if t.Elem != nil {
			t = t.Elem
		}
		if t.Kind == schema.Named {
			next := c.defs[t.Def]
			c.followTypedef(next, depth+1)
			state.height += next.typedefs.height
		}
		c.limitNesting(def.decl.pos, state.height, "typedefs")
		state.progress, def.underlying = visited, c.underlying(def.Type)
	}
}

// underlying is like t.Underlying, but takes constant time.
func (c *checker) underlying(t *schema.Type) *schema.Type {
	if t.Kind == schema.Named {
		return c.defs[t.Def].underlying
	}
	return t
}

// parts yields the types of the fields, arms or target of the definition t.
func parts(t *schema.Type) iter.Seq[*schema.Type] {
	return func(yield func(*schema.Type) bool) {
		switch t.Kind {
		case schema.Struct:
			for _, f := range t.Fields {
				if !yield(f.Type) {
					return
				}
			}
		case schema.Union:
			for _, a := range t.Arms {
				if !yield(a.Type) {
					return
				}
			}
		default:
			yield(t)
		}
	}
}

// contained returns the named type that t holds by value, or nil.
func (c *checker) contained(t *schema.Type) *typeDef {
	if t.Kind == schema.FixedArray {
		t = t.Elem
	}
	return c.defs[t.Def]
}

// checkContainment refuses types whose values would be endless, too deep or
// too large. A union may contain itself, since another arm can end the value;
// an arm that leads back to its union is therefore left out of the measure.
func (c *checker) checkContainment() {
	defs := c.typeDefs()
	g := &grouper{checker: c}
	for _, def := range defs {
		if def.index == 0 {
			g.visit(def, 1)
		}
	}
	for _, def := range defs {
		c.measure(def, 1)
	}
	for _, sig := range c.signatures {
		var size int64
		for _, arg := range sig.Args {
			size = min(size+c.sizeOf(arg.Type), schema.MaxFixedSize+1)
		}
		c.limitSize(sig.pos, sig.Name, max(size, c.sizeOf(sig.Result)))
	}
}

// A grouper finds the strongly connected components of containment.
type grouper struct {
	*checker
	count int
	stack []*typeDef
}

func (g *grouper) visit(def *typeDef, depth int) {
	g.limitNesting(def.decl.pos, depth, "types")
	g.count++
	def.index, def.lowlink = g.count, g.count
	below := len(g.stack)
	g.stack = append(g.stack, def)
	for t := range parts(def.Type) {
		inner := g.contained(t)
		if inner != nil && inner.index == 0 {
			g.visit(inner, depth+1)
		}
		if inner != nil && inner.root == nil {
			def.lowlink = min(def.lowlink, inner.lowlink)
		}
	}
	if def.lowlink == def.index {
		for _, member := range g.stack[below:] {
			member.root = def
		}
		g.stack = g.stack[:below]
	}
}

// measure finds the size and the height of def.
func (c *checker) measure(def *typeDef, depth int) {
	switch state := &def.contents; state.progress {
	case visiting:
		c.errorf(def.decl.pos, "%s contains itself; make the inner one optional with *", def.Name)
		state.progress = failed
	case unvisited:
		c.limitNesting(def.decl.pos, depth, "types")
		state.progress, state.height = visiting, 1
		var size int64
		isUnion := def.Type.Kind == schema.Union
		if isUnion {
			size = 4
		}
		for t := range parts(def.Type) {
			if inner := c.contained(t); inner != nil {
				if isUnion && inner.root == def.root {
					size += 4 * max(t.Len.N, 1)
					continue
				}
				c.measure(inner, depth+1)
				state.height = max(state.height, inner.contents.height+1)
			}
			size = min(size+c.sizeOf(t), schema.MaxFixedSize+1)
		}
		c.limitNesting(def.decl.pos, state.height, "types")
		state.progress = visited
		if c.limitSize(def.decl.pos, def.Name, size) {
			def.size = size
		}
	}
}

// sizeOf returns the fixed size of t, whose named parts are measured. An empty
// type counts as one byte, so that the limit also bounds the number of values.
func (c *checker) sizeOf(t *schema.Type) int64 {
	switch t.Kind {
	case schema.Void:
		return 0
	case schema.Int64, schema.Uint64, schema.Float64:
		return 8
	case schema.Quadruple:
		return 16
	case schema.FixedOpaque:
		return max((t.Len.N+3)&^3, 1)
	case schema.FixedArray:
		return max(t.Len.N*c.sizeOf(t.Elem), 1)
	case schema.Named:
		return max(c.defs[t.Def].size, 1)
	}
	return 4
}

func (c *checker) limitSize(pos token.Pos, name string, size int64) (ok bool) {
	if size > schema.MaxFixedSize {
		c.errorf(pos, "the fixed part of %s is larger than the limit of %d MiB", name, schema.MaxFixedSize>>20)
	}
	return size <= schema.MaxFixedSize
}
