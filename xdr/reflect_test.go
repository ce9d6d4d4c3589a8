package xdr_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/xdr"
)

func TestGoTypes(t *testing.T) {
	type (
		octet  byte
		name   string
		counts []int32
		Base   struct{ A int32 }
		hidden struct{ X int32 }
	)
	type mixed struct {
		Base
		hidden
		sync.Mutex
		b    int32
		C, D uint32
		Skip chan int `xdr:"-"`
	}
	for _, c := range []struct {
		v    any
		wire string
	}{
		{int8(-128), "ffffff80"}, {int16(-2), "fffffffe"}, {math.MinInt32, "80000000"}, {int32(-1), "ffffffff"},
		{uint8(255), "ff"}, {uint16(65535), "ffff"}, {uint(math.MaxUint32), "ffffffff"}, {uint32(1), "1"},
		{int64(-2), "ffffffff fffffffe"}, {uint64(1<<32 + 2), "1 2"}, {time.Second, "0 3b9aca00"},
		{true, "1"}, {false, "0"}, {float32(-1.5), "bfc00000"}, {1.5, "3ff80000 0"},
		{"", "0"}, {name("a\xff\x00"), "3 61ff0000"}, {[]byte(nil), "0"}, {[]byte("abcde"), "5 61626364 65000000"},
		{[]octet{1, 2}, "2 01020000"}, {[3]byte{1, 2, 3}, "01020300"}, {[1]octet{9}, "09000000"},
		{[]int8{-1, 1}, "2 ffffffff 1"}, {[2]uint16{1, 2}, "1 2"}, {counts{1, -1}, "2 1 ffffffff"},
		{[][]string{{"a"}, nil}, "2 1 1 61000000 0"}, {[]*int32{new(int32(5))}, "1 5"}, {new(new(true)), "1"},
		{&mixed{Base: Base{1}, C: 2, D: 3}, "1 2 3"},
		{time.Date(2001, 2, 3, 4, 5, 6, 7e8, time.UTC), fmt.Sprintf("16 %x0000", "2001-02-03T04:05:06.7Z")},
		{withTag([]byte{1, 2}, `xdr:"opaque=false"`), "2 1 2"}, {withTag(&[2]byte{1, 2}, `xdropaque:"false"`), "1 2"},
		{withTag([]byte{1}, `xdr:"opaque=true,optional=false"`), "1 01000000"},
		{withTag(&[]byte{1}, `xdr:"optional,opaque=false"`), "1 1 1"}, {withTag((*int)(nil), `xdr:"optional"`), "0"},
		{withTag([]string{"a", ""}, `xdr:"list"`), "1 1 61000000 1 0 0"}, {withTag([]byte{7}, `xdr:"list"`), "1 7 0"},
		{withTag([]int32(nil), `xdr:"list"`), "0"}, {node{1, &node{2, nil}}, "1 1 2 0"},
		{taggedFile(sillyprog), fmt.Sprintf("%x", sillyprogWire)},
	} {
		roundTrip(t, c.v, wire(c.wire))
	}
	kept := mixed{hidden: hidden{8}, b: 9, Skip: make(chan int)}
	if err := xdr.Unmarshal(wire("1 2 3"), &kept); err != nil || kept.X != 8 || kept.b != 9 || kept.Skip == nil {
		t.Errorf("fields that are not coded became %d, %d, %v; %v", kept.X, kept.b, kept.Skip, err)
	}
}

func testNumbers[T int32 | uint32 | int64 | uint64 | float32 | float64](t *testing.T, one func([]byte, T) []byte) {
	type defined []T
	for _, n := range []int{1, 2, 31, 32, 100} {
		v, want := make([]T, n), xdr.AppendInt32(nil, int32(n))
		for i := range v {
			v[i] = T(i*i*1000) - T(i%2*77777)
			want = one(want, v[i])
		}
		roundTrip(t, v, want)
		roundTrip(t, defined(v), want)
	}
}

func TestNumberSlices(t *testing.T) {
	testNumbers(t, xdr.AppendInt32)
	testNumbers(t, xdr.AppendUint32)
	testNumbers(t, xdr.AppendInt64)
	testNumbers(t, xdr.AppendUint64)
	testNumbers(t, xdr.AppendFloat32)
	testNumbers(t, xdr.AppendFloat64)
}

