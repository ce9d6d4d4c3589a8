package rpc

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
)

var epoch = time.Now()

// now reads the monotonic clock.
func now() time.Duration { return time.Since(epoch) }

// A wire moves whole messages over a stream or in datagrams. Only the holder of
// the turn calls next and receive, and only the flusher calls write.
type wire interface {
	// next returns a message that has already arrived, or nil. The message and
	// its route are valid until the next receive.
	next() ([]byte, *route, error)
	// receive waits for more input.
	receive() error
	// write sends packets from the start of batch and returns the number of
	// bytes. Unless wait is set, it sends only what it can without blocking.
	write(batch []*packet, wait bool) (int, error)
}

// A conn is one connection or datagram socket, at either end: calls and replies
// flow both ways. It has no goroutines of its own. Reading is a turn that is
// passed around (turn.go), and so is writing (outbox.go).
type conn struct {
	server      *Server  // answers incoming calls
	nc          net.Conn // nil for a server's datagram socket
	socket      endpoint
	wire        wire
	stream      *streamWire // wire, if it is a stream
	datagrams   bool
	native      bool // the wire is a socket that can write without blocking and resume reading
	callersRead bool // a lone caller may take the turn

	ctx       context.Context // of handlers
	cancel    context.CancelFunc
	closed    atomic.Bool
	closeOnce sync.Once
	answered  atomic.Bool  // some reply has arrived
	shared    atomic.Bool  // incoming calls have overlapped
	waking    atomic.Int32 // callers that have their reply and have not run yet
	reader    func()       // c.read, bound once so that starting it allocates nothing
	writer    func()       // c.drain, likewise

	mu      sync.Mutex
	err     error // why it closed
	changed signal
	turn    turn
	out     outbox
	calls   calls
	oneWay  oneWay
	load    load
	tls     tlsTransition
}

// An endpoint is what net.Conn and net.PacketConn have in common.
type endpoint interface {
	io.Closer
	LocalAddr() net.Addr
	SetReadDeadline(time.Time) error
}

// newConn returns a conn that still needs a wire, and then a goroutine to run
// its reader.
func newConn(s *Server, socket endpoint, maxQueued int) *conn {
	c := &conn{server: s, socket: socket}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.reader, c.writer = c.read, c.drain
	c.turn.holder = byReader
	c.out.limit = maxQueued
	c.load.lastActive = now()
	return c
}

// read is the body of a goroutine that has been given the turn.
func (c *conn) read() {
	for reading := true; reading; {
		msg, from, err := c.nextMessage()
		if err != nil {
			c.endInput(err)
			return
		}
		switch xid, typ, ok := header.Peek(msg); {
		case ok && typ == header.TypeReply:
			reading = c.deliver(xid, msg, from == incomplete)
		case ok && typ == header.TypeCall:
			reading = c.serve(msg, from)
		}
	}
}

// nextMessage waits for a message. The caller holds the turn.
func (c *conn) nextMessage() ([]byte, *route, error) {
	if t := &c.turn; t.unread != nil {
		msg := t.unread
		t.unread = nil
		return msg, t.unreadFrom, nil
	}
	for {
		if msg, from, err := c.wire.next(); msg != nil || err != nil {
			c.turn.arrived++
			return msg, from, err
		}
		if c.out.holding.Load() {
			c.flush()
		}
		if head := c.directHead(); head != nil {
			return head, incomplete, nil
		}
		c.turn.noteRead()
		c.turn.slept = !c.native
		if err := c.wire.receive(); err != nil && (!c.datagrams || !pathNarrowed(err)) {
			return nil, nil, err
		}
	}
}

// endInput closes a connection from which nothing more can be read. A peer that
// has only shut down its own half still gets the replies that are due. It looks
// the same as one that has left, so the handlers are canceled, but only after
// PeerTimeout: a client also ends a batch of one-way calls like this.
func (c *conn) endInput(err error) {
	c.flush()
	if c.stream != nil {
		c.stream.release()
	}
	if err == io.EOF && c.stream != nil && c.stream.accepted {
		defer time.AfterFunc(orDefault(c.server.PeerTimeout, defaultPeerTimeout), c.cancelOrphans).Stop()
		c.mu.Lock()
		c.failCalls(&lostError{err})
		c.waitUntil(nil, func() bool { return c.load.waiting == 0 })
		c.mu.Unlock()
		c.finishCalls()
	}
	c.close(&lostError{err})
}

func (c *conn) cancelOrphans() {
	c.server.log().Warn("rpc: canceling the handlers of a peer that hung up PeerTimeout ago", "peer", c.nc.RemoteAddr())
	c.cancel()
}

// transport returns the connection beneath the TLS of this package, if any.
func (c *conn) transport() net.Conn {
	if t := tlsSocketOf(c.nc); t != nil {
		return t.Conn
	}
	return c.nc
}

// close ends the connection and fails its calls with err. Only the first counts.
func (c *conn) close(err error) {
	c.mu.Lock()
	if c.closed.Load() {
		c.mu.Unlock()
		return
	}
	c.closed.Store(true)
	c.failCalls(err)
	c.checkOneWay()
	if err == ErrClosed || err == ErrServerClosed {
		c.load.draining = true // calls that were already read do not run
	}
	c.stopWatch()
	c.changed.broadcast()
	c.mu.Unlock()
	c.cancel()
	c.closeSocket()
	c.server.forget(c, err)
}

// closeSocket returns once the socket is closed, by whomever.
func (c *conn) closeSocket() { c.closeOnce.Do(func() { c.socket.Close() }) }

// hangUp ends the output and waits until the peer does the same, at most for limit.
// Closing a socket while input still arrives resets it instead, and that can
// destroy output on its way. It reports whether the connection has halves.
func (c *conn) hangUp(limit time.Duration) bool {
	half, ok := c.nc.(interface{ CloseWrite() error })
	if ok && half.CloseWrite() == nil {
		select {
		case <-c.ctx.Done():
		case <-time.After(limit):
		}
	}
	return ok
}

// A signal is a condition variable that works in a select. The mutex of its
// owner guards it.
type signal struct{ ch chan struct{} }

func (s *signal) wait() <-chan struct{} {
	if s.ch == nil {
		s.ch = make(chan struct{})
	}
	return s.ch
}

func (s *signal) broadcast() {
	if s.ch != nil {
		close(s.ch)
		s.ch = nil
	}
}

// waitUntil waits, with c.mu held before and after, until cond holds. It returns
// false if the connection closes or cancel fires first.
func (c *conn) waitUntil(cancel <-chan struct{}, cond func() bool) bool {
	for !cond() {
		if c.closed.Load() {
			return false
		}
		changed := c.changed.wait()
		c.mu.Unlock()
		select {
		case <-changed:
			c.mu.Lock()
		case <-cancel:
			c.mu.Lock()
			return false
		}
	}
	return true
}
