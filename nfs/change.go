package nfs

import (
	"io/fs"
	"math"
	"strings"
	"syscall"
	"time"
)

// Mkdir makes a directory with the permissions perm, less the umask.
func (f *FS) Mkdir(name string, perm fs.FileMode) error {
	return pathError("mkdir", name, f.atVacant(name, true, func(p *place) error {
		return f.proto.mkdir(f.ctx, p.dir, p.name, perm&^f.umask)
	}))
}

// atVacant runs op at a name that does not exist, and that is for a directory or not.
func (f *FS) atVacant(name string, dir bool, op func(*place) error) error {
	return f.retry(func() error {
		p, err := f.vacant(name, dir)
		if err != nil {
			return err
		}
		return op(p)
	})
}

func (f *FS) vacant(name string, dir bool) (*place, error) {
	p, err := f.walk(name, notFollowing)
	switch {
	case err != nil:
		return nil, err
	case p.file != nil:
		return nil, syscall.EEXIST
	case p.slash && !dir:
		return nil, syscall.ENOENT
	}
	return p, nil
}

// MkdirAll makes a directory and any missing ones above it. One that exists is
// no error.
func (f *FS) MkdirAll(name string, perm fs.FileMode) error {
	perm &^= f.umask
	return pathError("mkdir", name, f.retry(func() error {
		p, err := f.walk(name, walkMode{makeDirs: true, perm: perm})
		switch {
		case err != nil:
			return err
		case p.file == nil:
			if err := f.proto.mkdir(f.ctx, p.dir, p.name, perm); err != syscall.EEXIST {
				return err
			}
		case p.file.isDir():
			return nil
		case !p.file.isSymlink():
			return syscall.EEXIST
		}
		if _, err = f.directory(name); err == syscall.ENOENT {
			return syscall.EEXIST // a link to nothing
		}
		return err
	}))
}

// Symlink makes newname a symbolic link to oldname, which may be any text.
func (f *FS) Symlink(oldname, newname string) error {
	return linkError("symlink", oldname, newname, f.atVacant(newname, false, func(p *place) error {
		switch {
		case oldname == "":
			return syscall.ENOENT
		case strings.Contains(oldname, "\x00"):
			return syscall.EINVAL
		}
		return f.proto.symlink(f.ctx, p.dir, p.name, oldname)
	}))
}

// Link makes newname a hard link to oldname, which is not followed if it is a
// symbolic link.
func (f *FS) Link(oldname, newname string) error {
	return linkError("link", oldname, newname, f.retry(func() error {
		from, err := f.walk(oldname, notFollowing)
		if err != nil {
			return err
		}
		to, err := f.vacant(newname, false)
		switch absent := from.present(); {
		case absent != nil && (err == nil || err == syscall.EEXIST):
			return absent
		case err != nil:
			return err
		case from.file.isDir():
			return syscall.EPERM
		}
		return f.proto.link(f.ctx, from.file, to.dir, to.name)
	}))
}

// Rename moves a file or directory. It replaces a file at newname in one step, but
// like [os.Rename] it never replaces a directory.
func (f *FS) Rename(oldname, newname string) error {
	return linkError("rename", oldname, newname, f.retry(func() error {
		from, err := f.walk(oldname, notFollowing)
		if err != nil {
			return err
		}
		// The server itself refuses to put a file in place of a directory.
		isDir := from.file != nil && from.file.isDir()
		to, err := f.walk(newname, walkMode{skipLast: !isDir})
		if err != nil {
			return err
		}
		switch err := from.present(); {
		case err != nil:
			return err
		case to.slash && !isDir:
			return syscall.ENOTDIR
		case to.file != nil && to.file.isDir() && (to.name == "" || to.name == from.name || !to.file.same(from.file)):
			return syscall.EEXIST
		case from.name == "":
			return syscall.EBUSY
		}
		// Other clients must not find less under the new name than has been written.
		if err := f.files.settle(f.ctx, from.file.id()); err != nil {
			return err
		}
		f.listings.finish(from.dir)
		err = f.proto.rename(f.ctx, from, to)
		switch {
		case err == syscall.EISDIR || err == syscall.ENOTEMPTY:
			return syscall.EEXIST
		case err == syscall.EEXIST && to.file != nil && !to.file.isDir():
			return syscall.ENOTDIR // NFSv4 has one code for all that is in the way
		}
		return err
	}))
}

// Chmod sets a file's permissions, and its setuid, setgid and sticky bits.
func (f *FS) Chmod(name string, mode fs.FileMode) error {
	return f.setattr("chmod", name, following, change{mode: &mode})
}

// Chown sets a file's owner and group. A value of -1 leaves that one as it is.
func (f *FS) Chown(name string, uid, gid int) error {
	return f.chown("chown", name, following, uid, gid)
}

// Lchown is like [FS.Chown], but changes a symbolic link itself.
func (f *FS) Lchown(name string, uid, gid int) error {
	return f.chown("lchown", name, notFollowing, uid, gid)
}

func (f *FS) chown(op, name string, mode walkMode, uid, gid int) error {
	c, err := newOwner(uid, gid)
	if err != nil {
		return pathError(op, name, err)
	}
	return f.setattr(op, name, mode, c)
}

func newOwner(uid, gid int) (c change, err error) {
	id := func(n int) *uint32 {
		if int64(n) > math.MaxUint32 || int64(n) < math.MinInt32 {
			err = syscall.EINVAL
		}
		if uint32(n) == math.MaxUint32 {
			return nil
		}
		return new(uint32(n))
	}
	c.uid, c.gid = id(uid), id(gid)
	return c, err
}

// Chtimes sets a file's access and modification times. A zero time leaves that
// one as it is.
func (f *FS) Chtimes(name string, atime, mtime time.Time) error {
	return f.setattr("chtimes", name, following, change{atime: atime, mtime: mtime})
}

func (f *FS) setattr(op, name string, mode walkMode, c change) error {
	return pathError(op, name, f.at(name, mode, func(p *place) error { return f.apply(f.ctx, p.file, nil, c) }))
}

// Truncate sets a file's size.
func (f *FS) Truncate(name string, size int64) error {
	return pathError("truncate", name, f.at(name, following, func(p *place) error {
		if _, err := f.admit(p.file, use{write: true, brief: true}); err != nil {
			return err
		}
		return f.apply(f.ctx, p.file, nil, change{size: &size})
	}))
}
