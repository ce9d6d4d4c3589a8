package xdr

import (
	"reflect"
	"unsafe"
)

// A Depth is how far an encoder has gone into a recursive value. It enforces
// [Options.MaxDepth], and notices a value that contains itself long before that
// limit, which would take thousands of copies of its bytes.
//
// It does so by Brent's method: the value entered at level 1, 2, 4 and so on is
// marked, and an encoder that is going round meets a mark within a few turns.
type Depth struct {
	left, level int
	mark        any // a typed pointer, since a struct and its first field share an address
}

// NewDepth returns the Depth outside a value that may nest limit levels.
func NewDepth(limit int) Depth { return Depth{left: limit} }

// Left returns how many more levels may be entered.
func (d Depth) Left() int { return d.left }

// Enter returns the Depth inside *v, which is one level of a recursive type.
func Enter[T any](d Depth, v *T) (Depth, error) {
	if mark, _ := d.mark.(*T); mark == v {
		return d, ErrCircle
	}
	return d.descend(v)
}

func (d Depth) descend(address any) (Depth, error) {
	if d.left == 0 {
		return d, ErrDepth
	}
	if d.level&(d.level+1) == 0 || d.mark == nil {
		d.mark = address
	}
	return Depth{d.left - 1, d.level + 1, d.mark}, nil
}

// enter is [Enter] for reflection, where v may have no address.
func (d Depth) enter(v reflect.Value) (Depth, error) {
	var address any
	if v.CanAddr() {
		if address = v.Addr().Interface(); address == d.mark {
			return d, ErrCircle
		}
	}
	return d.descend(address)
}

// enterMap is for a map, which is no level. Its elements are encoded from copies,
// whose addresses never come again, so it takes the mark from anything but a map.
func (d Depth) enterMap(v reflect.Value) (Depth, error) {
	switch mark, isMap := d.mark.(unsafe.Pointer); {
	case !isMap:
		d.mark = v.UnsafePointer()
	case mark == v.UnsafePointer():
		return d, ErrCircle
	}
	return d, nil
}
