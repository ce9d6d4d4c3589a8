package rpc

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/relay"
	"github.com/oncrpc/oncrpc/internal/rpctls"
)

// The first connection is cut within the probe, the handshake, the call or its reply.
func TestTLSCuts(t *testing.T) {
	t.Parallel()
	s := tlsServer()
	var runs [6000]atomic.Int32
	custom.Handle(s, func(_ context.Context, n *number) (*number, error) { runs[*n].Add(1); return n, nil })
	var next atomic.Pointer[relay.Cut]
	addr := relay.TCP(t, serve(t, s, "tcp"), func() relay.Cut {
		return *next.Swap(&relay.Cut{ToServer: relay.Whole, ToClient: relay.Whole})
	})
	var unknown int
	for n := 0; n < len(runs); n += scale(131, 53) {
		cut := relay.Cut{ToServer: int64(n / 2), ToClient: relay.Whole, Reset: n%3 == 0}
		if n%2 == 1 {
			cut.ToServer, cut.ToClient = cut.ToClient, cut.ToServer
		}
		next.Store(&cut)
		c := dial(t, tlsDialer(), "tcp", addr)
		_, err := custom.Call(testContext(t), c, new(number(n)))
		if ran := runs[n].Load(); errors.Is(err, ErrOutcomeUnknown) && ran <= 1 {
			unknown++
		} else if err != nil || ran != 1 {
			t.Errorf("%+v: the call ran %d times, and gave %v", cut, ran, err)
		}
		c.Close()
	}
	if unknown == 0 {
		t.Error("no cut hit a call")
	}
}

// Reading ahead must neither wait for an incomplete record nor lose it.
func TestTLSRecordsThatArriveTogether(t *testing.T) {
	const calls = 20
	near := dialRaw(t, "tcp", serve(t, tlsServer(), "tcp"))
	held := &heldConn{Conn: near.Conn}
	p := rawPeer{held, t}.startTLS()
	p.send(rawCall(0, 0))
	p.expect(rawReply(0))
	held.holding = true
	for i := range uint32(calls) {
		p.send(rawCall(i, 0))
	}
	near.write(held.queue[:len(held.queue)-3]) // the last record is incomplete
	for i := range uint32(calls) {
		if i == calls-1 {
			near.write(held.queue[len(held.queue)-3:])
		}
		p.expect(rawReply(i))
	}
}

type heldConn struct {
	net.Conn
	holding bool
	queue   []byte
}

func (c *heldConn) Write(p []byte) (int, error) {
	if !c.holding {
		return c.Conn.Write(p)
	}
	c.queue = append(c.queue, p...)
	return len(p), nil
}

// Calls that are given up, in the midst of a read too, leave the others intact.
func TestTLSSurvivesCancellation(t *testing.T) {
	c := dial(t, tlsDialer(), "tcp", serve(t, tlsServer(), "tcp"))
	checkDouble(t, c, 1)
	first, want, got := c.conn.Load(), pattern(1<<20, 0), pattern(1<<20, 1)
	for i := range 20 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*200*time.Microsecond)
		_ = echo.CallInto(ctx, c, want, got)
		cancel()
	}
	if err := echo.CallInto(testContext(t), c, want, got); err != nil || !bytes.Equal(got.Data, want.Data) || c.conn.Load() != first {
		t.Errorf("the call after them failed, or needed a new connection: %v", err)
	}
}

func BenchmarkTLS(b *testing.B) {
	for _, mode := range []string{"clear", "tls"} {
		s, d := &Server{ReuseArgs: true}, Dialer{}
		if mode == "tls" {
			s.TLS, d = authority.ServerConfig(), tlsDialer()
		}
		c := dial(b, d, "tcp", serve(b, s, "tcp"))
		for _, size := range []struct {
			name           string
			bytes, callers int
		}{{"small", 8, 1}, {"small-64", 8, 64}, {"1KiB-64", 1 << 10, 64}, {"32KiB", 32 << 10, 1}, {"1MiB", 1 << 20, 1}} {
			b.Run(mode+"/"+size.name, func(b *testing.B) {
				b.ReportAllocs()
				parallel(size.callers, func(int) {
					args, res := pattern(size.bytes, 0), new(blob)
					for range b.N / size.callers {
						checkError(b, echo.CallInto(context.Background(), c, args, res), nil)
					}
				})
			})
		}
	}
}

// A call whose record has left must not be sent again, even if those behind it in
// the same write are stuck.
func TestTLSKnowsWhatMayHaveRun(t *testing.T) {
	const calls = 64
	var mu sync.Mutex
	seen := map[uint32]bool{}
	addr := fakeServer(t, agreeing(func(p rawPeer) {
		inner := rawPeer{rpctls.Server(p.Conn, authority.ServerConfig()), t}
		xid, _, _ := header.Peek(inner.receive())
		inner.send(rawReply(xid))
		time.Sleep(20 * time.Millisecond) // for the client's socket to fill
		_ = p.SetReadDeadline(time.Now().Add(5 * time.Millisecond))
		for xid, _, ok := header.Peek(inner.receive()); ok; xid, _, ok = header.Peek(inner.receive()) {
			mu.Lock()
			if seen[xid] {
				t.Errorf("call %d arrived twice", xid)
			}
			seen[xid] = true
			mu.Unlock()
		}
	}))
	c, args := dial(t, tlsDialer(), "tcp", addr), pattern(200_000, 0)
	parallel(calls, func(int) {
		if _, err := echo.Call(testContext(t), c, args); err == nil {
			t.Error("an unanswered call succeeded")
		}
	})
}

func FuzzTLSProbeReply(f *testing.F) {
	f.Add(framed(rawAgreement(1, 0)))
	f.Add(framed(rawDenial(1, AuthRejectedCred)))
	f.Add(append(words(4, 1), framed(rawAgreement(1, 0)[4:])...))
	d := tlsDialer()
	f.Fuzz(func(t *testing.T, input []byte) {
		c := newClient(d)
		c.xid.Store(0)
		if _, err := c.negotiate(scriptedConn{Reader: bytes.NewReader(input)}, ProgramVersion{testProg, 1}); err == nil {
			t.Error("TLS started without a handshake")
		}
	})
}

// A scriptedConn has fixed input, and drops its output.
type scriptedConn struct {
	net.Conn
	*bytes.Reader
}

func (c scriptedConn) Read(p []byte) (int, error) { return c.Reader.Read(p) }
func (scriptedConn) Write(p []byte) (int, error)  { return len(p), nil }
