package idl

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// In mistakes, a comment ERROR "text" stands just before the place where a
// message with that text is expected. No other message is.
var mistakes = map[string]string{
	"recovery": `
		struct s { int /*ERROR "expected a name, found ';'"*/; int b; /*ERROR "expected a type"*/5 c;
			string d/*ERROR "a bound"*/[4];
			opaque e/*ERROR "a length"*/;
			int f/*ERROR "expected ';'"*/, g;
		};
		/*ERROR "expected const, enum"*/strcut t { int a; int b; };
		enum e { A = /*ERROR "expected a value"*/, B,
			/*ERROR "expected a name"*/int };
		union u switch (int d) { /*ERROR "'case' or 'default'"*/int a; case 1 /*ERROR "expected ':'"*/void; };
		union v /*ERROR "expected 'switch'"*/{ int a; };
		const C = 1/*ERROR "unexpected character '.'"*/.5;
		const D = /*ERROR "quote is not closed"*/"abc;
		;
		typedef /*ERROR "cannot be void"*/void;
		/*ERROR "needs a name"*/struct { int a; };
		enum none /*ERROR "at least one member"*/{};
		program P { version V /*ERROR "at least one procedure"*/{} = 1;
			version W { int F(int, /*ERROR "only argument"*/void) = 1; } = 2; } = 1;
		/*ERROR "found '}'"*/}`,
	"open brace":   `struct s /*ERROR "not closed"*/{ int a;`,
	"open comment": `const A = 1; /*ERROR "comment is not closed"*//* and`,
	"directives": `
		#/*ERROR "has no #if"*/endif
		/*ERROR "unknown directive"*/# a shell comment
		/*ERROR "#error stop here"*/#error stop here
		#/*ERROR "needs a name"*/define 5
		#/*ERROR "needs"*/include
		#include /*ERROR "-I DIR"*/"none.x"
		import /*ERROR "cannot find"*/"none.x";
		#define N 5
		const /*ERROR "'5' (from the macro N)"*/N = 1;
		#if 1 /*ERROR "division by zero"*// 0
		#elif 1 /*ERROR "expected an operator"*/1
		#else
		#/*ERROR "follows #else"*/else
		#endif
		/*ERROR "no #endif"*/#ifdef X`,
	"include cycle": `#include /*ERROR "a.x includes a.x"*/"a.x"`,
	"undefined": `
		struct s { /*ERROR "undefined type t"*/t a[/*ERROR "undefined constant N"*/N]; t b[N]; };
		union u switch (t d) { case /*ERROR "undefined constant K"*/K: void; };
		%#define TYPE int
		%#define TEXT a.b
		typedef /*ERROR "undefined type TYPE"*/TYPE v</*ERROR "undefined constant TEXT"*/TEXT>;`,
	"wrong kind of name": `
		const N = 1; typedef int t;
		struct s { /*ERROR "N is a constant, not a type"*/N a; int b[/*ERROR "t is a type, not a constant"*/t]; };`,
	"declared twice": `
		const A = 1; const /*ERROR "another value at a.x:2:9"*/A = 2;
		typedef int t; typedef hyper /*ERROR "already declared"*/t;
		struct s { int a; int /*ERROR "already declared"*/a; }; enum /*ERROR "already declared"*/s { B, /*ERROR "already declared"*/B };
		union u switch (int d) { case 1: int a; case /*ERROR "already handled"*/A: int /*ERROR "already declared"*/a;
			default: void; /*ERROR "only one default"*/default: void; };
		program P {
			version V { int F(int) = 1; int /*ERROR "already declared"*/F(void) = 2; int G(int) = /*ERROR "same number as F"*/1; } = 1;
			version W { int G(int) = 3; } = /*ERROR "same number as V"*/1;
		} = 1;
		const H = /*ERROR "one value at"*/G;
		%#define TWO 1
		%#define TWO 2
		const I = /*ERROR "one value at"*/TWO;`,
	"values": `
		const A = B; const B = /*ERROR "depends on itself"*/A;
		const C = /*ERROR "malformed number"*/08; const S = "s"; const E = /*ERROR "malformed escape"*/"\q";
		const D = /*ERROR "is a string"*/S + 1; const W = 1 /*ERROR "256 bits"*/<< 256;
		const U = 1U /*ERROR "shift by 32 of an unsigned number of 32 bits"*/<< 32;
		struct s { int a[/*ERROR "length -1 is out of range"*/-1]; int b</*ERROR "out of range"*/0x100000000>; int c</*ERROR "is a string"*/S>; };
		enum e { /*ERROR "out of range"*/F = 0x100000000, G, H = 0x7fffffff, /*ERROR "out of range"*/I };
		union u switch (bool b) { case /*ERROR "neither TRUE nor FALSE"*/2: void; };
		union v switch (/*ERROR "a discriminant must be"*/hyper h) { case 1: void; };
		program P { version V { void N(void) = /*ERROR "out of range"*/-1; } = 1; } = 1;`,
	"cycles": `
		struct /*ERROR "a contains itself"*/a { b b; }; typedef a b[0];
		struct /*ERROR "c contains itself"*/c { u u; c c; }; union u switch (int d) { case 1: c c; };
		typedef p */*ERROR "refers to itself"*/p;
		typedef r /*ERROR "refers to itself"*/q; typedef q r; union w switch (q d) { case 1: void; };`,
	"sizes": `
		typedef opaque most[1 << 26];
		struct /*ERROR "limit of 64 MiB"*/more { most a; int b; }; struct user { more m; };
		typedef most /*ERROR "limit of 64 MiB"*/huge[0xffffffff];
		typedef opaque half[1 << 25]; union /*ERROR "limit of 64 MiB"*/u switch (int d) { case 1: half a; case 2: half b; };
		typedef int none[0]; typedef none /*ERROR "limit of 64 MiB"*/many[0xffffffff];
		program P { version V { void /*ERROR "limit of 64 MiB"*/F(most, most) = 1; } = 1; } = 1;`,
}

