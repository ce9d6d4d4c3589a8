package rpc

import (
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/internal/bufpool"
	"github.com/oncrpc/oncrpc/internal/record"
	"github.com/oncrpc/oncrpc/internal/rpctls"
)

const (
	maxTLSRecord  = 16 << 10        // bytes of plaintext
	maxSealed     = record.ReadSize // bytes that are encrypted for one write
	maxHandshake  = record.ReadSize // bytes from the peer, the same as any connection may buffer
	maxTLSBacklog = 4 * maxSealed

	tlsHeaderSize = 5 // a record's content type, version and length
	// The content types with which a peer's first record may begin.
	tlsAlert     = 21
	tlsHandshake = 22
)

var (
	errSpurious  = errors.New("other data came between the AUTH_TLS probe and the handshake")
	errTruncated = fmt.Errorf("%w: the peer did not end TLS with a closure alert", io.ErrUnexpectedEOF)
)

// A tlsSocket lies between a tls.Conn and its connection. On a native socket it
// collects records instead of writing them, so that several share a system call
// and a sender never blocks. Otherwise it only passes them on.
type tlsSocket struct {
	net.Conn
	session  *rpctls.Session
	state    *tls.ConnectionState // once the handshake is complete
	received int                  // until then

	native *streamSocket

	// The turn guards the input.
	space   record.Assembler // only lends its buffer, which a waiting socket gives back
	input   []byte           // read, and not yet taken by package tls
	several bool             // the last read brought more than one record
	noWait  bool             // Read must not turn to the socket

	role  sync.Mutex // held by whoever will send the queue, even between writes
	parts [1][]byte

	mu           sync.Mutex
	buf          *bufpool.Buffer
	queue        []byte
	queued, sent int64 // offsets in the output
	blocked      bool  // the socket did not take all of the last write, or may not
}

func (t *tlsSocket) handshake() error {
	err := t.session.Handshake()
	if err == nil {
		t.state = new(t.session.State())
	}
	return err
}

func (t *tlsSocket) Read(p []byte) (n int, err error) {
	if t.native != nil {
		n, err = t.readBuffered(p)
	} else {
		n, err = t.Conn.Read(p)
	}
	if t.state != nil {
		if err == io.EOF {
			err = errTruncated // anybody on the path can end a TCP connection
		}
		return n, err
	}
	if t.received == 0 && n > 0 && p[0] != tlsHandshake && p[0] != tlsAlert {
		return 0, errSpurious // which gets no answer, not even an alert
	}
	if t.received += n; t.received > maxHandshake {
		return 0, fmt.Errorf("the peer's handshake is over %d bytes", maxHandshake)
	}
	return n, err
}

// readBuffered reads in large pieces, although the buffer of package tls grows only
// to the size of the records that it has met.
func (t *tlsSocket) readBuffered(p []byte) (n int, err error) {
	switch {
	case len(t.input) > 0:
	case t.noWait:
		return 0, os.ErrDeadlineExceeded // from which package tls recovers
	case len(p) >= maxTLSRecord:
		t.space.Trim()
		n, err = t.native.read(p)
		t.several = !isOneRecord(p[:n])
		return n, err
	default:
		if n, err = t.native.read(nil); err != nil {
			return 0, err
		}
		t.input = t.space.Space(record.ReadSize)[:n]
		t.several = !isOneRecord(t.input)
	}
	n = copy(p, t.input)
	if t.input = t.input[n:]; len(t.input) == 0 {
		t.input = nil
	}
	return n, nil
}

func isOneRecord(b []byte) bool {
	return len(b) > tlsHeaderSize && len(b) == tlsHeaderSize+int(binary.BigEndian.Uint16(b[3:]))
}

// Write queues a record. Those that package tls sends of its own accord find the
// role free, or leave with the messages that are on their way.
func (t *tlsSocket) Write(p []byte) (int, error) {
	if t.native == nil {
		return t.Conn.Write(p)
	}
	t.mu.Lock()
	if len(t.queue) > maxTLSBacklog {
		t.mu.Unlock()
		return 0, errors.New("the peer asks for key updates and does not read")
	}
	if t.buf == nil {
		t.buf = bufpool.Get(maxSealed)
		t.queue = t.buf.Bytes[:0]
	}
	t.queue, t.queued = append(t.queue, p...), t.queued+int64(len(p))
	free := t.role.TryLock()
	t.mu.Unlock()
	if free {
		if _, err := t.push(false); err != nil {
			t.role.Unlock()
			return 0, err
		}
		t.resign()
	}
	return len(p), nil
}

// SetWriteDeadline keeps package tls from cutting off a closure alert that is queued.
func (t *tlsSocket) SetWriteDeadline(at time.Time) error {
	if t.native != nil {
		return nil
	}
	return t.Conn.SetWriteDeadline(at)
}

