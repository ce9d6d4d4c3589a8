package rpc

import (
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/internal/bufpool"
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
	accepted bool          // this is the server's end

	onProgress func()

	records record.Assembler
	skipped [64]byte
	err     error // ends the input once the records before it are used

	// How an incomplete record is coming along.
	progressAt time.Duration
	progress   int
	stalled    atomic.Int64 // progressAt, while waiting for the peer
	charged    atomic.Int64 // to the server's memory budget

	parts, unsent net.Buffers
}

func (c *conn) useStream(nc net.Conn, maxRecord int) {
	w := &streamWire{conn: c}
	w.records.Max, w.records.MaxName = maxRecord, "MaxRecord"
	w.socket = newStreamSocket(c, nc, &w.records)
	c.nc, c.wire, c.stream, c.native = nc, w, w, w.socket != nil
	c.useTLS()
}

func (w *streamWire) next() ([]byte, *route, error) {
	msg, err := w.records.Next()
	if msg != nil {
		w.progressAt = 0
	}
	return msg, nil, err
}

func (w *streamWire) receive() error {
	if w.accepted {
		if err := w.reserve(w.memoryNeeded()); err != nil {
			return err
		}
	}
	n, err := w.Read(nil)
	w.records.Wrote(n)
	if err == io.EOF && w.records.Partial() && !w.accepted {
		return io.ErrUnexpectedEOF
	}
	return err
}

// memoryNeeded returns what to ask of the server's budget before the next read. A
// call that outgrows the usual buffer asks at once for all that it announced.
func (w *streamWire) memoryNeeded() int {
	if memory := &w.conn.server.memory; w.progressAt == 0 && w.charged.Load() > 0 && memory.contested.Load() {
		w.records.Trim() // between large calls, others get their chance
		memory.release(w)
	}
	size := w.records.Footprint(record.ReadSize)
	if !needsBudget(size) {
		return 0
	}
	announced, _ := w.records.Size()
	return max(size, bufpool.Size(announced))
}

// reserve waits until the server can spare size bytes for the incomplete call.
func (w *streamWire) reserve(size int) error {
	waited, err := w.conn.server.memory.reserve(w, size)
	if waited {
		w.progressAt = 0 // that was not the peer's fault
	}
	return err
}

// Read reads from the connection into p or, if that is nil, into the space of
// the assembler. It returns either bytes or an error.
func (w *streamWire) Read(p []byte) (n int, err error) {
	if w.err != nil {
		return 0, w.err
	}
	if w.accepted && w.records.Partial() {
		if w.progressAt == 0 || w.progress >= minProgress {
			w.progressAt, w.progress = now(), 0
		}
		w.stalled.Store(int64(w.progressAt))
		defer w.stalled.Store(0)
	}
	switch {
	case w.socket != nil:
		n, err = w.socket.read(p)
	case p != nil:
		n, err = w.conn.nc.Read(p)
	case w.records.Partial():
		n, err = w.conn.nc.Read(w.records.Space(record.ReadSize))
	default:
		n, err = w.conn.nc.Read(w.records.Space(quietReadSize))
	}
	if w.progress += n; n > 0 {
		w.err, err = err, nil
		w.moved()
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
	n, err := w.writeOnce(batch, wait)
	if n > 0 {
		w.moved()
	}
	return n, err
}

func (w *streamWire) moved() {
	if w.onProgress != nil {
		w.onProgress()
	}
}

func (w *streamWire) writeOnce(batch []*packet, wait bool) (int, error) {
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
