package rpc

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/internal/record"
	"github.com/oncrpc/oncrpc/xdr"
)

const (
	defaultMaxConns        = 16384
	defaultMaxCalls        = 4096
	defaultMaxCallsPerConn = 256
	defaultMaxBuffered     = 64 << 20
	defaultReplyCache      = 64 << 20
	defaultIdleTimeout     = 6 * time.Minute
	defaultPeerTimeout     = 30 * time.Second

	maxReplyBacklog = 256 << 10 // unsent bytes at which a connection's calls wait
	maxAcceptDelay  = time.Second
	lingerTime      = 500 * time.Millisecond
)

// A Server answers calls with the handlers that [Proc.Handle] adds to it, which
// may also be done while it runs. It answers procedure 0 of every version that
// has a handler.
//
// The zero value works. The fields must not change once it serves.
type Server struct {
	// Interceptors run around every handler, the first one outermost.
	Interceptors []Interceptor
	// Authenticators adds flavors to AUTH_NONE and AUTH_SYS, or takes these over.
	Authenticators map[Flavor]Authenticator
	// TLS, if set, makes the server require TLS as RFC 9289 describes. Calls in the
	// clear, and so all datagrams, get [AuthTooWeak], but procedure 0 is answered
	// without its handler. With ClientCAs, clients need a certificate too, unless
	// ClientAuth says otherwise.
	TLS *tls.Config
	// AllowCleartext makes TLS the client's choice. See [Request.TLS].
	AllowCleartext bool
	// Logger gets handlers' failures as errors, limits that are hit as warnings,
	// the security of each connection as information if TLS is set, and peers'
	// faults at the debug level. The default is [slog.Default].
	Logger *slog.Logger

	// MaxRecord is the size of the largest call or reply. The default is 16 MiB.
	MaxRecord int
	// MaxCallSize, if set, takes the place of MaxRecord for what arrives on
	// streams. It is for servers whose calls are much smaller than their replies.
	MaxCallSize int
	// MaxConns is the number of connections at which a new one displaces the one
	// that has been idle for longest. The default is 16,384.
	MaxConns int
	// MaxCalls is the number of running handlers at which the server stops
	// reading. The default is 4,096.
	MaxCalls int
	// MaxCallsPerConn is the same for one stream connection. With 1, its calls
	// run in order. The default is 256.
	MaxCallsPerConn int
	// MaxBuffered bounds the bytes held for calls over 64 KiB and for replies that
	// peers are slow to take. At the bound, large calls wait, and peers that have
	// stalled for a second are dropped. The default is 64 MiB.
	MaxBuffered int
	// IdleTimeout closes a connection without calls. The default is 6 minutes,
	// and a negative value means never.
	IdleTimeout time.Duration
	// PeerTimeout closes a connection that stalls within a call, or does not take
	// its replies. It is also how long handlers have to finish once their peer has
	// hung up. The default is 30 seconds.
	PeerTimeout time.Duration

	// ReplyCache is the size in bytes of the duplicate-request cache, which keeps
	// a retransmitted call from running twice. The default is 64 MiB, and a
	// negative value turns it off. A full cache takes half as much again to remember
	// the calls whose replies it has dropped, and answers them with [ErrSystem].
	ReplyCache int
	// Idempotent lists procedures that are safe to run twice. They bypass that
	// cache, which leaves its room to the others.
	Idempotent []Selector
	// CacheStreams applies that cache not only to UDP but also to TCP, for clients
	// that redial from the same port. Handlers then outlive their connection.
	CacheStreams bool

	// ReuseArgs decodes calls into the arguments of earlier ones, which spares the
	// garbage collector when they are large. Handlers must then keep no part of
	// their arguments, and put no memory of their own into them. They may still
	// return parts in the result.
	ReuseArgs bool
	// XDR sets the limits and strictness of the codec. Alias is ignored.
	XDR xdr.Options

	once        sync.Once
	table       atomic.Pointer[table]
	probes      probeSet
	intercepted Caller
	maxRecord   int
	slots       chan struct{} // one element for each running handler
	cache       *replyCache
	memory      budget
	ctx         context.Context // ends when the server has closed
	cancel      context.CancelFunc

	mu        sync.Mutex
	closing   bool
	listeners map[*net.Listener]struct{}
	conns     map[*conn]struct{}
	sweeper   *time.Timer
	sweepAt   time.Duration // when it fires, or 0
}

func (s *Server) init() {
	s.once.Do(func() {
		s.maxRecord = orDefault(s.MaxRecord, defaultMaxRecord)
		s.slots = make(chan struct{}, orDefault(s.MaxCalls, defaultMaxCalls))
		s.memory.server, s.memory.limit = s, orDefault(s.MaxBuffered, defaultMaxBuffered)
		if s.ReplyCache >= 0 {
			s.cache = newReplyCache(orDefault(s.ReplyCache, defaultReplyCache))
		}
		if len(s.Interceptors) > 0 {
			s.intercepted = chain(s.Interceptors, CallerFunc(runIntercepted))
		}
		s.ctx, s.cancel = context.WithCancel(context.Background())
		s.listeners, s.conns = map[*net.Listener]struct{}{}, map[*conn]struct{}{}
	})
}

func (s *Server) log() *slog.Logger { return cmp.Or(s.Logger, slog.Default()) }

