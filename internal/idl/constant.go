package idl

import (
	"go/token"
	"math"
	"math/big"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// A progress is how far a walk of the declarations has come with one of them.
type progress uint8

const (
	unvisited progress = iota
	visiting
	visited
	failed // and reported
)

// A role says how a constant appears in the Spec.
type role uint8

const (
	asWritten  role = iota // as a Const
	enumMember             // as a member, with a value that fits int32
	asNumber               // only as a number
)

// A constant is a named value that is computed when first needed.
type constant struct {
	*schema.Const
	decl *constDecl
	role role
	// An enum member with no value of its own is steps more than after, or
	// than zero. Counting from its neighbour would make a chain of each enum.
	after    *constant
	steps    int64
	progress progress
	height   int // of the longest chain of constants that it ends
}

func (c *checker) newConstant(d *constDecl, role role) *constant {
	k := &constant{Const: &schema.Const{Ident: c.ident(d.ident), Base: 10}, decl: d, role: role}
	c.constants[d] = k
	return k
}

// evaluate computes k, which is used at pos, and reports whether it is sound.
func (c *checker) evaluate(k *constant, pos token.Pos) bool {
	switch k.progress {
	case visiting:
		c.errorf(pos, "constant %s depends on itself", k.Name)
	case unvisited:
		k.progress = visiting
		c.chain++
		c.limitNesting(pos, c.chain, "constants")
		ok := c.compute(k)
		c.limitNesting(k.decl.pos, k.height, "constants")
		c.chain--
		if k.progress = failed; ok {
			k.progress = visited
		}
	}
	return k.progress == visited
}

func (c *checker) compute(k *constant) bool {
	switch {
	case k.decl.value != nil:
		v, height := c.compile(k.decl.value)
		if v == nil {
			return false
		}
		if _, ok := k.decl.value.only(tokName); ok {
			c.spend(k.decl.pos, len(v.Text)) // another name for a string is another copy
		}
		k.Int, k.Base, k.Text, k.height = v.Int, v.Base, v.Text, height+1
	case k.after == nil:
		k.Int = big.NewInt(k.steps)
	case c.evaluate(k.after, k.decl.pos):
		k.Int, k.height = big.NewInt(k.after.Int.Int64()+k.steps), k.after.height
	default:
		return false
	}
	if k.role != enumMember {
		return true
	}
	// C lets a member such as 0x80000000 stand for its 32 bits.
	highest := int64(math.MaxUint32)
	if k.decl.value == nil {
		highest = math.MaxInt32
	}
	n, ok := c.inRange(k.Const, k.decl.pos, "enum value", math.MinInt32, highest)
	if n > math.MaxInt32 {
		k.Int, k.Base = big.NewInt(int64(int32(n))), 10
	}
	return ok
}

// compile returns the value of e, or nil after a mistake, and the height of
// the constants that it uses. The value has a Name only if it is in the Spec.
func (c *checker) compile(e *expr) (v *schema.Const, height int) {
	var last *constant
	sound := true
	for _, t := range e.terms {
		if t.kind != tokName {
			continue
		}
		if last = c.lookupValue(t.text, t.pos); last == nil {
			sound = false
			continue
		}
		height = max(height, last.height)
		if last.Int == nil && len(e.terms) > 1 {
			c.errorf(t.pos, "%s is a string, not a number", t.text)
			sound = false
		}
	}
	if !sound {
		return nil, 0
	}

	if _, ok := e.only(tokName); ok {
		if v = last.Const; last.role == asNumber {
			v = &schema.Const{Int: v.Int, Base: v.Base, Text: v.Text}
		}
	} else if t, ok := e.only(tokString); ok {
		text, ok := unquote(t.text)
		if !ok {
			c.errorf(t.pos, "string has a malformed escape")
			return nil, 0
		}
		v = &schema.Const{Text: text, Base: 10}
	} else {
		n, err := e.eval(func(t term) *big.Int { return c.meanings[t.text].Int })
		if err != nil {
			c.errorf(err.pos, "%s", err.msg)
			return nil, 0
		}
		v = &schema.Const{Int: n, Base: e.base()}
	}
	return c.nameAfterMacro(v, e.macro), height
}

// nameAfterMacro returns v as the constant m, so that a bound written as a
// macro keeps its name.
func (c *checker) nameAfterMacro(v *schema.Const, m *macro) *schema.Const {
	if m == nil || m.hasParams || v.Name != "" || c.values[m.name] != nil {
		return v
	}
	named := c.macroConst[m.name]
	if named == nil {
		v.Ident = c.ident(m.ident)
		c.macroConst[m.name] = v
		c.borrowed = append(c.borrowed, v)
	} else if sameValue(named, v) { // or else it was defined again
		return named
	}
	return v
}

// lookupValue returns the computed constant that name means, or nil after a
// mistake.
func (c *checker) lookupValue(name string, pos token.Pos) *constant {
	if k, known := c.meanings[name]; known {
		return k
	}
	if c.values[name] == nil {
		c.values[name] = c.fallbackValues(name)
	}
	candidates := c.values[name]
	if candidates == nil {
		if c.types[name] != nil {
			c.errorf(pos, "%s is a type, not a constant", name)
		} else {
			c.errorf(pos, "undefined constant %s", name)
			c.errs.undefinedConsts = append(c.errs.undefinedConsts, name)
		}
		c.meanings[name] = nil
		return nil
	}
	first := candidates[0]
	for _, k := range candidates {
		// A procedure may take its number from its namesake in another version.
		if k != first && k.progress == visiting {
			continue
		}
		if !c.evaluate(k, pos) {
			first = nil
			break
		}
		if !sameValue(k.Const, first.Const) {
			c.errorf(pos, "%s has one value at %s and another at %s", name, first.Pos, k.Pos)
			first = nil
			break
		}
	}
	c.meanings[name] = first
	return first
}

// fallbackValues returns what a name that nothing declares may mean.
func (c *checker) fallbackValues(name string) (candidates []*constant) {
	if name == "TRUE" || name == "FALSE" {
		v := &schema.Const{Int: truth(name == "TRUE").n, Base: 10}
		return []*constant{{Const: v, role: asNumber, progress: visited}}
	}
	decls := c.spareConstants(name)
	if d, ok := c.predeclared[name].(*constDecl); ok && decls == nil {
		decls = append(decls, d)
	}
	for _, d := range decls {
		candidates = append(candidates, c.newConstant(d, asWritten))
	}
	if candidates == nil {
		return nil
	}
	if c.macroConst[name] == nil {
		c.borrowed = append(c.borrowed, candidates[0].Const)
	} else {
		candidates[0].role = asNumber // the Spec already has this name
	}
	return candidates
}

func sameValue(a, b *schema.Const) bool {
	if a.Int == nil || b.Int == nil {
		return a.Int == b.Int && a.Text == b.Text
	}
	return a.Int.Cmp(b.Int) == 0
}

// inRange returns v if it is a number from lo to hi.
func (c *checker) inRange(v *schema.Const, pos token.Pos, what string, lo, hi int64) (n int64, ok bool) {
	switch {
	case v.Int == nil:
		c.errorf(pos, "%s is a string, not a number", what)
	case !v.Int.IsInt64() || v.Int.Int64() < lo || v.Int.Int64() > hi:
		c.errorf(pos, "%s %v is out of range (%d to %d)", what, v.Int, lo, hi)
	default:
		return v.Int.Int64(), true
	}
	return 0, false
}

// value computes a length or a case label.
func (c *checker) value(e *expr, what string, lo, hi int64) (schema.Value, bool) {
	v, _ := c.compile(e)
	if v == nil {
		return schema.Value{}, false
	}
	n, ok := c.inRange(v, e.pos, what, lo, hi)
	if v.Name == "" {
		v = nil
	}
	return schema.Value{N: n, Const: v}, ok
}
