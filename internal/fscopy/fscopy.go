// Package fscopy copies files and directories between this machine and NFS
// servers, with the conventions of cp.
//
// A file is written under a temporary name and renamed when it is complete. Each
// directory that is written is opened as a root, so that no name or symbolic link
// from the source leads out of it.
package fscopy

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/oncrpc/oncrpc/rpc"
)

const (
	// How many of each are copied at once. Small files wait for the server most of
	// the time, while a large one keeps it busy alone.
	maxFiles, maxLargeFiles, maxDirs = 32, 2, 16
	largeFile                        = 4 << 20

	// maxDepth ends a copy from a server whose directories never do.
	maxDepth = 1000
)

// A Place is a source or a destination, as a user names it.
type Place struct {
	tree    tree
	path    string // in tree
	label   string // for messages
	base    string // the name of its copy in a directory; "." stands for its contents
	dirOnly bool   // it ends in a slash
	err     error  // why it cannot be reached
}

// Unreadable returns a source whose copy fails with err, while the others go on.
func Unreadable(err error) Place { return Place{err: err} }

// A Copier carries out one copy. Its fields match the flags of cp.
type Copier struct {
	Recursive   bool // -r: copy directories, and symbolic links as such
	Preserve    bool // -p: keep modes, modification times and, if allowed, owners
	Force       bool // -f: replace files that may not be written
	NoClobber   bool // -n: replace nothing
	NoTargetDir bool // -T: the destination is the copy, even if it is a directory

	// Copied and Failed, if set, are told of each file, one at a time.
	Copied func(from, to string)
	Failed func(error)

	// Bytes and Files count what has been copied so far.
	Bytes, Files atomic.Int64

	ctx                context.Context
	halt               context.CancelFunc
	files, large, dirs chan struct{}

	mu  sync.Mutex
	err error
}

// Copy copies one source to dst, or any number into it if it is a directory. It
// goes on after a failure, unless a server has stopped answering, and returns the
// first error. All errors go to c.Failed.
//
// When ctx ends, Copy removes its unfinished files and returns. So the file system
// of dst must outlast ctx.
func (c *Copier) Copy(ctx context.Context, sources []Place, dst Place) error {
	c.ctx, c.halt = context.WithCancel(ctx)
	defer c.halt()
	c.files, c.large, c.dirs = make(chan struct{}, maxFiles), make(chan struct{}, maxLargeFiles), make(chan struct{}, maxDirs)

	info, err := dst.tree.Stat(dst.path)
	switch {
	case err == nil && info.IsDir():
		c.fail(c.copyInto(sources, dst))
	case err == nil && (len(sources) > 1 || dst.dirOnly):
		c.fail(failure("copy to", dst.label, syscall.ENOTDIR))
	case err == nil || errors.Is(err, fs.ErrNotExist) && len(sources) == 1:
		c.fail(c.copyAs(sources[0], dst, info))
	default:
		c.fail(failure("copy to", dst.label, err))
	}
	if c.err == nil {
		return ctx.Err()
	}
	return c.err
}

// stat describes a source. Only a recursive copy keeps its symbolic links.
func (c *Copier) stat(src Place) (fs.FileInfo, error) {
	if src.err != nil {
		return nil, src.err
	}
	stat := src.tree.Stat
	if c.Recursive && !src.dirOnly {
		stat = src.tree.Lstat
	}
	info, err := stat(src.path)
	switch {
	case err != nil:
	case src.dirOnly && !info.IsDir():
		err = syscall.ENOTDIR
	case info.IsDir() && !c.Recursive:
		err = errors.New("is a directory, and -r was not given")
	}
	return info, failure("read", src.label, err)
}

// newJob describes the copy of a source, so far without its destination.
func (c *Copier) newJob(src, dst Place) (*job, error) {
	info, err := c.stat(src)
	if err != nil {
		return nil, err
	}
	o := &origin{same: func(a, b fs.FileInfo) bool { return src.tree.sameFile(a, dst.tree, b) }}
	return &job{origin: o, info: info, src: src.tree, srcName: src.path, from: src.label, to: dst.label}, nil
}

