package rpcgen

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/oncrpc/oncrpc/internal/schema"
)

func (g *generator) sizeMethods(d *schema.Def, plan []step) {
	name := g.ref(d)
	g.doc("", "XDRSize returns the length of the XDR encoding of v.")
	if g.deep(d) {
		g.line("func (v *%s) XDRSize() int {\nreturn v.XDRSizeDepth(%s, new(error))\n}", name, g.defaultDepth())
		g.doc("", "XDRSizeDepth is XDRSize with a limit on nesting, at which it sets *err and stops.")
		g.line("func (v *%s) XDRSizeDepth(depth @xdr.Depth, err *error) int {", name)
	} else if sum, rest := g.sum(plan); len(rest) == 0 && len(sum) < 40 {
		g.line("func (v *%s) XDRSize() int { return %s }", name, sum)
		return
	} else {
		g.line("func (v *%s) XDRSize() int {", name)
	}
	if g.layout.Recursive(d) {
		g.line("if *err != nil {\nreturn 0\n}")
		g.line("depth, e := @xdr.Enter(depth, v)\nif e != nil {\n*err = e\nreturn 0\n}")
	}
	sum, rest := g.sum(plan)
	if len(rest) == 0 {
		g.line("return %s\n}", sum)
		return
	}
	g.line("n := %s", sum)
	g.sizeStatements(rest)
	g.line("return n\n}")
}

// sum returns an expression for as much of the size of steps as it can, and
// the steps whose bodies need a statement.
func (g *generator) sum(steps []step) (sum string, rest []step) {
	var terms []string
	constant := 0
	for i, s := range steps {
		value := s.at.value()
		switch {
		case s.shape.Fixed:
			constant += s.shape.Size
		case len(terms) == maxTerms,
			// Measuring stops at the depth limit, so it must get there in the
			// encoder's order, or the encoder runs out of room first.
			len(rest) > 0 && s.op == opCall && g.deep(s.named):
			return total(constant, terms), append(rest, step{op: opRun, body: steps[i:]})
		case s.op == opBytes:
			terms = append(terms, g.use("@xdr.SizeBytes(len(")+value+"))")
		case s.op == opCall && g.deep(s.named):
			terms = append(terms, s.at.operand()+".XDRSizeDepth(depth, err)")
		case s.op == opCall:
			terms = append(terms, s.at.operand()+".XDRSize()")
		case s.op == opArray, s.op == opList:
			if s.typ.Kind != schema.Chain {
				constant += 4
			}
			each, element := 0, g.layout.Shape(s.typ.Elem)
			if s.op == opList {
				each = 4
			}
			if element.Fixed {
				each += element.Size
			} else {
				rest = append(rest, s)
			}
			if each > 0 {
				terms = append(terms, fmt.Sprintf("%d*len(%s)", each, value))
			}
		case s.op == opSwitch && !slices.ContainsFunc(s.arms, func(a arm) bool { return len(a.body) > 0 }):
		case (s.op == opPointer || s.op == opWhen) && len(s.body) == 0:
		case s.op == opOptional:
			constant += 4
			if len(s.body) > 0 {
				rest = append(rest, s)
			}
		default:
			rest = append(rest, s)
		}
	}
	return total(constant, terms), rest
}

// maxTerms keeps expressions short, since gofmt takes quadratic time on long ones.
const maxTerms = 16

func total(constant int, terms []string) string {
	if constant > 0 || len(terms) == 0 {
		terms = append([]string{strconv.Itoa(constant)}, terms...)
	}
	return wrap(terms, " +")
}

// size prints statements that add the size of steps to n.
func (g *generator) size(steps []step) {
	sum, rest := g.sum(steps)
	if sum != "0" {
		g.line("n += %s", sum)
	}
	g.sizeStatements(rest)
}

func (g *generator) sizeStatements(steps []step) {
	for _, s := range steps {
		switch s.op {
		case opRun:
			g.size(s.body)
		case opWhen:
			g.sizeIf(s.when.alone, s.body)
		case opOptional, opPointer:
			g.sizeIf(s.at.value()+" != nil", s.body)
		case opSwitch:
			g.cases(s, func(a arm) { g.sizeArm(s, a) }, nil)
		default:
			if g.sizeVaries(s.body) {
				g.loop(s, g.size)
			} else {
				sum, _ := g.sum(s.body)
				g.line("n += %s * len(%s)", sum, s.at.value())
			}
		}
	}
}

// sizeVaries reports whether the size of steps depends on the value.
func (g *generator) sizeVaries(steps []step) bool {
	sum, rest := g.sum(steps)
	_, err := strconv.Atoi(sum)
	return err != nil || len(rest) > 0
}

func (g *generator) sizeIf(condition string, steps []step) {
	g.line("if %s {", condition)
	g.size(steps)
	g.line("}")
}

func (g *generator) sizeArm(s step, a arm) {
	if g.layout.Slot(s.named) && g.sizeVaries(a.body) {
		g.sizeIf(fmt.Sprintf("%s, _ := %s.Arm.(*%s); %[1]s != nil", a.at.expr, s.at.operand(), g.goType(a.Type)), a.body)
	} else {
		g.size(a.body)
	}
}
