package gss

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// windowSize is the window of our servers, and the most that a client uses.
	windowSize  = 4096
	minPatience = 20 * time.Millisecond
)

var errRetired = errors.New("the context takes no more calls")

// A window hands out a client's sequence numbers. A server silently drops a call
// whose number is a whole window behind the highest that it has seen, and may
// see calls in any order. So no number is given out that far ahead of one whose
// reply is still awaited.
//
// One slow call would then hold up all later ones. When that happens the window
// retires, and they go on in a new context.
type window struct {
	room     chan struct{} // has an element for each number from oldest to next
	retired  chan struct{}
	drained  chan struct{} // closed when it is retired and no reply is awaited
	patience time.Duration // with a call that holds up others

	mu           sync.Mutex
	oldest, next uint32
	awaited      int
	done         []bool // by number modulo the size
	watching     bool
	afterwards   func()
}

// newWindow returns a window whose numbers are well above after.
func newWindow(size, after uint32, patience time.Duration) *window {
	// Ganesha shifts a 32-bit mask by the distance between numbers. A distance of
	// 32 shifts nothing, and it then takes the calls in between for replays.
	if size = min(size, windowSize); size == 32 {
		size--
	}
	// libtirpc has one window for each connection, and moves it before it checks
	// whose a number is. So those of an earlier context, and the 0 of a later
	// RPCSEC_GSS_INIT, must lie behind it.
	first := after + 2*size
	if first >= maxSeq-4*windowSize {
		first = 2 * size
	}
	return &window{
		room: make(chan struct{}, size), done: make([]bool, size), oldest: first, next: first,
		retired: make(chan struct{}), drained: make(chan struct{}), patience: patience,
	}
}

// take waits for the next number, which must be released.
func (w *window) take(ctx context.Context) (uint32, error) {
	select {
	case w.room <- struct{}{}:
	default:
		select {
		case w.room <- struct{}{}:
		case <-w.retired:
			return 0, errRetired
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.next >= maxSeq-windowSize { // the rest is for extra
		w.retireLocked()
	}
	if isClosed(w.retired) {
		return 0, errRetired
	}
	w.next++
	w.awaited++
	w.watch()
	return w.next - 1, nil
}

func (w *window) release(seq uint32) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.awaited--
	if isClosed(w.retired) {
		w.checkDrained()
		return
	}
	size := uint32(len(w.done))
	for w.done[seq%size] = true; w.done[w.oldest%size]; w.oldest++ {
		w.done[w.oldest%size] = false
		<-w.room
	}
	w.watch()
}

// watch retires the window if it stays used up while the server has room.
func (w *window) watch() {
	if w.watching || !w.isHeldUp() {
		return
	}
	w.watching = true
	oldest := w.oldest
	time.AfterFunc(w.patience, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.watching = false; w.oldest == oldest {
			w.retireLocked()
		} else {
			w.watch()
		}
	})
}

func (w *window) isHeldUp() bool {
	return int(w.next-w.oldest) == len(w.done) && w.awaited < len(w.done) && !isClosed(w.retired)
}

// extra returns a number above all others of a retired window.
func (w *window) extra() uint32 {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.next++
	return w.next - 1
}

func (w *window) retire() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.retireLocked()
}

func (w *window) retireLocked() {
	if !isClosed(w.retired) {
		close(w.retired)
		w.checkDrained()
	}
}

func (w *window) checkDrained() {
	if w.awaited == 0 {
		if close(w.drained); w.afterwards != nil {
			go w.afterwards()
		}
	}
}

// whenDrained runs f on a new goroutine then, in place of any earlier function.
func (w *window) whenDrained(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.afterwards = f; isClosed(w.drained) {
		go f()
	}
}

// A history is a server's record of the sequence numbers in its window.
type history struct {
	mu      sync.Mutex
	highest uint32
	seen    [windowSize / 64]uint64 // a bit for each number modulo the size
}

// add reports whether seq is within the window and new.
func (h *history) add(seq uint32) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if seq+windowSize <= h.highest {
		return false
	}
	if seq >= h.highest+windowSize {
		clear(h.seen[:])
		h.highest = seq
	}
	for h.highest < seq {
		h.highest++
		h.seen[h.highest%windowSize/64] &^= 1 << (h.highest % 64)
	}
	word, bit := &h.seen[seq%windowSize/64], uint64(1)<<(seq%64)
	fresh := *word&bit == 0
	*word |= bit
	return fresh
}
