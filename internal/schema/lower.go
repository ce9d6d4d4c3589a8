package schema

import (
	"slices"
	"strconv"
)

// Resolved returns t with plain renamings (typedef a b;) followed to the name
// that they stand for.
func (t *Type) Resolved() *Type {
	for t.Kind == Named && t.Def.Type.Kind == Named {
		t = t.Def.Type
	}
	return t
}

// IsListNode reports whether d is a struct whose last field, and no other,
// is an optional pointer to d itself.
func (d *Def) IsListNode() bool {
	fields := d.Type.Fields
	link := slices.IndexFunc(fields, func(f *Field) bool {
		t := f.Type.Underlying()
		return t.Kind == Optional && t.Elem.Resolved().Def == d
	})
	return d.Node || link >= 0 && link == len(fields)-1
}

// Lower rewrites spec into the shapes that Go values have:
//
//   - A list node loses its link. A pointer to a node becomes a List, and a
//     node used by value becomes a Chain.
//   - A typedef of an optional is replaced by that optional where it is used.
//   - A procedure gets at most one argument. That and its result are each
//     void, a number, a bool, an unbounded string or a named type.
func Lower(spec *Spec) {
	l := lowerer{used: map[*Def]bool{}, chains: map[*Def]*Def{}}
	defs := spec.Defs()
	for _, d := range defs {
		d.Node = d.IsListNode()
	}
	for _, d := range defs {
		if d.Node {
			d.Type.Fields = d.Type.Fields[:len(d.Type.Fields)-1]
		}
	}
	added := map[Decl][]Decl{}
	for _, decl := range spec.Decls {
		if p, ok := decl.(*Program); ok {
			added[p] = l.program(p)
		}
	}
	lowered := make([]*Type, len(defs))
	for i, d := range defs {
		lowered[i] = l.parts(d.Type)
	}
	for i, d := range defs {
		d.Type = lowered[i]
		if d.Node && (l.chains[d] != nil || !l.used[d]) {
			added[d] = []Decl{l.chain(d)}
		}
	}
	var decls []Decl
	for _, decl := range spec.Decls {
		decls = append(append(decls, decl), added[decl]...)
	}
	spec.Decls = decls
}

// Defs returns the types that spec declares.
func (s *Spec) Defs() []*Def {
	var defs []*Def
	for _, decl := range s.Decls {
		if d, ok := decl.(*Def); ok {
			defs = append(defs, d)
		}
	}
	return defs
}

type lowerer struct {
	used   map[*Def]bool // nodes that some List holds
	chains map[*Def]*Def
}

// parts returns a copy of t with the types inside it lowered.
func (l *lowerer) parts(t *Type) *Type {
	c := *t
	if t.Kind == Optional && isNode(t.Elem) {
		c.Kind = List
		l.used[t.Elem.Resolved().Def] = true
	} else if t.Elem != nil {
		c.Elem = l.use(t.Elem)
	}
	for _, f := range t.Fields {
		f.Type = l.use(f.Type)
	}
	for _, arm := range t.Arms {
		arm.Type = l.use(arm.Type)
	}
	return &c
}

// use lowers a type where a value of it appears.
func (l *lowerer) use(t *Type) *Type {
	if isNode(t) {
		return &Type{Kind: Named, Def: l.chain(t.Resolved().Def)}
	}
	if u := t.Underlying(); u.Kind == Optional && !isNode(u.Elem) && u.Elem.Underlying().Kind != Optional {
		t = u
	}
	return l.parts(t)
}

func isNode(t *Type) bool { return t.Kind == Named && t.Resolved().Def.Node }

func (l *lowerer) chain(node *Def) *Def {
	if l.chains[node] == nil {
		doc := "is the XDR struct " + node.Name + " with the entries that it links to. It has at least one."
		l.chains[node] = derive(node.Name+"_chain", doc, &Type{Kind: Chain, Elem: &Type{Kind: Named, Def: node}})
	}
	return l.chains[node]
}

// program lowers the signatures of p and returns the types that they need.
func (l *lowerer) program(p *Program) (added []Decl) {
	name := func(t *Type, name, doc string) *Type {
		switch {
		case isNode(t):
			return l.use(t)
		case t.Kind == Named, t.Kind == Void, t.Kind.IsNumber(), t.Kind == Bool, t.Kind == String && t.Len.N == Unbounded:
			return t
		}
		d := derive(name, doc, l.parts(t))
		added = append(added, d)
		return &Type{Kind: Named, Def: d}
	}
	for _, v := range p.Versions {
		for _, proc := range v.Procs {
			proc.Result = name(proc.Result, proc.Name+"_RESULT", "is the result of "+proc.Name+".")
			if len(proc.Args) > 1 {
				for i, arg := range proc.Args {
					if arg.Name == "" {
						arg.Name = "arg" + strconv.Itoa(i+1)
					}
				}
				proc.Args = []*Field{{Type: &Type{Kind: Struct, Fields: proc.Args}}}
			}
			for _, arg := range proc.Args {
				arg.Type = name(arg.Type, proc.Name+"_ARGS", "holds what "+proc.Name+" takes.")
			}
		}
	}
	return added
}

func derive(name, doc string, t *Type) *Def {
	return &Def{Ident: Ident{Name: name, Doc: doc}, Type: t, Derived: true}
}

// IsNumber reports whether k is an integer or a float that Go has a type for.
func (k Kind) IsNumber() bool { return Int32 <= k && k <= Float64 }
