package nfs

import (
	"context"
	"fmt"
	"io"
	"math"
	"syscall"

	"github.com/oncrpc/oncrpc/internal/bufpool"
)

const (
	firstRead   = 64 << 10 // bytes asked for after opening or seeking
	readWindow  = 8 << 20  // bytes in flight, or read and not yet taken
	maxInFlight = 64       // calls in one file's window
)

// readFull fills p with as many calls as the server makes it take. Unless it
// fails or reaches the end of the file, n is len(p).
func (s *session) readFull(ctx context.Context, file *opened, p []byte, off int64) (n int, eof bool, err error) {
	for n < len(p) && !eof && err == nil {
		var got int
		got, eof, err = file.read(ctx, p[n:], off+int64(n))
		if n += got; got == 0 && !eof && err == nil {
			// Some servers never set the flag.
			var attr Attr
			attr, err = s.proto.getattr(ctx, file.handle)
			if eof = err == nil && attr.Size <= off+int64(n); !eof && err == nil {
				err = fmt.Errorf("%w: the server sent no data from within the file", io.ErrNoProgress)
			}
		}
	}
	return n, eof, err
}

// readAt is readFull for any size. Its calls overlap, and land straight in p.
func (s *session) readAt(ctx context.Context, file *opened, p []byte, off int64) (n int, eof bool, err error) {
	if room := math.MaxInt64 - off; int64(len(p)) > room {
		return 0, false, syscall.EINVAL
	}
	if len(p) <= s.readSize {
		return s.readFull(ctx, file, p, off)
	}
	type result struct {
		n   int
		eof bool
		err error
	}
	parts := make([]result, (len(p)-1)/s.readSize+1)
	parallel(len(parts), min(readWindow/s.readSize, maxInFlight), func(i int) bool {
		r, rest := &parts[i], p[i*s.readSize:]
		r.n, r.eof, r.err = s.readFull(ctx, file, rest[:min(len(rest), s.readSize)], off+int64(i*s.readSize))
		return !r.eof && r.err == nil
	})
	for _, r := range parts {
		if n += r.n; r.eof || r.err != nil {
			return n, r.eof, r.err
		}
	}
	return n, false, nil
}

// A block is a part of a file that has been asked for ahead of its reader.
type block struct {
	buf  *bufpool.Buffer
	done chan struct{} // closed once the rest is set
	data []byte        // what is left to take
	eof  bool
	err  error
}

// readAhead keeps calls in flight for a sequential reader. Its window starts small
// and grows with what has been taken, so that random reads waste little.
type readAhead struct {
	s    *session
	file *opened
	size int64 // of the file, as far as is known

	queue      []*block
	start, end int64  // the range of the file that is queued
	streak     int64  // bytes taken since the last jump
	changes    uint64 // of the inode, when the queue was begun
	atEOF      bool   // the server has just said that the file ends at start
}

// seek prepares for reading at off, in a file that has had so many changes.
func (r *readAhead) seek(off int64, changes uint64) {
	if off != r.start || changes != r.changes {
		r.reset()
		r.start, r.end, r.streak, r.changes = off, off, 0, changes
	}
}

// reset drops the queue. Calls in flight still write to their buffers, so those
// are left to the garbage collector.
func (r *readAhead) reset() {
	for _, b := range r.queue {
		r.s.unread.Add(-int64(len(b.buf.Bytes)))
		select {
		case <-b.done:
			b.buf.Release()
		default:
		}
	}
	r.queue, r.end, r.atEOF = nil, r.start, false
}

// fill tops the queue up for a reader that is sure to want so many bytes.
func (r *readAhead) fill(ctx context.Context, want int64) {
	window := min(max(want, 4*r.streak, firstRead), readWindow)
	size := min(window, int64(r.s.readSize))
	r.size = max(r.size, r.start)
	for len(r.queue) == 0 || r.end < r.size && r.end-r.start+size <= window && len(r.queue) < maxInFlight && !r.s.unread.spent() {
		n := min(size, math.MaxInt64-r.end)
		if left := r.size - r.end; left > 0 || r.streak < firstRead {
			n = min(n, max(left, 4<<10))
		}
		b, off := &block{buf: bufpool.Get(int(n)), done: make(chan struct{})}, r.end
		r.s.unread.Add(int64(len(b.buf.Bytes)))
		r.queue, r.end = append(r.queue, b), off+n
		load := func() {
			var got int
			got, b.eof, b.err = r.s.readFull(ctx, r.file, b.buf.Bytes[:n], off)
			b.data, b.eof = b.buf.Bytes[:got], b.eof || n == 0
			close(b.done)
		}
		if len(r.queue) == 1 && (r.end >= r.size || n == window) {
			load()
			if !b.eof && r.end >= r.size {
				r.size = math.MaxInt64 // it has grown
			}
			return
		}
		go load()
	}
}

