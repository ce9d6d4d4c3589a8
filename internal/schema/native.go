package schema

import "reflect"

// A schema that was read from Go source describes types that exist already. It
// needs no [Lower], and it has the details in this file, which the XDR language
// cannot state. Its names are Go's, and its structs may be anonymous.

// A GoType is what a Type has to add when it comes from Go source.
type GoType struct {
	// Expr spells a Narrow, a pointer, an Array or a Dynamic, without the name
	// of any Def that it is the Type of.
	Expr string
	// Defined marks a pointer whose type has a name, and so is not Expr itself.
	Defined bool
	// Bits is the width of a Narrow: 8, 16, or 0 for an int or a uint.
	Bits int
	// Sparse marks a Struct with fields that are not coded, so that its memory
	// is no image of the wire.
	Sparse bool
	// Link is the last field of a Struct, left out of Fields, if it is an
	// optional pointer to that same struct.
	Link *Field
	// MinSize is the fewest bytes that a Dynamic takes.
	MinSize int
	// Own names a Dynamic that codes itself, and Interface marks one that
	// holds any type. Nothing is known about their bytes.
	Own       string
	Interface bool
}

// A GoDef is what a Def has to add when it comes from Go source.
type GoDef struct {
	// Expr spells the Go type.
	Expr string
	Home Home
	// Open means that the size of a value is known only once it is encoded.
	Open bool
}

// A Home says where the code for a Go type goes.
type Home uint8

// The homes.
const (
	InMethods Home = iota // methods of the type itself
	InMirror              // methods of a type defined from it
	InUser                // the code of each type that uses it
	Nowhere               // only reflection reaches the type
)

// A When makes a field an arm of a tagged union. As in a [Tag], the field is
// coded only if Switch is among Cases or, for a Default arm, only if it is not.
type When struct {
	Switch  *Field       // an earlier field of the same struct
	Kind    reflect.Kind // of Switch, behind any pointers
	Cases   []int64
	Default bool
	// Zero spells the value that the field gets when it is not selected.
	Zero string
}

// nativeShape returns the shape of a kind that only Go source has. None is
// fixed, since each can fail.
func (l *Layout) nativeShape(t *Type) Shape {
	switch t.Kind {
	case Narrow:
		return Shape{Size: 4}
	case Pointer:
		return Shape{Size: l.Shape(t.Elem).Size, Allocations: Many}
	}
	return Shape{Size: t.Go.MinSize, Allocations: Many}
}

// adjust returns the shape of a struct, given that of its Fields.
func (t GoType) adjust(shape Shape) Shape {
	if t.Link != nil {
		return Shape{Size: shape.Size + 4, Allocations: Many}
	}
	if t.Sparse {
		shape.Word = 0
	}
	return shape
}
