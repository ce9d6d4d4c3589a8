package rpcgen

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

// optionalField is the field of the struct that stands for a typedef of an
// optional, since Go allows no methods on a pointer type.
const optionalField = "Value"

// basicTypes holds the Go type of each kind that needs no more detail.
var basicTypes = map[schema.Kind]string{
	schema.Int32: "int32", schema.Uint32: "uint32", schema.Int64: "int64", schema.Uint64: "uint64",
	schema.Float32: "float32", schema.Float64: "float64", schema.Bool: "bool", schema.Enum: "int32",
	schema.Quadruple: "[16]byte", schema.String: "string", schema.Opaque: "[]byte",
}

// goType returns the Go type for t.
func (g *generator) goType(t *schema.Type) string {
	switch t.Kind {
	case schema.Void:
		return g.use("@rpc.Void")
	case schema.Named:
		return g.ref(t.Def)
	case schema.FixedOpaque:
		return "[" + g.number(t.Len) + "]byte"
	case schema.FixedArray:
		return "[" + g.number(t.Len) + "]" + g.goType(t.Elem)
	case schema.Array, schema.List, schema.Chain:
		return "[]" + g.goType(t.Elem)
	case schema.Optional:
		return "*" + g.goType(t.Elem)
	}
	return basicTypes[t.Kind]
}

// zero returns the zero value of t.
func (g *generator) zero(t *schema.Type) string {
	switch kind := t.Underlying().Kind; {
	case kind.IsNumber(), kind == schema.Enum:
		return "0"
	case kind == schema.Bool:
		return "false"
	case kind == schema.String:
		return `""`
	case kind == schema.Opaque, kind == schema.Array, kind == schema.List, kind == schema.Chain, t.Kind == schema.Optional:
		return "nil"
	}
	return g.goType(t) + "{}"
}

// number spells v as the specification does, if that constant has no Go type.
func (g *generator) number(v schema.Value) string {
	if c := v.Const; c != nil && g.enumOf[c] == nil && c.Int.IsInt64() && c.Int.Int64() == v.N {
		return g.ref(c)
	}
	return strconv.FormatInt(v.N, 10)
}

// bound returns the most elements that t may have.
func (g *generator) bound(t *schema.Type) string {
	if t.Len.N == schema.Unbounded && t.Len.Const == nil {
		return g.use("@xdr.Unbounded")
	}
	return g.number(t.Len)
}

// labels returns the case labels of an arm of union.
func (g *generator) labels(union *schema.Type, arm *schema.Arm) []string {
	discriminant := union.Switch.Type.Resolved()
	labels := make([]string, len(arm.Cases))
	for i, v := range arm.Cases {
		switch enum := g.enumOf[v.Const]; {
		case discriminant.Underlying().Kind == schema.Bool:
			labels[i] = strconv.FormatBool(v.N != 0)
		case enum == nil || v.Const.Int.Int64() != v.N:
			labels[i] = g.number(v)
		case enum == discriminant.Def:
			labels[i] = g.ref(v.Const)
		default:
			labels[i] = g.goType(discriminant) + "(" + g.ref(v.Const) + ")"
		}
	}
	return labels
}

// selects returns the condition under which union, at p, holds an arm that has
// one case.
func (g *generator) selects(union *schema.Type, arm *schema.Arm, p place) string {
	discriminant := p.field(g.names.Of(union.Switch)).value()
	switch label := g.labels(union, arm)[0]; label {
	case "true":
		return discriminant
	case "false":
		return "!" + discriminant
	default:
		return discriminant + " == " + label
	}
}

// wrap joins items with sep, in lines of moderate length.
func wrap(items []string, sep string) string {
	var text strings.Builder
	width := 0
	for i, item := range items {
		if width > 0 && width+len(item) > 80 {
			text.WriteString(sep + "\n")
			width = 0
		} else if i > 0 {
			text.WriteString(sep + " ")
		}
		text.WriteString(item)
		width += len(item) + 2
	}
	return text.String()
}

