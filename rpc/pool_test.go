package rpc

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
)

// whichServer returns a server that answers CUSTOM with id.
func whichServer(id number) *Server {
	s := new(Server)
	custom.Handle(s, func(context.Context, *number) (*number, error) { return new(id), nil })
	return s
}

func dialPool(t *testing.T, d Dialer, network string, addrs ...string) *Pool {
	t.Helper()
	p := must(d.DialPool(testContext(t), network, addrs...))
	t.Cleanup(func() { p.Close() })
	return p
}

// awaitMembers waits until n members of p take calls.
func awaitMembers(t *testing.T, p *Pool, n int) {
	t.Helper()
	eventually(t, "the pool has its members", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return len(slices.DeleteFunc(slices.Clone(p.members), func(m *member) bool { return m.client == nil || m.aside })) == n
	})
}

// answerers returns the servers that answer a dozen calls, in order of id.
func answerers(t *testing.T, c Caller) (ids []number) {
	t.Helper()
	for range 12 {
		id, err := Value(custom.Call(testContext(t), c, nil))
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func TestPoolPicksTheLeastLoaded(t *testing.T) {
	var slow Server
	g := newGate(&slow)
	p := dialPool(t, Dialer{}, "tcp", serve(t, &slow, "tcp"), serve(t, whichServer(1), "tcp"), serve(t, whichServer(2), "tcp"))
	awaitMembers(t, p, 3)
	var held *Future[number]
	for held == nil {
		f := custom.Start(testContext(t), p, new(number(7)))
		select {
		case <-g.entered:
			held = f
		case <-f.Done():
		}
	}
	if got := answerers(t, p); !slices.Equal(got, []number{1, 2}) {
		t.Errorf("servers %v answered while the first was busy", got)
	}
	close(g.open)
	if got, err := Value(held.Wait()); got != 7 || err != nil {
		t.Errorf("the held call gave %v, %v", got, err)
	}
}

func TestProbeOnPool(t *testing.T) {
	addr, later := serve(t, whichServer(1), "tcp"), make(chan struct{})
	dial := func(ctx context.Context) (*Client, error) { return Dial(ctx, "tcp", addr) }
	p := must(NewPool(testContext(t), dial, func(ctx context.Context) (*Client, error) {
		<-later
		return dial(ctx)
	}))
	defer p.Close()
	var ports []string
	detach := p.Attach(Probe{End: func(_ context.Context, e *Event) { ports = append(ports, e.LocalAddr().String()) }})
	close(later)
	awaitMembers(t, p, 2)
	for i := range 4 {
		if i == 2 {
			detach()
		}
		must(custom.Call(testContext(t), p, new(number)))
	}
	if len(ports) != 2 || ports[0] == ports[1] {
		t.Errorf("the probe saw calls from %v, want one from each member", ports)
	}
}

func TestPoolSetsADeadServerAside(t *testing.T) {
	forEach(t, []string{"tcp", "udp"}, func(t *testing.T, network string) {
		first := whichServer(1)
		addr := serve(t, first, network)
		p := dialPool(t, Dialer{}, network, addr, serve(t, whichServer(2), network))
		awaitMembers(t, p, 2)
		answerers(t, p)
		first.Close()
		if got := answerers(t, Idempotent(p)); !slices.Equal(got, []number{2}) {
			t.Errorf("servers %v answered after the first had gone", got)
		}
		awaitMembers(t, p, 1)
		serveAt(t, whichServer(3), network, addr)
		awaitMembers(t, p, 2)
		if got := answerers(t, p); !slices.Equal(got, []number{2, 3}) {
			t.Errorf("servers %v answered after the restart", got)
		}
	})
}

func TestPoolRepeatsOnlyWhatIsSafe(t *testing.T) {
	var runs atomic.Int32
	crashing := func() string {
		s := new(Server)
		custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
			if runs.Add(1) == 1 {
				RequestFrom(ctx).Conn().Close()
			}
			return new(number(5)), nil
		})
		return serve(t, s, "tcp")
	}
	p := dialPool(t, Dialer{}, "tcp", crashing(), crashing())
	awaitMembers(t, p, 2)
	_, err := custom.Call(testContext(t), p, nil)
	if checkError(t, err, ErrOutcomeUnknown); runs.Swap(0) != 1 {
		t.Error("a call that was not idempotent ran again")
	}
	if got, err := Value(custom.Call(testContext(t), Idempotent(p), nil)); got != 5 || err != nil || runs.Load() != 2 {
		t.Errorf("an idempotent call gave %v, %v in %d runs", got, err, runs.Load())
	}
	_, err = (&Proc[Void, Void]{Prog: testProg, Vers: 1, Num: 99}).Call(testContext(t), Idempotent(p), nil)
	checkError(t, err, ErrProcUnavail)
}