var errorMark = regexp.MustCompile(`/\*ERROR "(.*?)"\*/`)

func diagnostics(err error) []diagnostic {
	if e, ok := errors.AsType[*errorList](err); ok {
		return e.list
	}
	return nil
}

func TestMistakes(t *testing.T) {
	for name, src := range mistakes {
		t.Run(name, func(t *testing.T) {
			want := map[int]string{}
			for _, m := range errorMark.FindAllStringSubmatchIndex(src, -1) {
				want[m[1]] = src[m[2]:m[3]]
			}
			_, err := loadText(src)
			last := 0
			for _, d := range diagnostics(err) {
				if text, ok := want[d.pos.Offset]; !ok || !strings.Contains(d.msg, text) || d.pos.Offset < last {
					t.Errorf("unexpected %s: %s\n%s", d.pos, d.msg, d.excerpt)
				}
				delete(want, d.pos.Offset)
				last = d.pos.Offset
			}
			for _, text := range want {
				t.Errorf("missing error %q", text)
			}
		})
	}
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error:\n%.2000v\nwant it to hold:\n%s", err, want)
	}
}

func TestMessages(t *testing.T) {
	long := strings.Repeat("é", 500)
	for src, want := range map[string]string{
		"struct s {\n\tint a\n\tint b\n}\nconst A = 1;": "a.x:2:7: expected ';' after 'a'\n\t\tint a\n\t\t     ^\n" +
			"a.x:3:7: expected ';' after 'b'\n\t\tint b\n\t\t     ^\n" +
			"a.x:4:2: expected ';' after '}'\n\t}\n\t ^",
		"const A =\n":               "a.x:1:10: expected a value, found the end of the file\n\tconst A =\n\t         ^",
		"/*é*/ \x1b[2J\u202e":       "a.x:1:8: unexpected character '\\x1b'\n\t/*é*/ \ufffd[2J\ufffd\n\t      ^",
		"/*" + long + "*/@ " + long: "\t..." + long[:78] + "*/@ " + long[:78] + "...\n\t" + strings.Repeat(" ", 44) + "^",
	} {
		_, err := loadText(src)
		checkError(t, err, want)
	}
}

func TestEveryUndefinedNameIsListed(t *testing.T) {
	_, err := loadText(repeat(3*maxErrors, "typedef t%[1]d_ a%[1]d[N%[1]d_];\n"))
	checkError(t, err, "too many errors")
	for i := range 3 * maxErrors {
		checkError(t, err, fmt.Sprintf(" t%d_", i))
		checkError(t, err, fmt.Sprintf(" N%d_", i))
	}
}

func TestBadConfig(t *testing.T) {
	_, err := Load(Config{Defines: map[string]string{"a-b": "1", "C": "$"}, ReadFile: files{}.read}, "no\nne.x")
	checkError(t, err, "-D a-b: a name has only")
	checkError(t, err, "-D C=$: unexpected character")
	checkError(t, err, "no\ufffdne.x: file does not exist")
	_, err = Load(Config{})
	checkError(t, err, "no input files")
}

// repeat joins n copies of format, giving each its index and the next one.
func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"%.0[3]s", i, i+1, "")
	}
	return b.String()
}

