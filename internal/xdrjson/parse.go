package xdrjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/oncrpc/oncrpc/xdr"
)

// maxNesting bounds the parser's stack. One level of a recursive type takes at
// most two levels of JSON, and other types nest at most 1,000 deep.
const maxNesting = 3 * xdr.DefaultMaxDepth

// A parser finds the structure of a text, and leaves its strings and numbers to
// package json. That package's own parsers stop short of maxNesting, or take ten
// times as long.
type parser struct {
	document
	offset int // of what comes next
}

// parse reads the one value in a text. On failure, the node has the offset.
func parse(in []byte) (node, error) {
	if len(in) > math.MaxInt32 {
		return node{}, errors.New("the JSON is larger than the limit of 2 GiB")
	}
	if bom := "\ufeff"; bytes.HasPrefix(in, []byte(bom)) {
		in = append([]byte("   "), in[len(bom):]...) // offsets stay right
	}
	if !utf8.Valid(in) || bytes.IndexByte(in, 0) >= 0 {
		at := bytes.IndexFunc(in, func(r rune) bool { return r == utf8.RuneError || r == 0 })
		return node{offset: at}, errors.New(`JSON must be saved as UTF-8, not UTF-16 or Latin-1; write other bytes as {"hex": "..."}`)
	}
	p := parser{document: document{in: in}}
	p.spans = make([]span, 0, 1+min(bytes.Count(in, []byte(","))+bytes.Count(in, []byte(":")), len(in)/2))
	err := p.value(0)
	if err == nil && p.peek() != endOfText {
		err = errors.New("more follows the value")
	}
	if err != nil {
		return node{offset: p.offset}, fmt.Errorf("bad JSON: %w", err)
	}
	return *p.node(0), nil
}

// endOfText is a byte that the text cannot have.
const endOfText = 0

// peek passes white space, and returns the byte after it.
func (p *parser) peek() byte {
	for ; p.offset < len(p.in); p.offset++ {
		if c := p.in[p.offset]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return endOfText
}

func (p *parser) take(c byte) bool {
	found := p.peek() == c
	if found {
		p.offset++
	}
	return found
}

func (p *parser) want(what string) error {
	if p.peek() == endOfText {
		return io.ErrUnexpectedEOF
	}
	r, _ := utf8.DecodeRune(p.in[p.offset:])
	return fmt.Errorf("want %s, have %q", what, r)
}

func (p *parser) value(depth int) (err error) {
	c, index := p.peek(), len(p.spans)
	p.spans = append(p.spans, span{start: int32(p.offset)})
	switch c {
	case '[':
		err = p.items(']', depth)
	case '{':
		err = p.items('}', depth)
	case '"':
		err = p.text()
	default:
		err = p.word()
	}
	p.spans[index].end, p.spans[index].next = int32(p.offset), int32(len(p.spans))
	return err
}

func (p *parser) items(closer byte, depth int) error {
	if depth > maxNesting {
		return xdr.ErrDepth
	}
	p.offset++
	for first := true; !p.take(closer); first = false {
		if !first && !p.take(',') {
			return p.want(fmt.Sprintf("',' or %q", closer))
		}
		if closer == '}' {
			if err := p.key(); err != nil {
				return err
			}
		}
		if err := p.value(depth + 1); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) key() error {
	if p.peek() != '"' {
		return p.want("a field's name in double quotes")
	}
	err := p.value(0)
	if err == nil && !p.take(':') {
		return p.want("':'")
	}
	return err
}

// word passes a number, a bool or null.
func (p *parser) word() error {
	rest := p.in[p.offset:]
	n := bytes.IndexFunc(rest, func(r rune) bool { return r <= ' ' || r == ',' || r == ']' || r == '}' })
	if n < 0 {
		n = len(rest)
	}
	switch {
	case n == 0:
		return p.want("a value")
	case !json.Valid(rest[:n]):
		return fmt.Errorf("%.40q is no number, bool or null, and a string needs double quotes", rest[:n])
	}
	p.offset += n
	return nil
}

func (p *parser) text() error {
	rest := p.in[p.offset:]
	n := 1 + plainPrefix(rest[1:])
	plain := true
	for ; n < len(rest) && rest[n] != '"'; n++ {
		if plain = plain && rest[n] >= ' ' && rest[n] != '\\'; rest[n] == '\\' {
			n++
		}
	}
	if n >= len(rest) {
		return fmt.Errorf("a string does not end: %w", io.ErrUnexpectedEOF)
	}
	if !plain {
		if err := checkEscapes(rest[:n+1]); err != nil {
			return err
		}
	}
	p.offset += n + 1
	return nil
}

// checkEscapes also refuses what package json would replace with U+FFFD.
func checkEscapes(token []byte) error {
	var s string
	if err := json.Unmarshal(token, &s); err != nil {
		return err
	}
	if replaced := strings.Count(s, "\ufffd"); replaced > 0 {
		raw := strings.ReplaceAll(strings.ToLower(string(token)), `\\`, "")
		if replaced > strings.Count(raw, "\ufffd")+strings.Count(raw, `\ufffd`) {
			return errors.New(`a string holds half a surrogate pair; write such bytes as {"hex": "..."}`)
		}
	}
	return nil
}
