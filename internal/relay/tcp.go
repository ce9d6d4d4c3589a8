package relay

import (
	"context"
	"io"
	"math"
	"net"
	"sync"
	"testing"
)

// Whole is the limit for a direction that is not cut.
const Whole = math.MaxInt64

// A Cut ends a connection once either direction has carried its number of bytes.
type Cut struct {
	ToServer, ToClient int64
	Reset              bool // abort the connection instead of closing it
}

// TCP relays connections to server until the test ends, and returns the address
// for clients. It asks plan how to cut each one.
func TCP(t testing.TB, server string, plan func() Cut) string {
	t.Helper()
	return accept(t, func(front net.Conn) func() {
		cut := plan()
		return func() { cut.apply(t.Context(), front, server) }
	})
}

// accept passes connections to begin in order, and runs what that returns
// concurrently, until the test ends. It returns the address for clients.
func accept(t testing.TB, begin func(front net.Conn) func()) string {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	wg.Go(func() {
		for front, err := l.Accept(); err == nil; front, err = l.Accept() {
			wg.Go(begin(front))
		}
	})
	t.Cleanup(func() {
		l.Close()
		wg.Wait()
	})
	return l.Addr().String()
}

func (c Cut) apply(ctx context.Context, front net.Conn, server string) {
	defer front.Close()
	back, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	defer back.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pass := func(to, from net.Conn, limit int64) {
		if limit == 0 {
			_, _ = from.Read(make([]byte, 1)) // cut when the first byte is due
		}
		_, _ = io.CopyN(to, from, limit) // any end is the cut
		cancel()
	}
	go pass(back, front, c.ToServer)
	go pass(front, back, c.ToClient)
	<-ctx.Done()
	if c.Reset {
		_ = front.(*net.TCPConn).SetLinger(0)
		_ = back.(*net.TCPConn).SetLinger(0)
	}
}
