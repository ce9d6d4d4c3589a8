package rpc

import (
	"fmt"
	"sync"

	"github.com/oncrpc/oncrpc/internal/bufpool"
	"github.com/oncrpc/oncrpc/internal/record"
)

const maxDatagram = 65507 // the largest UDP payload over IPv4

// A packet is an encoded message on its way out. On a stream it may hold several
// small ones.
type packet struct {
	head    []byte          // room for a record mark, then the message
	tail    []byte          // a large opaque that ends the message, without its padding
	spill   *bufpool.Buffer // holds tail once that is no longer the sender's memory
	sent    int             // bytes already written, or not to be written
	replies int             // how many of its bytes are replies
	to      route
}

var (
	packets = sync.Pool{New: func() any { return &packet{head: make([]byte, 0, 512)} }}
	padding [3]byte
)

func newPacket() *packet {
	p := packets.Get().(*packet)
	p.head = p.head[:record.MarkSize]
	return p
}

func (p *packet) free() {
	p.spill.Release()
	if cap(p.head) > 2*record.ReadSize && len(p.head) < cap(p.head)/8 {
		return // small messages must not keep a large buffer alive
	}
	*p = packet{head: p.head}
	packets.Put(p)
}

func (p *packet) message() []byte { return p.head[record.MarkSize:] }
func (p *packet) padding() []byte { return padding[:-len(p.tail)&3] }

// size returns the number of bytes left to write.
func (p *packet) size() int { return len(p.head) + len(p.tail) + len(p.padding()) - p.sent }

// appendParts appends the bytes left to write to parts.
func (p *packet) appendParts(parts [][]byte) [][]byte {
	skip := p.sent
	for _, part := range [...][]byte{p.head, p.tail, p.padding()} {
		if skip < len(part) {
			parts = append(parts, part[skip:])
		}
		skip = max(skip-len(part), 0)
	}
	return parts
}

// flatten moves the tail into the head.
func (p *packet) flatten() {
	p.head = append(append(p.head, p.tail...), p.padding()...)
	p.tail = nil
}

// borrows reports whether p points into its sender's memory.
func (p *packet) borrows() bool { return p.tail != nil && p.spill == nil }

// own copies what is unsent of a borrowed tail, so that the sender can go.
func (p *packet) own() {
	if p.borrows() {
		done := min(max(p.sent-len(p.head), 0), len(p.tail))
		p.spill = bufpool.Get(len(p.tail))
		copy(p.spill.Bytes[done:], p.tail[done:])
		p.tail = p.spill.Bytes[:len(p.tail)]
	}
}

// wrap replaces the body, which starts at head[start], by its protected form.
func (p *packet) wrap(start int, wrap func(dst, body []byte) ([]byte, error)) (err error) {
	defer catch(&err)
	p.flatten()
	plain := newPacket()
	defer plain.free()
	plain.head = append(plain.head, p.head[start:]...)
	wrapped, err := wrap(p.head[:start], plain.message())
	if err == nil {
		p.head = wrapped
	}
	return err
}

// frame checks the size of a finished message and readies it for its transport.
func (p *packet) frame(datagram bool, maxRecord int) error {
	size := p.size() - record.MarkSize
	switch {
	case size > maxRecord || size>>31 != 0:
		return fmt.Errorf("%w: %d bytes, and MaxRecord is %d", ErrTooLarge, size, maxRecord)
	case !datagram:
		record.PutMark(p.head, size)
	case size > maxDatagram:
		return fmt.Errorf("%w: %d bytes, and a datagram holds %d; use TCP", ErrTooLarge, size, maxDatagram)
	default:
		p.flatten()
		p.sent = record.MarkSize
	}
	return nil
}