func TestNaNKeepsItsBits(t *testing.T) {
	type ratio float32
	var v struct {
		A ratio
		B float64
		C []float32
	}
	b := wire("7f800001 7ff00000 1 1 ff800002")
	if err := xdr.Unmarshal(b, &v); err != nil || !bytes.Equal(marshal(t, v), b) {
		t.Errorf("got %x, %v", marshal(t, v), err)
	}
}

func TestNumbersMustFit(t *testing.T) {
	for v, b := range map[any]string{int8(0): "80", int16(0): "ffff7fff", uint8(0): "100", uint16(0): "10000"} {
		e := failure(t, xdr.Options{}, wire("1 "+b), func() any {
			return reflect.New(reflect.SliceOf(reflect.ArrayOf(1, reflect.TypeOf(withTag(v, ""))))).Interface()
		})
		wantError(t, e, xdr.ErrRange, "[0][0].F at offset 4")
	}
	if strconv.IntSize == 64 {
		for _, v := range []any{math.MaxInt, math.MinInt, math.MaxInt>>32 + 1, uint(math.MaxUint>>32 + 1)} {
			_, err := xdr.Marshal(v)
			wantError(t, err, xdr.ErrRange, "does not fit 32 bits")
		}
	}
}

func TestTime(t *testing.T) {
	for _, offset := range []int{0, -3600, 20_700, 1172} {
		want := time.Date(1900, 1, 2, 3, 4, 5, 6, time.FixedZone("", offset))
		var got time.Time
		if err := xdr.Unmarshal(marshal(t, want), &got); err != nil || !got.Equal(want) {
			t.Errorf("%v came back as %v, %v", want, got, err)
		}
	}
	_, err := xdr.Marshal(time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC))
	wantError(t, err, xdr.ErrRange, "year")
	if e := failure(t, xdr.Options{}, marshal(t, string(make([]byte, 65))), func() any { return new(time.Time) }); e.Offset != 0 {
		t.Error(e)
	}
	if e := xdrError(t, xdr.Unmarshal(marshal(t, "noon"), new(time.Time))); e.Offset != 0 {
		t.Error(e)
	}
}

func TestMapsAreSorted(t *testing.T) {
	for _, c := range []struct {
		v    any
		wire string
	}{
		{map[int32]bool{}, "0"},
		{map[int]bool{1: true, -1: false, 0: true}, "3 ffffffff 0 0 1 1 1"},
		{map[uint64]uint8{1 << 63: 1, 2: 2}, "2 0 2 2 80000000 0 1"},
		{map[string][]int{"b": {1}, "aa": {2}, "": nil}, "3 0 0 2 61610000 1 2 1 62000000 1 1"},
		{map[string]struct{}{"a\x00": {}, "a": {}}, "2 1 61000000 2 61000000"},
		{map[string]struct{}{"12345678b": {}, "12345678aa": {}}, "2 a 31323334 35363738 61610000 9 31323334 35363738 62000000"},
		{map[float32]struct{}{1: {}, -1: {}, -2: {}, 0: {}}, "4 c0000000 bf800000 0 3f800000"},
		{map[[2]uint32]color{{2, 0}: 1, {1, 9}: 0, {1, 3}: -1}, "3 1 3 ffffffff 1 9 0 2 0 1"},
		{map[bool]map[int]int{true: {2: 0, 1: 0}, false: {}}, "2 0 0 1 2 1 0 2 0"},
	} {
		for range 5 {
			roundTrip(t, c.v, wire(c.wire))
		}
	}
}

type choice struct {
	Before uint32
	Kind   int8     `xdr:"union"`
	A      *int32   `xdr:"unioncase=-1|1"`
	Also   string   `xdr:"unioncase=1"`
	Other  uint32   `xdr:"unioncase=default"`
	Maybe  *int32   `xdr:"unioncase=2,optional"`
	Words  []byte   `xdr:"unioncase=3,opaque=false"`
	_      struct{} `xdr:"unioncase=4"`
	Always uint32
	Set    bool   `xdr:"union"`
	Value  uint64 `xdr:"unioncase=1"`
}