// Serve answers calls on the connections of l until l fails or the server
// closes. It closes l, and never returns nil.
func (s *Server) Serve(l net.Listener) error {
	s.init()
	defer l.Close()
	if !s.whileOpen(func() { s.listeners[&l] = struct{}{} }) {
		return ErrServerClosed
	}
	defer s.whileOpen(func() { delete(s.listeners, &l) })
	for delay := time.Duration(0); ; {
		nc, err := l.Accept()
		switch {
		case err == nil:
			delay = 0
			s.accept(nc)
		case !s.whileOpen(func() {}):
			return ErrServerClosed
		case outOfResources(err):
			delay = min(max(2*delay, 5*time.Millisecond), maxAcceptDelay)
			s.log().Warn("rpc: cannot accept connections", "error", err, "retry", delay)
			s.displaceIdle()
			select {
			case <-time.After(delay):
			case <-s.ctx.Done():
			}
		default:
			return err
		}
	}
}

// ServeConn answers calls on one stream until it ends, and closes it. It returns
// nil if the peer hung up.
func (s *Server) ServeConn(nc net.Conn) error {
	s.init()
	return s.wait(s.accept(nc))
}

// ServePacket answers calls in the datagrams of pc until pc fails or the server
// closes. It closes pc, and never returns nil.
func (s *Server) ServePacket(pc net.PacketConn) error {
	s.init()
	c := newConn(s, pc, socketBuffer)
	c.useDatagrams(pc, nil)
	s.start(c)
	return cmp.Or(s.wait(c), io.EOF)
}

func (s *Server) accept(nc net.Conn) *conn {
	c := s.newStream(nc)
	s.mu.Lock()
	full := len(s.conns) >= orDefault(s.MaxConns, defaultMaxConns)
	s.mu.Unlock()
	if full && !s.displaceIdle() {
		c.close(limitError("MaxConns is reached and no connection is idle"))
		return c
	}
	s.start(c)
	return c
}

func (s *Server) newStream(nc net.Conn) *conn {
	c := newConn(s, nc, maxReplyBacklog)
	c.useStream(nc, s.maxRecord)
	c.stream.accepted = true
	if r := &c.stream.records; s.MaxCallSize > 0 {
		r.Max, r.MaxName = s.MaxCallSize, "MaxCallSize"
	}
	return c
}

func (s *Server) start(c *conn) {
	if s.track(c) {
		go c.reader()
	}
}

// track puts c under the server's limits, or closes it if the server is closing.
func (s *Server) track(c *conn) bool {
	if !s.whileOpen(func() { s.conns[c] = struct{}{} }) {
		c.close(ErrServerClosed)
		return false
	}
	s.sweepWithin(s.sweepInterval())
	return true
}

// wait returns the reason for the end of c.
func (s *Server) wait(c *conn) error {
	<-c.ctx.Done()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waitUntil(nil, c.closed.Load) // the context ends first if the peer only shuts down its half
	if c.tls.successor != nil {
		c.mu.Unlock()
		defer c.mu.Lock()
		return s.wait(c.tls.successor)
	}
	if lost, ok := errors.AsType[*lostError](c.err); ok {
		if lost.cause == io.EOF {
			return nil
		}
		return lost.cause
	}
	return c.err
}

// whileOpen runs f under the lock, unless the server is closing.
func (s *Server) whileOpen(f func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closing {
		f()
	}
	return !s.closing
}

// forget notes that c has closed.
func (s *Server) forget(c *conn, why error) {
	s.mu.Lock()
	delete(s.conns, c)
	s.mu.Unlock()
	if c.stream == nil || !c.stream.accepted || why == ErrServerClosed || why == errTurnedToTLS || errors.Is(why, io.EOF) {
		return
	}
	level := slog.LevelDebug
	if _, limit := errors.AsType[limitError](why); limit || errors.Is(why, record.ErrTooLarge) {
		level = slog.LevelWarn
	}
	s.log().Log(s.ctx, level, "rpc: connection closed", "peer", c.nc.RemoteAddr(), "reason", why)
}

// Shutdown stops taking calls, waits until those in progress are answered, and
// closes all listeners and connections. If ctx ends first, it acts like Close
// and returns the context's error.
func (s *Server) Shutdown(ctx context.Context) error {
	var wg sync.WaitGroup
	for _, c := range s.stopListening() {
		wg.Go(c.shutdown)
	}
	stop := context.AfterFunc(ctx, func() { s.Close() })
	wg.Wait()
	for len(s.slots) > 0 && ctx.Err() == nil { // handlers that have outlived their connection
		time.Sleep(5 * time.Millisecond)
	}
	finished := stop()
	s.Close()
	if !finished {
		return ctx.Err()
	}
	return nil
}

// Close closes all listeners and connections at once and cancels the handlers'
// contexts. It does not wait for the handlers.
func (s *Server) Close() error {
	for _, c := range s.stopListening() {
		c.close(ErrServerClosed)
	}
	s.cancel()
	s.stopSweeping()
	return nil
}

// stopListening returns the connections that are left.
func (s *Server) stopListening() []*conn {
	s.init()
	s.mu.Lock()
	s.closing = true
	listeners := s.listeners
	s.listeners = nil
	s.mu.Unlock()
	s.probes.stopHolding()
	for l := range listeners {
		(*l).Close()
	}
	return s.connections()
}

func (s *Server) connections() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	conns := make([]*conn, 0, len(s.conns))
	for c := range s.conns {
		conns = append(conns, c)
	}
	return conns
}

// shutdown closes a server's connection without losing replies.
func (c *conn) shutdown() {
	c.finishCalls()
	c.mu.Lock()
	busy := now()-c.load.lastActive < 2*lingerTime
	c.mu.Unlock()
	if busy {
		c.hangUp(lingerTime)
	}
	c.close(ErrServerClosed)
}
