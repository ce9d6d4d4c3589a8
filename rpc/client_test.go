package rpc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/record"
)

func TestCallBytes(t *testing.T) {
	c := dial(t, Dialer{}, "tcp", fakeServer(t, func(p rawPeer) {
		msg := p.receive()
		xid, _, _ := header.Peek(msg)
		if want := rawCall(xid, 1, 21); !bytes.Equal(msg, want) {
			t.Errorf("call is %x, want %x", msg, want)
		}
		p.send(rawReply(xid, 42))
	}))
	checkDouble(t, c, 21)
}

func TestRepliesAreMatchedByXID(t *testing.T) {
	const n = 20
	c := dial(t, Dialer{}, "tcp", fakeServer(t, func(p rawPeer) {
		for {
			calls := make([]header.Call, n)
			for i := range calls {
				if calls[i].Parse(p.receive()) != nil {
					return
				}
			}
			for _, call := range slices.Backward(calls) {
				p.send(rawReply(call.XID+1<<20, 1)) // unknown
				p.send([]byte{1, 2, 3})             // unreadable
				p.send(rawReply(call.XID, 2*uint32(call.Body[3])))
				p.send(rawReply(call.XID, 1)) // repeated
			}
		}
	}))
	for range 3 {
		parallel(n, func(i int) { checkDouble(t, c, number(i)) })
	}
}

func TestLateReplyLeavesResultAlone(t *testing.T) {
	forEach(t, transports, func(t *testing.T, network string) {
		s := new(Server)
		g, c := newGate(s), connectTo(t, s, network)
		checkDouble(t, c, 1) // the next caller reads for itself
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-g.entered; cancel() }()
		var res number
		checkError(t, custom.CallInto(ctx, c, new(number(5)), &res), context.Canceled, ErrOutcomeUnknown)
		close(g.open)
		must(custom.Call(t.Context(), c, nil))
		if res != 0 {
			t.Errorf("the result of a cancelled call became %d", res)
		}
	})
}

func TestXIDsStartAtRandom(t *testing.T) {
	seen := map[uint32]bool{}
	for range 4 {
		seen[newClient(Dialer{}).xid.Load()] = true
	}
	if len(seen) < 3 {
		t.Errorf("4 clients start at %v", seen)
	}
}

func TestXIDWrapsAround(t *testing.T) {
	forEach(t, transports, func(t *testing.T, network string) {
		c := connectTo(t, new(Server), network)
		c.xid.Store(1<<32 - 3)
		for i := range 6 {
			checkDouble(t, c, number(i))
		}
	})
}

func TestReplyStatuses(t *testing.T) {
	for _, tc := range []struct {
		reply []uint32
		want  error
	}{
		{[]uint32{0, 0, 0, 1}, ErrProgUnavail},
		{[]uint32{0, 0, 0, 2, 3, 4}, &VersionError{Low: 3, High: 4}},
		{[]uint32{0, 0, 0, 3}, ErrProcUnavail},
		{[]uint32{0, 0, 0, 4}, ErrGarbageArgs},
		{[]uint32{0, 0, 0, 5}, ErrSystem},
		{[]uint32{0, 0, 0, 99}, Status(99)},
		{[]uint32{1, 0, 5, 6}, &VersionError{Low: 5, High: 6, RPC: true}},
		{[]uint32{1, 1, 5}, AuthTooWeak},
		{[]uint32{1, 1, 77}, AuthStat(77)},
		{[]uint32{2}, nil},
		{[]uint32{1, 2, 0}, nil},
		{[]uint32{0, 0, 0, 2, 3}, nil},
		{[]uint32{0, 0, 0, 0}, nil},                                // no result
		{append([]uint32{0, 0, 404}, make([]uint32, 103)...), nil}, // verifier too long
	} {
		c := dial(t, Dialer{}, "tcp", fakeServer(t, answering(func(p rawPeer, call header.Call) {
			p.send(append(words(call.XID, 1), words(tc.reply...)...))
		})))
		_, err := double.Call(testContext(t), c, nil)
		e, ok := errors.AsType[*CallError](err)
		switch {
		case !ok || e.Proc != "DOUBLE" || e.Refused() != (tc.want != nil) || errors.Is(err, ErrOutcomeUnknown):
			t.Errorf("reply %v gave %#v", tc.reply, err)
		case tc.want == nil:
			checkError(t, err, ErrBadReply)
		case !reflect.DeepEqual(e.Err, tc.want):
			t.Errorf("reply %v gave %v, want %v", tc.reply, err, tc.want)
		}
	}
}

