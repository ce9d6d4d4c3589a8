package nfs_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"math"
	"os"
	"runtime"
	"testing"
	"testing/iotest"

	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/rpc"
)

func shorten(c *readCall, most uint32) { c.args.Count = min(c.args.Count, most) }

// readers are all the ways to read a whole file.
var readers = map[string]func(fsys *nfs.FS, f *nfs.File, size int) ([]byte, error){
	"ReadFile": func(fsys *nfs.FS, f *nfs.File, _ int) ([]byte, error) { return fsys.ReadFile(f.Name()) },
	"Read":     func(_ *nfs.FS, f *nfs.File, _ int) ([]byte, error) { return io.ReadAll(f) },
	"one Read": func(_ *nfs.FS, f *nfs.File, size int) ([]byte, error) {
		p := make([]byte, size+8<<20)
		n, err := f.Read(p)
		return p[:n], err
	},
	"ReadAt": func(_ *nfs.FS, f *nfs.File, size int) ([]byte, error) {
		p := make([]byte, size)
		n, err := f.ReadAt(p, 0)
		return p[:n], err
	},
	"WriteTo": func(_ *nfs.FS, f *nfs.File, _ int) ([]byte, error) {
		var b bytes.Buffer
		_, err := f.WriteTo(&b)
		return b.Bytes(), err
	},
}

func open(t *testing.T, fsys *nfs.FS, name string) *nfs.File {
	t.Helper()
	f := get(fsys.OpenFile(name, os.O_RDONLY, 0))(t)
	t.Cleanup(func() { f.Close() })
	return f
}

func TestFaultyReads(t *testing.T) {
	if onBoth(t, TestFaultyReads) {
		return
	}
	data := noise(2<<20 + 77)
	for name, test := range map[string]struct {
		fault func(*readCall)
		want  error
	}{
		"short":         {func(c *readCall) { shorten(c, 70_001) }, nil},
		"never eof":     {func(c *readCall) { c.pass().Resok.Eof = false }, nil},
		"no attributes": {func(c *readCall) { c.pass().Resok.FileAttributes.AttributesFollow = false }, nil},
		"no progress":   {func(c *readCall) { c.res = new(nfs3.READ3res) }, io.ErrNoProgress},
		"too much":      {func(c *readCall) { c.args.Count++ }, rpc.ErrBadReply},
		"wrong count":   {func(c *readCall) { c.pass().Resok.Count-- }, rpc.ErrBadReply},
		"fails midway": {func(c *readCall) {
			if shorten(c, 70_001); c.args.Offset > 1<<20 {
				c.res = &nfs3.READ3res{Status: nfs3.NFS3ERR_SERVERFAULT}
			}
		}, nfs.Status(nfs3.NFS3ERR_SERVERFAULT)},
	} {
		if name == "wrong count" && version(t) == 4 {
			continue // it has no count
		}
		r := newRelay(t)
		put(t, r.dir, "f", data)
		tamper(r, nfs3.NfsV3Read, test.fault)
		fsys := r.mount(t)
		for way, read := range readers {
			t.Run(name+"/"+way, func(t *testing.T) {
				got, err := read(fsys, open(t, fsys, "f"), len(data))
				if wantError(t, err, test.want); err != nil {
					wantBytes(t, got, data[:len(got)])
				} else {
					wantBytes(t, got, data)
				}
			})
		}
	}
}

func TestReaderContract(t *testing.T) {
	if onBoth(t, TestReaderContract) {
		return
	}
	fsys, dir := mounted(t)
	for _, size := range []int{0, 1, 700} {
		put(t, dir, "f", noise(size))
		check(t, iotest.TestReader(open(t, fsys, "f"), noise(size)))
	}
}

func TestTransferSizes(t *testing.T) {
	if onBoth(t, TestTransferSizes) {
		return
	}
	for _, test := range []struct {
		limit, maxRecord, want uint32
	}{{0, 0, onVersion[uint32](t, 32<<10, 1<<20)}, {math.MaxUint32, 0, 1 << 20}, {5000, 0, 5000}, {64 << 20, 128 << 10, 124 << 10}} {
		r := newRelay(t)
		r.limit(test.limit)
		var read, written uint32
		tamper(r, nfs3.NfsV3Read, func(c *readCall) { read = max(read, c.args.Count) })
		tamper(r, nfs3.NfsV3Write, func(c *writeCall) { written = max(written, c.args.Count) })
		d := nfs.Dialer{RPC: rpc.Dialer{MaxRecord: int(test.maxRecord)}}
		fsys, data := get(d.Dial(t.Context(), r.url()))(t), noise(2<<20+1)
		check(t, fsys.WriteFile("f", data, 0o666))
		wantBytes(t, get(fsys.ReadFile("f"))(t), data)
		check(t, fsys.Close())
		if r.counted(); version(t) == 4 && test.limit == math.MaxUint32 {
			read -= 8 << 10 // which one READ asks for in addition
		}
		if read != test.want || written != test.want {
			t.Errorf("%+v: reads of %d and writes of %d", test, read, written)
		}
	}
}

