package rpc

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
)

func TestRedialAfterIdleClose(t *testing.T) {
	forEach(t, streams, func(t *testing.T, network string) {
		c := dial(t, Dialer{}, network, fakeServer(t, answering(func(p rawPeer, call header.Call) {
			p.send(rawReply(call.XID, 42))
			p.Close()
		})))
		for range 3 {
			checkDouble(t, c, 21)
			awaitLoss(t, c)
		}
	})
}

func TestLostCallIsResentOnlyIfIdempotent(t *testing.T) {
	xids := make(chan uint32, 10)
	c := dial(t, Dialer{}, "tcp", fakeServer(t, answering(func(p rawPeer, call header.Call) {
		if xids <- call.XID; len(xids) < 4 {
			p.Close()
		}
		p.send(rawReply(call.XID, 42))
	})))
	_, err := double.Call(testContext(t), c, nil)
	checkError(t, err, ErrOutcomeUnknown)
	if len(xids) != 1 {
		t.Fatalf("the call was sent %d times", len(xids))
	}
	checkDouble(t, Idempotent(c), 21)
	if first, a, b, c := <-xids, <-xids, <-xids, <-xids; a == first || a != b || b != c {
		t.Errorf("the XIDs were %d, then %d, %d and %d", first, a, b, c)
	}
}

func TestNoRedialWithoutDialer(t *testing.T) {
	c := NewClient(must(net.Dial("tcp", fakeServer(t, func(rawPeer) {}))))
	defer c.Close()
	awaitLoss(t, c)
	_, err := null.Call(t.Context(), Idempotent(c), nil)
	checkError(t, err, ErrClosed)
}

// lostClient returns a client whose connection is gone, and that uses redial.
func lostClient(t *testing.T, d Dialer, redial func(context.Context) (net.Conn, error)) *Client {
	first, far := net.Pipe()
	far.Close()
	var dialed atomic.Bool
	c := must(d.DialFunc(t.Context(), func(ctx context.Context) (net.Conn, error) {
		if dialed.Swap(true) {
			return redial(ctx)
		}
		return first, nil
	}))
	t.Cleanup(func() { c.Close() })
	awaitLoss(t, c)
	return c
}

func TestRedialBacksOff(t *testing.T) {
	addr, down := serve(t, new(Server), "tcp"), &CallError{Proc: "GETPORT", Err: ErrProgUnavail}
	var dials atomic.Int32
	c := lostClient(t, Dialer{}, func(context.Context) (net.Conn, error) {
		if dials.Add(1) <= 5 {
			return nil, down
		}
		return net.Dial("tcp", addr)
	})
	start := time.Now()
	_, err := null.Call(t.Context(), c, nil)
	if e, _ := errors.AsType[*CallError](err); !errors.Is(err, down) || errors.Is(err, ErrOutcomeUnknown) || e.Refused() {
		t.Errorf("got %v", err)
	}
	parallel(10, func(i int) { checkDouble(t, Idempotent(c), number(i)) })
	if took := time.Since(start); dials.Load() != 6 || took < (1+2+4+8+16)*minRedialDelay*3/4 {
		t.Errorf("%d dials in %v", dials.Load(), took)
	}
}

func TestRedialGivesUp(t *testing.T) {
	down := errors.New("down")
	c := lostClient(t, Dialer{RetryFor: 30 * time.Millisecond}, func(context.Context) (net.Conn, error) { return nil, down })
	_, err := null.Call(context.Background(), Idempotent(c), nil)
	checkError(t, err, down)
}

func TestContextAndCloseCoverDialing(t *testing.T) {
	c := lostClient(t, Dialer{}, func(ctx context.Context) (net.Conn, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	})
	waiting := null.Start(t.Context(), c, nil)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err := null.Call(ctx, c, nil)
	checkError(t, err, context.DeadlineExceeded)
	c.Close()
	_, err = waiting.Wait()
	checkError(t, err, ErrClosed)
}

