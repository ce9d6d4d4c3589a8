package rpc

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// When the peer answers within microseconds, going to sleep and being woken takes
// more time, and more CPU, than trying the socket again for a moment. But that
// only harms when the peer is slow or others want the processor, so polling stops
// by itself in three ways:
//
//   - A socket polls only while no other socket of the process is being read.
//   - It pays for each miss from a credit that hits and ordinary waits refill.
//   - After spinFor it yields the processor before each try. If it does not get it
//     back soon, the machine is busy, and the whole process stops polling for a
//     while.
//
// Spinning keeps failing if the peer needs this very processor. The next waits
// then yield from the start.
const (
	pollFor = 50 * time.Microsecond
	spinFor = 15 * time.Microsecond

	maxFailedSpins = 3 // in a row
	yieldingWaits  = 128

	missCost       = 512 // an ordinary wait earns 1
	hitCredit      = 16
	bytesPerCredit = 4 << 10 // the longer calls take, the less a miss matters
	maxCredit      = 8 * missCost

	lateYield = 600 * time.Microsecond
	minBan    = 10 * time.Millisecond
	maxBan    = 10 * time.Second

	// Two bans this close mark the machine as busy, until busyFor after the second.
	busyGap = 250 * time.Millisecond
	busyFor = time.Second

	// With one P, polling keeps Go's scheduler from timers and other sockets, so
	// one wait in this many is an ordinary one.
	breakEvery = 64
)

var polling struct {
	lastSocket  atomic.Uintptr
	bannedUntil atomic.Int64
	busyUntil   atomic.Int64
	ban         atomic.Int64 // the length of the last one
}

// machineIsBusy reports whether others have lately competed for the processors.
func machineIsBusy() bool { return now() < time.Duration(polling.busyUntil.Load()) }

// A poller decides, for each wait on one socket, whether to try again or sleep.
type poller struct {
	active bool
	began  time.Duration // when the polling in this wait began, or 0
	debt   int           // maxCredit less the credit
	waits  uint
	moved  atomic.Int64 // bytes since the last wait

	yielded     bool // in this wait
	failedSpins int
	yielding    int // waits left that do not spin
}

// begin starts a wait.
func (p *poller) begin(fd uintptr, wanted bool) {
	p.active, p.began = wanted && p.debt <= maxCredit-missCost, 0
	p.debt, p.yielding, p.yielded = max(p.debt-1-int(p.moved.Swap(0)/bytesPerCredit), 0), max(p.yielding-1, 0), false
	if polling.lastSocket.Load() != fd {
		polling.lastSocket.Store(fd)
		p.active = false
	}
	if p.waits++; p.waits%breakEvery == 0 && runtime.GOMAXPROCS(0) == 1 {
		p.active = false
	}
	if p.yielding > 0 {
		p.again() // the peer has not run yet, so a read now would be in vain
	}
}

// again reports whether to try the socket once more.
func (p *poller) again() bool {
	if !p.active {
		return false
	}
	t := now()
	if p.began == 0 {
		if p.active = t > time.Duration(polling.bannedUntil.Load()); !p.active {
			return false
		}
		p.began = t
	}
	if t-p.began > pollFor {
		p.active, p.debt = false, p.debt+missCost
		return false
	}
	if p.yielding == 0 && !p.yielded {
		if t-p.began < spinFor {
			return true
		}
		if p.failedSpins++; p.failedSpins >= maxFailedSpins {
			p.yielding = yieldingWaits
		}
	}
	p.active, p.yielded = yieldBriefly(t), true
	return true
}

// end notes that the wait has found input.
func (p *poller) end() {
	if p.active && p.began != 0 {
		p.debt = max(p.debt-hitCredit, 0)
		if !p.yielded {
			p.failedSpins = 0
		}
	}
}

// yieldBriefly offers the processor at time t, and bans polling if somebody keeps
// it. A ban that comes soon after the last is longer.
func yieldBriefly(t time.Duration) bool {
	_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0)
	back := now()
	if back-t < lateYield {
		return true
	}
	ban, gap := minBan, t-time.Duration(polling.bannedUntil.Load())
	if gap < 2*minBan {
		ban = min(max(4*time.Duration(polling.ban.Load()), minBan), maxBan)
	}
	if gap < busyGap || machineIsBusy() {
		polling.busyUntil.Store(int64(back + ban + busyFor))
	}
	polling.ban.Store(int64(ban))
	polling.bannedUntil.Store(int64(back + ban))
	return false
}
