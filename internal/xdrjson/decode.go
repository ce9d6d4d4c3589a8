package xdrjson

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/oncrpc/oncrpc/internal/schema"
	"github.com/oncrpc/oncrpc/xdr"
)

const spillSize = 256 << 10

// A Decoder turns XDR into JSON. The zero value loses nothing. It is for one
// goroutine at a time.
type Decoder struct {
	// XDR sets the limits and the strictness. The JSON counts as the memory
	// of the value.
	XDR xdr.Options
	// Text writes a variable opaque that is readable text as {"text": ...}.
	Text bool
	// MaxOpaque, if not zero, cuts longer opaques to that many bytes.
	MaxOpaque int
	// Spill, if set, is handed all of the output so far whenever that has grown
	// large. Append then returns only what follows.
	Spill func([]byte)

	in, out []byte
	spilled int // the bytes before out
	counted int // how much of the output the state knows of
	state   xdr.State
	skipper *Decoder // for Operations
	field   []byte   // a local would escape to the heap
}

// Append appends the JSON for the value at the front of in, and returns what
// follows that value. After an error, out has gained the part that was
// decoded, as valid JSON.
func (d *Decoder) Append(out []byte, t *Type, in []byte) (_, rest []byte, err error) {
	d.start(out, in)
	if err = d.value(t); err != nil {
		err = locate(err, t, len(in)-len(d.in))
		if d.written() == len(out) {
			d.out = append(d.out, "null"...)
		}
	}
	out, rest, d.in, d.out = d.out, d.in, nil, nil
	return out, rest, err
}

func (d *Decoder) start(out, in []byte) {
	options := d.XDR
	options.Alias = true
	d.in, d.out, d.spilled, d.counted, d.state = in, out, 0, len(out), *options.State(in)
}

func (d *Decoder) written() int { return d.spilled + len(d.out) }

// spill must be called only once the value in hand has begun, so that nothing
// before it can be taken back.
func (d *Decoder) spill() {
	if len(d.out) >= spillSize && d.Spill != nil {
		d.Spill(d.out)
		d.spilled, d.out = d.written(), d.out[:0]
	}
}

// AppendOpaque appends bytes of no known type, as an opaque that is not text.
func (d *Decoder) AppendOpaque(out, b []byte) []byte {
	d.out = out
	d.appendOpaque(b, uint32(len(b)), false)
	out, d.out = d.out, nil
	return out
}

func locate(err error, t *Type, offset int) error {
	e, _ := errors.AsType[*xdr.Error](xdr.At(err, ""))
	e.Type, e.Offset = t.name, int64(offset)
	return e
}

// value decodes a t. On failure d.in stands at the fault, and the output has
// either not grown or grown by a whole JSON value.
func (d *Decoder) value(t *Type) error {
	switch t.kind {
	case schema.Void:
		d.out = append(d.out, "null"...)
		return nil
	case schema.Int32, schema.Uint32, schema.Float32, schema.Bool, schema.Enum:
		word, err := d.peek(t.kind == schema.Bool)
		if err != nil {
			return err
		}
		if t.kind == schema.Enum && d.state.Strict() && t.names.get(word) == "" {
			return xdr.Invalid(xdr.ErrEnum, t.number(word))
		}
		d.in, d.out = d.in[4:], appendWord(d.out, t, word)
		return nil
	case schema.Int64, schema.Uint64, schema.Float64:
		var bits uint64
		var err error
		if d.in, err = xdr.ConsumeUint64(d.in, &d.state, &bits); err == nil {
			d.out = appendHyper(d.out, t.kind, bits)
		}
		return err
	case schema.FixedOpaque, schema.Opaque, schema.String:
		return d.bytes(t)
	}
	if !d.state.Spend(uint64(max(d.written()-d.counted, 1))) {
		return xdr.ErrMemory
	}
	d.counted = d.written()
	if t.run != nil && len(d.in) >= t.minSize && !d.state.Strict() {
		d.out, d.in = t.run.append(d.out, d.in), d.in[t.minSize:]
		return nil
	}
	if !t.recursive {
		return d.composite(t)
	}
	if err := d.state.Enter(); err != nil {
		return err
	}
	defer d.state.Leave()
	return d.composite(t)
}

