package xdrjson_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/conformance/wire"
	"github.com/oncrpc/oncrpc/internal/idl"
	"github.com/oncrpc/oncrpc/internal/schema"
	"github.com/oncrpc/oncrpc/internal/xdrjson"
	"github.com/oncrpc/oncrpc/xdr"
)

const source = `
typedef int i32; typedef unsigned u32; typedef hyper i64; typedef unsigned hyper u64;
typedef float f32; typedef double f64; typedef bool flag;
typedef string name<8>; typedef opaque blob<>; typedef opaque three[3];
enum status { FINE = 0, BAD = -1 };
struct item { name label; item *next; };
struct box { status how; item *items; int pair[2]; };
union choice switch (int kind) { case 1: int kind; case 2: void; };
typedef int *maybe; typedef maybe *twice;
struct tree { tree *left; int n; };
struct empty {}; typedef empty empties<>;
`

func compile(source, name string) *xdrjson.Type {
	spec, err := idl.Load(idl.Config{ReadFile: func(string) ([]byte, error) { return []byte(source), nil }}, "test.x")
	if err != nil {
		panic(err)
	}
	c := xdrjson.NewCompiler(spec)
	for _, d := range spec.Defs() {
		if d.Name == name {
			return c.Def(d)
		}
	}
	panic("no type " + name)
}

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

func Example() {
	t := compile(`struct user { string name<>; hyper id; };`, "user")
	wire, _ := xdrjson.Encode(t, []byte(`{"name": "ada", "id": 7}`))
	back, _, _ := new(xdrjson.Decoder).Append(nil, t, wire)
	fmt.Printf("%x\n%s\n", wire, back)
	// Output:
	// 00000003616461000000000000000007
	// {"name":"ada","id":7}
}

func TestMapping(t *testing.T) {
	for _, c := range []struct {
		typ, wire, json string
		also            []string
	}{
		{"i32", "ffffffff", `-1`, []string{`"-1"`, `-1.0`, "\ufeff -1\r\n"}},
		{"u32", "000f4240", `1000000`, []string{`1e6`, `1.0E+6`, `"0xf4240"`}},
		{"i64", "ffe0000000000001", `-9007199254740991`, nil},
		{"i64", "8000000000000000", `"-9223372036854775808"`, []string{`-9223372036854775808`}},
		{"u64", "0020000000000001", `"9007199254740993"`, []string{`9007199254740993`}},
		{"u64", "ffffffffffffffff", `"18446744073709551615"`, nil},
		{"f32", "3dcccccd", `0.1`, nil},
		{"f32", "7fc00000", `"NaN"`, nil},
		{"f32", "7f800001", `"NaN:0x7f800001"`, nil},
		{"f64", "8000000000000000", `-0.0`, nil},
		{"f64", "fff0000000000000", `"-Infinity"`, nil},
		{"name", "00000002 e9410000", `{"hex":"e941"}`, nil},
		{"name", "00000008 1b22c3a9e280ae00", `"\u001b\"é\u202e\u0000"`, nil},
		{"name", "00000003 efbfbd00", "\"\ufffd\"", []string{`"\uFFFD"`}},
		{"blob", "00000002 68690000", `"6869"`, []string{`{"text":"hi"}`, `{"hex":"6869"}`}},
		{"three", "01020300", `"010203"`, nil},
		{"status", "ffffffff", `"BAD"`, []string{`-1`}},
		{"status", "00000009", `9`, nil},
		{"item", "00000000 00000001 00000000 00000000", `[{"label":""},{"label":""}]`, nil},
		{"box", "00000000 00000000 00000001 00000002", `{"how":"FINE","items":[],"pair":[1,2]}`, []string{`{"pair":[1,2],"how":0}`}},
		{"choice", "00000001 00000005", `{"kind":1,"kind_":5}`, nil},
		{"choice", "00000002", `{"kind":2}`, nil},
		{"twice", "00000001 00000000", `[null]`, nil},
		{"twice", "00000000", `null`, nil},
	} {
		typ := compile(source, c.typ)
		if got, rest, err := new(xdrjson.Decoder).Append(nil, typ, unhex(c.wire)); string(got) != c.json || len(rest) > 0 || err != nil {
			t.Errorf("%s %s decodes to %s, %v; want %s", c.typ, c.wire, got, err, c.json)
		}
		for _, text := range append(c.also, c.json) {
			if got, err := xdrjson.Encode(typ, []byte(text)); !bytes.Equal(got, unhex(c.wire)) {
				t.Errorf("%s %s encodes to %x, %v; want %s", c.typ, text, got, err, c.wire)
			}
		}
	}
}