func TestPoolMovesACallThatWasNotSent(t *testing.T) {
	first := whichServer(1)
	p := dialPool(t, Dialer{}, "tcp", serve(t, first, "tcp"), serve(t, whichServer(2), "tcp"))
	awaitMembers(t, p, 2)
	first.Close()
	awaitLoss(t, p.members[0].client)
	if got := answerers(t, p); !slices.Equal(got, []number{2}) {
		t.Errorf("servers %v answered", got)
	}
}

func TestPoolSetsASilentServerAside(t *testing.T) {
	silent := fakeServer(t, answering(func(rawPeer, header.Call) {}))
	p := dialPool(t, Dialer{}, "tcp", silent, serve(t, whichServer(2), "tcp"))
	awaitMembers(t, p, 2)
	eventually(t, "a call has timed out on the silent server", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err := custom.Call(ctx, p, nil)
		p.mu.Lock()
		defer p.mu.Unlock()
		return errors.Is(err, context.DeadlineExceeded) && p.members[0].aside
	})
	awaitMembers(t, p, 1)
	if got := answerers(t, p); !slices.Equal(got, []number{2}) {
		t.Errorf("servers %v answered", got)
	}
}

func TestPoolWithNoServerLeft(t *testing.T) {
	s := whichServer(1)
	addr := serve(t, s, "tcp")
	p := dialPool(t, Dialer{RetryFor: 50 * time.Millisecond}, "tcp", addr)
	s.Close()
	awaitLoss(t, p.members[0].client)
	for _, c := range []Caller{p, Idempotent(p)} {
		_, err := custom.Call(testContext(t), c, nil)
		if checkError(t, err, syscall.ECONNREFUSED); errors.Is(err, ErrOutcomeUnknown) {
			t.Errorf("a call that was never sent gave %v", err)
		}
	}
	_, err := DialPool(testContext(t), "tcp", addr, addr)
	checkError(t, err, syscall.ECONNREFUSED)
	_, err = NewPool(testContext(t), func(context.Context) (*Client, error) { return nil, io.ErrNoProgress })
	checkError(t, err, io.ErrNoProgress)
	p.Close()
	_, err = custom.Call(testContext(t), p, nil)
	checkError(t, err, ErrClosed)
}

func TestPoolFollowsAName(t *testing.T) {
	needIPv6(t)
	_, port, _ := net.SplitHostPort(serve(t, whichServer(4), "tcp"))
	serveAt(t, whichServer(6), "tcp", "[::1]:"+port)
	v4, v6 := netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()
	var answer atomic.Pointer[[]netip.Addr]
	answer.Store(&[]netip.Addr{v4})
	source := addrSource{network: "tcp", lookup: func(context.Context, string, string) ([]netip.Addr, error) {
		if ips := answer.Load(); ips != nil {
			return *ips, nil
		}
		return nil, errors.New("no answer")
	}}
	p := must(source.pool(testContext(t), []string{"service.test:" + port}, time.Millisecond))
	defer p.Close()
	for _, step := range []struct {
		ips  *[]netip.Addr
		want []number
	}{{&[]netip.Addr{v6}, []number{6}}, {&[]netip.Addr{v4, v6}, []number{4, 6}}, {nil, []number{4, 6}}} {
		answer.Store(step.ips)
		eventually(t, "the members follow the name", func() bool { return slices.Equal(answerers(t, p), step.want) })
	}
}

func TestPoolDoesNotWaitForARedial(t *testing.T) {
	first := whichServer(1)
	addr, other := serve(t, first, "tcp"), serve(t, whichServer(2), "tcp")
	var down atomic.Bool
	p := must(NewPool(testContext(t), func(ctx context.Context) (*Client, error) {
		return new(Dialer).DialFunc(ctx, func(ctx context.Context) (net.Conn, error) {
			if down.Load() {
				<-ctx.Done() // as with a host that is switched off
			}
			return new(net.Dialer).DialContext(ctx, "tcp", addr)
		})
	}, func(ctx context.Context) (*Client, error) { return Dial(ctx, "tcp", other) }))
	defer p.Close()
	awaitMembers(t, p, 2)
	down.Store(true)
	first.Close()
	awaitLoss(t, p.members[0].client)
	if got := answerers(t, p); !slices.Equal(got, []number{2}) {
		t.Errorf("servers %v answered", got)
	}
}

