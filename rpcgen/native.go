package rpcgen

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// This file holds the steps that only Go source asks for, with their printing.

// nativeSteps returns the steps for t at p, if they differ from what a .x file
// would need.
func (g *generator) nativeSteps(s step) (steps []step, ok bool) {
	switch t, p := s.typ, s.at; {
	case t.Kind == schema.Named && t.Def.Go.Home == schema.InUser:
		return g.steps(t.Def.Type, t.Def, p), true
	case t.Kind == schema.Named && t.Def.Go.Home == schema.InMirror:
		s.op, s.named, s.at = opCall, t.Def, p.as(g.ref(t.Def))
	case t.Kind == schema.Narrow:
		// Its type is not fixed, since it can fail, but it may join a run.
		s.op, s.shape.Fixed = opNarrow, true
	case t.Kind == schema.Pointer:
		s.op, s.body = opPointer, g.steps(t.Elem, nil, p.target())
	case t.Kind == schema.Dynamic:
		if s.op = opDynamic; s.named != nil && t.Go.Expr != "" {
			s.at = p.as(t.Go.Expr) // or reflection would call this very method
		}
	case t.Go.Link != nil:
		s.op, s.body = opLinked, g.fieldSteps(t, p)
	default:
		return nil, false
	}
	return []step{s}, true
}

// as returns p seen as another type with the same underlying type.
func (p place) as(goType string) place {
	p.expr, p.pointer = "(*"+goType+")("+p.address()+")", true
	return p
}

// unnamed returns p, which holds a t, as a plain pointer if t is a defined one.
func (p place) unnamed(t *schema.Type) place {
	if t.Go.Defined {
		return p.as(t.Go.Expr)
	}
	return p
}

// fieldSteps returns the steps for the fields of struct t at p.
func (g *generator) fieldSteps(t *schema.Type, p place) (steps []step) {
	for _, f := range t.Fields {
		at := p.field(g.names.Of(f))
		if body := g.steps(f.Type, nil, at); f.When == nil {
			steps = append(steps, body...)
		} else {
			steps = append(steps, step{op: opWhen, at: at, body: body, when: g.guard(f.When, p)})
		}
	}
	return steps
}

// A guard is the condition of an opWhen, and what its place gets otherwise.
type guard struct {
	condition string // once the discriminant is coded
	alone     string // at any time, even if it is behind a nil pointer
	zero      string
}

// guard returns the test that w makes in the struct at p.
func (g *generator) guard(w *schema.When, p place) *guard {
	p = p.field(g.names.Of(w.Switch))
	present := ""
	for t := w.Switch.Type; t.Kind == schema.Pointer; t = t.Elem {
		present, p = present+p.value()+" != nil && ", p.target()
	}
	test := selection(w, p)
	return &guard{condition: test, alone: present + "(" + test + ")", zero: w.Zero}
}

// selection returns the condition under which the discriminant at p selects w.
func selection(w *schema.When, p place) string {
	relation, join := " == ", " ||"
	if w.Default {
		relation, join = " != ", " &&"
	}
	var terms []string
	seen := map[int64]bool{}
	for _, n := range w.Cases {
		switch {
		case seen[n]:
		case w.Kind == reflect.Bool && (n == 1) != w.Default:
			terms = append(terms, p.value())
		case w.Kind == reflect.Bool:
			terms = append(terms, "!"+p.value())
		case w.Kind == reflect.Uint64:
			terms = append(terms, p.value()+relation+strconv.FormatUint(uint64(n), 10))
		default:
			terms = append(terms, p.value()+relation+strconv.FormatInt(n, 10))
		}
		seen[n] = true
	}
	if len(terms) == 0 {
		return "true"
	}
	return wrap(terms, join)
}

// link returns the place of the pointer to the next entry of an opLinked.
func (g *generator) link(s step) place {
	f := s.typ.Go.Link
	return s.at.field(g.names.Of(f)).unnamed(f.Type)
}

// inList makes the errors that f prints say how far down the opLinked s they are.
func (g *generator) inList(s step, f func()) {
	g.linkName = s.typ.Go.Link.Name
	f()
	g.linkName = ""
}

// linked returns err with the way down the list that is being printed, if any.
func (g *generator) linked(err string) string {
	if g.linkName == "" {
		return err
	}
	return g.use("@xdr.AtLink(") + fmt.Sprintf("%s, %q, link)", err, g.linkName)
}

