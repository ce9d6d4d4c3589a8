package gotypes

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

// Export prints the package in the XDR and RPC languages. The map wire holds the
// XDR type of each Go type that codes itself.
//
// C rpcgen sets the form: no type is anonymous or empty, and each is declared
// before it is used, except for a struct or a union behind a pointer.
func (p *Package) Export(wire map[string]string) (string, error) {
	x := &exporter{Package: p, wire: wire, scope: naming.NewScope(), named: map[*schema.Def]*cType{}}
	for _, d := range p.Spec.Defs() {
		x.named[d] = &cType{name: x.scope.Claim(cName(capitalize(d.Name))), typ: d.Type, at: &d.Ident, isStruct: x.needsStruct(d.Type) || p.Layout.Recursive(d)}
	}
	for _, d := range p.Spec.Defs() {
		if d.Go.Home == schema.InMethods {
			x.declare(x.named[d])
		}
		for len(x.pending) > 0 {
			next := x.pending[0]
			x.pending = x.pending[1:]
			x.declare(next)
		}
	}
	x.programs()
	return x.text.String(), errors.Join(x.errs...)
}

type exporter struct {
	*Package
	wire    map[string]string
	scope   *naming.Scope
	named   map[*schema.Def]*cType
	pending []*cType // those that a pointer has named
	text    strings.Builder
	errs    []error
}

// A cType is a type that the file declares.
type cType struct {
	name           string
	typ            *schema.Type
	at             *schema.Ident
	isStruct       bool // or a union, which is a struct to C
	isList         bool // an entry of a linked list of typ
	started, ended bool
}

func (x *exporter) fail(at *schema.Ident, format string, args ...any) {
	err := fmt.Errorf("%s: %s: %s", at.Pos, at.Name, fmt.Sprintf(format, args...))
	if !slices.ContainsFunc(x.errs, func(e error) bool { return e.Error() == err.Error() }) {
		x.errs = append(x.errs, err)
	}
}

var (
	notInC = regexp.MustCompile(`[^A-Za-z0-9_]`)
	// takenInC matches capitalized names that libtirpc's and C's headers use.
	takenInC = regexp.MustCompile(`^(TRUE|FALSE|NULL|EOF|FILE|DIR|XDR|AUTH|CLIENT|SVCXPRT|SVCAUTH|BUFSIZ|NULLPROC|NFDBITS|HZ|` +
		`AUTH_(NONE|NULL|SYS|UNIX|SHORT|DES|DH|KERB|OK|ERROR|FAILED|DECODE|DESTROY|REFRESH|VALIDATE|WRAP|UNWRAP)|` +
		`SVC_(CONTROL|DESTROY|RECV|REPLY|STAT)|MSG_(PEEK|MORE|CONFIRM|BATCH)|` +
		`E(PERM|IO|AGAIN|EXIST|INVAL|PIPE|BUSY|RANGE)|SIG(INT|HUP|TERM|KILL))$`)
)

// cName returns a name that C and the XDR language allow. It starts with a capital
// if name does, and so is no keyword.
func cName(name string) string {
	if name = notInC.ReplaceAllString(name, "X"); name[0] == '_' {
		name = "X" + name
	}
	if takenInC.MatchString(name) {
		return name + "_"
	}
	return name
}

// bare returns t without what leaves no mark on the wire.
func bare(t *schema.Type) *schema.Type {
	for t.Kind == schema.Pointer || t.Kind == schema.Narrow || t.Kind == schema.Dynamic && t.Elem != nil && t.Go.Own == "" {
		t = t.Elem
	}
	return t
}

// needsStruct reports whether t is declared as a struct. A typedef could not be
// used before it is complete, so one that holds a struct by value becomes one.
func (x *exporter) needsStruct(t *schema.Type) bool {
	switch t = bare(t); t.Kind {
	case schema.Struct:
		return len(t.Fields) > 0 || t.Go.Link != nil
	case schema.FixedArray:
		return x.needsStruct(t.Elem)
	case schema.Named:
		return x.Layout.Recursive(t.Def) || x.needsStruct(t.Def.Type)
	}
	return false
}

