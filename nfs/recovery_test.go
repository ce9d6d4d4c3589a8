package nfs_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
)

// everything uses each procedure that the client needs, and checks the results.
func everything(t *testing.T, fsys *nfs.FS) {
	t.Helper()
	data := noise(1<<20 + 1)
	check(t, fsys.Mkdir("dir", 0o777))
	f := get(fsys.OpenFile("dir/a", os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600))(t)
	get(f.Write(data))(t)
	check(t, f.Close())
	check(t, fsys.Rename("dir/a", "dir/b"))
	check(t, fsys.Link("dir/b", "dir/c"))
	check(t, fsys.Symlink("c", "dir/d"))
	check(t, fsys.WriteFile("dir/e", []byte("e"), 0o600))
	wantBytes(t, get(fsys.ReadFile("dir/d"))(t), data)
	wantBytes(t, get(fsys.ReadFile("dir/e"))(t), []byte("e"))
	entries := get(fsys.ReadDir("dir"))(t)
	if info := get(entries[0].Info())(t); len(entries) != 4 || info.Size() != int64(len(data)) || info.Mode() != 0o600 {
		t.Fatalf("got %v", entries)
	}
	for _, name := range []string{"dir/b", "dir/c", "dir/d", "dir/e", "dir"} {
		check(t, fsys.Remove(name))
	}
	if left := get(fsys.ReadDir("."))(t); len(left) > 0 || get(fsys.Space("."))(t).TotalBytes == 0 {
		t.Fatalf("left %v", left)
	}
}

// tamperAll gives every NFS procedure a fault of its own.
func tamperAll(r *relay, newFault func() func(*rawCall)) {
	for num := range uint32(nfs3.NFSPROC3_COMMIT) {
		tamper(r, &rpc.Proc[rpc.Raw, rpc.Raw]{Prog: nfs3.NFS_PROGRAM, Vers: 3, Num: num + 1}, newFault())
	}
}

func TestBusyServer(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	refused := make(map[uint32]bool)
	tamperAll(r, func() func(*rawCall) {
		busy := onCall(1, 2, 4)
		return func(c *rawCall) {
			if xid := rpc.RequestFrom(c.ctx).XID; refused[xid] {
				t.Errorf("XID %d came again", xid)
			} else if busy() {
				refused[xid], c.res = true, refusal(nfs3.NFS3ERR_JUKEBOX)
			}
		}
	})
	fsys := r.mount(t)
	everything(t, fsys)

	ctx, cancel := context.WithCancel(t.Context())
	third := onCall(3)
	tamper(r, raw(nfs3.NfsV3Lookup), func(c *rawCall) {
		if c.res = refusal(nfs3.NFS3ERR_JUKEBOX); third() {
			cancel()
		}
	})
	start := time.Now()
	wantError(t, errOf(fsys.WithContext(ctx).Stat("f")), context.Canceled)
	if waited := time.Since(start); waited < 30*time.Millisecond {
		t.Errorf("three calls within %v", waited)
	}
}

// The relay has no cache of replies, so each of these calls really runs twice.
func TestLostReplies(t *testing.T) {
	r := newRelay(t)
	fsys := r.mount(t)
	tamperAll(r, func() func(*rawCall) {
		lose := onCall(1, 3)
		return func(c *rawCall) {
			if lose() {
				c.pass()
				c.hangUp()
			}
		}
	})
	everything(t, fsys)

	// A real refusal is not taken for the echo of a success.
	put(t, r.dir, "dir/f", nil)
	tamper(r, raw(nfs3.NfsV3Mkdir), func(c *rawCall) {
		if _, err := os.Stat(r.dir + "/raced"); err != nil {
			put(t, r.dir, "raced", nil)
			c.hangUp()
		}
	})
	wantError(t, fsys.Mkdir("dir", 0o777), fs.ErrExist)
	wantError(t, fsys.Mkdir("raced", 0o777), fs.ErrExist)
	wantError(t, fsys.Remove("missing"), fs.ErrNotExist)
}

