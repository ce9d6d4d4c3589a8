package rpcgen

import (
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/internal/gotypes"
	"github.com/oncrpc/oncrpc/internal/naming"
)

// goService prints the client and the server registration for a Go interface.
func (g *generator) goService(s *gotypes.Service) {
	g.doc("", "%s is a %s in another process. It is safe for concurrent use.", s.Client, s.Name)
	members := naming.NewScope()
	for _, m := range s.Methods {
		members.Claim(m.Name)
	}
	caller := members.Claim("caller")
	g.line("type %s struct{ %s @rpc.Caller }\n\nvar _ %s = (*%[1]s)(nil)", s.Client, caller, s.Name)
	g.doc("", "%s returns a client that calls through c, such as an *rpc.Client.", s.Constructor)
	g.line("func %s(c @rpc.Caller) *%s {\nreturn &%[2]s{%s: c}\n}", s.Constructor, s.Client, caller)
	for _, m := range s.Methods {
		g.goCall(s, m, caller)
	}

	g.doc("", "%s makes s answer calls of %s with impl. Its methods are\n// called concurrently.", s.Register, s.Name)
	g.line("func %s(s *@rpc.Server, impl %s) {", s.Register, s.Name)
	for _, m := range s.Methods {
		g.goHandler(s, m)
	}
	g.line("}")

	g.doc("", "The procedures of %s, for use with package rpc directly.", s.Name)
	g.line("var (")
	for _, m := range s.Methods {
		g.line("%s = &@rpc.Proc[%s, %s]{Prog: %#x, Vers: %d, Num: %d, Name: %q}",
			m.Descriptor, g.messageType(m.Args), g.messageType(m.Result), s.Prog, s.Vers, m.Num, s.Name+"."+m.Name)
	}
	g.line(")")

	g.doc("", "%s holds the errors that errors.Is finds across a call.", s.ErrorTable)
	g.line("var %s = @rpc.Sentinels{", s.ErrorTable)
	for _, name := range s.Errors {
		g.line("%q: %[1]s,", name)
	}
	g.line("}")

	for _, m := range s.Methods {
		g.declareMessage(m.Args, "takes", s, m)
		g.declareMessage(m.Result, "returns", s, m)
		g.doc("", "Err returns the error that the method returned, if any.")
		g.line("func (v *%s) Err() error {\nif !v.Failed {\nreturn nil\n}", g.messageType(m.Result))
		g.line("return %s.Unpack(v.Failure)\n}", s.ErrorTable)
	}
}

func (g *generator) messageType(m gotypes.Message) string {
	if m.Def == nil {
		return g.use("@rpc.Void")
	}
	return g.ref(m.Def)
}

func (g *generator) declareMessage(message gotypes.Message, verb string, s *gotypes.Service, m *gotypes.Method) {
	if message.Def != nil {
		g.messages[message.Def] = true
		g.doc("", "%s holds what %s.%s %s.", g.ref(message.Def), s.Name, m.Name, verb)
		g.line("type %s struct {\n%s\n}", g.ref(message.Def), strings.Join(message.Fields, "\n"))
	}
}

// goCall prints the client's method for m, which calls through the named field.
func (g *generator) goCall(s *gotypes.Service, m *gotypes.Method, caller string) {
	// A parameter must hide nothing that the body names.
	scope := naming.NewScope("c", "ctx", "res", "err", "nil", "new", m.Descriptor, g.messageType(m.Args), g.messageType(m.Result))
	parameters, args := g.use("ctx @context.Context"), "nil"
	var fields, results, values []string
	for i, v := range m.Args.Values {
		name, goType := scope.Claim(v.Name), v.Type
		if m.Variadic && i == len(m.Args.Values)-1 {
			goType = "..." + strings.TrimPrefix(goType, "[]")
		}
		parameters += ", " + name + " " + goType
		fields = append(fields, v.Field+": "+name)
	}
	if m.Args.Def != nil {
		args = "&" + g.messageType(m.Args) + "{" + strings.Join(fields, ", ") + "}"
	}
	for _, v := range m.Result.Values {
		results, values = append(results, "_ "+v.Type), append(values, "res."+v.Field)
	}
	g.doc("", "%s calls procedure %d of %s.", m.Name, m.Num, s.Name)
	g.line("func (c *%s) %s(%s) (%s) {", s.Client, m.Name, parameters, strings.Join(append(results, "err error"), ", "))
	g.line("res, err := %s.Call(ctx, c.%s, %s)\nif err != nil {\nreturn\n}", m.Descriptor, caller, args)
	g.line("return %s\n}", strings.Join(append(values, "res.Err()"), ", "))
}

// goHandler prints the registration of m.
func (g *generator) goHandler(s *gotypes.Service, m *gotypes.Method) {
	args, passed := "args", []string{"ctx"}
	if m.Args.Def == nil {
		args = "_"
	}
	for _, v := range m.Args.Values {
		passed = append(passed, "args."+v.Field)
	}
	if m.Variadic {
		passed[len(passed)-1] += "..."
	}
	var results []string
	for _, v := range m.Result.Values {
		results = append(results, "res."+v.Field)
	}
	result := g.messageType(m.Result)
	g.line("%s.Handle(s, func(ctx @context.Context, %s *%s) (_ *%s, err error) {", m.Descriptor, args, g.messageType(m.Args), result)
	g.line("res := new(%s)", result)
	g.line("if %s = impl.%s(%s); err != nil {", strings.Join(slices.Concat(results, []string{"err"}), ", "), m.Name, strings.Join(passed, ", "))
	g.line("res.Failed = true\nres.Failure, err = %s.Pack(err)\n}\nreturn res, err\n})", s.ErrorTable)
}
