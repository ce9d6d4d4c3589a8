package rpc

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/oncrpc/oncrpc/internal/header"
)

// FuzzServerInput sends any bytes, as a stream and as a datagram. The server must
// answer only with replies, end the stream, and serve on.
func FuzzServerInput(f *testing.F) {
	for _, msg := range [][]byte{
		rawCall(1, null.Num), rawCall(1, echo.Num, 3, 0x61626300), rawReply(1),
		words(1, 0, 2, testProg, 1, 1, 1, 24, 0, 0, 0, 0, 1, 5, 0, 0, 21),
		words(1, 0, 2, testProg, 1, 1, uint32(toyFlavor), 8, 1, 1, 0, 0, 1, 21),
	} {
		f.Add(msg)
		f.Add(slices.Concat(framed(msg), words(8), msg[:8], framed(msg[8:])))
	}
	s := toyServer(new(atomic.Uint32), func(*Request) {})
	s.MaxRecord = 1 << 16
	tcp, udp := serve(f, s, "tcp"), serve(f, s, "udp")
	fetch.Handle(s, func(context.Context, *number) (*blob, error) { return nil, ErrNoReply })
	healthy, sender := dial(f, Dialer{}, "udp", udp), dialRaw(f, "udp", udp)
	f.Fuzz(func(t *testing.T, input []byte) {
		sender.write(input)
		p := dialRaw(t, "tcp", tcp)
		nc := p.Conn.(*net.TCPConn)
		_ = nc.SetLinger(0) // or ports run out
		p.write(input)
		_ = nc.CloseWrite()
		for msg := p.receive(); msg != nil; msg = p.receive() {
			if err := new(header.Reply).Parse(msg); err != nil {
				t.Errorf("the server sent %x: %v", msg, err)
			}
		}
		p.expectHangUp()
		checkDouble(t, healthy, 1)
	})
}

// FuzzClientInput answers a call with any bytes. The call must end, and succeed
// only with a result that is in them.
func FuzzClientInput(f *testing.F) {
	reply := rawReply(1, 3, 0x61626300)
	f.Add(framed(reply))
	f.Add(slices.Concat(framed(rawCall(1, echo.Num, 0)), framed(rawReply(2)), words(8), reply[:8], framed(reply[8:])))
	f.Add(framed(words(1, 1, 1, 1, 5)))
	f.Add(framed(words(1, 1, 0, 0, 0, 2, 1, 2)))
	f.Add(slices.Concat(words(1<<31|40_028), rawReply(1, 40_000), make([]byte, 100)))
	inputs := make(chan []byte, 1)
	addr := fakeServer(f, func(p rawPeer) {
		input := <-inputs
		p.receive()
		p.write(input)
		nc := p.Conn.(*net.TCPConn)
		_ = nc.SetLinger(0)
		_ = nc.CloseWrite()
		_, _ = io.Copy(io.Discard, nc)
	})
	d := Dialer{Callbacks: new(Server), MaxRecord: 1 << 16}
	echo.Handle(d.Callbacks, func(_ context.Context, b *blob) (*blob, error) { return b, nil })
	f.Fuzz(func(t *testing.T, input []byte) {
		inputs <- input
		c := d.NewClient(dialRaw(t, "tcp", addr).Conn)
		defer c.Close()
		c.xid.Store(0)
		res := &blob{make([]byte, 40_000)}
		err := fetch.CallInto(testContext(t), c, nil, res)
		if _, panicked := errors.AsType[*panicError](err); panicked || errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		for _, b := range res.Data {
			at := bytes.IndexByte(input, b)
			if input = input[at+1:]; err == nil && at < 0 {
				t.Fatalf("the result %x was made up", res.Data)
			}
		}
	})
}
