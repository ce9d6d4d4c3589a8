package xdr_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"testing"

	"github.com/oncrpc/oncrpc/xdr"
)

func TestRFCExample(t *testing.T) { roundTrip(t, sillyprog, sillyprogWire) }

// layouts checks a pair of primitives on values and their encodings.
func layouts[T comparable](t *testing.T, app func([]byte, T) []byte, consume func([]byte, *xdr.State, *T) ([]byte, error), cases map[T]string) {
	t.Helper()
	for v, text := range cases {
		want := wire(text)
		if got := app(bytes.Repeat([]byte{0xff}, 32)[:0], v); !bytes.Equal(got, want) {
			t.Errorf("%T %#[1]v: got %x, want %x", v, got, want)
		}
		var got T
		for _, s := range []*xdr.State{nil, {}, xdr.Options{Strict: true}.State(want)} {
			if rest, err := consume(wire(text+" 99"), s, &got); err != nil || got != v || !bytes.Equal(rest, wire("99")) {
				t.Errorf("%x: got %#v, rest %x, %v", want, got, rest, err)
			}
			for n := range want {
				if rest, err := consume(want[:n], s, &got); !errors.Is(err, io.ErrUnexpectedEOF) || len(rest) != n {
					t.Errorf("%x cut to %d: rest %x, %v", want, n, rest, err)
				}
			}
		}
	}
}

func TestNumberLayouts(t *testing.T) {
	layouts(t, xdr.AppendInt32, xdr.ConsumeInt32, map[int32]string{0: "0", 0x01020304: "01020304", -1: "ffffffff", math.MinInt32: "80000000"})
	layouts(t, xdr.AppendUint32, xdr.ConsumeUint32, map[uint32]string{1: "1", math.MaxUint32: "ffffffff"})
	layouts(t, xdr.AppendInt64, xdr.ConsumeInt64, map[int64]string{0x0102030405060708: "01020304 05060708", math.MinInt64: "80000000 0"})
	layouts(t, xdr.AppendUint64, xdr.ConsumeUint64, map[uint64]string{1: "0 1", math.MaxUint64: "ffffffff ffffffff"})
	layouts(t, xdr.AppendBool, xdr.ConsumeBool, map[bool]string{false: "0", true: "1"})
	layouts(t, xdr.AppendFloat32, xdr.ConsumeFloat32, map[float32]string{
		1: "3f800000", -2: "c0000000", float32(math.Copysign(0, -1)): "80000000", float32(math.Inf(1)): "7f800000", math.SmallestNonzeroFloat32: "1",
	})
	layouts(t, xdr.AppendFloat64, xdr.ConsumeFloat64, map[float64]string{
		1: "3ff00000 0", math.Pi: "400921fb 54442d18", math.Inf(-1): "fff00000 0", math.SmallestNonzeroFloat64: "0 1",
	})
}

func TestByteLayouts(t *testing.T) {
	cases := map[string]string{
		"": "0", "a": "1 61000000", "ab": "2 61620000", "abc": "3 61626300", "abcd": "4 61626364", "abcde": "5 61626364 65000000",
		"\xff\x00\x80": "3 ff008000",
	}
	layouts(t, func(b []byte, v string) []byte {
		b, _ = xdr.AppendString(b, v, 5)
		return b
	}, func(b []byte, s *xdr.State, v *string) ([]byte, error) { return xdr.ConsumeString(b, s, v, 5) }, cases)
	layouts(t, func(b []byte, v string) []byte {
		b, _ = xdr.AppendOpaque(b, []byte(v), 5)
		return b
	}, func(b []byte, s *xdr.State, v *string) ([]byte, error) {
		data := []byte(*v)
		b, err := xdr.ConsumeOpaque(b, s, &data, 5)
		*v = string(data)
		return b, err
	}, cases)
	for text, encoded := range cases {
		if got := xdr.SizeBytes(len(text)); got != len(wire(encoded)) {
			t.Errorf("SizeBytes(%d) = %d", len(text), got)
		}
		layouts(t, func(b []byte, v string) []byte { return xdr.AppendFixedOpaque(b, []byte(v)) },
			func(b []byte, s *xdr.State, v *string) ([]byte, error) {
				data := make([]byte, len(text))
				b, err := xdr.ConsumeFixedOpaque(b, s, data)
				*v = string(data)
				return b, err
			}, map[string]string{text: encoded[1:]})
	}
}

