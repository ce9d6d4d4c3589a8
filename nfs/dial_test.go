package nfs_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
)

func TestBadURLs(t *testing.T) {
	for url, message := range map[string]string{
		"127.0.0.1:/export":               "127.0.0.1:/export",
		"http://127.0.0.1/export":         "must look like",
		"nfs:///export":                   "must look like",
		"nfs://me@127.0.0.1/export":       "?uid=",
		"nfs://127.0.0.1/a#b":             "%23",
		"nfs://127.0.0.1/what?":           "%3F",
		"nfs://127.0.0.1/100%":            "escape",
		"nfs://127.0.0.1/a%00":            "NUL",
		"nfs://127.0.0.1:65536/":          "1 to 65535",
		"nfs://127.0.0.1/?mountport=0":    "1 to 65535",
		"nfs://127.0.0.1/?uid=-1":         `uid "-1"`,
		"nfs://127.0.0.1/?gid=4294967296": "gid",
		"nfs://127.0.0.1/?version=2":      "speaks versions 3 and 4.1",
		"nfs://127.0.0.1/?sec=krb4":       "one of sys, krb5",
		"nfs://127.0.0.1/?xprtsec=":       "one of none, tls",
		"nfs://127.0.0.1/?vers=3":         `unknown option "vers"`,
	} {
		wantMessage(t, errOf(nfs.Dial(t.Context(), url)), message)
	}
}

func TestFindingTheExport(t *testing.T) {
	if onBoth(t, TestFindingTheExport) {
		return
	}
	dir := scratch(t)
	put(t, dir, "a b/file", nil)
	within := dir[len(export)+1:]
	for path, want := range map[string]string{
		export:                     ".",
		export + "/":               ".",
		dir + "/a%20b/file":        within + "/a b/file",
		"/" + dir + "/x/..//new/":  within + "/new",
		nested + "/in/the/longest": onVersion(t, "", "nested/") + "in/the/longest",
		nested + "-not":            "nested-not",
	} {
		fsys, name, err := nfs.DialExport(t.Context(), urlOf(t, path))
		check(t, err)
		check(t, fsys.Close())
		if name != want {
			t.Errorf("%s: got %q, want %q", path, name, want)
		}
	}
	get(dial(t, "nfs://[::1]"+dir+"/a b").Stat("file"))(t)
	get(dial(t, "nfs://localhost:2049"+dir).Stat("a b"))(t)
	wantError(t, errOf(nfs.Dial(t.Context(), urlOf(t, dir+"/a b/file"))), syscall.ENOTDIR)
	for _, path := range []string{dir + "/missing", "/no/export"} {
		if _, err := nfs.Dial(t.Context(), urlOf(t, path)); !os.IsNotExist(err) {
			t.Errorf("%s: %v", path, err)
		}
	}
	wantMessage(t, errOf(nfs.Dial(t.Context(), urlOf(t, "/no/export"))), `"`+export+`"`)
}

func TestServerThatHidesItsExports(t *testing.T) {
	r := newRelay(t)
	put(t, r.dir, "f", nil)
	tamper(r, raw(mount.MountV3Export), func(c *rawCall) { c.err = rpc.ErrProcUnavail })
	get(r.mount(t).Stat("f"))(t)
	wantError(t, errOf(nfs.Exports(t.Context(), r.url())), rpc.ErrProcUnavail)
}

func TestExports(t *testing.T) {
	if onBoth(t, TestExports) {
		return
	}
	ganesha(t)
	exports := get(nfs.Exports(t.Context(), urlOf(t, "")))(t)
	i := slices.IndexFunc(exports, func(e nfs.Export) bool { return e.Path == readOnly })
	if len(exports) != onVersion(t, 5, 4) || i < 0 || len(exports[i].Clients) != onVersion(t, 1, 0) ||
		exports[i].ClientsUnknown != (version(t) == 4) {
		t.Errorf("got %v", exports)
	}
}

func TestCloseUnmounts(t *testing.T) {
	r := newRelay(t)
	var unmounted mount.Dirpath
	tamper(r, mount.MountV3Umnt, func(c *call[mount.Dirpath, rpc.Void]) { unmounted = *c.args })
	fsys := r.mount(t)
	check(t, fsys.Close())
	check(t, fsys.Close())
	if wantCalls(t, r, map[string]int{"UMNT": 1}); unmounted != export {
		t.Errorf("unmounted %q", unmounted)
	}
	wantError(t, errOf(nfs.Dial(t.Context(), r.url()+"/missing")), fs.ErrNotExist)
	if calls := r.counted(); calls["UMNT"] != 1 {
		t.Errorf("calls of a failed Dial: %v", calls)
	}
}

func TestFixedPortsNeedNoPortmapper(t *testing.T) {
	if !testnet.Isolate(t) {
		return
	}
	rpcbind, err := testnet.RPCBind()
	testnet.Check(t, err)
	testnet.Check(t, errOf(testnet.StartGanesha(testnet.Export{Dir: export})))
	rpcbind.Kill()
	for _, url := range []string{"nfs://127.0.0.1%s?nfsport=2049&mountport=20048", "nfs://127.0.0.1%s?mountport=20048"} {
		get(dial(t, fmt.Sprintf(url, export)).Stat("."))(t)
	}
	wantMessage(t, errOf(nfs.Dial(t.Context(), "nfs://127.0.0.1:1"+export)), "?mountport=")
}

