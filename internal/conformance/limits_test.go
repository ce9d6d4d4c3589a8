package conformance_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/conformance"
	"github.com/oncrpc/oncrpc/xdr"
)

// decodeBoth decodes input from a slice and from a stream, and requires an error
// that wraps want, or if want is nil, a value that encodes as input again.
func decodeBoth(t *testing.T, o xdr.Options, name string, input []byte, want error) {
	t.Helper()
	for _, m := range modes(t, name) {
		v := m.New()
		streamErr := o.NewDecoder(bytes.NewReader(input)).Decode(m.New())
		if err := o.Unmarshal(input, v); !errors.Is(err, want) || !errors.Is(streamErr, want) {
			t.Errorf("%s, %d bytes: got %v, and from a stream %v; want %v", m, len(input), err, streamErr, want)
		} else if want == nil {
			if out, err := o.Marshal(v); err != nil || !bytes.Equal(out, input) {
				t.Errorf("%s, %d bytes: encodes again as %d other bytes, with error %v", m, len(input), len(out), err)
			}
		}
	}
}

// nested returns open n times, then middle, then shut n times.
func nested(t *testing.T, n int, open, middle, shut string) []byte {
	return slices.Concat(bytes.Repeat(unhex(t, open), n), unhex(t, middle), bytes.Repeat(unhex(t, shut), n))
}

func TestListLengthIsNotDepth(t *testing.T) {
	const long = 3 * xdr.DefaultMaxDepth
	o := xdr.Options{}
	decodeBoth(t, o, "IntList", nested(t, 1_000_000, "00000001 00000007", "00000000", ""), nil)
	decodeBoth(t, o, "Groups", nested(t, long, "00000001 00000000 00000001 00000007 00000000", "00000000", ""), nil)
	decodeBoth(t, o, "HopChain", nested(t, long, "00000000 00000007 00000001", "00000000 00000008 00000000", ""), nil)
	decodeBoth(t, o, "Tallies", nested(t, long, "00000001", "00000000", ""), nil)
	decodeBoth(t, o, "FolderBody", append(unhex(t, "00000000"), nested(t, long, "00000001 00000001 00000000 00000000", "00000000", "")...), nil)
	decodeBoth(t, o, "Bushes", append(xdr.AppendUint32(nil, long), make([]byte, 8*long)...), nil)
}

func TestDepthLimit(t *testing.T) {
	for _, test := range []struct{ name, open, middle, shut string }{
		{"LinkFirst", "00000001", "00000000 00000007", "00000007"},
		{"Tree", "00000000 00000007 00000001", "00000000 00000007 00000000", ""},
		{"Bush", "00000000 00000001", "00000000 00000000", ""},
		{"Thicket", "00000001", "00000000", ""},
		{"Ping", "00000007 00000001 00000000 00000001", "00000007 00000000", ""},
		{"FolderBody", "00000000 00000001 00000001", "00000000 00000000", "00000000"},
		{"Expression", "00000001 00000001", "00000001 00000000", ""},
		{"Peano", "00000001", "00000000", ""},
		{"ConsList", "00000001 00000000", "00000000", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			input := func(n int) []byte { return nested(t, n, test.open, test.middle, test.shut) }
			// One turn of a cycle passes through one or two types.
			decodeBoth(t, xdr.Options{}, test.name, input(xdr.DefaultMaxDepth/2-1), nil)
			deep := input(xdr.DefaultMaxDepth + 1)
			decodeBoth(t, xdr.Options{}, test.name, deep, xdr.ErrDepth)
			raised := xdr.Options{MaxDepth: 3 * xdr.DefaultMaxDepth}
			decodeBoth(t, raised, test.name, deep, nil)

			// Both modes and both directions draw the line at one place.
			for n := range 12 {
				o := xdr.Options{MaxDepth: 10}
				refused := o.Unmarshal(input(n), modes(t, test.name)[0].New()) != nil
				for _, m := range modes(t, test.name) {
					v := m.New()
					decodeErr := o.Unmarshal(input(n), v)
					if err := xdr.Unmarshal(input(n), v); err != nil {
						t.Fatal(err)
					}
					_, encodeErr := o.Marshal(v)
					if errors.Is(decodeErr, xdr.ErrDepth) != refused || errors.Is(encodeErr, xdr.ErrDepth) != refused {
						t.Errorf("%s, %d levels: decoding gives %v and encoding %v, want ErrDepth: %v", m, n, decodeErr, encodeErr, refused)
					}
				}
			}
		})
	}
}

