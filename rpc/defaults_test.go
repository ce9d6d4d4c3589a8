package rpc

import (
	"context"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"
)

// TestFaultDefaultLimits takes a new server process to each default limit and past
// it. The server must then still answer, and must not have grown much.
func TestFaultDefaultLimits(t *testing.T) {
	if scale(0, 1) == 0 {
		t.Skip("set ONCRPC_LARGE")
	}
	for _, tc := range []struct {
		name string
		mib  uint64 // that the server may take
		try  func(*testing.T, child)
	}{
		{"sizes", 160, trySizes},
		{"headers", 32, tryHeaders},
		{"MaxQueued", 32, tryMaxQueued},
		{"MaxConns", 256, tryMaxConns},
		{"MaxCalls", 96, tryMaxCalls},
		{"MaxBuffered", 512, tryMaxBuffered},
		{"unread replies", 640, tryUnreadReplies},
		{"ReplyCache", 256, tryReplyCache},
		{"PeerTimeout", 32, tryPeerTimeout},
	} {
		t.Run(tc.name, func(t *testing.T) {
			server := startChild(t)
			tc.try(t, server)
			held := usageOf(t, dial(t, Dialer{}, "tcp", server.tcp)).Held >> 20
			if t.Logf("the server has taken %d MiB", held); held > tc.mib && !raceEnabled {
				t.Errorf("that is over %d MiB", tc.mib)
			}
		})
	}
}

func trySizes(t *testing.T, server child) {
	const overhead = 44 // the header, and the opaque's length
	for _, tc := range []struct {
		network, addr string
		limit         int
	}{{"tcp", server.tcp, defaultMaxRecord}, {"udp", server.udp, maxDatagram &^ 3}} {
		c := dial(t, Dialer{}, tc.network, tc.addr)
		must(echo.Call(testContext(t), c, pattern(tc.limit-overhead, 0)))
		_, err := echo.Call(testContext(t), c, pattern(tc.limit-overhead+1, 0))
		checkError(t, err, ErrTooLarge)
		_, err = fetch.Call(testContext(t), c, new(number(tc.limit)))
		checkError(t, err, ErrSystem)
	}
	p := dialRaw(t, "tcp", server.tcp)
	p.write(words(defaultMaxRecord + 1))
	p.expectHangUp()
}

func tryHeaders(t *testing.T, server child) {
	p := dialRaw(t, "tcp", server.tcp)
	sys := func(name, groups uint32) []byte {
		body := append(words(0, name), make([]byte, (name+3)&^3)...)
		return append(append(body, words(0, 0, groups)...), make([]byte, 4*groups)...)
	}
	for _, tc := range []struct {
		flavor Flavor
		body   []byte
		ok     bool
	}{
		{AuthNone, make([]byte, 400), true}, {AuthNone, make([]byte, 404), false},
		{AuthSys, sys(255, 16), true}, {AuthSys, sys(256, 0), false}, {AuthSys, sys(0, 17), false},
	} {
		p.send(append(append(words(1, 0, 2, testProg, 1, 0, uint32(tc.flavor), uint32(len(tc.body))), tc.body...), words(0, 0)...))
		if tc.ok {
			p.expect(rawReply(1))
		} else {
			p.expect(words(1, 1, 1, 1, uint32(AuthBadCred)))
		}
	}
	p.write(append(make([]byte, 4*4096), framed(rawCall(1, 0))...))
	p.expect(rawReply(1))
	p.write(make([]byte, 4*4097))
	p.expectHangUp()
}

func tryMaxQueued(t *testing.T, _ child) {
	deaf := fakeServer(t, func(rawPeer) { <-t.Context().Done() })
	c, args, before := dial(t, Dialer{}, "tcp", deaf), pattern(10_000, 0), ownUsage()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	for echo.Send(ctx, c, args) == nil {
	}
	if grown := int64(ownUsage().Live - before.Live); grown > 4*defaultMaxQueued || ctx.Err() == nil {
		t.Errorf("the client has grown by %d bytes, %v", grown, ctx.Err())
	}
}

func tryMaxConns(t *testing.T, server child) {
	var peers []rawPeer
	for i := range defaultMaxConns + 100 {
		if i == defaultMaxConns {
			time.Sleep(minDisplacedIdle)
		}
		p := dialRaw(t, "tcp", server.tcp)
		p.send(rawCall(1, 0))
		p.expect(rawReply(1))
		peers = append(peers, p)
	}
	peers[0].expectHangUp()
}

func tryMaxCalls(t *testing.T, server child) {
	meter := dial(t, Dialer{}, "tcp", server.tcp)
	var flood []byte
	for xid := range uint32(4 * defaultMaxCallsPerConn) {
		flood = append(flood, framed(rawCall(xid, doze.Num, 1_000_000))...)
	}
	start := time.Now()
	for i := range 4 * defaultMaxCalls / defaultMaxCallsPerConn {
		if dialRaw(t, "tcp", server.tcp).write(flood); i == 0 {
			time.Sleep(200 * time.Millisecond)
			if n := usageOf(t, meter).Goroutines; n > defaultMaxCallsPerConn+10 {
				t.Errorf("one connection has %d goroutines", n)
			}
		}
	}
	time.Sleep(200 * time.Millisecond)
	if n := usageOf(t, meter).Goroutines; n > defaultMaxCalls+100 {
		t.Errorf("%d goroutines after %v", n, time.Since(start))
	}
}

func tryMaxBuffered(t *testing.T, server child) {
	args := pattern(4<<20, 0)
	parallel(160, func(int) { // ten times the limit
		c := dial(t, Dialer{}, "tcp", server.tcp) // dropped if this process stalls for a second
		must(0, echo.CallInto(testContext(t), Idempotent(c), args, nil))
	})
}

func tryUnreadReplies(t *testing.T, server child) {
	var flood []byte
	for xid := range uint32(1000) {
		flood = append(flood, framed(rawCall(xid, fetch.Num, 1<<20))...)
	}
	must(fetch.Call(t.Context(), dial(t, Dialer{}, "tcp", server.tcp), new(number(1<<20))))
	for range 100 {
		dialRaw(t, "tcp", server.tcp).write(flood)
	}
	time.Sleep(3 * pressureTimeout)
}

func tryReplyCache(t *testing.T, server child) {
	c := dial(t, Dialer{}, "udp", server.udp)
	var left atomic.Int32
	left.Store(1_000_000)
	parallel(32, func(i int) {
		for n := new(number); left.Add(-1) > 0; *n = number(i) {
			must(0, double.CallInto(t.Context(), c, n, n))
		}
	})
	for range 20_000 {
		must(fetch.Call(t.Context(), c, new(number(8<<10))))
	}
}

func tryPeerTimeout(t *testing.T, server child) {
	nc, start := must(net.Dial("tcp", server.tcp)), time.Now()
	defer nc.Close()
	must(nc.Write(words(1000, 1)))
	_ = nc.SetDeadline(start.Add(2 * defaultPeerTimeout))
	if _, err := nc.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) || time.Since(start) < defaultPeerTimeout {
		t.Errorf("%v after %v", err, time.Since(start))
	}
}