func TestNestingLimit(t *testing.T) {
	for name, source := range map[string]func(n int) string{
		"parentheses": func(n int) string { return "const A = " + repeat(n, "(") + "1" + repeat(n, ")") + ";" },
		"signs":       func(n int) string { return "const A = " + repeat(n, "-") + "1;" },
		"choices":     func(n int) string { return "const A = " + repeat(n, "0?0:") + "1;" },
		"bodies":      func(n int) string { return "typedef " + repeat(n, "struct {") + repeat(n, "} a;") },
		"namespaces":  func(n int) string { return repeat(n, "namespace n {") + repeat(n, "}") },
		"ifs":         func(n int) string { return repeat(n, "#if 1\n") + repeat(n, "#endif\n") },
		"macros":      func(n int) string { return repeat(n, "#define M%d M%d\n") + "typedef int M0;" },
		"constants":   func(n int) string { return "const C0 = 1;" + repeat(n-1, "const C%[2]d = C%[1]d;") },
		"constants used early": func(n int) string {
			return repeat(n-1, "const C%d = C%d;") + fmt.Sprintf("const C%d = 1;", n-1)
		},
		"typedefs": func(n int) string { return "typedef int t0;" + repeat(n-1, "typedef t%d *t%d;") },
		"structs":  func(n int) string { return "struct s0 {};" + repeat(n-1, "struct s%[2]d { s%[1]d a; };") },
		"ring of unions": func(n int) string {
			return repeat(n-1, "union u%d switch (int d) { case 0: u%d a; };") + fmt.Sprintf("typedef u0 u%d;", n-1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := loadText(source(maxNesting)); err != nil {
				t.Errorf("at the limit: %v", err)
			}
			_, err := loadText(source(maxNesting + 1))
			checkError(t, err, "limit of 1000")
		})
	}
}

func TestLongListsAreNotNesting(t *testing.T) {
	const n = 10 * maxNesting
	spec, err := loadText("enum e {" + repeat(n, "M%d,") + "}; const SUM = " + repeat(n, "M%d+") + "0;")
	if err != nil {
		t.Fatal(err)
	}
	if got := describe(spec); !strings.HasSuffix(got, fmt.Sprint("SUM=", n*(n-1)/2)) {
		t.Errorf("got ...%s", got[len(got)-40:])
	}
}

func TestSizeLimits(t *testing.T) {
	name := strings.Repeat("n", maxNameLen)
	for _, tt := range []struct{ src, want string }{
		{repeat(60, "#define M%[1]d M%[2]d M%[2]d\n") + "#define M60\nM0", "macro M0 expands to more than"},
		{"#define M " + name + "\npragma " + repeat(20000, "M ") + ";", "limit of 16 MiB"},
		{"typedef " + repeat(500, "struct {") + repeat(500, "} "+name+";"), "limit of 16 MiB"},
		{`const S = "` + strings.Repeat(name, 100) + `";` + repeat(200, "const A%d = S;"), "limit of 16 MiB"},
		{strings.Repeat(" ", maxInput+1), "limit of 16 MiB"},
		{"#define M " + strings.Repeat("+", maxTokens), "directive has more than the limit of 65536 tokens"},
		{"#define M " + strings.Repeat("1+", 1000) + "\n#if " + strings.Repeat("M ", 100), "directive has more than the limit of 65536 tokens"},
		{"const A = " + strings.Repeat("1+", maxTokens/2) + "1;", "expression has more than the limit of 65536 tokens"},
		{"%#define A " + strings.Repeat("1+", maxTokens) + "1\nconst B = A;", "undefined constant A"},
		{"#define P(x) x##x##x\nconst P(" + name + ") = 1;", ":7: name or number is longer than the limit"},
		{"const " + name + "n = 1;", "limit of 1000 characters"},
		{"const A = 0x1" + strings.Repeat("0", 64) + ";", "256 bits"},
		{"struct s0 {};" + repeat(40, "struct s%[2]d { s%[1]d a; s%[1]d b; };"), "limit of 64 MiB"},
	} {
		_, err := loadText(tt.src)
		checkError(t, err, tt.want)
	}
}

func TestIncludeFromFileSystem(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		name = filepath.Join(dir, name)
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return name
	}
	if err := os.Truncate(write("huge.x", ""), 4*maxInput); err != nil {
		t.Fatal(err)
	}
	write("b.x", `#include "a.x"`)
	for target, want := range map[string]string{"huge.x": "limit of 16 MiB", ".": "not a regular file", "b.x": "include cycle"} {
		_, err := Load(Config{}, write("a.x", `#include "`+target+`"`))
		checkError(t, err, want)
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, n := range []int{100, 1000, 10000} {
		src := repeat(n, `/* About it. */
			const N%[1]d = %[1]d; enum e%[1]d { A%[1]d, B%[1]d };
			struct s%[1]d { int a; /* beside */ opaque b<N%[1]d>; u%[1]d *c; };
			union u%[1]d switch (e%[1]d d) { case A%[1]d: s%[1]d a; default: void; };`)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(src)))
			for b.Loop() {
				if _, err := loadText(src); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
