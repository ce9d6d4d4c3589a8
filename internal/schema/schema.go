// Package schema describes XDR types and RPC programs, as RFC 4506 and
// RFC 5531 define them. A Spec is fully resolved and checked: whoever reads
// one need not handle mistakes.
package schema

import (
	"go/token"
	"math"
	"math/big"
)

// Unbounded is the Len of a string, opaque or array declared with <>.
const Unbounded = math.MaxUint32

// MaxFixedSize is the most bytes that one value may take without counting
// what lies behind a length or an optional flag. All arms of a union count.
const MaxFixedSize = 1 << 26

// A Spec is everything that a set of source files declares.
type Spec struct {
	// Package is the last element of a package directive, or empty.
	Package string
	// Decls holds the declarations in source order. An anonymous type follows
	// the one that contains it. Predeclared and command-line names are
	// present only if something refers to them.
	Decls []Decl
}

// A Decl is a *Const, a *Def or a *Program.
type Decl interface{ Declared() *Ident }

// An Ident is a declared name with its place and comment.
type Ident struct {
	// Name holds only ASCII letters, digits and underscores. An anonymous
	// type is named parent_field, which need not be unique.
	Name string
	// Doc is the text of the comment above or beside the declaration, without
	// comment markers. It is untrusted and may hold any bytes.
	Doc string
	// Pos has no Filename for a predeclared or command-line name.
	Pos token.Position
}

// Declared returns id.
func (id *Ident) Declared() *Ident { return id }

// A Const is a named constant or a member of an enum.
type Const struct {
	Ident
	Int  *big.Int // at most 256 bits; nil for a string constant
	Base int      // 8, 10 or 16: how Int was written
	Text string   // the value of a string constant
}

// A Value is a number used as a length or a case label.
type Value struct {
	N     int64
	Const *Const // the constant or enum member that spelled it, if any
}

// A Def is a named type. Structs, unions and enums appear only as the Type of
// a Def; any other Type makes the Def a typedef.
type Def struct {
	Ident
	Type *Type

	// Node marks an entry of a linked list, whose link field [Lower] removed.
	Node bool
	// Derived marks a type that [Lower] added. Its Doc completes the sentence
	// that starts with its name.
	Derived bool

	Go GoDef
}

// A Kind tells the forms of Type apart.
type Kind uint8

// The kinds of Type.
const (
	Void Kind = iota
	Int32
	Uint32
	Int64
	Uint64
	Float32
	Float64
	Quadruple
	Bool
	FixedOpaque // Len
	Opaque      // Len
	String      // Len
	FixedArray  // Len, Elem
	Array       // Len, Elem
	Optional    // Elem
	Enum        // Members
	Struct      // Fields
	Union       // Switch, Arms
	Named       // Def
	List        // Elem; a linked list, only after Lower
	Chain       // Elem; a List with no flag before its first entry

	// Only Go source has these.
	Narrow  // Elem, an Int32 or a Uint32; an integer whose range is checked
	Pointer // Elem; always present, with no flag
	Dynamic // Len; left to reflection, and coded as Elem if that is set
)

// A Type is an XDR type. Kind says which other fields are set.
type Type struct {
	Kind Kind
	// CBits is 8 for char, 16 for short and 32 for long, and otherwise 0.
	// It changes nothing on the wire, but C peers keep only that range.
	CBits   int
	Len     Value
	Elem    *Type
	Members []*Const // at least one; values fit int32 and may repeat
	Fields  []*Field // none is Void
	Switch  *Field   // resolves to Int32, Uint32, Bool or Enum
	Arms    []*Arm   // at least one; a default arm is last
	Def     *Def
	Go      GoType
}

// Underlying returns t with typedefs and names followed to their end.
func (t *Type) Underlying() *Type {
	for t.Kind == Named {
		t = t.Def.Type
	}
	return t
}

// A Field is a member of a struct, a part of a union or an argument.
type Field struct {
	Ident
	Type *Type
	When *When // set for an arm of a tagged Go union
}

// An Arm is one choice of a union.
type Arm struct {
	// Field has a Void Type and no Name if the arm holds nothing.
	Field
	// Cases are distinct within the union and fit its discriminant. The
	// default arm has none.
	Cases []Value
}

// A Program is an RPC program.
type Program struct {
	Ident
	Num      uint32
	Versions []*Version
}

// A Version is one version of a Program.
type Version struct {
	Ident
	Num   uint32
	Procs []*Proc
}

// A Proc is a remote procedure. Its name may recur in other versions, with
// the same or another number.
type Proc struct {
	Ident
	Num    uint32
	Args   []*Field // none for void; names may be empty
	Result *Type
}