func (x *exporter) declare(c *cType) {
	if c.started {
		if !c.ended {
			x.fail(c.at, "C cannot hold a type within itself; tag the pointer to it optional")
		}
		return
	}
	c.started = true
	switch t := bare(c.typ); {
	case c.isList:
		x.structure(c.name, []string{x.declaration(c.typ, "value", c.name, c.at), "struct " + c.name + " *next"})
	case !c.isStruct:
		fmt.Fprintf(&x.text, "\ntypedef %s;\n", x.declaration(t, c.name, c.name, c.at))
	case t.Kind == schema.Struct:
		x.members(c.name, t)
	default:
		x.structure(c.name, []string{x.declaration(t, "value", c.name, c.at)})
	}
	c.ended = true
}

func (x *exporter) structure(name string, members []string) {
	fmt.Fprintf(&x.text, "\nstruct %s {\n\t%s;\n};\n", name, strings.Join(members, ";\n\t"))
}

var scalars = map[schema.Kind]string{
	schema.Int32: "int", schema.Uint32: "unsigned int", schema.Int64: "hyper", schema.Uint64: "unsigned hyper",
	schema.Float32: "float", schema.Float64: "double", schema.Bool: "bool",
}

// declaration returns the declaration of name as a t. Any type that it has to
// make up is named after owner.
func (x *exporter) declaration(t *schema.Type, name, owner string, at *schema.Ident) string {
	t = bare(t)
	n, hint := strconv.FormatInt(t.Len.N, 10), owner+"_"+name
	if name == owner {
		hint = owner + "_elem"
	}
	if t.Len.N == schema.Unbounded {
		n = ""
	}
	switch t.Kind {
	case schema.String:
		return "string " + name + "<" + n + ">"
	case schema.Opaque:
		return "opaque " + name + "<" + n + ">"
	case schema.FixedOpaque:
		return "opaque " + name + "[" + n + "]"
	case schema.FixedArray:
		if t.Len.N == 0 {
			break
		}
		elem := x.specifier(t.Elem, hint, false, at)
		if elem == "bool" { // C rpcgen inlines such an array as C that does not compile
			elem = x.use(&cType{name: x.scope.Claim(hint), typ: &schema.Type{Kind: schema.Bool}, at: at}, false)
		}
		return elem + " " + name + "[" + n + "]"
	case schema.Array:
		return x.specifier(t.Elem, hint, true, at) + " " + name + "<" + n + ">"
	case schema.Optional:
		return x.specifier(t.Elem, hint, true, at) + " *" + name
	case schema.List:
		entry := &cType{name: x.scope.Claim(hint), typ: t.Elem, at: at, isStruct: true, isList: true}
		return x.use(entry, true) + " *" + name
	default:
		if t.Kind != schema.Struct || x.needsStruct(t) {
			return x.specifier(t, hint, false, at) + " " + name
		}
	}
	return "opaque " + name + "[0]"
}

// specifier returns one name for t.
func (x *exporter) specifier(t *schema.Type, hint string, indirect bool, at *schema.Ident) string {
	switch t = bare(t); {
	case scalars[t.Kind] != "":
		return scalars[t.Kind]
	case t.Kind == schema.Named:
		return x.use(x.named[t.Def], indirect)
	case t.Go.Interface:
		x.fail(at, "an interface has no form in a .x file")
	case t.Go.Own != "" && x.wire[t.Go.Own] == "":
		x.fail(at, "only the methods of %s know its bytes; give its XDR type with -D %[1]s=TYPE", t.Go.Own)
	case t.Go.Own == "":
		return x.use(&cType{name: x.scope.Claim(hint), typ: t, at: at, isStruct: x.needsStruct(t)}, indirect)
	}
	return x.wire[t.Go.Own]
}

// use returns the name of c, and sees that it is declared in time.
func (x *exporter) use(c *cType, indirect bool) string {
	if c.isStruct && indirect && !c.ended {
		x.pending = append(x.pending, c)
		return "struct " + c.name
	}
	x.declare(c)
	return c.name
}

// members declares struct t. A discriminant and the fields up to its last arm
// become a union, which stands for the struct if that has nothing else.
func (x *exporter) members(name string, t *schema.Type) {
	fields := t.Fields
	scope := naming.NewScope()
	lines := map[*schema.Field]string{}
	for _, f := range fields {
		lines[f] = x.declaration(f.Type, scope.Claim(cName(f.Name)), name, &f.Ident)
	}
	var members []string
	for len(fields) > 0 {
		first, end := fields[0], 1
		for i, f := range fields {
			if f.When != nil && f.When.Switch == first {
				end = i + 1
			}
		}
		switch {
		case end == 1:
			members = append(members, lines[first])
		case end == len(t.Fields) && t.Go.Link == nil:
			x.union(name, fields[:end], lines)
			return
		default:
			union := x.scope.Claim(name + "_" + cName(first.Name))
			x.union(union, fields[:end], lines)
			members = append(members, union+" "+scope.Claim("by_"+cName(first.Name)))
		}
		fields = fields[end:]
	}
	if link := t.Go.Link; link != nil {
		members = append(members, "struct "+name+" *"+scope.Claim(cName(link.Name)))
	}
	x.structure(name, members)
}

