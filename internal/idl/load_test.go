package idl

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/schema"
)

func ExampleLoad() {
	_, err := Load(Config{ReadFile: func(string) ([]byte, error) {
		return []byte("typedef opaque id[ID_SIZE];\n"), nil
	}}, "id.x")
	fmt.Println(err)
	// Output:
	// id.x:1:19: undefined constant ID_SIZE
	// 	typedef opaque id[ID_SIZE];
	// 	                  ^
	// undefined constants: ID_SIZE
	// 	supply each with -D NAME=VALUE, or name one more .x file that declares them
}

var constructs = []struct{ name, src, want string }{
	{"empty", "/* nothing */", ""},
	{"scalars", "struct s { int a; unsigned int b; hyper c; unsigned hyper d; float e; double f; quadruple g; bool h; void; };",
		"s {a i32, b u32, c i64, d u64, e f32, f f64, g f128, h bool}"},
	{"C integers", "struct s { char a; unsigned char b; short int c; unsigned short d; long e; unsigned long int f; unsigned g; hyper int h; unsigned long long i; signed char j[2]; };",
		"s {a i32/8, b u32/8, c i32/16, d u32/16, e i32/32, f u32/32, g u32, h i64, i u64, j i32/8[2]}"},
	{"containers", "const N = 3; struct s { opaque a[N]; opaque b<N>; opaque c<>; string d<4>; string e<>; int f[0]; int g<N>; int h<>; s *i; };",
		"N=3; s {a opaque[N=3], b opaque<N=3>, c opaque<>, d string<4>, e string<>, f i32[0], g i32<N=3>, h i32<>, i *s}"},
	{"words as names", "struct program { int string; int version; int default; int type; }; typedef program package;",
		"program {string i32, version i32, default i32, type i32}; package program"},
	{"numbers", "const A = 0x1F; const B = 017; const C = -5; const D = 0xffffffffffffffffff; const E = 10UL; const F = 'a'; const G = A; const H = 0;",
		"A=0x1f; B=017; C=-5; D=0xffffffffffffffffff; E=10; F=97; G=0x1f; H=0"},
	{"expressions", "const A = 1 + 2 * 3 - 4; const B = (1 << 4 | 1) & ~1 ^ 2; const C = -7 / 2; const D = -7 % 2; const E = 0 && 1 / 0; const F = 2 >= 2 ? 8 >> 1 : 1 / 0; const G = (1 < 1) + (1 <= 1) + (1 != 2) + (1 == 2) + (2 > 1) + !0; typedef int t<1 << A>;",
		"A=3; B=18; C=-3; D=-1; E=0; F=4; G=4; t i32<8>"},
	{"unsigned numbers", "const A = ~0U; const B = -1u; const C = ~0ULL; const D = ~0U << 4; const E = -1 < 0U; const F = 1U - 2; const G = 1U - 4294967298; const H = ~0U >> 28; const I = -(1U < 2U); const J = ~0; typedef opaque t<~0U - 1>;",
		"A=4294967295; B=4294967295; C=18446744073709551615; D=4294967280; E=0; F=4294967295; G=-4294967297; H=15; I=-1; J=-1; t opaque<4294967294>"},
	{"strings", `const A = "/* a\"b\0\x41\101\n"; const B = A;`, `A="/* a\"b\x00AA\n"; B="/* a\"b\x00AA\n"`},
	{"enums", "enum e { A, B, C = -3, D, E = B, F, G = 0x80000000, };", "e enum{A=0 B=1 C=-3 D=-2 E=1 F=2 G=-2147483648}"},
	{"use before definition", "struct s { t a[N]; }; typedef int t; const N = M; enum e { M = 2 };", "s {a t[N=2]}; t i32; N=2; e enum{M=2}"},
	{"tags", "struct s; typedef struct s s; struct s { struct s *next; enum e e; union u *u; }; enum e { A }; union u switch (enum e e) { default: void; };",
		"s {next *s, e e, u *u}; e enum{A=0}; u (e e){:void}"},
	{"repeats", "typedef unsigned t; typedef u_int t; const A = 1; const A = 0x1; struct s { int a; }; struct s { int a; }; const B = 0; enum e { B };",
		"t u32; A=1; s {a i32}; e enum{B=0}"},
	{"stacked and foreign labels", "enum e { A, B }; enum f { C = 5 }; typedef e d; union u switch (d x) { case A: case B: int x; case C: void; };",
		"e enum{A=0 B=1}; f enum{C=5}; d e; u (x d){A=0,B=1:x i32 | C=5:void}"},
	{"default first", "union u switch (int d) { case 1: default: int a; case 2: void; };", "u (d i32){2:void | :a i32}"},
	{"labels of the other sign", "const M = 0xfffffffe; union u switch (int d) { case M: void; }; union v switch (unsigned d) { case -2: void; };",
		"M=0xfffffffe; u (d i32){-2:void}; v (d u32){4294967294:void}"},
	{"TRUE", "union u switch (bool b) { case TRUE: int a; case FALSE: void; };", "u (b bool){1:a i32 | 0:void}"},
	{"own TRUE", "const TRUE = 1; union u switch (bool b) { case TRUE: void; };", "TRUE=1; u (b bool){TRUE=1:void}"},
	{"anonymous", "struct a { struct { union switch (enum { X } k) { case X: struct { int n; } v<>; } u; } b; }; typedef struct { int n; } c; typedef enum { Y } *d;",
		"a {b a_b}; a_b {u a_b_u}; a_b_u (k a_b_u_k){X=0:v a_b_u_v<>}; a_b_u_k enum{X=0}; a_b_u_v {n i32}; c {n i32}; d *d_elem; d_elem enum{Y=0}"},
	{"typedef with a tag", "typedef struct a { int n; } a; typedef struct b { a n; } *c;", "a {n i32}; b {n a}; c *b"},
	{"recursion", "typedef n *l; struct n { l next; n kids<>; u v; }; union u switch (int d) { case 0: n a; case 1: u b[2]; default: void; };",
		"l *n; n {next l, kids n<>, v u}; u (d i32){0:a n | 1:b u[2] | :void}"},
	{"predeclared", "struct s { u_char a; uint64_t b; rpcprog_t c; bool_t d; utf8string e; netobj f; netobj g; string h<MAXNETNAMELEN>; struct netbuf i; };",
		"s {a u32/8, b u64, c u32, d bool, e string<>, f netobj, g netobj, h string<MAXNETNAMELEN=255>, i netbuf}; netobj opaque<1024>; MAXNETNAMELEN=255; netbuf {maxlen u32, buf opaque<>}"},
	{"shadowed", "typedef hyper u_int; typedef int netobj; enum bool { FALSE, TRUE }; struct s { u_int a; netobj b; bool c; };",
		"u_int i64; netobj i32; bool enum{FALSE=0 TRUE=1}; s {a u_int, b netobj, c bool}"},
	{"programs", `const LAST = G;
		program P {
			version V1 { void F(void) = 0; string G(string, string<>, string s<4>) = 7; } = 1;
			version V2 { int *F() = 1; string<> G(int a, unsigned, opaque<>) = G; struct { int n; } H(enum { X }) = 2; } = 2;
		} = 0x20000000;`,
		"LAST=7; P=536870912{V1=1{F=0()void G=7(string<>, string<>, s string<4>)string<>} V2=2{F=1()*i32 G=7(a i32, u32, opaque<>)string<> H=2(H_arg)H_result}}; H_arg enum{X=0}; H_result {n i32}"},
	{"C lines", "%/* it's open\nenum e {\n  % \"\n A,\n%#define X \\\n  not XDR\n%#if 0\n B\n%#endif\n};\n/*\n% */ const C = 5 % 3;", "e enum{A=0 B=1}; C=2"},
	{"C constants", "%#define A 4 /* more\n% */\n%# define B (A+1)\n%#define C 9\n%#define UNUSED 1\n%#define \"\n%#define F(x) x\nconst C = 2; struct s { int a[B]; int b[C]; };",
		"C=2; s {a i32[B=5], b i32[C=2]}; B=5; A=4"},
	{"macros", "#define N 2\n#define SUM N + 1\n#define T unsigned \\\n hyper\n#define self self\n#define NONE\nstruct s { T self[N]; NONE int linux[SUM * 2]; int c<SUM>; };",
		"s {self u64[N=2], linux i32[4], c i32<SUM=3>}; N=2; SUM=3"},
	{"faulty macros that are not used", "#define F(a b\n#define G(args...) args\nconst A = 1;", "A=1"},
	{"macro defined again", "#define N 1\ntypedef int a[N];\n#undef N\n#define N 2\ntypedef int b[N];", "a i32[N=1]; b i32[2]; N=1"},
	{"conditionals", `
		#define V 3
		#if V < 2 || defined(X)
		it's not XDR
		# if 1
		#  error no
		# else
		#  bogus
		# endif
		#elif defined V && !UNSET && RPC_HDR
		const A = 1;
		#elif 1 / 0
		#else
		const A = 2;
		#endif V
		#ifndef V
		const B = 1;
		#else /* V */
		const B = 2;
		#endif
		#ifdef RPC_XDR
		const C = 1;
		#endif
		#pragma ident "x"
		# 12 "a.x"
		#`, "A=1; B=2"},
	{"other generators", "pragma header x;\npragma pages s a;\nnamespace n { namespace m { // why\n typedef int t; }; struct s { m::t a; };; }", "t i32; s {a t}"},
	{"pasted spaces", "const\u00a0A =\u200b 1;\f\n\x1a", "A=1"},
}