func TestUnions(t *testing.T) {
	type hyper struct {
		Kind *uint64 `xdr:"union"`
		Last bool    `xdr:"unioncase=18446744073709551615"`
	}
	type enum struct {
		Kind color `xdr:"union"`
		Red  bool  `xdr:"unioncase=-1"`
	}
	five := new(int32(5))
	for _, c := range []struct {
		v    any
		wire string
	}{
		{choice{Kind: -1, A: five}, "0 ffffffff 5 0 0"},
		{choice{Kind: 1, A: five, Also: "a", Always: 7}, "0 1 5 1 61000000 7 0"},
		{choice{Kind: 2}, "0 2 0 0 0"},
		{choice{Kind: 2, Maybe: five}, "0 2 1 5 0 0"},
		{choice{Kind: 3, Words: []byte{9}}, "0 3 1 9 0 0"},
		{choice{Kind: 4, Set: true, Value: 6}, "0 4 0 1 0 6"},
		{choice{Kind: 99, Other: 8}, "0 63 8 0 0"},
		{hyper{new(uint64(math.MaxUint64)), true}, "ffffffff ffffffff 1"},
		{enum{-1, true}, "ffffffff 1"},
		{enum{Kind: 1}, "1"}, // no arm matches
	} {
		roundTrip(t, c.v, wire(c.wire))
	}
	full := choice{Kind: 4, A: five, Also: "a", Other: 1, Maybe: five, Words: []byte{1}, Value: 1}
	b := marshal(t, full)
	if err := xdr.Unmarshal(b, &full); err != nil || !bytes.Equal(b, wire("0 4 0 0")) || !reflect.DeepEqual(full, choice{Kind: 4}) {
		t.Errorf("inactive arms: wrote %x, kept %+v, %v", b, full, err)
	}
	if err := xdr.Unmarshal(wire("0 4 0 7 0 6"), &full); err != nil || full.Value != 6 {
		t.Errorf("a bool of 7 is true, but got %+v, %v", full, err)
	}
}

func TestUsedValuesKeepNothingOld(t *testing.T) {
	type all struct {
		Ints   []int32
		Names  []string
		Own    []file
		Data   []byte
		Maybe  *int32  `xdr:"optional"`
		List   []int32 `xdr:"list"`
		Table  map[int]int
		Linked node
	}
	old := func() all {
		return all{
			[]int32{9, 9, 9}, []string{"x", "y"}, []file{sillyprog, sillyprog}, []byte("old"), new(int32(9)), []int32{9, 9},
			map[int]int{9: 9}, node{9, &node{9, &node{}}},
		}
	}
	want := all{[]int32{5}, []string{""}, []file{{Data: []byte{1}}}, []byte{5}, nil, []int32{5}, map[int]int{5: 5}, node{5, &node{}}}
	for name, decode := range decoders {
		got := old()
		got.Own[0].Data = []byte("mine")
		ints, list, link := &got.Ints[0], &got.List[0], got.Linked.Next
		if err := decode(xdr.Options{}, marshal(t, want), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
		if ints != &got.Ints[0] || list != &got.List[0] || link != got.Linked.Next {
			t.Errorf("%s: memory was not reused", name)
		}
	}
}

func TestInterfaces(t *testing.T) {
	type boxes struct {
		A any
		B xdr.Marshaler
	}
	b := marshal(t, boxes{[2]byte{1, 2}, &sillyprog})
	var id [2]byte
	var f file
	if err := xdr.Unmarshal(b, &boxes{&id, &f}); err != nil || id != [2]byte{1, 2} || !reflect.DeepEqual(f, sillyprog) {
		t.Errorf("got %v and %+v, %v", id, f, err)
	}
	wantError(t, xdr.Unmarshal(b, &boxes{}), xdr.ErrNil, "boxes.A")
	wantError(t, xdr.Unmarshal(b, &boxes{A: id}), xdr.ErrUnsupported, "boxes.A at offset 0")
	for text, v := range map[string]any{
		"boxes.A": boxes{}, "boxes.B": boxes{1, (*file)(nil)}, "[1]": []*int{new(1), nil},
		`["k\n"]`: map[string]*file{"k\n": nil}, "[-3].F": map[int]any{-3: withTag((*int)(nil), "")},
	} {
		_, err := xdr.Marshal(v)
		wantError(t, err, xdr.ErrNil, "xdr: "+text+": ")
	}
}

func TestUnsupportedTypes(t *testing.T) {
	type (
		stamp  time.Time
		circle *circle
	)
	for _, v := range []any{make(chan int), func() {}, 1i, uintptr(1), stamp{}, netip.Addr{}, big.NewInt(1), circle(nil), []func(){}, map[complex64]int{}} {
		holder := withTag(withTag(v, ""), "")
		for range 2 { // the kept error does not grow
			_, err := xdr.Marshal(holder)
			wantError(t, err, xdr.ErrUnsupported, "xdr: F.F: ")
			wantError(t, xdr.Unmarshal(wire("0"), fresh(holder)), xdr.ErrUnsupported, "xdr: F.F at")
		}
		if b := marshal(t, withTag(v, `xdr:"-"`)); len(b) != 0 {
			t.Errorf("a skipped %T gave %x", v, b)
		}
	}
}

func TestBadTagNamesItsField(t *testing.T) {
	type inner struct {
		Size *int32 `xdr:"optinal"`
	}
	type outer struct{ Items []inner }
	_, err := xdr.Marshal(outer{})
	wantError(t, err, xdr.ErrTag, `outer.Items.Size: bad struct tag: option "optinal"`)
	wantError(t, xdr.Unmarshal(wire("0"), new(outer)), xdr.ErrTag, "outer.Items.Size")
	_, err = xdr.Marshal(withTag(reversed("a"), `xdr:"max=1"`))
	wantError(t, err, xdr.ErrTag, "no XDR methods")
}

func TestErrorPlaces(t *testing.T) {
	for _, c := range []struct {
		v          any
		wire, text string
	}{
		{taggedFile{}, "0 1 5 61", "taggedFile.Maker at offset 8"},
		{node{}, "1 1 2 1 3", "node.Next.Next at offset 16"},
		{[]file{}, "2 0 0 0 0 0 0 0", "[1].Data at offset 32"},
		{map[string]string{}, "1 1 61000000 5", `["a"] at offset 12`},
		{map[string]string{}, "1 9 0", `[key #0] at offset 4`},
	} {
		e := failure(t, xdr.Options{}, wire(c.wire), func() any { return fresh(c.v) })
		wantError(t, e, io.ErrUnexpectedEOF, "xdr: "+c.text)
	}
	wantError(t, xdr.Unmarshal(wire("1 1 2 1 80 0"), new(node)), xdr.ErrRange, "node.Next.Next.N at offset 16")
}

func TestManyTypesAtOnce(t *testing.T) {
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for n := range 600 {
				v := reflect.New(reflect.ArrayOf(n, reflect.TypeFor[int16]())).Interface()
				if b, err := xdr.Marshal(v); err != nil || len(b) != 4*n {
					t.Errorf("%T: %d bytes, %v", v, len(b), err)
				}
			}
		})
	}
	wg.Wait()
}

