package xdr_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/oncrpc/oncrpc/xdr"
)

// readers holds the ways in which a stream can deliver its bytes.
var readers = map[string]func(io.Reader) io.Reader{
	"plain":          func(r io.Reader) io.Reader { return r },
	"one byte":       iotest.OneByteReader,
	"early error":    iotest.DataErrReader,
	"bufio":          func(r io.Reader) io.Reader { return bufio.NewReader(r) },
	"small bufio":    func(r io.Reader) io.Reader { return bufio.NewReaderSize(r, 18) },
	"one-byte bufio": func(r io.Reader) io.Reader { return bufio.NewReader(iotest.OneByteReader(r)) },
}

// decoders holds every route from bytes to a value.
var decoders = func() map[string]func(xdr.Options, []byte, any) error {
	all := map[string]func(xdr.Options, []byte, any) error{"Unmarshal": xdr.Options.Unmarshal}
	for name, wrap := range readers {
		all[name] = func(o xdr.Options, b []byte, v any) error {
			return o.NewDecoder(wrap(bytes.NewReader(b))).Decode(v)
		}
	}
	return all
}()

func eachReader(t *testing.T, test func(t *testing.T, wrap func(io.Reader) io.Reader)) {
	for name, wrap := range readers {
		t.Run(name, func(t *testing.T) { test(t, wrap) })
	}
}

func streamValues() []any {
	values := []any{
		int32(1), sillyprog, taggedFile(sillyprog), []file{sillyprog, sillyprog}, map[string]bool{"a": true}, []uint64{1, 2, 3},
		tree{Left: &tree{Marks: []int32{1, 2}}, Kids: []tree{{}, {}}}, taggedTree{Kids: []taggedTree{{Marks: []int32{3}}}},
	}
	for _, n := range []int{1, 512, 513, 514, 4093, 4096, 20_001} {
		data := []byte(strings.Repeat("0123456789", n)[:n])
		values = append(values, data, string(data), writeArgs{7, data}, [][]byte{data, {1}, data, data})
	}
	return values
}

func TestStreamNeverReadsAhead(t *testing.T) {
	var stream bytes.Buffer
	encoder := xdr.NewEncoder(&stream)
	for _, v := range streamValues() {
		if err := encoder.Encode(v); err != nil {
			t.Fatal(err)
		}
		stream.WriteString("gap")
	}
	eachReader(t, func(t *testing.T, wrap func(io.Reader) io.Reader) {
		r := wrap(bytes.NewReader(stream.Bytes()))
		d := xdr.Options{Alias: true}.NewDecoder(r)
		var got []any
		for _, v := range streamValues() {
			p, gap := fresh(v), make([]byte, 3)
			if err := d.Decode(p); err != nil {
				t.Fatal(err)
			}
			if _, err := io.ReadFull(r, gap); err != nil || string(gap) != "gap" {
				t.Fatalf("after a %T comes %q, %v", v, gap, err)
			}
			got = append(got, pointee(p))
		}
		if !reflect.DeepEqual(got, streamValues()) { // only now, in case they share a buffer
			t.Error("the values differ")
		}
		for _, v := range streamValues() {
			if err := d.Decode(fresh(v)); err != io.EOF {
				t.Errorf("%T at the end: %v, want io.EOF itself", v, err)
			}
		}
	})
}

func TestStreamTruncation(t *testing.T) {
	for _, v := range streamValues() {
		b := marshal(t, v)
		for _, n := range []int{1, 3, len(b) / 2, len(b) - 3, len(b) - 1} {
			e := failure(t, xdr.Options{}, b[:n], func() any { return fresh(v) })
			if !errors.Is(e, io.ErrUnexpectedEOF) || errors.Is(e, io.EOF) {
				t.Errorf("%T cut to %d: %v", v, n, e)
			}
		}
	}
}

