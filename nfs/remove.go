package nfs

import (
	"cmp"
	"io"
	"math"
	"path"
	"strings"
	"syscall"
)

const (
	removeBatch = 4096   // entries that RemoveAll lists before it removes them
	maxDepth    = 10_000 // of a tree, which a faulty server can make endless
)

// Remove removes a file or an empty directory. A file that is still open becomes
// stale, unless an NFSv4 server keeps it.
func (f *FS) Remove(name string) error {
	return pathError("remove", name, f.at(name, notFollowing, func(p *place) error {
		if p.name == "" {
			return syscall.EINVAL
		}
		return f.unlink(p.dir, p.name, p.file)
	}))
}

func (f *FS) unlink(dir handle, name string, file *node) error {
	f.listings.finish(dir)
	if err := f.files.settle(f.ctx, file.id()); err != nil {
		return err
	}
	err := f.proto.remove(f.ctx, dir, name, file.isDir())
	if err == syscall.EEXIST {
		return syscall.ENOTEMPTY // as some systems spell it
	}
	return err
}

// RemoveAll removes a file, or a directory with all in it, and follows no symbolic
// link at or below name. It removes what it can, and returns the first error.
// A name that does not exist is no error. One in a read-only directory, as NFSv4
// shows exports and what leads to them, gives [syscall.EROFS] and is not emptied.
func (f *FS) RemoveAll(name string) error {
	trimmed := cmp.Or(strings.TrimRight(name, "/"), name)
	if name != "" && isDots(path.Base(trimmed)) {
		return pathError("removeall", name, syscall.EINVAL)
	}
	return pathError("removeall", name, unlessGone(f.at(trimmed, notFollowing, func(p *place) error {
		// NFSv4 shows the exports within a read-only tree. What stands there is left whole.
		err := f.unlink(p.dir, p.name, p.file)
		if !p.file.isDir() || !refused(err) || err == syscall.EROFS {
			return err
		}
		return f.removeTree(p.dir, p.name, p.file, 0)
	})))
}

func unlessGone(err error) error {
	if err == syscall.ENOENT {
		return nil
	}
	return err
}

func (f *FS) removeTree(dir handle, name string, file *node, depth int) error {
	if depth > maxDepth {
		return syscall.ELOOP
	}
	var inside error
	if file.isDir() {
		inside = f.empty(file.handle, depth)
	}
	if err := unlessGone(f.unlink(dir, name, file)); err != nil {
		return cmp.Or(inside, err)
	}
	return nil
}

// empty removes a directory's entries in batches, each listed from the start.
func (f *FS) empty(dir handle, depth int) (first error) {
	skip := make(map[nameHash]bool) // names that have been tried, and may still be listed
	for more := true; more; {
		batch, err := f.listBatch(dir, skip)
		if more = err == nil; err != io.EOF {
			first = cmp.Or(first, err)
		}
		errs := make([]error, len(batch))
		remove := func(i int, dirs bool) bool {
			if e := batch[i]; e.isDir() == dirs {
				errs[i] = f.removeTree(dir, e.name, &e.node, depth+1)
			}
			return errs[i] == nil || refused(errs[i])
		}
		parallel(len(batch), maxParallel, func(i int) bool { return remove(i, false) })
		parallel(len(batch), 1, func(i int) bool { return remove(i, true) })
		for i, err := range errs {
			if err != nil && !refused(err) {
				return err
			}
			first, skip[hashName(batch[i].name)] = cmp.Or(first, err), true
		}
	}
	return first
}

// listBatch returns io.EOF along with the last batch.
func (f *FS) listBatch(dir handle, skip map[nameHash]bool) (batch []*entry, err error) {
	list := f.list(f.ctx, dir)
	defer list.close()
	for len(batch) < removeBatch && err == nil {
		var entries []entry
		entries, err = list.take(math.MaxInt)
		for i := range entries {
			if !skip[hashName(entries[i].name)] {
				batch = append(batch, &entries[i])
			}
		}
	}
	return batch, err
}
