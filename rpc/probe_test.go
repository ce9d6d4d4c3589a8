package rpc

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

type attacher interface{ Attach(Probe) (detach func()) }

// ends attaches p, and returns the events that its End gets.
func ends(to attacher, p Probe) <-chan Event {
	events := make(chan Event, 1000)
	p.End = func(_ context.Context, e *Event) { events <- *e }
	to.Attach(p)
	return events
}

func next[T any](t *testing.T, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(patience):
		t.Fatal("nothing was sent")
		panic("unreachable")
	}
}

func argIs(n number) func(*Event) bool {
	return func(e *Event) bool { return *e.Args.(*number) == n }
}

// atBothEnds runs f with the client as the end to probe, then with the server.
func atBothEnds(t *testing.T, networks []string, f func(t *testing.T, s *Server, c *Client, end attacher)) {
	forEach(t, networks, func(t *testing.T, network string) {
		forEach(t, []string{"client", "server"}, func(t *testing.T, side string) {
			s := new(Server)
			c := connectTo(t, s, network)
			f(t, s, c, map[string]attacher{"client": c, "server": s}[side])
		})
	})
}

func TestProbeEvents(t *testing.T) {
	forEach(t, transports, func(t *testing.T, network string) {
		const nap = 5 * time.Millisecond
		s := new(Server)
		c := dial(t, Dialer{Retransmit: patience}, network, serve(t, s, network))
		custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
			time.Sleep(nap)
			return new(number(RequestFrom(ctx).XID)), nil
		})
		calls, served, before := ends(c, Probe{}), ends(s, Probe{}), time.Now()
		xid := must(Value(custom.Call(testContext(t), c, nil)))
		out, in := next(t, calls), next(t, served)
		for _, e := range []Event{out, in} {
			got := fmt.Sprint(e.XID, e.Prog, e.Vers, e.Num, e.Name, e.CallSize, e.ReplySize, e.Retransmits, e.Status, e.Err, e.Args, e.Result)
			if want := fmt.Sprint(xid, testProg, 1, 3, "CUSTOM", 44, 28, 0, "SUCCESS", nil, nil, nil); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		}
		if out.Incoming || out.Callback || !in.Incoming || !in.Known || in.RemoteAddr().String() != c.LocalAddr().String() || out.LocalAddr().String() != c.LocalAddr().String() ||
			in.LocalAddr().String() != c.RemoteAddr().String() || out.RemoteAddr().String() != c.RemoteAddr().String() {
			t.Errorf("wrong ends: %v to %v, and %v to %v", out.LocalAddr(), out.RemoteAddr(), in.RemoteAddr(), in.LocalAddr())
		}
		if out.Start.Before(before) || in.Start.Before(out.Start) || in.Queued < 0 || in.Handler < nap || in.Duration < in.Queued+in.Handler || out.Duration < in.Duration {
			t.Errorf("wrong times: %+v\n%+v", out, in)
		}
	})
}

func TestProbeStatuses(t *testing.T) {
	atBothEnds(t, []string{"tcp"}, func(t *testing.T, s *Server, c *Client, end attacher) {
		failures := []error{errors.New("broken"), AuthTooWeak, &VersionError{RPC: true}}
		custom.Handle(s, func(_ context.Context, n *number) (*number, error) { return nil, failures[*n] })
		var begun atomic.Int32
		events := ends(end, Probe{Begin: func(ctx context.Context, _ *Event) context.Context { begun.Add(1); return ctx }})
		for i, tc := range []struct {
			want string
			call Call
		}{
			{"SUCCESS", Call{Prog: testProg, Vers: 1}},
			{"PROG_UNAVAIL", Call{Prog: 1}},
			{"PROG_MISMATCH", Call{Prog: testProg}},
			{"PROC_UNAVAIL", Call{Prog: testProg, Vers: 1, Num: 99}},
			{"GARBAGE_ARGS", Call{Prog: testProg, Vers: 1, Num: 1, Name: "DOUBLE"}},
			{"SYSTEM_ERR", custom.call(new(number(0)), nil)},
			{"AUTH_ERROR", custom.call(new(number(1)), nil)},
			{"RPC_MISMATCH", custom.call(new(number(2)), nil)},
		} {
			err := c.Invoke(testContext(t), tc.call)
			if e := next(t, events); e.Status != tc.want || (e.Err == nil) != (err == nil) || e.Name != tc.call.Name || e.ReplySize == 0 || int(begun.Load()) != i+1 {
				t.Errorf("got %+v, want %s", e, tc.want)
			}
		}
	})
}

