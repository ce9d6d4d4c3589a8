package rpcgen_test

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/build/constraint"
	"go/format"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/idl"
	"github.com/oncrpc/oncrpc/rpcgen"
)

// A compiler type-checks generated code against the packages of this module.
type compiler struct {
	fset     *token.FileSet
	importer types.Importer
}

func newCompiler(tb testing.TB) *compiler {
	if _, err := exec.LookPath("go"); err != nil {
		tb.Skip("needs the go command")
	}
	out, err := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}",
		"../rpc", "../specialized", "../xdr", "encoding/binary", "flag", "log").Output()
	if err != nil {
		tb.Fatal("go list: ", err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	fset := token.NewFileSet()
	return &compiler{fset, importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[path])
	})}
}

// directive matches the comments that mean something to Go's tools.
var directive = regexp.MustCompile(`^(//[^ ]|/\*)`)

// check reports what is wrong with the package that sources make.
func (c *compiler) check(sources ...[]byte) error {
	var files []*ast.File
	for _, src := range sources {
		f, err := parser.ParseFile(c.fset, "out.go", src, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		defer c.fset.RemoveFile(c.fset.File(f.Pos()))
		for _, group := range f.Comments {
			for _, comment := range group.List {
				if directive.MatchString(comment.Text) || constraint.IsPlusBuild(comment.Text) {
					return fmt.Errorf("directive %q", comment.Text)
				}
			}
		}
		if hasName(f, injected) {
			return errors.New("text became code")
		}
		if formatted, _ := format.Source(src); !bytes.Equal(formatted, src) {
			return errors.New("output is not formatted")
		}
		files = append(files, f)
	}
	// A 32-bit target is the stricter about constants and array lengths.
	config := types.Config{Importer: c.importer, Sizes: types.SizesFor("gc", "386")}
	_, err := config.Check("out", c.fset, files, nil)
	return err
}

// injected is a name that hostile text declares. No .x file can, since it is
// not ASCII.
const injected = "injectéd"

func hasName(f *ast.File, name string) bool {
	for n := range ast.Preorder(f) {
		if id, ok := n.(*ast.Ident); ok && id.Name == name {
			return true
		}
	}
	return false
}

// checkSpec requires that if the front end accepts spec, saved under the given
// name, all that is generated from it compiles.
func (c *compiler) checkSpec(t *testing.T, name, spec string) (accepted bool) {
	path := filepath.Join(t.TempDir(), name+".x")
	// Reading from memory refuses every include, which could name any file.
	_, err := idl.Load(idl.Config{ReadFile: func(file string) ([]byte, error) {
		if file != path {
			return nil, os.ErrNotExist
		}
		return []byte(spec), nil
	}}, path)
	if err != nil || strings.ContainsAny(name, `/\`) || os.WriteFile(path, []byte(spec), 0o666) != nil {
		return false
	}
	require := func(what string, err error, sources ...[]byte) {
		if err == nil {
			err = c.check(sources...)
		}
		if err != nil {
			t.Fatalf("%s: %v\ninput:\n%s\noutput:\n%s", what, err, spec, bytes.Join(sources, nil))
		}
	}
	src, err := rpcgen.Generate(rpcgen.Options{Specialize: true}, path)
	require("specialized", err, src)
	src, err = rpcgen.Generate(rpcgen.Options{Package: "main"}, path)
	require("generic", err, src)
	if client, err := rpcgen.SampleClient(rpcgen.Options{}, path); !errors.Is(err, rpcgen.ErrNoProgram) {
		require("sample client", err, client, src)
		server, err := rpcgen.SampleServer(rpcgen.Options{}, path)
		require("sample server", err, server, src)
	}
	return true
}

// hostileSpec puts text in every place where a specification has free text.
func hostileSpec(text string) string {
	var quoted strings.Builder
	for _, b := range []byte(text) {
		fmt.Fprintf(&quoted, `\%03o`, b)
	}
	return strings.NewReplacer("DOC", "/*"+strings.ReplaceAll(text, "*/", "* /")+"*/", "TEXT", quoted.String()).Replace(`
		package "TEXT/p";
		DOC const A = "TEXT";
		DOC enum e { DOC B, C DOC };
		const D = 1; DOC
		const E = 2;
		DOC struct s { DOC int a; string b<5>; DOC };
		DOC union u switch (DOC e d) { DOC case B: s a; case C: u b; DOC };
		DOC union v switch (bool d) { DOC case TRUE: s a; };
		DOC program P { DOC version V { DOC s F(u) = 1; } = 1; } = 1;`)
}

var hostileTexts = []string{
	"\nvar " + injected + " int\n", "\rvar " + injected + " int", "\"; var " + injected + " = \"", "`+" + injected + "+`",
	"go:generate rm", "\n//go:build ignore\n", "+build ignore", "line x.go:1", "\n\n# Title\n\n - item\n\n[a]: http://b\n",
	"%s %[9]d @x.y", "\x00\xff\ufeff\u2028\u202e", "``quoted''", "func", "_", "9",
}

// FuzzText checks that comments, strings and file names stay text.
func FuzzText(f *testing.F) {
	for _, text := range hostileTexts {
		f.Add(text)
	}
	c := newCompiler(f)
	f.Fuzz(func(t *testing.T, text string) {
		if !c.checkSpec(t, "a", hostileSpec(text)) {
			t.Fatal("the specification was refused")
		}
		c.checkSpec(t, text, "const A = 1;")
	})
}

// FuzzGenerate checks that no accepted input gives Go that fails to compile.
func FuzzGenerate(f *testing.F) {
	f.Add(hostileSpec("text"))
	for seed := range uint64(10) {
		f.Add(randomSpec(seed))
	}
	c := newCompiler(f)
	f.Fuzz(func(t *testing.T, spec string) { c.checkSpec(t, "a", spec) })
}

// TestRandomSpecs is FuzzGenerate for inputs made from the grammar, which reach
// combinations that changing bytes seldom does. ONCRPC_SPECS sets how many.
func TestRandomSpecs(t *testing.T) {
	count := uint64(60)
	if text := os.Getenv("ONCRPC_SPECS"); text != "" {
		if _, err := fmt.Sscan(text, &count); err != nil {
			t.Fatal("ONCRPC_SPECS: ", err)
		}
	}
	c := newCompiler(t)
	var accepted uint64
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if c.checkSpec(t, "a", randomSpec(seed)) {
				accepted++
			}
		})
	}
	t.Logf("%d of %d were accepted", accepted, count)
	if !t.Failed() && accepted < count/2 {
		t.Error("too few to test much")
	}
}
