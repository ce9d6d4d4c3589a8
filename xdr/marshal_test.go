package xdr_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/xdr"
)

// wire returns the bytes of hexadecimal text. A word shorter than eight digits
// is padded with zeros in front.
func wire(text string) []byte {
	b := []byte{}
	for word := range strings.FieldsSeq(text) {
		part, err := hex.DecodeString(strings.Repeat("0", max(0, 8-len(word))) + word)
		if err != nil {
			panic(err)
		}
		b = append(b, part...)
	}
	return b
}

func marshal(t testing.TB, v any) []byte {
	t.Helper()
	b, err := xdr.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

// fresh returns a pointer to a zero value of v's type.
func fresh(v any) any { return reflect.New(reflect.TypeOf(v)).Interface() }

func pointee(p any) any { return reflect.ValueOf(p).Elem().Interface() }

// roundTrip checks that v and want turn into each other by every route, and
// that every shorter input is refused.
func roundTrip(t *testing.T, v any, want []byte) {
	t.Helper()
	pointer := fresh(v)
	reflect.ValueOf(pointer).Elem().Set(reflect.ValueOf(v))
	for _, arg := range []any{v, pointer} {
		if got := marshal(t, arg); !bytes.Equal(got, want) {
			t.Errorf("Marshal(%T) = %x, want %x", arg, got, want)
		}
		dirty := bytes.Repeat([]byte{0xff}, len(want)+9)
		if got, err := xdr.Append(dirty[:1], arg); err != nil || got[0] != 0xff || !bytes.Equal(got[1:], want) {
			t.Errorf("Append(ff, %T) = %x, %v, want ff%x", arg, got, err, want)
		}
	}
	for name, decode := range decoders {
		got := fresh(v)
		if err := decode(xdr.Options{Strict: true}, want, got); err != nil || !reflect.DeepEqual(pointee(got), v) {
			t.Errorf("%s: got %#v, %v, want %#v", name, pointee(got), err, v)
		}
	}
	for n := 1; n < len(want); n += 1 + n/64 {
		if e := failure(t, xdr.Options{}, want[:n], func() any { return fresh(v) }); !errors.Is(e, io.ErrUnexpectedEOF) {
			t.Errorf("%T cut to %d bytes: %v", v, n, e)
		}
	}
}

// failure returns the error for b, which must have the same place by every route.
func failure(t *testing.T, o xdr.Options, b []byte, target func() any) *xdr.Error {
	t.Helper()
	want := xdrError(t, o.Unmarshal(b, target()))
	for name, decode := range decoders {
		got := xdrError(t, decode(o, b, target()))
		// A 32-bit stream refuses the longest claims without waiting for their end.
		early := strconv.IntSize == 32 && cause(got) == xdr.ErrMemory && cause(want) == io.ErrUnexpectedEOF
		if got.Offset != want.Offset || got.Path() != want.Path() || cause(got) != cause(want) && !early {
			t.Errorf("%s of %.64x: %v, but Unmarshal: %v", name, b, got, want)
		}
	}
	return want
}

func xdrError(t *testing.T, err error) *xdr.Error {
	t.Helper()
	e, ok := errors.AsType[*xdr.Error](err)
	if !ok {
		t.Fatalf("got %v, want an *xdr.Error", err)
	}
	return e
}

// cause returns the innermost error that errors.Unwrap reaches.
func cause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func wantError(t *testing.T, err, is error, text string) {
	t.Helper()
	if !errors.Is(err, is) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q with %q", err, is, text)
	}
}

func TestNilAndNonPointerArguments(t *testing.T) {
	for _, v := range []any{nil, (*int32)(nil), (*string)(nil), (*file)(nil), (*tree)(nil), (*writeArgs)(nil), (*struct{ A int })(nil)} {
		_, err := xdr.Marshal(v)
		wantError(t, err, xdr.ErrNil, "cannot encode a nil")
		_, err = xdr.Append(nil, v)
		wantError(t, err, xdr.ErrNil, "cannot encode a nil")
		_, _, err = xdr.Options{}.AppendHead(nil, v)
		wantError(t, err, xdr.ErrNil, "cannot encode a nil")
		for _, decode := range decoders {
			wantError(t, decode(xdr.Options{}, wire("0"), v), xdr.ErrNil, "cannot decode into a nil")
		}
	}
	for _, v := range []any{1, "", []byte{0}, file{}, map[int]int{}, struct{}{}} {
		for _, decode := range decoders {
			wantError(t, decode(xdr.Options{}, wire("0"), v), xdr.ErrUnsupported, "needs a pointer")
		}
	}
}

func TestTrailingBytes(t *testing.T) {
	var n int32
	wantError(t, xdr.Unmarshal(wire("7 8"), &n), xdr.ErrTrailing, "at offset 4: trailing bytes: 4")
	if rest, err := (xdr.Options{}).Consume(wire("7 8"), &n); err != nil || n != 7 || !bytes.Equal(rest, wire("8")) {
		t.Errorf("Consume: %d, rest %x, %v", n, rest, err)
	}
}