func TestCyclicValueIsRefused(t *testing.T) {
	for name, tie := range map[string]func(v reflect.Value){
		// With two ways back, a walk that goes on after a failure never ends.
		"Tree": func(v reflect.Value) {
			v.FieldByName("Left").Set(v.Addr())
			v.FieldByName("Right").Set(v.Addr())
		},
		// What comes before the cycle needs room too.
		"TreePair": func(v reflect.Value) {
			second := v.FieldByName("Second")
			v.FieldByName("First").Set(reflect.New(second.Type()))
			second.FieldByName("Right").Set(second.Addr())
		},
		"Bush": func(v reflect.Value) {
			v.FieldByName("Label").SetString(strings.Repeat("x", 10_000))
			children := v.FieldByName("Children")
			children.Set(reflect.MakeSlice(children.Type(), 2, 2))
			children.Index(0).Set(v)
			children.Index(1).Set(v)
		},
		"Expression": func(v reflect.Value) {
			v.FieldByName("Op").SetInt(1)
			v.FieldByName("Negated").Set(v.Addr())
		},
	} {
		for _, m := range modes(t, name) {
			v := m.New()
			tie(reflect.ValueOf(v).Elem())
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, appendErr := v.AppendXDR(nil)
			_, marshalErr := xdr.Marshal(v)
			runtime.ReadMemStats(&after)
			if n := after.TotalAlloc - before.TotalAlloc; n > 1<<20 {
				t.Errorf("%s: allocated %d bytes", m, n)
			}
			if !errors.Is(appendErr, xdr.ErrDepth) || !errors.Is(marshalErr, xdr.ErrDepth) {
				t.Errorf("%s: AppendXDR gives %v and Marshal %v, want ErrDepth", m, appendErr, marshalErr)
			}
		}
	}
}

func TestMemoryLimit(t *testing.T) {
	zeros := func(count, size int) []byte {
		return append(xdr.AppendUint32(nil, uint32(count)), make([]byte, count*size)...)
	}
	decodeBoth(t, xdr.Options{}, "Lopsideds", zeros(100, 4), nil)
	decodeBoth(t, xdr.Options{}, "Lopsideds", zeros(20_000, 4), xdr.ErrMemory)
	decodeBoth(t, xdr.Options{MaxMemory: 40 << 20}, "Lopsideds", zeros(20_000, 4), nil)
	decodeBoth(t, xdr.Options{}, "Hollows", unhex(t, "ffffffff"), xdr.ErrMemory)

	for name, input := range map[string][]byte{
		"Blob":      zeros(4000, 1),
		"Text":      zeros(4000, 1),
		"Ints":      zeros(1000, 4),
		"Pairs":     zeros(500, 8),
		"Rows":      zeros(200, 4),
		"Texts":     append(xdr.AppendUint32(nil, 20), bytes.Repeat(zeros(200, 1), 20)...),
		"IntList":   nested(t, 1000, "00000001 00000007", "00000000", ""),
		"LinkFirst": nested(t, 400, "00000001", "00000000 00000007", "00000007"),
		"Peano":     nested(t, 200, "00000001", "00000000", ""),
	} {
		decodeBoth(t, xdr.Options{MaxMemory: 2000}, name, input, xdr.ErrMemory)
		decodeBoth(t, xdr.Options{MaxMemory: 8000}, name, input, nil)
	}
}

func TestFalseLengthAllocatesLittle(t *testing.T) {
	var before, after runtime.MemStats
	for _, typ := range ownTypes(t) {
		var inputs [][]byte
		for sample := range typ.Samples(3) {
			// Each word in turn claims two million elements.
			for at := 0; at < min(len(sample.Bytes), 400); at += 4 {
				inputs = append(inputs, xdr.AppendUint32(slices.Clone(sample.Bytes[:at]), 1<<21))
			}
		}
		for _, m := range typ.Modes {
			v := m.New()
			for _, input := range inputs {
				runtime.ReadMemStats(&before)
				err := xdr.Unmarshal(input, v)
				streamErr := xdr.NewDecoder(bytes.NewReader(input)).Decode(v)
				runtime.ReadMemStats(&after)
				if n := after.TotalAlloc - before.TotalAlloc; n > 1<<20 {
					t.Fatalf("%s: %x took %d bytes to give %v, and from a stream %v", m, input, n, err, streamErr)
				}
			}
		}
	}
}

