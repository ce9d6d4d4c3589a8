package nfs_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
)

func TestFS(t *testing.T) {
	if onBoth(t, TestFS) {
		return
	}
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
	if onBoth(t, TestSizes) {
		return
	}
	fsys, dir := mounted(t)
	for _, size := range []int{0, 1, 4096, 64 << 10, 64<<10 + 1, 1<<20 - 1, 1 << 20, 1<<20 + 1, 3 << 20, 17<<20 + 7} {
		data := noise(size)
		check(t, fsys.WriteFile("f", data, 0o666))
		wantStored(t, dir, "f", data)
		wantBytes(t, get(dial(t, urlOf(t, dir)).ReadFile("f"))(t), data)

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
	if onBoth(t, TestNamesStayInside) {
		return
	}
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
			wantError(t, in.Chmod(name, 0), fs.ErrPermission)
		}
		check(t, in.Close())
	}
	wantStored(t, dir, "secret", []byte("s"))
	wantBytes(t, get(fsys.ReadFile("in/around"))(t), []byte("f"))
}

func TestSymbolicLinks(t *testing.T) {
	if onBoth(t, TestSymbolicLinks) {
		return
	}
	fsys, dir := mounted(t)
	put(t, dir, "d/e/link0", []byte("end"))
	for i := range 41 {
		check(t, fsys.Symlink(fmt.Sprint("../e/./link", i), fmt.Sprint("d/e/link", i+1)))
	}
	wantBytes(t, get(fsys.ReadFile("d/e/link40"))(t), []byte("end"))
	wantError(t, errOf(fsys.ReadFile("d/e/link41")), syscall.ELOOP)

	check(t, fsys.Symlink("d/e/", "short"))
	check(t, fsys.WriteFile("short/../beside", []byte("e"), 0o666))
	wantStored(t, dir, "d/beside", []byte("e"))
	check(t, fsys.Symlink("d/beside/", "slashed"))
	wantError(t, errOf(fsys.Stat("slashed")), syscall.ENOTDIR)
}

func TestNames(t *testing.T) {
	if onBoth(t, TestNames) {
		return
	}
	fsys, dir := mounted(t)
	for _, name := range []string{`back\slash`, "c:", "latin1-\xe9", "new\nline", strings.Repeat("n", 255)} {
		check(t, fsys.WriteFile(name, []byte(name), 0o666))
		wantStored(t, dir, name, []byte(name))
		wantBytes(t, get(fsys.ReadFile(name))(t), []byte(name))
	}
	check(t, fsys.MkdirAll("./a//b/", 0o777))
	wantError(t, errOf(fsys.Stat("./a")), fs.ErrInvalid)
	wantError(t, errOf(fsys.Create("a/new/")), syscall.EISDIR)
	wantError(t, fsys.Remove("c:/"), syscall.ENOTDIR)
	wantError(t, errOf(fsys.Create("nul\x00")), syscall.EINVAL)
	wantError(t, errOf(fsys.Create("")), fs.ErrNotExist)
	wantError(t, errOf(fsys.Create(strings.Repeat("n", 256))), syscall.ENAMETOOLONG)
}

func TestEveryStatusKeepsItsCode(t *testing.T) {
	r := newRelay(t)
	fsys := r.mount(t)
	for code := nfs3.Nfsstat3(1); code < 10020; code++ {
		if !code.Valid() && code != 10019 || code == nfs3.NFS3ERR_JUKEBOX {
			continue
		}
		tamper(r, raw(nfs3.NfsV3Getattr), func(c *rawCall) { c.res = refusal(code) })
		_, err := fsys.Stat(".")
		if _, ok := errors.AsType[*fs.PathError](err); !ok || nfs.StatusOf(err) != nfs.Status(code) {
			t.Errorf("%v gives %v", code, err)
		}
		for target, is := range map[error]func(error) bool{fs.ErrNotExist: os.IsNotExist, fs.ErrExist: os.IsExist, fs.ErrPermission: os.IsPermission} {
			want := target == map[nfs3.Nfsstat3]error{
				nfs3.NFS3ERR_NOENT: fs.ErrNotExist, nfs3.NFS3ERR_EXIST: fs.ErrExist, nfs3.NFS3ERR_NOTEMPTY: fs.ErrExist,
				nfs3.NFS3ERR_PERM: fs.ErrPermission, nfs3.NFS3ERR_ACCES: fs.ErrPermission,
			}[code]
			if is(err) != want || errors.Is(err, target) != want {
				t.Errorf("%v against %q: want %v", code, target, want)
			}
		}
	}
}

