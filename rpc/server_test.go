package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestRefusals(t *testing.T) {
	forEach(t, transports, func(t *testing.T, network string) {
		var log logBook
		s := &Server{Logger: log.logger()}
		(&Proc[Void, Void]{Prog: testProg, Vers: 4, Num: 1}).Handle(s, nil)
		p := dialRaw(t, network, serve(t, s, network))
		sys := func(body ...uint32) []uint32 {
			return slices.Concat([]uint32{2, testProg, 1, 1, 1, uint32(4 * len(body))}, body, []uint32{0, 0, 21})
		}
		for xid, tc := range []struct{ call, reply []uint32 }{
			{[]uint32{3, testProg, 1, 0, 0, 0, 0, 0}, []uint32{1, 0, 2, 2}},
			{[]uint32{2, 100227, 3, 0, 0, 0, 0, 0}, []uint32{0, 0, 0, 1}},
			{[]uint32{2, testProg, 2, 0, 0, 0, 0, 0}, []uint32{0, 0, 0, 2, 1, 4}},
			{[]uint32{2, testProg, 1, 99, 0, 0, 0, 0}, []uint32{0, 0, 0, 3}},
			{[]uint32{2, testProg, 1, 1, 0, 0, 0, 0}, []uint32{0, 0, 0, 4}},
			{[]uint32{2, testProg, 1, 2, 0, 0, 0, 0, 1 << 30}, []uint32{0, 0, 0, 4}},
			{[]uint32{2, testProg, 4, 0, 0, 0, 0, 0}, []uint32{0, 0, 0, 0}},
			{[]uint32{2, testProg, 1, 0, 7, 0, 0, 0}, []uint32{1, 1, 2}},
			{[]uint32{2, testProg, 1, 0, 2, 0, 0, 0}, []uint32{1, 1, 2}},
			{sys(make([]uint32, 101)...), []uint32{1, 1, 1}},
			{sys(append([]uint32{0, 256}, make([]uint32, 67)...)...), []uint32{1, 1, 1}},
			{sys(append([]uint32{0, 0, 0, 0, 17}, make([]uint32, 17)...)...), []uint32{1, 1, 1}},
			{sys(append([]uint32{0, 0, 0, 0, 16}, make([]uint32, 16)...)...), []uint32{0, 0, 0, 0, 42}},
		} {
			p.send(append(words(uint32(xid), 0), words(tc.call...)...))
			p.expect(append(words(uint32(xid), 1), words(tc.reply...)...))
		}
		if log.String() != "" {
			t.Errorf("routine refusals were logged:\n%s", &log)
		}
		if got, want := s.Programs(), []ProgramVersion{{testProg, 1}, {testProg, 4}}; !slices.Equal(got, want) {
			t.Errorf("Programs() = %v", got)
		}
	})
}

func TestSilence(t *testing.T) {
	forEach(t, transports, func(t *testing.T, network string) {
		s := new(Server)
		custom.Handle(s, func(context.Context, *number) (*number, error) { return nil, ErrNoReply })
		p := dialRaw(t, network, serve(t, s, network))
		for _, msg := range [][]byte{rawReply(1), {}, {1}, words(2, 7, 2, testProg, 1, 0, 0, 0, 0, 0), rawCall(3, 0)[:30], rawCall(4, custom.Num, 0)} {
			p.send(msg)
		}
		for _, xid := range []uint32{1<<32 - 1, 0, 9, 8} { // in no order
			p.send(rawCall(xid, double.Num, 21))
			p.expect(rawReply(xid, 42))
		}
	})
}

func TestProcedureZero(t *testing.T) {
	s := &Server{Interceptors: []Interceptor{func(context.Context, Call, Caller) error { return AuthTooWeak }}}
	c := connectTo(t, s, "tcp")
	must(null.Call(t.Context(), c, nil))
	null.Handle(s, nil)
	_, err := null.Call(t.Context(), c, nil)
	checkError(t, err, AuthTooWeak)
}

func TestHandlerFailures(t *testing.T) {
	var log logBook
	s := &Server{Logger: log.logger(), MaxCalls: 1}
	c := connectTo(t, s, "udp")
	for _, tc := range []struct {
		fail   func() error
		want   error
		logged string
	}{
		{func() error { return ErrProcUnavail }, ErrProcUnavail, ""},
		{func() error { return fmt.Errorf("odd: %w", ErrGarbageArgs) }, ErrGarbageArgs, ""},
		{func() error { return Status(0) }, ErrSystem, ""},
		{func() error { return errors.New("disk\nfull") }, ErrSystem, `disk\nfull`},
		{func() error { return &CallError{Proc: "NESTED", Err: ErrProcUnavail} }, ErrSystem, "NESTED"},
		{func() error { panic("boom") }, ErrSystem, "server_test.go"},
		{func() error { runtime.Goexit(); return nil }, ErrSystem, "exited"},
	} {
		custom.Handle(s, func(context.Context, *number) (*number, error) { return nil, tc.fail() })
		before := log.String()
		_, err := custom.Call(testContext(t), c, nil)
		checkError(t, err, tc.want)
		if added := log.String()[len(before):]; !strings.Contains(added, tc.logged) || (added == "") != (tc.logged == "") {
			t.Errorf("logged %q, want %q", added, tc.logged)
		}
	}
	_, err := fetch.Call(testContext(t), c, new(number(maxDatagram)))
	checkError(t, err, ErrSystem)
	if !strings.Contains(log.String(), "use TCP") {
		t.Errorf("the log does not explain the reply that was too large:\n%s", &log)
	}
}