// Close first lets the holder of the role send the closure alert, unless that
// would mean waiting for the peer.
func (t *tlsSocket) Close() error {
	for began := now(); t.sending() && now()-began < lingerTime; {
		time.Sleep(50 * time.Microsecond)
	}
	return t.Conn.Close()
}

func (t *tlsSocket) sending() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.queue) > 0 && !t.blocked
}

// push writes once from the queue, and returns the offset that has been reached.
// The caller holds the role.
func (t *tlsSocket) push(wait bool) (sent int64, err error) {
	t.mu.Lock()
	t.parts[0], t.blocked = t.queue, wait
	t.mu.Unlock()
	n, err := t.native.write(t.parts[:], wait)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.blocked = n < len(t.parts[0])
	t.parts[0], t.queue, t.sent = nil, t.queue[n:], t.sent+int64(n)
	if len(t.queue) == 0 {
		t.buf.Release()
		t.buf, t.queue = nil, nil
	}
	return t.sent, err
}

// resign gives up the role, or leaves it to a goroutine if something is queued.
func (t *tlsSocket) resign() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.queue) == 0 {
		t.role.Unlock()
		return
	}
	wait := t.blocked
	go func() {
		if _, err := t.push(wait); err != nil {
			t.role.Unlock() // the next writer gets the same error
		} else {
			t.resign()
		}
	}()
}

// A tlsWire is a streamWire that writes through a native tlsSocket. It counts a
// byte as written when all of its record is, since only then can the peer read it.
type tlsWire struct {
	*streamWire
	tls       *tlsSocket
	unwritten []sealedRecord // while there are any, it holds the role
	plain     [][]byte
}

type sealedRecord struct {
	size int   // of the plaintext
	end  int64 // in the socket's output
}

// tlsSocketOf returns nil unless nc came from an AUTH_TLS probe.
func tlsSocketOf(nc net.Conn) *tlsSocket {
	if tc, ok := nc.(*tls.Conn); ok {
		t, _ := tc.NetConn().(*tlsSocket)
		return t
	}
	return nil
}

// tlsState returns nil unless nc is a TLS connection.
func tlsState(nc net.Conn) *tls.ConnectionState {
	if t := tlsSocketOf(nc); t != nil {
		return t.state
	}
	if tc, ok := nc.(*tls.Conn); ok {
		return new(tc.ConnectionState())
	}
	return nil
}

// useTLS makes a stream native if it is TLS on a plain socket.
func (c *conn) useTLS() {
	if t := tlsSocketOf(c.nc); t != nil {
		if t.native = newStreamSocket(c, t.Conn, &t.space); t.native != nil {
			c.wire, c.native = &tlsWire{streamWire: c.stream, tls: t}, true
		}
	}
}

// receive takes in all the records that have arrived, and not only the one that
// package tls returns, so that their messages are dealt with as a batch.
func (w *tlsWire) receive() error {
	if err := w.streamWire.receive(); err != nil || !w.tls.several {
		return err
	}
	w.tls.noWait = true
	for in := &w.records; !needsBudget(in.Footprint(record.ReadSize)); {
		n, _ := w.Read(in.Space(record.ReadSize)) // a real error comes again
		if in.Wrote(n); n == 0 {
			break
		}
	}
	w.tls.noWait = false
	return nil
}

func (w *tlsWire) write(batch []*packet, wait bool) (n int, err error) {
	switch {
	case len(w.unwritten) > 0:
	case wait:
		w.tls.role.Lock()
	case !w.tls.role.TryLock():
		return 0, nil
	}
	for {
		if len(w.unwritten) == 0 && (n == 0 || !wait) {
			err = w.seal(batch, n)
		}
		if err != nil || len(w.unwritten) == 0 {
			w.tls.resign()
			return n, err
		}
		var sent int64
		sent, err = w.tls.push(wait)
		done := 0
		for ; done < len(w.unwritten) && w.unwritten[done].end <= sent; done++ {
			n += w.unwritten[done].size
		}
		if w.unwritten = slices.Delete(w.unwritten, 0, done); done > 0 {
			w.moved()
		}
		if err != nil || len(w.unwritten) > 0 {
			return n, err
		}
	}
}

// seal encrypts the next part of batch, if any is left after skip bytes.
func (w *tlsWire) seal(batch []*packet, skip int) error {
	w.plain = w.plain[:0]
	for _, p := range batch {
		w.plain = p.appendParts(w.plain)
	}
	defer clear(w.plain)
	room := maxSealed
	for _, part := range w.plain {
		part, skip = part[min(skip, len(part)):], max(skip-len(part), 0)
		for len(part) > 0 {
			size := min(len(part), maxTLSRecord)
			if room -= size; room < 0 {
				return nil
			}
			if _, err := w.tls.session.Write(part[:size]); err != nil {
				return err
			}
			w.tls.mu.Lock()
			w.unwritten = append(w.unwritten, sealedRecord{size, w.tls.queued})
			w.tls.mu.Unlock()
			part = part[size:]
		}
	}
	return nil
}
