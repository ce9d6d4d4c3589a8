package idl

import (
	"go/token"
	"strconv"
	"strings"
)

// A tokenQueue gives the tokens that it holds, and then those of more, or else
// tokEOF.
type tokenQueue struct {
	toks []tok
	more func() tok
}

func (q *tokenQueue) next() (t tok) {
	switch {
	case len(q.toks) > 0:
		t, q.toks = q.toks[0], q.toks[1:]
	case q.more != nil:
		t = q.more()
	}
	return t
}

func (q *tokenQueue) peek() tok {
	if len(q.toks) == 0 {
		q.toks = []tok{q.next()}
	}
	return q.toks[0]
}

// expandAll returns what toks stand for.
func (pp *preprocessor) expandAll(toks []tok) (out []tok) {
	rest := tokenQueue{toks: toks}
	for t := rest.next(); t.kind != tokEOF; t = rest.next() {
		out = pp.expand(out, t, &rest)
		pp.limitTokens(t.pos, len(out), "directive")
	}
	return out
}

// limitTokens ends the run if one construct has grown too long. A token takes far
// more memory than its text.
func (pp *preprocessor) limitTokens(pos token.Pos, n int, what string) {
	if n > maxTokens {
		pp.fatalf(pos, "%s has more than the limit of %d tokens", what, maxTokens)
	}
}

// expand appends to out what the token use stands for. The arguments of a macro
// are taken from rest.
func (pp *preprocessor) expand(out []tok, use tok, rest *tokenQueue) []tok {
	m := pp.macros[use.text]
	if m == nil || m.hasParams && rest.peek().text != "(" {
		return append(out, use)
	}
	x := &expansion{preprocessor: pp, at: use.pos, outer: m, beside: use.beside}
	start := len(out)
	out = (&rescan{expansion: x, frames: []frame{{toks: []tok{use}}}, rest: rest}).all(out)
	for i := start; i < len(out); i++ {
		out[i] = tok{kind: out[i].kind, text: out[i].text, pos: use.pos, macro: x.outer}
	}
	if len(out) > start {
		out[start].above, out[len(out)-1].beside = use.above, x.beside
	}
	return out
}

// An expansion is one use of a macro in the source, with all that it leads to.
type expansion struct {
	*preprocessor
	at      token.Pos
	outer   *macro // the last one that took tokens from the source
	beside  string // the comment after those tokens
	visited int
}

// visit counts t against the limits.
func (x *expansion) visit(t tok) {
	if x.visited++; x.visited > maxTokens {
		x.fatalf(x.at, "macro %s expands to more than the limit of %d tokens", x.outer.name, maxTokens)
	}
	x.spend(x.at, len(t.text)+1)
}

// A rescan expands a list of tokens by the rules of C.
type rescan struct {
	*expansion
	depth  int         // of the rescans around this one
	frames []frame     // the innermost is last
	rest   *tokenQueue // where arguments may go on after the last frame
}

// A frame is what remains to be read of a macro's replacement.
type frame struct {
	toks  []tok
	macro *macro
}

// more drops finished frames, and reports whether any is left.
func (r *rescan) more() bool {
	for len(r.frames) > 0 {
		top := r.frames[len(r.frames)-1]
		if len(top.toks) > 0 {
			return true
		}
		if top.macro != nil {
			top.macro.expanding = false
		}
		r.frames = r.frames[:len(r.frames)-1]
	}
	return false
}

func (r *rescan) peek() tok {
	if !r.more() {
		return r.rest.peek()
	}
	return r.frames[len(r.frames)-1].toks[0]
}

// next takes a token of the last frame, or one of rest for the arguments of m.
func (r *rescan) next(m *macro) tok {
	if !r.more() {
		t := r.rest.next()
		r.outer, r.beside = m, t.beside
		return t
	}
	top := &r.frames[len(r.frames)-1]
	t := top.toks[0]
	top.toks = top.toks[1:]
	if named := r.macros[t.text]; named != nil && named.expanding {
		t.final = true
	}
	return t
}

// all appends the expansion of the frames to out.
func (r *rescan) all(out []tok) []tok {
	for r.more() {
		t := r.next(nil)
		m := r.macros[t.text]
		if m == nil || t.final || m.hasParams && r.peek().text != "(" {
			out = append(out, t)
			continue
		}
		if m.fault != "" {
			r.fatalf(m.pos, "macro %s: %s", m.name, m.fault)
		}
		r.limitNesting(r.at, r.depth+len(r.frames), "macros")
		replacement := r.replace(m, r.arguments(m))
		if len(replacement) > 0 {
			replacement[0].spaced = t.spaced
		}
		r.frames = append(r.frames, frame{replacement, m})
		m.expanding = true
	}
	return out
}

