// Package record implements record marking (RFC 5531, section 11), which
// delimits RPC messages on a byte stream. It works on plain bytes, so it serves
// sockets and packet captures alike.
package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/oncrpc/oncrpc/internal/bufpool"
)

const (
	// MarkSize is the size of the mark before each fragment.
	MarkSize = 4
	// MaxEmptyFragments is how many empty fragments may follow each other.
	MaxEmptyFragments = 4096
	// ReadSize is a good buffer size for a busy stream.
	ReadSize = 64 << 10

	lastFragment = 1 << 31
	page         = 4 << 10
)

// Errors after which the stream cannot be followed.
var (
	ErrTooLarge       = errors.New("message too large")
	ErrEmptyFragments = fmt.Errorf("more than %d empty fragments in a row", MaxEmptyFragments)
)

// PutMark writes the mark of a record that is one fragment of size bytes.
func PutMark(b []byte, size int) {
	binary.BigEndian.PutUint32(b, lastFragment|uint32(size))
}

// ParseMark returns a fragment's size, and whether it ends its record.
func ParseMark(b []byte) (size int, last bool) {
	mark := binary.BigEndian.Uint32(b)
	return int(mark &^ lastFragment), mark&lastFragment != 0
}

// An Assembler joins fragments into records, in place. Feed it with Space and
// Wrote, then call Next until that returns nil.
//
// Its buffer grows as bytes arrive. A mark is believed in advance only up to
// the size of a record that the same stream has already delivered.
type Assembler struct {
	Max     int    // the largest record, or 0 for no limit
	MaxName string // what errors call that limit

	buf        *bufpool.Buffer
	b          []byte
	start, end int // b[start:end] is the joined part of the current record
	scan, fill int // b[scan:fill] has not been looked at

	size    int64 // of the current record, as announced so far
	left    int   // bytes of the current fragment still to come
	last    bool  // the current fragment ends the record
	empties int   // length of the current run of empty fragments
	skip    bool  // Next drops the current record
	largest int
	err     error
}

// Next returns the next whole record, or nil if more bytes are needed. The
// record is valid until the next call of Space, Trim or ReadBody.
func (a *Assembler) Next() ([]byte, error) {
	for a.join() {
		rec, skip := a.b[a.start:a.end:a.end], a.skip
		a.start, a.end = a.scan, a.scan
		a.size, a.last, a.skip, a.empties = 0, false, false, 0
		if !skip {
			a.largest = max(a.largest, len(rec))
			return rec, nil
		}
	}
	if a.skip {
		a.start = a.end
	}
	return nil, a.err
}

// join takes in the bytes that have arrived, up to the end of the current
// record, and reports whether it got there.
func (a *Assembler) join() bool {
	for a.err == nil {
		if n := min(a.left, a.fill-a.scan); n > 0 {
			if a.start == a.end {
				a.start, a.end = a.scan, a.scan
			} else if a.end != a.scan {
				copy(a.b[a.end:], a.b[a.scan:a.scan+n])
			}
			a.end, a.scan, a.left = a.end+n, a.scan+n, a.left-n
		}
		if a.left == 0 && a.last {
			return true
		}
		if a.fill-a.scan < MarkSize {
			break
		}
		a.beginFragment(a.b[a.scan:])
		a.scan += MarkSize
	}
	return false
}

func (a *Assembler) beginFragment(mark []byte) {
	a.left, a.last = ParseMark(mark)
	a.size += int64(a.left)
	if a.left > 0 {
		a.empties = 0
	} else if a.empties++; a.empties > MaxEmptyFragments {
		a.err = ErrEmptyFragments
	}
	if a.Max > 0 && a.size > int64(a.Max) {
		a.err = fmt.Errorf("%w: the peer announced %d bytes and %s is %d", ErrTooLarge, a.size, a.MaxName, a.Max)
	}
}

// Head returns what has arrived of the record that Next found incomplete, and
// how many more bytes have been announced.
func (a *Assembler) Head() (head []byte, missing int) {
	if a.skip {
		return nil, 0
	}
	return a.b[a.start:a.end], a.left
}