// peek returns the next word, which for a bool is 0 or 1.
func (d *Decoder) peek(isBool bool) (word uint32, err error) {
	if len(d.in) < 4 {
		_, err = d.state.Need(d.in, 4)
		return 0, err
	}
	if word = binary.BigEndian.Uint32(d.in); isBool && word > 1 {
		_, err = xdr.ConsumeBool(d.in, &d.state, new(bool))
		return 1, err
	}
	return word, nil
}

func (d *Decoder) flag() (present bool, err error) {
	d.in, err = xdr.ConsumeBool(d.in, &d.state, &present)
	return present, err
}

func (d *Decoder) composite(t *Type) (err error) {
	closer := byte(']')
	switch t.kind {
	case schema.Optional:
		return d.optional(t.elem)
	case schema.Struct, schema.Union:
		d.out, closer = append(d.out, '{'), '}'
		err = d.members(t)
	case schema.List, schema.Chain:
		d.out = append(d.out, '[')
		err = d.list(t)
	default:
		n, fault := d.count(t)
		if fault != nil {
			return fault
		}
		d.out = append(d.out, '[')
		for i := uint32(0); i < n && err == nil; i++ {
			err = d.element(t.elem, int(i))
		}
	}
	d.out = append(d.out, closer)
	return err
}

// count reads the length of an array. Nothing is allocated for it, so the
// elements that are present can be shown even if the rest are missing.
func (d *Decoder) count(t *Type) (uint32, error) {
	if t.kind == schema.FixedArray {
		return t.size, nil
	}
	n, err := d.peek(false)
	switch {
	case err != nil:
		return 0, err
	case n > t.size:
		return 0, fmt.Errorf("%w: %d is more than %d", xdr.ErrBound, n, t.size)
	case t.elem.minSize == 0 && !d.state.Spend(uint64(n)):
		return 0, xdr.ErrMemory
	}
	d.in = d.in[4:]
	return n, nil
}

func (d *Decoder) optional(elem *Type) error {
	present, err := d.flag()
	switch {
	case err != nil:
		return err
	case !present:
		return d.value(Void)
	case elem.kind == schema.Optional: // null alone would not say which is absent
		d.out = append(d.out, '[')
		err = d.value(elem)
		d.out = append(d.out, ']')
		return err
	}
	return d.value(elem)
}

func (d *Decoder) members(t *Type) error {
	start := d.in
	for i := range t.fields {
		if err := d.member(&t.fields[i], i > 0); err != nil {
			return err
		}
	}
	if t.kind == schema.Struct {
		return nil
	}
	word, by := binary.BigEndian.Uint32(start), t.fields[0].typ
	if by.kind == schema.Bool {
		word = min(word, 1)
	}
	switch a := t.arm(word); {
	case a == nil:
		d.in = start
		return xdr.Invalid(xdr.ErrDiscriminant, by.number(word))
	case !a.typ.IsVoid():
		return d.member(&a.field, true)
	}
	return nil
}

func (d *Decoder) member(f *field, comma bool) error {
	if err := d.item(f.key, f.typ, comma); err != nil {
		return xdr.At(err, f.name)
	}
	return nil
}

func (d *Decoder) element(t *Type, i int) error {
	d.spill()
	if err := d.item("", t, i > 0); err != nil {
		return xdr.At(err, "[]", i)
	}
	return nil
}

// item writes a member or an element, unless none of it can be decoded.
func (d *Decoder) item(key string, t *Type, comma bool) error {
	before := len(d.out)
	if comma {
		d.out = append(d.out, ',')
	}
	d.out = append(d.out, key...)
	start := d.written()
	err := d.value(t)
	if d.written() == start {
		d.out = d.out[:before]
	}
	return err
}

func (d *Decoder) list(t *Type) error {
	for i := 0; ; i++ {
		if i > 0 || t.kind == schema.List {
			if more, err := d.flag(); err != nil {
				return xdr.At(err, "[]", i)
			} else if !more {
				return nil
			}
		}
		if err := d.element(t.elem, i); err != nil {
			return err
		}
	}
}
