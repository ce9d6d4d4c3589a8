package nfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/internal/bufpool"
)

const (
	writeWindow = 32 << 20 // bytes that one file keeps until they are stable
	sendWindow  = 8 << 20  // of those, the bytes in flight
	maxChunks   = 1024     // calls that the window may stand for
	maxSends    = 5        // of one chunk
	maxLag      = time.Second
)

var errKeepsLosing = errors.New("the server keeps losing written data: its write verifier changes every time")

// A chunk is the data of one WRITE, kept until the server has it on stable storage.
type chunk struct {
	off  int64
	buf  *bufpool.Buffer
	data []byte

	busy     bool // being sent
	sends    int
	verifier verifier // under which the server holds it, if it is not busy
}

func (c *chunk) end() int64                   { return c.off + int64(len(c.data)) }
func (c *chunk) overlaps(off, end int64) bool { return c.off < end && off < c.end() }

// A writer sends a File's data in the background. Chunks go out unstable, several
// at once. Each time half the window has been answered, a COMMIT joins them. Those
// that it finds under another verifier have been lost, and are sent again.
//
// Chunks never disagree about a byte: new data is also copied into the older
// chunks that it overlaps. So they can be sent again in any order.
type writer struct {
	s    *session
	ctx  context.Context
	name string
	to   stream

	mu         sync.Mutex
	wake       chan struct{} // closed on progress, if anyone waits
	filling    *chunk        // not sent yet
	sent       []*chunk
	limit      int64 // no chunk reaches past this offset
	held       int   // bytes of all chunks' buffers
	flying     int   // bytes of the busy chunks
	calls      int   // busy chunks
	committing bool
	streaming  bool // a chunk has been filled, so the next one starts at full size
	lag        *time.Timer
	closed     bool
	err        error // the first failure
}

