package rpcgen

import (
	"go/token"
	"go/types"
	"strings"

	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

func (g *generator) program(p *schema.Program) {
	if g.Parts&Types != 0 {
		g.programConstants(p)
	}
	for _, v := range p.Versions {
		if g.Parts&Types != 0 {
			g.descriptors(p, v)
		}
		if g.Parts&Client != 0 {
			g.client(v)
		}
		if g.Parts&Server != 0 {
			g.server(v)
		}
	}
}

func (g *generator) programConstants(p *schema.Program) {
	constant := func(decl schema.Decl, number uint32) {
		if !g.names.Repeats(decl) {
			g.line("%s = %d", g.names.Of(decl), number)
		}
	}
	g.doc(p.Doc, "The numbers of program %s, its versions and their procedures.", p.Name)
	g.line("const (")
	constant(p, p.Num)
	for _, v := range p.Versions {
		g.line("")
		constant(v, v.Num)
		for _, proc := range v.Procs {
			constant(proc, proc.Num)
		}
	}
	g.line(")")
}

func argumentType(proc *schema.Proc) *schema.Type {
	if len(proc.Args) == 0 {
		return &schema.Type{Kind: schema.Void}
	}
	return proc.Args[0].Type
}

func (g *generator) descriptors(p *schema.Program, v *schema.Version) {
	g.doc("", "The procedures of %s, for use with package rpc directly.", v.Name)
	g.line("var (")
	for _, proc := range v.Procs {
		g.line("%s = &@rpc.Proc[%s, %s]{Prog: %s, Vers: %s, Num: %s, Name: %q}", g.names.As(proc, naming.Descriptor),
			g.goType(argumentType(proc)), g.goType(proc.Result), g.names.Of(p), g.names.Of(v), g.names.Of(proc), proc.Name)
	}
	g.line(")")
}

// A signature is the Go form of a procedure. Numbers, bools and strings are
// passed by value, anything else by pointer, and void not at all.
type signature struct {
	method   string // name, parameters and results
	packed   string // the parameters as the *A of the descriptor
	unpacked string // args, an *A, as further arguments of a call
}

func byValue(t *schema.Type) bool {
	kind := t.Underlying().Kind
	return kind.IsNumber() || kind == schema.Bool || kind == schema.Enum || kind == schema.String
}

func (g *generator) passed(t *schema.Type) string {
	if byValue(t) {
		return g.goType(t)
	}
	return "*" + g.goType(t)
}

func (g *generator) signature(proc *schema.Proc) signature {
	var sig signature
	parameters := g.use("ctx @context.Context")
	switch t := argumentType(proc); {
	case t.Kind == schema.Void:
		sig.packed = "nil"
	case t.Kind == schema.Named && t.Def.Derived && t.Def.Type.Kind == schema.Struct:
		var values []string
		scope := naming.NewScope()
		for _, f := range t.Def.Type.Fields {
			field := g.names.Of(f)
			name := scope.Claim(g.parameterName(field))
			parameters += ", " + name + " " + g.goType(f.Type)
			values = append(values, field+": "+name)
			sig.unpacked += ", args." + field
		}
		sig.packed = "&" + g.goType(t) + "{" + strings.Join(values, ", ") + "}"
	case byValue(t):
		parameters, sig.packed, sig.unpacked = parameters+", arg "+g.goType(t), "&arg", ", *args"
	default:
		parameters, sig.packed, sig.unpacked = parameters+", args *"+g.goType(t), "args", ", args"
	}
	results := "error"
	if proc.Result.Kind != schema.Void {
		results = "(" + g.passed(proc.Result) + ", error)"
	}
	sig.method = g.names.As(proc, naming.Method) + "(" + parameters + ") " + results
	return sig
}

// parameterName returns a name for the parameter that fills field.
func (g *generator) parameterName(field string) string {
	name := strings.ToLower(field[:1]) + field[1:]
	if isReserved(name) || g.importNames[name] {
		name += "Arg"
	}
	return name
}

// isReserved reports whether generated functions need name for something else.
func isReserved(name string) bool {
	const locals = " arg args arm attempt b c ctx depth e err head i impl init main n ok part res rest room s tail v w which "
	return token.IsKeyword(name) || types.Universe.Lookup(name) != nil || knownPackages[name] != "" ||
		strings.Contains(locals, " "+name+" ")
}

func (g *generator) client(v *schema.Version) {
	client, constructor := g.names.As(v, naming.Client), g.names.As(v, naming.Constructor)
	g.doc(v.Doc, "%s calls the procedures of %s. It is safe for concurrent use.", client, v.Name)
	g.line("type %s struct{ caller @rpc.Caller }", client)
	g.doc("", "%s returns a client that calls through c, such as an *rpc.Client.", constructor)
	g.line("func %s(c @rpc.Caller) *%s {\nreturn &%[2]s{caller: c}\n}", constructor, client)
	for _, proc := range v.Procs {
		sig, call := g.signature(proc), "%s.Call(ctx, c.caller, %s)"
		if proc.Result.Kind == schema.Void {
			call = "%s.CallInto(ctx, c.caller, %s, nil)"
		} else if byValue(proc.Result) {
			call = "@rpc.Value(" + call + ")"
		}
		g.doc(proc.Doc, "%s calls %s.", g.names.As(proc, naming.Method), proc.Name)
		g.line("func (c *%s) %s {", client, sig.method)
		g.line("return "+call+"\n}", g.names.As(proc, naming.Descriptor), sig.packed)
	}
}

func (g *generator) server(v *schema.Version) {
	server, register, unimplemented := g.names.As(v, naming.Server), g.names.As(v, naming.Register), g.names.As(v, naming.Unimplemented)
	g.doc(v.Doc, "%s is what a server of %s implements. Its methods are called\n// concurrently. %s implements it too.",
		server, v.Name, g.names.As(v, naming.Client))
	g.line("type %s interface {", server)
	for _, proc := range v.Procs {
		g.comment(commentLines(proc.Doc))
		g.line("%s", g.signature(proc).method)
	}
	g.line("}")

	g.doc("", "%s makes s answer calls of %s with impl.", register, v.Name)
	g.line("func %s(s *@rpc.Server, impl %s) {", register, server)
	for _, proc := range v.Procs {
		g.handler(proc)
	}
	g.line("}")

	g.doc("", "%s can be embedded in a server to answer the\n// procedures that it leaves out.", unimplemented)
	g.line("type %s struct{}", unimplemented)
	for _, proc := range v.Procs {
		answer, results := "PROC_UNAVAIL", g.use("@rpc.ErrProcUnavail")
		switch {
		case proc.Num == 0 && len(proc.Args) == 0 && proc.Result.Kind == schema.Void:
			answer, results = "that the server is there", "nil"
		case byValue(proc.Result):
			results = g.zero(proc.Result) + ", " + results
		case proc.Result.Kind != schema.Void:
			results = "nil, " + results
		}
		g.doc("", "%s answers %s.", g.names.As(proc, naming.Method), answer)
		g.line("func (%s) %s {\nreturn %s\n}", unimplemented, g.signature(proc).method, results)
	}
}

// handler prints the registration of one procedure.
func (g *generator) handler(proc *schema.Proc) {
	descriptor, method, unpacked := g.names.As(proc, naming.Descriptor), "impl."+g.names.As(proc, naming.Method), g.signature(proc).unpacked
	void, args := proc.Result.Kind == schema.Void, "args"
	if unpacked == ", args" && !void && !byValue(proc.Result) {
		g.line("%s.Handle(s, %s)", descriptor, method)
		return
	} else if unpacked == "" {
		args = "_"
	}
	g.line("%s.Handle(s, func(ctx @context.Context, %s *%s) (*%s, error) {", descriptor, args, g.goType(argumentType(proc)), g.goType(proc.Result))
	switch {
	case void:
		g.line("return nil, %s(ctx%s)", method, unpacked)
	case byValue(proc.Result):
		g.line("res, err := %s(ctx%s)\nreturn &res, err", method, unpacked)
	default:
		g.line("return %s(ctx%s)", method, unpacked)
	}
	g.line("})")
}