func TestFailedAppendReturnsItsInput(t *testing.T) {
	long := strings.Repeat("x", 256)
	for _, v := range []any{&file{Name: "a", Owner: long}, &taggedFile{Name: "a", Owner: long}} {
		b, err := xdr.Append([]byte("head"), v)
		if wantError(t, err, xdr.ErrBound, ".Owner: length out of bounds: 256 is more than 32"); string(b) != "head" {
			t.Errorf("%T: got %q", v, b)
		}
		if b, err := xdr.Marshal(v); b != nil || xdrError(t, err).Offset != -1 {
			t.Errorf("%T: Marshal gave %x, %v", v, b, err)
		}
	}
}

func TestMarshalResultsAreSeparate(t *testing.T) {
	for _, size := range []int{0, 4, 4000, 2 << 20} {
		first := marshal(t, bytes.Repeat([]byte{1}, size))
		marshal(t, bytes.Repeat([]byte{2}, size))
		if bytes.Count(first[4:], []byte{1}) != size {
			t.Errorf("a later Marshal wrote over a result of %d bytes", size)
		}
	}
}

func TestAppendHead(t *testing.T) {
	for _, size := range []int{0, 1, 4, 16<<10 - 1, 16 << 10, 16<<10 + 1} {
		args := writeArgs{Offset: 9, Data: bytes.Repeat([]byte{7}, size)}
		for _, v := range []any{&args, args, &embedsWrite{args, 5}, &sillyprog} {
			head, tail, err := xdr.Options{}.AppendHead(wire("ff"), v)
			if got, want := xdr.AppendFixedOpaque(head, tail), append(wire("ff"), marshal(t, v)...); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%T of %d: %.40x, %v, want %.40x", v, size, got, err, want)
			}
			split := size >= 16<<10 && reflect.TypeOf(v) == reflect.TypeOf(&args)
			if split != (tail != nil) || split && &tail[0] != &args.Data[0] {
				t.Errorf("%T of %d: tail of %d bytes", v, size, len(tail))
			}
		}
	}
	head, tail, err := xdr.Options{}.AppendHead([]byte("head"), &writeArgs{Data: make([]byte, maxWrite+1)})
	if wantError(t, err, xdr.ErrBound, "writeArgs.Data"); string(head) != "head" || tail != nil {
		t.Errorf("after a failure: %q and %d bytes", head, len(tail))
	}
}

type stateSpy struct{ state *xdr.State }

func (v *stateSpy) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	v.state = s
	return b, nil
}

func TestDefaultOptionsPassNoState(t *testing.T) {
	var spy stateSpy
	if err := xdr.Unmarshal(nil, &spy); err != nil || spy.state != nil {
		t.Errorf("default options: state %v, %v", spy.state, err)
	}
	if err := (xdr.Options{Strict: true}).Unmarshal(nil, &spy); err != nil || spy.state == nil {
		t.Errorf("Strict: state %v, %v", spy.state, err)
	}
}

func TestAllocations(t *testing.T) {
	if raceEnabled {
		t.Skip("sync.Pool drops items under the race detector")
	}
	type plain struct {
		A  int32
		B  [3]uint16
		C  []int32
		D  []byte
		E  *int64 `xdr:"optional"`
		ID [5]byte
		W  writeArgs
	}
	for _, v := range []any{
		new(int32(1)), new(uint32(1)), new(int64(1)), new(uint64(1)), new(true), new(1.5), new(float32(1.5)), new(""),
		new([]byte("data")), &struct{}{}, &writeArgs{Data: []byte("data")},
		&plain{C: []int32{1, 2}, D: []byte("data"), E: new(int64(1))},
	} {
		b := marshal(t, v)
		for name, c := range map[string]struct {
			want float64
			f    func()
		}{
			"Marshal":   {min(1, float64(len(b))), func() { _, _ = xdr.Marshal(v) }},
			"Append":    {0, func() { _, _ = xdr.Append(b[:0], v) }},
			"Unmarshal": {0, func() { _ = xdr.Unmarshal(b, v) }},
			"Strict":    {0, func() { _ = xdr.Options{Strict: true}.Unmarshal(b, v) }},
		} {
			if got := testing.AllocsPerRun(20, c.f); got != c.want {
				t.Errorf("%s of %T: %v allocations, want %v", name, v, got, c.want)
			}
		}
	}
}

func BenchmarkDispatch(b *testing.B) {
	v, n, buf := new(color), new(int32), make([]byte, 4)
	for _, c := range []struct {
		name string
		f    func()
	}{
		{"Append/method-alone", func() { _, _ = v.AppendXDR(buf[:0]) }},
		{"Append/method", func() { _, _ = xdr.Append(buf[:0], v) }},
		{"Append/int32", func() { _, _ = xdr.Append(buf[:0], n) }},
		{"Unmarshal/method-alone", func() { _, _ = v.ConsumeXDR(buf, nil) }},
		{"Unmarshal/method", func() { _ = xdr.Unmarshal(buf, v) }},
		{"Unmarshal/int32", func() { _ = xdr.Unmarshal(buf, n) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				c.f()
			}
		})
	}
}
