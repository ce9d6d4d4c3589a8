package idl

import (
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// files is a file system in memory.
type files map[string]string

func (f files) read(name string) ([]byte, error) {
	text, ok := f[filepath.ToSlash(name)]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(text), nil
}

func loadText(src string) (*schema.Spec, error) {
	return Load(Config{ReadFile: files{"a.x": src}.read}, "a.x")
}

// describe writes a Spec in a short form, with a semicolon between its Decls.
func describe(spec *schema.Spec) string {
	return joinAll(spec.Decls, "; ", func(d schema.Decl) string {
		switch d := d.(type) {
		case *schema.Const:
			return describeConst(d)
		case *schema.Def:
			return d.Name + " " + describeType(d.Type)
		}
		p := d.(*schema.Program)
		return fmt.Sprintf("%s=%d{%s}", p.Name, p.Num, joinAll(p.Versions, " ", func(v *schema.Version) string {
			return fmt.Sprintf("%s=%d{%s}", v.Name, v.Num, joinAll(v.Procs, " ", func(p *schema.Proc) string {
				return fmt.Sprintf("%s=%d(%s)%s", p.Name, p.Num, joinAll(p.Args, ", ", describeField), describeType(p.Result))
			}))
		}))
	})
}

func joinAll[T any](items []T, sep string, describe func(T) string) string {
	var parts []string
	for _, item := range items {
		parts = append(parts, describe(item))
	}
	return strings.Join(parts, sep)
}

func describeConst(c *schema.Const) string {
	if c.Int == nil {
		return fmt.Sprintf("%s=%q", c.Name, c.Text)
	}
	return fmt.Sprintf("%s="+map[int]string{8: "%#o", 10: "%d", 16: "%#x"}[c.Base], c.Name, c.Int)
}

func describeValue(v schema.Value) string {
	switch {
	case v.Const != nil:
		return fmt.Sprintf("%s=%d", v.Const.Name, v.N)
	case v.N == schema.Unbounded:
		return ""
	}
	return fmt.Sprint(v.N)
}

func describeField(f *schema.Field) string {
	return strings.TrimSpace(f.Name + " " + describeType(f.Type))
}

func describeType(t *schema.Type) string {
	switch n := describeValue(t.Len); t.Kind {
	case schema.FixedOpaque:
		return "opaque[" + n + "]"
	case schema.Opaque:
		return "opaque<" + n + ">"
	case schema.String:
		return "string<" + n + ">"
	case schema.FixedArray:
		return describeType(t.Elem) + "[" + n + "]"
	case schema.Array:
		return describeType(t.Elem) + "<" + n + ">"
	case schema.Optional:
		return "*" + describeType(t.Elem)
	case schema.Named:
		return t.Def.Name
	case schema.Enum:
		return "enum{" + joinAll(t.Members, " ", describeConst) + "}"
	case schema.Struct:
		return "{" + joinAll(t.Fields, ", ", describeField) + "}"
	case schema.Union:
		return "(" + describeField(t.Switch) + "){" + joinAll(t.Arms, " | ", func(a *schema.Arm) string {
			return joinAll(a.Cases, ",", describeValue) + ":" + describeField(&a.Field)
		}) + "}"
	}
	name := strings.Fields("void i32 u32 i64 u64 f32 f64 f128 bool")[t.Kind]
	if t.CBits != 0 {
		name += fmt.Sprint("/", t.CBits)
	}
	return name
}

var validName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// verify checks what package schema promises of a Spec.
func verify(t *testing.T, spec *schema.Spec) {
	t.Helper()
	require := func(ok bool, what string) {
		if !ok {
			t.Fatalf("%s in %s", what, describe(spec))
		}
	}
	declared := map[schema.Decl]bool{}
	for _, d := range spec.Decls {
		require(!declared[d] && validName.MatchString(d.Declared().Name), "repeated or misnamed declaration")
		declared[d] = true
		if def, ok := d.(*schema.Def); ok {
			for _, m := range def.Type.Members {
				require(m.Int.IsInt64() && m.Int.Int64() == int64(int32(m.Int.Int64())), "member outside int32")
				declared[m] = true
			}
		}
	}
	value := func(v schema.Value, lo, hi int64) {
		require(lo <= v.N && v.N <= hi, "value out of range")
		require(v.Const == nil || declared[v.Const] && v.Const.Int.Int64() == v.N, "value with the wrong constant")
	}
	var use func(*schema.Type)
	use = func(typ *schema.Type) {
		require(typ != invalid && typ.Members == nil && typ.Fields == nil && typ.Arms == nil, "type that is not a reference")
		require(typ.Kind != schema.Named || declared[typ.Def], "undeclared type")
		value(typ.Len, 0, schema.Unbounded)
		if typ.Elem != nil {
			require(typ.Elem.Kind != schema.Void, "void element")
			use(typ.Elem)
		}
	}
	union := func(typ *schema.Type) {
		use(typ.Switch.Type)
		bounds, ok := map[schema.Kind][2]int64{
			schema.Int32: {math.MinInt32, math.MaxInt32}, schema.Enum: {math.MinInt32, math.MaxInt32},
			schema.Uint32: {0, math.MaxUint32}, schema.Bool: {0, 1},
		}[typ.Switch.Type.Underlying().Kind]
		require(ok && len(typ.Arms) > 0, "malformed union")
		seen := map[int64]bool{}
		for i, a := range typ.Arms {
			require(len(a.Cases) > 0 || i == len(typ.Arms)-1, "early default")
			for _, v := range a.Cases {
				value(v, bounds[0], bounds[1])
				require(!seen[v.N], "repeated case")
				seen[v.N] = true
			}
		}
	}
	for _, d := range spec.Decls {
		switch d := d.(type) {
		case *schema.Const:
			require(d.Int == nil || d.Int.BitLen() <= maxConstBits, "wide constant")
		case *schema.Def:
			if d.Type.Kind == schema.Union {
				union(d.Type)
			}
			if d.Type.Kind != schema.Enum {
				for part := range parts(d.Type) {
					require(part.Kind != schema.Void || d.Type.Kind == schema.Union, "void field")
					use(part)
				}
			}
		case *schema.Program:
			for _, v := range d.Versions {
				for _, p := range v.Procs {
					use(p.Result)
					for _, arg := range p.Args {
						use(arg.Type)
					}
				}
			}
		}
	}
}