func TestReadAheadFollowsTheReader(t *testing.T) {
	if onBoth(t, TestReadAheadFollowsTheReader) {
		return
	}
	r := newRelay(t)
	data := noise(24 << 20)
	put(t, r.dir, "f", data)
	var asked int
	tamper(r, nfs3.NfsV3Read, func(c *readCall) { asked += int(c.args.Count) })
	f, p := open(t, r.mount(t), "f"), make([]byte, 100)
	for _, off := range []int64{5 << 20, 0, 20 << 20, 1} {
		get(f.Seek(off, io.SeekStart))(t)
		get(io.ReadFull(f, p))(t)
		wantBytes(t, p, data[off:][:100])
	}
	if r.counted(); asked > 4*64<<10 {
		t.Errorf("four small reads asked for %d bytes", asked)
	}
	var rest bytes.Buffer
	get(io.CopyBuffer(struct{ io.Writer }{&rest}, struct{ io.Reader }{f}, make([]byte, 4096)))(t)
	wantBytes(t, rest.Bytes(), data[101:])
	if calls := r.counted(); calls["READ"] > 32 {
		t.Errorf("calls: %v", calls)
	}
}

// A server that answers nothing still gets a window's worth of calls.
func TestCallsArePipelined(t *testing.T) {
	if onBoth(t, TestCallsArePipelined) {
		return
	}
	r := newRelay(t)
	data := noise(12 << 20)
	put(t, r.dir, "f", data)
	for name, op := range map[string]func(*nfs.FS) error{
		"ReadFile":  func(fsys *nfs.FS) error { return errOf(fsys.ReadFile("f")) },
		"WriteTo":   func(fsys *nfs.FS) error { return errOf(open(t, fsys, "f").WriteTo(io.Discard)) },
		"WriteFile": func(fsys *nfs.FS) error { return fsys.WriteFile("g", data, 0o666) },
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			fourth := onCall(4)
			for _, p := range []*rpc.Proc[rpc.Raw, rpc.Raw]{raw(nfs3.NfsV3Read), raw(nfs3.NfsV3Write)} {
				tamper(r, p, func(c *rawCall) {
					if c.stall(); fourth() {
						cancel()
					}
				})
			}
			wantError(t, op(r.mount(t).WithContext(ctx)), context.Canceled)
		})
	}
}

func TestCloseEndsABlockedRead(t *testing.T) {
	if onBoth(t, TestCloseEndsABlockedRead) {
		return
	}
	r := newRelay(t)
	put(t, r.dir, "f", noise(10))
	f := open(t, r.mount(t), "f")
	tamper(r, nfs3.NfsV3Read, func(c *readCall) {
		c.stall()
		go f.Close()
	})
	wantError(t, errOf(f.Read(make([]byte, 1))), fs.ErrClosed)
}

func TestReadingAGrowingFile(t *testing.T) {
	if onBoth(t, TestReadingAGrowingFile) {
		return
	}
	fsys, dir := mounted(t)
	data := noise(3 << 20)
	put(t, dir, "f", data[:10])
	f := open(t, fsys, "f")
	wantBytes(t, get(io.ReadAll(f))(t), data[:10])
	put(t, dir, "f", data)
	wantBytes(t, get(io.ReadAll(f))(t), data[10:])
}

func TestAClaimedSizeIsNotTrusted(t *testing.T) {
	r := newRelay(t)
	data := noise(100_000)
	put(t, r.dir, "f", data)
	fsys := r.mount(t)
	for _, size := range []uint64{0, 7, 1 << 40, math.MaxUint64} {
		tamper(r, nfs3.NfsV3Lookup, func(c *lookupCall) { c.pass().Resok.ObjAttributes.Attributes.Size = size })
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		wantBytes(t, get(fsys.ReadFile("f"))(t), data)
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 32<<20 {
			t.Errorf("a claim of %d bytes cost %d", size, after.TotalAlloc-before.TotalAlloc)
		}
		wantBytes(t, get(io.ReadAll(open(t, fsys, "f")))(t), data)
	}
}

func TestOffsetsPast4GiB(t *testing.T) {
	if onBoth(t, TestOffsetsPast4GiB) {
		return
	}
	fsys, _ := mounted(t)
	f, p := get(fsys.Create("f"))(t), make([]byte, 5)
	defer f.Close()
	get(f.WriteAt([]byte("far"), 5<<30))(t)
	n, err := f.ReadAt(p, 5<<30-1)
	wantError(t, err, io.EOF)
	wantBytes(t, p[:n], []byte("\x00far"))
	if end := get(f.Seek(0, io.SeekEnd))(t); end != 5<<30+3 {
		t.Errorf("the file ends at %d", end)
	}
}
