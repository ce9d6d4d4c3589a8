package rpcgen

import (
	"strings"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A specialized type of some size has its decoder printed twice. takeXDR is for
// input that is all there and well formed: it builds no error, reads no stream
// and is never strict, so it returns only the rest, or nil to give up. Nil fails
// every later length check, so after a string it needs no test of its own.
// ConsumeXDR tries takeXDR first and has the last word. It seldom gets further,
// so nothing is inlined in it.

// takes reports whether d has a takeXDR method. A type that is always inlined
// needs none, and one that can reach a user's methods must not run them twice.
func (g *generator) takes(d *schema.Def) bool {
	call := step{op: opCall, named: d, shape: g.shapeOf(d)}
	return g.Specialize && !d.Go.Open && !call.shape.Fixed && g.imported[d.Declared()] == nil && !g.inlines(call)
}

// tryTake prints the start of a ConsumeXDR that has a takeXDR.
func (g *generator) tryTake() {
	g.line("if attempt, ok := s.Try(b); ok {")
	g.line("if rest = v.takeXDR(b, s); s.Settle(attempt, rest != nil) {\nreturn rest, nil\n}\n}")
}

func (g *generator) takeMethod(d *schema.Def, plan []step) {
	g.taking = true
	body := g.capture(func() { g.decode(plan) })
	g.taking = false

	g.line("\nfunc (v *%s) takeXDR(b []byte, s *@xdr.State) []byte {", g.ref(d))
	if strings.Contains(body, "b, err = ") {
		g.line("var err error")
	}
	if g.layout.Recursive(d) {
		g.line("if s.Enter() != nil {\nreturn nil\n}")
		body += "s.Leave()\n"
	}
	g.line("%sreturn b\n}", body)
}

// takeStep prints s for takeXDR, unless only its failure differs from that in
// ConsumeXDR.
func (g *generator) takeStep(s step) (printed bool) {
	switch {
	case s.op == opRun:
		g.line("if len(b) < %d {\nreturn nil\n}", s.shape.Size)
		g.get(s.body, window{})
		g.line("b = b[%d:]", s.shape.Size)
	case s.op == opBytes:
		g.line("b = @specialized.Take%s(b, s, %s, %s)", primitives[s.typ.Kind], basicAddress(s), g.bound(s.typ))
	case s.op == opCall && g.takes(s.named):
		g.take("%s.takeXDR(b, s)", s.at.operand())
	case s.op == opArray:
		g.take("@specialized.TakeCount(b, s, %s, %s, %d)", s.at.address(), g.bound(s.typ), g.minSize(s.typ.Elem))
		g.loop(s, g.decode)
	case s.op == opOptional:
		g.take("@specialized.TakeOptional(b, s, %s, %d)", s.at.address(), g.minSize(s.typ.Elem))
		g.ifPresent(s, g.decode)
	default:
		return false
	}
	return true
}

// take prints a call that returns the rest of b, or nil.
func (g *generator) take(call string, args ...any) {
	g.line("if b = "+call+"; b == nil {\nreturn nil\n}", args...)
}

// takeArm prints the choice of the value in the slot of a union.
func (g *generator) takeArm(slot string, a arm) {
	g.line("%s := @specialized.TakeArm[%s](b, s, &%s, %d)", a.at.expr, g.goType(a.Type), slot, g.minSize(a.Type))
	g.line("if %s == nil {\nreturn nil\n}", a.at.expr)
}
