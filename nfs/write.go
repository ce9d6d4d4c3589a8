package nfs

import (
	"errors"
	"io"
	"math"
	"os"
	"syscall"

	"github.com/oncrpc/oncrpc/internal/bufpool"
)

var errWriteAtAppend = errors.New("WriteAt on a file opened with O_APPEND")

// Write writes at the file's offset, or with O_APPEND at its end. Small writes are
// gathered, for a second at most.
func (f *File) Write(p []byte) (int, error) { return f.write(p, nil) }

// WriteString is like [File.Write].
func (f *File) WriteString(s string) (int, error) { return f.Write([]byte(s)) }

// write takes over buf, which holds p, unless it is nil.
func (f *File) write(p []byte, buf *bufpool.Buffer) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.writable(); err != nil || len(p) == 0 {
		return 0, f.fail("write", err)
	}
	if f.appends() {
		f.inode.appending.Lock()
		defer f.inode.appending.Unlock()
		if err := f.seekToEnd(); err != nil {
			return 0, f.fail("write", err)
		}
	}
	n, err := f.writeAt(p, buf, f.offset)
	f.offset += int64(n)
	f.appended.end, f.appended.changes = f.offset, f.inode.changes.Load()
	return n, f.fail("write", err)
}

// seekToEnd asks the server, unless this File's own last write is still on its way.
func (f *File) seekToEnd() error {
	if f.appended.changes == f.inode.changes.Load() && f.writer.holds(0, math.MaxInt64) {
		f.offset = f.appended.end
		return nil
	}
	attr, err := f.currentAttr()
	if err == nil {
		f.offset = attr.Size
	}
	return err
}

// WriteAt writes at an offset, and leaves the file's own alone.
func (f *File) WriteAt(p []byte, off int64) (int, error) {
	switch {
	case f.appends():
		return 0, f.fail("writeat", errWriteAtAppend)
	case off < 0:
		return 0, f.fail("writeat", errNegativeOffset)
	}
	if err := f.writable(); err != nil || len(p) == 0 {
		return 0, f.fail("write", err)
	}
	n, err := f.writeAt(p, nil, off)
	return n, f.fail("write", err)
}

func (f *File) writable() error {
	err := f.usable()
	if err == nil && f.writer == nil {
		return syscall.EBADF
	}
	return err
}

func (f *File) writeAt(p []byte, buf *bufpool.Buffer, off int64) (int, error) {
	if int64(len(p)) > math.MaxInt64-off {
		return 0, syscall.EINVAL
	}
	for _, other := range f.inode.allWriters() {
		if other != f.writer && other.holds(off, off+int64(len(p))) {
			_ = other.sync(f.ctx) // its failure is for its own File to report
		}
	}
	defer f.inode.changes.Add(1)
	n, err := f.writer.write(p, buf, off)
	if err == nil && f.hasFlag(os.O_SYNC) {
		if err = f.writer.sync(f.ctx); err != nil {
			n = 0
		}
	}
	return n, err
}

// ReadFrom writes all of r to the file, reading large pieces straight into the
// buffers that are sent. [io.Copy] uses it.
func (f *File) ReadFrom(r io.Reader) (total int64, err error) {
	if err := f.writable(); err != nil {
		return 0, f.fail("write", err)
	}
	size := min(firstRead, f.s.writeSize)
	for {
		buf := bufpool.Get(size)
		n, readErr := r.Read(buf.Bytes[:size])
		if n == size {
			size = f.s.writeSize
		}
		if n == f.s.writeSize {
			n, err = f.write(buf.Bytes[:n], buf)
		} else {
			n, err = f.write(buf.Bytes[:n], nil)
			buf.Release()
		}
		if total += int64(n); err != nil || readErr == io.EOF {
			return total, err
		}
		if readErr != nil {
			return total, readErr
		}
	}
}
