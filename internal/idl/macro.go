package idl

import (
	"go/token"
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

// newMacro returns the macro that a #define declares. The words, which s
// scanned, begin with its name.
func newMacro(s *scanner, above string, words []tok) *macro {
	name := words[0]
	return &macro{
		ident:     ident{name: name.text, pos: name.pos, doc: docText(above, words[len(words)-1].beside)},
		body:      words[1:],
		hasParams: strings.HasPrefix(s.src[int(name.pos-s.base)+len(name.text):], "("),
	}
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
	pp.predefined[name] = &macro{ident: ident{name: name}, body: body}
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

// A spareMacro never expands, but can supply a constant that nothing declares.
// It comes from a %#define line, or from the #define of another input.
type spareMacro struct {
	*macro
	scope map[string]*macro // of its input
}

func (pp *preprocessor) addSpare(m *macro) {
	if !m.hasParams {
		pp.spares[m.name] = append(pp.spares[m.name], spareMacro{m, pp.macros})
	}
}

// noteCDefine remembers line if it is a #define meant for the C compiler.
func (pp *preprocessor) noteCDefine(line tok) {
	s := &scanner{src: line.text, base: line.pos, lineStart: true, inDirective: true}
	if s.next().kind != tokHash || s.next().text != "define" {
		return
	}
	words, _ := s.restOfLine()
	// A comment may go on in the next % line.
	words = slices.DeleteFunc(words, func(t tok) bool { return t.text == unclosedComment })
	if len(words) > 0 && words[0].kind == tokName {
		pp.addSpare(newMacro(s, "", words))
	}
}

// spareConstants returns the spare macros of that name that are expressions.
func (pp *preprocessor) spareConstants(name string) (decls []*constDecl) {
	for _, m := range pp.spares[name] {
		pp.macros = m.scope
		var toks []tok
		for _, t := range m.body {
			toks = pp.expand(toks, t)
		}
		if e, err := parseExpr(pp, toks, tok{}); err == nil {
			e.macro = nil
			decls = append(decls, &constDecl{ident: m.ident, value: e})
		}
	}
	return decls
}
