package fscopy

import (
	"cmp"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// Local returns the place that a path of this machine names.
func Local(path string) Place {
	trimmed := trimSlashes(path)
	p := Place{tree: localTree(""), path: path, label: path, dirOnly: trimmed != path}
	if _, p.base = filepath.Split(trimmed); p.base == "" || p.base == ".." {
		p.base = "."
	}
	return p
}

func trimSlashes(path string) string {
	return strings.TrimRightFunc(path, func(r rune) bool { return r == '/' || r == filepath.Separator })
}

// A localTree puts itself before every name. It never cleans a path, which would
// change what ".." means after a symbolic link.
type localTree string

func (t localTree) Stat(name string) (fs.FileInfo, error)  { return os.Stat(string(t) + name) }
func (t localTree) Lstat(name string) (fs.FileInfo, error) { return os.Lstat(string(t) + name) }
func (t localTree) ReadLink(name string) (string, error)   { return os.Readlink(string(t) + name) }
func (t localTree) Open(name string) (fs.File, error)      { return os.Open(string(t) + name) }

func (t localTree) Entries(name string) iter.Seq2[fs.DirEntry, error] {
	return func(yield func(fs.DirEntry, error) bool) {
		dir, err := os.Open(string(t) + name)
		if err == nil {
			defer dir.Close()
		}
		for err == nil {
			var entries []fs.DirEntry
			entries, err = dir.ReadDir(1024)
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
			}
		}
		if err != io.EOF {
			yield(nil, err)
		}
	}
}

func (t localTree) openSource(dir string) (source, error) {
	return t + localTree(dir) + localTree(filepath.Separator), nil
}

func (localTree) openTarget(dir string) (target, error) {
	root, err := os.OpenRoot(dir)
	return localTarget{root}, err
}

func (localTree) split(path string) (dir, name string) {
	dir, name = filepath.Split(trimSlashes(path))
	return cmp.Or(dir, "."), name
}

func (localTree) resolve(link string) (string, error) { return filepath.EvalSymlinks(link) }

func (localTree) openStream(path string) (io.WriteCloser, error) {
	return os.OpenFile(path, os.O_WRONLY, 0)
}

func (localTree) sameFile(a fs.FileInfo, _ tree, b fs.FileInfo) bool { return os.SameFile(a, b) }

type localTarget struct{ *os.Root }

func (t localTarget) openWriter(name string, create bool, perm fs.FileMode) (io.WriteCloser, error) {
	flag := os.O_WRONLY
	if create {
		flag |= os.O_CREATE | os.O_EXCL
	}
	return t.OpenFile(name, flag, perm)
}

func (t localTarget) openTarget(dir string) (target, error) {
	root, err := t.OpenRoot(dir)
	return localTarget{root}, err
}
