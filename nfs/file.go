package nfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"sync"
	"sync/atomic"
	"syscall"
)

// A File is an open file or directory. It is safe for concurrent use, and its
// calls end with the context of the [FS] that opened it.
//
// A File stays with the file that it was opened on. If that is removed or
// replaced, its calls fail with [syscall.ESTALE], unless an NFSv4 server keeps it.
//
// Writes return before the server has answered, so check the error of
// [File.Close] or [File.Sync]. After one write has failed, all later ones do.
type File struct {
	s        *session
	name     string
	file     *opened // as it was when opened
	inode    *inode
	flag     int
	readable bool
	writer   *writer // nil unless the file is open for writing

	opener context.Context // of the FS
	ctx    context.Context // for all but writes, which Close must let finish
	cancel context.CancelFunc
	closed atomic.Bool

	mu       sync.Mutex
	offset   int64
	ahead    readAhead
	listing  *listing
	appended struct { // the last write with O_APPEND
		end     int64
		changes uint64
	}
}

var _ interface {
	fs.ReadDirFile
	io.ReadWriteSeeker
	io.ReaderAt
	io.WriterAt
	io.ReaderFrom
	io.WriterTo
	io.StringWriter
} = (*File)(nil)

var errNegativeOffset = errors.New("negative offset")

func (f *FS) newFile(name string, n *opened, flag int) *File {
	read, write := accessMode(flag)
	file := &File{s: f.session, name: name, file: n, flag: flag, readable: read, opener: f.ctx}
	file.ctx, file.cancel = context.WithCancel(f.ctx)
	if write {
		file.writer = &writer{s: f.session, ctx: f.ctx, name: name, to: n.stream}
	}
	file.inode = f.files.open(n.id(), file.writer)
	file.ahead = readAhead{s: f.session, file: n, size: n.Size}
	return file
}

// Name returns the name that the file was opened with.
func (f *File) Name() string { return f.name }

func (f *File) usable() error {
	if f.closed.Load() || f.s.closed.Load() {
		return fs.ErrClosed
	}
	return f.ctx.Err()
}

// fail describes an error, which may only be the effect of a concurrent Close.
func (f *File) fail(op string, err error) error {
	if f.closed.Load() && errors.Is(err, context.Canceled) {
		err = fs.ErrClosed
	}
	return pathError(op, f.name, err)
}

// settle makes the server's copy of the file show all that has been written.
func (f *File) settle() error {
	if err := f.usable(); err != nil {
		return err
	}
	if f.writer != nil {
		if err := f.writer.sync(f.ctx); err != nil {
			return err
		}
	}
	return f.inode.settle(f.ctx)
}

func (f *File) currentAttr() (Attr, error) {
	if err := f.settle(); err != nil {
		return Attr{}, err
	}
	return f.s.proto.getattr(f.ctx, f.file.handle)
}

// Stat describes the file as it is now.
func (f *File) Stat() (fs.FileInfo, error) {
	attr, err := f.currentAttr()
	if err != nil {
		return nil, f.fail("stat", err)
	}
	return &entry{name: path.Base(f.name), node: node{Attr: attr}}, nil
}

// Seek sets the offset of the next Read or Write. A directory can only be rewound.
func (f *File) Seek(offset int64, whence int) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.usable()
	switch {
	case err != nil:
	case f.file.isDir() && (offset != 0 || whence != io.SeekStart):
		err = syscall.EISDIR
	case whence == io.SeekCurrent:
		offset += f.offset
	case whence == io.SeekEnd:
		var attr Attr
		attr, err = f.currentAttr()
		offset += attr.Size
	case whence != io.SeekStart:
		err = syscall.EINVAL
	}
	if err == nil && offset < 0 {
		err = syscall.EINVAL
	}
	if err != nil {
		return 0, f.fail("seek", err)
	}
	f.offset = offset
	f.endListing()
	return offset, nil
}

func (f *File) endListing() {
	if f.listing != nil {
		f.listing.close()
		f.listing = nil
	}
}

// ReadDir returns a directory's next entries in the server's order, as
// [fs.ReadDirFile] describes: up to n, or all that are left if n is not positive.
func (f *File) ReadDir(n int) ([]fs.DirEntry, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.usable(); err != nil {
		return nil, f.fail("readdir", err)
	}
	if !f.file.isDir() {
		return nil, f.fail("readdir", syscall.ENOTDIR)
	}
	if f.listing == nil {
		f.listing = f.s.list(f.ctx, f.file.handle)
	}
	all := n <= 0
	if all {
		n = math.MaxInt
	}
	list := []fs.DirEntry{}
	for len(list) < n {
		entries, err := f.listing.take(n - len(list))
		if err == io.EOF && (all || len(list) > 0) {
			break
		}
		if err != nil {
			return list, f.fail("readdir", err)
		}
		for i := range entries {
			list = append(list, &entries[i])
		}
	}
	return list, nil
}

// Truncate sets the file's size, and leaves its offset alone.
func (f *File) Truncate(size int64) error {
	if f.writer == nil && f.usable() == nil {
		return f.fail("truncate", syscall.EINVAL)
	}
	return f.setattr("truncate", change{size: &size})
}

// Chmod is like [FS.Chmod].
func (f *File) Chmod(mode fs.FileMode) error { return f.setattr("chmod", change{mode: &mode}) }

// Chown is like [FS.Chown].
func (f *File) Chown(uid, gid int) error {
	c, err := newOwner(uid, gid)
	if err != nil {
		return f.fail("chown", err)
	}
	return f.setattr("chown", c)
}

func (f *File) setattr(op string, c change) error {
	if err := f.settle(); err != nil {
		return f.fail(op, err)
	}
	return f.fail(op, f.s.apply(f.ctx, &f.file.node, f.file.stream, c))
}

// Sync returns once all that has been written is on the server's stable storage.
func (f *File) Sync() error { return f.fail("sync", f.settle()) }

// Close is like [File.Sync] for what has been written through f, and frees the
// file whatever it returns.
func (f *File) Close() (err error) {
	if f.closed.Swap(true) {
		return pathError("close", f.name, fs.ErrClosed)
	}
	f.cancel()
	if f.writer != nil {
		err = f.writer.close()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ahead.reset()
	f.endListing()
	f.s.files.close(f.file.id(), f.writer)
	f.file.close(f.opener)
	return pathError("close", f.name, err)
}

func (f *File) hasFlag(flag int) bool { return f.flag&flag == flag }
func (f *File) appends() bool         { return f.hasFlag(os.O_APPEND) }
