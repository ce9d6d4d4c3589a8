package rpc

import (
	"context"
	"net"
	"testing"
	"time"
)

// servePipe returns a peer whose writes end only when the server has read them.
func servePipe(t *testing.T, s *Server) rawPeer {
	near, far := net.Pipe()
	go func() { _ = s.ServeConn(far) }()
	t.Cleanup(func() { near.Close(); s.Close() })
	_ = near.SetDeadline(time.Now().Add(patience))
	return rawPeer{near, t}
}

func echoCall(xid uint32, size int) []byte {
	return framed(append(rawCall(xid, echo.Num, uint32(size)), make([]byte, size)...))
}

func TestRepliesBehindABlockedWriteCount(t *testing.T) {
	const calls, size = 10, 1 << 20
	s, entered, open := new(Server), make(chan struct{}), make(chan struct{})
	fetch.Handle(s, func(context.Context, *number) (*blob, error) {
		entered <- struct{}{}
		<-open
		return &blob{make([]byte, size)}, nil
	})
	p := servePipe(t, s)
	for xid := range uint32(calls) {
		p.send(rawCall(xid, fetch.Num, 0))
		<-entered
	}
	for i := range calls {
		open <- struct{}{}
		eventually(t, "the reply counts", func() bool { return budgetUsed(s) > (i+1)*size })
	}
	p.Close()
	awaitEmptyBudget(t, s)
}

func TestSmallCallsNeverWaitForMemory(t *testing.T) {
	s := withBasics(&Server{MaxBuffered: 100_000})
	p, call := servePipe(t, s), echoCall(1, 50_000)
	for range 2 { // the second is read directly
		p.write(call)
		if len(p.receive()) == 0 {
			t.Fatal("no reply")
		}
		s.memory.add(2 * s.MaxBuffered)
	}
}

func TestLargeReplyDoesNotWaitForCallsWithSmallOnes(t *testing.T) {
	s := new(Server)
	g, c := newGate(s), connectTo(t, s, "tcp")
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	custom.Start(ctx, c, nil)
	<-g.entered
	s.memory.expected.Add(2 * defaultMaxBuffered) // by other connections
	for range 2 * patience / pressureTimeout {
		if _, err := fetch.Call(ctx, c, new(number(100_000))); err != nil {
			t.Fatal(err)
		}
	}
}