func literal(c *schema.Const) string {
	if c.Int == nil {
		return strconv.Quote(c.Text)
	}
	sign, magnitude := "", new(big.Int).Abs(c.Int)
	if c.Int.Sign() < 0 {
		sign = "-"
	}
	switch {
	case c.Base == 16:
		return fmt.Sprintf("%s%#x", sign, magnitude)
	case c.Base == 8 && magnitude.Sign() != 0:
		return fmt.Sprintf("%s%O", sign, magnitude)
	}
	return c.Int.String()
}

// constants prints neighbouring constants as one block.
func (g *generator) constants(consts []*schema.Const) {
	if len(consts) == 1 {
		g.doc(consts[0].Doc, "%s is a constant of the specification.", g.ref(consts[0]))
		g.line("const %s = %s", g.ref(consts[0]), literal(consts[0]))
		return
	}
	g.doc("", "Constants of the specification.")
	g.line("const (")
	for _, c := range consts {
		g.member(c.Doc, "%s = %s", g.ref(c), literal(c))
	}
	g.line(")")
}

// declare prints the Go type for d, with all that is not part of its codec.
func (g *generator) declare(d *schema.Def) {
	name, t := g.ref(d), d.Type
	switch {
	case d.Derived:
		g.doc("", "%s %s", name, d.Doc)
	case d.Node:
		g.doc(d.Doc, "%s is the XDR struct %s without its link: one entry of a list.", name, d.Name)
	case g.layout.Slot(d):
		g.doc(d.Doc, "%s is the XDR union %s. Make one with a New%[1]s\n// function, and read it with the method for the arm that %[3]s selects.",
			name, d.Name, g.names.Of(t.Switch))
	case t.Kind == schema.Union:
		g.doc(d.Doc, "%s is the XDR union %s. %s selects the field that counts.", name, d.Name, g.names.Of(t.Switch))
	case t.Kind == schema.Struct:
		g.doc(d.Doc, "%s is the XDR struct %s.", name, d.Name)
	case t.Kind == schema.Enum:
		g.doc(d.Doc, "%s is the XDR enum %s.", name, d.Name)
	default:
		g.doc(d.Doc, "%s is the XDR type %s%s.", name, d.Name, g.boundNote(t, ", of "))
	}
	switch t.Kind {
	case schema.Named:
		g.line("type %s = %s", name, g.goType(t))
	case schema.Optional:
		g.line("type %s struct{ %s %s %s }", name, optionalField, g.goType(t), generatedTag)
	case schema.Struct:
		g.line("type %s struct {", name)
		first := slices.IndexFunc(t.Fields, func(f *schema.Field) bool { return hidesEncoding(f.Type) })
		for i, f := range t.Fields {
			g.field(f, "", i == first)
		}
		g.line("}")
	case schema.Union:
		g.union(d)
	default:
		g.line("type %s %s", name, g.goType(t))
	}
	if t.Kind == schema.Enum {
		g.enum(d)
	}
	if g.Parts&Codecs == 0 && t.Kind != schema.Named {
		g.line("\nvar _ @xdr.Marshaler = (*%s)(nil) // needs the output of rpcgen -c", name)
	}
}

// boundNote describes the bound of t, which its Go type does not show.
func (g *generator) boundNote(t *schema.Type, prefix string) string {
	unit, bounded := map[schema.Kind]string{schema.String: "bytes", schema.Opaque: "bytes", schema.Array: "elements"}[t.Kind]
	if !bounded || t.Len.N == schema.Unbounded {
		return ""
	}
	return fmt.Sprintf("%sat most %d %s", prefix, t.Len.N, unit)
}

// generatedTag makes reflection refuse a struct that it would code wrongly. It
// meets one only in a type that is defined from the struct, and so has no methods.
const generatedTag = "`xdr:\"" + schema.GeneratedOption + "\"`"

// hidesEncoding reports whether the Go type for t omits a flag that is sent.
func hidesEncoding(t *schema.Type) bool {
	return t.Kind == schema.Optional || t.Kind == schema.List || t.Kind == schema.Chain || t.Elem != nil && hidesEncoding(t.Elem)
}

