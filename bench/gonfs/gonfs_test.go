//go:build unix

package gonfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	server "github.com/willscott/go-nfs"
	"github.com/willscott/go-nfs/helpers"

	"github.com/oncrpc/oncrpc/nfs"
)

// changeable lets the server set attributes in a local directory.
type changeable struct{ billy.Filesystem }

func (c changeable) path(name string) string { return filepath.Join(c.Root(), name) }

func (c changeable) Chmod(name string, mode fs.FileMode) error { return os.Chmod(c.path(name), mode) }
func (c changeable) Chown(name string, uid, gid int) error     { return os.Chown(c.path(name), uid, gid) }
func (c changeable) Lchown(name string, uid, gid int) error    { return os.Lchown(c.path(name), uid, gid) }
func (c changeable) Chtimes(name string, atime, mtime time.Time) error {
	return os.Chtimes(c.path(name), atime, mtime)
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// serve mounts a new directory from a server that remembers so many handles.
func serve(t *testing.T, handles int) (fsys *nfs.FS, url, dir string) {
	server.Log.SetLevel(server.PanicLevel)
	dir = t.TempDir()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { l.Close() })
	handler := helpers.NewCachingHandler(helpers.NewNullAuthHandler(changeable{osfs.New(dir)}), handles)
	go server.Serve(l, handler) //nolint:errcheck // it ends with the listener
	url = "nfs://" + l.Addr().String()
	fsys, err = nfs.Dial(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { fsys.Close() })
	return fsys, url, dir
}

func wantFile(t *testing.T, fsys fs.FS, name string, want []byte) {
	t.Helper()
	if got, err := fs.ReadFile(fsys, name); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%s: got %d bytes and error %v, want %d other bytes", name, len(got), err, len(want))
	}
}

func TestFS(t *testing.T) {
	fsys, _, _ := serve(t, 1024)
	must(t, fsys.MkdirAll("a/b", 0o777), fsys.WriteFile("a/b/c", []byte("see"), 0o666), fsys.WriteFile("empty", nil, 0o666),
		fsys.Symlink("a/b/c", "link"))
	must(t, fstest.TestFS(fsys, "a/b/c", "empty", "link"))
}

// This server has no list of exports, and gives its root for any path.
func TestPathInTheURL(t *testing.T) {
	fsys, url, _ := serve(t, 1024)
	must(t, fsys.Mkdir("sub", 0o777), fsys.WriteFile("sub/f", []byte("inside"), 0o666))
	sub, err := nfs.Dial(t.Context(), url+"/sub")
	must(t, err)
	defer sub.Close()
	wantFile(t, sub, "f", []byte("inside"))
	if _, err := nfs.Dial(t.Context(), url+"/typo"); !os.IsNotExist(err) {
		t.Errorf("a missing directory gives %v", err)
	}
}

func TestLargeFile(t *testing.T) {
	fsys, _, dir := serve(t, 1024)
	data := make([]byte, 40<<20+3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	must(t, fsys.WriteFile("f", data, 0o666))
	wantFile(t, os.DirFS(dir), "f", data)
	wantFile(t, fsys, "f", data)

	f, err := fsys.OpenFile("f", os.O_RDWR|os.O_APPEND, 0)
	must(t, err)
	var streamed bytes.Buffer
	_, err = io.Copy(&streamed, f)
	if must(t, err); !bytes.Equal(streamed.Bytes(), data) {
		t.Error("the streamed data differs")
	}
	must(t, f.Truncate(5))
	_, err = f.WriteString("tail")
	must(t, err, f.Close())
	wantFile(t, os.DirFS(dir), "f", append(data[:5], "tail"...))
}

func TestChanges(t *testing.T) {
	fsys, _, dir := serve(t, 1024)
	const exclusive = os.O_WRONLY | os.O_CREATE | os.O_EXCL // which this server has only as GUARDED
	f, err := fsys.OpenFile("f", exclusive, 0o600)
	must(t, err)
	_, err = f.WriteString("content")
	when := time.Unix(1e9, 5000)
	must(t, err, f.Close(), fsys.MkdirAll("d/e", 0o777), fsys.Rename("f", "d/g"), fsys.Truncate("d/g", 4),
		fsys.Chmod("d/g", 0o640), fsys.Chtimes("d/g", when, when))
	info, err := os.Stat(dir + "/d/g")
	if must(t, err); info.Mode() != 0o640 || !info.ModTime().Equal(when) {
		t.Errorf("got %v", fs.FormatFileInfo(info))
	}
	if _, err := fsys.OpenFile("d/g", exclusive, 0o600); !os.IsExist(err) {
		t.Errorf("a second exclusive create gives %v", err)
	}
	if fsys.Remove("d") == nil || fsys.Rename("d/g", "d/e") == nil {
		t.Error("a directory was lost")
	}
	wantFile(t, fsys, "d/g", []byte("cont"))
	must(t, fsys.RemoveAll("d"))
	if _, err := fsys.Stat("d"); !os.IsNotExist(err) {
		t.Errorf("a removed directory gives %v", err)
	}
}

func fill(t *testing.T, dir string, n int) {
	must(t, os.Mkdir(dir, 0o777))
	for i := range n {
		must(t, os.WriteFile(fmt.Sprint(dir, "/", i), fmt.Append(nil, i), 0o666))
	}
}

// This server's cookies count entries, and so shift with each removal.
func TestLargeDirectory(t *testing.T) {
	const n = 1500
	fsys, _, dir := serve(t, 100_000)
	fill(t, dir+"/d", n)
	if entries, err := fsys.ReadDir("d"); err != nil || len(entries) != n {
		t.Fatalf("got %d entries and error %v", len(entries), err)
	}
	removed := 0
	for e, err := range fsys.Entries("d") {
		must(t, err, fsys.Remove("d/"+e.Name()))
		removed++
	}
	if removed != n {
		t.Errorf("removed %d entries", removed)
	}
	fill(t, dir+"/e", n)
	must(t, fsys.Remove("d"), fsys.RemoveAll("e"))
}

// With few handles to remember, this server forgets those in use, even the root's.
func TestForgottenHandles(t *testing.T) {
	fsys, url, dir := serve(t, 16)
	fill(t, dir+"/d", 100)
	other, err := nfs.Dial(t.Context(), url+"/d")
	must(t, err)
	defer other.Close()
	for range 3 {
		wantFile(t, other, "7", []byte("7"))
		for i := range 100 {
			wantFile(t, fsys, fmt.Sprint("d/", i), fmt.Append(nil, i))
		}
	}
}
