package rpcgen

import (
	"fmt"
	"strings"

	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

// codec prints the methods that encode, decode and measure d.
func (g *generator) codec(d *schema.Def) {
	name, shape := g.ref(d), g.layout.Shape(d.Type)
	if g.Specialize && shape.Fixed {
		g.doc("", "%s is the encoded size of every %s.", g.names.As(d, naming.Size), name)
		g.line("const %s = %d", g.names.As(d, naming.Size), shape.Size)
	}
	if d.Type.Kind == schema.Named {
		return // an alias has the methods of its target
	}
	plan := g.plan(d, receiver)
	if g.fills = g.Specialize && !d.Go.Open; !d.Go.Open {
		g.sizeMethods(d, plan)
	}
	if g.Specialize {
		plan = g.specialize(d, g.inlines)
	}
	if g.Specialize && shape.Fixed {
		g.fixedMethods(d, plan)
	} else {
		g.encodeMethods(d, plan)
		if g.takes(d) {
			g.decodeMethod(d, g.specialize(d, g.mustInline))
			g.takeMethod(d, plan)
		} else {
			g.decodeMethod(d, plan)
		}
	}
	g.headMethod(d)
	if d.Go.Expr != "" {
		return // these methods would change how gob and others treat a user's type
	}

	g.doc("", "AppendBinary implements encoding.BinaryAppender.")
	g.line("func (v *%s) AppendBinary(b []byte) ([]byte, error) { return @xdr.Append(b, v) }", name)
	g.doc("", "MarshalBinary implements encoding.BinaryMarshaler.")
	g.line("func (v *%s) MarshalBinary() ([]byte, error) { return @xdr.Marshal(v) }", name)
	g.doc("", "UnmarshalBinary implements encoding.BinaryUnmarshaler.")
	g.line("func (v *%s) UnmarshalBinary(b []byte) error { return @xdr.Unmarshal(b, v) }", name)
}

// deep reports whether the encoder and size of d take a depth limit.
func (g *generator) deep(d *schema.Def) bool { return d.Go.Open || g.layout.Deep(d) }

// primitives holds the name of each kind in package xdr's functions.
var primitives = map[schema.Kind]string{
	schema.Int32: "Int32", schema.Uint32: "Uint32", schema.Int64: "Int64", schema.Uint64: "Uint64",
	schema.Float32: "Float32", schema.Float64: "Float64", schema.Bool: "Bool", schema.Enum: "Int32",
	schema.String: "String", schema.Opaque: "Opaque",
}

// basicValue returns the value that s codes, as its basic Go type.
func basicValue(s step) string {
	if s.named == nil || s.typ.Kind == schema.Opaque {
		return s.at.value()
	}
	return basicTypes[s.typ.Kind] + "(" + s.at.value() + ")"
}

// basicAddress returns a pointer to the value that s codes, as its basic Go type.
func basicAddress(s step) string {
	if s.named == nil {
		return s.at.address()
	}
	return "(*" + basicTypes[s.typ.Kind] + ")(" + s.at.address() + ")"
}

// located returns the error err with the path of p added.
func (g *generator) located(err string, p place) string {
	if p.path == "" {
		return g.linked(err)
	}
	return g.linked(g.use("@xdr.At(") + strings.Join(append([]string{err, fmt.Sprintf("%q", p.path)}, p.indexes...), ", ") + ")")
}

// loop prints a loop over the elements that s codes.
func (g *generator) loop(s step, body func([]step)) {
	if len(s.body) == 0 {
		return
	}
	over := s.at.value()
	if s.op == opRepeat {
		over = s.at.expr
	}
	g.line("for %s := range %s {", s.at.local("i"), over)
	g.round(s, body)
	g.line("}")
}

// round prints what a loop does for one element.
func (g *generator) round(s step, body func([]step)) {
	if s.bind != "" && len(s.body) > 0 {
		g.line("%s", s.bind)
	}
	body(s.body)
}

// ifPresent prints what is done for the value of an opOptional.
func (g *generator) ifPresent(s step, body func([]step)) {
	if len(s.body) > 0 {
		g.line("if %s != nil {", s.at.value())
		body(s.body)
		g.line("}")
	}
}

// cases prints the switch of an opSwitch. If no arm is the default, unmatched
// prints that case.
func (g *generator) cases(s step, body func(arm), unmatched func()) {
	if s.typ.Switch.Type.Underlying().Kind == schema.Bool {
		g.boolCases(s, body, unmatched)
		return
	}
	g.line("switch %s {", g.discriminant(s).value())
	for _, a := range s.arms {
		if len(a.Cases) == 0 {
			g.line("default:")
			unmatched = nil
		} else {
			g.line("case %s:", wrap(g.labels(s.typ, a.Arm), ","))
		}
		body(a)
	}
	if unmatched != nil {
		g.line("default:")
		unmatched()
	}
	g.line("}")
}

// boolCases prints an opSwitch on a bool as an if statement.
func (g *generator) boolCases(s step, body func(arm), unmatched func()) {
	branch := func(n int64) string {
		return g.capture(func() {
			for _, a := range s.arms {
				for _, label := range a.Cases {
					if label.N == n {
						body(a)
						return
					}
				}
			}
			if last := s.arms[len(s.arms)-1]; len(last.Cases) == 0 {
				body(last)
			} else if unmatched != nil {
				unmatched()
			}
		})
	}
	discriminant := g.discriminant(s).value()
	switch yes, no := branch(1), branch(0); {
	case yes == no:
		g.block(yes, s)
	case no == "":
		g.line("if %s {\n%s}", discriminant, yes)
	case yes == "":
		g.line("if !%s {\n%s}", discriminant, no)
	case strings.HasPrefix(no, "return"):
		g.line("if !%s {\n%s}", discriminant, no)
		g.block(yes, s)
	case strings.HasPrefix(yes, "return"):
		g.line("if %s {\n%s}", discriminant, yes)
		g.block(no, s)
	default:
		g.line("if %s {\n%s} else {\n%s}", discriminant, yes, no)
	}
}

// block prints the code for one arm of s, in braces if it declares a variable.
func (g *generator) block(code string, s step) {
	if g.layout.Slot(s.named) {
		code = "{\n" + code + "}\n"
	}
	g.buf.WriteString(code)
}

// noArm returns the error for a discriminant of s that selects no arm.
func (g *generator) noArm(s step) string {
	number := "int64(" + g.discriminant(s).value() + ")"
	if s.typ.Switch.Type.Underlying().Kind == schema.Bool {
		number = fmt.Sprint(1 - s.arms[0].Cases[0].N) // the one value with no arm
	}
	return g.located(g.use("@xdr.NoArm(")+number+")", g.discriminant(s))
}

// headMethod prints AppendXDRHead if a procedure sends d and it can end in a
// large opaque, which the transport then writes without copying.
func (g *generator) headMethod(d *schema.Def) {
	if !g.messages[d] || g.layout.Deep(d) {
		return
	}
	tail, conditions := g.tail(g.plan(d, place{expr: "w"}))
	if tail == nil {
		return
	}
	conditions = append(conditions, fmt.Sprintf("uint64(len(%s)) <= %s", tail.at.value(), g.bound(tail.typ)))
	g.doc("", "AppendXDRHead appends v with the opaque that ends it left empty, and returns\n// that opaque. It serves xdr.Options.AppendHead.")
	g.line("func (v *%s) AppendXDRHead(b []byte) (head, tail []byte, err error) {\nw := *v", g.ref(d))
	g.line("if %s {\ntail, %[2]s = %[2]s, nil\n}", strings.Join(conditions, " && "), tail.at.value())
	g.line("head, err = w.AppendXDR(b)\nreturn head, tail, err\n}")
}

// tail finds an opaque that can be large and come last, with no pointer on the
// way to it, and the conditions under which it does.
func (g *generator) tail(steps []step) (tail *step, conditions []string) {
	const small = 16 << 10
	if len(steps) == 0 {
		return nil, nil
	}
	switch last := steps[len(steps)-1]; {
	case last.op == opBytes && last.typ.Kind == schema.Opaque && last.typ.Len.N > small:
		return &last, nil
	case last.op == opCall && !last.shape.Fixed && !g.noTail[last.named]:
		tail, conditions = g.tail(g.plan(last.named, last.at))
		g.noTail[last.named] = tail == nil
	case last.op == opWhen:
		if tail, conditions = g.tail(last.body); tail != nil {
			conditions = append([]string{last.when.alone}, conditions...)
		}
	case last.op == opSwitch && !g.layout.Slot(last.named):
		for _, a := range last.arms {
			if len(a.Cases) != 1 {
				continue
			}
			if tail, conditions = g.tail(a.body); tail != nil {
				return tail, append([]string{g.selects(last.typ, a.Arm, last.at)}, conditions...)
			}
		}
	}
	return tail, conditions
}
