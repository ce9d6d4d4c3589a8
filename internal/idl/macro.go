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
	params    map[string]int // the place of each
	variadic  bool           // the last parameter takes all remaining arguments
	fault     string         // why its definition is not valid
	expanding bool           // as in C, a macro does not expand inside itself
}

// newMacro returns the macro that a #define declares. The words, which s
// scanned, begin with its name.
func newMacro(s *scanner, above string, words []tok) *macro {
	name := words[0]
	m := &macro{
		ident:     ident{name: name.text, pos: name.pos, doc: docText(above, words[len(words)-1].beside)},
		body:      words[1:],
		hasParams: strings.HasPrefix(s.src[int(name.pos-s.base)+len(name.text):], "("),
	}
	if m.hasParams && !m.takeParams() {
		m.fault = "its parameters must be different names, separated by commas"
	}
	return m
}

// takeParams moves the list of parameters out of the body, if it is valid.
func (m *macro) takeParams() bool {
	end := slices.IndexFunc(m.body, func(t tok) bool { return t.text == ")" })
	if end < 0 {
		return false
	}
	list := slices.Clone(m.body[1:end])
	m.body, m.params = m.body[end+1:], map[string]int{}
	if last := len(list) - 1; last >= 0 && list[last].text == "..." {
		m.variadic, list = true, list[:last]
		if last%2 == 0 { // otherwise it follows a name of its own, as GNU C allows
			list = append(list, tok{kind: tokName, text: "__VA_ARGS__"})
		}
	}
	for i, t := range list {
		if i%2 == 0 && t.kind == tokName {
			m.params[t.text] = i / 2
		} else if i%2 == 0 || t.text != "," {
			return false
		}
	}
	return len(list) == 0 || len(list) == 2*len(m.params)-1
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
	if len(words) > maxTokens {
		return
	}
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
		if e, err := parseExpr(pp, pp.expandAll(m.body), tok{}); err == nil {
			e.macro = nil
			decls = append(decls, &constDecl{ident: m.ident, value: e})
		}
	}
	return decls
}
