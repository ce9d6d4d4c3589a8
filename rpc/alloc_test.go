package rpc

import (
	"context"
	"math"
	"runtime"
	"testing"
)

// leastAllocs returns the allocations of the whole process for one f, in the
// calmest of several runs. A call that a busy machine delays takes other paths.
func leastAllocs(f func()) float64 {
	least := testing.AllocsPerRun(200, f)
	for range 4 {
		least = min(least, testing.AllocsPerRun(50, f))
	}
	return least
}

func TestAllocations(t *testing.T) {
	if raceEnabled || runtime.GOOS != "linux" {
		t.Skip("pools leak under the race detector, and other systems go through package net")
	}
	for _, network := range []string{"tcp", "udp"} {
		s, big := new(Server), pattern(8000, 0)
		if network == "tcp" {
			big = pattern(1<<20, 0)
		}
		c := dial(t, Dialer{Auth: must(ProcessCred().Auth())}, network, serve(t, s, network))
		fetch.Handle(s, func(context.Context, *number) (*blob, error) { return big, nil })
		ctx, n, res := testContext(t), new(number), new(blob)
		for name, tc := range map[string]struct {
			call func() error
			want float64
		}{
			"client alone": {func() error { return null.CallInto(ctx, c, nil, nil) }, 0},
			"small":        {func() error { return double.CallInto(ctx, c, n, n) }, 1},
			"large":        {func() error { return fetch.CallInto(ctx, c, n, res) }, 1},
		} {
			if got := leastAllocs(func() { must(0, tc.call()) }); got > tc.want {
				t.Errorf("%s, %s: %v allocations, want %v", network, name, got, tc.want)
			}
		}
	}
}

func TestShortLivedClientsShareBuffers(t *testing.T) {
	if raceEnabled || runtime.GOOS != "linux" {
		t.Skip("pools leak under the race detector, and other systems go through package net")
	}
	const clients = 100
	ctx, addr := testContext(t), serve(t, whichServer(1), "udp")
	least := uint64(math.MaxUint64)
	for range 5 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range clients {
			c := must(Dial(ctx, "udp", addr))
			must(null.Call(ctx, c, nil))
			c.Close()
		}
		runtime.ReadMemStats(&after)
		least = min(least, (after.TotalAlloc-before.TotalAlloc)/clients)
	}
	if t.Logf("%d bytes for each client", least); least > datagramBuffer/2 {
		t.Error("closed clients do not hand their buffers on")
	}
}
