package idl

import (
	"go/token"
	"math"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A checker turns a tree into a Spec. Types and constants have a scope each.
type checker struct {
	*preprocessor
	spec        *schema.Spec
	predeclared map[string]decl
	borrowed    []schema.Decl // predeclared names and macros that are in use

	types map[string]*typeDef
	defs  map[*schema.Def]*typeDef
	// values holds the constants that each name may mean. Only procedures,
	// versions and spare macros give a name more than one.
	values     map[string][]*constant
	meanings   map[string]*constant // what values gave for the names in use
	constants  map[*constDecl]*constant
	macroConst map[string]*schema.Const
	chain      int // constants being evaluated

	unions     []unionToCheck
	signatures []signature
}

// A signature is a procedure whose size waits to be checked.
type signature struct {
	*schema.Proc
	pos token.Pos
}

// check runs the phases of checking. Each copes with mistakes in the ones
// before it, so that one run reports them all.
func check(pp *preprocessor, t *tree) *schema.Spec {
	c := &checker{
		preprocessor: pp,
		spec:         &schema.Spec{Package: t.pkg},
		predeclared:  parsePredeclared(pp),
		types:        map[string]*typeDef{},
		defs:         map[*schema.Def]*typeDef{},
		values:       map[string][]*constant{},
		meanings:     map[string]*constant{},
		constants:    map[*constDecl]*constant{},
		macroConst:   map[string]*schema.Const{},
	}
	c.collectNames(t.decls)
	c.buildDecls(t.decls)
	c.checkTypedefs()
	c.checkUnions()
	c.checkContainment()
	return c.spec
}

func (c *checker) ident(id ident) schema.Ident {
	return schema.Ident{Name: id.name, Doc: id.doc, Pos: c.position(id.pos)}
}

func (c *checker) redeclared(id ident, first token.Pos) {
	c.errorf(id.pos, "%s is already declared at %s", id.name, c.position(first))
}

// A nameSet finds names that are declared twice in one struct, union or block.
type nameSet map[string]token.Pos

func (c *checker) unique(seen nameSet, id ident) {
	if first, ok := seen[id.name]; ok {
		c.redeclared(id, first)
	} else if id.name != "" {
		seen[id.name] = id.pos
	}
}

// collectNames fills the scopes, so that a use may precede its declaration.
func (c *checker) collectNames(decls []decl) {
	// Enum members come before constants, which may repeat them.
	for _, d := range decls {
		switch d := d.(type) {
		case *field:
			if first := c.types[d.name]; first == nil && !d.isNoOp() {
				c.types[d.name] = c.newDef(d)
			}
			c.collectMembers(d.typ)
		case *programDecl:
			for _, v := range d.versions {
				for _, proc := range v.procs {
					c.collectMembers(proc.result)
					for _, arg := range proc.args {
						c.collectMembers(arg.typ)
					}
				}
			}
		}
	}
	for _, d := range decls {
		if d, ok := d.(*constDecl); ok {
			if k := c.newConstant(d, asWritten); c.values[d.name] == nil {
				c.values[d.name] = []*constant{k}
			}
		}
	}
	for _, d := range decls {
		if d, ok := d.(*programDecl); ok {
			c.collectNumber(&d.constDecl)
			for _, v := range d.versions {
				c.collectNumber(&v.constDecl)
				for _, proc := range v.procs {
					c.collectNumber(&proc.constDecl)
				}
			}
		}
	}
}

// collectMembers declares the members of every enum within t.
func (c *checker) collectMembers(t *typeExpr) {
	var counter *constant // the last member that has a value of its own
	var steps int64
	for _, m := range t.members {
		k := c.newConstant(m, enumMember)
		if m.value != nil {
			counter, steps = k, 0
		} else {
			k.after, k.steps = counter, steps
		}
		steps++
		if first := c.values[m.name]; first != nil {
			c.redeclared(m.ident, first[0].decl.pos)
		} else {
			c.values[m.name] = []*constant{k}
		}
	}
	if t.elem != nil {
		c.collectMembers(t.elem)
	}
	if t.discriminant != nil {
		c.collectMembers(t.discriminant.typ)
	}
	for _, f := range t.fields {
		c.collectMembers(f.typ)
	}
	for _, a := range t.arms {
		c.collectMembers(a.typ)
	}
}

// collectNumber lets the name of a program, version or procedure serve as a
// constant, unless a constant has that name.
func (c *checker) collectNumber(d *constDecl) {
	k := c.newConstant(d, asNumber)
	if others := c.values[d.name]; others == nil || others[0].role == asNumber {
		c.values[d.name] = append(others, k)
	}
}

// buildDecls resolves every name and value, and fills the Spec.
func (c *checker) buildDecls(decls []decl) {
	programs := nameSet{}
	for _, d := range decls {
		switch d := d.(type) {
		case *constDecl:
			c.buildConst(d)
		case *field:
			c.buildTypeDecl(d)
		case *programDecl:
			c.unique(programs, d.ident)
			c.buildProgram(d)
		}
	}
	c.spec.Decls = append(c.spec.Decls, c.borrowed...)
}

func (c *checker) buildConst(d *constDecl) {
	k, first := c.constants[d], c.values[d.name][0]
	ok := c.evaluate(k, d.pos)
	if k == first {
		c.spec.Decls = append(c.spec.Decls, k.Const)
	} else if ok && c.evaluate(first, d.pos) && !sameValue(k.Const, first.Const) {
		c.errorf(d.pos, "%s has another value at %s", d.name, first.Pos)
	}
}

func (c *checker) buildProgram(d *programDecl) {
	prog := &schema.Program{Ident: c.ident(d.ident), Num: c.number(&d.constDecl, nameSet{}, numberSet{})}
	c.spec.Decls = append(c.spec.Decls, prog)
	names, numbers := nameSet{}, numberSet{}
	for _, v := range d.versions {
		version := &schema.Version{Ident: c.ident(v.ident), Num: c.number(&v.constDecl, names, numbers)}
		prog.Versions = append(prog.Versions, version)
		names, numbers := nameSet{}, numberSet{}
		for _, p := range v.procs {
			proc := &schema.Proc{Ident: c.ident(p.ident), Num: c.number(&p.constDecl, names, numbers)}
			version.Procs = append(version.Procs, proc)
			argNames := nameSet{}
			for _, arg := range p.args {
				c.unique(argNames, arg.ident)
				proc.Args = append(proc.Args, c.buildField(arg, p.name))
			}
			proc.Result = c.buildType(p.result, p.name, "result")
			c.signatures = append(c.signatures, signature{proc, p.pos})
		}
	}
}

// A numberSet maps the numbers in one program or version to their names.
type numberSet map[int64]string

// number returns the number of a program, version or procedure, and checks it
// and its name against those of its siblings.
func (c *checker) number(d *constDecl, names nameSet, numbers numberSet) uint32 {
	c.unique(names, d.ident)
	k := c.constants[d]
	if !c.evaluate(k, d.pos) {
		return 0
	}
	n, ok := c.inRange(k.Const, d.value.pos, "number", 0, math.MaxUint32)
	if first, taken := numbers[n]; ok && taken {
		c.errorf(d.value.pos, "%s has the same number as %s, %d", d.name, first, n)
	} else if ok {
		numbers[n] = d.name
	}
	return uint32(n)
}

// typeDefs returns the types of the Spec in order.
func (c *checker) typeDefs() []*typeDef {
	defs := make([]*typeDef, 0, len(c.defs))
	for _, d := range c.spec.Decls {
		if d, ok := d.(*schema.Def); ok {
			defs = append(defs, c.defs[d])
		}
	}
	return defs
}
