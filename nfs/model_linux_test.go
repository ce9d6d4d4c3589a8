package nfs_test

import (
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
)

var seeds = flag.Int("seeds", 18, "random sequences to compare with a local directory")

// tree and file are what os and nfs have in common.
type tree interface {
	Mkdir(string, fs.FileMode) error
	MkdirAll(string, fs.FileMode) error
	Remove(string) error
	RemoveAll(string) error
	Rename(string, string) error
	Symlink(string, string) error
	Link(string, string) error
	Chmod(string, fs.FileMode) error
	Chown(string, int, int) error
	Lchown(string, int, int) error
	Chtimes(string, time.Time, time.Time) error
	WriteFile(string, []byte, fs.FileMode) error
}

type file interface {
	fs.File
	io.WriteSeeker
	io.ReaderAt
	io.WriterAt
	Truncate(int64) error
	Sync() error
}

// A side is one of the two directories that are compared.
type side struct {
	tree
	fsys     fs.FS
	openFile func(string, int, fs.FileMode) (file, error)
	truncate func(string, int64) error
	files    [3]file
}

func localSide(t *testing.T, dir string) *side {
	root := get(os.OpenRoot(dir))(t)
	t.Cleanup(func() { root.Close() })
	return &side{
		tree: root, fsys: root.FS(),
		openFile: func(name string, flag int, perm fs.FileMode) (file, error) { return root.OpenFile(name, flag, perm) },
		truncate: func(name string, size int64) error {
			f, err := root.OpenFile(name, os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			defer f.Close()
			return f.Truncate(size)
		},
	}
}

func remoteSide(fsys *nfs.FS) *side {
	return &side{
		tree: fsys, fsys: fsys, truncate: fsys.Truncate,
		openFile: func(name string, flag int, perm fs.FileMode) (file, error) { return fsys.OpenFile(name, flag, perm) },
	}
}

// outcome reduces an error to what both sides must agree on.
func outcome(err error) string {
	switch errno, ok := errors.AsType[syscall.Errno](err); {
	case err == nil:
		return "ok"
	case ok:
		return errno.Error()
	case strings.Contains(err.Error(), "escapes"):
		return "escapes"
	case strings.Contains(err.Error(), "O_APPEND"):
		return "appends"
	case errors.Is(err, fs.ErrInvalid):
		return "invalid"
	}
	return err.Error()
}

func describe(info fs.FileInfo, err error) string {
	if err != nil {
		return outcome(err)
	}
	text := fmt.Sprint(info.Name(), " ", info.Mode())
	switch sys := info.Sys().(type) {
	case *syscall.Stat_t:
		text += fmt.Sprint(" ", sys.Nlink, sys.Uid, sys.Gid)
	case *nfs.Attr:
		text += fmt.Sprint(" ", sys.Nlink, sys.UID, sys.GID)
	}
	if !info.IsDir() {
		text += fmt.Sprint(" ", info.Size())
	}
	if info.ModTime().Year() < 2000 {
		text += fmt.Sprint(" ", info.ModTime().UnixNano())
	}
	return text
}

func digest(data []byte, err error) string {
	return fmt.Sprint(len(data), " ", crc32.ChecksumIEEE(data), " ", outcome(err))
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomPath(r *rand.Rand) string {
	path := pick(r, "a", "b", "c", "d")
	for r.IntN(5) < 2 {
		path += "/" + pick(r, "a", "b", "c", "a", "b", "c", "..")
	}
	return pick(r, "./", "", "", "", "", "", "", "", "", "", "", "", "") + path
}

var payload = noise(64 << 10)

// randomOp returns an operation, and its name for a failure's message.
func randomOp(r *rand.Rand) (string, func(*side) string) {
	a, b := randomPath(r), randomPath(r)
	perm := pick[fs.FileMode](r, 0o777, 0o755, 0o640, 0o400)
	data := payload[r.IntN(1000):][:pick(r, 0, 1, r.IntN(100), r.IntN(5000), r.IntN(40_000))]
	off, slot, whence := int64(pick(r, 0, r.IntN(100), r.IntN(30_000))), r.IntN(3), r.IntN(3)
	id, when := r.IntN(4)-1, time.Unix(r.Int64N(1e8), r.Int64N(1e9))
	flag := pick(r, os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_RDWR, os.O_RDWR) |
		pick(r, 0, os.O_CREATE, os.O_CREATE, os.O_CREATE|os.O_EXCL) | pick(r, 0, 0, 0, 0, os.O_TRUNC, os.O_APPEND, os.O_SYNC)
	onFile := func(op func(file) string) func(*side) string {
		return func(s *side) string {
			if s.files[slot] == nil {
				return "not open"
			}
			return op(s.files[slot])
		}
	}
	counted := func(n int, err error) string { return fmt.Sprint(n, " ", outcome(err)) }
	type op struct {
		name   string
		weight int
		run    func(*side) string
	}
	var ops []op
	for _, o := range []op{
		{"Mkdir", 3, func(s *side) string { return outcome(s.Mkdir(a, perm)) }},
		{"MkdirAll", 1, func(s *side) string { return outcome(s.MkdirAll(a, perm)) }},
		{"Remove", 2, func(s *side) string { return outcome(s.Remove(a)) }},
		{"RemoveAll", 1, func(s *side) string { return outcome(s.RemoveAll(strings.ReplaceAll(a, "..", "d"))) }},
		{"Rename", 3, func(s *side) string { return outcome(s.Rename(a, b)) }},
		{"Symlink", 1, func(s *side) string { return outcome(s.Symlink(b, a)) }},
		{"Link", 1, func(s *side) string { return outcome(s.Link(a, b)) }},
		{"Chmod", 1, func(s *side) string { return outcome(s.Chmod(a, perm)) }},
		{"Chown", 1, func(s *side) string { return outcome(s.Chown(a, id, whence-1)) }},
		{"Lchown", 1, func(s *side) string { return outcome(s.Lchown(a, id, whence-1)) }},
		{"Chtimes", 1, func(s *side) string { return outcome(s.Chtimes(a, time.Time{}, when)) }},
		{"Truncate", 1, func(s *side) string { return outcome(s.truncate(a, off+50_000+int64(when.Nanosecond()%9999))) }},
		{"WriteFile", 2, func(s *side) string { return outcome(s.WriteFile(a, data, perm)) }},
		{"ReadFile", 2, func(s *side) string { return digest(fs.ReadFile(s.fsys, a)) }},
		{"Stat", 1, func(s *side) string { return describe(fs.Stat(s.fsys, a)) }},
		{"Lstat", 1, func(s *side) string { return describe(fs.Lstat(s.fsys, a)) }},
		{"ReadLink", 1, func(s *side) string {
			target, err := fs.ReadLink(s.fsys, a)
			return target + " " + outcome(err)
		}},
		{"ReadDir", 1, func(s *side) string {
			entries, err := fs.ReadDir(s.fsys, a)
			text := outcome(err)
			for _, e := range entries {
				text += ", " + describe(e.Info())
			}
			return text
		}},
		{"OpenFile", 5, func(s *side) string {
			f, err := s.openFile(a, flag, perm)
			if err != nil {
				return outcome(err)
			}
			if info, err := f.Stat(); err != nil || info.IsDir() {
				return "directory " + outcome(errors.Join(err, f.Close()))
			}
			if f, s.files[slot] = s.files[slot], f; f != nil {
				err = f.Close()
			}
			return outcome(err)
		}},
		{"File.Write", 6, onFile(func(f file) string { return counted(f.Write(payload[slot:][:len(data)+1])) })},
		{"File.WriteAt", 5, onFile(func(f file) string { return counted(f.WriteAt(payload[whence:][:len(data)+1], off)) })},
		{"File.Read", 4, onFile(func(f file) string {
			p := make([]byte, len(data)+1)
			n, err := f.Read(p)
			return digest(p[:n], err)
		})},
		{"File.ReadAt", 2, onFile(func(f file) string {
			p := make([]byte, len(data)+1)
			n, err := f.ReadAt(p, off)
			return digest(p[:n], err)
		})},
		{"File.Seek", 3, onFile(func(f file) string {
			at, err := f.Seek(off-50, whence)
			return counted(int(at), err)
		})},
		{"File.Truncate", 1, onFile(func(f file) string { return outcome(f.Truncate(off)) })},
		{"File.Stat", 1, onFile(func(f file) string { return describe(f.Stat()) })},
		{"File.Sync", 1, onFile(func(f file) string { return outcome(f.Sync()) })},
	} {
		ops = append(ops, slices.Repeat([]op{o}, o.weight)...)
	}
	o := pick(r, ops...)
	return fmt.Sprintf("%s (paths %s and %s, file %d, flag %#x, offset %d, %d bytes)", o.name, a, b, slot, flag, off, len(data)), o.run
}

func snapshot(t *testing.T, dir string) (lines []string) {
	fsys := os.DirFS(dir)
	check(t, fs.WalkDir(fsys, ".", func(name string, e fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		line := name + ": " + describe(e.Info())
		if target, err := fs.ReadLink(fsys, name); err == nil {
			line += " -> " + target
		} else if !e.IsDir() {
			line += " " + digest(fs.ReadFile(fsys, name))
		}
		lines = append(lines, line)
		return nil
	}))
	return lines
}

func compareWithLocal(t *testing.T, seed int, fsys *nfs.FS, remoteDir string) {
	localDir := scratch(t)
	local, remote := localSide(t, localDir), remoteSide(fsys)
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	var history []string
	for range 400 {
		name, run := randomOp(r)
		want, got := run(local), run(remote)
		if history = append(history, name+": "+want); got != want {
			t.Fatalf("%s\nbut over NFS: %s", strings.Join(history, "\n"), got)
		}
		for i, f := range local.files { // NFS keeps no file without a name
			if f != nil && get(f.Stat())(t).Sys().(*syscall.Stat_t).Nlink == 0 {
				f.Close()
				remote.files[i].Close()
				local.files[i], remote.files[i] = nil, nil
			}
		}
	}
	for _, f := range slices.Concat(local.files[:], remote.files[:]) {
		if f != nil {
			check(t, f.Close())
		}
	}
	if got, want := snapshot(t, remoteDir), snapshot(t, localDir); !slices.Equal(got, want) {
		t.Fatalf("the server has\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestRandomOperationsMatchALocalDirectory(t *testing.T) {
	if onBoth(t, TestRandomOperationsMatchALocalDirectory) {
		return
	}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if seed%3 > 0 {
				fsys, dir := mounted(t)
				compareWithLocal(t, seed, fsys, dir)
				return
			}
			// Small calls make small files take the pipelined paths.
			r := newRelay(t)
			r.limit(4096)
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			tamper(r, nfs3.NfsV3Read, func(c *readCall) { shorten(c, 1+random.Uint32N(8000)) })
			newForgetfulDisk(r).crashIf = func() bool { return random.IntN(20) == 0 }
			compareWithLocal(t, seed, r.mount(t), r.dir)
		})
	}
}

func TestPipesAreNotOpened(t *testing.T) {
	if onBoth(t, TestPipesAreNotOpened) {
		return
	}
	fsys, dir := mounted(t)
	check(t, syscall.Mkfifo(dir+"/pipe", 0o666))
	wantError(t, errOf(fsys.Open("pipe")), syscall.ENXIO)
	wantError(t, errOf(fsys.Create("pipe")), syscall.ENXIO)
	wantError(t, errOf(fsys.Open("pipe/f")), syscall.ENOTDIR)
}
