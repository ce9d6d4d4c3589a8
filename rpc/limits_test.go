package rpc

import (
	"bytes"
	"context"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func TestCallLimits(t *testing.T) {
	for network, s := range map[string]*Server{"tcp": {MaxCallsPerConn: 3}, "plain-tcp": {MaxCalls: 3}, "udp": {MaxCalls: 3}} {
		g, p := newGate(s), dialRaw(t, network, serve(t, s, network))
		for xid := range uint32(10) {
			p.send(rawCall(xid, custom.Num, 0))
		}
		eventually(t, "three calls run", func() bool { return len(g.entered) >= 3 })
		time.Sleep(20 * time.Millisecond)
		if len(g.entered) != 3 {
			t.Errorf("%s: %d calls run", network, len(g.entered))
		}
		close(g.open)
		for range 10 {
			if len(p.receive()) == 0 {
				t.Fatalf("%s: a reply is missing", network)
			}
		}
	}
}

func TestServerRecordLimit(t *testing.T) {
	var log logBook
	addr := serve(t, &Server{MaxRecord: 1000, Logger: log.logger()}, "tcp")
	p := dialRaw(t, "tcp", addr)
	p.send(append(rawCall(1, null.Num), make([]byte, 960)...))
	p.expect(rawReply(1))
	p.write(append(append(words(600), make([]byte, 600)...), words(401)...))
	p.expectHangUp()
	eventually(t, "the limit is logged", func() bool { return strings.Contains(log.String(), "MaxRecord is 1000") })
	_, err := fetch.Call(testContext(t), dial(t, Dialer{}, "tcp", addr), new(number(1000)))
	checkError(t, err, ErrSystem)
}

func TestMaxCallSize(t *testing.T) {
	var log logBook
	c := connectTo(t, &Server{MaxCallSize: 1000, Logger: log.logger()}, "tcp")
	must(fetch.Call(testContext(t), c, new(number(100_000))))
	_, err := echo.Call(testContext(t), c, pattern(1000, 0))
	checkError(t, err, ErrOutcomeUnknown)
	eventually(t, "the limit is logged", func() bool { return strings.Contains(log.String(), "MaxCallSize is 1000") })
}

func TestMaxConns(t *testing.T) {
	t.Parallel()
	s := &Server{MaxConns: 2}
	g, addr := newGate(s), serve(t, s, "tcp")
	a, b := dialRaw(t, "tcp", addr), dialRaw(t, "tcp", addr)
	for _, p := range []rawPeer{a, b} {
		p.send(rawCall(1, custom.Num, 0))
		<-g.entered
	}
	dialRaw(t, "tcp", addr).expectHangUp() // nobody is idle
	close(g.open)
	a.expect(rawReply(1, 0))
	b.expect(rawReply(1, 0))
	time.Sleep(minDisplacedIdle + 50*time.Millisecond)
	a.send(rawCall(2, null.Num))
	a.expect(rawReply(2))
	checkDouble(t, dial(t, Dialer{}, "tcp", addr), 1)
	b.expectHangUp()
}

func TestIdleTimeout(t *testing.T) {
	s := &Server{IdleTimeout: 200 * time.Millisecond}
	g, addr := newGate(s), serve(t, s, "tcp")
	busy := dialRaw(t, "tcp", addr)
	busy.send(rawCall(1, custom.Num, 0))
	<-g.entered
	dialRaw(t, "tcp", addr).expectHangUp()
	close(g.open)
	busy.expect(rawReply(1, 0))
	busy.expectHangUp()
}

func TestPeerTimeout(t *testing.T) {
	t.Parallel()
	forEach(t, streams, func(t *testing.T, network string) {
		s := &Server{PeerTimeout: 100 * time.Millisecond, IdleTimeout: -1}
		addr := serve(t, s, network)
		idle, dripping, deaf := dialRaw(t, "tcp", addr), dialRaw(t, "tcp", addr), dialRaw(t, "tcp", addr)
		for xid := range uint32(30) {
			deaf.send(rawCall(xid, fetch.Num, 1<<20))
		}
		dripping.write(words(1<<31 | 1<<20))
		eventually(t, "the dripping peer is dropped", func() bool { _, err := dripping.Write([]byte{0}); return err != nil })
		eventually(t, "the deaf peer is dropped", func() bool { return len(s.connections()) == 1 })
		idle.send(rawCall(1, null.Num))
		idle.expect(rawReply(1))
		awaitEmptyBudget(t, s)
	})
}

func awaitEmptyBudget(t *testing.T, s *Server) {
	t.Helper()
	eventually(t, "all memory is given back", func() bool { return budgetUsed(s) == 0 })
}

func budgetUsed(s *Server) int {
	s.init()
	s.memory.mu.Lock()
	defer s.memory.mu.Unlock()
	return s.memory.used
}

func TestLargeCallsShareASmallBudget(t *testing.T) {
	s := &Server{MaxBuffered: 500_000}
	addr := serve(t, s, "tcp")
	parallel(6, func(i int) {
		c, args := dial(t, Dialer{}, "tcp", addr), pattern(1<<20, i)
		parallel(3, func(int) {
			if got, err := Value(echo.Call(testContext(t), c, args)); err != nil || !bytes.Equal(got.Data, args.Data) {
				t.Errorf("wrong echo, %v", err)
			}
		})
	})
	awaitEmptyBudget(t, s)
}

func TestStalledPeerYieldsItsMemory(t *testing.T) {
	t.Parallel()
	s := &Server{MaxBuffered: 500_000, PeerTimeout: time.Hour}
	addr := serve(t, s, "tcp")
	hog := dialRaw(t, "tcp", addr)
	hog.write(append(words(1<<31|8<<20), make([]byte, 1<<20)...))
	eventually(t, "the budget is used up", func() bool { return budgetUsed(s) > s.MaxBuffered })
	c := dial(t, Dialer{}, "tcp", addr)
	checkDouble(t, c, 1)
	must(echo.Call(testContext(t), c, pattern(1<<20, 0)))
	hog.expectHangUp()
}

func TestHugeClaimsDoNotKeepOthersOut(t *testing.T) {
	t.Parallel()
	s := &Server{MaxBuffered: 5 << 20, PeerTimeout: time.Hour}
	addr, stub := serve(t, s, "tcp"), append(words(1<<31|4<<20), make([]byte, 100_000)...)
	for range 100 { // to drop them all takes most of a minute
		go dialRaw(t, "tcp", addr).write(stub)
	}
	eventually(t, "the budget is used up", func() bool { return budgetUsed(s) > s.MaxBuffered })
	must(echo.Call(testContext(t), dial(t, Dialer{}, "tcp", addr), pattern(1<<20, 0)))
	if left := len(s.connections()); left < 60 {
		t.Errorf("the call waited until only %d connections were left", left)
	}
}

// A fullListener is out of descriptors at first.
type fullListener struct {
	net.Listener
	failures int
}

func (l *fullListener) Accept() (net.Conn, error) {
	if l.failures--; l.failures >= 0 {
		return nil, &net.OpError{Op: "accept", Err: syscall.EMFILE}
	}
	return l.Listener.Accept()
}

func TestLargeRepliesAreExpected(t *testing.T) {
	t.Parallel()
	const size, calls = 1 << 20, 40
	s, reply := &Server{MaxBuffered: 4 * size}, pattern(size, 0)
	c, open := connectTo(t, s, "tcp"), make(chan struct{})
	var entered atomic.Int32
	fetch.Handle(s, func(_ context.Context, wait *number) (*blob, error) {
		if *wait == 1 {
			entered.Add(1)
			<-open
		}
		return reply, nil
	})
	must(fetch.Call(testContext(t), c, nil))
	start := time.Now()
	var futures []*Future[blob]
	for range calls {
		futures = append(futures, fetch.Start(testContext(t), c, new(number(1))))
	}
	// Past the budget, one more may start each second.
	eventually(t, "a call goes past the budget", func() bool { return entered.Load() > 4 })
	if n := entered.Load(); n > 6+int32(time.Since(start)/pressureTimeout) {
		t.Errorf("%d calls run", n)
	}
	close(open)
	for _, f := range futures {
		must(f.Wait())
	}
	eventually(t, "no reply is expected", func() bool { return s.memory.expected.Load() == 0 })
}

func TestAcceptBacksOff(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Winsock has other error numbers")
	}
	s, l := withBasics(new(Server)), must(net.Listen("tcp", "127.0.0.1:0"))
	start, ended := time.Now(), make(chan error)
	go func() { ended <- s.Serve(&fullListener{l, 4}) }()
	checkDouble(t, dial(t, Dialer{}, "tcp", l.Addr().String()), 1)
	if took := time.Since(start); took < (5+10+20+40)*time.Millisecond {
		t.Errorf("four failures took only %v", took)
	}
	l.Close()
	checkError(t, <-ended, net.ErrClosed)
	_ = s.Shutdown(context.Background())
}

func TestCallsParkedBehindACallbackAreBounded(t *testing.T) {
	const calls, size = 60, 60_000
	s := &Server{MaxCallsPerConn: 1, MaxBuffered: 10 * size}
	var callbacks Server
	g := newGate(&callbacks)
	c := dial(t, Dialer{Callbacks: &callbacks}, "tcp", serve(t, s, "tcp"))
	custom.Handle(s, func(ctx context.Context, n *number) (*number, error) {
		return custom.Call(ctx, RequestFrom(ctx).Callback(), n)
	})
	ctx := testContext(t)
	first := custom.Start(ctx, c, nil)
	<-g.entered
	results := make(chan error, calls)
	for i := range calls {
		go func() { results <- echo.CallInto(ctx, c, pattern(size, i), nil) }()
	}
	for range calls - 10 {
		checkError(t, <-results, ErrSystem)
	}
	close(g.open)
	if _, err := first.Wait(); err != nil {
		t.Error(err)
	}
	for range 10 {
		if err := <-results; err != nil {
			checkError(t, err, ErrSystem)
		}
	}
	eventually(t, "no call is parked", func() bool { return s.memory.parked.Load() == 0 })
}
