package xdrjson

import "github.com/oncrpc/oncrpc/internal/schema"

// Operations yields the names of the operations in a value like NFSv4's COMPOUND:
// a struct that ends in an array of unions that switch on an enum. It yields
// nothing for another type, and stops after one that cannot be decoded. A name is
// empty if the enum lacks it.
func (d *Decoder) Operations(t *Type, in []byte, yield func(name string) bool) {
	if t.kind != schema.Struct {
		return
	}
	last := len(t.fields) - 1
	array := t.fields[last].typ
	if array.kind != schema.Array || array.elem.kind != schema.Union {
		return
	}
	// The way to pass a value is to decode it, as briefly as can be.
	if d.skipper == nil {
		d.skipper = &Decoder{MaxOpaque: 1, Spill: func([]byte) {}}
	}
	d = d.skipper
	d.start(d.out[:0], in)
	defer func() { d.in = nil }()
	for _, f := range t.fields[:last] {
		if d.value(f.typ) != nil {
			return
		}
	}
	for n, err := d.count(array); n > 0 && err == nil; n-- {
		word, short := d.peek(false)
		if short != nil || !yield(array.elem.fields[0].typ.names.get(word)) || n == 1 {
			return
		}
		d.spill()
		err = d.value(array.elem)
	}
}