func TestPoolReplacesAClientThatCannotRedial(t *testing.T) {
	s := whichServer(1)
	addr := serve(t, s, "tcp")
	p := must(NewPool(testContext(t), func(ctx context.Context) (*Client, error) {
		nc, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return nil, err
		}
		return NewClient(nc), nil
	}))
	defer p.Close()
	s.Close()
	awaitLoss(t, p.members[0].client)
	eventually(t, "the pool has no client left", func() bool {
		_, err := custom.Call(testContext(t), p, nil)
		return errors.Is(err, syscall.ECONNREFUSED)
	})
	waiting := custom.Start(testContext(t), Idempotent(p), nil)
	select {
	case <-waiting.Done():
		t.Error("an idempotent call did not wait for a member")
	case <-time.After(20 * time.Millisecond):
	}
	serveAt(t, whichServer(2), "tcp", addr)
	if got, err := Value(waiting.Wait()); got != 2 || err != nil {
		t.Errorf("after the restart, the call gave %v, %v", got, err)
	}
}

func TestPoolWaitsForAFirstDial(t *testing.T) {
	dead := whichServer(1)
	addr, other := serve(t, dead, "tcp"), serve(t, whichServer(2), "tcp")
	slow := make(chan struct{})
	p := must(NewPool(testContext(t),
		func(ctx context.Context) (*Client, error) { return Dial(ctx, "tcp", addr) },
		func(ctx context.Context) (*Client, error) { <-slow; return Dial(ctx, "tcp", other) }))
	defer p.Close()
	dead.Close()
	awaitLoss(t, p.members[0].client)
	time.AfterFunc(100*time.Millisecond, func() { close(slow) })
	if got, err := Value(custom.Call(testContext(t), p, nil)); got != 2 || err != nil {
		t.Errorf("the call gave %v, %v", got, err)
	}
}

func TestPoolDoesNotRepeatAnAnsweredCall(t *testing.T) {
	var runs atomic.Int32
	audit := func(ctx context.Context, call Call, next Caller) error {
		runs.Add(1)
		return errors.Join(next.Invoke(ctx, call), os.ErrDeadlineExceeded) // its own log timed out
	}
	addr := serve(t, whichServer(1), "tcp")
	p := dialPool(t, Dialer{Interceptors: []Interceptor{audit}}, "tcp", addr, addr)
	awaitMembers(t, p, 2)
	_, err := custom.Call(testContext(t), p, nil)
	if checkError(t, err, os.ErrDeadlineExceeded); runs.Load() != 1 {
		t.Errorf("the call ran %d times", runs.Load())
	}
}

func TestPoolLosesNoCallToALookup(t *testing.T) {
	needIPv6(t)
	_, port, _ := net.SplitHostPort(serve(t, whichServer(4), "tcp"))
	serveAt(t, whichServer(6), "tcp", "[::1]:"+port)
	ips := []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.IPv6Loopback()}
	var lookups atomic.Int32
	source := addrSource{network: "tcp", lookup: func(context.Context, string, string) ([]netip.Addr, error) {
		return []netip.Addr{ips[min(lookups.Add(1), 100)%2]}, nil
	}}
	p := must(source.pool(testContext(t), []string{"service.test:" + port}, time.Millisecond))
	defer p.Close()
	for lookups.Load() < 100 {
		answerers(t, p)
	}
}

func TestFuturesKeepTheLimitsOfAPool(t *testing.T) {
	t.Parallel()
	type tree struct {
		Inner *tree `xdr:"optional"`
		N     int32
	}
	var s Server
	s.XDR.MaxDepth = 20_000
	nest := &Proc[tree, Void]{Prog: testProg, Vers: 1, Num: 9}
	nest.Handle(&s, func(context.Context, *tree) (*Void, error) { return nil, nil })
	deep := new(tree)
	for range 15_000 {
		deep = &tree{Inner: deep}
	}
	p := dialPool(t, Dialer{XDR: s.XDR}, "tcp", serve(t, &s, "tcp"))
	if _, err := nest.Start(testContext(t), p, deep).Wait(); err != nil {
		t.Error(err)
	}
}
