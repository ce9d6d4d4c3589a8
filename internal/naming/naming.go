// Package naming gives every name in a specification its Go name.
//
// Types, fields and methods become CamelCase, and constants keep their
// spelling. When several want one name, it goes to the one that the
// specification already spells that way, and else to the first in this order:
// constants, types, names that the generator adds. The others get _2, _3 and
// so on, in source order.
package naming

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A Role is one of the Go names that a declaration can have.
type Role uint8

// The roles.
const (
	Self          Role = iota // the constant, type, field or getter
	Size                      // a type's XDRSize constant
	Constructor               // a union arm's or a client's
	Method                    // a procedure's
	Descriptor                // a procedure's rpc.Proc
	Client                    // a version's
	Server                    // a version's
	Register                  // a version's
	Unimplemented             // a version's
)

type key struct {
	id   *schema.Ident
	role Role
}

// Names holds the Go names of one specification.
type Names struct {
	names  map[key]string
	repeat map[*schema.Ident]bool
}

// Blank returns Names to be filled in by [Names.Set].
func Blank() *Names { return &Names{names: map[key]string{}} }

// Set gives decl its Go name in a role.
func (n *Names) Set(decl schema.Decl, role Role, name string) {
	n.names[key{decl.Declared(), role}] = name
}

// Of returns the Go name of a constant, type or field, or the constant for a
// program, version or procedure.
func (n *Names) Of(decl schema.Decl) string { return n.As(decl, Self) }

// As returns the Go name that decl has in the given role.
func (n *Names) As(decl schema.Decl, role Role) string { return n.names[key{decl.Declared(), role}] }

// Repeats reports whether the constant for a version or procedure is one that
// an earlier declaration has already defined.
func (n *Names) Repeats(decl schema.Decl) bool { return n.repeat[decl.Declared()] }

// methods are the names that a generated type may need for itself, and those
// for which go vet demands a signature.
var methods = strings.Fields(`AppendXDR AppendXDRDepth AppendXDRHead ConsumeXDR XDRSize XDRSizeDepth PutXDR GetXDR
	AppendBinary MarshalBinary UnmarshalBinary`)

var vetted = strings.Fields(`GobDecode GobEncode MarshalJSON MarshalXML UnmarshalJSON UnmarshalXML
	ReadByte ReadRune UnreadByte UnreadRune WriteByte`)

// Assign names everything in spec. The names of what the source declares are
// the same before and after [schema.Lower].
func Assign(spec *schema.Spec) *Names {
	n := &Names{names: map[key]string{}, repeat: map[*schema.Ident]bool{}}
	global := NewScope()
	var consts, types, derived []claim
	var versions []*schema.Version
	type number struct {
		name  string
		value uint32
	}
	first := map[number]schema.Decl{}
	repeats := map[schema.Decl]schema.Decl{}
	numbered := func(decl schema.Decl, value uint32) {
		if k := (number{decl.Declared().Name, value}); first[k] != nil {
			repeats[decl] = first[k]
		} else {
			first[k] = decl
			consts = append(consts, claim{decl, Self, exported(k.name)})
		}
	}
	for _, decl := range spec.Decls {
		switch d := decl.(type) {
		case *schema.Const:
			consts = append(consts, claim{d, Self, exported(d.Name)})
		case *schema.Def:
			for _, member := range d.Type.Members {
				consts = append(consts, claim{member, Self, exported(member.Name)})
			}
			if d.Derived {
				derived = append(derived, claim{d, Self, CamelCase(d.Name)})
			} else {
				types = append(types, claim{d, Self, CamelCase(d.Name)})
			}
		case *schema.Program:
			numbered(d, d.Num)
			versions = append(versions, d.Versions...)
			for _, v := range d.Versions {
				numbered(v, v.Num)
				for _, proc := range v.Procs {
					numbered(proc, proc.Num)
				}
			}
		}
	}
	n.settle(global, append(consts, types...))
	n.settle(global, derived)
	for decl, original := range repeats {
		n.names[key{decl.Declared(), Self}] = n.Of(original)
		n.repeat[decl.Declared()] = true
	}
	layout := schema.NewLayout(spec)
	for _, d := range spec.Defs() {
		n.members(global, d, layout)
	}
	for _, v := range versions {
		n.service(global, v)
	}
	return n
}

