package xdrjson

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/internal/schema"
	"github.com/oncrpc/oncrpc/xdr"
)

// Encode returns the XDR for a JSON text. The offset in an error is within
// that text.
func Encode(t *Type, json []byte) ([]byte, error) {
	root, err := parse(json)
	if err != nil {
		return nil, locateInText(err, t, json, root.offset)
	}
	e := encoder{state: xdr.Options{}.State(nil)}
	if err := e.value(t, &root); err != nil {
		return nil, locateInText(err, t, json, e.offset)
	}
	return e.out, nil
}

// locateInText also names the line, unless that is the first.
func locateInText(err error, t *Type, text []byte, offset int) error {
	err = locate(err, t, offset)
	if before := bytes.Count(text[:offset], []byte("\n")); before > 0 {
		err = fmt.Errorf("line %d: %w", before+1, err)
	}
	return err
}

type encoder struct {
	out    []byte
	offset int // of the value in hand
	state  *xdr.State
}

func (n *node) expect(f form) error {
	if n.form != f {
		return fmt.Errorf("want %v, have %v", f, n.form)
	}
	return nil
}

func (e *encoder) value(t *Type, n *node) error {
	e.offset = n.offset
	if t.recursive {
		if err := e.state.Enter(); err != nil {
			return err
		}
		defer e.state.Leave()
	}
	switch t.kind {
	case schema.Void:
		return n.expect(null)
	case schema.Bool:
		e.out = xdr.AppendBool(e.out, n.text != "")
		return n.expect(boolean)
	case schema.FixedOpaque, schema.Opaque, schema.String:
		return e.bytes(t, n)
	case schema.Optional:
		return e.optional(t.elem, n)
	case schema.FixedArray, schema.Array, schema.List, schema.Chain:
		return e.sequence(t, n)
	case schema.Struct:
		return e.structure(t, n)
	case schema.Union:
		return e.union(t, n)
	}
	return e.number(t, n)
}

func (e *encoder) number(t *Type, n *node) (err error) {
	if n.form != text && n.form != number {
		return n.expect(number)
	}
	bits, width := uint64(0), 8*t.minSize
	switch word, named := t.values[n.text]; {
	case named:
		bits = uint64(word)
	case t.kind == schema.Float32 || t.kind == schema.Float64:
		bits, err = parseFloat(n.text, width)
	default:
		bits, err = parseInteger(n.text, t.kind != schema.Uint32 && t.kind != schema.Uint64, width)
		if err != nil && t.kind == schema.Enum && n.form == text {
			err = fmt.Errorf("%w: %.60q is none of %s", xdr.ErrEnum, n.text, choices(t.values))
		}
	}
	if width == 32 {
		e.out = xdr.AppendUint32(e.out, uint32(bits))
	} else {
		e.out = xdr.AppendUint64(e.out, bits)
	}
	return err
}

// choices lists names for an error message.
func choices[V any](set map[string]V) string {
	const most = 40
	names := slices.Sorted(maps.Keys(set))
	if len(names) > most {
		names = append(names[:most], "...")
	}
	return strings.Join(names, ", ")
}

func (e *encoder) bytes(t *Type, n *node) (err error) {
	isHex := t.kind != schema.String
	if n.form == object {
		if n = n.only(); n == nil || n.key != "hex" && n.key != "text" {
			return errors.New(`want a string, or an object with just "hex" or "text"`)
		}
		isHex = n.key == "hex"
	}
	if err := n.expect(text); err != nil {
		return err
	}
	b := []byte(n.text)
	if isHex {
		if b, err = hex.AppendDecode(nil, b); err != nil {
			return fmt.Errorf(`%.40q is not pairs of hexadecimal digits; write text as {"text": "..."}`, n.text)
		}
	}
	if t.kind == schema.FixedOpaque {
		e.out = xdr.AppendFixedOpaque(e.out, b)
		return exactly(t.size, len(b))
	}
	e.out, err = xdr.AppendOpaque(e.out, b, t.size)
	return err
}