// Size returns the size of the incomplete record as announced so far, and whether
// that is all of it.
func (a *Assembler) Size() (size int, final bool) { return int(a.size), a.last }

// Believed returns how much is left of the incomplete record, or 0 if that is
// unknown or the stream has never delivered a record of this size.
func (a *Assembler) Believed() int {
	if !a.last || a.size > int64(a.largest) {
		return 0
	}
	return a.end - a.start + a.left
}

// Skip makes Next drop the incomplete record. ReadBody can still read it first.
func (a *Assembler) Skip() { a.skip = true }

// Partial reports whether the stream stands within a record.
func (a *Assembler) Partial() bool { return a.size > 0 || a.empties > 0 || a.scan < a.fill }

func (a *Assembler) buffered() int { return a.end - a.start + a.fill - a.scan }

// Footprint returns the size of the buffer that Space(least) will use.
func (a *Assembler) Footprint(least int) int {
	have := a.buffered()
	if have == 0 || a.skip {
		return bufpool.Size(least)
	}
	want := max(least, have+MarkSize, have+min(a.left, a.largest-have))
	return max(len(a.b), bufpool.Size(want))
}

// Space returns room for more bytes, in a buffer of at least the given size.
func (a *Assembler) Space(least int) []byte {
	size := a.Footprint(least)
	if free := len(a.b) - a.fill; size != len(a.b) {
		a.move(bufpool.Get(size))
	} else if a.buffered() == 0 || free < size/2 || free < a.left {
		a.move(a.buf)
	}
	room := a.b[a.fill:]
	if a.last && (a.skip || size > bufpool.Size(ReadSize)) && a.left < len(room)-page {
		return room[:a.left+page] // what follows a large record would have to be moved
	}
	return room
}

// Wrote adds the first n bytes of the last Space to the stream.
func (a *Assembler) Wrote(n int) { a.fill += n }

// Trim gives back memory that a quiet stream does not need.
func (a *Assembler) Trim() {
	switch have := a.buffered(); {
	case have == 0:
		a.move(nil)
	case have <= ReadSize/4 && len(a.b) > 4*bufpool.Size(have):
		a.move(bufpool.Get(have))
	}
}

// move puts the buffered bytes at the start of to, which may be the buffer that
// holds them now.
func (a *Assembler) move(to *bufpool.Buffer) {
	var b []byte
	if to != nil {
		b = to.Bytes
	}
	joined := a.end - a.start
	if to != a.buf || a.start > 0 {
		copy(b, a.b[a.start:a.end])
	}
	raw := copy(b[joined:], a.b[a.scan:a.fill])
	if to != a.buf {
		a.buf.Release()
	}
	a.buf, a.b = to, b
	a.start, a.end, a.scan, a.fill = 0, joined, joined, joined+raw
}

// ReadBody reads the current record piecemeal: first what is buffered, then
// from src, which fills a large p directly. It returns io.EOF at the record's
// end. Next skips whatever is left unread, also after an error from src.
func (a *Assembler) ReadBody(p []byte, src io.Reader) (n int, err error) {
	a.skip = true
	for len(p) > 0 {
		whole := a.join()
		switch {
		case a.start < a.end:
			n = copy(p, a.b[a.start:a.end])
			a.start += n
			return n, nil
		case a.err != nil:
			return 0, a.err
		case whole:
			return 0, io.EOF
		case err == io.EOF:
			return 0, io.ErrUnexpectedEOF
		case err != nil:
			return 0, err
		case min(len(p), a.left) >= 4*page:
			a.Trim() // it may still be the size of an earlier record
			n, err = src.Read(p[:min(len(p), a.left)])
			if a.left -= n; n > 0 {
				return n, nil
			}
		default:
			n, err = src.Read(a.Space(ReadSize))
			a.Wrote(n)
		}
	}
	return 0, nil
}

// Reset drops all input and frees the buffer, ready for a new stream.
func (a *Assembler) Reset() {
	a.buf.Release()
	*a = Assembler{Max: a.Max, MaxName: a.MaxName}
}
