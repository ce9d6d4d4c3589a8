package xdr_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"runtime"
	"strconv"
	"testing"

	"github.com/oncrpc/oncrpc/xdr"
)

// allocated returns the bytes that f allocates.
func allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// The counts are those whose products with a size wrap round in 32 bits.
func TestCountIsCheckedBeforeAllocating(t *testing.T) {
	for _, count := range []string{"ffffffff", "fffffffd", "80000000", "7fffffff", "40000001", "20000001", "15555556", "100000"} {
		b := wire(count + " 0 0 0 0")
		for _, v := range append([]any{[]uint64{}, [][1 << 12]int32{}, []*int32{}}, claims...) {
			for name, decode := range decoders {
				var err error
				used := allocated(func() { err = decode(xdr.Options{}, b, fresh(v)) })
				// A 32-bit stream knows that the largest cannot fit.
				refused := errors.Is(err, io.ErrUnexpectedEOF) || name != "Unmarshal" && errors.Is(err, xdr.ErrMemory)
				if !refused || used > 128<<10 {
					t.Errorf("%s, %s of %T: allocated %d, %v", name, count, v, used, err)
				}
			}
		}
		wantError(t, xdr.Unmarshal(wire("0 "+count+" 0 0 0 0"), new(tree)), io.ErrUnexpectedEOF, "tree.Kids at offset 4")
	}
}

func TestEmptyElementsAreCapped(t *testing.T) {
	for _, v := range []any{[]struct{}{}, [][0]int32{}, map[struct{}]struct{}{}, []stateSpy{}} {
		e := failure(t, xdr.Options{MaxMemory: 1000}, wire("ffffffff"), func() any { return fresh(v) })
		wantError(t, e, xdr.ErrMemory, "")
	}
	wantError(t, xdr.Unmarshal(wire("ffffffff"), new([]struct{})), xdr.ErrMemory, "")
	_, err := xdr.ConsumeCount(wire("ffffffff"), nil, new([]struct{}), xdr.Unbounded, 0)
	wantError(t, err, xdr.ErrMemory, "")
	roundTrip(t, make([]struct{}, 3), wire("3"))
}

// wide takes 4 bytes on the wire and over 1 MiB in memory.
type wide struct {
	Set bool          `xdr:"union"`
	Arm [1 << 20]byte `xdr:"unioncase=1"`
}

func TestDefaultMemoryLimit(t *testing.T) {
	many := func(n int) []byte { return append(xdr.AppendUint32(nil, uint32(n)), make([]byte, 4*n)...) }
	if err := xdr.Unmarshal(many(15), new([]wide)); err != nil {
		t.Error(err)
	}
	// 4,096 of them wrap round in 32 bits.
	for _, n := range []int{16, 4096} {
		var err error
		if used := allocated(func() { err = xdr.Unmarshal(many(n), new([]wide)) }); used > 1<<20 {
			t.Errorf("allocated %d bytes before refusing", used)
		}
		wantError(t, err, xdr.ErrMemory, "at offset 0")
	}
	wantError(t, xdr.Unmarshal(many(16), new([]*wide)), xdr.ErrMemory, "[15] at offset 64")
	if _, err := (xdr.Options{}).Consume(append(many(16), make([]byte, 300<<10)...), new([]wide)); err != nil {
		t.Errorf("a longer input allows more: %v", err)
	}
	if err := (xdr.Options{MaxMemory: 17 << 20}).Unmarshal(many(16), new([]wide)); err != nil {
		t.Errorf("with the limit raised: %v", err)
	}
}

func TestDefaultMemoryLimitFitsAnInt(t *testing.T) {
	if strconv.IntSize == 64 {
		t.Skip("only a 32-bit int can be too small")
	}
	b := make([]byte, 80<<20)
	copy(b, wire("1001"))
	wantError(t, xdr.Unmarshal(b, new([]wide)), xdr.ErrMemory, "")
	_, err := xdr.ConsumeCount(b, nil, new([]wide), xdr.Unbounded, 4)
	wantError(t, err, xdr.ErrMemory, "")
}

func TestMemoryLimitCoversTheWholeValue(t *testing.T) {
	part := writeArgs{Data: make([]byte, 600)}
	type mixed struct {
		A []byte
		B writeArgs
		C any
	}
	b := marshal(t, mixed{part.Data, part, part})
	e := failure(t, xdr.Options{MaxMemory: 1799}, b, func() any { return &mixed{A: part.Data, C: new(writeArgs)} })
	wantError(t, e, xdr.ErrMemory, "mixed.C.Data at offset 1224")
	if err := (xdr.Options{MaxMemory: 1800}).Unmarshal(b, &mixed{C: new(writeArgs)}); err != nil {
		t.Error(err)
	}
}

// nested returns the encoding of a tree of the given depth.
func nested(depth int) []byte {
	return append(bytes.Repeat(wire("1"), depth-1), make([]byte, 4+8*depth)...)
}

func TestDepthLimit(t *testing.T) {
	for _, v := range []any{tree{}, taggedTree{}} {
		for _, c := range []struct{ option, limit int }{{0, xdr.DefaultMaxDepth}, {1, 1}, {3, 3}, {20_000, 20_000}} {
			o, deepest, deeper := xdr.Options{MaxDepth: c.option}, fresh(v), fresh(v)
			if err := o.Unmarshal(nested(c.limit), deepest); err != nil {
				t.Fatal(err)
			}
			if b, err := o.Marshal(deepest); err != nil || !bytes.Equal(b, nested(c.limit)) {
				t.Errorf("%T at depth %d: %v", v, c.limit, err)
			}
			e := failure(t, o, nested(c.limit+1), func() any { return fresh(v) })
			if wantError(t, e, xdr.ErrDepth, "MaxDepth"); e.Offset != int64(4*c.limit) || len(e.Error()) > 400 {
				t.Errorf("%T at depth %d: %v", v, c.limit+1, e)
			}
			if err := (xdr.Options{MaxDepth: c.limit + 1}).Unmarshal(nested(c.limit+1), deeper); err != nil {
				t.Fatal(err)
			}
			_, err := o.Marshal(deeper)
			wantError(t, err, xdr.ErrDepth, "Left")
		}
	}
}

