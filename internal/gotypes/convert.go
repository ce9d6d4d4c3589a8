package gotypes

import (
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

var untagged = schema.Tag{Max: schema.Unbounded}

// A definition is a defined type under the options of one tag.
type definition struct {
	*schema.Def
	typ  *types.Named
	at   site
	use  site // where it was first reached
	root bool // it was asked for by name
}

type defKey struct {
	typ         string
	list, words bool
	max         uint32
}

func (l *loader) key(t *types.Named, tag schema.Tag) defKey {
	return defKey{types.TypeString(t, nil), tag.List, tag.Words, tag.Max}
}

// basics holds the kind of each basic type that has an encoding.
var basics = map[types.BasicKind]struct {
	kind   reflect.Kind
	wire   schema.Kind
	narrow bool
	bits   int
}{
	types.Bool:    {kind: reflect.Bool, wire: schema.Bool},
	types.Int32:   {kind: reflect.Int32, wire: schema.Int32},
	types.Uint32:  {kind: reflect.Uint32, wire: schema.Uint32},
	types.Int64:   {kind: reflect.Int64, wire: schema.Int64},
	types.Uint64:  {kind: reflect.Uint64, wire: schema.Uint64},
	types.Float32: {kind: reflect.Float32, wire: schema.Float32},
	types.Float64: {kind: reflect.Float64, wire: schema.Float64},
	types.String:  {kind: reflect.String, wire: schema.String},
	types.Int:     {reflect.Int, schema.Int32, true, 0},
	types.Int8:    {reflect.Int8, schema.Int32, true, 8},
	types.Int16:   {reflect.Int16, schema.Int32, true, 16},
	types.Uint:    {reflect.Uint, schema.Uint32, true, 0},
	types.Uint8:   {reflect.Uint8, schema.Uint32, true, 8},
	types.Uint16:  {reflect.Uint16, schema.Uint32, true, 16},
}

// convert returns the schema of a value of type t under tag.
func (l *loader) convert(t types.Type, tag schema.Tag, at site) *schema.Type {
	bound := schema.Value{N: int64(tag.Max)}
	switch t := t.(type) {
	case *types.Alias:
		if t.Obj().Pkg() != nil {
			l.pin(t)
		}
		converted := l.convert(t.Rhs(), tag, at)
		if l.canSpell(t) && !l.canSpell(t.Rhs()) && converted.Kind != schema.Dynamic {
			return l.hide(converted, tag, at)
		}
		return converted
	case *types.Named:
		return l.named(t, tag, at)
	case *types.Basic:
		basic, ok := basics[t.Kind()]
		if t.Kind() == types.Invalid {
			return l.broken(at)
		} else if basic.narrow {
			return &schema.Type{Kind: schema.Narrow, Elem: &schema.Type{Kind: basic.wire}, Go: schema.GoType{Expr: t.Name(), Bits: basic.bits}}
		} else if ok {
			return &schema.Type{Kind: basic.wire, Len: bound}
		}
	case *types.Pointer:
		kind := schema.Pointer
		if tag.Optional {
			kind, tag.Optional = schema.Optional, false
		}
		return &schema.Type{Kind: kind, Elem: l.convert(t.Elem(), tag, at), Go: schema.GoType{Expr: l.spell(t)}}
	case *types.Slice:
		kind := schema.Array
		if tag.List {
			kind = schema.List
		}
		return l.sequence(t, t.Elem(), &schema.Type{Kind: kind, Len: bound}, tag, at)
	case *types.Array:
		return l.sequence(t, t.Elem(), &schema.Type{Kind: schema.FixedArray, Len: schema.Value{N: t.Len()}}, tag, at)
	case *types.Map:
		entry := &schema.Type{Kind: schema.Struct, Fields: []*schema.Field{
			{Ident: schema.Ident{Name: "Key"}, Type: l.convert(t.Key(), untagged, at)},
			{Ident: schema.Ident{Name: "Value"}, Type: l.convert(t.Elem(), untagged, at)},
		}}
		return dynamic(&schema.Type{Kind: schema.Array, Len: bound, Elem: entry}, l.spell(t))
	case *types.Struct:
		if hidesValue(t) {
			return l.failHidden(t, at)
		}
		return l.structure(t, at)
	case *types.Interface:
		d := dynamic(nil, "")
		d.Go.Interface = true
		return d
	}
	return l.fail(at, `%s has no XDR encoding; tag the field "-" to leave it out`, l.show(t))
}

// dynamic returns a type that is left to reflection. Its bytes are those of
// wire, which may be nil.
func dynamic(wire *schema.Type, expr string) *schema.Type {
	t := &schema.Type{Kind: schema.Dynamic, Elem: wire, Len: schema.Value{N: schema.Unbounded}, Go: schema.GoType{Expr: expr}}
	if wire != nil && (wire.Kind == schema.Array || wire.Kind == schema.Opaque || wire.Kind == schema.String) {
		t.Go.MinSize = 4
		if wire.Kind != schema.String {
			t.Len = wire.Len
		}
	}
	return t
}

// hide leaves to reflection a type that the output can neither name nor check.
func (l *loader) hide(wire *schema.Type, tag schema.Tag, at site) *schema.Type {
	if tag.Optional || tag.List || tag.Words || tag.Union || tag.Max != schema.Unbounded {
		return l.fail(at, "its type is made of another package's unexported parts, so its tag cannot be compiled")
	}
	return dynamic(wire, "")
}

// sequence completes s, the schema of the slice or array t.
func (l *loader) sequence(t, elem types.Type, s *schema.Type, tag schema.Tag, at site) *schema.Type {
	s.Elem, s.Go.Expr = l.convert(elem, untagged, at), l.spell(t)
	if isByte(elem) && !tag.Words && !tag.List && !l.hasMethods(elem) {
		if s.Elem = nil; s.Kind == schema.Array {
			s.Kind = schema.Opaque
		} else {
			s.Kind = schema.FixedOpaque
		}
		if !types.Identical(elem, types.Typ[types.Uint8]) {
			return dynamic(s, s.Go.Expr) // Go has no conversion to []byte
		}
	} else if s.Kind == schema.Array {
		l.arrays = append(l.arrays, s)
	} else if s.Kind == schema.FixedArray && s.Len.N > schema.MaxFixedSize {
		return l.fail(at, "an array may have at most %d elements", schema.MaxFixedSize)
	}
	return s
}

func (l *loader) named(t *types.Named, tag schema.Tag, at site) *schema.Type {
	const maxTime = 64
	own := 0
	for name, signature := range signatures {
		if m := l.method(t, name); m != nil && shapeOf(m) != signature {
			return l.fail(at, "%s has a method %s with another signature than package xdr's", l.show(t), name)
		} else if m := l.declared(t, name); m != nil && !l.isGenerated(m.Pos()) {
			own++
		}
	}
	switch {
	case own > 0:
		d := dynamic(nil, "")
		if d.Go.Own = t.Obj().Name(); own == 1 {
			d.Elem = l.define(t, tag, at) // the other direction is reflection's
		}
		return d
	case isTime(t):
		return dynamic(&schema.Type{Kind: schema.String, Len: schema.Value{N: maxTime}}, "")
	case types.IsInterface(t):
		return l.convert(t.Underlying(), tag, at)
	case hidesValue(t):
		return l.failHidden(t, at)
	case t.Obj().Pkg() == l.pkg.Types && local.MatchString(t.Obj().Name()):
		return l.fail(at, "generated code has a variable named %s; give the type another name", t.Obj().Name())
	case is[*types.Pointer](t):
		return l.namedPointer(t, tag, at)
	}
	used := l.define(t, tag, at)
	if l.canSpell(t) && !l.canSpell(t.Underlying()) {
		return l.hide(used, tag, at)
	}
	return used
}

// define returns a reference to the Def of t.
func (l *loader) define(t *types.Named, tag schema.Tag, at site) *schema.Type {
	key := l.key(t, tag)
	d := l.defs[key]
	if d == nil {
		use := at
		if obj := t.Obj(); obj.Pkg() == l.pkg.Types && obj.Pos().IsValid() {
			at = site{obj.Pos(), obj.Name()}
		}
		d = &definition{Def: &schema.Def{Ident: schema.Ident{Name: t.Obj().Name()}}, typ: t, at: at, use: use}
		d.Pos = l.position(at.pos)
		l.defs[key], l.order = d, append(l.order, d)
		outer := l.pointers
		l.pointers = nil // a circle through d ends at d
		d.Type, l.pointers = l.convert(t.Underlying(), tag, at), outer
		if last := len(d.Type.Fields) - 1; last >= 0 {
			if f := d.Type.Fields[last]; f.When == nil && f.Type.Kind == schema.Optional && f.Type.Elem.Def == d.Def {
				d.Type.Go.Link, d.Type.Fields = f, d.Type.Fields[:last]
			}
		}
	}
	return &schema.Type{Kind: schema.Named, Def: d.Def}
}

// namedPointer converts a defined pointer type, which can have no methods and
// so no Def.
func (l *loader) namedPointer(t *types.Named, tag schema.Tag, at site) *schema.Type {
	if slices.ContainsFunc(l.pointers, func(outer types.Type) bool { return types.Identical(outer, t) }) {
		return l.fail(at, "the pointer type %s leads back to itself with no other defined type between", l.show(t))
	}
	l.pointers = append(l.pointers, t)
	defer func() { l.pointers = l.pointers[:len(l.pointers)-1] }()
	l.pin(t)
	p := l.convert(t.Underlying(), tag, at)
	if p.Go.Defined = true; !l.canSpell(t.Underlying()) {
		return l.hide(p, tag, at)
	}
	return p
}

func (l *loader) structure(t *types.Struct, at site) *schema.Type {
	described := make([]schema.GoField, t.NumFields())
	sites := make([]site, t.NumFields())
	for i := range described {
		f := t.Field(i)
		described[i], sites[i] = l.describe(f, t.Tag(i)), site{at.pos, at.path + "." + f.Name()}
		if f.Pos().IsValid() && f.Pkg() == l.pkg.Types {
			sites[i].pos = f.Pos()
		}
		if l.isBroken(f.Type()) && !is[*types.Struct](f.Type()) {
			return l.broken(sites[i])
		}
	}
	tags, bad := schema.ParseTags(described)
	if bad != nil {
		i := slices.IndexFunc(described, func(f schema.GoField) bool { return f.Name == bad.Field })
		return l.fail(sites[i], "bad struct tag: %v", bad.Err)
	}
	s := &schema.Type{Kind: schema.Struct}
	var discriminant *schema.Field
	var kind reflect.Kind
	for i, tag := range tags {
		if tag.Skip {
			s.Go.Sparse = true
			continue
		}
		v := t.Field(i)
		f := &schema.Field{Ident: schema.Ident{Name: v.Name(), Pos: l.position(sites[i].pos)}, Type: l.convert(v.Type(), tag, sites[i])}
		l.out.Names.Set(f, naming.Self, v.Name())
		if tag.Union {
			discriminant, kind = f, described[i].Kind
		} else if tag.Arm {
			f.When = &schema.When{Switch: discriminant, Kind: kind, Cases: tag.Cases, Default: tag.Default, Zero: l.zero(v.Type())}
		}
		s.Fields = append(s.Fields, f)
	}
	return s
}

// describe returns what the tag grammar needs to know about f.
func (l *loader) describe(f *types.Var, tag string) schema.GoField {
	d := schema.GoField{Name: f.Name(), Tag: reflect.StructTag(tag), Exported: f.Exported(), Embedded: f.Embedded(), Pointer: is[*types.Pointer](f.Type())}
	t := f.Type()
	var seen []types.Type
	for is[*types.Pointer](t) && !slices.Contains(seen, t) {
		seen, t = append(seen, t), t.Underlying().(*types.Pointer).Elem()
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		d.Kind = basics[u.Kind()].kind
	case *types.Slice:
		d.Kind = reflect.Slice
	case *types.Array:
		d.Kind = reflect.Array
	case *types.Map:
		d.Kind = reflect.Map
	case *types.Struct:
		d.Kind, d.Empty = reflect.Struct, u.NumFields() == 0
	}
	d.Methods = l.hasMethods(t)
	return d
}

// signatures holds the methods with which a type codes itself, as shapeOf shows them.
var signatures = map[string]string{
	"AppendXDR":  "[[]byte] [[]byte error]",
	"ConsumeXDR": "[[]byte *xdr.State] [[]byte error]",
}

// shapeOf returns the types of the parameters and results of m.
func shapeOf(m *types.Func) string {
	list := func(tuple *types.Tuple) (names []string) {
		for v := range tuple.Variables() {
			names = append(names, strings.ReplaceAll(types.TypeString(types.Unalias(v.Type()), (*types.Package).Name), "uint8", "byte"))
		}
		return names
	}
	return fmt.Sprint(list(m.Signature().Params()), list(m.Signature().Results()))
}

// method returns the method of *t with that name, which t may inherit.
func (l *loader) method(t types.Type, name string) *types.Func {
	obj, _, _ := types.LookupFieldOrMethod(types.NewPointer(t), false, l.pkg.Types, name)
	m, _ := obj.(*types.Func)
	return m
}

// declared returns the method that t itself declares with that name.
func (l *loader) declared(t types.Type, name string) *types.Func {
	if named, ok := types.Unalias(t).(*types.Named); ok {
		for m := range named.Methods() {
			if m.Name() == name {
				return m
			}
		}
	}
	return nil
}

// hasMethods reports whether t codes itself in either direction. Methods that
// rpcgen made from Go types do not count, as they only repeat the type's rules.
func (l *loader) hasMethods(t types.Type) bool {
	for name := range signatures {
		if m := l.declared(t, name); m != nil && !l.isGenerated(m.Pos()) {
			return true
		}
	}
	return false
}

func isTime(t *types.Named) bool { return types.TypeString(t, nil) == "time.Time" }

// hidesValue reports whether t is a struct that holds a value, as netip.Addr and
// atomic.Int64 do, that coding its exported fields would lose entirely.
func hidesValue(t types.Type) (hides bool) {
	if named, ok := t.(*types.Named); ok && named.Obj().Pkg() != nil && schema.IsLock(named.Obj().Pkg().Path(), named.Obj().Name()) {
		return false
	}
	s, ok := t.Underlying().(*types.Struct)
	for i := 0; ok && i < s.NumFields(); i++ {
		if s.Field(i).Exported() {
			return false
		}
		hides = hides || s.Field(i).Name() != "_" && reflect.StructTag(s.Tag(i)).Get("xdr") != "-"
	}
	return hides
}

func (l *loader) failHidden(t types.Type, at site) *schema.Type {
	return l.fail(at, `%s has no exported fields; give it XDR methods, or tag the field "-"`, l.show(t))
}
