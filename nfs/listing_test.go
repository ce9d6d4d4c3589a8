package nfs_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"

	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/rpc"
)

// crowd fills a directory with files, each as long as its name, and returns the
// names in order.
func crowd(t *testing.T, dir string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("f", i))
		put(t, dir, names[i], []byte(names[i]))
	}
	slices.Sort(names)
	return names
}

func wantEntries(t *testing.T, entries []fs.DirEntry, want []string) {
	t.Helper()
	var names []string
	for _, e := range entries {
		if info := get(e.Info())(t); info.Size() != int64(len(e.Name())) || !info.Mode().IsRegular() {
			t.Fatalf("got %v", info)
		}
		names = append(names, e.Name())
	}
	if slices.Sort(names); !slices.Equal(names, want) {
		t.Fatalf("got %d names, want %d", len(names), len(want))
	}
}

func TestFaultyListings(t *testing.T) {
	if onBoth(t, TestFaultyListings) {
		return
	}
	eachEntry := func(change func(*nfs3.Entryplus3)) func(*plusCall) {
		return func(c *plusCall) {
			for i := range c.pass().Resok.Reply.Entries {
				change(&c.res.Resok.Reply.Entries[i])
			}
		}
	}
	named := func(name string) func(*plusCall) { return eachEntry(func(e *nfs3.Entryplus3) { e.Name = name }) }
	badCookieIf := func(when func() bool) func(*plusCall) {
		return func(c *plusCall) {
			if c.args.Cookie != 0 && when() {
				c.res = &nfs3.READDIRPLUS3res{Status: nfs3.NFS3ERR_BAD_COOKIE}
			}
		}
	}
	r := newRelay(t)
	r.limit(4096)
	names := crowd(t, r.dir, 200)
	for name, test := range map[string]struct {
		fault   func(*plusCall)
		message string
	}{
		"no attributes":   {eachEntry(func(e *nfs3.Entryplus3) { e.NameAttributes.AttributesFollow = false }), ""},
		"no handles":      {eachEntry(func(e *nfs3.Entryplus3) { e.NameHandle.HandleFollows = false }), ""},
		"not supported":   {func(c *plusCall) { c.res = &nfs3.READDIRPLUS3res{Status: nfs3.NFS3ERR_NOTSUPP} }, ""},
		"no procedure":    {func(c *plusCall) { c.err = rpc.ErrProcUnavail }, ""},
		"some bad cookie": {badCookieIf(onCall(2, 5, 9, 14)), ""},
		"only bad cookie": {badCookieIf(func() bool { return true }), "keeps changing"},
		"cookie ignored":  {func(c *plusCall) { c.args.Cookie = 0 }, "no progress"},
		"empty pages":     {func(c *plusCall) { c.pass().Resok.Reply = nfs3.Dirlistplus3{} }, "no progress"},
		"slash":           {named("../../etc/passwd"), "impossible name"},
		"NUL":             {named("a\x00\x1b"), `"a\x00\x1b"`},
		"empty name":      {named(""), "impossible name"},
		"vanished": {func(c *plusCall) {
			list := &c.pass().Resok.Reply
			list.Entries = slices.Insert(list.Entries, 0, nfs3.Entryplus3{Name: "gone"}, nfs3.Entryplus3{Name: ".."})
		}, ""},
		"verifier": {func(c *plusCall) {
			if verifier := [8]byte{7: 1}; c.args.Cookie == 0 != (c.args.Cookieverf != verifier) {
				c.err = rpc.ErrGarbageArgs
			} else {
				c.args.Cookieverf = [8]byte{}
				c.pass().Resok.Cookieverf = verifier
			}
		}, ""},
	} {
		if (name == "not supported" || name == "no procedure") && version(t) == 4 {
			continue // it has only one way to list
		}
		t.Run(name, func(t *testing.T) {
			tamper(r, nfs3.NfsV3Readdirplus, test.fault)
			entries, err := r.mount(t).ReadDir(".")
			if test.message != "" {
				wantMessage(t, err, test.message)
				return
			}
			check(t, err)
			wantEntries(t, entries, names)
		})
	}
}