// copyInto copies sources into an existing directory.
func (c *Copier) copyInto(sources []Place, dst Place) error {
	dir, err := dst.tree.openTarget(dst.path)
	if err != nil {
		return failure("copy to", dst.label, err)
	}
	defer dir.Close()
	var jobs sync.WaitGroup
	defer jobs.Wait()
	taken := map[string]bool{}
	for _, src := range sources {
		if c.ctx.Err() != nil {
			break
		}
		j, err := c.newJob(src, dst)
		if err != nil {
			c.fail(err)
			continue
		}
		if j.dst, j.dstName = dir, src.base; c.NoTargetDir {
			j.dstName = "."
		}
		if j.dstName != "." {
			j.to = join(j.to, j.dstName)
		}
		if j.info.IsDir() || taken[j.dstName] {
			jobs.Wait() // directories may merge, and the later source wins
		}
		switch {
		case j.info.IsDir():
			c.fail(c.copyDir(j))
		case taken[j.dstName]:
			c.fail(failure("create", j.to, errors.New("an earlier source has the same name")))
		default:
			c.start(&jobs, j)
		}
		taken[j.dstName] = true
	}
	return nil
}

// copyAs copies src to a path that is no directory. old describes what is there,
// after symbolic links.
func (c *Copier) copyAs(src, dst Place, old fs.FileInfo) error {
	j, err := c.newJob(src, dst)
	if err != nil {
		return err
	}
	path, contents := dst.path, !j.info.IsDir() && !isSymlink(j.info)
	switch link, err := dst.tree.Lstat(path); {
	case dst.dirOnly && !j.info.IsDir():
		return failure("create", dst.label, syscall.ENOTDIR)
	case !contents || err != nil || c.NoClobber:
	case old == nil:
		return failure("create", dst.label, errors.New("is a symbolic link to nothing"))
	case !old.Mode().IsRegular():
		return c.stream(j, func() (io.WriteCloser, error) { return dst.tree.openStream(path) })
	case isSymlink(link): // the user has named it, so it is followed
		if path, err = dst.tree.resolve(path); err != nil {
			return failure("create", dst.label, err)
		}
	}
	var dir string
	dir, j.dstName = dst.tree.split(path)
	if j.dst, err = dst.tree.openTarget(dir); err != nil {
		return failure("create", dst.label, err)
	}
	defer j.dst.Close()
	if j.info.IsDir() {
		return c.copyDir(j)
	}
	return c.copyFile(j)
}

// fail reports an error, if it is one and more than the echo of a halt.
func (c *Copier) fail(err error) {
	if err == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	if IsOutage(err) {
		c.halt()
	}
	if c.err == nil {
		c.err = err
	}
	if c.Failed != nil {
		c.Failed(err)
	}
}

func (c *Copier) copied(j *job) {
	if !j.info.IsDir() {
		c.Files.Add(1)
	}
	if c.Copied != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.Copied(j.from, j.to)
	}
}

// failure names the file of an error as the user knows it.
func failure(op, label string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: label, Err: Cause(err)}
}

// Cause returns an error of a file system without its operation and path.
func Cause(err error) error {
	switch e := err.(type) { //nolint:errorlint // only the outermost
	case *fs.PathError:
		return e.Err
	case *os.LinkError:
		return e.Err
	}
	return err
}

// IsOutage reports whether a call got no answer, so that others would get none.
func IsOutage(err error) bool {
	call, ok := errors.AsType[*rpc.CallError](err)
	return ok && !call.Refused()
}

func join(label, name string) string { return strings.TrimSuffix(label, "/") + "/" + name }

func isSymlink(info fs.FileInfo) bool { return info.Mode().Type() == fs.ModeSymlink }