// A claim is a declaration's wish for a name.
type claim struct {
	decl schema.Decl
	role Role
	want string
}

func (n *Names) settle(scope *Scope, claims []claim) {
	for _, exact := range []bool{true, false} {
		for _, c := range claims {
			if id := c.decl.Declared(); (id.Name == c.want) == exact {
				n.names[key{id, c.role}] = scope.Claim(c.want)
			}
		}
	}
}

func (n *Names) members(global *Scope, d *schema.Def, layout *schema.Layout) {
	if layout.Shape(d.Type).Fixed {
		n.settle(global, []claim{{d, Size, n.Of(d) + "XDRSize"}})
	}
	var claims []claim
	for _, f := range d.Type.Fields {
		claims = append(claims, claim{f, Self, CamelCase(f.Name)})
	}
	if f := d.Type.Switch; f != nil {
		claims = append(claims, claim{f, Self, CamelCase(f.Name)})
	}
	for _, arm := range d.Type.Arms {
		if arm.Type.Kind != schema.Void {
			claims = append(claims, claim{arm, Self, CamelCase(arm.Name)})
		}
	}
	if !layout.Slot(d) {
		n.settle(NewScope(methods...), claims)
		return
	}
	n.settle(NewScope(slices.Concat([]string{"Arm"}, vetted, methods)...), claims)
	for _, c := range claims[1:] {
		n.settle(global, []claim{{c.decl, Constructor, "New" + n.Of(d) + n.Of(c.decl)}})
	}
}

// procPrefix matches what marks a name as a procedure's, as in NFSPROC3_READ,
// NFS4PROC_NULL and REMOTE_PROC_OPEN.
var procPrefix = regexp.MustCompile(`^\w*?PROC\d*_+([A-Za-z])`)

func (n *Names) service(global *Scope, v *schema.Version) {
	name := CamelCase(v.Name)
	n.settle(global, []claim{{v, Client, name + "Client"}, {v, Server, name + "Server"}})
	n.settle(global, []claim{
		{v, Constructor, "New" + n.As(v, Client)},
		{v, Register, "Register" + n.As(v, Server)},
		{v, Unimplemented, "Unimplemented" + n.As(v, Server)},
	})
	var claims []claim
	for _, proc := range v.Procs {
		claims = append(claims, claim{proc, Method, CamelCase(procPrefix.ReplaceAllString(proc.Name, "$1"))})
	}
	n.settle(NewScope(vetted...), claims)
	for _, proc := range v.Procs {
		n.settle(global, []claim{{proc, Descriptor, name + n.As(proc, Method)}})
	}
}

// A Scope hands out distinct names.
type Scope struct{ uses map[string]int }

// NewScope returns a Scope in which the given names are taken.
func NewScope(taken ...string) *Scope {
	s := &Scope{uses: make(map[string]int, len(taken))}
	for _, name := range taken {
		s.uses[name] = 1
	}
	return s
}

// Claim returns want, or if that is taken, want with the next free suffix.
func (s *Scope) Claim(want string) string {
	name := want
	for s.uses[name] > 0 {
		s.uses[want]++
		name = want + "_" + strconv.Itoa(s.uses[want])
	}
	s.uses[name] = 1
	return name
}

// CamelCase joins the words of name and starts each with a capital. A name
// with no small letter is first made small: dir_entry and DIR_ENTRY are both
// DirEntry, and READ3args stays as it is.
func CamelCase(name string) string {
	if name == strings.ToUpper(name) {
		name = strings.ToLower(name)
	}
	var camel strings.Builder
	for word := range strings.SplitSeq(name, "_") {
		if word != "" {
			camel.WriteString(strings.ToUpper(word[:1]) + word[1:])
		}
	}
	return exported(camel.String())
}

// exported capitalizes name, or puts an X before one that starts with no letter.
func exported(name string) string {
	if name == "" || name[0] == '_' || name[0] <= '9' {
		return "X" + name
	}
	return strings.ToUpper(name[:1]) + name[1:]
}
