package capture

import (
	"encoding/binary"
	"errors"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/record"
	"github.com/oncrpc/oncrpc/rpc"
)

const (
	startSize    = 12 // a message's XID, its type, and a version or reply status
	minReplySize = 20
	firstProgram = 100000 // the lowest number that has been assigned
	lastStat     = 5      // SYSTEM_ERR
)

// starts reports whether b begins as a message does. On a flow that is known
// to carry RPC, a call may have another RPC version: it will be refused.
func starts(b []byte, known bool) bool {
	if len(b) < startSize {
		return false
	}
	switch third := word(b, 2); word(b, 1) {
	case header.TypeCall:
		return third == header.Version || known && 0 < third && third < 16
	case header.TypeReply:
		return third <= 1
	}
	return false
}

// plausible reports whether the start of a message of the given size would be
// taken for RPC on its looks alone. It leaves the header in m.
func plausible(m *Message, b []byte, size int) bool {
	if !starts(b, false) || size < minReplySize {
		return false
	}
	if err := m.Parse(b); err != nil && (len(b) == size || !errors.Is(err, header.ErrShort)) {
		return false
	}
	if m.Kind == Reply {
		status, _ := errors.AsType[rpc.Status](m.Refusal)
		return status <= lastStat && plausibleAuth(m.Verf) && (m.Refusal == nil || len(m.Body) == 0)
	}
	return m.Prog != 0 && plausibleAuth(m.Cred) && plausibleAuth(m.Verf)
}

func plausibleAuth(a rpc.OpaqueAuth) bool {
	const firstVendor, lastVendor = 200000, 400000 // the other range that IANA lists
	if a.Flavor == rpc.AuthNone {
		return len(a.Body) == 0 || string(a.Body) == startTLS
	}
	return a.Flavor < 64 || firstVendor <= a.Flavor && a.Flavor < lastVendor
}

// offloadSize returns the size of the datagrams in b if it is several, and
// otherwise 0. With segmentation offload, a host captures a run of datagrams
// before they are cut apart. All but the last have the same size.
func (d *Decoder) offloadSize(f flow, b []byte) int {
	const maxSize, maxCount = 1472, 128
	for n := max(minReplySize, len(b)/maxCount&^3); n <= maxSize && n+minReplySize <= len(b); n += 4 {
		if word(b[n:], 1) == word(b, 1) && starts(b[n:], false) && d.allMessages(f, b, n) {
			return n
		}
	}
	return 0
}

// allMessages reports whether b is different messages of n bytes. A body can hold
// anything, so calls must be for the same program, and replies must be due.
func (d *Decoder) allMessages(f flow, b []byte, n int) bool {
	var m Message
	for at := 0; at < len(b); at += n {
		msg := b[at:min(at+n, len(b))]
		switch {
		case !plausible(&m, msg, len(msg)), word(msg, 1) != word(b, 1),
			at > 0 && m.XID == word(b, 0),
			m.Kind == Call && m.Prog != word(b, 3),
			m.Kind == Reply && !d.calls.awaits(f, m.XID):
			return false
		}
	}
	return true
}

// search returns where in b a record seems to begin, or -1. A segment began at
// b[boundary]. Bodies can hold anything, and a false start would swallow real
// messages, so looks need support from something else.
func (s *stream) search(b []byte, boundary int) int {
	var m Message
	for i := 0; i+record.MarkSize+startSize <= len(b); i++ {
		// The type and the next word rule out nearly every place.
		if w := binary.BigEndian.Uint64(b[i+8:]); w != header.Version && w&^1 != header.TypeReply<<32 {
			continue
		}
		size, last := record.ParseMark(b[i:])
		rest := b[i+record.MarkSize:]
		if size > maxRecord || !plausible(&m, rest[:min(size, len(rest))], size) {
			continue
		}
		after := rest[min(size, len(rest)):]
		fits := size == len(rest) || len(after) > record.MarkSize && starts(after[record.MarkSize:], false)
		switch {
		case fits && last,
			m.Kind == Call && m.Prog >= firstProgram && (i == boundary || last || s.known()),
			m.Kind == Reply && s.d.calls.awaits(s.flow, m.XID),
			i == boundary && last && s.known():
			return i
		}
	}
	return -1
}
