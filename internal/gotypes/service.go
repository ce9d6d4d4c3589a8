package gotypes

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

// A Service is an interface marked //rpc:program.
type Service struct {
	Name       string
	Prog, Vers uint32
	Methods    []*Method
	// Errors holds the package's error variables.
	Errors []string
	// These are the names of what is generated.
	Client, Constructor, Register, ErrorTable string
}

// A Method is one procedure of a Service.
type Method struct {
	Name       string
	Num        uint32
	Descriptor string
	Variadic   bool
	// Args has no Def if the method takes only a context. Result is a union of
	// a failure and the values.
	Args, Result Message

	at site
}

// A Message is a struct that the output declares for arguments or results.
type Message struct {
	Def    *schema.Def
	Values []Value
	// Fields holds the lines of the struct's declaration.
	Fields []string
}

// A Value is a parameter or a result.
type Value struct{ Name, Field, Type string }

// stubLocals are the variables of generated clients and handlers.
var stubLocals = []string{"c", "ctx", "args", "res", "impl", "err", "s"}

// directives returns the arguments of each //rpc:name line in doc. A line that
// is almost one is an error, since ignoring it would hide a slip.
func (l *loader) directives(doc *ast.CommentGroup, name string, at site) (found [][]string) {
	if doc == nil {
		return nil
	}
	for _, c := range doc.List {
		text, _, _ := strings.Cut(c.Text[2:], "//")
		words := strings.Fields(text)
		if len(words) == 0 || !strings.HasPrefix(words[0], "rpc:") || words[0] == "rpc:" {
			continue
		}
		if words[0] != "rpc:"+name {
			l.fail(site{c.Pos(), at.path}, "unknown directive %q; only //rpc:%s belongs here", words[0], name)
		}
		found = append(found, words[1:])
	}
	return found
}

// numbers returns the arguments of the one directive of the given form.
func (l *loader) numbers(docs []*ast.CommentGroup, form string, at site) []uint32 {
	words := strings.Fields(form)
	var found [][]string
	for _, doc := range docs {
		found = append(found, l.directives(doc, words[0], at)...)
	}
	if len(found) != 1 || len(found[0]) != len(words)-1 {
		l.fail(at, "it needs one comment of the form //rpc:%s", form)
		return nil
	}
	var numbers []uint32
	for _, text := range found[0] {
		n, err := l.number(text)
		if err != nil {
			l.fail(at, "in //rpc:%s, %q is not a number from 0 to 4294967295, or a constant of the package with such a value", words[0], text)
			return nil
		}
		numbers = append(numbers, uint32(n))
	}
	return numbers
}

// number returns the value of a literal or a constant. The output checks that a
// constant keeps its value, which it cannot do for the text of a comment.
func (l *loader) number(text string) (uint64, error) {
	c, ok := l.pkg.Types.Scope().Lookup(text).(*types.Const)
	if !ok {
		return strconv.ParseUint(text, 0, 32)
	}
	n, err := strconv.ParseUint(c.Val().ExactString(), 10, 32)
	l.out.Checks = append(l.out.Checks, Check{"[0]struct{}", fmt.Sprintf("[%s - %d]struct{}{}", text, n)})
	return n, err
}

// comments returns those that belong to the type or method declared at pos.
func (l *loader) comments(pos token.Pos) (docs []*ast.CommentGroup) {
	for _, file := range l.pkg.Syntax {
		ast.Inspect(file, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.GenDecl:
				if len(n.Specs) == 1 && n.Specs[0].Pos() == pos {
					docs = append(docs, n.Doc)
				}
			case *ast.TypeSpec:
				if n.Pos() == pos {
					docs = append(docs, n.Doc)
				}
			case *ast.Field:
				if n.Pos() == pos {
					docs = append(docs, n.Doc, n.Comment)
				}
			}
			return n != nil && n.Pos() <= pos && pos < n.End()
		})
	}
	return docs
}

var errorName = regexp.MustCompile(`^[Ee]rr.`)

func (l *loader) service(t *types.Named, at site) {
	numbers := l.numbers(l.comments(t.Obj().Pos()), "program NUMBER VERSION", at)
	if numbers == nil {
		return
	}
	name := t.Obj().Name()
	s := &Service{Name: name, Prog: numbers[0], Vers: numbers[1], Client: l.scope.Claim(name + "Client")}
	verb := func(verb, noun string) string {
		if t.Obj().Exported() {
			verb = capitalize(verb)
		}
		return l.scope.Claim(verb + capitalize(name) + noun)
	}
	s.Constructor, s.Register = verb("new", "Client"), verb("register", "Server")
	s.ErrorTable = l.scope.Claim("errorsOf" + capitalize(name))
	for _, other := range l.out.Services {
		if other.Prog == s.Prog && other.Vers == s.Vers {
			l.fail(at, "%s has the same program and version", other.Name)
		}
	}
	errorType := types.Universe.Lookup("error").Type()
	for _, name := range l.pkg.Types.Scope().Names() {
		v, ok := l.pkg.Types.Scope().Lookup(name).(*types.Var)
		if ok && errorName.MatchString(name) && !l.isBroken(v.Type()) && types.AssignableTo(v.Type(), errorType) {
			s.Errors = append(s.Errors, name)
		}
	}
	iface := t.Underlying().(*types.Interface)
	if !iface.IsMethodSet() || iface.NumMethods() == 0 {
		l.fail(at, "a service needs methods, and nothing else")
	}
	funcs := slices.SortedFunc(iface.Methods(), func(a, b *types.Func) int {
		x, y := l.position(a.Pos()), l.position(b.Pos())
		return cmp.Or(cmp.Compare(x.Filename, y.Filename), cmp.Compare(x.Offset, y.Offset))
	})
	for _, f := range funcs {
		if m := l.procedure(s, f, at); m != nil {
			s.Methods = append(s.Methods, m)
		}
	}
	l.out.Services = append(l.out.Services, s)
}