// field prints a struct field. Its comment starts with note.
func (g *generator) field(f *schema.Field, note string, tagged bool) {
	doc := f.Doc
	for _, part := range []string{g.boundNote(f.Type, ""), note} {
		if part != "" {
			doc = strings.TrimSuffix(part+"; "+doc, "; ")
		}
	}
	line := g.names.Of(f) + " " + g.goType(f.Type)
	if tagged {
		line += " " + generatedTag
	}
	g.member(doc, "%s", line)
}

// when describes the discriminants that select arm.
func (g *generator) when(union *schema.Type, arm *schema.Arm) string {
	if len(arm.Cases) == 0 {
		return "in the default case"
	}
	return "for " + wrap(g.labels(union, arm), ",")
}

func (g *generator) union(d *schema.Def) {
	name, t, slot := g.ref(d), d.Type, g.layout.Slot(d)
	g.line("type %s struct {", name)
	g.field(t.Switch, "", true)
	if slot {
		g.line("Arm any // a pointer to the value, or nil for a void arm")
	}
	for _, arm := range t.Arms {
		if !slot && arm.Type.Kind != schema.Void {
			g.field(&arm.Field, g.when(t, arm), false)
		}
	}
	g.line("}")
	for _, arm := range t.Arms {
		if slot && arm.Type.Kind != schema.Void {
			g.accessors(d, arm)
		}
	}
}

// accessors prints the constructor and the getter for an arm of a slot union.
func (g *generator) accessors(d *schema.Def, arm *schema.Arm) {
	name, t, armType := g.ref(d), d.Type, g.goType(arm.Type)
	constructor, getter, discriminant := g.names.As(arm, naming.Constructor), g.names.Of(arm), g.names.Of(t.Switch)
	when := strings.ReplaceAll(g.when(t, arm), "\n", "\n// ")
	parameter, label := "which "+g.goType(t.Switch.Type)+", ", "which"
	if len(arm.Cases) == 1 {
		parameter, label = "", g.labels(t, arm)[0]
	}
	g.doc(arm.Doc, "%s returns a union that holds arm, %s.", constructor, when)
	g.line("func %s(%sarm %s) %s {", constructor, parameter, armType, name)
	g.line("return %s{%s: %s, Arm: &arm}\n}", name, discriminant, label)

	g.doc("", "%s returns the value %s, and otherwise nil.", getter, when)
	g.line("func (v *%s) %s() (arm *%s) {", name, getter, armType)
	switch get := "arm, _ = v.Arm.(*" + armType + ")"; {
	case len(arm.Cases) == 1:
		g.line("if %s {\n%s\n}", g.selects(t, arm, receiver), get)
	case len(arm.Cases) > 1:
		g.line("switch v.%s {\ncase %s:\n%s\n}", discriminant, wrap(g.labels(t, arm), ","), get)
	case len(t.Arms) > 1:
		var others []string
		for _, other := range t.Arms {
			others = append(others, g.labels(t, other)...)
		}
		g.line("switch v.%s {\ncase %s:\ndefault:\n%s\n}", discriminant, wrap(others, ","), get)
	default:
		g.line("%s", get)
	}
	g.line("return arm\n}")
}

func (g *generator) enum(d *schema.Def) {
	name := g.ref(d)
	var distinct []string
	var spellings []string
	seen := map[int64]bool{}
	g.doc("", "The values of %s.", name)
	g.line("const (")
	for _, c := range d.Type.Members {
		g.member(c.Doc, "%s %s = %s", g.ref(c), name, literal(c))
		if !seen[c.Int.Int64()] {
			seen[c.Int.Int64()] = true
			distinct, spellings = append(distinct, g.ref(c)), append(spellings, c.Name)
		}
	}
	g.line(")")

	g.doc("", "String returns the name of v, or its number if it has none.")
	g.line("func (v %s) String() string {\nswitch v {", name)
	for i, member := range distinct {
		g.line("case %s:\nreturn %q", member, spellings[i])
	}
	g.line("}\nreturn %q + @strconv.Itoa(int(v)) + \")\"\n}", name+"(")

	g.doc("", "Valid reports whether the specification declares v.")
	g.line("func (v %s) Valid() bool {\nswitch v {\ncase %s:\nreturn true\n}\nreturn false\n}", name, wrap(distinct, ","))
}