func TestStrict(t *testing.T) {
	long := append(bytes.Repeat([]byte{'a'}, 5001), 0, 0, 1)
	for _, c := range []struct {
		lenient any
		wire    []byte
		cause   error
		offset  int64
	}{
		{"a", wire("1 61000100"), xdr.ErrPadding, 5},
		{[]byte("abc"), wire("3 61626301"), xdr.ErrPadding, 7},
		{long[:5001], append(wire("1389"), long...), xdr.ErrPadding, 5005},
		{[2]byte{1, 2}, wire("01020300"), xdr.ErrPadding, 2},
		{[]bool{false, true}, wire("2 0 2"), xdr.ErrBool, 8},
		{withTag(new(int32(5)), `xdr:"optional"`), wire("ffffffff 5"), xdr.ErrBool, 0},
		{taggedTree{Marks: []int32{5}}, wire("0 0 2 5 0"), xdr.ErrBool, 8},
		{tree{Marks: []int32{5}}, wire("0 0 2 5 0"), xdr.ErrBool, 8},
		{[]color{-1, -7}, wire("2 ffffffff fffffff9"), xdr.ErrEnum, 8},
	} {
		got := fresh(c.lenient)
		if err := xdr.Unmarshal(c.wire, got); err != nil || !reflect.DeepEqual(pointee(got), c.lenient) {
			t.Errorf("%.20x by default: %v, %v", c.wire, pointee(got), err)
		}
		e := failure(t, xdr.Options{Strict: true}, c.wire, func() any { return fresh(c.lenient) })
		if !errors.Is(e, c.cause) || e.Offset != c.offset {
			t.Errorf("%.20x: got %v, want %q at %d", c.wire, e, c.cause, c.offset)
		}
	}
}

func TestAliasIsOptIn(t *testing.T) {
	for _, alias := range []bool{false, true} {
		var own file
		var tagged taggedFile
		b := bytes.Clone(sillyprogWire)
		o := xdr.Options{Alias: alias}
		if err := errors.Join(o.Unmarshal(b, &own), o.Unmarshal(b, &tagged)); err != nil {
			t.Fatal(err)
		}
		clear(b)
		for _, f := range []file{own, file(tagged)} {
			if shared := f.Data[0] == 0; shared != alias || f.Name != "sillyprog" || alias && cap(f.Data) != len(f.Data) {
				t.Errorf("Alias %v: %q, %q with capacity %d", alias, f.Name, f.Data, cap(f.Data))
			}
		}
	}
}

func TestUnionSlot(t *testing.T) {
	var slot any = new(string)
	var first, second *int32
	_, err1 := xdr.ConsumeArm(wire("1"), nil, &slot, &first, 4)
	_, err2 := xdr.ConsumeArm(wire("1"), nil, &slot, &second, 4)
	if err := errors.Join(err1, err2); err != nil || first == nil || slot != first || second != first {
		t.Errorf("slot %v, arms %p and %p, %v", slot, first, second, err)
	}
	_, err := xdr.ConsumeArm(wire("1"), nil, &slot, new(*int64), 8)
	wantError(t, err, io.ErrUnexpectedEOF, "need 8 bytes, have 4")
}

func TestChainHasNoFirstFlag(t *testing.T) {
	b, got := wire("7 1 8 0"), []int32{9, 9, 9}
	for i := 0; ; i++ {
		var err error
		if b, err = xdr.ConsumeChainLink(b, nil, &got, i, 4); err != nil || i == len(got) {
			break
		}
		b, _ = xdr.ConsumeInt32(b, nil, &got[i])
	}
	if len(b) != 0 || !reflect.DeepEqual(got, []int32{7, 8}) {
		t.Errorf("got %v, rest %x", got, b)
	}
}

func TestDiscriminantWithNoArm(t *testing.T) {
	union := consumeFunc(func(b []byte, s *xdr.State) (_ []byte, err error) {
		var kind int32
		for range 2 {
			b, _ = xdr.ConsumeInt32(b, s, &kind)
		}
		return b, xdr.At(xdr.NoArm(int64(kind)), "Kind")
	})
	e := failure(t, xdr.Options{}, wire("0 fffffffd 0"), func() any { return union })
	wantError(t, e, xdr.ErrDiscriminant, "Kind at offset 4: no union arm for discriminant: -3")
}

func TestErrorText(t *testing.T) {
	inner := func() error { return xdr.At(xdr.Invalid(xdr.ErrEnum, 7), "Kind") }
	for want, err := range map[string]error{
		"xdr: EOF":                                     xdr.At(io.EOF, ""),
		"xdr: Kind: undeclared enum value: 7":          inner(),
		"xdr: A[1][20].Kind: undeclared enum value: 7": xdr.At(xdr.At(inner(), "[]", 20), "A[]", 1),
		"xdr: A[1].B[2]: EOF":                          xdr.At(io.EOF, "A[].B[]", 1, 2),

		"xdr: at offset 0: unexpected EOF: need 4 bytes, have 1":                xdr.Unmarshal([]byte{0}, new([]int)),
		"xdr: file.Owner at offset 8: length out of bounds: 33 is more than 32": xdr.Unmarshal(wire("0 0 21"), new(file)),
	} {
		if err.Error() != want {
			t.Errorf("got %q, want %q", err, want)
		}
	}
	e := xdrError(t, xdr.Unmarshal(wire("0 1 0 0 1"), new(tree)))
	if e.Type != "tree" || e.Path() != "Kids[0].Marks[0]" || e.Offset != 20 || !errors.Is(e.Err, io.ErrUnexpectedEOF) {
		t.Errorf("got %+v", *e)
	}
}
