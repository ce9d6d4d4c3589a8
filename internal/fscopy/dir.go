package fscopy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
)

// A job is the copy of one file, link or directory.
type job struct {
	*origin
	info             fs.FileInfo // of the source
	src              source
	dst              target
	srcName, dstName string
	from, to         string // for messages
	depth            int
	vacant           bool // dst has just been made, so dstName is not in it
}

// An origin is what the jobs beneath one source share.
type origin struct {
	same func(src, dst fs.FileInfo) bool
	top  fs.FileInfo // the copy of the source, if that is a directory
}

// start runs a job, in the background if there is room. Files wait for room.
// Directories hold theirs while they wait for their contents, so they must not.
func (c *Copier) start(jobs *sync.WaitGroup, j *job) {
	room, work := c.files, c.copyFile
	if j.info.IsDir() {
		select {
		case c.dirs <- struct{}{}:
			room, work = c.dirs, c.copyDir
		default:
			c.fail(c.copyDir(j))
			return
		}
	} else {
		if j.info.Size() >= largeFile {
			room = c.large
		}
		room <- struct{}{}
	}
	jobs.Go(func() {
		defer func() { <-room }()
		if c.ctx.Err() == nil {
			c.fail(work(j))
		}
	})
}

// existing describes what lies at a job's destination, or returns nil.
func (j *job) existing() (fs.FileInfo, error) {
	if j.vacant {
		return nil, nil
	}
	old, err := j.dst.Lstat(j.dstName)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
	case j.same(j.info, old) || isSymlink(j.info) && j.leadsTo(old):
		err = errors.New("is the same file as " + j.from)
	case old.IsDir() && !j.info.IsDir():
		err = errors.New("is a directory, and " + j.from + " is not")
	case !old.IsDir() && j.info.IsDir():
		err = errors.New("is not a directory, and " + j.from + " is")
	}
	return old, failure("create", j.to, err)
}

// leadsTo reports whether the source, a symbolic link, leads to file.
func (j *job) leadsTo(file fs.FileInfo) bool {
	info, err := j.src.Stat(j.srcName)
	return err == nil && j.same(info, file)
}

func (c *Copier) copyDir(j *job) error {
	switch {
	case j.depth > maxDepth:
		c.fail(failure("read", j.from, fmt.Errorf("directories are nested more than %d deep", maxDepth)))
		c.halt()
		return nil
	case j.top != nil && j.same(j.info, j.top):
		return failure("read", j.from, errors.New("a directory cannot be copied into itself"))
	}
	src, err := j.src.openSource(j.srcName)
	if err != nil {
		return failure("read", j.from, err)
	}
	old, err := j.existing()
	if err != nil {
		return err
	}
	// The owner has all rights until the directory is filled. With -p, nobody else
	// has any before it belongs to the right group.
	const ownerBits = 0o700
	perm := j.info.Mode().Perm()
	if old == nil {
		initial := perm | ownerBits
		if c.Preserve {
			initial = ownerBits
		}
		if err := j.dst.Mkdir(j.dstName, initial); err != nil {
			return failure("create", j.to, err)
		}
		c.copied(j)
	}
	dst, err := j.dst.openTarget(j.dstName)
	if err != nil {
		return failure("create", j.to, err)
	}
	defer dst.Close()
	if j.depth == 0 {
		if j.top, err = dst.Lstat("."); err != nil {
			return failure("create", j.to, err)
		}
	}

	c.copyContents(j, src, dst, old == nil)

	if c.Preserve {
		err = preserve(dst, ".", j.info)
	} else if lent := ownerBits &^ perm; old == nil && lent != 0 {
		var made fs.FileInfo
		if made, err = dst.Lstat("."); err == nil {
			err = dst.Chmod(".", made.Mode()&(fs.ModePerm|specialBits)&^lent)
		}
	}
	return failure("set attributes of", j.to, err)
}

func (c *Copier) copyContents(dir *job, src source, dst target, vacant bool) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	for entry, err := range src.Entries(".") {
		if err != nil || c.ctx.Err() != nil {
			c.fail(failure("read", dir.from, err))
			return
		}
		name := entry.Name()
		j := &job{
			origin: dir.origin, depth: dir.depth + 1, vacant: vacant,
			src: src, srcName: name, from: join(dir.from, name),
			dst: dst, dstName: name, to: join(dir.to, name),
		}
		if j.info, err = entry.Info(); err != nil {
			c.fail(failure("read", j.from, err))
			continue
		}
		c.start(&jobs, j)
	}
}

// Measure returns the bytes and files that a copy of sources would count. It leaves
// out what it cannot read, and may run alongside [Copier.Copy].
func (c *Copier) Measure(ctx context.Context, sources []Place) (bytes, files int64) {
	var add func(parent source, name string, info fs.FileInfo, depth int)
	add = func(parent source, name string, info fs.FileInfo, depth int) {
		if !info.IsDir() {
			if files++; info.Mode().IsRegular() {
				bytes += info.Size()
			}
			return
		}
		dir, err := parent.openSource(name)
		if err != nil || depth > maxDepth {
			return
		}
		for entry, err := range dir.Entries(".") {
			if err != nil || ctx.Err() != nil {
				return
			}
			if info, err := entry.Info(); err == nil {
				add(dir, entry.Name(), info, depth+1)
			}
		}
	}
	for _, src := range sources {
		if ctx.Err() != nil {
			break
		}
		if info, err := c.stat(src); err == nil {
			add(src.tree, src.path, info, 0)
		}
	}
	return bytes, files
}