func (l *loader) procedure(s *Service, f *types.Func, at site) *Method {
	at.path += "." + f.Name()
	if f.Pkg() != l.pkg.Types {
		l.fail(at, "it comes from another package; declare it here, with //rpc:proc N")
		return nil
	}
	at.pos = f.Pos()
	numbers := l.numbers(l.comments(f.Pos()), "proc N", at)
	params, results := slices.Collect(f.Signature().Params().Variables()), slices.Collect(f.Signature().Results().Variables())
	isType := func(v *types.Var, name string) bool { return types.TypeString(types.Unalias(v.Type()), nil) == name }
	switch {
	case numbers == nil:
	case l.isBroken(f.Type()):
		l.broken(at)
	case numbers[0] == 0:
		l.fail(at, "procedure 0 is the one that every server answers, to show that it is there; start at 1")
	case slices.ContainsFunc(s.Methods, func(m *Method) bool { return m.Num == numbers[0] }):
		l.fail(at, "another method is procedure %d too", numbers[0])
	case len(params) == 0 || !isType(params[0], "context.Context"):
		l.fail(at, "its first parameter must be a context.Context")
	case len(results) == 0 || !isType(results[len(results)-1], "error"):
		l.fail(at, "its last result must be an error")
	default:
		name := s.Name + capitalize(f.Name())
		m := &Method{Name: f.Name(), Num: numbers[0], Descriptor: l.scope.Claim(name), Variadic: f.Signature().Variadic(), at: at}
		if len(params) > 1 {
			m.Args = l.message(name+"Args", params[1:], false, at)
		}
		m.Result = l.message(name+"Result", results[:len(results)-1], true, at)
		return m
	}
	return nil
}

// message makes up the struct that carries vars, and reads it like any other.
func (l *loader) message(name string, vars []*types.Var, isResult bool, at site) (m Message) {
	var fields []*types.Var
	var tags []string
	add := func(name string, t types.Type, options ...string) {
		tag, line := "", name+" "+l.spell(t)
		if len(options) > 0 {
			tag = `xdr:"` + strings.Join(options, ",") + `"`
			line += " `" + tag + "`"
		}
		fields, tags = append(fields, types.NewField(at.pos, l.pkg.Types, name, t, false)), append(tags, tag)
		m.Fields = append(m.Fields, line)
	}
	fieldNames, fallback, arm := naming.NewScope(methods...), "arg", []string(nil)
	if isResult {
		fallback, arm = "value", []string{"unioncase=0"}
		fieldNames.Claim("Err")
		add(fieldNames.Claim("Failed"), types.Typ[types.Bool], "union")
		add(fieldNames.Claim("Failure"), l.failureType(), "unioncase=1")
	}
	for i, v := range vars {
		name := v.Name()
		if !token.IsExported(capitalize(cmp.Or(name, "_"))) {
			if name = fallback; len(vars) > 1 {
				name += strconv.Itoa(i + 1)
			}
		}
		value := Value{Name: name, Field: fieldNames.Claim(capitalize(name)), Type: l.spell(v.Type())}
		if is[*types.Pointer](v.Type()) {
			add(value.Field, v.Type(), append(arm, "optional")...) // nil arrives as nil
		} else {
			add(value.Field, v.Type(), arm...)
		}
		m.Values = append(m.Values, value)
	}
	t := types.NewNamed(types.NewTypeName(token.NoPos, l.pkg.Types, l.scope.Claim(name), nil), types.NewStruct(fields, tags), nil)
	m.Def = l.define(t, untagged, at).Def
	return m
}

// failureType returns rpc.Failure, which the package need not import.
func (l *loader) failureType() *types.Named {
	if l.failure == nil {
		p := types.NewPackage(l.rpcPath, "rpc")
		text := types.Typ[types.String]
		l.failure = types.NewNamed(types.NewTypeName(token.NoPos, p, "Failure", nil), types.NewStruct([]*types.Var{
			types.NewField(token.NoPos, p, "Message", text, false),
			types.NewField(token.NoPos, p, "Matches", types.NewSlice(text), false),
		}, nil), nil)
	}
	return l.failure
}

// checkDecodable refuses messages that hold an interface, since the receiver
// would have no type to decode it into.
func (l *loader) checkDecodable(s *Service) {
	seen := map[*schema.Def]bool{}
	for _, m := range s.Methods {
		var check func(t *schema.Type) bool
		check = func(t *schema.Type) bool {
			if t.Go.Interface {
				l.fail(m.at, "it sends an interface, whose type the receiver cannot know; use a tagged union")
			} else if t.Kind == schema.Named && !seen[t.Def] {
				seen[t.Def] = true
				visit(t.Def.Type, check)
			}
			return true
		}
		if m.Args.Def != nil {
			visit(m.Args.Def.Type, check)
		}
		visit(m.Result.Def.Type, check)
	}
}
