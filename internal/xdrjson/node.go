package xdrjson

import (
	"bytes"
	"encoding/json"
)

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
	n := new(node)
	n.load(d, index)
	return n
}

func (n *node) load(d *document, index int32) {
	s := d.spans[index]
	token := d.in[s.start:s.end]
	*n = node{offset: int(s.start), doc: d, index: index}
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
}

// items yields the elements of an array or the members of an object. Each is
// valid until the next.
func (n *node) items(yield func(*node) bool) {
	if n.form != array && n.form != object {
		return
	}
	spans, item := n.doc.spans, new(node)
	for i := n.index + 1; i < spans[n.index].next; i = spans[i].next {
		key := ""
		if n.form == object {
			item.load(n.doc, i)
			key, i = item.text, i+1
		}
		item.load(n.doc, i)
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