func TestAbsentAttributesAndHandles(t *testing.T) {
	for _, handles := range []bool{true, false} {
		r := newRelay(t)
		tamper(r, nfs3.NfsV3Lookup, func(c *lookupCall) { c.pass().Resok.ObjAttributes.AttributesFollow = false })
		tamper(r, nfs3.NfsV3Create, func(c *createCall) {
			ok := &c.pass().Resok
			ok.Obj.HandleFollows, ok.ObjAttributes.AttributesFollow = handles, false
		})
		tamper(r, nfs3.NfsV3Mkdir, func(c *call[nfs3.MKDIR3args, nfs3.MKDIR3res]) { c.pass().Resok = nfs3.MKDIR3resok{} })
		tamper(r, nfs3.NfsV3Setattr, func(c *call[nfs3.SETATTR3args, nfs3.SETATTR3res]) { c.pass().Resok = nfs3.SETATTR3resok{} })
		tamper(r, nfs3.NfsV3Write, func(c *writeCall) { c.pass().Resok.FileWcc = nfs3.WccData{} })
		everything(t, r.mount(t))
	}
}

func TestExclusiveCreate(t *testing.T) {
	if onBoth(t, TestExclusiveCreate) {
		return
	}
	r := newRelay(t)
	var modes []fmt.Stringer
	tamper(r, nfs3.NfsV3Create, func(c *createCall) { modes = append(modes, c.args.How.Mode) })
	tamper4(r, func(c compoundCall) {
		if open := c.op().Opopen(); open != nil {
			modes = append(modes, open.Openhow.How.Mode)
		}
	})
	fsys := r.mount(t)
	const flag = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	check(t, get(fsys.OpenFile("f", flag, 0o600))(t).Close())
	wantCalls(t, r, onVersion(t, map[string]int{"CREATE": 1, "SETATTR": 1}, map[string]int{"OPEN": 1, "SETATTR": 1, "CLOSE": 1}))
	info := get(fsys.Stat("f"))(t)
	if modes[0].String() != onVersion(t, "EXCLUSIVE", "EXCLUSIVE4_1") || info.Mode() != 0o600 || time.Since(info.ModTime()).Abs() > time.Hour ||
		time.Since(info.Sys().(*nfs.Attr).Atime).Abs() > time.Hour {
		t.Errorf("created with %v: %+v", modes, info.Sys())
	}
	check(t, fsys.Symlink("nowhere", "link"))
	for _, name := range []string{"f", "link", "."} {
		if _, err := fsys.OpenFile(name, flag, 0o600); !os.IsExist(err) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPathsFollowOtherClients(t *testing.T) {
	if onBoth(t, TestPathsFollowOtherClients) {
		return
	}
	fsys, dir := mounted(t)
	other := dial(t, "nfs://127.0.0.1"+dir)
	replace := func(text string) {
		check(t, other.MkdirAll("a/b", 0o777))
		check(t, other.WriteFile("a/b/f", []byte(text), 0o666))
		wantBytes(t, get(fsys.ReadFile("a/b/f"))(t), []byte(text))
	}
	replace("first")
	replace("written over")
	check(t, other.Rename("a", "moved"))
	replace("in a new directory")
	check(t, fsys.WriteFile("a/b/g", []byte("here"), 0o666))
	wantStored(t, dir, "a/b/g", []byte("here"))
	check(t, other.RemoveAll("a"))
	replace("after a removal")
}

func TestStaleHandles(t *testing.T) {
	if onBoth(t, TestStaleHandles) {
		return
	}
	outer, dir := mounted(t)
	check(t, outer.Mkdir("top", 0o777))
	check(t, outer.WriteFile("top/f", []byte("old"), 0o666))
	fsys, pinned := dial(t, "nfs://127.0.0.1"+dir+"/top"), get(outer.OpenRoot("top"))(t)
	check(t, outer.RemoveAll("top"))
	check(t, outer.Mkdir("top", 0o777))
	check(t, outer.WriteFile("top/f", []byte("new"), 0o666))
	wantBytes(t, get(fsys.ReadFile("f"))(t), []byte("new"))
	wantError(t, errOf(pinned.Stat("f")), syscall.ESTALE)

	f := get(fsys.OpenFile("f", os.O_RDWR, 0))(t)
	check(t, outer.Remove("top/f"))
	check(t, outer.WriteFile("top/f", []byte("newer"), 0o666))
	if data, err := io.ReadAll(f); version(t) == 3 || err != nil {
		wantError(t, err, syscall.ESTALE)
		get(f.WriteString("lost"))(t)
		wantError(t, f.Close(), syscall.ESTALE)
	} else { // the server keeps an open file
		wantBytes(t, data, []byte("new"))
		get(f.WriteString("lost"))(t)
		check(t, f.Close())
	}
	wantStored(t, dir, "top/f", []byte("newer"))

	r := newRelay(t)
	fsys = r.mount(t)
	tamper(r, raw(nfs3.NfsV3Getattr), func(c *rawCall) { c.res = refusal(nfs3.NFS3ERR_STALE) })
	tamper4(r, func(c compoundCall) {
		if c.name() == "GETATTR" {
			c.refuse(nfs4.NFS4ERR_FHEXPIRED)
		}
	})
	wantError(t, errOf(fsys.Stat(".")), syscall.ESTALE)
	wantCalls(t, r, map[string]int{"GETATTR": 2, "LOOKUP": 1})
}

func TestStaleExportIsMountedAgain(t *testing.T) {
	r := newRelay(t)
	old, first := []byte("from before a restart"), onCall(1)
	tamper(r, mount.MountV3Mnt, func(c *mntCall) {
		if first() {
			c.pass().Mountinfo.Fhandle = old
		}
	})
	tamper(r, raw(nfs3.NfsV3Fsinfo), func(c *rawCall) { c.err = rpc.ErrProcUnavail })
	tamper(r, nfs3.NfsV3Lookup, func(c *lookupCall) {
		if bytes.Equal(c.args.What.Dir.Data, old) {
			c.res = &nfs3.LOOKUP3res{Status: nfs3.NFS3ERR_STALE}
		}
	})
	everything(t, r.mount(t))
}

// Here every LOOKUP of a file gives another handle, of the greatest length.
func TestOneFileWithManyHandles(t *testing.T) {
	r := newRelay(t)
	put(t, r.dir, "f", nil)
	put(t, r.dir, "g", nil)
	fsys := r.mount(t)
	real := make(map[string][]byte)
	tamper(r, nfs3.NfsV3Lookup, func(c *lookupCall) {
		alias := bytes.Repeat([]byte{byte(len(real))}, nfs3.NFS3_FHSIZE)
		found := &c.pass().Resok.Object
		real[string(alias)], found.Data = found.Data, alias
	})
	for _, p := range []*rpc.Proc[rpc.Raw, rpc.Raw]{raw(nfs3.NfsV3Getattr), raw(nfs3.NfsV3Access), raw(nfs3.NfsV3Read), raw(nfs3.NfsV3Write), raw(nfs3.NfsV3Commit)} {
		tamper(r, p, func(c *rawCall) {
			h := nfs3.NfsFh3{Data: real[string((*c.args)[4:][:nfs3.NFS3_FHSIZE])]}
			*c.args = slices.Concat(get(h.MarshalBinary())(t), (*c.args)[4+nfs3.NFS3_FHSIZE:])
		})
	}
	f := get(fsys.OpenFile("f", os.O_WRONLY, 0))(t)
	defer f.Close()
	get(f.WriteString("buffered"))(t)
	wantBytes(t, get(fsys.ReadFile("f"))(t), []byte("buffered"))
	info := get(f.Stat())(t)
	if !nfs.SameFile(info, get(fsys.Stat("f"))(t)) || nfs.SameFile(info, get(fsys.Stat("g"))(t)) {
		t.Error("SameFile is wrong")
	}
}
