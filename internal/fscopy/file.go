package fscopy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"

	"github.com/oncrpc/oncrpc/nfs"
)

// TempPrefix starts the name of a file that is still being written.
const TempPrefix = ".oncrpc-"

// copyFile copies anything but a directory.
func (c *Copier) copyFile(j *job) error {
	if c.Recursive && !j.info.Mode().IsRegular() && !isSymlink(j.info) {
		return failure("read", j.from, errors.New("devices, pipes and sockets are not copied"))
	}
	old, err := j.existing()
	switch {
	case err != nil || old != nil && c.NoClobber:
		return err
	case old == nil || isSymlink(old): // a link is replaced, never followed
		old = nil
	case !old.Mode().IsRegular():
		return failure("create", j.to, errors.New("is a device, a pipe or a socket"))
	case !c.Force:
		// Renaming would replace even a file that is protected from writing.
		if w, err := j.dst.openWriter(j.dstName, false, 0); err == nil {
			w.Close()
		} else if errors.Is(err, fs.ErrPermission) {
			return failure("replace", j.to, err)
		}
	}

	temp := TempPrefix + rand.Text()
	if isSymlink(j.info) {
		err = c.writeLink(j, temp)
	} else {
		err = c.writeFile(j, temp, old)
	}
	if err == nil {
		err = failure("create", j.to, j.dst.Rename(temp, j.dstName))
	}
	if err != nil {
		c.fail(err) // first, as removing may take a while
		_ = j.dst.Remove(temp)
		return nil
	}
	c.copied(j)
	return nil
}

func (c *Copier) writeLink(j *job, temp string) error {
	text, err := j.src.ReadLink(j.srcName)
	if err != nil {
		return failure("read", j.from, err)
	}
	if err := j.dst.Symlink(text, temp); err != nil {
		return failure("create", j.to, err)
	}
	if c.Preserve {
		copyOwner(j.dst, temp, j.info)
	}
	return nil
}

// writeFile writes the copy under a temporary name. old is the file that it is to
// replace, or nil.
func (c *Copier) writeFile(j *job, temp string, old fs.FileInfo) error {
	perm := j.info.Mode().Perm()
	if c.Preserve || old != nil {
		perm = 0o600 // until it has the right owner
	}
	create := func() (io.WriteCloser, error) { return j.dst.openWriter(temp, true, perm) }
	// Closing waits for all writes, which fail at once if the file has gone.
	abandon := func() { _ = j.dst.Remove(temp) }
	switch err := c.transfer(j, create, abandon); {
	case err != nil:
		return err
	case c.Preserve:
		return failure("set attributes of", j.to, preserve(j.dst, temp, j.info))
	case old != nil:
		return failure("set attributes of", j.to, inherit(j.dst, temp, old))
	}
	return nil
}

// stream writes to a device or a pipe, which must not be replaced.
func (c *Copier) stream(j *job, open func() (io.WriteCloser, error)) error {
	err := c.transfer(j, open, func() {})
	if err == nil {
		c.copied(j)
	}
	return err
}

// transfer copies a file's contents. If it gives up, it calls abandon before the
// writer is closed.
func (c *Copier) transfer(j *job, create func() (io.WriteCloser, error), abandon func()) error {
	r, err := j.src.Open(j.srcName)
	if err != nil {
		return failure("read", j.from, err)
	}
	defer r.Close()
	defer context.AfterFunc(c.ctx, func() { r.Close() })() // ends the copy below
	w, err := create()
	if err != nil {
		return failure("create", j.to, err)
	}
	// Whichever end is on a server drives the copy, with its own buffers.
	if remote, ok := r.(*nfs.File); ok {
		_, err = remote.WriteTo(countingWriter{w, c})
	} else {
		_, err = io.Copy(w, countingReader{r, c})
	}
	// The Ctrl-C that ends ctx also ends whatever feeds a pipe.
	if err = cmp.Or(err, c.ctx.Err()); err == nil {
		inTime := context.AfterFunc(c.ctx, abandon)
		if err = w.Close(); !inTime() {
			err = c.ctx.Err()
		}
		return failure("write", j.to, err)
	}
	defer w.Close()
	defer abandon()
	if e, ok := errors.AsType[*fs.PathError](err); ok && e.Op == "read" {
		return failure("read", j.from, err)
	}
	return failure("write", j.to, err)
}

type countingReader struct {
	r io.Reader
	c *Copier
}

func (r countingReader) Read(p []byte) (int, error) {
	n, err := r.r.Read(p)
	r.c.Bytes.Add(int64(n))
	return n, err
}

type countingWriter struct {
	w io.Writer
	c *Copier
}

func (w countingWriter) Write(p []byte) (int, error) {
	n, err := w.w.Write(p)
	w.c.Bytes.Add(int64(n))
	return n, err
}