func TestDigits(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for i := range uint64(20_000) {
		for _, n := range []uint64{i, i * 1e4, r.Uint64() >> (i % 64)} {
			if got := xdrjson.AppendUint([]byte("x"), n); string(got) != fmt.Sprint("x", n) {
				t.Fatalf("%d is written as %s", n, got)
			}
		}
	}
}

func TestEncodeErrors(t *testing.T) {
	for _, c := range [][3]string{
		{"box", `{"how":0,"items":[{"label":"123456789"}],"pair":[1,2]}`, "box.items[0].label at offset 27: length out of bounds: 9 is more than 8"},
		{"box", `{"how":0,"pair":[1,2.5]}`, `box.pair[1] at offset 19: "2.5" is not a whole number from -2147483648 to 2147483647`},
		{"box", `{"how":0,"pair":[1]}`, "want exactly 2, have 1"},
		{"box", `{"how":"fine"}`, `"fine" is none of BAD, FINE`},
		{"box", `{"how":0}`, `field "pair" is missing`},
		{"box", `{"how":0,"how":0}`, `field "how" is given twice`},
		{"box", `{"who":0}`, `unknown field "who": the fields are how, items, pair`},
		{"box", `{"how":0,}`, "at offset 9: bad JSON"},
		{"box", `{"how":`, "unexpected EOF"},
		{"choice", `{"kind":3}`, "no union arm for discriminant: 3"},
		{"choice", `{"kind":2,"kind_":1}`, "selects no data"},
		{"item", `[]`, "at least one entry"},
		{"u32", `-1`, "from 0 to 4294967295"},
		{"u64", `18446744073709551616`, "not a whole number"},
		{"i32", `1 2`, "more follows"},
		{"i32", `1,`, "more follows"},
		{"i32", ``, "unexpected EOF"},
		{"f32", `1e39`, "too large"},
		{"f32", `"NaN:0x1"`, "bits of a 32-bit NaN"},
		{"flag", `1`, "want a bool, have a number"},
		{"name", `"\ud800"`, "surrogate"},
		{"name", "\"\xe9\"", "UTF-8"},
		{"blob", `"hello"`, `write text as {"text"`},
		{"blob", `{"hex":"00","length":9}`, `just "hex" or "text"`},
		{"tree", strings.Repeat("[", 1e5), "depth limit"},
	} {
		if _, err := xdrjson.Encode(compile(source, c[0]), []byte(c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s %.60s: %v, want %s", c[0], c[1], err, c[2])
		}
	}
}

func TestDecodeKeepsWhatPrecedesAnError(t *testing.T) {
	for _, c := range [][4]string{
		{"box", "00000000 00000001 00000009", `{"how":"FINE","items":[{}]}`, "box.items[0].label at offset 8: length out of bounds"},
		{"box", "00000000 00000000 00000001 00", `{"how":"FINE","items":[],"pair":[1]}`, "box.pair[1] at offset 12: unexpected EOF"},
		{"blob", "ffffff00 0102", `{"hex":"0102","length":4294967040}`, "at offset 0: unexpected EOF"},
		{"choice", "00000007", `{"kind":7}`, "at offset 0: no union arm for discriminant: 7"},
		{"empties", "ffffffff", `null`, "memory limit"},
	} {
		got, _, err := new(xdrjson.Decoder).Append(nil, compile(source, c[0]), unhex(c[1]))
		if string(got) != c[2] || err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("%s %s: %s, %v; want %s, %s", c[0], c[1], got, err, c[2], c[3])
		}
	}
}