// union declares a discriminant and the fields that follow it, given the
// declaration of each. Cases that select the same fields share an arm.
func (x *exporter) union(name string, fields []*schema.Field, lines map[*schema.Field]string) {
	discriminant, fields := fields[0], fields[1:]
	kind := fields[len(fields)-1].When.Kind
	if kind == reflect.Int64 || kind == reflect.Uint64 {
		x.fail(&discriminant.Ident, "a discriminant in a .x file has 32 bits")
	}
	var cases []int64
	for _, f := range fields {
		if f.When != nil {
			cases = append(cases, f.When.Cases...)
		}
	}
	if kind == reflect.Bool {
		cases = []int64{0, 1}
	}
	slices.Sort(cases)
	if cases = slices.Compact(cases); len(cases) == 0 {
		cases = []int64{0} // the language wants a case before the default
	}
	selected := func(selects func(*schema.When) bool) (held []string) {
		for _, f := range fields {
			if f.When == nil || selects(f.When) {
				held = append(held, lines[f])
			}
		}
		return held
	}
	var arms []cArm
	for _, n := range cases {
		label := strconv.FormatInt(n, 10)
		if kind == reflect.Bool {
			label = strings.ToUpper(strconv.FormatBool(n == 1))
		}
		held := selected(func(w *schema.When) bool { return slices.Contains(w.Cases, n) != w.Default })
		if i := slices.IndexFunc(arms, func(a cArm) bool { return slices.Equal(a.held, held) }); i >= 0 {
			arms[i].labels += "case " + label + ":\n"
		} else {
			arms = append(arms, cArm{"case " + label + ":\n", "case_" + strings.Replace(label, "-", "minus", 1), held})
		}
	}
	if kind != reflect.Bool {
		arms = append(arms, cArm{"default:\n", "otherwise", selected(func(w *schema.When) bool { return w.Default })})
	}
	var body strings.Builder
	seen := map[string]bool{}
	for _, a := range arms {
		declaration := "void"
		if len(a.held) == 1 && !seen[a.held[0]] {
			declaration, seen[a.held[0]] = a.held[0], true
		} else if len(a.held) > 0 {
			holder := x.scope.Claim(name + "_" + a.name)
			x.structure(holder, a.held)
			declaration = holder + " " + a.name
		}
		body.WriteString(a.labels + "\t" + declaration + ";\n")
	}
	fmt.Fprintf(&x.text, "\nunion %s switch (%s) {\n%s};\n", name, lines[discriminant], &body)
}

// A cArm is an arm of a union. It is a struct with the given name, unless it
// holds one field that no earlier arm has.
type cArm struct {
	labels, name string
	held         []string
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// constant returns a name for a macro, such as STORE_GET_ALL.
func (x *exporter) constant(name string) string {
	return x.scope.Claim(cName(strings.ToUpper(wordStart.ReplaceAllString(notInC.ReplaceAllString(name, "X"), "${1}_$2"))))
}

// programs prints the services, as versions of their programs.
func (x *exporter) programs() {
	done := map[uint32]bool{}
	for _, first := range x.Services {
		if done[first.Prog] {
			continue
		}
		done[first.Prog] = true
		fmt.Fprintf(&x.text, "\nprogram %s {\n", x.constant(first.Name+"_PROG"))
		for _, s := range x.Services {
			if s.Prog != first.Prog {
				continue
			}
			fmt.Fprintf(&x.text, "\tversion %s {\n", x.constant(s.Name+"_VERS"))
			for _, m := range s.Methods {
				args := "void"
				if m.Args.Def != nil {
					args = x.named[m.Args.Def].name
				}
				fmt.Fprintf(&x.text, "\t\t%s %s(%s) = %d;\n", x.named[m.Result.Def].name, x.constant(s.Name+"_"+m.Name), args, m.Num)
			}
			fmt.Fprintf(&x.text, "\t} = %d;\n", s.Vers)
		}
		fmt.Fprintf(&x.text, "} = %#x;\n", first.Prog)
	}
}
