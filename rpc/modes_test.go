package rpc

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
)

func TestSend(t *testing.T) {
	forEach(t, streams, func(t *testing.T, network string) {
		const n = 5000
		s := &Server{MaxCallsPerConn: 1}
		var count atomic.Uint32
		custom.Handle(s, func(_ context.Context, i *number) (*number, error) {
			if got := count.Add(1); got != uint32(*i)+1 {
				t.Errorf("call %d ran as number %d", *i, got)
			}
			if *i%2 == 0 || network != "tcp" {
				return nil, ErrNoReply
			}
			return nil, nil // an unwanted reply does no harm
		})
		c := connectTo(t, s, network)
		for i := range number(n) {
			if err := custom.Send(t.Context(), c, &i); err != nil {
				t.Fatal(err)
			}
		}
		if err := c.Close(); err != nil {
			t.Error(err)
		}
		eventually(t, "all calls have run", func() bool { return count.Load() == n })
	})
}

func TestBatchOutlivesItsClient(t *testing.T) {
	t.Parallel()
	s, closed, outcome := new(Server), make(chan struct{}), make(chan error, 1)
	custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
		select {
		case <-closed:
		case <-ctx.Done():
		}
		outcome <- ctx.Err()
		return nil, ErrNoReply
	})
	c := connectTo(t, s, "tcp")
	if err := custom.Send(t.Context(), c, nil); err != nil {
		t.Fatal(err)
	}
	checkError(t, c.Close(), ErrOutcomeUnknown) // the handler is still running
	close(closed)
	if err := <-outcome; err != nil {
		t.Errorf("the handler's context ended: %v", err)
	}
}

func TestCloseCancelsTheHandlersOfOrdinaryCalls(t *testing.T) {
	for _, tc := range []struct{ gaveUp, tls bool }{{false, false}, {true, false}, {false, true}} {
		s, entered := &Server{PeerTimeout: time.Hour}, make(chan context.Context, 1)
		custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
			entered <- ctx
			<-ctx.Done()
			return nil, ErrNoReply
		})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var d Dialer
		if tc.tls {
			s.TLS, d = tlsServer().TLS, tlsDialer()
		}
		c := dial(t, d, "tcp", serve(t, s, "tcp"))
		f := custom.Start(ctx, c, nil)
		handler := <-entered
		if tc.gaveUp {
			cancel()
			<-f.Done()
		}
		c.Close()
		eventually(t, "the handler is canceled", func() bool { return handler.Err() != nil })
	}
}

func TestLostBatchIsReported(t *testing.T) {
	sent := make(chan struct{})
	c := dial(t, Dialer{}, "tcp", fakeServer(t, answering(func(p rawPeer, call header.Call) {
		if call.Proc == custom.Num {
			<-sent
			p.Close()
		}
		p.send(rawReply(call.XID, 42))
	})))
	if err := custom.Send(t.Context(), c, nil); err != nil {
		t.Fatal(err)
	}
	close(sent)
	awaitLoss(t, c)
	_, err := double.Call(t.Context(), Idempotent(c), nil)
	checkError(t, err, ErrOutcomeUnknown)
	checkDouble(t, c, 21)
}

func TestStream(t *testing.T) {
	const size = 3 << 20
	addr := serve(t, new(Server), "tcp")
	c, ctx := dial(t, Dialer{MaxRecord: 1000}, "tcp", addr), testContext(t)
	r := must(fetch.Stream(ctx, c, new(number(size))))
	checkDouble(t, c, 1)
	got, err := io.ReadAll(r)
	if err != nil || !bytes.Equal(got, must(pattern(size, 0).AppendXDR(nil))) {
		t.Errorf("read %d bytes, %v", len(got), err)
	}
	r.Close()
	_, err = custom.Stream(ctx, c, nil)
	checkError(t, err, ErrProcUnavail)
}

