package nfs_test

import (
	"bytes"
	"io"
	"testing"
	"testing/fstest"

	"github.com/oncrpc/oncrpc/nfs"
)

func TestFS(t *testing.T) {
	fsys, _ := mounted(t)
	check(t, fsys.MkdirAll("a/b/c", 0o777))
	check(t, fsys.Mkdir("void", 0o777))
	for name, size := range map[string]int{"empty": 0, "a/one": 1, "a/b/c/deep": 300, "a/with space ü": 20} {
		check(t, fsys.WriteFile(name, noise(size), 0o666))
	}
	check(t, fsys.Symlink("../empty", "a/up"))
	check(t, fsys.Symlink("a/one", "link"))
	check(t, fstest.TestFS(fsys, "a/b/c/deep", "a/one", "a/up", "a/with space ü", "empty", "link", "void"))
}

func TestSizes(t *testing.T) {
	fsys, dir := mounted(t)
	for _, size := range []int{0, 1, 4096, 64 << 10, 64<<10 + 1, 1<<20 - 1, 1 << 20, 1<<20 + 1, 3 << 20, 41<<20 + 7} {
		data := noise(size)
		check(t, fsys.WriteFile("f", data, 0o666))
		wantStored(t, dir, "f", data)
		wantBytes(t, get(fsys.ReadFile("f"))(t), data)

		f := get(fsys.Create("f"))(t)
		get(f.ReadFrom(bytes.NewReader(data)))(t)
		check(t, f.Sync())
		wantStored(t, dir, "f", data)
		get(f.Seek(0, io.SeekStart))(t)
		var copied bytes.Buffer
		get(f.WriteTo(&copied))(t)
		wantBytes(t, copied.Bytes(), data)
		get(f.Seek(0, io.SeekStart))(t)
		wantBytes(t, get(io.ReadAll(f))(t), data)
		check(t, f.Close())
	}
}

func TestNamesStayInside(t *testing.T) {
	fsys, dir := mounted(t)
	put(t, dir, "secret", []byte("s"))
	put(t, dir, "in/file", []byte("f"))
	check(t, fsys.Symlink("../secret", "in/up"))
	check(t, fsys.Symlink(dir+"/secret", "in/absolute"))
	check(t, fsys.Symlink("../in/file", "in/around"))
	for _, in := range []*nfs.FS{get(fsys.OpenRoot("in"))(t), dial(t, "nfs://127.0.0.1"+dir+"/in")} {
		for _, name := range []string{"up", "absolute", "around", "..", "../secret", "/secret"} {
			wantError(t, errOf(in.Create(name)), nfs.ErrEscapes)
			wantError(t, in.Chmod(name, 0), nfs.ErrEscapes)
		}
		check(t, in.Close())
	}
	wantStored(t, dir, "secret", []byte("s"))
	wantBytes(t, get(fsys.ReadFile("in/around"))(t), []byte("f"))
}