func TestFixedStructs(t *testing.T) {
	type (
		flag  bool
		ratio float32
	)
	type fixed struct {
		A     int32
		B     time.Duration
		Inner [2]struct {
			C uint32
			D flag
		}
		E  ratio
		F  float64
		ID [3]byte
		G  uint64
	}
	v := fixed{A: -1, B: -2, E: 1, F: 1, ID: [3]byte{1, 2, 3}, G: 4}
	v.Inner[0].C, v.Inner[1].C, v.Inner[1].D = 5, 6, true
	const text = "ffffffff ffffffff fffffffe 5 0 6 1 3f800000 3ff00000 0 01020300 0 4"
	roundTrip(t, v, wire(text))
	var got fixed
	if err := xdr.Unmarshal(wire(text), &got); err != nil || got != v {
		t.Errorf("got %+v, %v", got, err)
	}
	for offset, want := range map[int]error{19: xdr.ErrBool, 43: xdr.ErrPadding} {
		b := wire(text)
		b[offset] = 2
		wantError(t, failure(t, xdr.Options{Strict: true}, b, func() any { return new(fixed) }), want, "")
	}
	partly := struct {
		A, B, C, D, E int32
		own           int32
	}{own: 9}
	if err := xdr.Unmarshal(wire("1 2 3 4 5"), &partly); err != nil || partly.E != 5 || partly.own != 9 {
		t.Errorf("got %+v, %v", partly, err)
	}
}

func TestSmallOpaquesStayApart(t *testing.T) {
	var got [][]byte
	if err := xdr.Unmarshal(wire("2 1 61000000 1 62000000"), &got); err != nil {
		t.Fatal(err)
	}
	if grown := append(got[0], 'x'); string(grown) != "ax" || string(got[1]) != "b" {
		t.Errorf("appending to the first gave %q and %q", grown, got[1])
	}
}