func exactly(want uint32, have int) error {
	if uint64(have) != uint64(want) {
		return fmt.Errorf("%w: want exactly %d, have %d", xdr.ErrBound, want, have)
	}
	return nil
}

func (e *encoder) optional(elem *Type, n *node) error {
	e.out = xdr.AppendBool(e.out, n.form != null)
	switch {
	case n.form == null:
		return nil
	case elem.kind != schema.Optional:
		return e.value(elem, n)
	case n.length() != 1:
		return errors.New("an optional of an optional is null, or an array of one element")
	}
	return e.value(elem, n.only())
}

func (e *encoder) sequence(t *Type, n *node) (err error) {
	linked := t.kind == schema.List || t.kind == schema.Chain
	switch {
	case n.form != array && (n.form != null || t.kind != schema.List):
		err = n.expect(array)
	case t.kind == schema.FixedArray:
		err = exactly(t.size, n.length())
	case t.kind == schema.Array:
		e.out, err = xdr.AppendCount(e.out, n.length(), t.size)
	case t.kind == schema.Chain && n.length() == 0:
		err = xdr.ErrEmptyChain
	}
	if err != nil {
		return err
	}
	i := 0
	for item := range n.items {
		if linked && (i > 0 || t.kind == schema.List) {
			e.out = xdr.AppendBool(e.out, true)
		}
		if err := e.value(t.elem, item); err != nil {
			return xdr.At(err, "[]", i)
		}
		i++
	}
	if linked {
		e.out = xdr.AppendBool(e.out, false)
	}
	return nil
}

func (e *encoder) structure(t *Type, n *node) error {
	if err := n.expect(object); err != nil {
		return err
	}
	given := make([]node, len(t.fields))
	for item := range n.items {
		e.offset = item.offset
		switch at, known := t.index[item.key]; {
		case !known:
			return fmt.Errorf("unknown field %.60q: the fields are %s", item.key, choices(t.index))
		case given[at].doc != nil:
			return repeated(item.key)
		default:
			given[at] = *item
		}
	}
	for i := range t.fields {
		if err := e.member(&t.fields[i], &given[i], n); err != nil {
			return err
		}
	}
	return nil
}

func repeated(key string) error { return fmt.Errorf("field %q is given twice", key) }

// member encodes a field of parent. Only what may be null may be left out.
func (e *encoder) member(f *field, n, parent *node) error {
	if n == nil || n.doc == nil {
		if e.offset = parent.offset; f.typ.kind != schema.Optional && f.typ.kind != schema.List && !f.typ.IsVoid() {
			return fmt.Errorf("field %q is missing", f.name)
		}
		n = &node{offset: parent.offset}
	}
	if err := e.value(f.typ, n); err != nil {
		return xdr.At(err, f.name)
	}
	return nil
}

func (n *node) find(key string) *node {
	for item := range n.items {
		if item.key == key {
			return item
		}
	}
	return nil
}

func (e *encoder) union(t *Type, n *node) error {
	if err := n.expect(object); err != nil {
		return err
	}
	by := &t.fields[0]
	if err := e.member(by, n.find(by.name), n); err != nil {
		return err
	}
	word := binary.BigEndian.Uint32(e.out[len(e.out)-4:])
	a := t.arm(word)
	if a == nil {
		return xdr.Invalid(xdr.ErrDiscriminant, by.typ.number(word))
	}
	for item := range n.items {
		e.offset = item.offset
		switch {
		case item.key != by.name && a.typ.IsVoid():
			return fmt.Errorf("unexpected field %.60q: this %s selects no data", item.key, by.name)
		case item.key != by.name && item.key != a.name:
			return fmt.Errorf("unexpected field %.60q: this %s selects %s", item.key, by.name, a.name)
		case n.find(item.key).index != item.index:
			return repeated(item.key)
		}
	}
	return e.member(&a.field, n.find(a.name), n)
}
