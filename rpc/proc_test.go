package rpc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/oncrpc/oncrpc/xdr"
)

func TestTransports(t *testing.T) {
	t.Parallel()
	forEach(t, append([]string{"tcp6", "udp6", "unix"}, transports...), func(t *testing.T, network string) {
		c, ctx := connectTo(t, new(Server), network), testContext(t)
		if err := null.CallInto(ctx, c, nil, nil); err != nil {
			t.Fatal(err)
		}
		sizes := []int{0, 1, 2, 3, 4, 1000, 8801, 16<<10 + 1, 65000}
		if !strings.Contains(network, "udp") {
			sizes = append(sizes, 70_001, 1<<20+3, scale(2<<20, 5<<20))
		}
		reused := new(blob)
		for _, size := range append(sizes, sizes...) {
			args := pattern(size, size)
			if err := echo.CallInto(ctx, c, args, reused); err != nil || !bytes.Equal(reused.Data, args.Data) {
				t.Fatalf("echo of %d bytes: got %d, %v", size, len(reused.Data), err)
			}
		}
		parallel(32, func(i int) {
			for j := range 50 {
				checkDouble(t, c, number(1000*i+j))
			}
		})
	})
}

func TestPipe(t *testing.T) {
	near, far := net.Pipe()
	ended := make(chan error)
	go func() { ended <- withBasics(new(Server)).ServeConn(far) }()
	c := NewClient(near)
	parallel(8, func(i int) { checkDouble(t, c, number(i)) })
	c.Close()
	if err := <-ended; err != nil {
		t.Errorf("ServeConn: %v", err)
	}
}

func TestLargeCallsInParallel(t *testing.T) {
	t.Parallel()
	forEach(t, streams, func(t *testing.T, network string) {
		c, ctx := connectTo(t, new(Server), network), testContext(t)
		parallel(8, func(i int) {
			args, res := pattern(1<<20+i, i), new(blob)
			for range 4 {
				checkDouble(t, c, number(i))
				if err := echo.CallInto(ctx, c, args, res); err != nil || !bytes.Equal(res.Data, args.Data) {
					t.Errorf("caller %d: wrong echo, %v", i, err)
				}
			}
		})
	})
}

func TestNilStandsForZero(t *testing.T) {
	s := new(Server)
	custom.Handle(s, func(context.Context, *number) (*number, error) { return nil, nil })
	c := connectTo(t, s, "tcp")
	if got, err := Value(custom.Call(t.Context(), c, nil)); got != 0 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
	if got, err := Value(new(number(7)), ErrSystem); got != 0 || err != ErrSystem {
		t.Errorf("Value with an error = %d, %v", got, err)
	}
}

func TestRaw(t *testing.T) {
	c := connectTo(t, new(Server), "udp")
	raw := &Proc[Raw, Raw]{Prog: testProg, Vers: 1, Num: double.Num}
	got, err := Value(raw.Call(t.Context(), c, new(Raw(words(21)))))
	if err != nil || !bytes.Equal(got, words(42)) {
		t.Errorf("got %x, %v", got, err)
	}
}

func TestHandlerMayKeepArguments(t *testing.T) {
	s := &Server{XDR: xdr.Options{Alias: true}}
	c := connectTo(t, s, "tcp")
	var kept []*blob
	echo.Handle(s, func(_ context.Context, b *blob) (*blob, error) { kept = append(kept, b); return nil, nil })
	for i := range 10 {
		must(echo.Call(t.Context(), c, pattern(100, i)))
	}
	for i, b := range kept {
		if !bytes.Equal(b.Data, pattern(100, i).Data) {
			t.Errorf("the arguments of call %d changed", i)
		}
	}
}

func TestStart(t *testing.T) {
	c := connectTo(t, new(Server), "tcp")
	typed := CallerFunc(func(ctx context.Context, call Call) error {
		if _, ok := call.Args.(*number); !ok {
			t.Errorf("a wrapper got arguments of type %T", call.Args)
		}
		return c.Invoke(ctx, call)
	})
	for _, caller := range []Caller{c, Idempotent(c), typed} {
		var futures []*Future[number]
		var n number
		for n = range 100 {
			futures = append(futures, double.Start(t.Context(), caller, &n))
		}
		for i, f := range futures {
			<-f.Done()
			if got, err := Value(f.Wait()); err != nil || int(got) != 2*i {
				t.Fatalf("future %d gave %d, %v", i, got, err)
			}
		}
	}
}

type unencodable struct{}

func (*unencodable) AppendXDR(b []byte) ([]byte, error) { return b, xdr.ErrBound }

func TestEncodingErrorSendsNothing(t *testing.T) {
	c := connectTo(t, new(Server), "tcp")
	p := &Proc[unencodable, Void]{Prog: testProg, Vers: 1}
	_, err := p.Call(t.Context(), c, nil)
	_, errStart := p.Start(t.Context(), c, nil).Wait()
	for _, err := range []error{err, errStart} {
		if !errors.Is(err, xdr.ErrBound) || errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("got %v", err)
		}
	}
	checkDouble(t, c, 1)
}

func TestInterceptors(t *testing.T) {
	var mu sync.Mutex
	var trace []string
	note := func(name string) Interceptor {
		return func(ctx context.Context, call Call, next Caller) error {
			args := *call.Args.(*number)
			if args == 13 && name == "s2" {
				return AuthTooWeak
			}
			err := next.Invoke(ctx, call)
			mu.Lock()
			defer mu.Unlock()
			trace = append(trace, fmt.Sprintf("%s %s %d %d", name, call.Name, args, *call.Result.(*number)))
			return err
		}
	}
	addr := serve(t, &Server{Interceptors: []Interceptor{note("s1"), note("s2")}}, "tcp")
	c := dial(t, Dialer{Interceptors: []Interceptor{note("c1"), note("c2")}}, "tcp", addr)
	checkDouble(t, c, 4)
	if want := []string{"s2 DOUBLE 4 8", "s1 DOUBLE 4 8", "c2 DOUBLE 4 8", "c1 DOUBLE 4 8"}; !slices.Equal(trace, want) {
		t.Errorf("trace is %q, want %q", trace, want)
	}
	_, err := double.Call(t.Context(), c, new(number(13)))
	checkError(t, err, AuthTooWeak)
}