func TestRequest(t *testing.T) {
	forEach(t, append([]string{"udp6", "unix"}, transports...), func(t *testing.T, network string) {
		s := new(Server)
		requests := make(chan *Request, 1)
		custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
			derived, cancel := context.WithCancel(ctx)
			defer cancel()
			requests <- RequestFrom(derived)
			return nil, nil
		})
		c := connectTo(t, s, network)
		must(custom.Call(t.Context(), c, nil))
		r := <-requests
		if r.Prog != testProg || r.Num != custom.Num || r.XID != c.xid.Load() || (r.Conn() == nil) != strings.Contains(network, "udp") {
			t.Errorf("request is %+v", r)
		}
		if r.LocalAddr().String() != c.RemoteAddr().String() || network != "unix" && r.RemoteAddr().String() != c.LocalAddr().String() {
			t.Errorf("call from %v to %v is seen from %v to %v", c.LocalAddr(), c.RemoteAddr(), r.RemoteAddr(), r.LocalAddr())
		}
	})
	if RequestFrom(t.Context()) != nil {
		t.Error("found a request in a plain context")
	}
}

func TestUDPRepliesComeFromTheCalledAddress(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	forEach(t, []string{"udp4", "udp"}, func(t *testing.T, network string) {
		s := new(Server)
		custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
			return new(number(addrPort(RequestFrom(ctx).LocalAddr()).Addr().As4()[3])), nil
		})
		_, port, _ := net.SplitHostPort(serveAt(t, s, network, ":0"))
		for host := range number(3) {
			c := dial(t, Dialer{}, "udp", fmt.Sprintf("127.0.0.%d:%s", host+1, port))
			if got, err := Value(custom.Call(testContext(t), c, nil)); got != host+1 || err != nil {
				t.Errorf("a call to 127.0.0.%d gave %d, %v", host+1, got, err)
			}
		}
		// No reply can come from a broadcast address.
		pc := must(net.ListenPacket("udp4", "127.0.0.1:0"))
		defer pc.Close()
		for _, err := range null.Broadcast(testContext(t), nil, pc, nil, must(net.ResolveUDPAddr("udp", "127.255.255.255:"+port))) {
			if err != nil {
				t.Error(err)
			}
			return
		}
		t.Error("no answer to a broadcast")
	})
}

func TestSlowHandlersDoNotBlockOthers(t *testing.T) {
	forEach(t, transports, func(t *testing.T, network string) {
		s := new(Server)
		g, c := newGate(s), connectTo(t, s, network)
		var futures []*Future[number]
		for i := range number(100) {
			futures = append(futures, custom.Start(t.Context(), c, &i))
		}
		for range futures {
			<-g.entered
		}
		checkDouble(t, c, 1)
		close(g.open)
		for i, f := range futures {
			if got, err := Value(f.Wait()); int(got) != i || err != nil {
				t.Errorf("call %d gave %d, %v", i, got, err)
			}
		}
	})
}

func TestPace(t *testing.T) {
	var p pace
	if p.note(slowRun); p.slow.Load() <= 0 {
		t.Error("a slow run is not noticed")
	}
	for range quickRunsToInline {
		p.note(time.Microsecond)
	}
	if p.slow.Load() > 0 {
		t.Error("quick runs do not make up for it")
	}
}

func TestHeldReplyIsNotStuckBehindSlowHandler(t *testing.T) {
	s := new(Server)
	newGate(s)
	p := dialRaw(t, "tcp", serve(t, s, "tcp"))
	p.write(append(framed(rawCall(1, double.Num, 21)), framed(rawCall(2, custom.Num, 0))...))
	p.expect(rawReply(1, 42))
}

func TestHalfClosedPeerGetsItsReplies(t *testing.T) {
	t.Parallel()
	s := &Server{PeerTimeout: time.Second}
	custom.Handle(s, func(ctx context.Context, n *number) (*number, error) { <-ctx.Done(); return n, nil })
	p := dialRaw(t, "tcp", serve(t, s, "tcp"))
	p.send(rawCall(1, custom.Num, 7))
	if err := p.Conn.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	p.expect(rawReply(1, 7))
	p.expectHangUp()
}

