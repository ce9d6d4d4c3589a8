package idl

import (
	"go/token"
	"maps"
	"math/big"
	"slices"
	"strings"
)

// A macro is a name set by #define or by Config.Defines.
type macro struct {
	ident
	body      []tok
	hasParams bool
	expanding bool // as in C, a macro does not expand inside itself
}

// A conditional is an #if whose #endif is still to come.
type conditional struct {
	pos     token.Pos
	guard   string // the name tested by #ifndef
	active  bool   // this branch is being read
	done    bool   // no later branch will be
	sawElse bool
}

// A preprocessor turns the open files into one stream of tokens.
type preprocessor struct {
	*loader
	macros   map[string]*macro
	cDefines map[string][]tok // the bodies of %#define lines, as tokCLine
	files    map[string]*file // by identity
	stack    []*file          // the innermost is last
	pending  []tok            // the rest of a macro's expansion
}

func newPreprocessor(l *loader) *preprocessor {
	pp := &preprocessor{
		loader:   l,
		macros:   map[string]*macro{},
		cDefines: map[string][]tok{},
		files:    map[string]*file{},
	}
	// C rpcgen reads a file once for each output. The pass that writes the
	// header is the one that sees every declaration.
	pp.predefine("RPC_HDR", "1")
	for _, name := range slices.Sorted(maps.Keys(l.Defines)) {
		pp.predefine(name, l.Defines[name])
	}
	return pp
}

func (pp *preprocessor) predefine(name, value string) {
	if name == "" || wordLen(name) < len(name) || name[0] <= '9' || len(name) > maxNameLen {
		pp.errorf(token.NoPos, "-D %s: a name has only letters, digits and underscores, and starts with no digit", shorten(name))
		return
	}
	s := &scanner{src: strings.ReplaceAll(value, "\n", " "), inDirective: true}
	body, _ := s.restOfLine()
	for _, t := range body {
		if t.kind == tokIllegal {
			pp.errorf(token.NoPos, "-D %s=%s: %s", name, shorten(value), t.text)
			return
		}
	}
	pp.macros[name] = &macro{ident: ident{name: name}, body: body}
}

// next returns the next token for the parser. It gives tokEOF at the end of
// the outermost file.
func (pp *preprocessor) next() tok {
	for len(pp.pending) == 0 {
		f := pp.stack[len(pp.stack)-1]
		switch t := f.next(); {
		case t.kind == tokEOF:
			for _, c := range f.conds {
				pp.errorf(c.pos, "#if has no #endif")
			}
			f.conds = nil
			if len(pp.stack) == 1 {
				return t
			}
			pp.stack = pp.stack[:len(pp.stack)-1]
		case t.kind == tokHash:
			pp.directive(f, t)
		case f.skipping():
		case t.kind == tokCLine:
			pp.noteCDefine(t)
		case t.kind == tokName && pp.macros[t.text] != nil:
			pp.pending = pp.expand(nil, t)
		default:
			return t
		}
	}
	t := pp.pending[0]
	pp.pending = pp.pending[1:]
	return t
}

// expand appends to out what the token use stands for.
func (pp *preprocessor) expand(out []tok, use tok) []tok {
	outer := pp.macros[use.text]
	if outer == nil || use.kind != tokName || outer.hasParams {
		return append(out, use)
	}
	start, visited := len(out), 0
	var walk func(m *macro, depth int)
	walk = func(m *macro, depth int) {
		pp.limitNesting(use.pos, depth, "macros")
		m.expanding = true
		for _, t := range m.body {
			if visited++; visited > maxExpansion {
				pp.fatalf(use.pos, "macro %s expands to more than the limit of %d tokens", outer.name, maxExpansion)
			}
			pp.spend(use.pos, len(t.text)+1)
			if inner := pp.macros[t.text]; inner != nil && !inner.expanding && !inner.hasParams {
				walk(inner, depth+1)
			} else {
				out = append(out, tok{kind: t.kind, text: t.text, pos: use.pos, macro: outer})
			}
		}
		m.expanding = false
	}
	walk(outer, 1)
	if len(out) > start {
		out[start].above, out[len(out)-1].beside = use.above, use.beside
	}
	return out
}

// directive carries out the line that hash starts.
func (pp *preprocessor) directive(f *file, hash tok) {
	f.inDirective = true
	name := f.next()
	args, end := f.restOfLine()
	f.inDirective = false
	if n := len(args); n > 0 && args[n-1].text == unclosedComment {
		pp.errorf(args[n-1].pos, unclosedComment)
	}

	switch name.text {
	case "if", "ifdef", "ifndef":
		c := conditional{pos: hash.pos, done: true}
		if !f.skipping() {
			c.active = pp.holds(name, args, end)
			c.done = c.active
		}
		if name.text == "ifndef" && len(args) > 0 {
			c.guard = args[0].text
		}
		f.conds = append(f.conds, c)
		pp.limitNesting(hash.pos, len(f.conds), "conditionals")
		return
	case "elif", "elifdef", "elifndef", "else", "endif":
		pp.branch(f, name, args, end)
		return
	}
	if f.skipping() || name.kind == tokEOF || name.kind == tokNumber {
		return
	}
	switch name.text {
	case "define":
		if pp.hasMacroName(name, args) {
			pp.define(f, hash, args)
		}
	case "undef":
		if pp.hasMacroName(name, args) {
			delete(pp.macros, args[0].text)
		}
	case "include":
		pp.include(f, name, args)
	case "error":
		pp.errorf(hash.pos, "#%s", shorten(f.src[name.pos-f.base:end.pos-f.base]))
	case "pragma":
		f.once = f.once || len(args) > 0 && args[0].text == "once"
	case "ident", "line", "sccs", "warning":
	default:
		pp.errorf(hash.pos, "unknown directive; a comment is written /* so */ or // so")
	}
}

