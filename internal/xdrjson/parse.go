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

// A parser notes where the tokens of package json lie in a text.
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
