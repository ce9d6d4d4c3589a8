package fscopy

import (
	"io"
	"io/fs"
	"iter"
	"time"
)

// A source is a directory that is read, on this machine or on a server.
type source interface {
	fs.StatFS
	fs.ReadLinkFS
	// Entries yields a directory's entries in any order.
	Entries(name string) iter.Seq2[fs.DirEntry, error]
	openSource(dir string) (source, error)
}

// A target is a directory that is written. No name or link leads out of it.
type target interface {
	Lstat(name string) (fs.FileInfo, error)
	Mkdir(name string, perm fs.FileMode) error
	Symlink(oldname, newname string) error
	Rename(oldname, newname string) error
	Remove(name string) error
	Chmod(name string, mode fs.FileMode) error
	Lchown(name string, uid, gid int) error
	Chtimes(name string, atime, mtime time.Time) error
	Close() error

	// openWriter opens a file for writing, and with create makes it.
	openWriter(name string, create bool, perm fs.FileMode) (io.WriteCloser, error)
	openTarget(dir string) (target, error)
}

// A tree holds the paths that a user names.
type tree interface {
	source
	openTarget(dir string) (target, error)
	// split returns the directory of a path, and its last name.
	split(path string) (dir, name string)
	// resolve returns the path at which a symbolic link ends.
	resolve(link string) (string, error)
	// openStream opens a device or a pipe for writing.
	openStream(path string) (io.WriteCloser, error)
	// sameFile reports whether a, from this tree, and b, from other, are one file.
	sameFile(a fs.FileInfo, other tree, b fs.FileInfo) bool
}