func TestListingsAreStreamed(t *testing.T) {
	if onBoth(t, TestListingsAreStreamed) {
		return
	}
	r := newRelay(t)
	names := crowd(t, r.dir, 5000)
	fsys := r.mount(t)
	wantEntries(t, get(fsys.ReadDir("."))(t), names)
	if calls := r.counted(); calls["READDIRPLUS"]+calls["READDIR"] > 10 || calls["LOOKUP"] > 0 {
		t.Errorf("calls: %v", calls)
	}
	r.limit(4096)
	fsys = r.mount(t)
	for _, err := range fsys.Entries(".") {
		check(t, err)
		break
	}
	get(open(t, fsys, ".").ReadDir(3))(t)
	if calls := r.counted(); calls["READDIRPLUS"]+calls["READDIR"] > 4 {
		t.Errorf("calls: %v", calls)
	}
	check(t, r.mount(t).RemoveAll("missing/too"))
	check(t, dial(t, "nfs://127.0.0.1"+export).RemoveAll(r.dir[len(export)+1:]))
	wantError(t, errOf(os.Stat(r.dir)), fs.ErrNotExist)
}

// shiftingCookies makes cookies count entries, as they do on some servers. A
// client that keeps one across a removal then misses entries.
func shiftingCookies(r *relay) {
	tamper(r, nfs3.NfsV3Readdirplus, func(c *plusCall) {
		from := int(c.args.Cookie)
		c.args.Cookie, c.args.Dircount, c.args.Maxcount = 0, 1<<20, 1<<20
		list := &c.pass().Resok.Reply
		for i := range list.Entries {
			list.Entries[i].Cookie = uint64(i + 1)
		}
		rest := list.Entries[min(from, len(list.Entries)):]
		list.Entries, list.Eof = rest[:min(len(rest), 20)], len(rest) <= 20
	})
}

func TestRemovingWhileListing(t *testing.T) {
	if onBoth(t, TestRemovingWhileListing) {
		return
	}
	for name, empty := range map[string]func(*nfs.FS) error{
		"RemoveAll": func(fsys *nfs.FS) error { return fsys.RemoveAll("dir") },
		"a loop": func(fsys *nfs.FS) error {
			for e, err := range fsys.Entries("dir") {
				check(t, err)
				check(t, fsys.Remove("dir/"+e.Name()))
			}
			return fsys.Remove("dir")
		},
	} {
		r := newRelay(t)
		shiftingCookies(r)
		crowd(t, r.dir+"/dir", 150)
		if err := empty(r.mount(t)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		wantError(t, errOf(os.Stat(r.dir+"/dir")), fs.ErrNotExist)
	}
}

func TestRemoveAllRemovesWhatItCan(t *testing.T) {
	if onBoth(t, TestRemoveAllRemovesWhatItCan) {
		return
	}
	r := newRelay(t)
	crowd(t, r.dir+"/dir/sub", 40)
	put(t, r.dir, "outside/kept", []byte("kept"))
	check(t, os.Symlink("../outside", r.dir+"/dir/link"))
	tamper(r, nfs3.NfsV3Remove, func(c *call[nfs3.REMOVE3args, nfs3.REMOVE3res]) {
		if c.args.Object.Name == "f7" {
			c.res = &nfs3.REMOVE3res{Status: nfs3.NFS3ERR_PERM}
		}
	})
	fsys := r.mount(t)
	wantError(t, fsys.RemoveAll("dir/"), fs.ErrPermission)
	wantEntries(t, get(os.ReadDir(r.dir+"/dir/sub"))(t), []string{"f7"})
	wantError(t, errOf(os.Lstat(r.dir+"/dir/link")), fs.ErrNotExist)
	for _, name := range []string{".", "./", "dir/..", "outside/."} {
		wantMessage(t, fsys.RemoveAll(name), "invalid argument")
	}
	wantStored(t, r.dir, "outside/kept", []byte("kept"))
}