func TestUDPServerMoves(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Go ignores ICMP errors on Windows")
	}
	old := new(Server)
	addrs := []string{serve(t, old, "udp"), serve(t, new(Server), "udp")}
	c := must(new(Dialer).DialFunc(t.Context(), func(context.Context) (net.Conn, error) {
		addr := addrs[0]
		addrs = addrs[1:]
		return net.Dial("udp", addr)
	}))
	defer c.Close()
	checkDouble(t, c, 1)
	old.Close()
	checkDouble(t, Idempotent(c), 2)
}

func TestReservedPort(t *testing.T) {
	for _, network := range []string{"tcp", "udp"} {
		addr := serve(t, new(Server), network)
		for range 20 {
			c, err := (&Dialer{ReservedPort: true}).Dial(t.Context(), network, addr)
			if errors.Is(err, os.ErrPermission) && strings.Contains(err.Error(), "CAP_NET_BIND_SERVICE") {
				return
			} else if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			checkDouble(t, c, 1)
			if port := addrPort(c.LocalAddr()).Port(); port < 665 || port > 1023 {
				t.Errorf("%s: source port %d", network, port)
			}
		}
	}
}

func TestSamePortRedialHitsTheReplyCache(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems may not give the port back at once")
	}
	for _, stillRunning := range []bool{false, true} {
		s := &Server{CacheStreams: true}
		var c atomic.Pointer[Client]
		var runs atomic.Int32
		custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
			first := c.Load().conn.Load()
			nc := RequestFrom(ctx).Conn().(*net.TCPConn)
			_ = nc.SetLinger(0)
			if runs.Add(1) == 1 {
				nc.Close()
			}
			if stillRunning {
				eventually(t, "the client redials", func() bool { return c.Load().conn.Load() != first })
				time.Sleep(10 * time.Millisecond)
			}
			return new(number(7)), ctx.Err()
		})
		c.Store(dial(t, Dialer{SamePort: true}, "tcp", serve(t, s, "tcp")))
		before := c.Load().LocalAddr().String()
		got, err := Value(custom.Call(testContext(t), Idempotent(c.Load()), nil))
		if after := c.Load().LocalAddr().String(); got != 7 || err != nil || runs.Load() != 1 || before != after {
			t.Errorf("got %d, %v after %d runs, from %s and %s", got, err, runs.Load(), before, after)
		}
	}
}

func TestDoubtOfARedialIsNotTheCalls(t *testing.T) {
	s := whichServer(1)
	addr := serve(t, s, "tcp")
	var down atomic.Bool
	c := must(new(Dialer).DialFunc(testContext(t), func(ctx context.Context) (net.Conn, error) {
		if down.Load() { // as when a portmapper does not answer
			return nil, errors.Join(ErrOutcomeUnknown, context.DeadlineExceeded)
		}
		return new(net.Dialer).DialContext(ctx, "tcp", addr)
	}))
	defer c.Close()
	down.Store(true)
	s.Close()
	awaitLoss(t, c)
	_, err := custom.Call(testContext(t), c, nil)
	if checkError(t, err, context.DeadlineExceeded); errors.Is(err, ErrOutcomeUnknown) {
		t.Errorf("a call that was never sent matches ErrOutcomeUnknown: %v", err)
	}
}

func TestRedialTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		dials := 0
		c := must(new(Dialer).DialFunc(t.Context(), func(ctx context.Context) (net.Conn, error) {
			if dials++; dials == 1 {
				return near, nil
			}
			<-ctx.Done()
			return nil, ctx.Err()
		}))
		defer c.Close()
		c.dialed = now() // the bubble's clock is far from the real one
		far.Close()
		synctest.Wait()
		for _, tc := range []struct {
			caller Caller
			want   time.Duration
		}{{c, redialTimeout}, {Idempotent(c), redialTimeout + defaultRetryFor}} {
			start := time.Now()
			_, err := null.Call(t.Context(), tc.caller, nil)
			checkError(t, err, context.DeadlineExceeded)
			if took := time.Since(start); took < tc.want || took > tc.want+maxRedialDelay || errors.Is(err, ErrOutcomeUnknown) {
				t.Errorf("got %v after %v, want %v", err, took, tc.want)
			}
		}
	})
}
