package record

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"
)

func mark(size int, last bool) []byte {
	m := uint32(size)
	if last {
		m |= lastFragment
	}
	return binary.BigEndian.AppendUint32(nil, m)
}

// split is the plain reading of RFC 5531 that the assembler is compared with.
func split(stream []byte, limit int) (records [][]byte, err error) {
	rec, empties := []byte{}, 0
	for len(stream) >= MarkSize {
		m := binary.BigEndian.Uint32(stream)
		size := int64(m &^ lastFragment)
		if empties++; size > 0 {
			empties = 0
		}
		switch stream = stream[MarkSize:]; {
		case int64(len(rec))+size > int64(limit):
			return records, ErrTooLarge
		case empties > MaxEmptyFragments:
			return records, ErrEmptyFragments
		case size > int64(len(stream)):
			return records, nil
		}
		if rec, stream = append(rec, stream[:size]...), stream[size:]; m&lastFragment != 0 {
			records, rec, empties = append(records, rec), []byte{}, 0
		}
	}
	return records, nil
}

// check feeds stream in random pieces, and reads some records piecemeal.
func check(t *testing.T, stream []byte, limit int, r *rand.Rand) {
	want, wantErr := split(stream, limit)
	a, src := &Assembler{Max: limit}, bytes.NewReader(stream)
	for i := 0; ; {
		rec, err := a.Next()
		if rec != nil {
			if i >= len(want) || !bytes.Equal(rec, want[i]) {
				t.Fatalf("record %d of %d is wrong", i, len(want))
			}
			i++
			continue
		}
		if err != nil || src.Len() == 0 {
			if i != len(want) || !errors.Is(err, wantErr) {
				t.Fatalf("got %d records and %v, want %d and %v", i, err, len(want), wantErr)
			}
			return
		}
		if head, _ := a.Head(); len(head) > 0 && i < len(want) && r.IntN(8) == 0 {
			part := make([]byte, r.IntN(len(want[i])+1))
			if _, err := io.ReadFull(body{a, src}, part); err != nil || !bytes.HasPrefix(want[i], part) {
				t.Fatalf("the start of record %d is wrong, %v", i, err)
			}
			if a.skip {
				i++
			}
			continue
		}
		if r.IntN(4) == 0 {
			a.Trim()
		}
		space := a.Space(1 << r.IntN(17))
		n, _ := src.Read(space[:min(len(space), 1+r.IntN(1<<r.IntN(18)))])
		a.Wrote(n)
	}
}

type body struct {
	a   *Assembler
	src io.Reader
}

func (b body) Read(p []byte) (int, error) { return b.a.ReadBody(p, b.src) }

func TestRandomStreams(t *testing.T) {
	noise := make([]byte, 1<<19)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		var stream []byte
		for range r.IntN(40) {
			size := r.IntN(1 << r.IntN(19))
			stream = append(append(stream, mark(size, r.IntN(3) == 0)...), noise[r.IntN(1<<18):][:size]...)
		}
		check(t, stream, 400_000, r)
	}
}

func FuzzAssembler(f *testing.F) {
	f.Add(slices.Concat(mark(2, false), []byte("ab"), mark(0, false), mark(1, true), []byte("c"), mark(0, true)), uint64(1))
	f.Add(slices.Concat(mark(3000, true), make([]byte, 3000), mark(1<<30, true)), uint64(2))
	f.Add(make([]byte, 4*MaxEmptyFragments+4), uint64(3))
	f.Fuzz(func(t *testing.T, stream []byte, seed uint64) {
		check(t, stream, 5000, rand.New(rand.NewPCG(seed, 0)))
	})
}

func TestMemoryGrowsAsBytesArrive(t *testing.T) {
	var a Assembler
	a.Wrote(copy(a.Space(0), mark(16<<20, true)))
	for arrived := 0; arrived < 16<<20; {
		if rec, err := a.Next(); rec != nil || err != nil {
			t.Fatal("the record ended early:", err)
		}
		space := a.Space(0)
		if len(a.b) > 2*arrived+1024 {
			t.Fatalf("the buffer has %d bytes after %d arrived", len(a.b), arrived)
		}
		a.Wrote(min(len(space), 16<<20-arrived))
		arrived += len(space)
	}
	if rec, _ := a.Next(); len(rec) != 16<<20 {
		t.Errorf("the record has %d bytes", len(rec))
	}
	if a.Trim(); a.buf != nil || a.Partial() {
		t.Error("an empty assembler keeps its buffer")
	}
}

func TestReadBodyEnds(t *testing.T) {
	stream := slices.Concat(mark(2, false), []byte("ab"), mark(1, true), []byte("c"))
	for n := range len(stream) + 1 {
		got, err := io.ReadAll(body{new(Assembler), iotest.DataErrReader(bytes.NewReader(stream[:n]))})
		if whole := n == len(stream); whole && (err != nil || string(got) != "abc") || !whole && err != io.ErrUnexpectedEOF {
			t.Errorf("%d bytes gave %q, %v", n, got, err)
		}
	}
}

// While a body is read past it, the buffer of a large record must not stay.
func TestReadBodyFreesTheBuffer(t *testing.T) {
	const large, next = 1 << 20, 40_000
	stream := make([]byte, MarkSize+large+MarkSize+next)
	PutMark(stream, large)
	PutMark(stream[MarkSize+large:], next)
	var a Assembler
	src := bytes.NewReader(stream)
	for rec := []byte(nil); rec == nil; rec, _ = a.Next() {
		n, _ := src.Read(a.Space(ReadSize))
		a.Wrote(n)
	}
	for range 2 { // what is buffered, then the rest
		if _, err := a.ReadBody(make([]byte, next), src); err != nil {
			t.Fatal(err)
		}
	}
	if len(a.b) > ReadSize {
		t.Errorf("a buffer of %d bytes is held", len(a.b))
	}
}
