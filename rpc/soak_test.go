package rpc

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// TestSoak keeps a server process under mixed traffic, for ten minutes with
// ONCRPC_LARGE, and checks that neither end grows.
func TestSoak(t *testing.T) {
	t.Parallel()
	const samples = 20
	const cache = cacheEnv + "=1000000" // always full, so that its size does not follow the rate of calls
	server, length := startChild(t, cache), time.Duration(scale(1, 600))*time.Second
	meter := dial(t, Dialer{}, "tcp", server.tcp)
	quiet := usageOf(t, meter)

	var tally soakTally
	var traffic sync.RWMutex // held by each visit, and to take a sample between them
	var wg sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	for i := range 6 {
		wg.Go(func() {
			network, addr, r := "tcp", server.tcp, rand.New(rand.NewPCG(1, uint64(i)))
			if i%3 == 0 {
				network, addr = "udp", server.udp
			}
			for ctx.Err() == nil && !t.Failed() {
				traffic.RLock()
				tally.visit(t, r, network, addr)
				traffic.RUnlock()
			}
		})
	}
	// These last for the whole test.
	for _, c := range []*Client{meter, dial(t, Dialer{}, "udp", server.udp)} {
		wg.Go(func() {
			for r := rand.New(rand.NewPCG(2, 0)); ctx.Err() == nil && !t.Failed(); time.Sleep(10 * time.Millisecond) {
				traffic.RLock()
				tally.act(t, r, c, r.IntN(soakActs-1))
				traffic.RUnlock()
			}
		})
	}
	var theirs, ours []usage
	for range scale(2, samples) {
		time.Sleep(length / time.Duration(scale(2, samples)))
		traffic.Lock()
		eventually(t, "the server's goroutines end", func() bool { return usageOf(t, meter).Goroutines <= quiet.Goroutines+2 })
		theirs, ours = append(theirs, usageOf(t, meter)), append(ours, *ownUsage())
		traffic.Unlock()
		t.Logf("server %+v, client %+v", theirs[len(theirs)-1], ours[len(ours)-1])
	}
	stop()
	wg.Wait()
	t.Logf("%d sockets, %d losses, %d right answers, %d cancellations", tally.sockets.Load(), tally.losses.Load(), tally.answers.Load(), tally.canceled.Load())
	if len(theirs) == samples { // the reply cache fills during the first quarter
		checkFlat(t, "server", theirs[samples/4:])
		checkFlat(t, "client", ours[samples/4:])
	}
}

// checkFlat compares the medians of the first and last third of the samples.
func checkFlat(t *testing.T, end string, all []usage) {
	median := func(part []usage, of func(usage) uint64) uint64 {
		var values []uint64
		for _, u := range part {
			values = append(values, of(u))
		}
		slices.Sort(values)
		return values[len(values)/2]
	}
	first, last := all[:len(all)/3], all[len(all)-len(all)/3:]
	live, goroutines := func(u usage) uint64 { return u.Live }, func(u usage) uint64 { return uint64(u.Goroutines) }
	if from, to := median(first, live), median(last, live); to > from+from/10+256<<10 {
		t.Errorf("the %s's memory has grown from %d to %d bytes", end, from, to)
	}
	if from, to := median(first, goroutines), median(last, goroutines); to > from+2 {
		t.Errorf("the %s's goroutines have grown from %d to %d", end, from, to)
	}
}

type soakTally struct{ sockets, losses, answers, canceled atomic.Int64 }

const soakActs = 10

// visit dials, does a few things and closes.
func (s *soakTally) visit(t *testing.T, r *rand.Rand, network, addr string) {
	c, err := Dial(t.Context(), network, addr)
	if err != nil {
		t.Error(err)
		return
	}
	defer c.Close()
	s.sockets.Add(1)
	for range r.IntN(20) {
		s.act(t, r, c, r.IntN(soakActs))
		time.Sleep(20 * time.Millisecond)
	}
}

func (s *soakTally) act(t *testing.T, r *rand.Rand, c *Client, act int) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	check := func(ctx context.Context, size int) {
		args := &blob{soakPayload()[size%251:][:size]}
		switch res, err := echo.Call(ctx, Idempotent(c), args); {
		case err == nil && bytes.Equal(res.Data, args.Data):
			s.answers.Add(1)
		case act == 1 && errors.Is(err, context.DeadlineExceeded):
			s.canceled.Add(1)
		default:
			t.Errorf("wrong echo of %d bytes, %v", size, err)
		}
	}
	large := 1 << 20
	if c.conn.Load().datagrams {
		large = 8 << 10
	}
	switch act {
	case 0:
		size := large>>r.IntN(5) - r.IntN(8)
		check(ctx, size)
	case 1: // the deadline races with a large call, and beats a slow one
		hasty, cancel := context.WithTimeout(ctx, time.Duration(r.IntN(1000))*time.Microsecond)
		defer cancel()
		check(hasty, large>>r.IntN(5))
		late, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		if _, err := doze.Call(late, c, new(number(20_000))); errors.Is(err, context.DeadlineExceeded) {
			s.canceled.Add(1)
		}
	case 2:
		parallel(16, func(int) { check(ctx, 80) })
	case soakActs - 1: // the connection breaks, perhaps under a call
		s.losses.Add(1)
		cn := c.conn.Load()
		parallel(2, func(i int) {
			if i == 0 {
				cn.close(&lostError{errStalled})
			} else if !cn.datagrams {
				check(ctx, large/4)
			}
		})
	default:
		check(ctx, r.IntN(200))
	}
}

var soakPayload = sync.OnceValue(func() []byte { return pattern(1<<20+251, 0).Data })
