package fscopy

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/oncrpc/oncrpc/nfs"
)

// Remote returns the place that a URL names, given what [nfs.DialExport] returned
// for it.
func Remote(u *url.URL, export *nfs.FS, name string) Place {
	p := Place{tree: remoteTree{export, u.Host}, path: name, label: u.Scheme + "://" + u.Host + u.Path}
	if p.base = path.Base(u.Path); p.base == "/" || p.base == ".." {
		p.base = "."
	}
	p.dirOnly = p.base == "." || strings.HasSuffix(u.Path, "/")
	return p
}

// A remoteTree is both a source and a target.
type remoteTree struct {
	*nfs.FS
	host string
}

func (t remoteTree) openSource(dir string) (source, error) { return t.openDir(dir) }
func (t remoteTree) openTarget(dir string) (target, error) { return t.openDir(dir) }

func (t remoteTree) openDir(dir string) (remoteTree, error) {
	root, err := t.OpenRoot(dir)
	return remoteTree{root, t.host}, err
}

// openWriter does without O_EXCL, which costs a second call: only random names are
// created.
func (t remoteTree) openWriter(name string, create bool, perm fs.FileMode) (io.WriteCloser, error) {
	flag := os.O_WRONLY
	if create {
		flag |= os.O_CREATE
	}
	return t.OpenFile(name, flag, perm)
}

func (t remoteTree) openStream(path string) (io.WriteCloser, error) {
	return t.openWriter(path, false, 0)
}

func (remoteTree) split(name string) (dir, base string) { return path.Dir(name), path.Base(name) }

func (t remoteTree) resolve(link string) (string, error) {
	const maxLinks = 40
	resolved, todo := ".", strings.Split(link, "/")
	for links := 0; len(todo) > 0; {
		next := path.Join(resolved, todo[0])
		info, err := t.Lstat(next)
		if todo = todo[1:]; err != nil {
			return "", err
		}
		if info.Mode().Type() != fs.ModeSymlink {
			resolved = next
			continue
		}
		text, err := t.ReadLink(next)
		if links++; err != nil || path.IsAbs(text) || links > maxLinks {
			return "", cmp.Or(err, errors.New("the symbolic link cannot be followed"))
		}
		todo = append(strings.Split(text, "/"), todo...)
	}
	return resolved, nil
}

func (t remoteTree) sameFile(a fs.FileInfo, other tree, b fs.FileInfo) bool {
	remote, ok := other.(remoteTree)
	return ok && strings.EqualFold(t.host, remote.host) && nfs.SameFile(a, b)
}