// front returns the first block that has data left, or an error such as io.EOF.
func (r *readAhead) front(ctx context.Context, want int64) (*block, error) {
	for !r.atEOF {
		r.fill(ctx, want)
		b := r.queue[0]
		if <-b.done; len(b.data) > 0 {
			return b, nil
		}
		if err := b.err; err != nil {
			r.reset()
			return nil, err
		}
		r.pop().Release()
	}
	r.atEOF = false // the next reader asks again, in case the file has grown
	return nil, io.EOF
}

func (r *readAhead) consume(b *block, n int) {
	b.data = b.data[n:]
	r.start, r.streak = r.start+int64(n), r.streak+int64(n)
}

// pop removes the first block, which is used up, and hands over its buffer.
func (r *readAhead) pop() *bufpool.Buffer {
	b := r.queue[0]
	r.queue = r.queue[1:]
	r.s.unread.Add(-int64(len(b.buf.Bytes)))
	if b.eof || b.err != nil {
		r.reset()
	}
	if b.eof {
		r.atEOF, r.size = true, r.start
	}
	return b.buf
}

func (f *File) beforeRead() error {
	switch err := f.settle(); {
	case err != nil:
		return err
	case f.file.isDir():
		return syscall.EISDIR
	case !f.readable:
		return syscall.EBADF
	}
	return nil
}

// Read reads from the file's offset. While reads follow each other, it asks the
// server for what comes next before it is needed.
func (f *File) Read(p []byte) (n int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.beforeRead(); err != nil || len(p) == 0 {
		return 0, f.fail("read", err)
	}
	r := &f.ahead
	r.seek(f.offset, f.inode.changes.Load())
	if len(p) >= readWindow && len(r.queue) == 0 && !r.atEOF {
		var eof bool
		if n, eof, err = f.s.readAt(f.ctx, f.file, p, f.offset); eof && n == 0 {
			err = io.EOF
		}
		f.offset += int64(n)
		return n, f.fail("read", err)
	}
	for n < len(p) {
		var b *block
		if b, err = r.front(f.ctx, int64(len(p)-n)); err != nil {
			break
		}
		taken := copy(p[n:], b.data)
		r.consume(b, taken)
		n += taken
	}
	f.offset += int64(n)
	if n > 0 && err == io.EOF {
		r.atEOF, err = true, nil
	}
	return n, f.fail("read", err)
}

// ReadAt fills p from an offset, or returns why it could not. It reads nothing
// ahead, and calls of it run side by side.
func (f *File) ReadAt(p []byte, off int64) (int, error) {
	if off < 0 {
		return 0, f.fail("readat", errNegativeOffset)
	}
	if err := f.beforeRead(); err != nil {
		return 0, f.fail("read", err)
	}
	n, _, err := f.s.readAt(f.ctx, f.file, p, off)
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, f.fail("read", err)
}

// WriteTo writes the rest of the file to w, with no copy in between. [io.Copy]
// uses it.
func (f *File) WriteTo(w io.Writer) (total int64, err error) {
	for {
		data, buf, err := f.takeBlock()
		if err == io.EOF {
			return total, nil
		} else if err != nil {
			return total, f.fail("read", err)
		}
		n, err := w.Write(data)
		buf.Release()
		if total += int64(n); n < len(data) {
			f.mu.Lock()
			f.offset -= int64(len(data) - n)
			f.mu.Unlock()
			if err == nil {
				err = io.ErrShortWrite
			}
		}
		if err != nil {
			return total, err
		}
	}
}

// takeBlock reads the next data, and hands over the buffer that holds it.
func (f *File) takeBlock() ([]byte, *bufpool.Buffer, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.beforeRead(); err != nil {
		return nil, nil, err
	}
	f.ahead.seek(f.offset, f.inode.changes.Load())
	b, err := f.ahead.front(f.ctx, readWindow)
	if err != nil {
		return nil, nil, err
	}
	data := b.data
	f.ahead.consume(b, len(data))
	f.offset += int64(len(data))
	return data, f.ahead.pop(), nil
}
