package idl

import (
	"fmt"
	"go/token"
	"path"
	"path/filepath"
	"strings"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A parser builds a tree. A syntax error unwinds, as a panic with a *mistake,
// to the list of definitions, fields, arms or procedures that holds it.
type parser struct {
	pp        *preprocessor
	source    func() tok
	tok, prev tok
	braces    int      // how many are open
	depth     int      // of recursion
	comments  []string // of the declaration being parsed
	lastError token.Pos

	decls    []decl
	spelling []byte          // the tokens of the definition being parsed
	spelled  map[string]bool // and of those before it
	packages []ident
	imported map[string]bool // base names
}

func newParser(pp *preprocessor, source func() tok) *parser {
	return &parser{pp: pp, source: source, spelled: map[string]bool{}, imported: map[string]bool{}}
}

// parseInputs parses each input that no earlier one has included.
func parseInputs(pp *preprocessor) *tree {
	p := newParser(pp, pp.next)
	for _, name := range pp.inputs {
		pp.readInput(name, p.file)
	}
	return &tree{pkg: p.packageName(), decls: p.decls}
}

// packageName returns the name in the first package directive, passing over
// the files that others import.
func (p *parser) packageName() string {
	for _, pkg := range p.packages {
		if !p.imported[filepath.Base(p.pp.position(pkg.pos).Filename)] {
			return pkg.name
		}
	}
	return ""
}

// next consumes the current token and returns it.
func (p *parser) next() tok {
	t := p.tok
	switch t.text {
	case "{":
		p.braces++
	case "}":
		p.braces = max(p.braces-1, 0)
		t.above = "" // it is about nothing that follows
	}
	for _, c := range [...]string{t.above, t.beside} {
		if c != "" {
			p.comments = append(p.comments, c)
		}
	}
	p.spelling = append(append(p.spelling, t.text...), ' ')
	p.prev, p.tok = t, p.source()
	return t
}

// got consumes the current token if it is text.
func (p *parser) got(text string) bool {
	if p.tok.text != text {
		return false
	}
	p.next()
	return true
}

func (p *parser) want(text string) {
	if !p.got(text) {
		p.expected("'" + text + "'")
	}
}

// separator consumes the ; or , that ends an item. One that is missing at the
// end of a line is reported there, and parsing goes on as if it were present.
func (p *parser) separator(text string) {
	if p.got(text) {
		return
	}
	last, next := p.pp.position(p.prev.pos), p.pp.position(p.tok.pos)
	if p.tok.text != "}" && p.tok.kind != tokEOF && (last.Line == next.Line || p.tok.kind != tokName) {
		p.want(text)
	}
	end := p.prev.pos
	if p.prev.macro == nil {
		end += token.Pos(len(p.prev.text))
	}
	p.report(&mistake{end, fmt.Sprintf("expected '%s' after %s", text, p.prev)})
}

func (p *parser) expected(what string) {
	if p.tok.kind == tokIllegal {
		p.failf(p.tok.pos, "%s", p.tok.text)
	}
	p.failf(p.tok.pos, "expected %s, found %s", what, p.tok)
}

func (p *parser) failf(pos token.Pos, format string, args ...any) {
	panic(&mistake{pos, fmt.Sprintf(format, args...)})
}

// try runs parse and returns the mistake that stopped it, if any.
func (p *parser) try(parse func()) (err *mistake) {
	defer func() {
		if r := recover(); r != nil {
			var ok bool
			if err, ok = r.(*mistake); !ok {
				panic(r)
			}
		}
	}()
	parse()
	return nil
}

// report reports err unless the last mistake was at the same place.
func (p *parser) report(err *mistake) {
	if err.pos != p.lastError {
		p.pp.errorf(err.pos, "%s", err.msg)
	}
	p.lastError = err.pos
	p.pp.stopIfTooMany()
}

// nest counts one level of recursion until its result is called.
func (p *parser) nest(what string) (leave func()) {
	p.depth++
	p.pp.limitNesting(p.tok.pos, p.depth, what)
	return func() { p.depth-- }
}

// item parses one item of a list that end separates. After a mistake it skips
// to the next item.
func (p *parser) item(end string, parse func()) {
	braces := p.braces
	err := p.try(parse)
	if err == nil {
		return
	}
	p.report(err)
	for p.tok.kind != tokEOF && (p.tok.text != "}" || p.braces > braces || braces == 0) {
		if p.next().text == end && p.braces <= braces {
			return
		}
	}
}

// block parses a list of items in braces.
func (p *parser) block(end string, parse func()) {
	defer p.nest("definitions")()
	open := p.tok.pos
	p.want("{")
	for !p.got("}") {
		if p.tok.kind == tokEOF {
			p.pp.fatalf(open, "'{' is not closed")
		}
		p.item(end, parse)
	}
}

// documented runs parse and returns the text of the comments on the tokens
// that it consumed, less those that declarations inside it took.
func (p *parser) documented(parse func()) string {
	outer := p.comments
	p.comments = nil
	parse()
	doc := docText(p.comments...)
	p.comments = outer
	return doc
}

// name parses a name that is being declared.
func (p *parser) name() ident {
	if p.tok.kind != tokName || reserved[p.tok.text] {
		p.expected("a name")
	}
	t := p.next()
	return ident{name: t.text, pos: t.pos}
}

// reference parses the use of a name. Namespaces are dropped.
func (p *parser) reference(what string) tok {
	for {
		if p.tok.kind != tokName || reserved[p.tok.text] {
			p.expected(what)
		}
		if t := p.next(); !p.got("::") {
			return t
		}
	}
}

// reserved holds the words that cannot name a type or a constant. Any word
// can name a field.
var reserved = map[string]bool{
	"case": true, "char": true, "const": true, "default": true, "double": true, "enum": true,
	"float": true, "hyper": true, "int": true, "long": true, "opaque": true, "short": true,
	"signed": true, "string": true, "struct": true, "switch": true, "typedef": true,
	"union": true, "unsigned": true, "void": true,
}

func (p *parser) file() {
	p.tok, p.braces = tok{}, 0
	for p.next(); p.tok.kind != tokEOF; {
		p.item(";", p.definition)
	}
}

func (p *parser) definition() {
	switch p.tok.text {
	case ";":
		p.next()
	case "namespace":
		p.next()
		p.reference("a name")
		p.block(";", p.definition)
	case "pragma": // Linux's pragmas choose what C to write, never the bytes
		for p.next(); p.tok.kind == tokName || p.tok.kind == tokNumber; {
			p.next()
		}
		p.separator(";")
	case "package":
		name, pos := p.pathDirective()
		p.packages = append(p.packages, ident{name: path.Base(name), pos: pos})
		p.separator(";")
	case "import":
		name, pos := p.pathDirective()
		if p.tok.text == ";" { // open the file before looking past the ;
			if base := path.Base(name); base != filepath.Base(p.pp.stack[0].name) {
				p.imported[base] = true
			}
			p.pp.importFile(pos, name)
		}
		p.separator(";")
	default:
		p.declaration()
	}
}

func (p *parser) pathDirective() (string, token.Pos) {
	p.next()
	if p.tok.kind != tokString || p.tok.text == `""` {
		p.expected("a path in quotes")
	}
	t := p.next()
	return strings.Trim(t.text, `"`), t.pos
}

// declaration parses a constant, type or program. One that repeats an earlier
// one word for word is dropped.
func (p *parser) declaration() {
	p.spelling = p.spelling[:0]
	first := len(p.decls)
	doc := p.documented(func() {
		switch p.tok.text {
		case "const":
			p.next()
			c := &constDecl{ident: p.name()}
			c.value = p.assignment()
			p.decls = append(p.decls, c)
		case "typedef":
			p.next()
			f := p.field(typeName)
			if f.typ.kind == schema.Void {
				p.failf(f.typ.pos, "a typedef cannot be void")
			}
			p.decls = append(p.decls, f)
		case "struct", "union", "enum":
			if t := p.typeSpecifier(); t.hasBody() {
				p.failf(t.pos, "this type needs a name")
			}
		case "program":
			prog := p.program()
			p.decls = append(p.decls, prog)
		default:
			p.expected("const, enum, struct, union, typedef or program")
		}
		p.separator(";")
	})
	if p.spelled[string(p.spelling)] {
		p.decls = p.decls[:first]
	}
	p.spelled[string(p.spelling)] = true
	if len(p.decls) > first {
		last := p.decls[len(p.decls)-1]
		if f, ok := last.(*field); ok && f.isNoOp() {
			last = p.decls[first]
		}
		last.declared().doc = doc
	}
}

// isNoOp reports whether the type definition f is like typedef struct s s.
func (f *field) isNoOp() bool { return f.typ.kind == schema.Named && f.typ.name == f.name }

func (p *parser) assignment() *expr {
	p.want("=")
	return p.expr(lowestPrec)
}

func (p *parser) program() *programDecl {
	prog := new(programDecl)
	p.numberedBlock("program", "version", &prog.constDecl, func() {
		v := new(versionDecl)
		v.doc = p.documented(func() {
			p.numberedBlock("version", "procedure", &v.constDecl, func() { v.procs = append(v.procs, p.procedure()) })
			p.separator(";")
		})
		prog.versions = append(prog.versions, v)
	})
	return prog
}

// numberedBlock parses keyword NAME { parts } = NUMBER into head.
func (p *parser) numberedBlock(keyword, part string, head *constDecl, parsePart func()) {
	p.want(keyword)
	head.ident = p.name()
	p.filledBlock(";", keyword, part, parsePart)
	head.value = p.assignment()
}

// filledBlock parses a block that must not be empty.
func (p *parser) filledBlock(end, whole, part string, parse func()) {
	open, empty := p.tok.pos, true
	p.block(end, func() {
		empty = false
		parse()
	})
	if empty {
		p.report(&mistake{open, fmt.Sprintf("%s needs at least one %s", whole, part)})
	}
}

func (p *parser) procedure() *procDecl {
	proc := new(procDecl)
	proc.doc = p.documented(func() {
		proc.result = p.field(noName).typ
		proc.ident = p.name()
		p.want("(")
		for more := p.tok.text != ")"; more; more = p.got(",") {
			arg := p.field(optionalName)
			if arg.typ.kind != schema.Void {
				proc.args = append(proc.args, arg)
			} else if len(proc.args) > 0 || p.tok.text == "," {
				p.failf(arg.pos, "void must be the only argument")
			}
		}
		p.want(")")
		proc.value = p.assignment()
		p.separator(";")
	})
	return proc
}