func TestModes(t *testing.T) {
	r := newRelay(t)
	put(t, r.dir, "f", nil)
	fsys := r.mount(t)
	const mode = fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky | 0o751
	check(t, fsys.Chmod("f", mode))
	for kind, want := range map[nfs3.Ftype3]fs.FileMode{
		nfs3.NF3REG: 0, nfs3.NF3DIR: fs.ModeDir, nfs3.NF3LNK: fs.ModeSymlink, nfs3.NF3SOCK: fs.ModeSocket, nfs3.NF3FIFO: fs.ModeNamedPipe,
		nfs3.NF3BLK: fs.ModeDevice, nfs3.NF3CHR: fs.ModeDevice | fs.ModeCharDevice, -1: fs.ModeIrregular, 8: fs.ModeIrregular,
	} {
		tamper(r, nfs3.NfsV3Lookup, func(c *lookupCall) { c.pass().Resok.ObjAttributes.Attributes.Type = kind })
		if got := get(fsys.Lstat("f"))(t).Mode(); got != want|mode {
			t.Errorf("%v gives %v", kind, got)
		}
	}
}

func TestTimes(t *testing.T) {
	if onBoth(t, TestTimes) {
		return
	}
	fsys, dir := mounted(t)
	put(t, dir, "f", nil)
	atime, mtime := time.Unix(0, 1), time.Date(2037, 1, 2, 3, 4, 5, 6, time.UTC)
	check(t, fsys.Chtimes("f", atime, mtime))
	if version(t) == 3 {
		wantMessage(t, fsys.Chtimes("f", atime, time.Unix(-1, 0)), "from 1970 to 2106")
		wantMessage(t, fsys.Chtimes("f", time.Unix(1<<32, 0), mtime), "from 1970 to 2106")
	} else {
		atime, mtime = time.Unix(1<<32, 0), time.Unix(-100, 5)
		check(t, fsys.Chtimes("f", atime, mtime))
	}
	if attr := get(fsys.Stat("f"))(t).Sys().(*nfs.Attr); !attr.Atime.Equal(atime) || !attr.Mtime.Equal(mtime) {
		t.Errorf("got %+v", attr)
	}
}

func TestSmallFilesTakeFewCalls(t *testing.T) {
	if onBoth(t, TestSmallFilesTakeFewCalls) {
		return
	}
	r := newRelay(t)
	put(t, r.dir, "a/b/old", noise(4000))
	check(t, os.Chmod(r.dir+"/a/b/old", 0o644))
	dir := get(r.mount(t).OpenRoot("a/b"))(t)
	r.counted()
	check(t, dir.WriteFile("new", noise(4000), 0o666))
	wantCalls(t, r, onVersion(t, map[string]int{"CREATE": 1, "WRITE": 1}, map[string]int{"OPEN": 1, "WRITE": 1, "CLOSE": 1}))
	for way, read := range readers {
		f := open(t, dir, "old")
		wantCalls(t, r, onVersion(t, map[string]int{"LOOKUP": 1}, map[string]int{"OPEN": 1}))
		if get(read(dir, f, 4000))(t); r.counted()["READ"] != 1 && way != "one Read" {
			t.Errorf("%s took more than one READ", way)
		}
	}
}
