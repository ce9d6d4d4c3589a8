package nfs

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"iter"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// An FS is a directory on an NFS server. It is safe for concurrent use.
//
// Names use slashes on every system. The methods of the [io/fs] interfaces, and
// Entries, take the names that [fs.ValidPath] allows, but in any encoding. The
// others also take names such as "./a//b/../c", as [os.Root] does. Symbolic links
// are followed while they stay within the FS, and absolute ones never.
type FS struct {
	*session
	ctx    context.Context
	root   *root
	prefix []string // from Sub
	owner  bool     // of the session
}

var _ interface {
	fs.StatFS
	fs.ReadDirFS
	fs.ReadFileFS
	fs.ReadLinkFS
	fs.SubFS
} = (*FS)(nil)

// WithContext returns a view of f whose calls end when ctx does, as do those of
// the files that it opens. Closing either closes both.
func (f *FS) WithContext(ctx context.Context) *FS {
	view := *f
	view.ctx = ctx
	return &view
}

// Close syncs the files that are still open, unmounts and disconnects. On an FS
// from [FS.OpenRoot] or [FS.Sub], it does nothing.
func (f *FS) Close() error {
	if !f.owner || f.closed.Swap(true) {
		return nil
	}
	err := f.files.syncAll(f.ctx)
	return cmp.Or(err, f.proto.close())
}

// OpenRoot returns the FS of a directory, which nothing can lead out of. It stays
// with that directory if it is moved, and saves looking up the way there for each
// file. It works until f is closed.
func (f *FS) OpenRoot(name string) (*FS, error) {
	dir, err := f.directory(name)
	if err != nil {
		return nil, pathError("open", name, err)
	}
	return &FS{session: f.session, ctx: f.ctx, root: newRoot(dir, nil)}, nil
}

// Sub returns an *FS that puts dir before every name. As with [fs.Sub], dir need
// not exist and is no boundary: see [FS.OpenRoot].
func (f *FS) Sub(dir string) (fs.FS, error) {
	if err := checkName("sub", dir); err != nil {
		return nil, err
	}
	return &FS{session: f.session, ctx: f.ctx, root: f.root, prefix: slices.Concat(f.prefix, strings.Split(dir, "/"))}, nil
}

func checkName(op, name string) error {
	if !fs.ValidPath(strings.ToValidUTF8(name, "_")) || strings.Contains(name, "\x00") {
		return pathError(op, name, fs.ErrInvalid)
	}
	return nil
}

// Open opens a file or directory for reading. The result is a [*File].
func (f *FS) Open(name string) (fs.File, error) {
	if err := checkName("open", name); err != nil {
		return nil, err
	}
	file, err := f.OpenFile(name, os.O_RDONLY, 0)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stat describes a file. The result's Sys method returns an [*Attr].
func (f *FS) Stat(name string) (fs.FileInfo, error) { return f.stat("stat", name, following) }

// Lstat is like [FS.Stat], but describes a symbolic link itself.
func (f *FS) Lstat(name string) (fs.FileInfo, error) { return f.stat("lstat", name, notFollowing) }

func (f *FS) stat(op, name string, mode walkMode) (info fs.FileInfo, err error) {
	if err := checkName(op, name); err != nil {
		return nil, err
	}
	err = f.at(name, mode, func(p *place) error {
		err := f.refresh(f.ctx, p.file)
		if err == nil {
			info = &entry{name: path.Base(name), node: *p.file}
		}
		return err
	})
	return info, pathError(op, name, err)
}

// ReadLink returns the target of a symbolic link.
func (f *FS) ReadLink(name string) (target string, err error) {
	if err := checkName("readlink", name); err != nil {
		return "", err
	}
	err = f.at(name, notFollowing, func(p *place) (err error) {
		if !p.file.isSymlink() {
			return syscall.EINVAL
		}
		target, err = f.proto.readlink(f.ctx, p.file.handle)
		return err
	})
	return target, pathError("readlink", name, err)
}

// firstAllocation is the most that ReadFile allocates on the server's word alone.
const firstAllocation = 16 << 20

// ReadFile returns the contents of a file.
func (f *FS) ReadFile(name string) (data []byte, err error) {
	if err := checkName("open", name); err != nil {
		return nil, err
	}
	op := "open"
	err = f.at(name, following, func(p *place) (err error) {
		file, err := f.admit(p.file, use{read: true, brief: true})
		if err != nil {
			return err
		}
		if op = "read"; p.file.isDir() {
			return syscall.EISDIR
		}
		data, err = f.readAll(file)
		return err
	})
	return data, pathError(op, name, err)
}

func (f *FS) readAll(file *opened) (data []byte, err error) {
	if err := f.refresh(f.ctx, &file.node); err != nil {
		return nil, err
	}
	for {
		// One spare byte lets the server report the end with the last data.
		have := int64(len(data))
		size := min(file.Size, max(firstAllocation, 16*have)) + 1
		if size <= have {
			size = 2*have + 512
		}
		if size > math.MaxInt {
			return nil, syscall.EFBIG
		}
		grown := make([]byte, size)
		copy(grown, data)
		n, eof, err := f.readAt(f.ctx, file, grown[have:], have)
		if data = grown[:int(have)+n]; eof || err != nil {
			return data, err
		}
	}
}

// ReadDir returns a directory's entries, sorted by name. Their Info methods need
// no further call.
func (f *FS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries := []fs.DirEntry{}
	var failure error
	for e, err := range f.Entries(name) {
		if failure = err; err == nil {
			entries = append(entries, e)
		}
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.(*entry).name, b.(*entry).name) })
	return entries, failure
}

// Entries yields a directory's entries as they arrive, in the server's order and
// without "." and "..". An error ends the sequence. The loop may remove entries.
func (f *FS) Entries(name string) iter.Seq2[fs.DirEntry, error] {
	return func(yield func(fs.DirEntry, error) bool) {
		if err := checkName("readdir", name); err != nil {
			yield(nil, err)
			return
		}
		var list *listing
		var entries []entry
		err := f.at(name, following, func(p *place) (err error) {
			if !p.file.isDir() {
				return syscall.ENOTDIR
			}
			list = f.list(f.ctx, p.file.handle)
			entries, err = list.take(math.MaxInt)
			return err
		})
		if list != nil {
			defer list.close()
		}
		for ; err == nil; entries, err = list.take(math.MaxInt) {
			for i := range entries {
				if !yield(&entries[i], nil) {
					return
				}
			}
		}
		if err != io.EOF {
			yield(nil, pathError("readdir", name, err))
		}
	}
}

// Space returns the size and free space of the file system that holds a file.
func (f *FS) Space(name string) (space Space, err error) {
	err = f.at(name, following, func(p *place) (err error) {
		space, err = f.proto.space(f.ctx, p.file.handle)
		return err
	})
	return space, pathError("statfs", name, err)
}