func (g *generator) encodeNative(s step) {
	switch s.op {
	case opNarrow:
		g.tryEncode(s.at, "@xdr.AppendInteger(b, %s)", s.at.value())
	case opPointer:
		g.line("if %s == nil {\nreturn nil, %s\n}", s.at.value(), g.located(g.use("@xdr.ErrNilPointer"), s.at))
		g.encode(s.body)
	case opDynamic:
		g.tryEncode(s.at, "@xdr.AppendPart(b, %s, %s, depth)", s.at.address(), g.bound(s.typ))
	case opWhen:
		if len(s.body) > 0 {
			g.line("if %s {", s.when.condition)
			g.encode(s.body)
			g.line("}")
		}
	case opLinked:
		next := g.link(s)
		g.line("var mark *%s // a list that comes back here is a circle", g.ref(s.named))
		g.line("for link := 0; ; link++ {")
		g.inList(s, func() { g.encode(append(s.body[:len(s.body):len(s.body)], flag(next.value()+" != nil"))) })
		g.line("if v = %s; v == nil {\nbreak\n}", g.nextEntry(s))
		g.line("if v == mark {\nreturn nil, %s\n}", g.located(g.use("@xdr.ErrCircle"), next))
		g.line("if link&(link-1) == 0 {\nmark = v\n}\n}")
	}
}

// nextEntry returns the receiver for the next round of an opLinked.
func (g *generator) nextEntry(s step) string {
	if s.named.Go.Home == schema.InMirror {
		return g.link(s).target().as(g.ref(s.named)).expr
	}
	return g.link(s).value()
}

func (g *generator) decodeNative(s step) {
	switch s.op {
	case opNarrow:
		g.tryDecode(s.at, "@xdr.ConsumeInteger(b, s, %s)", s.at.address())
	case opPointer:
		g.tryDecode(s.at, "@xdr.ConsumePointer(b, s, %s, %d)", s.at.address(), g.minSize(s.typ.Elem))
		g.decode(s.body)
	case opDynamic:
		g.tryDecode(s.at, "@xdr.ConsumePart(b, s, %s, %s)", s.at.address(), g.bound(s.typ))
	case opWhen:
		g.line("if %s {", s.when.condition)
		g.decode(s.body)
		g.line("} else {\n%s = %s\n}", s.at.value(), s.when.zero)
	case opLinked:
		next := g.link(s)
		g.line("var batch []%s\nfor link := 0; ; link++ {", s.named.Go.Expr)
		g.inList(s, func() {
			g.decode(s.body)
			g.tryDecode(next, "@xdr.ConsumeNext(b, s, %s, &batch, link, %d)", next.address(), s.shape.Size)
		})
		g.line("if v = %s; v == nil {\nbreak\n}\n}", g.nextEntry(s))
	}
}

// appendRun prints a run for an encoder that appends.
func (g *generator) appendRun(s step) {
	g.line("{\nvar room []byte\nb, room = @specialized.Extend(b, %d)", s.shape.Size)
	g.put(s.body, window{buffer: "room"})
	g.line("}")
}

// putNarrow prints an opNarrow within a run.
func (g *generator) putNarrow(s step, w window) {
	value := s.at.value()
	if s.typ.Go.Bits == 0 {
		g.line("if %s(%s(%s)) != %s {", g.narrowType(s), basicTypes[s.typ.Elem.Kind], value, value)
		g.line("_, err = @xdr.AppendInteger(nil, %s)\nreturn nil, %s\n}", value, g.located("err", s.at))
	}
	g.line("@binary.BigEndian.PutUint32(%s, uint32(%s))", w.slice(4), value)
}

// getNarrow is the reverse of putNarrow.
func (g *generator) getNarrow(s step, w window) {
	value, word := s.at.value(), g.use("@binary.BigEndian.Uint32(")+w.slice(4)+")"
	g.line("%s = %s(%s)", value, g.narrowType(s), g.scalarFrom(step{typ: s.typ.Elem, shape: s.shape}, w.slice(4)))
	if s.typ.Go.Bits != 0 {
		g.line("if uint32(%s) != %s {", value, word)
		if !g.taking {
			g.line("b, err = @xdr.ConsumeInteger(%s, s, %s)", w.input(), s.at.address())
		}
		g.refuse(func() string { return g.located("err", s.at) })
		g.line("}")
	}
}

func (g *generator) narrowType(s step) string {
	if s.named != nil {
		return g.ref(s.named)
	}
	return s.typ.Go.Expr
}
