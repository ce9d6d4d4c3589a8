package rpc

import (
	"io"
	"reflect"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/xdr"
)

// A large reply is normally gathered in a buffer and then decoded. If the result
// brings its own room for the payload, the reply is decoded while it arrives
// instead, and the kernel copies the payload straight to its destination.
const (
	minDirect      = 32 << 10 // bytes still to come
	maxDirectDepth = 6        // how deep in the result the room is looked for
)

// directHead returns the head of the incomplete record if it is a reply that
// should be read directly.
func (c *conn) directHead() []byte {
	if !c.callersRead || c.stream == nil {
		return nil
	}
	head, missing := c.stream.records.Head()
	var r header.Reply
	if missing < minDirect || r.Parse(head) != nil || !r.OK() {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	x := c.calls.pending[r.XID]
	if x == nil || len(x.seals) > 0 {
		return nil
	}
	if _, raw := x.result.(*Raw); raw || !hasRoom(reflect.ValueOf(x.result), missing, maxDirectDepth) {
		return nil
	}
	return head
}

// hasRoom reports whether v has a byte slice that can hold most of size bytes.
func hasRoom(v reflect.Value, size, depth int) bool {
	switch kind := v.Kind(); {
	case depth == 0:
	case kind == reflect.Slice:
		return v.Type().Elem().Kind() == reflect.Uint8 && v.Cap() >= size-size/8
	case kind == reflect.Pointer || kind == reflect.Interface:
		return hasRoom(v.Elem(), size, depth-1)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if hasRoom(v.Field(i), size, depth-1) {
				return true
			}
		}
	}
	return false
}

// decodeDirect decodes the reply that begins with head. It unlocks c.mu.
func (c *conn) decodeDirect(x *exchange, head []byte) error {
	c.clearInterrupt()
	c.turn.direct = x
	c.mu.Unlock()

	w := c.stream
	if w.body == nil {
		w.body = &bodyReader{wire: w}
		w.body.decoder = x.codec.NewDecoder(w.body)
	}
	err := w.body.decode(head, x.result)

	failure := w.body.failure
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

// A bodyReader reads the rest of a wire's current record.
type bodyReader struct {
	wire    *streamWire
	decoder *xdr.Decoder
	failure error // of the connection, as opposed to the record's end
}

func (b *bodyReader) Read(p []byte) (int, error) {
	n, err := b.wire.records.ReadBody(p, b.wire.source)
	if err != nil && err != io.EOF {
		b.failure = err
	}
	return n, err
}

func (b *bodyReader) decode(head []byte, result any) (err error) {
	defer catch(&err)
	b.failure = nil
	var r header.Reply
	if err := r.Parse(head); err != nil {
		return err
	}
	// The header is dropped by reading it onto itself.
	if _, err := b.Read(head[:len(head)-len(r.Body)]); err != nil {
		return err
	}
	b.decoder.Reset(b)
	return b.decoder.Decode(result)
}
