package rpcgen

import (
	"slices"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A generic encoder appends to b. A specialized one fills b, the room that is
// left, from the front. Either way a step leaves b ready for the next.

func (g *generator) appendDoc() { g.doc("", "AppendXDR appends the XDR encoding of v to b.") }

func (g *generator) defaultDepth() string { return g.use("@xdr.NewDepth(@xdr.DefaultMaxDepth)") }

func (g *generator) encodeMethods(d *schema.Def, plan []step) {
	name, deep := g.ref(d), g.deep(d)
	method, parameter := "AppendXDR", ""
	g.appendDoc()
	if deep {
		method, parameter = "AppendXDRDepth", g.use(", depth @xdr.Depth")
		g.line("func (v *%s) AppendXDR(b []byte) ([]byte, error) {\nreturn v.AppendXDRDepth(b, %s)\n}", name, g.defaultDepth())
		g.doc("", "AppendXDRDepth is AppendXDR with a limit on nesting.")
	}
	if g.fills {
		g.line("func (v *%s) %s(b []byte%s) ([]byte, error) {", name, method, parameter)
		g.fillTwice(deep)
		if method = "fillXDR"; deep {
			parameter = ", depth int"
		}
	}
	g.line("func (v *%s) %s(b []byte%s) (_ []byte, err error) {", name, method, parameter)
	switch {
	case !g.layout.Recursive(d):
	case g.fills:
		g.line("if depth--; depth < 0 {\nreturn nil, @xdr.ErrDepth\n}")
	default:
		g.line("if depth, err = @xdr.Enter(depth, v); err != nil {\nreturn nil, err\n}")
	}
	g.encode(plan)
	g.line("return b, nil\n}")
}

// fillTwice prints the body of an encoder that fills b, and grows it if it must.
// Filling allocates nothing, so it only counts levels, and leaves it to measuring
// to notice a value that contains itself.
func (g *generator) fillTwice(deep bool) {
	fill, size := "v.fillXDR(b[len(b):cap(b)])", "v.XDRSize()"
	if deep {
		fill, size = "v.fillXDR(b[len(b):cap(b)], depth.Left())", "v.XDRSizeDepth(depth, &fault)"
	}
	g.line("rest, err := %s\nif err == @io.ErrShortBuffer {", fill)
	if deep {
		g.line("var fault error")
	}
	g.line("b = @specialized.Grow(b, %s)\nrest, err = %s", size, fill)
	if deep {
		g.line("if err == @io.ErrShortBuffer && fault != nil {\nerr = fault\n}")
	}
	g.line("}\nreturn @specialized.Filled(b, rest, err)\n}\n")
}

func (g *generator) encode(steps []step) {
	steps = g.withWords(steps)
	if g.Specialize {
		steps = gather(steps)
	}
	for _, s := range steps {
		g.encodeStep(s)
	}
}

// withWords adds the flags before optional data and after lists, which to an
// encoder are bools like any other. A specialized encoder treats the length of
// an array so too, and checks its bound afterwards.
func (g *generator) withWords(steps []step) []step {
	var out []step
	for _, s := range steps {
		if s.op == opOptional {
			out = append(out, flag(s.at.value()+" != nil"))
		} else if s.op == opArray && g.Specialize {
			out = append(out, word(schema.Int32, "len("+s.at.value()+")"))
		}
		out = append(out, s)
		if s.typ != nil && s.typ.Kind == schema.List {
			out = append(out, flag("false"))
		}
	}
	return out
}

func flag(value string) step { return word(schema.Bool, value) }

func word(kind schema.Kind, value string) step {
	return step{op: opScalar, at: place{expr: value}, typ: &schema.Type{Kind: kind}, shape: schema.Shape{Fixed: true, Size: 4}}
}

func (g *generator) encodeStep(s step) {
	family := "@xdr.Append"
	if g.fills {
		family = "@specialized.Fill"
	}
	switch s.op {
	case opScalar:
		g.line("b = @xdr.Append%s(b, %s)", primitives[s.typ.Kind], basicValue(s))
	case opFixedOpaque:
		g.line("b = @xdr.AppendFixedOpaque(b, %s[:])", s.at.operand())
	case opBytes:
		g.tryEncode(s.at, family+"%s(b, %s, %s)", primitives[s.typ.Kind], basicValue(s), g.bound(s.typ))
	case opCall:
		g.encodeCall(s)
	case opRepeat:
		g.loop(s, g.encode)
	case opArray:
		if n, bound := "len("+s.at.value()+")", g.bound(s.typ); g.Specialize {
			g.line("if uint64(%s) > %s {\nreturn nil, %s\n}", n, bound, g.located(g.use("@xdr.TooLong(")+n+", "+bound+")", s.at))
		} else {
			g.tryEncode(s.at, "@xdr.AppendCount(b, %s, %s)", n, bound)
		}
		g.loop(s, g.encode)
	case opVector:
		method := "Append"
		if g.fills {
			method = "Fill"
		}
		g.tryEncode(s.at, "@specialized."+method+"Array(b, %s, %s, %d)", s.at.value(), g.bound(s.typ), s.shape.Word)
	case opOptional:
		g.ifPresent(s, g.encode)
	case opList:
		g.encodeList(s)
	case opSwitch:
		g.cases(s, func(a arm) { g.encodeArm(s, a) }, func() { g.line("return nil, %s", g.noArm(s)) })
	case opRun:
		if !g.fills {
			g.appendRun(s)
			break
		}
		g.line("if len(b) < %d {\nreturn nil, @io.ErrShortBuffer\n}", s.shape.Size)
		g.put(s.body, window{})
		g.line("b = b[%d:]", s.shape.Size)
	default:
		g.encodeNative(s)
	}
}

// tryEncode prints a call that codes the part at p and can fail.
func (g *generator) tryEncode(p place, call string, args ...any) {
	g.line("if b, err = "+call+"; err != nil {", args...)
	g.line("return nil, %s\n}", g.located("err", p))
}

func (g *generator) encodeCall(s step) {
	method, argument := "AppendXDR", ""
	if g.deep(s.named) {
		method, argument = "AppendXDRDepth", ", depth"
	}
	switch {
	case !g.fills:
		g.tryEncode(s.at, "%s.%s(b%s)", s.at.operand(), method, argument)
	case g.imported[s.named.Declared()] == nil:
		g.tryEncode(s.at, "%s.fillXDR(b%s)", s.at.operand(), argument)
	case g.deep(s.named):
		g.tryEncode(s.at, "@specialized.FillDepth(b, %s.AppendXDRDepth, depth)", s.at.operand())
	default:
		g.tryEncode(s.at, "@specialized.Fill(b, %s.AppendXDR)", s.at.operand())
	}
}

func (g *generator) encodeList(s step) {
	list, i := s.at.value(), s.at.local("i")
	entry := func(body []step) { g.encode(slices.Concat([]step{flag("true")}, body)) }
	if s.typ.Kind == schema.Chain {
		g.line("if len(%s) == 0 {\nreturn nil, %s\n}", list, g.located(g.use("@xdr.ErrEmptyChain"), s.at))
		entry = func(body []step) { g.encode(slices.Concat(body, []step{flag(i + " < len(" + list + ")-1")})) }
	}
	if len(s.body) == 0 && s.typ.Kind == schema.List {
		g.line("for range %s {", list)
	} else {
		g.line("for %s := range %s {", i, list)
	}
	g.round(s, entry)
	g.line("}")
}

func (g *generator) encodeArm(s step, a arm) {
	if a.Type.Kind != schema.Void && g.layout.Slot(s.named) {
		g.line("%s, _ := %s.Arm.(*%s)", a.at.expr, s.at.operand(), g.goType(a.Type))
		g.line("if %s == nil {\nreturn nil, %s\n}", a.at.expr, g.located(g.use("@xdr.ErrArm"), a.at))
	}
	g.encode(a.body)
}