func TestPaddedShortVerifierAndTrailingBytes(t *testing.T) {
	c := dial(t, Dialer{}, "tcp", fakeServer(t, answering(func(p rawPeer, call header.Call) {
		if Flavor(call.Cred.Flavor) == AuthShort {
			t.Error("the client took up the short credential")
		}
		p.send(words(call.XID, 1, 0, uint32(AuthShort), 5, 0x01020304, 0x05000000, 0, 42, 0xffff))
	})))
	checkDouble(t, c, 21)
	checkDouble(t, c, 21)
}

func TestFragmentedReply(t *testing.T) {
	t.Parallel()
	want := pattern(200_001, 0)
	for _, size := range []int{1, 7, 50_000} {
		addr := fakeServer(t, answering(func(p rawPeer, call header.Call) {
			var out []byte
			for part := range slices.Chunk(must(want.AppendXDR(rawReply(call.XID))), size) {
				out = append(append(out, words(0, uint32(len(part)))...), part...)
			}
			p.write(append(out, words(1<<31)...))
		}))
		c, res := dial(t, Dialer{}, "tcp", addr), new(blob)
		for range 2 { // the second time, res has room
			if err := fetch.CallInto(testContext(t), c, nil, res); err != nil || !bytes.Equal(res.Data, want.Data) {
				t.Errorf("fragments of %d bytes: wrong result, %v", size, err)
			}
		}
	}
}

func TestClientRecordLimits(t *testing.T) {
	for want, bad := range map[error][]byte{
		ErrTooLarge:              words(1<<31 | 1001),
		record.ErrEmptyFragments: make([]byte, 4*(record.MaxEmptyFragments+1)),
	} {
		addr := fakeServer(t, answering(func(p rawPeer, _ header.Call) { p.write(bad) }))
		c := dial(t, Dialer{MaxRecord: 1000}, "tcp", addr)
		_, err := double.Call(testContext(t), Idempotent(c), nil)
		checkError(t, err, want)
	}
	for network, size := range map[string]int{"tcp": defaultMaxRecord, "udp": maxDatagram} {
		c := connectTo(t, new(Server), network)
		_, err := echo.Call(testContext(t), c, &blob{make([]byte, size)})
		if !errors.Is(err, ErrTooLarge) || errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("%s: got %v", network, err)
		}
		checkDouble(t, c, 1)
	}
}

func TestRetransmission(t *testing.T) {
	forEach(t, datagrams, func(t *testing.T, network string) {
		var xids []uint32
		pc := fakeUDPServer(t, func(call header.Call, reply func([]byte), _ net.Addr) {
			if xids = append(xids, call.XID); len(xids) == 4 {
				if len(slices.Compact(slices.Clone(xids))) != 1 {
					t.Errorf("retransmissions have XIDs %v", xids)
				}
				reply(rawReply(call.XID, 42))
			}
		})
		const first = 10 * time.Millisecond
		c, start := dial(t, Dialer{Retransmit: first}, network, pc.LocalAddr().String()), time.Now()
		checkDouble(t, c, 21)
		if took := time.Since(start); took < (1+2+4)*first {
			t.Errorf("three retransmissions took only %v", took)
		}
	})
	if got := backOff(40 * time.Second); got != time.Minute {
		t.Errorf("the wait grows to %v", got)
	}
}

func TestRetransmissionGivesUp(t *testing.T) {
	pc := fakeUDPServer(t, func(header.Call, func([]byte), net.Addr) {})
	c := dial(t, Dialer{Retransmit: time.Millisecond, RetryFor: 20 * time.Millisecond}, "udp", pc.LocalAddr().String())
	_, err := null.Call(context.Background(), c, nil)
	checkError(t, err, os.ErrDeadlineExceeded, ErrOutcomeUnknown)
}

func TestTruncatedDatagram(t *testing.T) {
	pc := fakeUDPServer(t, func(call header.Call, reply func([]byte), _ net.Addr) {
		reply(must(pattern(9000, 0).AppendXDR(rawReply(call.XID)))[:8800])
	})
	_, err := fetch.Call(testContext(t), dial(t, Dialer{}, "udp", pc.LocalAddr().String()), nil)
	checkError(t, err, ErrBadReply, io.ErrUnexpectedEOF)
}

