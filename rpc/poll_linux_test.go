package rpc

import (
	"testing"
	"time"
)

func TestPollingStopsWhenItMisses(t *testing.T) {
	defer polling.bannedUntil.Store(0)
	const waits = 20 * missCost
	var p poller
	polled := 0
	for range waits {
		polling.bannedUntil.Store(0)
		p.begin(1, true)
		for p.again() {
		}
		if p.began != 0 && polling.bannedUntil.Load() == 0 {
			polled++
		}
	}
	if polled > (waits+maxCredit)/missCost {
		t.Errorf("polled in vain in %d of %d waits", polled, waits)
	}
}

func TestPollingStopsBesideOtherSockets(t *testing.T) {
	var pollers [2]poller
	for i := range 100 {
		p := &pollers[i%2]
		if p.begin(uintptr(1<<20+i%2), true); p.again() {
			t.Fatal("polled while another socket is busy")
		}
	}
}

func TestPollingStopsOnABusyMachine(t *testing.T) {
	defer polling.bannedUntil.Store(0)
	defer polling.ban.Store(0)
	defer polling.busyUntil.Store(0)
	for range 10 {
		if yieldBriefly(now() - time.Millisecond) {
			t.Fatal("a late yield counts as brief")
		}
	}
	var p poller
	for range 3 {
		if p.begin(1, true); p.again() {
			t.Error("polled during a ban")
		}
	}
	var c conn
	alone := c.nextTick()
	if c.shared.Store(true); alone != busyWatchInterval || c.nextTick() != watchInterval {
		t.Errorf("the watch ticks after %v, and with overlapping calls after %v", alone, c.nextTick())
	}
	if got := time.Duration(polling.ban.Load()); got != maxBan {
		t.Errorf("the ban has grown to %v", got)
	}
}