func TestProbeCallsWithoutReply(t *testing.T) {
	s := new(Server)
	c := dial(t, Dialer{Retransmit: time.Millisecond, RetryFor: 7 * time.Millisecond}, "udp", serve(t, s, "udp"))
	custom.Handle(s, func(context.Context, *number) (*number, error) { return nil, ErrNoReply })
	again, duplicates := make(chan Event, 9), make(chan Event, 9)
	calls := ends(c, Probe{Retransmit: func(_ context.Context, e *Event) { again <- *e }})
	served := ends(s, Probe{Retransmit: func(_ context.Context, e *Event) { duplicates <- *e }})
	_, err := custom.Call(testContext(t), c, nil)
	out := next(t, calls)
	if out.Status != "TIMEOUT" || out.Err != err || out.Retransmits != 2 || len(again) != 2 || out.ReplySize != 0 {
		t.Errorf("got %+v", out)
	}
	for _, e := range []Event{next(t, duplicates), next(t, duplicates)} {
		if e.XID != out.XID || e.Name != "CUSTOM" {
			t.Errorf("got the duplicate %+v", e)
		}
	}
	if e := next(t, served); e.Status != "NO_REPLY" || e.ReplySize != 0 || len(served) > 0 {
		t.Errorf("the server got %+v", e)
	}
	must(0, double.Send(testContext(t), c, nil))
	if e := next(t, calls); e.Status != "NO_REPLY" || e.CallSize != 44 {
		t.Errorf("a one-way call gave %+v", e)
	}
}

func TestProbeSizesOfLargeMessages(t *testing.T) {
	s := &Server{ReuseArgs: true}
	c := connectTo(t, s, "tcp")
	calls, served := ends(c, Probe{}), ends(s, Probe{})
	args, res := pattern(300_001, 0), new(blob)
	for range 4 { // later ones are read directly
		must(0, echo.CallInto(testContext(t), c, args, res))
		for _, e := range []Event{next(t, calls), next(t, served)} {
			if e.CallSize != 44+300_004 || e.ReplySize != 28+300_004 {
				t.Errorf("got %+v", e)
			}
		}
	}
}

func TestProbesChoose(t *testing.T) {
	atBothEnds(t, []string{"tcp"}, func(t *testing.T, _ *Server, c *Client, end attacher) {
		results := make(chan number, 9)
		end.Attach(Probe{Procs: []Selector{double}, Payloads: true, When: argIs(7), End: func(_ context.Context, e *Event) {
			results <- *e.Result.(*number)
		}})
		all, echoes := ends(end, Probe{Procs: []Selector{ProgramVersion{testProg, 1}}}), ends(end, Probe{Procs: []Selector{fetch, echo}, Untimed: true})
		none := ends(end, Probe{Procs: []Selector{ProgramVersion{testProg, 2}}})
		checkDouble(t, c, 6)
		checkDouble(t, c, 7)
		must(double.Start(testContext(t), c, new(number(7))).Wait())
		must(echo.Call(testContext(t), c, nil))
		if len(all) != 4 || len(echoes) != 1 || len(none) != 0 || len(results) != 2 || <-results != 14 {
			t.Errorf("the probes saw %d, %d, %d and %d calls", len(all), len(echoes), len(none), len(results))
		}
		for range len(all) {
			if e := <-all; e.Args != nil || e.Result != nil {
				t.Errorf("a probe got another's payloads: %+v", e)
			}
		}
	})
}

func TestProbeContext(t *testing.T) {
	type key struct{}
	s := &Server{Interceptors: []Interceptor{func(ctx context.Context, call Call, next Caller) error { return next.Invoke(ctx, call) }}}
	c, seen := connectTo(t, s, "tcp"), make(chan any, 9)
	for i := range 2 {
		s.Attach(Probe{
			Begin: func(ctx context.Context, _ *Event) context.Context { return context.WithValue(ctx, key{}, i) },
			End:   func(ctx context.Context, _ *Event) { seen <- ctx.Value(key{}) },
		})
	}
	custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) { seen <- ctx.Value(key{}); return nil, nil })
	must(custom.Call(testContext(t), c, nil))
	if got := fmt.Sprint(next(t, seen), next(t, seen), next(t, seen)); got != "1 0 1" {
		t.Errorf("the handler and the probes saw %s", got)
	}
}

func TestProbeSeesCallbacksAndStreams(t *testing.T) {
	s := new(Server)
	c := dial(t, Dialer{Callbacks: withBasics(new(Server))}, "tcp", serve(t, s, "tcp"))
	custom.Handle(s, func(ctx context.Context, n *number) (*number, error) {
		return double.Call(ctx, RequestFrom(ctx).Callback(), n)
	})
	served := ends(s, Probe{})
	must(custom.Call(testContext(t), c, nil))
	if e := next(t, served); e.Name != "DOUBLE" || e.Incoming || !e.Callback || next(t, served).Name != "CUSTOM" {
		t.Errorf("got %+v", e)
	}
	calls := ends(c, Probe{})
	defer must(fetch.Stream(testContext(t), c, nil)).Close()
	if out, in := next(t, calls), next(t, served); out.Status != "SUCCESS" || out.XID != in.XID || out.CallSize != 44 || out.LocalAddr().String() != in.RemoteAddr().String() {
		t.Errorf("got %+v", out)
	}
}