// A peer that waits for an answer sends nothing after its value.
func TestStreamDoesNotWaitForMore(t *testing.T) {
	for _, v := range streamValues() {
		for _, name := range []string{"plain", "bufio", "small bufio"} {
			end := readerFunc(func([]byte) (int, error) {
				t.Errorf("%s: read past a %T", name, v)
				return 0, io.EOF
			})
			r := readers[name](io.MultiReader(bytes.NewReader(marshal(t, v)), end))
			if err := xdr.NewDecoder(r).Decode(fresh(v)); err != nil {
				t.Error(err)
			}
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(b []byte) (int, error) { return f(b) }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func TestStreamReaderErrors(t *testing.T) {
	eachReader(t, func(t *testing.T, wrap func(io.Reader) io.Reader) {
		for _, broken := range []error{errors.New("broken"), io.ErrShortBuffer} {
			for _, v := range streamValues() {
				b := marshal(t, v)
				for _, n := range []int{0, 2, len(b) - 1} {
					r := wrap(io.MultiReader(bytes.NewReader(b[:n]), iotest.ErrReader(broken)))
					wantError(t, xdr.NewDecoder(r).Decode(fresh(v)), broken, "at offset")
				}
			}
		}
	})
	stuck := readerFunc(func([]byte) (int, error) { return 0, nil })
	for _, r := range []io.Reader{stuck, bufio.NewReader(stuck)} {
		wantError(t, xdr.NewDecoder(r).Decode(new(int32)), io.ErrNoProgress, "")
	}
}

func TestStreamGoesOnAfterErrorBetweenValues(t *testing.T) {
	for _, name := range []string{"plain", "bufio"} {
		source := iotest.TimeoutReader(io.MultiReader(bytes.NewReader(wire("1")), bytes.NewReader(wire("2"))))
		d := xdr.NewDecoder(readers[name](source))
		var n int32
		if err := errors.Join(d.Decode(&n), d.Decode(&n)); !errors.Is(err, iotest.ErrTimeout) {
			t.Errorf("%s: %v", name, err)
		}
		if err := d.Decode(&n); err != nil || n != 2 {
			t.Errorf("%s: then %d, %v", name, n, err)
		}
		d.Reset(bytes.NewReader(wire("3")))
		if err := d.Decode(&n); err != nil || n != 3 {
			t.Errorf("%s: after Reset %d, %v", name, n, err)
		}
	}
}

type consumeFunc func([]byte, *xdr.State) ([]byte, error)

func (f consumeFunc) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) { return f(b, s) }

func TestStreamWithFaultyMethods(t *testing.T) {
	d := xdr.NewDecoder(bytes.NewReader(wire("1 2 3")))
	err := d.Decode(consumeFunc(func(b []byte, s *xdr.State) ([]byte, error) {
		b, _ = xdr.ConsumeInt32(b, s, new(int32))
		return b, io.EOF
	}))
	if err == nil || err == io.EOF {
		t.Errorf("a method's own io.EOF gave %v, as if the stream had ended cleanly", err)
	}
	err = d.Decode(consumeFunc(func(b []byte, s *xdr.State) ([]byte, error) { return s.Need(b, 4) }))
	wantError(t, err, xdr.ErrTrailing, "asked for 4 more than it used")
}

// claims holds types whose encoding starts with a length.
var claims = []any{"", []byte{}, []int32{}, []bool{}, []string{}, []file{}, []taggedFile{}, map[int32]int32{}}

func TestStreamGrowsOnlyAsDataArrives(t *testing.T) {
	for _, sent := range []int{0, 200_000} {
		b := append(wire("01000000"), make([]byte, sent)...)
		for name, decode := range decoders {
			for _, v := range claims {
				var err error
				used := allocated(func() { err = decode(xdr.Options{}, b, fresh(v)) })
				if !errors.Is(err, io.ErrUnexpectedEOF) || used > 64<<10+40*sent {
					t.Errorf("%s, %T, %d bytes sent: allocated %d, %v", name, v, sent, used, err)
				}
			}
		}
	}
}

func TestStreamMaxMemoryBoundsReading(t *testing.T) {
	const limit = 100_000
	for _, claim := range []uint32{limit + 1, 10 * limit, xdr.Unbounded} {
		for _, v := range claims {
			read := 0
			zeros := readerFunc(func(b []byte) (int, error) {
				clear(b)
				read += len(b)
				return len(b), nil
			})
			r := io.MultiReader(bytes.NewReader(xdr.AppendUint32(nil, claim)), zeros)
			wantError(t, xdr.Options{MaxMemory: limit}.NewDecoder(r).Decode(fresh(v)), xdr.ErrMemory, "MaxMemory")
			// Only the entries of a map, and elements with methods, are counted after they arrive.
			_, late := v.([]file)
			if late = late || reflect.TypeOf(v).Kind() == reflect.Map; read > 5*limit || read > 0 && !late {
				t.Errorf("%T of %d: read %d bytes", v, claim, read)
			}
		}
	}
	for name, decode := range decoders {
		for _, v := range []any{make([]byte, limit), string(make([]byte, limit)), make([]bool, limit)} {
			if err := decode(xdr.Options{MaxMemory: limit}, marshal(t, v), fresh(v)); err != nil {
				t.Errorf("%s: %T at the limit: %v", name, v, err)
			}
		}
	}
}

func TestStreamDefaultLimitFollowsInput(t *testing.T) {
	b := marshal(t, [][]byte{make([]byte, 9<<20), make([]byte, 9<<20)})
	for _, name := range []string{"plain", "bufio"} {
		if err := decoders[name](xdr.Options{}, b, new([][]byte)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestStreamReadsLargeOpaqueInPlace(t *testing.T) {
	const size = 1 << 20
	b := marshal(t, &writeArgs{Data: bytes.Repeat([]byte{7}, size)})
	for _, name := range []string{"plain", "bufio"} {
		room := make([]byte, size)
		got := writeArgs{Data: room[:0]}
		var err error
		used := allocated(func() { err = decoders[name](xdr.Options{}, b, &got) })
		if err != nil || len(got.Data) != size || bytes.Count(room, []byte{7}) != size || used > size/16 {
			t.Errorf("%s: %d bytes, allocated %d, %v", name, len(got.Data), used, err)
		}
	}
}

func TestStreamReadsFixedFieldsAtOnce(t *testing.T) {
	source, reads := bytes.NewReader(make([]byte, 100)), 0
	r := readerFunc(func(b []byte) (int, error) { reads++; return source.Read(b) })
	var v struct {
		A, B int32
		C    [5]struct{ D, E time.Duration }
	}
	if err := xdr.NewDecoder(r).Decode(&v); err != nil || reads != 1 || source.Len() != 12 {
		t.Errorf("%d reads, %d bytes left, %v", reads, source.Len(), err)
	}
}

func TestEncoder(t *testing.T) {
	var writes [][]byte
	var fault error
	e := xdr.Options{MaxDepth: 1}.NewEncoder(writerFunc(func(b []byte) (int, error) {
		writes = append(writes, bytes.Clone(b))
		return len(b), fault
	}))
	wantError(t, e.Encode(&tree{Left: &tree{}}), xdr.ErrDepth, "tree.Left")
	if err := errors.Join(e.Encode(&sillyprog), e.Encode(7)); err != nil || !reflect.DeepEqual(writes, [][]byte{sillyprogWire, wire("7")}) {
		t.Errorf("wrote %x, %v", writes, err)
	}
	fault = errors.New("broken")
	wantError(t, e.Encode(7), fault, "")
}

// BenchmarkStream reads a NIS map of 200,000 entries, one value to an entry.
func BenchmarkStream(b *testing.B) {
	type entry struct {
		More       bool
		Status     int32
		Value, Key []byte
	}
	const entries = 200_000
	var stream []byte
	for i := range entries {
		key := fmt.Appendf(nil, "user%d", i)
		stream, _ = xdr.Append(stream, &entry{true, 1, fmt.Appendf(nil, "%s:x:%d:100::/home/%[1]s:/bin/sh", key, i), key})
	}
	for _, name := range []string{"plain", "bufio"} {
		b.Run(name, func(b *testing.B) {
			var e entry
			for b.Loop() {
				d := xdr.NewDecoder(readers[name](bytes.NewReader(stream)))
				for range entries {
					if err := d.Decode(&e); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}

func TestDecoderBelievesTheLengthOfItsReader(t *testing.T) {
	const size = 1<<20 + 1
	wire, _ := xdr.AppendOpaque(nil, make([]byte, size), xdr.Unbounded)
	var got []byte
	if err := xdr.NewDecoder(bytes.NewReader(wire)).Decode(&got); err != nil || len(got) != size || cap(got) != size {
		t.Errorf("got %d bytes with room for %d, %v", len(got), cap(got), err)
	}
	got = nil
	if err := xdr.NewDecoder(bytes.NewReader(wire[:100])).Decode(&got); err == nil || cap(got) > size/100 {
		t.Errorf("100 bytes of input took %d, %v", cap(got), err)
	}
}
