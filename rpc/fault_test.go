package rpc

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/relay"
)

// scale picks the size of a fault test. ONCRPC_LARGE selects the full one.
func scale(small, large int) int {
	if os.Getenv("ONCRPC_LARGE") != "" {
		return large
	}
	return small
}

// A ledger is a handler for CUSTOM that must run once for each argument.
type ledger struct{ runs []atomic.Int32 }

func newLedger(s *Server, n int) *ledger {
	l := &ledger{make([]atomic.Int32, n)}
	custom.Handle(s, func(_ context.Context, id *number) (*number, error) {
		l.runs[*id].Add(1)
		if *id%64 == 0 {
			time.Sleep(5 * time.Millisecond)
		}
		return new(^*id), nil
	})
	return l
}

func TestFaultLossyUDP(t *testing.T) {
	t.Parallel()
	forEach(t, datagrams, func(t *testing.T, network string) {
		n, s := scale(600, 100_000), new(Server)
		l := newLedger(s, n)
		loss := relay.Loss{Seed: 1, Drop: 0.2, Duplicate: 0.1, Delay: 0.1, MaxDelay: 20 * time.Millisecond}
		addr := relay.UDP(t, serve(t, s, network), loss)
		clients := make([]*Client, 4)
		for i := range clients {
			clients[i] = dial(t, Dialer{Retransmit: 5 * time.Millisecond}, network, addr)
			clients[i].xid.Store(0) // so that the XIDs of different clients collide
		}
		// The test does not sit out the back-off of a call that is lost many times.
		var next, unanswered atomic.Int64
		parallel(scale(32, 128), func(i int) {
			for id := number(next.Add(1) - 1); int(id) < n; id = number(next.Add(1) - 1) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(scale(500, 2000))*time.Millisecond)
				got, err := Value(custom.Call(ctx, clients[i%len(clients)], &id))
				cancel()
				if errors.Is(err, context.DeadlineExceeded) {
					unanswered.Add(1)
				} else if err != nil || got != ^id || l.runs[id].Load() == 0 {
					t.Errorf("call %d gave the reply to %d, %v", id, ^got, err)
				}
			}
		})
		for id := range l.runs {
			if runs := l.runs[id].Load(); runs > 1 {
				t.Errorf("call %d ran %d times", id, runs)
			}
		}
		if int(unanswered.Load()) > scale(n-1, n/2) { // a loaded machine misses the short deadline
			t.Error("too few calls were answered")
		}
		t.Logf("%d calls, %d timed out", n, unanswered.Load())
	})
}

func TestFaultCutAtEveryOffset(t *testing.T) {
	t.Parallel()
	forEach(t, streams, func(t *testing.T, network string) {
		s := &Server{ReuseArgs: true} // so that large calls are read directly too
		addr := serve(t, s, network)
		var runs atomic.Int32
		echo.Handle(s, func(_ context.Context, b *blob) (*blob, error) { runs.Add(1); return b, nil })
		cuts := make(chan relay.Cut, 1)
		addr = relay.TCP(t, addr, func() relay.Cut {
			select {
			case cut := <-cuts:
				return cut
			default:
				return relay.Cut{ToServer: relay.Whole, ToClient: relay.Whole}
			}
		})
		count := 0
		try := func(args *blob, cut relay.Cut) {
			count++
			cut.Reset = count/2%2 == 0
			cuts <- cut
			c, res := dial(t, Dialer{}, network, addr), &blob{make([]byte, len(args.Data))}
			defer c.Close()
			before := runs.Load()
			err := echo.CallInto(testContext(t), c, args, res)
			// A call that was not wholly written is rightly sent again.
			resent := err == nil && len(args.Data) > 1<<16 && cut.ToClient == relay.Whole && bytes.Equal(res.Data, args.Data)
			ran, mustRun := runs.Load()-before, cut.ToServer == relay.Whole || resent
			if !resent && !errors.Is(err, ErrOutcomeUnknown) || ran > 1 || (ran == 1) != mustRun {
				t.Fatalf("%+v: the call ran %d times and gave %v", cut, ran, err)
			}
			if count%8 == 0 {
				if err := echo.CallInto(testContext(t), c, args, res); err != nil || !bytes.Equal(res.Data, args.Data) {
					t.Fatalf("%+v: the next call gave %v", cut, err)
				}
			}
		}
		for size, step := range map[int]int64{scale(21, 1001): 1, 300_001: int64(scale(30_011, 1009))} {
			args := pattern(size, 0)
			body := int64(len(must(args.AppendXDR(nil))))
			for at := int64(0); at < 44+body; at += step {
				try(args, relay.Cut{ToServer: at, ToClient: relay.Whole})
			}
			for at := int64(0); at < 28+body; at += step {
				try(args, relay.Cut{ToServer: relay.Whole, ToClient: at})
			}
		}
		awaitEmptyBudget(t, s)
		t.Logf("%d cuts", count)
	})
}

