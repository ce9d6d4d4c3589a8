package gotypes

import (
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/internal/naming"
)

// local matches the variables of generated functions, which would hide a type
// or a package of the same name.
var local = regexp.MustCompile(`^(b|s|v|n|err|rest|depth|room|batch|mark|link|(i|e|part)\d*)$`)

// claimImports starts the scope of top-level names with the package's own and
// those of the imports that generated code has.
func (l *loader) claimImports(imports map[string]string) {
	l.scope = naming.NewScope(slices.Concat(l.pkg.Types.Scope().Names(), types.Universe.Names())...)
	for _, name := range slices.Sorted(maps.Keys(imports)) {
		l.out.Aliases[name] = l.scope.Claim(name)
	}
	l.known = map[string]string{}
	for name, path := range imports {
		l.known[path] = l.out.Aliases[name]
	}
}

// spell returns t as the output writes it, and imports what that needs. It is
// empty if the output cannot name t.
func (l *loader) spell(t types.Type) string {
	if !l.canSpell(t) {
		return ""
	}
	return types.TypeString(t, func(p *types.Package) string {
		if p == l.pkg.Types {
			return ""
		}
		name := l.known[p.Path()]
		if name == "" {
			if name = p.Name(); local.MatchString(name) || slices.Contains(stubLocals, name) {
				name += "pkg"
			}
			name = l.scope.Claim(name)
			l.known[p.Path()] = name
		}
		l.out.Imports[p.Path()] = name
		return name
	})
}

// show returns t for a message.
func (l *loader) show(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p == l.pkg.Types {
			return ""
		}
		return p.Name()
	})
}

// canSpell reports whether the package can write t down.
func (l *loader) canSpell(t types.Type) bool {
	return every(t, func(obj types.Object) bool {
		_, isType := obj.(*types.TypeName)
		p := obj.Pkg()
		return p == nil || p == l.pkg.Types || obj.Exported() && (!isType || l.canImport(p.Path()))
	})
}

// isBroken reports whether the type checker refused a part of t.
func (l *loader) isBroken(t types.Type) bool {
	return !every(t, func(types.Object) bool { return true })
}

func (l *loader) canImport(path string) bool {
	i := strings.LastIndex("/"+path+"/", "/internal/")
	return i < 0 || i > 0 && strings.HasPrefix(l.pkg.PkgPath+"/", path[:i])
}

// every reports whether t is valid, and ok holds for each name written in it.
func every(t types.Type, ok func(types.Object) bool) bool {
	all := func(parts []types.Type) bool {
		return !slices.ContainsFunc(parts, func(part types.Type) bool { return !every(part, ok) })
	}
	var parts []types.Type
	switch t := t.(type) {
	case *types.Basic:
		return t.Kind() != types.Invalid
	case interface { // a defined type or an alias
		Obj() *types.TypeName
		TypeArgs() *types.TypeList
	}:
		return ok(t.Obj()) && all(slices.Collect(t.TypeArgs().Types()))
	case *types.Map:
		parts = append(parts, t.Key(), t.Elem())
	case interface{ Elem() types.Type }:
		parts = append(parts, t.Elem())
	case *types.Struct:
		for f := range t.Fields() {
			if parts = append(parts, f.Type()); !ok(f) {
				return false
			}
		}
	case *types.Interface:
		parts = slices.Collect(t.EmbeddedTypes())
		for m := range t.ExplicitMethods() {
			if parts = append(parts, m.Type()); !ok(m) {
				return false
			}
		}
	case *types.Signature:
		for _, v := range slices.AppendSeq(slices.Collect(t.Params().Variables()), t.Results().Variables()) {
			parts = append(parts, v.Type())
		}
	}
	return all(parts)
}

// zero spells the zero value of t.
func (l *loader) zero(t types.Type) string {
	switch u := t.Underlying().(type) {
	case *types.Struct, *types.Array:
		return l.spell(t) + "{}"
	case *types.Basic:
		if u.Info()&types.IsString != 0 {
			return `""`
		} else if u.Info()&types.IsBoolean != 0 {
			return "false"
		}
		return "0"
	}
	return "nil"
}

// pin adds the check that t, a defined type or an alias, stays what it is.
// Assigning compares struct tags, which converting ignores.
func (l *loader) pin(t types.Type) {
	meaning := t.Underlying()
	alias, isAlias := t.(*types.Alias)
	if isAlias {
		meaning = alias.Rhs()
	}
	if !l.canSpell(t) || !l.canSpell(meaning) {
		return
	}
	name := l.spell(t)
	if l.checked[name] {
		return
	}
	l.checked[name] = true
	c := Check{Type: l.spell(meaning), Value: name + "{}"}
	switch {
	case isAlias:
		c.Type, c.Value = "*"+c.Type, "new("+name+")"
	case is[*types.Basic](t):
		c.Type = "*" + c.Type
		c.Value = "(" + c.Type + ")(new(" + name + "))"
	case is[*types.Pointer](t):
		c.Value = name + "(nil)"
	}
	l.out.Checks = append(l.out.Checks, c)
}

// is reports whether the underlying type of t is a T.
func is[T types.Type](t types.Type) bool {
	_, ok := t.Underlying().(T)
	return ok
}

func isByte(t types.Type) bool { return types.Identical(t.Underlying(), types.Typ[types.Uint8]) }
