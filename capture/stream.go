package capture

import (
	"slices"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/record"
)

const (
	// startTLS is the verifier with which a server agrees to TLS (RFC 9289).
	startTLS     = "STARTTLS"
	tlsHandshake = 0x16
	// keptWhenShort is what a message is cut to when memory is short.
	keptWhenShort = 512
	// overlap is one less than what a search must see of a call.
	overlap = record.MarkSize + header.CallSize - 1
)

type mode uint8

const (
	searching mode = iota // for the start of a record
	framing               // following record marks
	ignoring              // another protocol, or TLS
)

// A stream finds the records in one direction of a connection.
type stream struct {
	d    *Decoder
	conn *conn
	flow flow
	time time.Time
	mode mode

	records record.Assembler
	tail    []byte // while searching, the end of the previous segment
	cut     cutRecord
}

// A cutRecord is a record of which only the start is kept. As long as no mark is
// lost, the stream stays in step.
type cutRecord struct {
	active bool
	start  []byte
	size   int  // up to the end of the current fragment
	left   int  // bytes of that fragment still to pass
	last   bool // that fragment ends the record
}

// known reports whether the connection is known to carry RPC.
func (s *stream) known() bool {
	return s.conn.isRPC || s.d.serves(s.flow.src) || s.d.serves(s.flow.dst)
}

func (s *stream) footprint() int {
	n := cap(s.cut.start)
	if s.records.Partial() {
		n += s.records.Footprint(0)
	}
	return n
}

// write takes the new bytes of one segment.
func (s *stream) write(b []byte) {
	for whole := true; len(b) > 0 && s.mode != ignoring; whole = false {
		switch {
		case s.conn.startTLS && b[0] == tlsHandshake && !s.records.Partial():
			s.mode, s.d.msg = ignoring, Message{Kind: TLS}
			s.d.msg.place(s.time, s.flow)
			s.d.handle(&s.d.msg)
		case s.mode == searching:
			b = s.find(b, whole)
		case s.cut.left > 0:
			b = b[s.pass(len(b)):]
		default:
			b = s.frame(b)
		}
	}
	s.records.Trim()
}

// find returns b from the first record on, or nothing.
func (s *stream) find(b []byte, wholeSegment bool) []byte {
	boundary, fresh := -1, len(b)
	if wholeSegment {
		boundary = len(s.tail)
	}
	if len(s.tail) > 0 {
		b = slices.Concat(s.tail, b)
	}
	at := s.search(b, boundary)
	if at < 0 {
		s.skipped(fresh)
		s.tail = append(s.tail[:0], b[max(0, len(b)-overlap):]...)
		return nil
	}
	s.skipped(fresh - len(b[at:]))
	s.mode, s.tail = framing, nil
	return b[at:]
}

func (s *stream) skipped(n int) {
	if n > 0 && s.known() {
		s.d.losses.Skipped += int64(n)
	}
}

// frame feeds the assembler up to the start of the next fragment, so that a bad
// record is noticed at once, and returns the rest of b.
func (s *stream) frame(b []byte) []byte {
	if len(b) >= record.MarkSize && !s.records.Partial() && !s.cut.active {
		size, last := record.ParseMark(b)
		if rest := b[record.MarkSize:]; last && size <= len(rest) && s.starts(rest[:size]) {
			s.emit(rest[:size], size, false) // in one piece, it needs no copy
			return rest[size:]
		}
	}
	head, left := s.records.Head()
	n := min(len(b), left)
	if len(head) < startSize && !s.cut.active {
		n = min(n, startSize)
	}
	if left == 0 {
		n = min(len(b), record.MarkSize+startSize)
	}
	n = copy(s.records.Space(n), b[:n])
	s.records.Wrote(n)
	for {
		rec, err := s.records.Next()
		switch head, _ := s.records.Head(); {
		case rec != nil && s.cut.active:
			s.cut.size += len(rec)
			s.emitCut()
		case rec != nil && s.starts(rec):
			s.emit(rec, len(rec), false)
		case rec != nil || err != nil || len(head) >= startSize && !s.cut.active && !s.starts(head):
			s.reject(len(rec) + len(head))
			return b[n:]
		default:
			if len(head) > maxRecord {
				s.truncate(maxRecord)
			}
			return b[n:]
		}
	}
}

func (s *stream) starts(b []byte) bool { return starts(b, false) || starts(b, true) && s.known() }

// reject drops n bytes that are no message. A connection that begins so, and is
// not otherwise known for RPC, has another protocol.
func (s *stream) reject(n int) {
	s.emitCut()
	s.skipped(record.MarkSize + n)
	s.records.Reset()
	if s.mode = searching; !s.known() {
		s.mode = ignoring
	}
}

func (s *stream) emit(b []byte, size int, truncated bool) {
	s.conn.isRPC = true
	m := s.d.emit(s.time, s.flow, b, size, truncated)
	s.conn.startTLS = m.OK() && string(m.Verf.Body) == startTLS
}

// truncate keeps at most n bytes of the record in progress, and no more of what
// follows. The stream must not stand within a mark.
func (s *stream) truncate(n int) {
	head, left := s.records.Head()
	size, last := s.records.Size()
	if left == 0 {
		return
	}
	if !s.cut.active {
		s.cut = cutRecord{active: true, start: slices.Clone(head[:min(n, len(head))])}
	}
	s.cut.size, s.cut.left, s.cut.last = int(min(int64(s.cut.size)+int64(size), 1<<31-1)), left, last
	s.records.Reset()
}

// shrink gives back nearly all memory.
func (s *stream) shrink() {
	if s.truncate(keptWhenShort); s.records.Partial() {
		s.end()
	}
	s.cut.start = slices.Clone(s.cut.start[:min(len(s.cut.start), keptWhenShort)])
}

// pass goes over at most n bytes of a cut record's fragment, and returns how many.
func (s *stream) pass(n int) int {
	n = min(n, s.cut.left)
	if s.cut.left -= n; n > 0 && s.cut.left == 0 && s.cut.last {
		s.emitCut()
	}
	return n
}

func (s *stream) emitCut() {
	if c := s.cut; c.active {
		s.cut = cutRecord{}
		if s.starts(c.start) {
			s.emit(c.start, c.size, true)
		}
	}
}

// lose notes that the next n bytes were not captured.
func (s *stream) lose(n int) {
	if n == 0 || s.mode == ignoring {
		return
	}
	s.truncate(maxRecord)
	if s.pass(n) < n {
		s.end()
	}
	if s.known() {
		s.d.losses.Missing += int64(n)
	}
}

// end hands over the record in progress. Any further bytes are not in step.
func (s *stream) end() {
	if head, _ := s.records.Head(); !s.cut.active && len(head) > 0 {
		size, _ := s.records.Size()
		s.cut = cutRecord{active: true, start: head, size: size}
	}
	s.emitCut()
	s.records.Reset()
	if s.tail = nil; s.mode == framing {
		s.mode = searching
	}
}