// wait waits for a call to end. w.mu is held before and after.
func (w *writer) wait(ctx context.Context) error {
	if w.wake == nil {
		w.wake = make(chan struct{})
	}
	wake := w.wake
	w.mu.Unlock()
	defer w.mu.Lock()
	select {
	case <-wake:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ended records the outcome of a call.
func (w *writer) ended(err error) {
	if w.err == nil {
		w.err = err
	}
	if w.wake != nil {
		close(w.wake)
		w.wake = nil
	}
}

// holds reports whether any data in a range is not yet stable.
func (w *writer) holds(off, end int64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	overlaps := func(c *chunk) bool { return c != nil && c.overlaps(off, end) }
	return overlaps(w.filling) || slices.ContainsFunc(w.sent, overlaps)
}

// write accepts p. If buf is not nil, it holds p, which is one whole chunk, and
// belongs to the writer from now on.
func (w *writer) write(p []byte, buf *bufpool.Buffer, off int64) (n int, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for n < len(p) {
		at := off + int64(n)
		if c := w.filling; c != nil && (c.end() != at || buf != nil) {
			w.dispatch()
		}
		room := w.s.writeSize
		if w.filling != nil {
			room -= len(w.filling.data)
		}
		part := p[n:][:min(len(p)-n, room)]
		switch {
		case w.err != nil:
			return n, w.err
		case w.closed:
			return n, fs.ErrClosed
		case w.filling == nil && w.full() || !w.overwrite(part, at):
			if err := w.wait(w.ctx); err != nil {
				return n, err
			}
			continue
		}
		w.add(part, buf, at)
		n += len(part)
	}
	return n, nil
}

// full reports whether a new chunk must wait, and if so sees that a call will end.
func (w *writer) full() bool {
	if w.flying >= sendWindow || w.calls >= maxInFlight {
		return true
	}
	if w.held < writeWindow && len(w.sent) < maxChunks && (len(w.sent) == 0 || !w.s.unstable.spent()) {
		return false
	}
	w.startCommit()
	return true
}

// overwrite copies p into the sent chunks that it overlaps, unless one is busy.
func (w *writer) overwrite(p []byte, off int64) bool {
	if off >= w.limit {
		return true
	}
	end := off + int64(len(p))
	if slices.ContainsFunc(w.sent, func(c *chunk) bool { return c.busy && c.overlaps(off, end) }) {
		return false
	}
	for _, c := range w.sent {
		if from := max(off, c.off); c.overlaps(off, end) {
			copy(c.data[from-c.off:], p[from-off:])
		}
	}
	return true
}

// add puts p at the end of the filling chunk, and sends that if it is full.
func (w *writer) add(p []byte, buf *bufpool.Buffer, off int64) {
	if w.filling == nil {
		w.filling = &chunk{off: off}
	}
	if w.lag == nil {
		w.lag = time.AfterFunc(maxLag, w.catchUp)
	}
	c := w.filling
	if buf != nil {
		c.buf, c.data = buf, p
		w.charge(len(buf.Bytes))
	} else {
		if size := len(c.data) + len(p); size > cap(c.data) {
			if w.streaming && off == w.limit {
				size = w.s.writeSize
			}
			grown := bufpool.Get(size)
			w.charge(len(grown.Bytes))
			c.data = append(grown.Bytes[:0], c.data...)
			w.release(c)
			c.buf = grown
		}
		c.data = append(c.data, p...)
	}
	w.limit = max(w.limit, c.end())
	if len(c.data) == w.s.writeSize {
		w.dispatch()
	}
}

func (w *writer) charge(n int) {
	w.held += n
	w.s.unstable.Add(int64(n))
}

func (w *writer) release(c *chunk) {
	if c.buf != nil {
		w.charge(-len(c.buf.Bytes))
		c.buf.Release()
		c.buf = nil
	}
}

func (w *writer) dropReleased() {
	w.sent = slices.DeleteFunc(w.sent, func(c *chunk) bool { return c.buf == nil })
}

// takeFilling counts the filling chunk as sent. The caller must send it.
func (w *writer) takeFilling() *chunk {
	c := w.filling
	w.filling, w.sent, w.streaming = nil, append(w.sent, c), len(c.data) == w.s.writeSize
	w.markBusy(c)
	return c
}

func (w *writer) dispatch() { go w.send(w.takeFilling(), false) }

func (w *writer) markBusy(c *chunk) {
	c.busy, c.sends = true, c.sends+1
	w.flying, w.calls = w.flying+len(c.data), w.calls+1
}

// catchUp keeps data from lingering in a file that stays open.
func (w *writer) catchUp() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.held == 0 || w.err != nil || w.closed {
		w.lag = nil
		return
	}
	if w.filling != nil {
		w.dispatch()
	}
	w.startCommit()
	w.lag.Reset(maxLag)
}

// send writes a busy chunk. w.mu is not held.
func (w *writer) send(c *chunk, stable bool) {
	r, err := w.writeFull(c, stable)
	w.mu.Lock()
	defer w.mu.Unlock()
	c.busy, c.verifier = false, r.verifier
	w.flying, w.calls = w.flying-len(c.data), w.calls-1
	if err != nil || r.stable {
		w.release(c)
		w.dropReleased()
	}
	w.ended(err)
	if w.held-w.flying >= writeWindow/2 || len(w.sent)-w.calls >= maxChunks/2 {
		w.startCommit()
	}
}

// writeFull writes a chunk with as many calls as the server makes it take.
func (w *writer) writeFull(c *chunk, stable bool) (receipt, error) {
	whole, restarts := receipt{stable: true}, 0
	for whole.count < len(c.data) {
		r, err := w.to.write(w.ctx, c.data[whole.count:], c.off+int64(whole.count), stable)
		switch {
		case err != nil:
			return whole, err
		case r.count == 0:
			return whole, fmt.Errorf("%w: the server took no data", io.ErrShortWrite)
		case whole.stable || r.verifier == whole.verifier:
			whole = receipt{whole.count + r.count, whole.stable && r.stable, r.verifier}
		case restarts == maxSends:
			return whole, errKeepsLosing
		default: // the earlier parts are lost
			whole, restarts, stable = receipt{stable: true}, restarts+1, true
		}
	}
	return whole, nil
}

// startCommit commits the chunks that have been answered, unless that is under way.
func (w *writer) startCommit() {
	if w.committing || w.err != nil || len(w.sent) == w.calls {
		return
	}
	w.committing = true
	go w.commit(slices.DeleteFunc(slices.Clone(w.sent), func(c *chunk) bool { return c.busy }))
}

func (w *writer) commit(answered []*chunk) {
	current, err := w.to.commit(w.ctx)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range answered {
		switch {
		case err != nil || w.err != nil || c.verifier == current:
			w.release(c)
		case c.sends == maxSends:
			err = errKeepsLosing
			w.release(c)
		default:
			w.markBusy(c)
			go w.send(c, true)
		}
	}
	w.dropReleased()
	w.committing = false
	w.ended(err)
}

// sync returns when all that was written before it is stable, or on a failure.
func (w *writer) sync(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.filling == nil && len(w.sent) == 0 || w.err != nil {
		return w.err
	}
	if w.filling != nil {
		// A chunk that is alone goes out stable, which saves the COMMIT.
		alone := len(w.sent) == 0
		if c := w.takeFilling(); alone && ctx.Done() == w.ctx.Done() {
			w.mu.Unlock()
			w.send(c, true)
			w.mu.Lock()
		} else {
			go w.send(c, alone)
		}
	}
	for pending := slices.Clone(w.sent); w.err == nil; {
		if pending = slices.DeleteFunc(pending, func(c *chunk) bool { return c.buf == nil }); len(pending) == 0 {
			break
		}
		if !slices.ContainsFunc(pending, func(c *chunk) bool { return c.busy }) {
			w.startCommit()
		}
		if err := w.wait(ctx); err != nil {
			return err
		}
	}
	return w.err
}

// close syncs, and returns when no call is left in flight.
func (w *writer) close() error {
	w.mu.Lock()
	w.closed = true
	if w.lag != nil {
		w.lag.Stop()
	}
	w.mu.Unlock()
	err := w.sync(w.ctx)

	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended(err)
	for w.calls > 0 || w.committing {
		_ = w.wait(context.Background()) // the calls end with w.ctx
	}
	for _, c := range w.sent {
		w.release(c)
	}
	if w.filling != nil {
		w.release(w.filling)
	}
	w.filling, w.sent = nil, nil
	return err
}
