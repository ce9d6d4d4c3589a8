package rpc

import (
	"context"
	"net"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
)

// onlyConn returns the server's end of its one connection.
func onlyConn(t *testing.T, s *Server) *conn {
	eventually(t, "there is a connection", func() bool { return len(s.connections()) == 1 })
	return s.connections()[0]
}

func (c *conn) holds(cond func() bool) func() bool {
	return func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return cond()
	}
}

func TestCallsBehindACallbackRunInOrderAfterAHangUp(t *testing.T) {
	const calls = 50
	s, ran := &Server{MaxCallsPerConn: 1}, make(chan number, calls)
	custom.Handle(s, func(ctx context.Context, n *number) (*number, error) {
		if *n == 0 {
			_, _ = null.Call(ctx, RequestFrom(ctx).Callback(), nil) // the hang-up ends it
		}
		ran <- *n
		return nil, ErrNoReply
	})
	p := dialRaw(t, "tcp", serve(t, s, "tcp"))
	var want, got []number
	for i := range uint32(calls) {
		p.send(rawCall(i, custom.Num, i))
		want = append(want, number(i))
	}
	cn := onlyConn(t, s)
	eventually(t, "the calls wait", cn.holds(func() bool { return cn.load.waiting == calls-1 }))
	must(0, p.Conn.(*net.TCPConn).CloseWrite())
	p.expectHangUp()
	for len(ran) > 0 {
		got = append(got, <-ran)
	}
	if !slices.Equal(got, want) {
		t.Errorf("these calls ran: %v", got)
	}
}

func TestHangUpWithinALargeCallSparesEarlierOnes(t *testing.T) {
	const size = 200_000
	s := new(Server)
	g, p := newGate(s), dialRaw(t, "tcp", serve(t, s, "tcp"))
	large := framed(append(rawCall(1, echo.Num, size), make([]byte, size)...))
	p.write(large)
	p.receive()
	p.send(rawCall(2, custom.Num, 7))
	<-g.entered
	cn := onlyConn(t, s)
	p.write(large[:size/2])
	must(0, p.Conn.(*net.TCPConn).CloseWrite())
	eventually(t, "the server sees the end", cn.holds(func() bool { return cn.err != nil }))
	close(g.open)
	p.expect(rawReply(2, 7))
}

func TestPeerLeavesWhileReadingHasStopped(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux reports a hang-up behind unread input")
	}
	t.Parallel()
	for _, reset := range []bool{false, true} {
		s := &Server{MaxCallsPerConn: 1, PeerTimeout: 50 * time.Millisecond}
		g, addr := newGate(s), serve(t, s, "tcp")
		leaving, staying := dialRaw(t, "tcp", addr), dialRaw(t, "tcp", addr)
		for xid := range uint32(2) {
			leaving.send(rawCall(xid, custom.Num, 0))
			staying.send(rawCall(xid, custom.Num, 7))
		}
		eventually(t, "both have a call running", func() bool { return len(g.entered) == 2 })
		if reset {
			must(0, leaving.Conn.(*net.TCPConn).SetLinger(0))
		}
		leaving.Close()
		eventually(t, "its handlers have ended", func() bool { return len(s.connections()) == 1 && len(s.slots) == 1 })
		close(g.open)
		staying.expect(rawReply(0, 7))
		staying.expect(rawReply(1, 7))
	}
}

func TestCloseIsCleanOnceALateReplyHasCome(t *testing.T) {
	s, l := withBasics(&Server{MaxCallsPerConn: 1}), must(net.Listen("tcp", "127.0.0.1:0"))
	defer s.Close()
	defer l.Close()
	g, ended := newGate(s), make(chan error, 1)
	go func() { ended <- s.ServeConn(must(l.Accept())) }()
	c := dial(t, Dialer{}, "tcp", l.Addr().String())
	ctx, cancel := context.WithCancel(t.Context())
	f := custom.Start(ctx, c, nil)
	<-g.entered
	cancel()
	<-f.Done()
	close(g.open)
	checkDouble(t, c, 1)
	c.Close()
	checkError(t, <-ended, nil)
}

// A tardyConn returns from each write some time after the peer has the bytes.
type tardyConn struct{ net.Conn }

func (c tardyConn) Write(p []byte) (int, error) {
	defer time.Sleep(20 * time.Millisecond)
	return c.Conn.Write(p)
}

func TestCloseEndsTLSBehindTheLastWrite(t *testing.T) {
	t.Parallel()
	near, far := net.Pipe()
	s, d := withBasics(tlsServer()), tlsDialer()
	defer s.Close()
	ended := make(chan error, 1)
	go func() { ended <- s.ServeConn(far) }()
	c := d.NewClient(tardyConn{near})
	checkDouble(t, c, 1)
	c.Close()
	checkError(t, <-ended, nil)
}

func TestAnsweredBatchIsNotReportedLost(t *testing.T) {
	c := dial(t, Dialer{}, "plain-tcp", fakeServer(t, answering(func(p rawPeer, call header.Call) {
		if call.Proc == null.Num {
			p.send(rawReply(call.XID))
			p.Close()
		}
	})))
	for range 200 {
		if err := custom.Send(t.Context(), c, nil); err != nil {
			t.Fatal(err)
		}
		must(null.Call(testContext(t), c, nil))
		awaitLoss(t, c)
	}
}
