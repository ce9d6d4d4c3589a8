package specialized_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/specialized"
	"github.com/oncrpc/oncrpc/xdr"
)

func TestStringsOfEveryLength(t *testing.T) {
	var text []byte
	for n := range 600 {
		want, _ := xdr.AppendOpaque(nil, text, xdr.Unbounded)
		room := bytes.Repeat([]byte{0xee}, len(want)+3)
		rest, err := specialized.FillOpaque(room, text, uint32(n))
		if err != nil || !bytes.Equal(room[:len(want)], want) || !bytes.Equal(rest, []byte{0xee, 0xee, 0xee}) {
			t.Fatalf("length %d: wrote %x, %v", n, room, err)
		}
		if _, err := specialized.FillOpaque(room[:len(want)-1], text, uint32(n)); err != io.ErrShortBuffer {
			t.Fatalf("length %d, one byte short: %v", n, err)
		}
		var got string
		rest, err = specialized.ConsumeString(room, xdr.Options{}.State(room), &got, uint32(n))
		if clear(room); err != nil || got != string(text) || len(rest) != 3 {
			t.Fatalf("length %d: read %q, %v", n, got, err)
		}
		text = append(text, byte(n%251+1))
		if _, err := specialized.FillOpaque(room, text, uint32(n)); !errors.Is(err, xdr.ErrBound) {
			t.Fatalf("length %d, over its bound: %v", n+1, err)
		}
	}
}

// With -race, a pointer past the end of the buffer is fatal.
func TestFieldsMayEndTheBuffer(t *testing.T) {
	const allocation = 256 // a size class, so another object follows at once
	for i := range 200 {
		buffer, n := bytes.Repeat([]byte{0xee}, allocation), i%50
		text, numbers := strings.Repeat("x", n), make([]int32, n)
		room := buffer[allocation-xdr.SizeBytes(n):]
		if rest, err := specialized.FillString(room, text, xdr.Unbounded); err != nil || len(rest) != 0 {
			t.Fatalf("string of %d: %d bytes left, %v", n, len(rest), err)
		}
		var got string
		if _, err := specialized.ConsumeString(room, xdr.Options{}.State(room), &got, xdr.Unbounded); err != nil || got != text {
			t.Fatalf("string of %d: read %q, %v", n, got, err)
		}
		room = buffer[allocation-4-4*n:]
		if rest, err := specialized.FillArray(room, numbers, xdr.Unbounded, 4); err != nil || len(rest) != 0 {
			t.Fatalf("array of %d: %d bytes left, %v", n, len(rest), err)
		}
		numbers = nil
		if _, err := specialized.ConsumeArray(room, xdr.Options{}.State(room), &numbers, xdr.Unbounded, 4); err != nil || len(numbers) != n {
			t.Fatalf("array of %d: read %d, %v", n, len(numbers), err)
		}
	}
}

func TestArraysShareASlabWithoutOverlap(t *testing.T) {
	var wire []byte
	for i := range 20 {
		wire, _ = xdr.AppendString(wire, "odd", 3)
		wire = xdr.AppendInt64(xdr.AppendInt64(xdr.AppendUint32(wire, 2), int64(i)), -1)
	}
	s := xdr.Options{}.State(wire)
	names, arrays := make([]string, 20), make([][]int64, 20)
	for i := range arrays {
		var err error
		if wire, err = specialized.ConsumeString(wire, s, &names[i], 3); err != nil {
			t.Fatal(err)
		}
		if wire, err = specialized.ConsumeArray(wire, s, &arrays[i], 2, 8); err != nil {
			t.Fatal(err)
		}
	}
	for i, array := range arrays {
		_ = append(array, 0, 0, 0)[0]
		if names[i] != "odd" || !slices.Equal(array, []int64{int64(i), -1}) {
			t.Errorf("entry %d: %q %v", i, names[i], array)
		}
	}
}

func TestNeedNamesTheField(t *testing.T) {
	for have, want := range map[int]string{0: "List[5].ID", 7: "List[5].ID", 8: "Time.Sec", 15: "Time.Nsec", 16: "Mode"} {
		rest, err := specialized.Need(make([]byte, have), nil, 20, "List[].ID:8 Time{ Sec:4 Nsec:4 } Mode:4", 5)
		e, ok := errors.AsType[*xdr.Error](err)
		if !ok || !errors.Is(err, io.ErrUnexpectedEOF) || e.Path() != want || len(rest) >= 8 {
			t.Errorf("with %d bytes: %d left, %v; want %s", have, len(rest), err, want)
		}
	}
}
