package rpc

import (
	"bytes"
	"context"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/xdr"
)

// A spyBlob counts how often it is decoded from a stream.
type spyBlob blob

var streamed atomic.Int32

func (v *spyBlob) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	if len(b) == 0 {
		streamed.Add(1)
	}
	return (*blob)(v).ConsumeXDR(b, s)
}

func (v *spyBlob) AppendXDR(b []byte) ([]byte, error) { return (*blob)(v).AppendXDR(b) }

func (v *spyBlob) AppendXDRHead(b []byte) (head, tail []byte, err error) {
	return (*blob)(v).AppendXDRHead(b)
}

// A slicingBlob has a codec that needs all of its input at once.
type slicingBlob struct{ Data []byte }

func (v *slicingBlob) AppendXDR(b []byte) ([]byte, error) { return (&blob{v.Data}).AppendXDR(b) }

func (v *slicingBlob) ConsumeXDR(b []byte, _ *xdr.State) ([]byte, error) {
	v.Data = append(v.Data[:0], b[4:]...)
	return nil, nil
}

func TestRepliesAreReadDirectly(t *testing.T) {
	c, want := connectTo(t, new(Server), "tcp"), pattern(1<<20, 0).Data
	spy := &Proc[number, spyBlob]{Prog: testProg, Vers: 1, Num: fetch.Num}
	before := streamed.Load()
	parallel(4, func(int) {
		room := make([]byte, len(want))
		res := &spyBlob{room[:0]}
		if err := spy.CallInto(testContext(t), c, new(number(len(want))), res); err != nil || !bytes.Equal(room, want) {
			t.Errorf("wrong result, %v", err)
		}
	})
	if n := streamed.Load() - before; n != 4 && runtime.GOOS == "linux" {
		t.Errorf("%d of 4 replies were read directly", n)
	}
	slicing := &Proc[number, slicingBlob]{Prog: testProg, Vers: 1, Num: fetch.Num}
	res := &slicingBlob{make([]byte, len(want))}
	if err := slicing.CallInto(testContext(t), c, new(number(len(want))), res); err != nil || !bytes.Equal(res.Data, want) {
		t.Errorf("wrong result from a hand-written codec, %v", err)
	}
}

func TestPayloadsAreReadIntoNewValues(t *testing.T) {
	const calls, size = 5, 1<<20 + 1
	s := new(Server)
	c, kept := connectTo(t, s, "tcp"), make(chan []byte, calls)
	spy := &Proc[spyBlob, spyBlob]{Prog: testProg, Vers: 1, Num: echo.Num}
	spy.Handle(s, func(_ context.Context, b *spyBlob) (*spyBlob, error) { kept <- b.Data; return b, nil })
	before := streamed.Load()
	for i := range calls {
		args := (*spyBlob)(pattern(size, i))
		if res, err := spy.Call(testContext(t), c, args); err != nil || !bytes.Equal(res.Data, args.Data) {
			t.Fatalf("wrong echo, %v", err)
		}
		// Neither end believes the size of the first.
		if n := int(streamed.Load() - before); n != 2*i && runtime.GOOS == "linux" {
			t.Errorf("%d messages of %d calls were read directly", n, i+1)
		}
	}
	for i := range calls {
		if data := <-kept; !bytes.Equal(data, pattern(size, i).Data) || i > 0 && cap(data) != size {
			t.Errorf("the handler's payload %d has changed, or has capacity %d", i, cap(data))
		}
	}
}

func TestReuseArgs(t *testing.T) {
	forEach(t, streams, func(t *testing.T, network string) {
		s := &Server{ReuseArgs: true, PeerTimeout: 2 * time.Second}
		addr := serve(t, s, network)
		(&Proc[spyBlob, spyBlob]{Prog: testProg, Vers: 1, Num: echo.Num}).Handle(s, func(_ context.Context, b *spyBlob) (*spyBlob, error) {
			return b, nil
		})
		c, before := dial(t, Dialer{}, network, addr), streamed.Load()
		parallel(4, func(i int) {
			args, res := pattern(300_001, i), new(blob)
			for j := range 20 {
				args.Data = args.Data[:300_001-j%3*150_000]
				if err := echo.CallInto(testContext(t), c, args, res); err != nil || !bytes.Equal(res.Data, args.Data) {
					t.Errorf("wrong echo, %v", err)
				}
			}
		})
		if streamed.Load() == before {
			t.Error("no call was read directly")
		}

		// Refused calls are skipped to their end.
		p, payload := dialRaw(t, "tcp", addr), make([]byte, 300_000)
		p.send(append(rawCall(1, echo.Num, 300_004), payload...))
		p.expect(words(1, 1, 0, 0, 0, 4))
		p.send(append(words(2, 0, 2, testProg, 1, echo.Num, 1, 0, 0, 0, 300_000), payload...))
		p.expect(words(2, 1, 1, 1, 1))
		p.send(append(rawCall(3, echo.Num, 0), payload...))
		p.expect(rawReply(3, 0))
		awaitEmptyBudget(t, s)
	})
}

func TestReusedArgsAreRetired(t *testing.T) {
	s := &Server{ReuseArgs: true}
	c, uses := connectTo(t, s, "tcp"), map[*blob]int{}
	echo.Handle(s, func(_ context.Context, b *blob) (*blob, error) { uses[b]++; return nil, nil })
	args := &blob{make([]byte, 1<<20)}
	for range 3 * maxReuse >> 20 {
		must(echo.Call(testContext(t), c, args))
	}
	for _, n := range uses {
		if n > maxReuse>>20 {
			t.Errorf("one value took %d MiB of calls", n)
		}
	}
}