func TestDepthCountsNestingAndNotLength(t *testing.T) {
	repeat := func(s string, n int) []byte { return bytes.Repeat(unhex(s), n) }
	roundTrip(t, compile(source, "item"), append(repeat("00000000 00000001", 3*xdr.DefaultMaxDepth), repeat("00000000", 2)...))
	tree := compile(source, "tree")
	nested := func(n int) []byte { return append(repeat("00000001", n-1), repeat("00000000", n+1)...) }
	text := roundTrip(t, tree, nested(xdr.DefaultMaxDepth))
	_, _, decoding := new(xdrjson.Decoder).Append(nil, tree, nested(xdr.DefaultMaxDepth+1))
	_, encoding := xdrjson.Encode(tree, fmt.Appendf(nil, `{"left":%s,"n":0}`, text))
	if !errors.Is(decoding, xdr.ErrDepth) || !errors.Is(encoding, xdr.ErrDepth) {
		t.Errorf("past the limit: %.100v and %.100v", decoding, encoding)
	}
}

func TestLongArrayIsParsedInLittleMemory(t *testing.T) {
	const elements = 50000
	typ, text := compile(source, "tree"), []byte("["+strings.Repeat("0,", elements)+"0]")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := xdrjson.Encode(typ, text)
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / elements; each > 200 || err == nil || !strings.Contains(err.Error(), "have an array") {
		t.Errorf("%d bytes for each element; %v", each, err)
	}
}

func roundTrip(t *testing.T, typ *xdrjson.Type, b []byte) []byte {
	t.Helper()
	text, _, err := (&xdrjson.Decoder{Text: len(b)%8 == 0}).Append(nil, typ, b)
	if err != nil {
		t.Fatalf("%.200x: %v", b, err)
	}
	if back, err := xdrjson.Encode(typ, text); !bytes.Equal(back, b) {
		t.Fatalf("%.200x became %.500s and then %.200x, %v", b, text, back, err)
	}
	return text
}

// A subject is a type as its file declares it, and as this package takes it.
type subject struct {
	declared *schema.Type
	compiled *xdrjson.Type
}

// subjects returns the types of specifications that use every construct.
func subjects(t testing.TB) (*wire.Sampler, []subject) {
	files, _ := filepath.Glob("../conformance/specs/*.x")
	plain, err := idl.Load(idl.Config{}, files...)
	if err != nil {
		t.Fatal(err)
	}
	lowered, _ := idl.Load(idl.Config{}, files...)
	defs := lowered.Defs()
	c := xdrjson.NewCompiler(lowered)
	var all []subject
	for i, d := range plain.Defs() {
		all = append(all, subject{&schema.Type{Kind: schema.Named, Def: d}, c.Def(defs[i])})
	}
	return wire.NewSampler(plain), all
}

// agrees holds the decoder against the independent judge.
func (s subject) agrees(t *testing.T, b []byte) {
	verdict := wire.Judge(s.declared, b)
	text, rest, err := new(xdrjson.Decoder).Append(nil, s.compiled, b)
	if verdict.Fault == wire.TooBig {
		return
	}
	want := map[wire.Fault]error{wire.Truncated: io.ErrUnexpectedEOF, wire.OverBound: xdr.ErrBound, wire.NoArm: xdr.ErrDiscriminant}[verdict.Fault]
	if !errors.Is(err, want) || !json.Valid(text) {
		t.Fatalf("%s %x: %s, %v; want %v", s.declared.Def.Name, b, text, err, want)
	}
	if err != nil {
		return
	}
	if back, err := xdrjson.Encode(s.compiled, text); !bytes.Equal(back, verdict.Canonical) || len(back)+len(rest) != len(b) {
		t.Fatalf("%s %x became %s and then %x, %v", s.declared.Def.Name, b, text, back, err)
	}
	if _, _, err := (&xdrjson.Decoder{XDR: xdr.Options{Strict: true}}).Append(nil, s.compiled, b); (err != nil) != verdict.Sloppy {
		t.Fatalf("%s %x, strictly: %v", s.declared.Def.Name, b, err)
	}
}