func TestDepthIsSharedWithMethods(t *testing.T) {
	type outer struct {
		Next *outer `xdr:"optional"`
		Tree tree
	}
	v := outer{Next: &outer{Tree: tree{Left: &tree{}}}}
	for limit, want := range map[int]error{3: xdr.ErrDepth, 4: nil} {
		o := xdr.Options{MaxDepth: limit}
		if _, err := o.Marshal(v); !errors.Is(err, want) {
			t.Errorf("encoding under %d: %v", limit, err)
		}
		if err := o.Unmarshal(marshal(t, v), new(outer)); !errors.Is(err, want) {
			t.Errorf("decoding under %d: %v", limit, err)
		}
	}
}

type node struct {
	N    int8
	Next *node `xdr:"optional"`
}

func TestEndlessValues(t *testing.T) {
	type (
		slice   []slice
		table   map[int32]table
		endless struct{ Next *endless }
	)
	s, m, e, tr, n := slice{nil, nil}, table{}, &endless{}, &tree{}, &node{}
	var self any
	s[0], s[1], m[0], e.Next, tr.Left, n.Next, self = s, s, m, e, tr, n, &self
	ring := &node{Next: &node{Next: &node{}}}
	ring.Next.Next.Next = ring
	for _, v := range []any{s, m, e, tr, n, self, &node{Next: &node{Next: ring}}} {
		_, err := xdr.Marshal(v)
		wantError(t, err, xdr.ErrDepth, "")
	}
	for _, v := range []any{new(slice), new(table), new(endless), self} {
		wantError(t, xdr.Unmarshal(bytes.Repeat(wire("1"), 30_000), v), xdr.ErrDepth, "")
	}
}

func TestListLengthIsNotDepth(t *testing.T) {
	const entries = 1_000_000
	list := append(bytes.Repeat(wire("1 7"), entries), wire("0")...)
	inTree := append(wire("0 0"), list...)
	o := xdr.Options{MaxDepth: 1}
	for v, b := range map[any][]byte{new(tree): inTree, new(taggedTree): inTree, new(node): list[4:]} {
		var err error
		if used := allocated(func() { err = o.Unmarshal(b, v) }); err != nil || used > 4*len(b) {
			t.Fatalf("%T: allocated %d, %v", v, used, err)
		}
		if got, err := o.Marshal(v); err != nil || !bytes.Equal(got, b) {
			t.Errorf("%T: %d bytes, %v", v, len(got), err)
		}
	}
}

func TestBoundsHoldBothWays(t *testing.T) {
	for _, c := range []struct{ within, beyond any }{
		{"ab", "abc"}, {[]byte("ab"), []byte("abc")}, {[]int32{1, 2}, []int32{1, 2, 3}}, {new("ab"), new("abc")},
		{[]color{1, 0}, []color{1, 0, 1}}, {map[int]int{1: 1, 2: 2}, map[int]int{1: 1, 2: 2, 3: 3}},
	} {
		roundTrip(t, withTag(c.within, `xdr:"max=2"`), marshal(t, c.within))
		beyond := withTag(c.beyond, `xdr:"max=2"`)
		_, err := xdr.Marshal(beyond)
		wantError(t, err, xdr.ErrBound, "F: length out of bounds: 3 is more than 2")
		e := failure(t, xdr.Options{}, marshal(t, c.beyond), func() any { return fresh(beyond) })
		wantError(t, e, xdr.ErrBound, "F at offset 0")
	}
	_, err := xdr.AppendCount(nil, 3, 2)
	wantError(t, err, xdr.ErrBound, "3 is more than 2")
	_, err = xdr.ConsumeCount(wire("3 0 0 0"), nil, new([]int32), 2, 4)
	wantError(t, err, xdr.ErrBound, "3 is more than 2")
	_, err = xdr.Marshal(withTag("x", `xdr:"max=0"`))
	wantError(t, err, xdr.ErrBound, "1 is more than 0")
}

// withTag returns a struct whose one field, F, is v and has the tag.
func withTag(v any, tag reflect.StructTag) any {
	s := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "F", Type: reflect.TypeOf(v), Tag: tag}})).Elem()
	s.Field(0).Set(reflect.ValueOf(v))
	return s.Interface()
}

func TestSlabPartsAreDistinct(t *testing.T) {
	s := xdr.Options{}.State(nil)
	var parts [][]byte
	allocs := testing.AllocsPerRun(1, func() {
		parts = make([][]byte, 0, 500)
		for n := 1; n <= cap(parts); n++ {
			parts = append(parts, s.Clone(bytes.Repeat([]byte{byte(n)}, n), 1<<20-n*n))
		}
	})
	for i, part := range parts {
		_ = append(part, 0xee)[0] // must not reach the next part
		if n := i + 1; !bytes.Equal(part, bytes.Repeat([]byte{byte(n)}, n)) {
			t.Fatalf("part of %d bytes = %x", n, part)
		}
	}
	if allocs > 600 {
		t.Errorf("%v allocations for 500 fields and their copies", allocs)
	}
}