func TestSpecializedEncodingAllocatesAtMostOnce(t *testing.T) {
	if raceEnabled() {
		t.Skip("the race detector adds allocations")
	}
	for _, typ := range ownTypes(t) {
		for sample := range typ.Samples(4) {
			v, size := typ.Modes[1].New(), len(sample.Bytes)
			if err := xdr.Unmarshal(sample.Bytes, v); err != nil {
				t.Fatal(err)
			}
			for _, room := range []int{0, size / 2, max(0, size-1), size} {
				want, buf := float64(min(1, size-room)), make([]byte, 0, room)
				if got := testing.AllocsPerRun(5, func() { _, _ = v.AppendXDR(buf) }); got != want {
					t.Errorf("%s: %v allocations for %d bytes with room for %d, want %v", typ.Modes[1], got, size, room, want)
				}
			}
		}
	}
}

// The State must stay on the stack, and a value with no string has all the
// memory that it needs from the last time.
func TestDecodingAgainAllocatesOnlyForStrings(t *testing.T) {
	if raceEnabled() {
		t.Skip("the race detector adds allocations")
	}
	for _, typ := range ownTypes(t) {
		for sample := range typ.Samples(4) {
			for _, m := range typ.Modes {
				v := m.New()
				got := testing.AllocsPerRun(2, func() {
					if _, err := v.ConsumeXDR(sample.Bytes, nil); err != nil {
						t.Fatal(err)
					}
				})
				if got > 0 && !conformance.HasStrings(v) {
					t.Errorf("%s: %v allocations for %x", m, got, sample.Bytes)
				}
			}
		}
	}
}

// Giving up would show only as a loss of speed.
func TestQuickDecoderTakesGoodInput(t *testing.T) {
	for _, typ := range ownTypes(t) {
		for sample := range typ.Samples(20) {
			s := xdr.Options{}.State(sample.Bytes)
			_, err := typ.Modes[1].New().ConsumeXDR(sample.Bytes, s)
			if _, again := s.Try([]byte{0}); err != nil || !again {
				t.Errorf("%s gave up on %x, with error %v", typ.Modes[1], sample.Bytes, err)
			}
		}
	}
}

func TestErrorsSayWhere(t *testing.T) {
	for _, test := range []struct {
		name, input string
		cause       error
		path        string
		offset      int64
	}{
		{"Pair", "00000001 0000", io.ErrUnexpectedEOF, "B", 4},
		{"Mixed", "00000001 00000000", io.ErrUnexpectedEOF, "H", 4},
		{"Pairs", "00000002 00000001 00000002", io.ErrUnexpectedEOF, "", 0},
		{"TinyInts", "00000004", xdr.ErrBound, "", 0},
		{"Texts", "00000002 00000000 00000009 61626364", io.ErrUnexpectedEOF, "[1]", 8},
		{"Texts", "00000002 00000000 00000001 61000100", xdr.ErrPadding, "[1]", 13},
		{"ByEnum", "00000002 00000004 61626364", xdr.ErrBound, "Name", 4},
		{"ByInt", "00000004 00000002 00000004 61626364", xdr.ErrBound, "Inner.Name", 8},
		{"AllVoid", "00000003", xdr.ErrDiscriminant, "Which", 0},
		{"WordsWithBool", "00000001 00000002", xdr.ErrBool, "Yes", 4},
		{"WordsWithEnum", "00000001 00000003", xdr.ErrEnum, "Tint", 4},
		{"MixedArrays", "00000002 00000001 00000001 00000002 00000003", xdr.ErrEnum, "We[1].Tint", 16},
		{"ManyArms", "00000004 00000004 61626364", xdr.ErrBound, "Name", 4},
		{"Directory", "00000001 00000000 00000001 00000000 00000000 00000001 00000000 00000002 00000000 00000002", xdr.ErrBool, "Entries[1].Attrs.Present", 36},
		{"Tree", "00000000 00000001 00000001 00000001 00000000 00000002 00000005 00000000 00000000", xdr.ErrBool, "Right.Left.Right", 24},
		{"Pair", "00000001 00000002 00", xdr.ErrTrailing, "", 8},
	} {
		for _, m := range modes(t, test.name) {
			err := xdr.Options{Strict: true}.Unmarshal(unhex(t, test.input), m.New())
			var e *xdr.Error
			if !errors.As(err, &e) || !errors.Is(err, test.cause) || e.Path() != test.path || e.Offset != test.offset {
				t.Errorf("%s, %s: got %v\nwant %q at offset %d: %v", m, test.input, err, test.path, test.offset, test.cause)
			}
		}
	}
}
