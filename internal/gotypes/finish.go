package gotypes

import (
	"go/types"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

// methods are those that generated code may give a type.
var methods = strings.Fields("AppendXDR AppendXDRDepth AppendXDRHead ConsumeXDR XDRSize XDRSizeDepth PutXDR GetXDR fillXDR takeXDR checkXDR")

// finish settles what can be known only once every type is read: where its code
// goes, and under which name.
func (l *loader) finish() {
	for _, d := range l.order {
		l.out.Spec.Decls = append(l.out.Spec.Decls, d.Def)
	}
	layout := schema.NewLayout(l.out.Spec)
	l.out.Layout = layout
	for _, array := range l.arrays {
		// No length can be checked against the bytes present if an element may
		// take none. Reflection grows such a slice as elements arrive.
		if shape := layout.Shape(array.Elem); shape.Size == 0 && !shape.Fixed {
			wire := *array
			*array = *dynamic(&wire, wire.Go.Expr)
		}
	}
	l.findOpen()
	used := map[*schema.Def]bool{}
	for _, d := range l.order {
		if l.takesMethods(d) {
			markUsed(&schema.Type{Kind: schema.Named, Def: d.Def}, used)
		}
	}
	for _, d := range l.order {
		l.settle(d, used[d.Def])
	}
	for _, s := range l.out.Services {
		l.checkDecodable(s)
	}
}

// takesMethods reports whether the output gives d methods. Of the types that are
// merely reached, only structs get them: on any other type they would change
// what reflection makes of a tag.
func (l *loader) takesMethods(d *definition) bool {
	t := d.typ
	return d.root || d.Type.Kind == schema.Struct && t.Obj().Pkg() == l.pkg.Types && t.TypeArgs().Len() == 0 &&
		l.declared(t, "AppendXDR") == nil && l.declared(t, "ConsumeXDR") == nil && l.canSpell(t.Underlying())
}

func (l *loader) settle(d *definition, used bool) {
	layout := l.out.Layout
	if plain := l.defs[l.key(d.typ, untagged)]; plain != d && plain != nil && plain.root {
		l.fail(d.use, "its tag needs %s to have no XDR methods; leave that type out of -type", d.Name)
	}
	switch {
	case !used:
		d.Go.Home = schema.Nowhere
	case l.takesMethods(d):
		d.Go.Home = schema.InMethods
	case d.Type.Kind == schema.Struct || layout.Recursive(d.Def):
		d.Go.Home = schema.InMirror
	default:
		d.Go.Home = schema.InUser
	}
	if d.typ.Obj().Pos().IsValid() || d.typ == l.failure {
		l.pin(d.typ)
	}
	if !used {
		return
	}
	d.Go.Expr = l.spell(d.typ)
	name := d.Go.Expr
	if d.Go.Home == schema.InMirror {
		name = l.scope.Claim("xdr" + l.qualifiedName(d.typ))
	}
	if d.Go.Home != schema.InMethods && l.declared(d.typ, "AppendXDR") == nil && !slices.Contains(l.out.Plain, d.Go.Expr) {
		l.out.Plain = append(l.out.Plain, d.Go.Expr)
	}
	l.out.Names.Set(d.Def, naming.Self, name)
	if d.Go.Home == schema.InUser {
		return
	}
	l.out.Names.Set(d.Def, naming.Size, l.scope.Claim(name+"XDRSize"))
	if size := layout.Shape(d.Type).Size; size > schema.MaxFixedSize {
		l.fail(d.at, "it takes %d bytes or more, and the limit is %d", size, schema.MaxFixedSize)
	}
	for _, m := range methods {
		obj, index, _ := types.LookupFieldOrMethod(d.typ, true, l.pkg.Types, m)
		if _, isField := obj.(*types.Var); len(index) == 1 && (isField || obj != nil && d.Go.Home == schema.InMethods) {
			l.fail(d.at, "generated code needs the name %s for a method; rename the field or method", m)
		}
	}
}

// qualifiedName returns one word for t, such as ImagePoint.
func (l *loader) qualifiedName(t *types.Named) string {
	name := capitalize(t.Obj().Name())
	if p := t.Obj().Pkg(); p != l.pkg.Types {
		name = capitalize(p.Name()) + name
	}
	return name
}

func capitalize(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToUpper(first)) + name[size:]
}

// visit calls f with t and, while f says so, with the types written inside it.
func visit(t *schema.Type, f func(*schema.Type) bool) {
	if !f(t) {
		return
	}
	if t.Elem != nil {
		visit(t.Elem, f)
	}
	for _, field := range t.Fields {
		visit(field.Type, f)
	}
}

// markUsed adds the Defs that the code for t needs code for.
func markUsed(t *schema.Type, used map[*schema.Def]bool) {
	visit(t, func(t *schema.Type) bool {
		if t.Kind == schema.Named && !used[t.Def] {
			used[t.Def] = true
			markUsed(t.Def.Type, used)
		}
		return t.Kind != schema.Dynamic
	})
}

// findOpen marks the types that cannot be measured before they are encoded: those
// that reach a dynamic part, or a linked list that could be a circle.
func (l *loader) findOpen() {
	users := map[*schema.Def][]*schema.Def{}
	var open []*schema.Def
	for _, d := range l.order {
		visit(d.Type, func(t *schema.Type) bool {
			if t.Kind == schema.Dynamic || t.Go.Link != nil {
				open = append(open, d.Def)
			} else if t.Kind == schema.Named {
				users[t.Def] = append(users[t.Def], d.Def)
			}
			return true
		})
	}
	for i := 0; i < len(open); i++ {
		if d := open[i]; !d.Go.Open {
			d.Go.Open, open = true, append(open, users[d]...)
		}
	}
}
