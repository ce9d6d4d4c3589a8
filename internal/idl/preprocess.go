package idl

import (
	"go/token"
	"maps"
	"math/big"
	"slices"
	"strings"
)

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
	predefined map[string]*macro
	spares     map[string][]spareMacro
	opened     map[string]bool // by identity

	// Each input starts these afresh, so that it means what it does to C
	// rpcgen, which reads it alone.
	macros  map[string]*macro
	files   map[string]*file // by identity
	stack   []*file          // the innermost is last
	pending []tok            // the rest of a macro's expansion
	source  tokenQueue       // what follows that, not yet expanded
}

func newPreprocessor(l *loader) *preprocessor {
	pp := &preprocessor{
		loader:     l,
		predefined: map[string]*macro{},
		spares:     map[string][]spareMacro{},
		opened:     map[string]bool{},
	}
	pp.source.more = pp.scan
	// C rpcgen reads a file once for each output. The pass that writes the
	// header is the one that sees every declaration.
	pp.predefine("RPC_HDR", "1")
	for _, name := range slices.Sorted(maps.Keys(l.Defines)) {
		pp.predefine(name, l.Defines[name])
	}
	return pp
}

// next returns the next token for the parser. It gives tokEOF at the end of
// the outermost file.
func (pp *preprocessor) next() tok {
	for len(pp.pending) == 0 {
		t := pp.source.next()
		if pp.macros[t.text] == nil {
			return t
		}
		pp.pending = pp.expand(nil, t, &pp.source)
	}
	t := pp.pending[0]
	pp.pending = pp.pending[1:]
	return t
}

// scan returns the next token that is neither skipped nor part of a directive.
func (pp *preprocessor) scan() tok {
	for {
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
		default:
			return t
		}
	}
}

// directive carries out the line that hash starts.
func (pp *preprocessor) directive(f *file, hash tok) {
	f.inDirective = true
	name := f.next()
	args, end := f.restOfLine()
	f.inDirective = false
	pp.limitTokens(hash.pos, len(args), "directive")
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
			pp.macros[args[0].text] = newMacro(f.scanner, hash.above, args)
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
		toks, args = append(toks, t), args[n:]
	}
	e, err := parseExpr(pp, pp.expandAll(toks), end)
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