func TestFaultCancellationRaces(t *testing.T) {
	t.Parallel()
	forEach(t, transports, func(t *testing.T, network string) {
		c := connectTo(t, new(Server), network)
		sizes := []int{10, 20_000}
		if strings.HasSuffix(network, "tcp") {
			sizes = append(sizes, 200_000)
		}
		var answered, cancelled atomic.Int64
		for _, callers := range []int{1, 8} {
			parallel(callers, func(i int) {
				r := rand.New(rand.NewPCG(uint64(i), 0))
				args, res, source := new(blob), new(blob), pattern(300_000, i).Data
				for range scale(300, 10_000) / callers {
					want := source[r.IntN(1000):][:sizes[r.IntN(len(sizes))]]
					args.Data = append(args.Data[:0], want...)
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(r.IntN(1<<r.IntN(13)))*time.Microsecond)
					err := echo.CallInto(ctx, c, args, res)
					cancel()
					switch {
					case errors.Is(err, context.DeadlineExceeded):
						cancelled.Add(1)
					case err != nil || !bytes.Equal(res.Data, want):
						t.Errorf("wrong echo, %v", err)
					default:
						answered.Add(1)
					}
					clear(args.Data) // the race detector sees any later use
					clear(res.Data[:cap(res.Data)])
				}
			})
		}
		checkDouble(t, c, 1)
		t.Logf("%d answered, %d cancelled", answered.Load(), cancelled.Load())
	})
}

func TestFaultServerKilledUnderLoad(t *testing.T) {
	t.Parallel()
	// Each server has a new port, which the dial function looks up.
	var addr atomic.Value
	restart := func() (kill func()) {
		server := startChild(t)
		addr.Store(server.tcp)
		return server.kill
	}
	kill := restart()
	c := must(new(Dialer).DialFunc(t.Context(), func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", addr.Load().(string))
	}))
	defer c.Close()

	var stop atomic.Bool
	var answered, unknown, unsent atomic.Int64
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop.Store(true)
	for i := range 32 {
		wg.Go(func() {
			caller, idempotent := Caller(c), i%2 == 0
			if idempotent {
				caller = Idempotent(c)
			}
			args, res := pattern(10<<(i/2), i), new(blob)
			for !stop.Load() {
				err := echo.CallInto(context.Background(), caller, args, res)
				_, redial := errors.AsType[*redialError](err)
				_, lost := errors.AsType[*lostError](err)
				switch {
				case err == nil && bytes.Equal(res.Data, args.Data):
					answered.Add(1)
				case idempotent || !redial && !lost:
					t.Errorf("caller %d: wrong echo, %v", i, err)
					return
				case errors.Is(err, ErrOutcomeUnknown):
					unknown.Add(1)
				default:
					unsent.Add(1)
				}
			}
		})
	}
	kills := scale(3, 100)
	for range kills {
		goal := answered.Load() + 200
		eventually(t, "calls succeed", func() bool { return answered.Load() > goal })
		kill()
		kill = restart()
	}
	t.Logf("%d kills: %d answered, %d of unknown outcome, %d not sent", kills, answered.Load(), unknown.Load(), unsent.Load())
}

func TestFaultIdleAndStalledConnections(t *testing.T) {
	t.Parallel()
	addr := startChild(t).tcp
	c := dial(t, Dialer{}, "tcp", addr)
	idle, stalled, before := scale(150, 10_000), scale(50, 1000), usageOf(t, c)
	for range idle {
		p := dialRaw(t, "tcp", addr)
		p.send(rawCall(1, double.Num, 21))
		p.expect(rawReply(1, 42))
	}
	each := (float64(usageOf(t, c).Live) - float64(before.Live)) / 1024 / float64(idle)
	stub := append(words(1<<31|16<<20), make([]byte, 1<<20)...)
	for i := range stalled { // after nothing, a little, or as much as the server takes
		p := dialRaw(t, "tcp", addr)
		go p.write(stub[:4+[]int{0, 10_000, 60_000, 1 << 20}[i%4]])
	}
	time.Sleep(time.Duration(scale(50, 3000)) * time.Millisecond)
	start := time.Now()
	for i := range scale(10, 100) {
		checkDouble(t, dial(t, Dialer{}, "tcp", addr), number(i))
	}
	must(echo.Call(testContext(t), c, pattern(4<<20, 0)))
	took, total := time.Since(start), usageOf(t, c).Held>>20
	if total >= 256 || each >= 16 && !raceEnabled {
		t.Error("the server takes too much memory")
	}
	t.Logf("%d idle at %.1f KiB each, %d stalled, %d MiB in all; healthy clients took %v", idle, each, stalled, total, took)
}
