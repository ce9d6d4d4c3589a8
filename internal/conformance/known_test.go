package conformance_test

import (
	"bytes"
	"math"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/conformance"
	g "github.com/oncrpc/oncrpc/internal/conformance/generic"
	"github.com/oncrpc/oncrpc/xdr"
)

// known holds the values of testdata/known.c, in the same order. A round trip
// would not notice a mistake that the encoder and the decoder share.
var known = []conformance.Value{
	&g.Scalars{I: -2, U: 4000000000, H: -5000000000, Uh: 0xfedcba9876543210, F: 1.5, D: -0.1, Yes: true, Tint: g.BLUE, Edge: math.MinInt32},
	&g.CScalars{
		C: 100, Uc: 200, S: -300, Us: 60000, L: -70000, Ul: 3000000000, Bare: 7, Named: 8, Wide: -9, Uwide: 10,
		Letters: [3]int32{'x', 'd', 'r'}, Shorts: []int32{-1, 2}, Object: []byte("no"), Key: [8]byte([]byte("8 bytes!")),
	},
	new(g.ELEVENTH),
	&g.Padded{
		One: [1]byte{'a'}, Two: [2]byte([]byte("bc")), Three: [3]byte([]byte("def")), Four: [4]byte([]byte("ghij")),
		Five: [5]byte([]byte("klmno")), LongOdd: [131]byte{0: 1, 130: 2}, After: 3,
	},
	&g.ByteStrings{Name: "caf\xe9", Data: []byte{0, 1, 2}, Between: 5, Bounded: "seventeen letters", Small: []byte("12345"), Named: "n", After: -1},
	&g.Attributes{
		Kind: g.GREEN, Mode: 0o644, Size: 1 << 40, Hidden: true, Id: g.Handle([]byte("handle 1")),
		Times: [3]g.Pair{{A: 1, B: 2}, {A: 3, B: 4}, {A: 5, B: 6}}, Extent: g.Mixed{I: 7, H: 8},
	},
	&g.Matrix{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}},
	&g.FixedHypers{Misalign: 1, N1: [1]int64{2}, N3: [3]int64{3, 4, 5}, N33: [33]int64{0: 1 << 32, 32: -6}},
	&g.NumberArrays{
		I: []int32{-1, 2, -3, 4, -5, 6, -7, 8, -9}, U: []uint32{0x01020304}, H: []int64{1, -2, 3 << 32, 4, 5},
		Uh: []uint64{0x0102030405060708}, F: []float32{0.25, -8}, D: []float64{1e100, -2.5}, B: []bool{true, false},
		C: []g.Color{g.BLUE, g.RED}, Named: []g.ThirdInt{11}, Flags: []g.OneBool{false, true},
	},
	&g.UniformArrays{
		P: []g.Pair{{A: 1, B: 2}, {A: 3, B: 4}}, W: []g.Words{{I: -5, U: 6, F: 7.5}}, L: []g.Longs{{H: -8, D: 9.5, U: 10}},
		S: []g.Single{{Only: 11}}, T: []g.Triple{{12, 13, 14}},
		N: []g.NestedWords{{P: g.Pair{A: 15, B: 16}, N: 17, Three: [3]int32{18, 19, 20}, W: g.Words{I: 21, U: 22, F: 23}}},
	},
	&g.MixedArrays{
		We: []g.WordsWithEnum{{I: 1, Tint: g.GREEN}}, Wb: []g.WordsWithBool{{I: 2, Yes: true}},
		Wo: []g.WordsWithBytes{{I: 3, Raw: [4]byte([]byte("abcd"))}}, M: []g.Mixed{{I: 4, H: 5}, {I: 6, H: 7}},
		Md: []g.MixedDense{{A: 8, B: 9, H: 10}}, Mt: []g.MixedTail{{D: 11.5, F: 12.5}},
	},
	&g.Optionals{
		I: new(int32(0)), T: new(g.Text("there")), P: &g.Pair{A: 1, B: 2}, Named: new(int32(3)),
		Twice: new((*g.Pair)(nil)), Two: [2]*g.Pair{nil, {A: 4, B: 5}}, Many: g.MaybeInts{new(int32(6)), nil},
	},

	&g.ByEnum{Tint: g.GREEN, Name: "abc"},
	&g.ByBool{},
	&g.ByInt{Which: -1, Stacked: g.Pair{A: 1, B: 2}},
	&g.ByInt{Which: 99, Other: "default"},
	&g.ByUnsigned{Which: math.MaxUint32, Top: 2},
	new(g.NewManyArmsNumbers([]float64{1.5, -3})),

	&g.Directory{Entries: []g.Entry{{Id: 1, Name: "one"}, {Id: 2, Name: "two"}}, Eof: true},
	&g.Groups{{Name: "odd", Members: g.IntList{{Value: 1}, {Value: 3}}}, {Name: "none"}},
	&g.Route{First: g.HopChain{{Address: 1}, {Address: 2}}, Alternatives: []g.HopChain{{{Address: 3}}}, Detour: []g.Hop{{Address: 4}}, After: 5},
	&g.LonelyChain_2{{Word: "a"}, {Word: "b"}},
	&g.Tree{Left: &g.Tree{Value: 1}, Value: 2, Right: &g.Tree{Left: &g.Tree{Value: 3}, Value: 4}},
}

func TestValuesMeanWhatTheyDoInC(t *testing.T) {
	program, err := buildC(ownC(t), "known")
	if err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command(program).Output()
	lines := strings.Split(strings.TrimSpace(string(out)), "\n")
	if err != nil || len(lines) != len(known) {
		t.Fatalf("C printed %d of %d values: %v", len(lines), len(known), err)
	}
	for i, want := range known {
		cName, encoding, _ := strings.Cut(lines[i], " ")
		fromC := unhex(t, encoding)
		for _, m := range modes(t, reflect.TypeOf(want).Elem().Name()) {
			got := m.New()
			if err := xdr.Unmarshal(fromC, got); err != nil || conformance.Dump(got) != conformance.Dump(want) {
				t.Errorf("C's %s is the %s %+v, want %+v; error: %v", cName, m, got, want, err)
			}
			if out, err := xdr.Marshal(got); err != nil || !bytes.Equal(out, fromC) {
				t.Errorf("%s encodes as %x, and C's %s as %x; error: %v", m, out, cName, fromC, err)
			}
		}
	}
}