func TestEveryConstruct(t *testing.T) {
	sampler, all := subjects(t)
	r := rand.New(rand.NewPCG(1, 2))
	for _, s := range all {
		for i := range 20 {
			sample, finite := sampler.Sample(r, s.declared)
			if !finite {
				break
			}
			roundTrip(t, s.compiled, sample.Bytes)
			s.agrees(t, sample.Mutate(r))
			if i > 0 {
				continue
			}
			template, err := xdrjson.Template(s.compiled)
			if _, unfit := xdrjson.Encode(s.compiled, template); err != nil || unfit != nil {
				t.Errorf("template of %s: %s, %v, %v", s.declared.Def.Name, template, err, unfit)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	_, all := subjects(f)
	for i := range all {
		f.Add(uint(i), unhex("00000001 00000001 00000002 00000000 00000000"))
	}
	f.Fuzz(func(t *testing.T, i uint, b []byte) { all[i%uint(len(all))].agrees(t, b) })
}

func FuzzEncode(f *testing.F) {
	_, all := subjects(f)
	for i, s := range all {
		if template, _ := xdrjson.Template(s.compiled); len(template) < 1000 {
			f.Add(uint(i), template)
		}
	}
	f.Fuzz(func(t *testing.T, i uint, text []byte) {
		s := all[i%uint(len(all))]
		b, err := xdrjson.Encode(s.compiled, text)
		if err == nil {
			roundTrip(t, s.compiled, b)
		}
		valid, message := json.Valid(bytes.TrimPrefix(text, []byte("\ufeff"))), fmt.Sprint(err)
		if err == nil && !valid || valid && strings.Contains(message, ": bad JSON: ") && !strings.Contains(message, "surrogate") {
			t.Errorf("package json says valid: %t, and the error is %v", valid, err)
		}
	})
}

func TestPrinterIndentsAsPackageJSONDoes(t *testing.T) {
	value := []byte(`{"a":[],"b\\":{"c":[1,{},[2]],"d":"\",:{["}}`)
	var want bytes.Buffer
	if err := json.Indent(&want, append(value, '\n'), "", "  "); err != nil {
		t.Fatal(err)
	}
	for size := range len(value) {
		var got bytes.Buffer
		p := xdrjson.NewPrinter(&got, true)
		for piece := range slices.Chunk(value, size+1) {
			p.Add(piece)
		}
		if err := p.End(); err != nil || got.String() != want.String() {
			t.Fatalf("in pieces of %d: %v\n%s", size+1, err, &got)
		}
	}
	var deep bytes.Buffer
	p := xdrjson.NewPrinter(&deep, true)
	p.Add([]byte(strings.Repeat("[", 1000) + "1,2" + strings.Repeat("]", 1000)))
	if err := p.End(); err != nil || !json.Valid(deep.Bytes()) || deep.Len() > 12_000 {
		t.Errorf("a deep value takes %d bytes: %v", deep.Len(), err)
	}
}

func TestLongStringsKeepTheirCharacters(t *testing.T) {
	want := strings.Repeat("a€\n", 200_000)
	var got string
	if err := json.Unmarshal(xdrjson.AppendString(nil, []byte(want)), &got); err != nil || got != want {
		t.Errorf("%d bytes, want %d: %v", len(got), len(want), err)
	}
}
