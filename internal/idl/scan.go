package idl

import (
	"fmt"
	"go/token"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokKind uint8

const (
	tokEOF     tokKind = iota // of the input, or of a directive's line
	tokName                   // keywords too, since most depend on their place
	tokNumber                 // character constants too
	tokString                 // with its quotes
	tokPunct                  // an operator or a separator
	tokHash                   // the # that starts a directive
	tokCLine                  // a line of C, without its leading %
	tokIllegal                // the text says what is wrong
)

// A tok is one token with the comments that belong to it.
type tok struct {
	kind tokKind
	// final marks the name of a macro that was met inside that macro, and so
	// never expands.
	final  bool
	spaced bool // space or a comment comes before it
	text   string
	pos    token.Pos
	// macro is the macro that this token came from. All tokens from one use
	// of it have the position of that use.
	macro         *macro
	above, beside string // source text of comments
}

// String describes t for a message.
func (t tok) String() string {
	switch {
	case t.kind == tokEOF:
		return t.text
	case t.macro != nil:
		return fmt.Sprintf("'%s' (from the macro %s)", shorten(t.text), t.macro.name)
	}
	return "'" + shorten(t.text) + "'"
}

const unclosedComment = "comment is not closed"

// A scanner splits one text into tokens. It reports nothing itself, since the
// preprocessor may be skipping the text.
type scanner struct {
	src         string
	base        token.Pos // of src[0]
	off         int
	end         int  // of the last token
	lineStart   bool // only space and comments precede off on its line
	inDirective bool // the end of the line is the end of the input
	pastHeader  bool // a definition has begun
}

func (s *scanner) pos() token.Pos { return s.base + token.Pos(s.off) }

// next returns the next token.
func (s *scanner) next() tok {
	above := s.skipSpace()
	t := tok{pos: s.pos(), above: above, spaced: s.off > s.end}
	if !s.pastHeader && isLicence(above) {
		t.above = ""
	}
	rest := s.src[s.off:]
	first := s.lineStart
	s.lineStart = false
	n := 1
	switch {
	case rest == "" || rest[0] == '\n':
		t.text = "the end of the file"
		if s.inDirective {
			t.text = "the end of the line"
		} else if strings.HasSuffix(s.src, "\n") {
			t.pos-- // a place that has a line to show
		}
		return t
	case first && rest[0] == '%':
		n = logicalLineLen(rest)
		s.off += n
		return tok{kind: tokCLine, text: rest[1:n], pos: t.pos + 1}
	case first && rest[0] == '#':
		t.kind, t.text = tokHash, "#"
	case s.inDirective && strings.HasPrefix(rest, "##"):
		t.kind, t.text, n = tokPunct, "##", 2
	case s.inDirective && rest[0] == '#':
		t.kind, t.text = tokPunct, "#"
	case s.inDirective && strings.HasPrefix(rest, "..."):
		t.kind, t.text, n = tokPunct, "...", 3
	default:
		t.kind, t.text, n = scanToken(rest)
		s.pastHeader = s.pastHeader || !s.inDirective
	}
	s.off += n
	s.end = s.off
	t.beside = s.commentsBeside()
	return t
}

// restOfLine returns the tokens up to the end of a directive, and that end. It
// stops early when it has more than maxTokens.
func (s *scanner) restOfLine() (toks []tok, end tok) {
	for {
		t := s.next()
		if t.kind == tokEOF || len(toks) > maxTokens {
			return toks, t
		}
		toks = append(toks, t)
	}
}

// scanToken returns the token that starts src, and its length.
func scanToken(src string) (kind tokKind, text string, n int) {
	switch c := src[0]; {
	case isWordByte(c):
		n = wordLen(src)
		switch {
		case n > maxNameLen:
			return tokIllegal, fmt.Sprintf("name or number is longer than the limit of %d characters", maxNameLen), n
		case c <= '9':
			return tokNumber, src[:n], n
		}
		return tokName, src[:n], n
	case c == '"' || c == '\'':
		for n = 1; n < len(src) && src[n] != '\n'; n++ {
			switch {
			case src[n] == '\\' && n+1 < len(src):
				n++
			case src[n] == c && c == '"':
				return tokString, src[:n+1], n + 1
			case src[n] == c:
				return tokNumber, src[:n+1], n + 1
			}
		}
		return tokIllegal, "quote is not closed", n
	case strings.HasPrefix(src, "/*"):
		return tokIllegal, unclosedComment, len(src)
	case len(src) > 1 && (precedence(src[:2]) > 0 || src[:2] == "::"):
		return tokPunct, src[:2], 2
	case strings.IndexByte("{}[]()<>,;:=*+-/%&|^~!?", c) >= 0:
		return tokPunct, src[:1], 1
	}
	r, n := utf8.DecodeRuneInString(src)
	return tokIllegal, fmt.Sprintf("unexpected character %q", r), n
}

// skipSpace moves to the next token and returns the comments just above it.
func (s *scanner) skipSpace() (above string) {
	start, end, newlines := 0, 0, 0
	for s.off < len(s.src) {
		rest := s.src[s.off:]
		if n := blankLen(rest); n > 0 {
			s.off += n
		} else if n := commentLen(rest); n > 0 {
			if start == end {
				start = s.off
			}
			s.off += n
			end, newlines = s.off, 0
		} else if rest[0] == '\n' && !s.inDirective {
			s.off++
			s.lineStart = true
			if newlines++; newlines > 1 {
				start = end
			}
		} else {
			break
		}
	}
	return s.src[start:end]
}

// commentsBeside consumes the comments that follow a token on its line, and
// those that continue them in the same column of the lines below.
func (s *scanner) commentsBeside() string {
	start := s.off + blankLen(s.src[s.off:])
	if commentLen(s.src[start:]) == 0 {
		return ""
	}
	column := -1
	for at := start; ; {
		n := commentLen(s.src[at:])
		if n == 0 {
			return s.src[start:s.off]
		}
		s.off = at + n
		at = s.off + blankLen(s.src[s.off:])
		if strings.HasPrefix(s.src[at:], "\n") {
			if column < 0 {
				column = s.column(start)
			}
			if below := at + 1 + blankLen(s.src[at+1:]); s.column(below) == column {
				at = below
			}
		}
	}
}

// column returns how far off is from the left margin, with tab stops of 8.
func (s *scanner) column(off int) (n int) {
	for _, r := range s.src[strings.LastIndexByte(s.src[:off], '\n')+1 : off] {
		if r == '\t' {
			n |= 7
		}
		n++
	}
	return n
}

// blankLen returns the length of the space that starts src, within one line.
// Besides Unicode's spaces, it takes the marks that editors leave in files:
// byte order marks, zero-width spaces and DOS's end of file.
func blankLen(src string) (n int) {
	for n < len(src) {
		r, size := utf8.DecodeRuneInString(src[n:])
		switch {
		case strings.HasPrefix(src[n:], "\\\n"):
			size = 2
		case r == '\n', !unicode.IsSpace(r) && r != '\ufeff' && r != '\u200b' && r != '\x1a':
			return n
		}
		n += size
	}
	return n
}

// commentLen returns the length of the complete comment that starts src, or 0.
func commentLen(src string) int {
	if strings.HasPrefix(src, "//") {
		line, _, _ := strings.Cut(src, "\n")
		return len(line)
	}
	if strings.HasPrefix(src, "/*") {
		if i := strings.Index(src[2:], "*/"); i >= 0 {
			return i + len("/**/")
		}
	}
	return 0
}

// logicalLineLen returns the length of the first line of src, with the lines
// that backslashes join to it.
func logicalLineLen(src string) (n int) {
	for {
		line, _, more := strings.Cut(src[n:], "\n")
		n += len(line)
		if !more || !strings.HasSuffix(strings.TrimRight(line, " \t"), `\`) {
			return n
		}
		n++
	}
}

func wordLen(src string) (n int) {
	for n < len(src) && isWordByte(src[n]) {
		n++
	}
	return n
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}
