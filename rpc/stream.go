package rpc

import (
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/internal/record"
)

const (
	quietReadSize = 2 << 10   // what a connection that is not native waits with
	minProgress   = 16 << 10  // bytes within PeerTimeout that show a peer to be alive
	maxWaitWrite  = 256 << 10 // bytes in one blocking write, so that progress is seen
)

// A streamWire carries records on a byte stream.
type streamWire struct {
	conn     *conn
	socket   *streamSocket // nil unless native
	source   io.Reader
	accepted bool // this is the server's end

	records record.Assembler
	body    *bodyReader
	err     error // ends the input once the records before it are used

	// How an incomplete record is coming along.
	progressAt time.Duration
	progress   int
	stalled    atomic.Int64 // progressAt, while waiting for the peer
	charged    atomic.Int64 // to the server's memory budget

	parts, unsent net.Buffers
}

func (c *conn) useStream(nc net.Conn, maxRecord int) {
	w := &streamWire{conn: c, source: nc}
	w.records.Max = maxRecord
	if w.socket = newStreamSocket(nc, &w.records); w.socket != nil {
		w.source, c.native = w.socket, true
	}
	c.nc, c.wire, c.stream = nc, w, w
}

func (w *streamWire) next() ([]byte, *route, error) {
	msg, err := w.records.Next()
	if msg != nil {
		w.progressAt = 0
	}
	return msg, nil, err
}

func (w *streamWire) receive() error {
	if w.err != nil {
		return w.err
	}
	if !w.accepted {
		_, err := w.read()
		return err
	}
	memory := &w.conn.server.memory
	if w.progressAt == 0 && w.charged.Load() > 0 && memory.waiting.Load() > 0 {
		w.records.Trim() // between large calls, others get their chance
		memory.release(w)
	}
	waited, err := memory.reserve(w, w.records.Footprint(record.ReadSize))
	if err != nil {
		return err
	}
	if w.records.Partial() {
		if w.progressAt == 0 || w.progress >= minProgress || waited {
			w.progressAt, w.progress = now(), 0
		}
		w.stalled.Store(int64(w.progressAt))
		defer w.stalled.Store(0)
	}
	n, err := w.read()
	w.progress += n
	return err
}

func (w *streamWire) read() (n int, err error) {
	if w.socket != nil {
		n, err = w.socket.fill()
	} else {
		size := quietReadSize
		if w.records.Partial() {
			size = record.ReadSize
		}
		n, err = w.source.Read(w.records.Space(size))
	}
	w.records.Wrote(n)
	if err == io.EOF && n == 0 && w.records.Partial() && !w.accepted {
		err = io.ErrUnexpectedEOF
	}
	if n > 0 {
		w.err, err = err, nil
	}
	return n, err
}

// release frees the input buffer of a stream that has ended.
func (w *streamWire) release() {
	w.records.Reset()
	if w.accepted {
		w.conn.server.memory.release(w)
	}
}

func (w *streamWire) write(batch []*packet, wait bool) (int, error) {
	w.parts = w.parts[:0]
	for _, p := range batch {
		w.parts = p.appendParts(w.parts)
	}
	defer clear(w.parts)
	if w.socket != nil {
		return w.socket.write(w.parts, wait)
	}
	room := maxWaitWrite
	for i, part := range w.parts {
		w.parts[i] = part[:min(len(part), room)]
		w.unsent = w.parts[:i+1]
		if room -= len(part); room <= 0 {
			break
		}
	}
	n, err := w.unsent.WriteTo(w.conn.nc)
	return int(n), err
}
