package idl

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/peer"
)

var macroUses = []struct{ name, src, want string }{
	{"expression", "#define MAX(a, b) ((a) > (b) ? (a) : (b))\nconst A = MAX(MAX(1, 5), (2 + 1));", "A=5"},
	{"declarations", "#define LIST(t, n) struct t##_list { t items<n>; }\nLIST(int,\n 4); LIST(bool, );", "int_list {items i32<4>}; bool_list {items bool<>}"},
	{"no arguments", "#define F() 3\nconst F = F ( );", "F=3"},
	{"space before the parenthesis", "#define F (3)\nconst A = F + 1;", "A=4"},
	{"pasted before expanding", "#define N 1\n#define CAT(a, b) a ## b\n#define JOIN(a, b) CAT(a, b)\nconst CAT(A, N) = JOIN(N, N); const JOIN(B, N) = CAT(, N);", "AN=11; B1=1"},
	{"empty operands", "#define C(a, b, c) 1 a##b##c\nconst A = C(, , ); const B = C(, +, ) 2; const D = C(<, , <) 3;", "A=1; B=3; D=8"},
	{"quoted", "#define S(x) #x\n#define N 1\nconst A = S( N+1   \"b\\n\" ); const B = S();", `A="N+1 \"b\\n\""; B=""`},
	{"quoted after expanding", "#define S(x) #x\n#define X(x) S(x)\n#define N 1\n#define D(a, b) a-b + a##b\nconst A = X(N-N N); const B = X((D( 2 , 3 )));", `A="1-1 1"; B="(2-3 + 23)"`},
	{"comma before no arguments", "#define E(name, ...) enum name { name##_0, ## __VA_ARGS__, name##_1 }\nE(a); E(b, X, Y);", "a enum{a_0=0 a_1=1}; b enum{b_0=0 X=1 Y=2 b_1=3}"},
	{"named variadic", "#define E(name, members...) enum name { members }\nE(a, X, Y);", "a enum{X=0 Y=1}"},
	{"variadic", "#define E(name, ...) enum name { FIRST_##name, __VA_ARGS__ }\nE(a, X, Y = (4)); E(b);", "a enum{FIRST_a=0 X=1 Y=4}; b enum{FIRST_b=0}"},
	{"not inside itself", "#define ID(x) x\nconst N = 1;\n#define N N + 1\nconst A = ID(ID(N));", "N=1; A=2"},
	{"arguments after the replacement", "#define TWICE(x) 2 * x\n#define G TWICE\ntypedef int a[G(1)]; typedef int b[G(2)];", "a i32[2]; b i32[4]"},
	{"condition", "#define AT_LEAST(v) (3 >= v)\n#if AT_LEAST(2) && defined(AT_LEAST) && !AT_LEAST(4)\nconst A = 1;\n#endif", "A=1"},
	{"name at the end", "#define F(x) x\n#define G F\ntypedef int G; typedef F t;", "F i32; t F"},
}

func TestMacroParameters(t *testing.T) {
	for _, tt := range macroUses {
		t.Run(tt.name, func(t *testing.T) {
			spec, err := loadText(tt.src)
			checkSpec(t, spec, err, tt.want)
		})
	}
}

// TestMacrosAgreeWithCpp checks the expectations above against C's preprocessor.
func TestMacrosAgreeWithCpp(t *testing.T) {
	cpp := peer.Program(t, "cpp", "cpp")
	for _, tt := range macroUses {
		cmd := exec.CommandContext(t.Context(), cpp, "-P")
		cmd.Stdin = strings.NewReader(tt.src)
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%s: %v", tt.name, err)
		}
		spec, err := loadText(string(out))
		checkSpec(t, spec, err, tt.want)
	}
}

func TestMacroKeepsNameAndComment(t *testing.T) {
	spec, err := loadText("#define WORDS(n) (4 * n)\n#define SIZE WORDS(2)\n#define F(x) int x\nstruct s { opaque a[SIZE];\nF(b); /* Why. */\n};")
	checkSpec(t, spec, err, "s {a opaque[SIZE=8], b i32}; SIZE=8")
	if doc := spec.Defs()[0].Type.Fields[1].Doc; doc != "Why." {
		t.Errorf("the comment is %q", doc)
	}
}

func TestMacroMistakes(t *testing.T) {
	nested := func(n int) string { return "const A = " + strings.Repeat("F(", n) + "1" + strings.Repeat(")", n) + ";" }
	for _, tt := range []struct{ src, want string }{
		{"#define F(a, b) a\nconst A = F(1);", ":2:11: macro F needs 2 in its list of arguments, and has 1"},
		{"#define F() 1\nconst A = F(1);", "needs 0"},
		{"#define F(a) a\nconst A = F(1;", ":2:11: the arguments of macro F have no closing ')'"},
		{"#define F(a) a\n#if F(\n#endif", "no closing"},
		{"#define F(a, a) a\nconst A = F(1, 2);", ":1:9: macro F: its parameters must be different names"},
		{"#define F(a,) a\nconst A = F(1);", "different names"},
		{"#define F(a) a ##\nconst A = F(1);", "a token on each side"},
		{"#define F(a) a ## +\nconst A = F(1);", "no single token of '1' and '+'"},
		{"#define F(a) a + a\n" + nested(40), "limit of 65536 tokens"},
		{"#define F(a) a\n" + nested(100000), "limit of 65536 tokens"},
		{"#define C(a) a ## a\n#define F(a) C(a)\n" + nested(40), "limit of 1000 characters"},
		{"#define S(a) #a\n#define F(a) S(a)\n" + nested(40), "limit of 16 MiB"},
	} {
		if _, err := loadText(tt.src); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.60q: got %.200v, want %s", tt.src, err, tt.want)
		}
	}
}
