package rpcgen_test

import (
	"fmt"
	"go/format"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/rpcgen"
)

func TestOutputIsFormattedAndDeterministic(t *testing.T) {
	specs, err := filepath.Glob("../internal/conformance/specs/*.x")
	if err != nil {
		t.Fatal(err)
	}
	s := scratch{t, t.TempDir()}
	specs = append(specs, s.write("comments.x", "/*\n * A list:\n *   - one\n *       two\n *\n * Title\n *\n * 1) ``quoted''\n * +build x\n */\nconst LISTED = 1;\n"))
	for _, specialize := range []bool{false, true} {
		o := rpcgen.Options{Package: "p", Specialize: specialize}
		code := s.generate("a.go", o, specs...)
		if formatted, err := format.Source([]byte(code)); err != nil || string(formatted) != code {
			t.Errorf("specialize=%v: gofmt would change the output (%v)", specialize, err)
		}
		if s.generate("a.go", o, specs...) != code {
			t.Errorf("specialize=%v: two runs differ", specialize)
		}
	}
}

func TestDeclarations(t *testing.T) {
	for _, test := range []struct{ spec, want string }{
		{"const max_len = 0x10;", "const Max_len = 0x10"},
		{"const _MODE = 0755;", "const X_MODE = 0o755"},
		{"struct dir_entry { int file_id; };", "type DirEntry struct { FileId int32 }"},
		{"struct dir_entry { int a; }; struct DirEntry { hyper b; };", "type DirEntry_2 struct { A int32 }"},
		{"struct s { int XDRSize; int a_b; int aB; };", "XDRSize_2 int32 AB int32 AB_2 int32"},
		{"struct a { int x; }; typedef a b;", "type B = A"},
		{"typedef int *maybe; struct s { maybe m; };", "type S struct { M *int32 `xdr:\"generated\"` }"},
		{"struct n { int v; n *next; }; struct s { n *all; };", "type S struct { All []N `xdr:\"generated\"` }"},
		{"struct n { int v; n *next; };", "type NChain []N"},
		{"struct t { t *left; t *right; };", "type T struct { Left *T `xdr:\"generated\"` Right *T }"},
		{"struct s { string name<9>; /* who */ };", "Name string // at most 9 bytes; who"},
		{"union u switch (int d) { case 1: u inner; default: void; };", "func NewUInner(arm U) U"},
		{"union u switch (int d) { case 1: u arm; default: void; };", "func (v *U) Arm_2() (arm *U)"},
		{"program P { version V1 { int PPROC_ADD(int, hyper type) = 1; } = 1; } = 9;", "Add(ctx context.Context, arg1 int32, typeArg int64) (int32, error)"},
		{"program P { version V1 { void P_PROC_RESET(void) = 1; } = 1; } = 9;", "Reset(ctx context.Context) error"},
	} {
		s := scratch{t, t.TempDir()}
		code := s.generate("a.go", rpcgen.Options{}, s.write("a.x", test.spec))
		if !strings.Contains(strings.Join(strings.Fields(code), " "), test.want) {
			t.Errorf("%s\nlacks %q:\n%s", test.spec, test.want, code)
		}
	}
}

func TestImportedTypes(t *testing.T) {
	s := newScratch(t)
	base := s.write("base.x", `
		const LIMIT = 3;
		enum color { RED = 1, BLUE = 2 };
		struct point { int x; color c; opaque tag[3]; };
		struct label { string text<LIMIT>; label *left; label *right; };
		struct item { int n; item *next; };`)
	user := s.write("user.x", `
		struct pair { point a; point b; };
		union shape switch (color c) { case RED: label names<LIMIT>; case BLUE: pair ends; };
		struct all { shape shapes<>; item *items; item first; };`)
	var main, imports strings.Builder
	for i := range 4 {
		basePath := fmt.Sprint("scratch/base", i)
		s.generate(fmt.Sprintf("base%d/x.go", i), rpcgen.Options{Specialize: i&1 != 0}, base)
		o := rpcgen.Options{Specialize: i&2 != 0, Imports: map[string]string{base: basePath}}
		if code := s.generate(fmt.Sprintf("user%d/x.go", i), o, user); strings.Contains(code, "type Point") {
			t.Fatal("an imported type is declared again")
		}
		fmt.Fprintf(&imports, "b%d %q\nu%[1]d \"scratch/user%[1]d\"\n", i, basePath)
		fmt.Fprintf(&main, `roundTrip(new(u%d.All), &u%[1]d.All{
			Shapes: []u%[1]d.Shape{
				{C: b%[1]d.RED, Names: []b%[1]d.Label{{Text: "abc"}}},
				{C: b%[1]d.BLUE, Ends: u%[1]d.Pair{B: b%[1]d.Point{X: 7, C: b%[1]d.RED, Tag: [3]byte{1, 2, 3}}}},
			},
			Items: []b%[1]d.Item{{N: 8}}, First: []b%[1]d.Item{{N: 9}},
		})
		nest(&u%[1]d.Shape{C: b%[1]d.RED, Names: make([]b%[1]d.Label, 1)}, func(s *u%[1]d.Shape) {
			s.Names = []b%[1]d.Label{{Left: &s.Names[0]}}
		})`+"\n", i)
	}
	s.write("main.go", `package main
		import ("errors"; "fmt"; "reflect"; "github.com/oncrpc/oncrpc/xdr"; `+imports.String()+`)
		func roundTrip(out, in any) {
			b, err := xdr.Marshal(in)
			fmt.Printf("%x %v %v %v\n", b, err, xdr.Unmarshal(b, out), reflect.DeepEqual(in, out))
		}
		// nest checks that MaxDepth reaches into the imported type.
		func nest[T any](v *T, deepen func(*T)) {
			const levels = 2 * xdr.DefaultMaxDepth
			for range levels - 1 { deepen(v) }
			_, within := xdr.Options{MaxDepth: levels}.Marshal(v)
			_, beyond := xdr.Options{MaxDepth: levels - 1}.Marshal(v)
			fmt.Println(within, errors.Is(beyond, xdr.ErrDepth))
		}
		func main() {`+main.String()+`}`)
	const wire = "00000002" + "00000001" + "00000001" + "0000000361626300" + "0000000000000000" +
		"00000002" + "000000000000000000000000" + "000000070000000101020300" +
		"000000010000000800000000" + "0000000900000000"
	if got, want := s.goTool(nil, "run", "."), strings.Repeat(wire+" <nil> <nil> true\n<nil> true\n", 4); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestBadOptions(t *testing.T) {
	for want, o := range map[string]rpcgen.Options{
		"not a Go package name": {Package: "p\nfunc init() {}"},
		"not a Go import path":  {Imports: map[string]string{"testdata/fixed.x": `a"b`}},
	} {
		if _, err := rpcgen.Generate(o, "testdata/fixed.x"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Each type of such a chain is small, but inlining all of them takes cubic time.
func TestChainsAreNotInlinedWithoutEnd(t *testing.T) {
	const depth = 200
	spec := "struct t0 { int a; };"
	for i := range depth {
		spec += fmt.Sprintf("struct t%d { t%d link; };", i+1, i)
	}
	code, err := rpcgen.Generate(rpcgen.Options{Specialize: true}, newScratch(t).write("chain.x", spec))
	must(t, err)
	if strings.Contains(string(code), strings.Repeat(".Link", depth/2)) {
		t.Error("the whole chain is inlined")
	}
}