func TestFlavors(t *testing.T) {
	r := newRelay(t)
	var used rpc.Flavor
	tamper(r, raw(nfs3.NfsV3Fsinfo), func(c *rawCall) {
		used, c.err = rpc.RequestFrom(c.ctx).Cred.Flavor, rpc.ErrProcUnavail
	})
	offer := func(flavors ...uint32) error {
		tamper(r, mount.MountV3Mnt, func(c *mntCall) { c.pass().Mountinfo.AuthFlavors = flavors })
		fsys, _, err := nfs.DialExport(t.Context(), r.url())
		if r.counted(); err != nil {
			return err
		}
		return fsys.Close()
	}
	for _, test := range []struct {
		offered []uint32
		want    rpc.Flavor
	}{{nil, rpc.AuthSys}, {[]uint32{0}, rpc.AuthNone}, {[]uint32{390003, 0, 1}, rpc.AuthSys}} {
		if check(t, offer(test.offered...)); used != test.want {
			t.Errorf("offered %v, used %v", test.offered, used)
		}
	}
	err := offer(390005, 99)
	if wantMessage(t, err, "only krb5p, flavor 99"); !os.IsPermission(err) {
		t.Error(err)
	}
	check(t, dial(t, "nfs://127.0.0.1"+anonymous).WriteFile("f", nil, 0o666))
}

func TestReservedPort(t *testing.T) {
	if aloneOnBoth(t, TestReservedPort) {
		return
	}
	ganesha(t)
	url := urlOf(t, privileged)
	get(dial(t, url).Stat("."))(t)

	// With every reserved port taken, root is no better off than other users.
	for port := range 1023 {
		if l, err := net.Listen("tcp", fmt.Sprint(":", port+1)); err == nil {
			defer l.Close()
		}
	}
	get(dial(t, "nfs://127.0.0.1"+export).Stat("."))(t)
	wantMessage(t, errOf(nfs.Dial(t.Context(), url)), "source port below 1024")

	r := newRelay(t) // as Linux refuses
	tamper(r, mount.MountV3Mnt, func(c *mntCall) { c.res = &mount.Mountres3{FhsStatus: mount.MNT3ERR_ACCES} })
	tamper4(r, func(c compoundCall) {
		if c.name() == "LOOKUP" {
			c.refuse(nfs4.NFS4ERR_PERM)
		}
	})
	_, err := nfs.Dial(t.Context(), r.url())
	if wantMessage(t, err, "source port below 1024"); !os.IsPermission(err) {
		t.Error(err)
	}
}

func TestIdentityAndPermissions(t *testing.T) {
	if onBoth(t, TestIdentityAndPermissions) {
		return
	}
	root, dir := mounted(t)
	user := dial(t, "nfs://127.0.0.1"+dir+"?uid=1234&gid=5678")
	check(t, user.WriteFile("mine", []byte("data"), 0o444))
	if attr := get(user.Stat("mine"))(t).Sys().(*nfs.Attr); attr.UID != 1234 || attr.GID != 5678 || attr.Size != 4 {
		t.Errorf("got %+v", attr)
	}
	check(t, root.WriteFile("secret", nil, 0o640))
	check(t, root.Mkdir("closed", 0o755))
	check(t, root.WriteFile("closed/open", nil, 0o666))
	check(t, root.Chmod("closed/open", 0o666))
	check(t, user.WriteFile("closed/open", []byte("x"), 0o666))
	for i, err := range []error{
		user.WriteFile("mine", nil, 0o666), user.Truncate("mine", 0), errOf(user.Open("secret")), errOf(user.ReadFile("secret")),
		errOf(user.Create("closed/new")), user.Chmod("secret", 0o777), user.Remove("closed/open"), user.RemoveAll("closed"),
	} {
		if !os.IsPermission(err) || !errors.Is(err, fs.ErrPermission) {
			t.Errorf("operation %d: %v", i, err)
		}
	}
	wantError(t, errOf(user.OpenFile("closed/open", os.O_CREATE|os.O_EXCL, 0)), fs.ErrExist)
	wantStored(t, dir, "mine", []byte("data"))
	wantError(t, dial(t, "nfs://127.0.0.1"+readOnly).WriteFile("f", nil, 0o666), syscall.EROFS)
}

func TestContexts(t *testing.T) {
	if onBoth(t, TestContexts) {
		return
	}
	r := newRelay(t)
	put(t, r.dir, "f", nil)
	ctx, cancel := context.WithCancel(t.Context())
	fsys := get(nfs.Dial(ctx, r.url()))(t)
	defer fsys.Close()
	f := get(fsys.WithContext(ctx).Create("g"))(t)
	get(f.WriteString("unsent"))(t)
	tamper(r, raw(nfs3.NfsV3Write), (*rawCall).stall)
	cancel()
	get(fsys.Stat("f"))(t)
	wantError(t, errOf(fsys.WithContext(ctx).Stat("f")), context.Canceled)
	wantError(t, errOf(f.WriteString("more")), context.Canceled)
	wantError(t, f.Close(), context.Canceled)
	wantError(t, errOf(nfs.Dial(ctx, r.url())), context.Canceled)
}

func TestMountAnswersButNFSDoesNot(t *testing.T) {
	r := newRelay(t)
	url := fmt.Sprintf("nfs://127.0.0.1%s?nfsport=1&mountport=%d", r.dir, r.port)
	wantMessage(t, errOf(nfs.Dial(t.Context(), url)), "refused")
	wantCalls(t, r, map[string]int{"EXPORT": 1, "MNT": 1, "UMNT": 1})
}