// arguments reads those of m, with their parentheses, if it takes any.
func (r *rescan) arguments(m *macro) [][]tok {
	if !m.hasParams {
		return nil
	}
	r.next(m)
	args := [][]tok{nil}
	for t, open := r.next(m), 0; t.text != ")" || open > 0; t = r.next(m) {
		r.visit(t)
		switch {
		case t.kind == tokEOF:
			r.fatalf(r.at, "the arguments of macro %s have no closing ')'", m.name)
		case t.text == "(":
			open++
		case t.text == ")":
			open--
		case t.text == "," && open == 0 && (!m.variadic || len(args) < len(m.params)):
			args = append(args, []tok{}) // empty, but not left out
			continue
		}
		args[len(args)-1] = append(args[len(args)-1], t)
	}
	switch {
	case m.variadic && len(args) == len(m.params)-1:
		args = append(args, nil)
	case len(m.params) == 0 && len(args) == 1 && args[0] == nil:
	case len(args) != len(m.params):
		r.fatalf(r.at, "macro %s needs %d in its list of arguments, and has %d", m.name, len(m.params), len(args))
	}
	return args
}

// replace returns the body of m with args in place of its parameters, and with
// the operators # and ## carried out.
func (r *rescan) replace(m *macro, args [][]tok) (out []tok) {
	expanded := map[int][]tok{}
	operand := 0 // where in out the left side of a ## starts
	for i := 0; i < len(m.body); i++ {
		pasted := m.body[i].text == "##"
		if pasted {
			if i++; i == 1 || i == len(m.body) {
				r.fatalf(r.at, "in macro %s, ## needs a token on each side", m.name)
			}
		} else {
			operand = len(out)
		}
		var following string
		if i+1 < len(m.body) {
			following = m.body[i+1].text
		}
		quoted, beforeParam := m.params[following]
		part, spaced := m.body[i:i+1], m.body[i].spaced
		r.visit(part[0])
		switch param, isParam := m.params[part[0].text]; {
		case part[0].text == "#" && beforeParam:
			i++
			part = []tok{r.quote(args[quoted])}
		case !isParam:
		case pasted && m.variadic && param == len(args)-1 && m.body[i-2].text == ",":
			// In GNU C this ## only drops the comma if no arguments follow.
			if part, pasted = r.visitAll(args[param]), false; part == nil {
				out = out[:len(out)-1]
			}
		case pasted || following == "##":
			part = r.visitAll(args[param])
		default:
			if _, done := expanded[param]; !done {
				inner := rescan{r.expansion, r.depth + len(r.frames) + 1, []frame{{toks: args[param]}}, new(tokenQueue)}
				expanded[param] = inner.all(nil)
			}
			part = r.visitAll(expanded[param])
		}
		if pasted && len(out) > operand && len(part) > 0 {
			out[len(out)-1] = r.paste(m, out[len(out)-1], part[0])
			out = append(out, part[1:]...)
		} else if len(part) > 0 {
			out = append(out, part...)
			out[len(out)-len(part)].spaced = spaced
		}
	}
	return out
}

func (x *expansion) visitAll(toks []tok) []tok {
	for _, t := range toks {
		x.visit(t)
	}
	return toks
}

// quote returns toks as a string, with one space where the source has any.
func (x *expansion) quote(toks []tok) tok {
	var text strings.Builder
	for i, t := range x.visitAll(toks) {
		if t.kind == tokIllegal {
			return t
		}
		if i > 0 && t.spaced {
			text.WriteByte(' ')
		}
		text.WriteString(t.text)
	}
	return tok{kind: tokString, text: strconv.Quote(text.String())}
}

// paste returns the one token that left and right spell together.
func (x *expansion) paste(m *macro, left, right tok) tok {
	for _, t := range []tok{left, right} {
		if t.kind == tokIllegal { // its text is a message
			return t
		}
	}
	joined := left.text + right.text
	x.spend(x.at, len(joined))
	kind, text, n := scanToken(joined)
	if n < len(joined) {
		x.fatalf(x.at, "in macro %s, ## makes no single token of %s and %s", m.name, left, right)
	}
	return tok{kind: kind, text: text, pos: left.pos, spaced: left.spaced}
}