func TestUnreachablePort(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Go ignores ICMP errors on Windows")
	}
	forEach(t, datagrams, func(t *testing.T, network string) {
		// A socket that is connected elsewhere keeps the port and takes nothing.
		other := fakeUDPServer(t, nil)
		held := dialRaw(t, "udp", other.LocalAddr().String())
		c := dial(t, Dialer{Retransmit: time.Hour}, network, held.LocalAddr().String())
		_, err := null.Call(testContext(t), Idempotent(c), nil)
		if err == nil || !strings.Contains(err.Error(), "refused") || errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnySource(t *testing.T) {
	other := fakeUDPServer(t, nil)
	addr := fakeUDPServer(t, func(call header.Call, _ func([]byte), from net.Addr) {
		_, _ = other.WriteTo(rawReply(call.XID, 42), from)
	}).LocalAddr().String()
	checkDouble(t, dial(t, Dialer{AnySource: true}, "udp", addr), 21)
	_, err := double.Call(t.Context(), dial(t, Dialer{RetryFor: 50 * time.Millisecond}, "udp", addr), nil)
	checkError(t, err, os.ErrDeadlineExceeded)
}

func TestBackPressure(t *testing.T) {
	forEach(t, streams, func(t *testing.T, network string) {
		resume := make(chan struct{})
		args := pattern(100_000, 1)
		addr := fakeServer(t, func(p rawPeer) {
			<-resume
			answering(func(p rawPeer, call header.Call) {
				if call.Proc == double.Num {
					p.send(rawReply(call.XID, 42))
				} else if !bytes.Equal(call.Body[4:], args.Data) {
					t.Error("a queued call was damaged")
				}
			})(p)
		})
		c := dial(t, Dialer{MaxQueued: 200_000}, network, addr)
		for i, blocked := 0, 0; blocked < 3 && i < 10_000; i++ {
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			mine := &blob{slices.Clone(args.Data)}
			_, err := echo.Call(ctx, c, mine)
			cancel()
			clear(mine.Data)
			checkError(t, err, context.DeadlineExceeded)
			cn := c.conn.Load()
			cn.mu.Lock()
			if cn.out.full() && !errors.Is(err, ErrOutcomeUnknown) {
				blocked++
			}
			if backlog := cn.out.backlog(); backlog > 301_000 {
				t.Errorf("%d bytes are queued", backlog)
			}
			cn.mu.Unlock()
		}
		close(resume)
		checkDouble(t, c, 21) // the half-written record was finished
	})
}

func TestCancelWithinDirectRead(t *testing.T) {
	want := pattern(1<<20, 3)
	halfSent, resume := make(chan struct{}), make(chan struct{})
	c := dial(t, Dialer{}, "tcp", fakeServer(t, answering(func(p rawPeer, call header.Call) {
		if call.Proc == double.Num {
			p.send(rawReply(call.XID, 42))
			return
		}
		reply := framed(must(want.AppendXDR(rawReply(call.XID))))
		p.write(reply[:len(reply)/2])
		halfSent <- struct{}{}
		<-resume
		p.write(reply[len(reply)/2:])
	})))
	for range 10 {
		checkDouble(t, c, 21)
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-halfSent; time.Sleep(2 * time.Millisecond); cancel() }()
		room := make([]byte, 1<<20)
		checkError(t, fetch.CallInto(ctx, c, nil, &blob{room}), context.Canceled, ErrOutcomeUnknown)
		clear(room)
		resume <- struct{}{}
		checkDouble(t, c, 21)
		if bytes.Count(room, []byte{0}) != len(room) {
			t.Fatal("the result was written after the call returned")
		}
	}
}

func TestOnProgress(t *testing.T) {
	forEach(t, streams, func(t *testing.T, network string) {
		moved := make(chan struct{}, 1000)
		addr := fakeServer(t, answering(func(p rawPeer, call header.Call) {
			for part := range slices.Chunk(framed(must(pattern(200_000, 0).AppendXDR(rawReply(call.XID)))), 1000) {
				select {
				case <-moved: // first by the call, then by each part
				case <-time.After(patience):
					return
				}
				p.write(part)
			}
		}))
		c := dial(t, Dialer{OnProgress: func() { moved <- struct{}{} }}, network, addr)
		if err := fetch.CallInto(testContext(t), c, nil, pattern(200_000, 0)); err != nil {
			t.Error(err)
		}
	})
}

func TestCloseWakesEveryCall(t *testing.T) {
	forEach(t, transports, func(t *testing.T, network string) {
		s := new(Server)
		g, c := newGate(s), connectTo(t, s, network)
		var futures []*Future[number]
		for range 10 {
			futures = append(futures, custom.Start(t.Context(), Idempotent(c), nil))
			<-g.entered
		}
		c.Close()
		for _, f := range futures {
			_, err := f.Wait()
			checkError(t, err, ErrClosed, ErrOutcomeUnknown)
		}
		if _, err := null.Call(t.Context(), c, nil); !errors.Is(err, ErrClosed) || errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("a call after Close gave %v", err)
		}
	})
}