func TestConstructs(t *testing.T) {
	for _, tt := range constructs {
		t.Run(tt.name, func(t *testing.T) {
			spec, err := loadText(tt.src)
			checkSpec(t, spec, err, tt.want)
		})
	}
}

func checkSpec(t *testing.T, spec *schema.Spec, err error, want string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	verify(t, spec)
	if got := describe(spec); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSeveralFiles(t *testing.T) {
	fsys := files{
		"d/types.x":  "#define N 2\ntypedef int t[N];",
		"d/a.x":      "#include \"types.x\"\n#include \"./types.x\"\n#define A_ONLY 4\ntypedef t a<N>;",
		"d/b.x":      "#include \"types.x\"\n#ifndef A_ONLY\ntypedef t b<N>;\n#endif",
		"angle.x":    "#include <types.x>",
		"sibling.x":  "typedef t s<A_ONLY>;",
		"fields.x":   "int a;",
		"inside.x":   "#define F \"fields.x\"\nstruct s {\n#include F\n};",
		"guard1.x":   "#ifndef G\n#define G\n#include \"guard2.x\"\nconst A = 1;\n#endif",
		"guard2.x":   "#pragma once\n#include \"guard1.x\"\n#include \"guard2.x\"\nconst B = 2;",
		"p/base.x":   "package \"x/base\"; import \"x/top.x\"; const A = 1;",
		"p/top.x":    "package \"x/top\"; import \"x/y/base.x\"; const B = A;",
		"q/user.x":   "package \"x/user\"; import \"x/y/lib.x\"; const B = A;",
		"r/lib.x":    "package \"x/lib\"; const A = 1;",
		"supplied.x": "#if FLAG\nstruct s { uid a[LEN]; };\n#endif",
	}
	for _, tt := range []struct{ inputs, include, want, pkg string }{
		{inputs: "d/a.x d/types.x d/../d/a.x", want: "t i32[N=2]; a t<N=2>; N=2"},
		{inputs: "d/types.x d/a.x d/b.x", want: "t i32[N=2]; a t<N=2>; b t<N=2>; N=2"},
		{inputs: "angle.x", include: "none d", want: "t i32[N=2]; N=2"},
		{inputs: "sibling.x d/a.x", want: "s t<A_ONLY=4>; t i32[N=2]; a t<N=2>; A_ONLY=4; N=2"},
		{inputs: "inside.x", want: "s {a i32}"},
		{inputs: "guard1.x", want: "B=2; A=1"},
		{inputs: "p/top.x", want: "A=1; B=1", pkg: "top"},
		{inputs: "r/lib.x q/user.x", want: "A=1; B=1", pkg: "user"},
		{inputs: "q/user.x", include: "r", want: "A=1; B=1", pkg: "user"},
		{inputs: "supplied.x", want: "s {a u32[LEN=16]}; LEN=0x10"},
	} {
		t.Run(tt.inputs, func(t *testing.T) {
			spec, err := Load(Config{
				Defines:     map[string]string{"FLAG": "1", "LEN": "0x10", "uid": "u_int"},
				IncludeDirs: strings.Fields(tt.include),
				ReadFile:    fsys.read,
			}, strings.Fields(tt.inputs)...)
			checkSpec(t, spec, err, tt.want)
			if spec.Package != tt.pkg {
				t.Errorf("package %q, want %q", spec.Package, tt.pkg)
			}
		})
	}
}

const commented = `/* Copyright 2026 nobody. */
const bare = 1;

/* Not about what follows. */

const loose = 2;
/*****************
 * Caf` + "\u00e9" + ` size.   *
 *
 * Two paragraphs.
 *****************/
const boxed = 3;
// One,
// two.
const both = 4; /**< Beside. */
/* A macro. */
#define MACRO 1
struct s { /* A struct. */
	int first[MACRO];	/* Starts here */
				/* and goes on. */
	/* Above. */
	int second;
	int third;
	/* Dangling. */
};
/* An enum. */
typedef enum e {
	A, // After the comma.
	B = 2 /* Before it. */,
	C /* Last. */
} e;
union u switch (int d) {
/* On the label. */
case 1: int one;
case 2:
	/* On the field. */
	int two;
};
/* A program. */
program P {
	/* A version. */
	version V {
		/* A procedure. */
		void
		F(void) = 1;
		void G(void) = 2; /* Another. */
	} = 1;
} = 1;
`

func TestComments(t *testing.T) {
	spec, err := loadText(commented)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	add := func(id schema.Ident) {
		if id.Doc != "" {
			got[id.Name] = id.Doc
		}
	}
	for _, d := range spec.Decls {
		add(*d.Declared())
		switch d := d.(type) {
		case *schema.Def:
			for _, f := range d.Type.Fields {
				add(f.Ident)
			}
			for _, m := range d.Type.Members {
				add(m.Ident)
			}
			for _, a := range d.Type.Arms {
				add(a.Ident)
			}
		case *schema.Program:
			add(d.Versions[0].Ident)
			for _, p := range d.Versions[0].Procs {
				add(p.Ident)
			}
		}
	}
	want := map[string]string{
		"boxed": "Café size.\n\nTwo paragraphs.", "both": "One,\ntwo.\n\nBeside.", "MACRO": "A macro.",
		"s": "A struct.", "first": "Starts here\nand goes on.", "second": "Above.",
		"e": "An enum.", "A": "After the comma.", "B": "Before it.", "C": "Last.",
		"one": "On the label.", "two": "On the field.",
		"P": "A program.", "V": "A version.", "F": "A procedure.", "G": "Another.",
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestWaysToSaveAFile(t *testing.T) {
	want, err := loadText(commented)
	if err != nil {
		t.Fatal(err)
	}
	for name, src := range map[string]string{
		"CRLF":             strings.ReplaceAll(commented, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(commented, "\n", "\r"),
		"BOM":              "\ufeff" + commented,
		"no final newline": strings.TrimSpace(commented),
		"Latin-1":          strings.ReplaceAll(commented, "é", "\xe9"),
	} {
		if got, err := loadText(src); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives another Spec (error %v)", name, err)
		}
	}
	for _, src := range []string{"\xff\xfec\x00", "\xfe\xff\x00c", "c\x00o\x00", "\x00c\x00o"} {
		_, err := loadText(src)
		checkError(t, err, "a.x: file is UTF-16")
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(commented)
	for _, tt := range constructs {
		f.Add(tt.src)
	}
	for _, tt := range macroUses {
		f.Add(tt.src)
	}
	for _, src := range mistakes {
		f.Add(src)
	}
	f.Fuzz(func(t *testing.T, src string) {
		spec, err := loadText(src)
		if err == nil {
			verify(t, spec)
			return
		}
		for line := range strings.SplitSeq(err.Error(), "\n") {
			if printable(line) != line {
				t.Errorf("unprintable message %q", line)
			}
		}
		for _, d := range diagnostics(err) {
			if !d.pos.IsValid() && !strings.HasPrefix(d.msg, "a.x: ") {
				t.Errorf("message with no place: %s", d.msg)
			}
		}
	})
}