func TestStreamEndsEarly(t *testing.T) {
	var hungUp sync.WaitGroup
	c := dial(t, Dialer{}, "tcp", fakeServer(t, answering(func(p rawPeer, call header.Call) {
		p.write(append(words(28), rawReply(call.XID, 7)...))
		if call.Proc == fetch.Num {
			p.expectHangUp()
			hungUp.Done()
		}
		p.Close()
	})))
	r := must(double.Stream(t.Context(), c, nil))
	got, err := io.ReadAll(r)
	if !bytes.Equal(got, words(7)) || err != io.ErrUnexpectedEOF {
		t.Errorf("read %x, %v", got, err)
	}
	r.Close()

	hungUp.Add(2)
	must(fetch.Stream(t.Context(), c, nil)).Close()
	ctx, cancel := context.WithCancel(t.Context())
	r = must(fetch.Stream(ctx, c, nil))
	time.AfterFunc(5*time.Millisecond, cancel)
	_, err = io.ReadAll(r)
	checkError(t, err, context.Canceled)
	hungUp.Wait()
}

func TestBroadcast(t *testing.T) {
	calls := 0
	late := fakeUDPServer(t, func(call header.Call, reply func([]byte), _ net.Addr) {
		if calls++; calls >= 3 {
			reply(rawReply(call.XID, 42))
		}
	})
	refusing := fakeUDPServer(t, func(call header.Call, reply func([]byte), _ net.Addr) { reply(words(call.XID, 1, 0, 0, 0, 1)) })
	prompt := must(net.ResolveUDPAddr("udp", serve(t, new(Server), "udp")))
	pc := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer pc.Close()

	d, seen := &Dialer{Retransmit: 5 * time.Millisecond}, map[string]bool{}
	for r, err := range double.Broadcast(testContext(t), d, pc, new(number(21)), late.LocalAddr(), refusing.LocalAddr(), prompt) {
		if err != nil || *r.Result != 42 || seen[r.From.String()] {
			t.Fatalf("got %v, %v after %v", r, err, seen)
		}
		if seen[r.From.String()] = true; len(seen) == 2 {
			break
		}
	}
	if !seen[prompt.String()] || !seen[late.LocalAddr().String()] {
		t.Errorf("answers came from %v", seen)
	}
	d.RetryFor = 20 * time.Millisecond
	for r, err := range double.Broadcast(t.Context(), d, pc, nil, refusing.LocalAddr()) {
		t.Errorf("got %v, %v", r, err)
	}
}

func TestBatchOutlivesClose(t *testing.T) {
	const n = 10
	s := new(Server)
	var done atomic.Int32
	custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
		select {
		case <-time.After(20 * time.Millisecond):
			done.Add(1)
		case <-ctx.Done():
		}
		return nil, ErrNoReply
	})
	c := dial(t, Dialer{}, "tcp", serve(t, s, "tcp"))
	for range n {
		must(0, custom.Send(t.Context(), c, nil))
	}
	if err := c.Close(); err != nil || done.Load() != n {
		t.Errorf("Close gave %v, and %d of %d calls ran to their end", err, done.Load(), n)
	}
}

func TestCloseReportsABatchInDoubt(t *testing.T) {
	t.Parallel()
	t.Run("slow server", func(t *testing.T) {
		s := &Server{MaxCallsPerConn: 1}
		g := newGate(s)
		defer close(g.open)
		c := dial(t, Dialer{}, "tcp", serve(t, s, "tcp"))
		for range 3 {
			must(0, custom.Send(t.Context(), c, nil))
		}
		checkError(t, c.Close(), ErrOutcomeUnknown)
	})
	t.Run("lost connection", func(t *testing.T) {
		s := new(Server)
		g := newGate(s)
		defer close(g.open)
		c := dial(t, Dialer{}, "tcp", serve(t, s, "tcp"))
		must(0, custom.Send(t.Context(), c, nil))
		<-g.entered
		s.Close()
		awaitLoss(t, c)
		checkError(t, c.Close(), ErrOutcomeUnknown)
		if err := c.Close(); err != nil {
			t.Errorf("closing again gave %v", err)
		}
	})
}
