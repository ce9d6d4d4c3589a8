package nfs

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
)

const (
	maxSymlinks = 40   // in one path, as on Linux
	maxTarget   = 4096 // bytes in a symbolic link that is followed
)

// A root is the directory where an FS's paths start.
type root struct {
	handle atomic.Pointer[handle]
	find   func(context.Context) (handle, error) // nil if it has no path to be found by
}

func newRoot(h handle, find func(context.Context) (handle, error)) *root {
	r := &root{find: find}
	r.handle.Store(&h)
	return r
}

// retry runs an operation on paths, and once more if it met a stale handle.
func (f *FS) retry(op func() error) error {
	if f.closed.Load() {
		return fs.ErrClosed
	}
	err := op()
	if err != syscall.ESTALE {
		return err
	}
	if f.root.find != nil {
		if h, err := f.root.find(f.ctx); err == nil {
			f.root.handle.Store(&h)
		}
	}
	return op()
}

// A place is where a path leads.
type place struct {
	dir   handle
	name  string // in dir; empty for the root, and if the path ends in "."
	file  *node  // nil if there is none, or if it was not looked up
	slash bool   // the path ends in one, so it must mean a directory
}

// A walkMode says how to treat the parts of a path.
type walkMode struct {
	follow   bool // a symbolic link at the end is followed
	skipLast bool // the last name is not looked up
	makeDirs bool // missing directories on the way are made, with perm
	perm     fs.FileMode
}

var (
	following    = walkMode{follow: true}
	notFollowing = walkMode{}
	toParent     = walkMode{skipLast: true}
)

// splitPath returns the parts of a path, without those that mean nothing.
func splitPath(path string) (parts []string, slash bool, err error) {
	switch {
	case path == "":
		return nil, false, syscall.ENOENT
	case path[0] == '/':
		return nil, false, ErrEscapes
	case strings.Contains(path, "\x00"):
		return nil, false, syscall.EINVAL
	}
	parts = slices.DeleteFunc(strings.Split(path, "/"), func(part string) bool { return part == "" })
	return parts, strings.HasSuffix(path, "/"), nil
}

func isDots(name string) bool { return name == "." || name == ".." }

// walk resolves a path. That its last name does not exist is no error.
func (f *FS) walk(path string, mode walkMode) (*place, error) {
	todo, slash, err := splitPath(path)
	if err != nil {
		return nil, err
	}
	todo = slices.Insert(todo, 0, f.prefix...)
	top := *f.root.handle.Load()
	var trail []place // the directories from below the root to where todo starts
	symlinks, made := 0, false
	for len(todo) > 0 {
		dir := top
		if len(trail) > 0 {
			dir = trail[len(trail)-1].file.handle
		}
		if isDots(todo[0]) {
			switch {
			case todo[0] == ".." && len(trail) == 0:
				return nil, ErrEscapes
			case todo[0] == "..":
				trail = trail[:len(trail)-1]
			case len(todo) == 1 && len(trail) > 0:
				return &place{file: trail[len(trail)-1].file}, nil
			}
			todo = todo[1:]
			continue
		}
		run := todo
		if i := slices.IndexFunc(todo, isDots); i >= 0 {
			run = todo[:i]
		} else if mode.skipLast {
			run = todo[:len(todo)-1]
		}
		if len(run) == 0 {
			return &place{dir, todo[0], nil, slash}, nil
		}

		nodes, err := f.lookup(f.ctx, dir, run)
		for i := range nodes {
			file, name := &nodes[i], todo[0]
			todo, made = todo[1:], false
			switch last := len(todo) == 0; {
			case file.isSymlink() && (!last || mode.follow):
				if symlinks++; symlinks > maxSymlinks {
					return nil, syscall.ELOOP
				}
				parts, endSlash, err := f.splitTarget(file)
				if err != nil {
					return nil, err
				}
				todo, slash = append(parts, todo...), slash || last && endSlash
			case last:
				return &place{dir, name, file, slash}, nil
			case !file.isDir():
				return nil, syscall.ENOTDIR
			default:
				trail, dir = append(trail, place{dir: dir, name: name, file: file}), file.handle
			}
		}
		switch {
		case err == syscall.ENOENT && len(todo) == 1:
			return &place{dir, todo[0], nil, slash}, nil
		case err == syscall.ENOENT && mode.makeDirs && !made:
			if err := f.proto.mkdir(f.ctx, dir, todo[0], mode.perm); err != nil && err != syscall.EEXIST {
				return nil, err
			}
			made = true
		case err != nil:
			return nil, err
		}
	}
	if len(trail) > 0 {
		return &trail[len(trail)-1], nil
	}
	file := &node{handle: top, asOf: f.files.closes.Load()}
	file.Attr, err = f.proto.getattr(f.ctx, top)
	return &place{file: file}, err
}

func (f *FS) splitTarget(link *node) (parts []string, slash bool, err error) {
	target, err := f.proto.readlink(f.ctx, link.handle)
	if err != nil {
		return nil, false, err
	}
	if len(target) > maxTarget {
		return nil, false, syscall.ENAMETOOLONG
	}
	return splitPath(target)
}

// present returns why no file of the kind that the path demands is there.
func (p *place) present() error {
	switch {
	case p.file == nil:
		return syscall.ENOENT
	case p.slash && !p.file.isDir():
		return syscall.ENOTDIR
	}
	return nil
}

// find resolves the path of a file that must exist.
func (f *FS) find(path string, mode walkMode) (*place, error) {
	p, err := f.walk(path, mode)
	if err != nil {
		return nil, err
	}
	return p, p.present()
}

// at runs op on an existing file.
func (f *FS) at(path string, mode walkMode, op func(*place) error) error {
	return f.retry(func() error {
		p, err := f.find(path, mode)
		if err != nil {
			return err
		}
		return op(p)
	})
}

func (f *FS) directory(path string) (dir handle, err error) {
	err = f.at(path, following, func(p *place) error {
		if dir = p.file.handle; !p.file.isDir() {
			return syscall.ENOTDIR
		}
		return nil
	})
	return dir, err
}
