package xdrjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/oncrpc/oncrpc/xdr"
)

// maxNesting bounds the parser's stack. One level of a recursive type takes at
// most two levels of JSON, and other types nest at most 1,000 deep.
const maxNesting = 3 * xdr.DefaultMaxDepth

type form uint8

const (
	null form = iota
	boolean
	number
	text
	array
	object
)

func (f form) String() string {
	return [...]string{"null", "a bool", "a number", "a string", "an array", "an object"}[f]
}

// A node is a JSON value. Unlike what json.Unmarshal gives, it keeps its place,
// the digits of a number, and repeated keys.
type node struct {
	form   form
	offset int
	key    string // within an object
	text   string
	items  []node
}

type parser struct {
	*json.Decoder
	in     []byte
	offset int // of the latest token
}

// parse reads the one value in a text. On failure, the node has the offset.
func parse(in []byte) (node, error) {
	if bom := "\ufeff"; bytes.HasPrefix(in, []byte(bom)) {
		in = append([]byte("   "), in[len(bom):]...) // offsets stay right
	}
	if !utf8.Valid(in) || bytes.IndexByte(in, 0) >= 0 {
		at := bytes.IndexFunc(in, func(r rune) bool { return r == utf8.RuneError || r == 0 })
		return node{offset: at}, errors.New(`JSON must be saved as UTF-8, not UTF-16 or Latin-1; write other bytes as {"hex": "..."}`)
	}
	p := parser{Decoder: json.NewDecoder(bytes.NewReader(in)), in: in}
	p.UseNumber()
	n, err := p.value(0)
	if err == nil {
		if _, err = p.next(); p.offset == len(in) && len(bytes.TrimSpace(in[p.InputOffset():])) == 0 && err == io.ErrUnexpectedEOF {
			return n, nil
		}
		err = errors.New("more follows the value")
	}
	return node{offset: p.offset}, fmt.Errorf("bad JSON: %w", err)
}

func (p *parser) next() (json.Token, error) {
	p.offset = len(p.in) - len(bytes.TrimLeft(p.in[p.InputOffset():], " \t\r\n,:"))
	token, err := p.Token()
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return token, err
}

func (p *parser) value(depth int) (node, error) {
	token, err := p.next()
	n := node{offset: p.offset}
	switch token := token.(type) {
	case bool:
		if n.form = boolean; token {
			n.text = "true"
		}
	case json.Number:
		n.form, n.text = number, string(token)
	case string:
		n.form, n.text = text, token
		if replaced := strings.Count(token, "\ufffd"); replaced > 0 {
			raw := strings.ReplaceAll(strings.ToLower(string(p.in[n.offset:p.InputOffset()])), `\\`, "")
			if replaced > strings.Count(raw, "\ufffd")+strings.Count(raw, `\ufffd`) {
				err = errors.New(`a string holds half a surrogate pair; write such bytes as {"hex": "..."}`)
			}
		}
	case json.Delim:
		if n.form = array; token == '{' {
			n.form = object
		}
		n.items, err = p.items(n.form, depth)
	}
	return n, err
}

func (p *parser) items(of form, depth int) (items []node, err error) {
	if depth > maxNesting {
		return nil, xdr.ErrDepth
	}
	for p.More() {
		var key, item node
		if of == object {
			if key, err = p.value(depth + 1); err != nil {
				return nil, err
			}
		}
		if item, err = p.value(depth + 1); err != nil {
			return nil, err
		}
		item.key = key.text
		items = append(items, item)
	}
	_, err = p.next()
	return items, err
}
