package idl

import "github.com/oncrpc/oncrpc/internal/schema"

// A naming says what name goes with a type.
type naming uint8

const (
	fieldName    naming = iota // any word
	typeName                   // any word that is not reserved
	optionalName               // an argument's
	noName                     // a result has none
)

// field parses what RFC 4506 calls a declaration.
func (p *parser) field(naming naming) *field {
	t := p.typeSpecifier()
	f := &field{ident: ident{pos: t.pos}, typ: t}
	if t.kind == schema.Void {
		return f
	}
	isBytes := t.kind == schema.String || t.kind == schema.Opaque
	optional := !isBytes && p.got("*")
	switch {
	case naming == typeName:
		f.ident = p.name()
	case naming != noName && p.tok.kind == tokName:
		name := p.next()
		f.name, f.pos = name.text, name.pos
	case naming == fieldName:
		p.expected("a name")
	}

	wrap := func(kind schema.Kind) { f.typ = &typeExpr{kind: kind, pos: t.pos, elem: t} }
	switch {
	case optional:
		wrap(schema.Optional)
	case t.kind != schema.String && p.got("["):
		if isBytes {
			t.kind = schema.FixedOpaque
		} else {
			wrap(schema.FixedArray)
		}
		f.typ.length = p.expr(lowestPrec)
		p.want("]")
	case p.got("<"):
		if !isBytes {
			wrap(schema.Array)
		}
		if p.tok.text != ">" {
			f.typ.length = p.expr(shiftPrec)
		}
		p.want(">")
	case t.kind == schema.Opaque:
		p.expected("a length such as [8], <8> or <>")
	case t.kind == schema.String && naming <= typeName:
		p.expected("a bound such as <255> or <>")
	}
	return f
}

var keywordKinds = map[string]schema.Kind{
	"void": schema.Void, "float": schema.Float32, "double": schema.Float64,
	"string": schema.String, "opaque": schema.Opaque,
	"struct": schema.Struct, "union": schema.Union, "enum": schema.Enum,
}

func (p *parser) typeSpecifier() *typeExpr {
	t := &typeExpr{pos: p.tok.pos}
	if kind, ok := keywordKinds[p.tok.text]; ok {
		p.next()
		if t.kind = kind; t.hasBody() {
			return p.compound(t)
		}
	} else if !p.integer(t) {
		name := p.reference("a type")
		t.kind, t.name, t.pos = schema.Named, name.text, name.pos
	}
	return t
}

// integer parses an integer type of XDR or C into t, if one comes next.
func (p *parser) integer(t *typeExpr) bool {
	unsigned := p.got("unsigned")
	hasSign := unsigned || p.got("signed")
	wide := false
	switch {
	case p.got("int"):
	case p.got("char"):
		t.cBits = 8
	case p.got("short"):
		t.cBits = 16
		p.got("int")
	case p.got("long"):
		if wide = p.got("long"); !wide {
			t.cBits = 32
		}
		p.got("int")
	case p.got("hyper"):
		wide = true
		p.got("int")
	case !hasSign:
		return false
	}
	switch {
	case wide && unsigned:
		t.kind = schema.Uint64
	case wide:
		t.kind = schema.Int64
	case unsigned:
		t.kind = schema.Uint32
	default:
		t.kind = schema.Int32
	}
	return true
}

// compound parses what follows struct, union or enum: a name, a body or both.
// With both it adds a definition and returns a reference to it.
func (p *parser) compound(t *typeExpr) *typeExpr {
	opener := "{"
	if t.kind == schema.Union {
		opener = "switch"
	}
	if p.tok.text == opener {
		p.body(t)
		return t
	}
	name := p.reference("a name")
	if p.tok.text == opener || p.tok.text == "{" {
		p.body(t)
		p.decls = append(p.decls, &field{ident: ident{name: name.text, pos: name.pos}, typ: t})
	}
	return &typeExpr{kind: schema.Named, name: name.text, pos: name.pos}
}

func (p *parser) body(t *typeExpr) {
	switch t.kind {
	case schema.Struct:
		p.block(";", func() {
			var f *field
			doc := p.documented(func() {
				f = p.field(fieldName)
				p.separator(";")
			})
			if f.doc = doc; f.typ.kind != schema.Void {
				t.fields = append(t.fields, f)
			}
		})
	case schema.Enum:
		p.filledBlock(",", "enum", "member", func() { t.members = append(t.members, p.member()) })
	default:
		t.discriminant = p.discriminant()
		p.filledBlock(";", "union", "arm", func() { t.arms = append(t.arms, p.arm()) })
	}
}

func (p *parser) member() *constDecl {
	m := new(constDecl)
	m.doc = p.documented(func() {
		if m.ident = p.name(); p.tok.text == "=" {
			m.value = p.assignment()
		}
		if p.tok.text != "}" {
			p.separator(",")
		}
	})
	return m
}

func (p *parser) discriminant() (f *field) {
	defer p.nest("definitions")()
	p.want("switch")
	p.want("(")
	doc := p.documented(func() { f = p.field(fieldName) })
	f.doc = doc
	p.want(")")
	return f
}

func (p *parser) arm() *arm {
	a := new(arm)
	doc := p.documented(func() {
		if p.tok.text != "case" && p.tok.text != "default" {
			p.expected("'case' or 'default'")
		}
		for {
			if p.got("case") {
				a.labels = append(a.labels, p.expr(lowestPrec))
			} else if !a.defaultAt.IsValid() && p.got("default") {
				a.defaultAt = p.prev.pos
			} else {
				break
			}
			p.want(":")
		}
		a.field = p.field(fieldName)
		p.separator(";")
	})
	a.doc = doc
	return a
}
