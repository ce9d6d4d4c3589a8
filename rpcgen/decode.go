package rpcgen

import (
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/internal/schema"
)

func (g *generator) consumeHead(d *schema.Def) {
	g.doc("", "ConsumeXDR decodes v from the front of b and returns the rest.")
	g.line("func (v *%s) ConsumeXDR(b []byte, s *@xdr.State) (rest []byte, err error) {", g.ref(d))
}

func (g *generator) decodeMethod(d *schema.Def, plan []step) {
	g.consumeHead(d)
	if g.shapeOf(d).Allocations == schema.Many || g.layout.Recursive(d) || g.takes(d) {
		g.line("s = s.OrDefault(b)")
	}
	if g.takes(d) {
		g.tryTake()
	}
	if g.layout.Recursive(d) {
		g.line("if err = s.Enter(); err != nil {\nreturn b, err\n}")
	}
	g.decode(plan)
	if g.layout.Recursive(d) {
		g.line("s.Leave()")
	}
	g.line("return b, nil\n}")
}

func (g *generator) decode(steps []step) {
	for _, s := range steps {
		if !g.taking || !g.takeStep(s) {
			g.decodeStep(s)
		}
	}
}

func (g *generator) decodeStep(s step) {
	switch s.op {
	case opScalar:
		if s.typ.Kind == schema.Enum {
			g.tryDecode(s.at, "@xdr.ConsumeEnum(b, s, %s)", s.at.address())
		} else {
			g.tryDecode(s.at, "@xdr.Consume%s(b, s, %s)", primitives[s.typ.Kind], basicAddress(s))
		}
	case opFixedOpaque:
		g.tryDecode(s.at, "@xdr.ConsumeFixedOpaque(b, s, %s[:])", s.at.operand())
	case opBytes:
		family := "@xdr.Consume"
		if g.Specialize {
			family = "@specialized.Consume"
		}
		g.tryDecode(s.at, family+"%s(b, s, %s, %s)", primitives[s.typ.Kind], basicAddress(s), g.bound(s.typ))
	case opCall:
		g.tryDecode(s.at, "%s.ConsumeXDR(b, s)", s.at.operand())
	case opRepeat:
		g.loop(s, g.decode)
	case opArray:
		g.tryDecode(s.at, "@xdr.ConsumeCount(b, s, %s, %s, %d)", s.at.address(), g.bound(s.typ), g.minSize(s.typ.Elem))
		g.loop(s, g.decode)
	case opVector:
		g.tryDecode(s.at, "@specialized.ConsumeArray(b, s, %s, %s, %d)", s.at.address(), g.bound(s.typ), s.shape.Word)
	case opOptional:
		g.tryDecode(s.at, "@xdr.ConsumeOptional(b, s, %s, %d)", s.at.address(), g.minSize(s.typ.Elem))
		g.ifPresent(s, g.decode)
	case opList:
		g.decodeList(s)
	case opSwitch:
		held := slices.DeleteFunc(slices.Clone(s.arms), func(a arm) bool { return a.Type.Kind == schema.Void })
		g.cases(s, func(a arm) { g.decodeArm(s, a, held) }, func() { g.refuse(func() string { return g.noArm(s) }) })
	case opRun:
		g.decodeRun(s, g.describe(s.body), func() { g.getAll(s) })
	default:
		g.decodeNative(s)
	}
}

func (g *generator) shapeOf(d *schema.Def) schema.Shape {
	return g.layout.Shape(&schema.Type{Kind: schema.Named, Def: d})
}

func (g *generator) minSize(t *schema.Type) int { return g.layout.Shape(t).Size }

// tryDecode prints a call that decodes the part at p.
func (g *generator) tryDecode(p place, call string, args ...any) {
	g.line("if b, err = "+call+"; err != nil {", args...)
	g.refuse(func() string { return g.located("err", p) })
	g.line("}")
}

// refuse prints the return of a decoder that has failed.
func (g *generator) refuse(err func() string) {
	if g.taking {
		g.line("return nil")
	} else {
		g.line("return b, %s", err())
	}
}

func (g *generator) decodeList(s step) {
	i, link := s.at.local("i"), "Link"
	if s.typ.Kind == schema.Chain {
		link = "ChainLink"
	}
	g.line("for %s := 0; ; %[1]s++ {", i)
	g.tryDecode(s.at.element(s.typ.Kind), "@xdr.Consume%s(b, s, %s, %s, %d)", link, s.at.address(), i, g.minSize(s.typ.Elem))
	g.line("if %s == len(%s) {\nbreak\n}", i, s.at.value())
	g.round(s, g.decode)
	g.line("}")
}

// decodeArm decodes one arm of s and clears the others that can hold a value.
func (g *generator) decodeArm(s step, a arm, held []arm) {
	switch slot := s.at.operand() + ".Arm"; {
	case !g.layout.Slot(s.named):
		var fields, zeros []string
		for _, other := range held {
			switch zero := g.zero(other.Type); {
			case other.Arm == a.Arm:
			case strings.HasSuffix(zero, "{}"):
				g.line("%s = %s", other.at.value(), zero) // in a tuple it would be copied from the stack
			default:
				fields, zeros = append(fields, other.at.value()), append(zeros, zero)
			}
		}
		if len(fields) > 0 {
			g.line("%s = %s", strings.Join(fields, ", "), strings.Join(zeros, ", "))
		}
	case a.Type.Kind == schema.Void:
		g.line("%s = nil", slot)
	case g.taking:
		g.takeArm(slot, a)
	default:
		g.line("var %s *%s", a.at.expr, g.goType(a.Type))
		g.tryDecode(a.at, "@xdr.ConsumeArm(b, s, &%s, &%s, %d)", slot, a.at.expr, g.minSize(a.Type))
	}
	g.decode(a.body)
}