// branch carries out a directive that continues or ends a conditional.
func (pp *preprocessor) branch(f *file, name tok, args []tok, end tok) {
	if len(f.conds) == 0 {
		pp.errorf(name.pos, "#%s has no #if", name.text)
		return
	}
	switch c := &f.conds[len(f.conds)-1]; {
	case name.text == "endif":
		f.conds = f.conds[:len(f.conds)-1]
	case c.sawElse:
		pp.errorf(name.pos, "#%s follows #else", name.text)
	default:
		c.sawElse = name.text == "else"
		c.active = !c.done && (c.sawElse || pp.holds(name, args, end))
		c.done = c.done || c.active
	}
}

func (pp *preprocessor) hasMacroName(directive tok, args []tok) bool {
	if len(args) == 0 || args[0].kind != tokName {
		pp.errorf(directive.pos, "#%s needs a name", directive.text)
		return false
	}
	return true
}

func (pp *preprocessor) define(f *file, hash tok, args []tok) {
	name := args[0]
	pp.macros[name.text] = &macro{
		ident:     ident{name: name.text, pos: name.pos, doc: docText(hash.above, args[len(args)-1].beside)},
		body:      args[1:],
		hasParams: strings.HasPrefix(f.src[int(name.pos-f.base)+len(name.text):], "("),
	}
}

// holds reports whether the condition of an #if or one of its kin is true.
func (pp *preprocessor) holds(directive tok, args []tok, end tok) bool {
	if strings.HasSuffix(directive.text, "def") {
		return pp.hasMacroName(directive, args) &&
			(pp.macros[args[0].text] != nil) != strings.HasSuffix(directive.text, "ndef")
	}
	var toks []tok
	for len(args) > 0 {
		t, n := args[0], 1
		if name, size := definedOperand(args); size > 0 {
			t, n = tok{kind: tokNumber, text: "0", pos: t.pos}, size
			if pp.macros[name] != nil {
				t.text = "1"
			}
		}
		toks, args = pp.expand(toks, t), args[n:]
	}
	e, err := parseExpr(pp, toks, end)
	var n *big.Int
	if err == nil {
		n, err = e.eval(func(term) *big.Int { return new(big.Int) })
	}
	if err != nil {
		pp.errorf(err.pos, "%s", err.msg)
		return false
	}
	return n.Sign() != 0
}

// definedOperand matches "defined X" or "defined(X)" at the start of toks. It
// returns X and the number of tokens matched.
func definedOperand(toks []tok) (name string, n int) {
	switch {
	case toks[0].text != "defined":
	case len(toks) > 1 && toks[1].kind == tokName:
		return toks[1].text, 2
	case len(toks) > 3 && toks[1].text == "(" && toks[2].kind == tokName && toks[3].text == ")":
		return toks[2].text, 4
	}
	return "", 0
}

// noteCDefine remembers line if it is a #define meant for the C compiler.
func (pp *preprocessor) noteCDefine(line tok) {
	s := &scanner{src: line.text, base: line.pos, lineStart: true, inDirective: true}
	if s.next().kind != tokHash || s.next().text != "define" {
		return
	}
	s.skipSpace()
	rest := s.src[s.off:]
	if n := wordLen(rest); n > 0 && !strings.HasPrefix(rest[n:], "(") {
		pp.cDefines[rest[:n]] = append(pp.cDefines[rest[:n]], tok{kind: tokCLine, text: rest, pos: s.pos()})
	}
}

// cConstants returns the %#define lines for name that look like constants.
func (pp *preprocessor) cConstants(name string) (decls []*constDecl) {
	for _, line := range pp.cDefines[name] {
		s := &scanner{src: line.text, base: line.pos, inDirective: true}
		words, end := s.restOfLine()
		var toks []tok
		for _, t := range words[1:] {
			if t.text != unclosedComment { // it goes on in the next % line
				toks = pp.expand(toks, t)
			}
		}
		if e, err := parseExpr(pp, toks, end); err == nil {
			e.macro = nil
			id := ident{name: name, pos: line.pos, doc: docText(words[len(words)-1].beside)}
			decls = append(decls, &constDecl{ident: id, value: e})
		}
	}
	return decls
}