func TestProbePanics(t *testing.T) {
	var log logBook
	s := &Server{Logger: log.logger()}
	c, closed := connectTo(t, s, "tcp"), make(chan HeldCall)
	close(closed)
	for _, end := range []attacher{s, c} {
		end.Attach(Probe{When: argIs(1)}) // it has not asked for payloads
		end.Attach(Probe{Hold: closed, Begin: func(context.Context, *Event) context.Context { panic(1) }, End: func(context.Context, *Event) { panic(2) }})
	}
	checkDouble(t, c, 1)
	if n := strings.Count(log.String(), "probe panicked"); n != 4 {
		t.Errorf("%d panics were logged, want 4", n)
	}
}

func TestHold(t *testing.T) {
	atBothEnds(t, transports, func(t *testing.T, _ *Server, c *Client, end attacher) {
		held := make(chan HeldCall)
		events := ends(end, Probe{Payloads: true, When: argIs(7), Hold: held})
		f := double.Start(testContext(t), c, new(number(7)))
		call, began := next(t, held), time.Now()
		parallel(6, func(i int) { checkDouble(t, c, number(i)) })
		if isClosed(f.Done()) {
			t.Error("the call was not held")
		}
		waited := time.Since(began)
		call.Release()
		if got := must(Value(f.Wait())); got != 14 || *call.Args.(*number) != 7 {
			t.Errorf("got %d from %v", got, call.Args)
		}
		if e := next(t, events); e.Held < waited || e.Duration < e.Held+e.Handler {
			t.Errorf("got %+v, held for at least %v", e, waited)
		}
	})
}

func TestHoldEnds(t *testing.T) {
	for _, tc := range []struct {
		side, by string
		want     error
	}{
		{"client", "detach", nil}, {"client", "cancel", context.Canceled}, {"client", "close", ErrClosed},
		{"server", "detach", nil}, {"server", "shutdown", nil}, {"server", "close", ErrClosed},
	} {
		for _, received := range []bool{true, false} {
			t.Run(fmt.Sprint(tc.side, " ", tc.by, " ", received), func(t *testing.T) {
				s := new(Server)
				c := connectTo(t, s, "tcp")
				held, begun, ended := make(chan HeldCall), make(chan Event, 1), make(chan Event, 1)
				detach := map[string]attacher{"client": c, "server": s}[tc.side].Attach(Probe{
					Hold:  held,
					Begin: func(ctx context.Context, e *Event) context.Context { begun <- *e; return ctx },
					End:   func(_ context.Context, e *Event) { ended <- *e },
				})
				ctx, cancel := context.WithCancel(testContext(t))
				defer cancel()
				f := double.Start(ctx, c, nil)
				if next(t, begun); received {
					next(t, held)
				}
				map[string]func(){
					"detach": detach, "cancel": cancel, "close": func() { c.Close() },
					"shutdown": func() { must(0, s.Shutdown(ctx)) },
				}[tc.by]()
				_, err := f.Wait()
				checkError(t, err, tc.want)
				if e := next(t, ended); err != nil && !e.Incoming && e.CallSize > 0 {
					t.Error("the call was sent")
				}
			})
		}
	}
}

func TestProbesComeAndGo(t *testing.T) {
	atBothEnds(t, []string{"tcp", "udp"}, func(t *testing.T, s *Server, c *Client, end attacher) {
		var begun, ended atomic.Int32
		p := Probe{
			Payloads: true, Hold: make(chan HeldCall),
			Begin: func(ctx context.Context, _ *Event) context.Context { begun.Add(1); return ctx },
			End:   func(context.Context, *Event) { ended.Add(1) },
		}
		parallel(8, func(i int) {
			for range 50 {
				time.AfterFunc(100*time.Microsecond, end.Attach(p))
				checkDouble(t, c, number(i))
			}
		})
		eventually(t, "all probes are gone", func() bool { return c.probes.list.Load() == nil && s.probes.list.Load() == nil })
		if begun.Load() == 0 || begun.Load() != ended.Load() {
			t.Errorf("%d calls began and %d ended", begun.Load(), ended.Load())
		}
	})
}

func TestProbeAllocations(t *testing.T) {
	if raceEnabled || runtime.GOOS != "linux" {
		t.Skip("pools leak under the race detector, and other systems go through package net")
	}
	s := new(Server)
	c, ctx, n := connectTo(t, s, "tcp"), testContext(t), new(number)
	call := func() { must(0, double.CallInto(ctx, c, n, n)) }
	without := leastAllocs(call)
	p := Probe{Payloads: true, End: func(context.Context, *Event) {}}
	c.Attach(p)
	s.Attach(p)
	if with := leastAllocs(call); with > without {
		t.Errorf("%v allocations with probes, and %v without", with, without)
	}
}
