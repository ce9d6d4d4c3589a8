package rpcgen

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

// ErrNoProgram is the error for a sample of a specification that has only types.
var ErrNoProgram = errors.New("the input has no program to write a sample for")

// SampleClient returns a main package that calls each procedure once, for the
// user to edit. It imports the output of [Generate] from o.ImportPath or, if
// that is empty, expects it in its own package.
func SampleClient(o Options, files ...string) ([]byte, error) {
	s, err := newSampler(o, files, "flag", "fmt", "log", "os", "time")
	if err != nil {
		return nil, err
	}
	s.line(clientMain, sampleAddr)
	for _, v := range s.versions {
		s.line("call%s(ctx, conn)", s.names.As(v, naming.Client))
	}
	s.line("%s", clientEnd)
	for _, v := range s.versions {
		s.doc("", "call%s calls each procedure of %s. Put real arguments here.", s.names.As(v, naming.Client), v.Name)
		s.line("func call%s(ctx @context.Context, conn @rpc.Caller) {", s.names.As(v, naming.Client))
		s.line("client := %s(conn)", s.stub(v, naming.Constructor))
		for _, proc := range v.Procs {
			s.call(proc)
		}
		s.line("}")
	}
	return s.finish("This sample client calls each procedure once and prints the results.")
}

// SampleServer is like [SampleClient], for a server that answers each procedure
// with a zero value.
func SampleServer(o Options, files ...string) ([]byte, error) {
	s, err := newSampler(o, files, "flag", "log", "net")
	if err != nil {
		return nil, err
	}
	s.line(serverMain, sampleAddr)
	for _, v := range s.versions {
		s.line("%s(&server, my%s{})", s.stub(v, naming.Register), s.names.As(v, naming.Server))
	}
	s.line("%s", serverEnd)
	for _, v := range s.versions {
		impl := "my" + s.names.As(v, naming.Server)
		s.doc("", "%s implements %s. Its methods are called concurrently.", impl, v.Name)
		s.line("type %s struct{}", impl)
		for _, proc := range v.Procs {
			results := "nil"
			if proc.Result.Kind != schema.Void {
				results = s.blank(proc.Result) + ", nil"
			}
			s.doc(proc.Doc, "%s answers %s.", s.names.As(proc, naming.Method), proc.Name)
			s.line("func (%s) %s {\nreturn %s\n}", impl, s.signature(proc).method, results)
		}
	}
	return s.finish("This sample server answers each procedure with a zero value, on TCP and UDP.")
}

const sampleAddr = "127.0.0.1:20111"

const clientMain = `
func main() {
	network := flag.String("net", "tcp", "tcp or udp")
	addr := flag.String("addr", %q, "the server's host and port")
	flag.Parse()

	ctx, cancel := @context.WithTimeout(@context.Background(), 25*time.Second)
	defer cancel()
	conn, err := @rpc.Dial(ctx, *network, *addr)
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
`

const clientEnd = `if failed {
		os.Exit(1)
	}
}

var failed bool

// report prints the outcome of one call.
func report(name string, result any, err error) {
	if err != nil {
		log.Printf("%s: %v", name, err)
		failed = true
		return
	}
	fmt.Printf("%s: %+v\n", name, result)
}`

const serverMain = `
func main() {
	addr := flag.String("addr", %q, "the host and port to listen on")
	flag.Parse()

	var server @rpc.Server`

const serverEnd = `
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	packets, err := net.ListenPacket("udp", *addr)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("serving on tcp %s and udp %s", listener.Addr(), packets.LocalAddr())
	go func() { log.Fatal(server.ServePacket(packets)) }()
	log.Fatal(server.Serve(listener))
}`

// sampleNames are those that the samples need, beyond what isReserved knows.
var sampleNames = strings.Fields(`addr cancel client conn failed flag fmt listener log net network os packets report server time`)

// A sampler is a generator that sees the stubs from outside.
type sampler struct {
	*generator
	versions []*schema.Version
	stubs    foreign // with no path if the sample shares their package
}

func newSampler(o Options, files []string, imports ...string) (*sampler, error) {
	if strings.ContainsFunc(o.ImportPath, notInImportPath) {
		return nil, fmt.Errorf("%q is not a Go import path", o.ImportPath)
	}
	g, spec, err := newGenerator(o, files)
	if err != nil {
		return nil, err
	}
	s := &sampler{generator: g}
	for _, name := range imports {
		g.imports[name] = name
	}
	for _, decl := range spec.Decls {
		f := g.imported[decl.Declared()]
		if p, ok := decl.(*schema.Program); ok && f == nil {
			s.versions = append(s.versions, p.Versions...)
		}
		if f != nil && slices.Contains(sampleNames, f.pkg) {
			f.pkg += "Pkg"
		}
	}
	if len(s.versions) == 0 {
		return nil, ErrNoProgram
	}
	if o.ImportPath != "" {
		s.stubs = foreign{path: o.ImportPath, pkg: PackageName(path.Base(o.ImportPath))}
		if name := s.stubs.pkg; isReserved(name) || g.importNames[name] || slices.Contains(sampleNames, name) {
			s.stubs.pkg += "Stubs"
		}
		g.importNames[s.stubs.pkg] = true
		g.imports[s.stubs.path] = s.stubs.pkg
		for _, decl := range spec.Decls {
			if g.imported[decl.Declared()] == nil {
				g.imported[decl.Declared()] = &foreign{s.stubs.path, s.stubs.pkg, g.names.Of(decl)}
			}
		}
	}
	return s, nil
}

// stub returns the Go expression for something generated for v.
func (s *sampler) stub(v *schema.Version, role naming.Role) string {
	return strings.TrimPrefix(s.stubs.pkg+"."+s.names.As(v, role), ".")
}

// blank returns a zero argument or result, as a method passes it.
func (s *sampler) blank(t *schema.Type) string {
	if byValue(t) {
		return s.zero(t)
	}
	return "&" + s.goType(t) + "{}"
}

// call prints one call of proc.
func (s *sampler) call(proc *schema.Proc) {
	args := "ctx"
	switch t := argumentType(proc); {
	case t.Kind == schema.Void:
	case t.Kind == schema.Named && t.Def.Derived && t.Def.Type.Kind == schema.Struct:
		for _, f := range t.Def.Type.Fields {
			args += ", " + s.zero(f.Type)
		}
	default:
		args += ", " + s.blank(t)
	}
	call := fmt.Sprintf("client.%s(%s)", s.names.As(proc, naming.Method), args)
	if proc.Result.Kind == schema.Void {
		s.line("report(%q, \"ok\", %s)", proc.Name, call)
	} else {
		s.line("{\nres, err := %s\nreport(%q, res, err)\n}", call, proc.Name)
	}
}

func (s *sampler) finish(summary string) ([]byte, error) {
	header := "// " + summary + "\n// It is yours to edit.\n"
	if s.stubs.path == "" {
		header += "//\n// Build it with the stubs that rpcgen -package main writes.\n"
	}
	return s.file(header + "package main\n")
}