func TestCallbacks(t *testing.T) {
	forEach(t, streams, func(t *testing.T, network string) {
		// The limits are so low that the replies to callbacks queue behind calls.
		s := &Server{MaxCallsPerConn: 2, MaxCalls: 3}
		custom.Handle(s, func(ctx context.Context, n *number) (*number, error) {
			return double.Call(ctx, RequestFrom(ctx).Callback(), n)
		})
		addr := serve(t, s, network)
		c := dial(t, Dialer{Callbacks: withBasics(new(Server))}, network, addr)
		call := func(i int) {
			if got, err := Value(custom.Call(testContext(t), c, new(number(i)))); int(got) != 2*i || err != nil {
				t.Errorf("got %d, %v", got, err)
			}
		}
		for i := range 20 {
			call(i)
		}
		parallel(50, call)

		// A callback can also come while the client is idle.
		later := make(chan Caller, 1)
		custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
			later <- RequestFrom(ctx).Callback()
			return nil, nil
		})
		must(custom.Call(t.Context(), c, nil))
		back := <-later
		checkDouble(t, back, 4)
		c.Close()
		if _, err := null.Call(testContext(t), back, nil); err == nil {
			t.Error("called a client that is closed")
		}
		must(custom.Call(t.Context(), dial(t, Dialer{}, network, addr), nil))
		_, err := null.Call(testContext(t), <-later, nil)
		checkError(t, err, ErrProgUnavail)
	})
}

func TestBothEndsFloodEachOther(t *testing.T) {
	const n = 400
	var got atomic.Int32
	counting := func(s *Server) *Server {
		echo.Handle(s, func(context.Context, *blob) (*blob, error) { got.Add(1); return nil, ErrNoReply })
		return s
	}
	flood := func(c Caller) {
		for range n {
			must(0, echo.Send(testContext(t), c, &blob{make([]byte, 50_000)}))
		}
	}
	s := new(Server)
	c := dial(t, Dialer{Callbacks: counting(new(Server)), MaxQueued: 1}, "unix", serve(t, s, "unix"))
	custom.Handle(counting(s), func(ctx context.Context, _ *number) (*number, error) {
		flood(RequestFrom(ctx).Callback())
		return nil, nil
	})
	f := custom.Start(t.Context(), c, nil)
	flood(c)
	must(f.Wait())
	eventually(t, "all calls arrive", func() bool { return got.Load() == 2*n })
}

func TestShutdown(t *testing.T) {
	forEach(t, transports, func(t *testing.T, network string) {
		s := new(Server)
		g, c := newGate(s), connectTo(t, s, network)
		f := custom.Start(t.Context(), c, new(number(7)))
		<-g.entered
		done := make(chan error)
		go func() { done <- s.Shutdown(testContext(t)) }()
		select {
		case err := <-done:
			t.Fatalf("Shutdown returned %v with a call in progress", err)
		case <-time.After(20 * time.Millisecond):
		}
		close(g.open)
		if got, err := Value(f.Wait()); got != 7 || err != nil {
			t.Errorf("got %d, %v", got, err)
		}
		c.Close()
		if err := <-done; err != nil {
			t.Error(err)
		}
		checkError(t, s.Serve(must(net.Listen("tcp", "127.0.0.1:0"))), ErrServerClosed)
	})
}

func TestShutdownUnderLoadAnswersAllThatRan(t *testing.T) {
	s := new(Server)
	runs, c := countRuns(s), connectTo(t, s, "tcp")
	go func() {
		for runs.Load() < 1000 {
			time.Sleep(time.Millisecond)
		}
		_ = s.Shutdown(context.Background())
	}()
	var answers atomic.Uint32
	parallel(32, func(int) {
		for custom.CallInto(t.Context(), c, nil, nil) == nil {
			answers.Add(1)
		}
	})
	if answers.Load() != runs.Load() {
		t.Errorf("%d calls ran and %d were answered", runs.Load(), answers.Load())
	}
}

func TestShutdownTimesOut(t *testing.T) {
	s := new(Server)
	g, c := newGate(s), connectTo(t, s, "tcp")
	f := custom.Start(t.Context(), c, nil)
	<-g.entered
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	checkError(t, s.Shutdown(ctx), context.DeadlineExceeded)
	_, err := f.Wait()
	checkError(t, err, ErrOutcomeUnknown)
}

// countRuns makes CUSTOM return how often it has run.
func countRuns(s *Server) *atomic.Uint32 {
	runs := new(atomic.Uint32)
	custom.Handle(s, func(context.Context, *number) (*number, error) { return new(number(runs.Add(1))), nil })
	return runs
}
