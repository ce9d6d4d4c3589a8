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
	doc    *document
	index  int32 // in doc.spans
}

// A document is a valid JSON text, and where its values and keys are. Nodes are
// made as they are needed, since one is much larger than the text of a number.
type document struct {
	in    []byte
	spans []span // in the order of their starts
}

type span struct {
	start, end int32 // of the first token
	next       int32 // the index of the first span that is not within this one
}

func (d *document) node(index int32) *node {
	s := d.spans[index]
	n, token := &node{offset: int(s.start), doc: d, index: index}, d.in[s.start:s.end]
	switch token[0] {
	case 'n':
	case 't':
		n.form, n.text = boolean, "true"
	case 'f':
		n.form = boolean
	case '[':
		n.form = array
	case '{':
		n.form = object
	case '"':
		if n.form = text; bytes.IndexByte(token, '\\') < 0 {
			n.text = string(token[1 : len(token)-1])
		} else {
			_ = json.Unmarshal(token, &n.text) // the parser has accepted it
		}
	default:
		n.form, n.text = number, string(token)
	}
	return n
}

// items yields the elements of an array or the members of an object.
func (n *node) items(yield func(*node) bool) {
	if n.form != array && n.form != object {
		return
	}
	spans := n.doc.spans
	for i := n.index + 1; i < spans[n.index].next; i = spans[i].next {
		key := ""
		if n.form == object {
			key, i = n.doc.node(i).text, i+1
		}
		item := n.doc.node(i)
		if item.key = key; !yield(item) {
			return
		}
	}
}

// length counts the elements of an array.
func (n *node) length() (count int) {
	if n.form == array {
		for i := n.index + 1; i < n.doc.spans[n.index].next; i = n.doc.spans[i].next {
			count++
		}
	}
	return count
}

// only returns the item of a node that has exactly one, and otherwise nil.
func (n *node) only() (first *node) {
	for item := range n.items {
		if first != nil {
			return nil
		}
		first = item
	}
	return first
}

type parser struct {
	*json.Decoder
	document
	offset int // of the latest token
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
	p := parser{Decoder: json.NewDecoder(bytes.NewReader(in)), document: document{in: in}}
	p.UseNumber()
	p.spans = make([]span, 0, 1+min(bytes.Count(in, []byte(","))+bytes.Count(in, []byte(":")), len(in)/2))
	err := p.value(0)
	if err == nil {
		if _, err = p.next(); p.offset == len(in) && len(bytes.TrimSpace(in[p.InputOffset():])) == 0 && err == io.ErrUnexpectedEOF {
			return *p.node(0), nil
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

func (p *parser) value(depth int) error {
	token, err := p.next()
	if err != nil {
		return err
	}
	index := len(p.spans)
	p.spans = append(p.spans, span{start: int32(p.offset), end: int32(p.InputOffset())})
	switch token := token.(type) {
	case string:
		if replaced := strings.Count(token, "\ufffd"); replaced > 0 {
			raw := strings.ReplaceAll(strings.ToLower(string(p.in[p.offset:p.InputOffset()])), `\\`, "")
			if replaced > strings.Count(raw, "\ufffd")+strings.Count(raw, `\ufffd`) {
				err = errors.New(`a string holds half a surrogate pair; write such bytes as {"hex": "..."}`)
			}
		}
	case json.Delim:
		err = p.items(token == '{', depth)
	}
	p.spans[index].next = int32(len(p.spans))
	return err
}

func (p *parser) items(keyed bool, depth int) (err error) {
	if depth > maxNesting {
		return xdr.ErrDepth
	}
	for err == nil && p.More() {
		if err = p.value(depth + 1); err == nil && keyed {
			err = p.value(depth + 1)
		}
	}
	if err == nil {
		_, err = p.next()
	}
	return err
}
