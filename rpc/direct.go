package rpc

import (
	"encoding/binary"
	"io"
	"reflect"
	"sync"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/xdr"
)

// A large message is normally gathered in a buffer and then decoded. If most of it
// is an opaque payload, it is decoded while it arrives instead, and the kernel
// copies the payload straight to its destination. That is either room that the
// value has, or one allocation of the right size.
const (
	minDirect       = 32 << 10 // bytes still to come
	maxDirectDepth  = 8        // how deep in a value the room is looked for
	maxPayloadStart = 2 << 10  // how far into a message the payload is
)

// endsInOpaque is the mark that rpcgen gives such a type. Others are never read
// directly: they would be slower, or their codec may not work on a stream.
type endsInOpaque interface {
	AppendXDRHead(b []byte) (head, tail []byte, err error)
}

// incomplete is the route of a message that is only the head of a record to be
// read directly.
var incomplete = new(route)

// directHead returns the head of the incomplete record if it should be read
// directly.
func (c *conn) directHead() []byte {
	if c.stream == nil {
		return nil
	}
	head, missing := c.stream.records.Head()
	if missing >= minDirect && (c.isDirectReply(head, missing) || c.isDirectCall(head, missing)) {
		return head
	}
	return nil
}

func (c *conn) isDirectReply(head []byte, missing int) bool {
	var r header.Reply
	if !c.callersRead || r.Parse(head) != nil || !r.OK() {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	x := c.calls.pending[r.XID]
	return x != nil && len(x.seals) == 0 && (hasRoom(x.result, missing) || isMarked(x.result) && c.stream.endsInPayload())
}

func isMarked(v any) bool {
	_, ok := v.(endsInOpaque)
	return ok
}

// endsInPayload reports whether the size of the incomplete record is believed, and
// an early word in it is the length of all that follows.
func (w *streamWire) endsInPayload() bool {
	head, _ := w.records.Head()
	size := w.records.Believed()
	for at := 4; at <= min(len(head), maxPayloadStart, size); at += 4 {
		if n := binary.BigEndian.Uint32(head[at-4:]); (int64(n)+3)&^3 == int64(size-at) {
			return true
		}
	}
	return false
}

// hasRoom reports whether v ends in an opaque, and has a byte slice that can hold
// most of size bytes.
func hasRoom(v any, size int) bool {
	return isMarked(v) && findRoom(reflect.ValueOf(v), size, maxDirectDepth)
}

func findRoom(v reflect.Value, size, depth int) bool {
	switch kind := v.Kind(); {
	case depth == 0:
	case kind == reflect.Slice:
		return v.Type().Elem().Kind() == reflect.Uint8 && v.Cap() >= size-size/8
	case kind == reflect.Pointer:
		return findRoom(v.Elem(), size, depth-1)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if findRoom(v.Field(i), size, depth-1) {
				return true
			}
		}
	}
	return false
}

// readReply decodes the reply that begins with head. It unlocks c.mu.
func (c *conn) readReply(x *exchange, head []byte) error {
	c.clearInterrupt()
	c.turn.direct = x
	c.mu.Unlock()

	var r header.Reply
	_ = r.Parse(head) // isDirectReply has checked it
	err, failure := c.stream.decodeRest(x.codec, head[:len(head)-len(r.Body)], x.result)
	x.replySize, _ = c.stream.records.Size()

	c.mu.Lock()
	interrupted := c.interruptedBy(failure)
	c.turn.direct = nil
	c.clearInterrupt()
	c.mu.Unlock()
	switch {
	case failure == nil:
		x.unanswered = false
		return badReply(err)
	case interrupted:
		return errInterrupted
	}
	c.close(&lostError{failure})
	return c.err
}

// isDirectCall reports whether a call can be read directly. Authenticators and the
// reply cache need the whole call.
func (c *conn) isDirectCall(head []byte, missing int) bool {
	var call header.Call
	s := c.server
	if _, final := c.stream.records.Size(); !final || !c.stream.accepted || c.usesCache() || call.Parse(head) != nil {
		return false
	}
	h := s.handlers().handlers[procKey{call.Prog, call.Vers, call.Proc}]
	if h == nil || s.Authenticators[Flavor(call.Cred.Flavor)] != nil {
		return false
	}
	if fresh := h.endsInOpaque && c.stream.endsInPayload(); fresh || !s.ReuseArgs {
		return fresh
	}
	r := h.takeArgs()
	defer h.returnArgs(r, 0)
	return hasRoom(r.args, missing)
}

// readArgs decodes the arguments of the call that begins with head, and returns
// the size of the call.
func (c *conn) readArgs(head []byte, call *header.Call, args any) (size int, err error) {
	w := c.stream
	size, _ = w.records.Size()
	var failure error
	if needsBudget(size) {
		failure = w.reserve(size)
	}
	if failure == nil {
		err, failure = w.decodeRest(c.server.XDR, head[:len(head)-len(call.Body)], args)
	}
	if failure == nil {
		failure = w.skipRest() // no call runs before its record has ended, and the client relies on that
	}
	c.server.memory.release(w)
	if failure == nil {
		return size, err
	}
	if failure != io.ErrUnexpectedEOF { // a hang-up, which the next read finds again
		c.close(&lostError{failure})
	}
	return 0, ErrNoReply
}

// skipRest waits for the end of the current record.
func (w *streamWire) skipRest() error {
	for {
		if _, err := w.records.ReadBody(w.skipped[:], w); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// A bodyReader reads the rest of a wire's current record.
type bodyReader struct {
	wire    *streamWire
	codec   xdr.Options
	decoder *xdr.Decoder
	failure error // of the connection, as opposed to the record's end
}

var bodyReaders = sync.Pool{New: func() any { return new(bodyReader) }}

// Len tells the decoder how much it may allocate in advance.
func (b *bodyReader) Len() int { return b.wire.records.Believed() }

func (b *bodyReader) Read(p []byte) (int, error) {
	n, err := b.wire.records.ReadBody(p, b.wire)
	if err != nil && err != io.EOF {
		b.failure = err
	}
	return n, err
}

// decodeRest decodes the body of the current record, whose header is buffered. A
// failure is one of the connection.
func (w *streamWire) decodeRest(o xdr.Options, header []byte, v any) (err, failure error) {
	b := bodyReaders.Get().(*bodyReader)
	if b.wire, b.failure = w, nil; b.decoder == nil || b.codec != o {
		b.codec, b.decoder = o, o.NewDecoder(b)
	}
	defer func() {
		failure, b.wire = b.failure, nil
		bodyReaders.Put(b)
	}()
	defer catch(&err)
	if _, err = b.Read(header); err == nil { // onto itself, to drop it
		err = b.decoder.Decode(v)
	}
	return err, nil
}
