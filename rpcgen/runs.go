package rpcgen

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

// Inside a run, every part lies at an offset known when generating, nothing
// can fail, and the compiler can see that no index is out of range.

// A window is the position of a part within a run.
type window struct {
	buffer string // the bytes that offset counts in; b if empty
	offset int
	outer  string // where buffer starts in b
}

func (w window) slice(size int) string {
	buffer := w.buffer
	if buffer == "" {
		buffer = "b"
	}
	return fmt.Sprintf("%s[%d:%d]", buffer, w.offset, w.offset+size)
}

// input returns b from w onwards.
func (w window) input() string {
	if w.offset == 0 && w.outer == "" {
		return "b"
	}
	return fmt.Sprintf("b[%s%d:]", w.outer, w.offset)
}

// walk calls f for each step of a run with its position. It prints the loop
// around the elements of a fixed array.
func (g *generator) walk(steps []step, w window, skip func(step) bool, f func(step, window)) {
	for _, s := range steps {
		switch {
		case skip != nil && skip(s):
		case s.op == opRepeat:
			i, size := s.at.local("i"), s.shape.Size/int(s.typ.Len.N)
			inner := window{buffer: s.at.local("part"), outer: fmt.Sprintf("%s%d+%d*%s+", w.outer, w.offset, size, i)}
			body := g.capture(func() { g.walk(s.body, inner, skip, f) })
			g.line("for %s := range %s {", i, s.at.expr)
			if strings.Contains(body, "("+inner.buffer+"[") {
				g.line("%s := &@specialized.As[[%d][%d]byte](%s)[%s]", inner.buffer, s.typ.Len.N, size, w.slice(s.shape.Size), i)
			}
			g.line("%s}", body)
		default:
			f(s, w)
		}
		w.offset += s.shape.Size
	}
}

// Up to maxTinySize, clearing the bytes before they are written costs nothing,
// and makes AppendXDR simple enough for the compiler to inline.
const maxTinySize = 16

// fixedMethods prints the specialized codec of a type of fixed size.
func (g *generator) fixedMethods(d *schema.Def, plan []step) {
	name, size := g.ref(d), g.names.As(d, naming.Size)
	run := step{at: receiver}
	if len(plan) > 0 {
		run = plan[0]
	}
	g.doc("", "PutXDR writes the XDR encoding of v to b.")
	g.line("func (v *%s) PutXDR(b *[%s]byte) {", name, size)
	g.put(run.body, window{})
	g.line("}")

	g.doc("", "GetXDR decodes v from b, without the checks of xdr.Options.Strict.")
	g.line("func (v *%s) GetXDR(b *[%s]byte) {", name, size)
	g.get(run.body, window{})
	g.line("}")

	g.appendDoc()
	g.line("func (v *%s) AppendXDR(b []byte) ([]byte, error) {", name)
	if run.shape.Size <= maxTinySize {
		g.line("b = append(b, make([]byte, %s)...)\nv.PutXDR((*[%[1]s]byte)(b[len(b)-%[1]s:]))", size)
	} else {
		g.line("b, room := @specialized.Extend(b, %s)\nv.PutXDR((*[%[1]s]byte)(room))", size)
	}
	g.line("return b, nil\n}")

	g.consumeHead(d)
	switch {
	case len(plan) == 0:
	case d.Type.Kind == schema.Struct:
		g.consumeStruct(d, run)
		return
	default:
		g.decodeRun(run, g.describe(run.body), func() { g.getAll(run) })
	}
	g.line("return b, nil\n}")
}

// consumeStruct prints the rest of ConsumeXDR for a fixed struct. All that is
// rare goes in a method of its own, so the common path saves no register and, if
// it is short, can be inlined.
func (g *generator) consumeStruct(d *schema.Def, run step) {
	size, strict := run.shape.Size, ""
	if run.shape.Checked {
		strict = " || s.Strict()"
	}
	g.line("if len(b) < %d%s {\nrest, err = @specialized.Rarely((*%s).checkXDR, v, b, s)\nreturn\n}", size, strict, g.ref(d))
	g.get(run.body, window{})
	g.line("return b[%d:], nil\n}", size)

	g.line("\nconst %s = %s", g.fieldsConstant(d), g.describe(run.body))
	g.line("\nfunc (v *%s) checkXDR(b []byte, s *@xdr.State) (_ []byte, err error) {", g.ref(d))
	g.decodeRun(run, g.fieldsConstant(d), func() { g.line("v.GetXDR((*[%d]byte)(b))", size) })
	g.line("return b, nil\n}")
}

