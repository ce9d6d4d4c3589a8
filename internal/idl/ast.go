package idl

import (
	"go/token"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A tree is the syntax of all the inputs.
type tree struct {
	pkg   string
	decls []decl
}

// A decl is a *constDecl, a *programDecl, or a *field that defines a type.
type decl interface{ declared() *ident }

// An ident is a name where it is declared.
type ident struct {
	name string
	pos  token.Pos
	doc  string
}

func (id *ident) declared() *ident { return id }

// A constDecl gives a name to a value. It is a constant, an enum member, or
// the head of a program, version or procedure.
type constDecl struct {
	ident
	value *expr // nil for an enum member that counts on from the one before
}

// A field gives a name to a type. Void and arguments may lack the name.
type field struct {
	ident
	typ *typeExpr
}

// A typeExpr is a schema.Type whose names and values are not yet resolved.
type typeExpr struct {
	kind         schema.Kind
	pos          token.Pos
	cBits        int
	name         string // of a Named type
	length       *expr  // nil for <>
	elem         *typeExpr
	members      []*constDecl
	fields       []*field
	discriminant *field
	arms         []*arm
}

// hasBody reports whether t spells out a struct, union or enum.
func (t *typeExpr) hasBody() bool {
	return t.kind == schema.Struct || t.kind == schema.Union || t.kind == schema.Enum
}

type arm struct {
	*field
	labels    []*expr
	defaultAt token.Pos // of its default label, if it has one
}

type programDecl struct {
	constDecl
	versions []*versionDecl
}

type versionDecl struct {
	constDecl
	procs []*procDecl
}

type procDecl struct {
	constDecl
	args   []*field
	result *typeExpr
}