func (g *generator) put(steps []step, w window) {
	g.walk(steps, w, nil, func(s step, w window) {
		to, bits, value := w.slice(s.shape.Size), 8*s.shape.Size, s.at.value()
		switch kind := s.typ.Kind; {
		case s.op == opNarrow:
			g.putNarrow(s, w)
		case s.op == opCall:
			g.line("%s.PutXDR((*[%d]byte)(%s))", s.at.operand(), s.shape.Size, to)
		case s.op == opVector:
			g.line("@specialized.Put%d(%s, %s)", 8*s.shape.Word, to, s.at.address())
		case s.op == opFixedOpaque:
			n := opaqueLength(s)
			g.line("*(*[%d]byte)(%s) = %s", n, w.slice(n), value)
			if w.offset += n; n < s.shape.Size {
				g.line("clear(%s)", w.slice(s.shape.Size-n))
			}
		case kind == schema.Bool:
			g.line("@specialized.PutBool(%s, %s)", to, basicValue(s))
		case kind == schema.Float32, kind == schema.Float64:
			g.line("@binary.BigEndian.PutUint%d(%s, @math.Float%[1]dbits(%[3]s))", bits, to, basicValue(s))
		case s.named == nil && (kind == schema.Uint32 || kind == schema.Uint64):
			g.line("@binary.BigEndian.PutUint%d(%s, %s)", bits, to, value)
		default:
			g.line("@binary.BigEndian.PutUint%d(%s, uint%[1]d(%[3]s))", bits, to, value)
		}
	})
}

func (g *generator) get(steps []step, w window) {
	g.walk(steps, w, nil, func(s step, w window) {
		from := w.slice(s.shape.Size)
		switch s.op {
		case opNarrow:
			g.getNarrow(s, w)
		case opCall:
			g.line("%s.GetXDR((*[%d]byte)(%s))", s.at.operand(), s.shape.Size, from)
		case opVector:
			g.line("@specialized.Get%d(%s, %s)", 8*s.shape.Word, from, s.at.address())
		case opFixedOpaque:
			g.line("%s = [%d]byte(%s)", s.at.value(), opaqueLength(s), w.slice(opaqueLength(s)))
		default:
			g.line("%s = %s", s.at.value(), g.scalarFrom(s, from))
		}
	})
}

// scalarFrom returns the value that the bytes from give the opScalar s.
func (g *generator) scalarFrom(s step, from string) string {
	bits, kind := 8*s.shape.Size, s.typ.Kind
	value := fmt.Sprintf(g.use("@binary.BigEndian.Uint%d(%s)"), bits, from)
	switch kind {
	case schema.Bool:
		return value + " != 0"
	case schema.Float32, schema.Float64:
		value = fmt.Sprintf(g.use("@math.Float%dfrombits(%s)"), bits, value)
	}
	if s.named != nil {
		return g.ref(s.named) + "(" + value + ")"
	} else if kind == schema.Int32 || kind == schema.Int64 {
		return basicTypes[kind] + "(" + value + ")"
	}
	return value
}

func opaqueLength(s step) int {
	if s.typ.Kind == schema.Quadruple {
		return s.shape.Size
	}
	return int(s.typ.Len.N)
}

// decodeRun prints the length check of a run, has get print its parts, and prints
// the checks of strict decoding.
func (g *generator) decodeRun(run step, fields string, get func()) {
	size, indexes := run.shape.Size, ""
	for _, i := range run.at.indexes {
		indexes += ", " + i
	}
	g.line("if len(b) < %d {", size)
	g.line("if b, err = @specialized.Need(b, s, %d, %s%s); err != nil {\nreturn b, %s\n}\n}", size, fields, indexes, g.linked("err"))
	get()
	if run.shape.Checked {
		g.line("if s.Strict() {")
		g.walk(run.body, window{}, func(s step) bool { return !s.shape.Checked }, g.check)
		g.line("}")
	}
	g.line("b = b[%d:]", size)
}

// getAll prints the parts of a run whose length check the compiler cannot follow.
func (g *generator) getAll(run step) {
	if len(run.body) > 1 {
		g.line("_ = b[%d] // spares the parts their bounds checks", run.shape.Size-1)
	}
	g.get(run.body, window{})
}

// check prints what strict decoding requires of a part that is already decoded.
func (g *generator) check(s step, w window) {
	var call string
	switch {
	case s.op == opCall:
		call = s.at.operand() + ".ConsumeXDR(%s, s)"
	case s.op == opFixedOpaque:
		call = "@xdr.ConsumeFixedOpaque(%s, s, " + s.at.operand() + "[:])"
	case s.typ.Kind == schema.Bool:
		call = "@xdr.ConsumeBool(%s, s, " + basicAddress(s) + ")"
	default:
		call = "@xdr.ConsumeEnum(%s, s, " + s.at.address() + ")"
	}
	g.line("if b, err := "+call+"; err != nil {", w.input())
	g.line("return b, %s\n}", g.located("err", s.at))
}

// describe returns a constant expression that lists the parts of a run for
// specialized.Need.
func (g *generator) describe(steps []step) string {
	// A struct with more parts than this is reported as one, or nested
	// descriptions could double at every level.
	const maxNestedSize = 1 << 10
	var terms []string
	var text strings.Builder
	for _, s := range steps {
		if s.op == opCall && s.named.Type.Kind == schema.Struct && s.shape.Size <= maxNestedSize && len(terms) < 4*maxTerms {
			terms = append(terms, strconv.Quote(text.String()+s.at.path+"{ "), g.fieldsConstant(s.named))
			text.Reset()
			text.WriteString(" } ")
		} else {
			fmt.Fprintf(&text, "%s:%d ", s.at.path, s.shape.Size)
		}
	}
	return strings.Join(append(terms, strconv.Quote(strings.TrimRight(text.String(), " "))), "+")
}

// fieldsConstant names the description of a fixed struct. No other name starts
// with a small letter and this prefix.
func (g *generator) fieldsConstant(d *schema.Def) string { return "fieldsOf" + g.ref(d) }
