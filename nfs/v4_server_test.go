package nfs_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
)

// withOwnGanesha runs f beside the other such tests, with rpcbind and a Ganesha of
// its own.
func withOwnGanesha(t *testing.T, config testnet.GaneshaConfig, f func(g *testnet.Ganesha, rpcbind *testnet.Daemon)) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	rpcbind, err := testnet.RPCBind()
	testnet.Check(t, err)
	g, err := config.Start(testnet.Export{Dir: export, Options: testnet.Uncached}, testnet.Export{Dir: testnet.Dir + "/far/away"})
	testnet.Check(t, err)
	f(g, rpcbind)
}

// A witness notes the outcomes of a client's calls, and can cut it off.
type witness struct {
	cut  atomic.Bool
	mu   sync.Mutex
	seen map[string]int // by purpose and status
}

func (w *witness) dial(t *testing.T) *nfs.FS {
	w.seen = map[string]int{}
	d := nfs.Dialer{RPC: rpc.Dialer{Interceptors: []rpc.Interceptor{func(ctx context.Context, call rpc.Call, next rpc.Caller) error {
		if w.cut.Load() {
			return syscall.ENETUNREACH
		}
		err := next.Invoke(ctx, call)
		if args, ok := call.Args.(*nfs4.COMPOUND4args); ok && err == nil {
			i, name := purpose(args)
			if open := args.Argarray[i].Opopen(); open != nil {
				name = open.Claim.Claim.String()
			}
			w.mu.Lock()
			defer w.mu.Unlock()
			w.seen[name+" "+call.Result.(*nfs4.COMPOUND4res).Status.String()]++
		}
		return err
	}}}}
	fsys := get(d.Dial(t.Context(), urlOf(t, export)))(t)
	t.Cleanup(func() { fsys.Close() })
	return fsys
}

func (w *witness) outcomes() map[string]int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.seen)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(40 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for " + what)
		}
	}
}

func TestV4RestartWithGracePeriod(t *testing.T) {
	// The period ends early, once all clients have reclaimed.
	config := testnet.GaneshaConfig{Settings: map[string]string{"NFSV4.Graceless": "false", "NFSV4.Grace_Period": "30", "NFSV4.Lease_Lifetime": "6"}}
	withOwnGanesha(t, config, func(g *testnet.Ganesha, _ *testnet.Daemon) {
		var busy, idle witness
		fsys, data := busy.dial(t), noise(5<<20+1)
		f, idleFile := get(fsys.Create("f"))(t), get(idle.dial(t).Create("idle"))(t)
		get(f.Write(data[:3<<20]))(t)
		idle.cut.Store(true)
		check(t, g.Restart())

		get(f.Write(data[3<<20:]))(t)
		made := make(chan error)
		go func() { made <- fsys.WriteFile("new", []byte("new"), 0o666) }()
		eventually(t, "the grace period", func() bool { return busy.outcomes()["CLAIM_NULL NFS4ERR_GRACE"] > 0 })
		idle.cut.Store(false) // its renewal must find the restart
		check(t, errors.Join(<-made, f.Close(), errOf(idleFile.WriteString("idle")), idleFile.Close()))
		wantStored(t, export, "f", data)
		wantStored(t, export, "new", []byte("new"))
		wantStored(t, export, "idle", []byte("idle"))
		for _, seen := range []map[string]int{busy.outcomes(), idle.outcomes()} {
			if seen["CLAIM_PREVIOUS NFS4_OK"] != 1 || seen["RECLAIM_COMPLETE NFS4_OK"] != 2 || seen["CLAIM_FH NFS4_OK"] > 0 {
				t.Errorf("calls: %v", seen)
			}
		}
	})
}

func TestV4IdleLongerThanTheLease(t *testing.T) {
	const lease = 6 * time.Second
	withOwnGanesha(t, testnet.GaneshaConfig{Settings: map[string]string{"NFSV4.Lease_Lifetime": "6"}}, func(*testnet.Ganesha, *testnet.Daemon) {
		var idle, absent witness
		kept, fsys := get(idle.dial(t).Create("kept"))(t), absent.dial(t)
		expired := get(fsys.Create("expired"))(t)
		get(expired.WriteString("before, "))(t)
		check(t, expired.Sync())
		absent.cut.Store(true)
		time.Sleep(lease + 1500*time.Millisecond)
		absent.cut.Store(false)

		for _, f := range []*nfs.File{kept, expired} {
			get(f.WriteString("after"))(t)
			check(t, f.Close())
		}
		wantStored(t, export, "kept", []byte("after"))
		wantStored(t, export, "expired", []byte("before, after"))
		if seen := idle.outcomes(); seen["SEQUENCE NFS4_OK"] < 2 || seen["SEQUENCE NFS4_OK"] > 20 || seen["EXCHANGE_ID NFS4_OK"] != 1 {
			t.Errorf("the idle client's calls: %v", seen)
		}
		if seen := absent.outcomes(); seen["EXCHANGE_ID NFS4_OK"] < 2 || seen["CLAIM_FH NFS4_OK"] != 1 {
			t.Errorf("the absent client's calls: %v", seen)
		}
	})
}

func TestV4RestartWithoutGracePeriod(t *testing.T) {
	withOwnGanesha(t, testnet.GaneshaConfig{}, func(g *testnet.Ganesha, _ *testnet.Daemon) {
		fsys := dial(t, "nfs://127.0.0.1"+export+"?uid=1000&gid=1000")
		readOnly := get(fsys.OpenFile("read-only", os.O_WRONLY|os.O_CREATE, 0o444))(t)
		replaced, taken := get(fsys.Create("replaced"))(t), get(fsys.Create("taken"))(t)
		g.Kill()
		check(t, errors.Join(os.Remove(export+"/replaced"), os.Chown(export+"/taken", 0, 0), os.Chmod(export+"/taken", 0o600)))
		put(t, export, "replaced", []byte("another"))
		check(t, g.Start())
		for f, want := range map[*nfs.File]error{readOnly: nil, replaced: syscall.ESTALE, taken: syscall.EACCES} {
			get(f.WriteString("data"))(t)
			wantError(t, f.Close(), want)
		}
		wantStored(t, export, "read-only", []byte("data"))
		wantStored(t, export, "replaced", []byte("another"))
	})
}

func TestServerWithOnlyVersion4(t *testing.T) {
	withOwnGanesha(t, testnet.GaneshaConfig{Port: testnet.NFSPort}, func(_ *testnet.Ganesha, rpcbind *testnet.Daemon) {
		const url = "nfs://127.0.0.1" + export
		everything(t, dial(t, url))
		rpcbind.Kill()
		everything(t, dial(t, url))
		var paths []string
		for _, e := range get(nfs.Exports(t.Context(), url))(t) {
			paths = append(paths, e.Path)
		}
		if !slices.Equal(paths, []string{export, testnet.Dir + "/far/away"}) {
			t.Errorf("exports: %q", paths)
		}
		wantMessage(t, errOf(nfs.Dial(t.Context(), url+"?version=3")), "MOUNT")
		wantMessage(t, errOf(nfs.Dial(t.Context(), "nfs://127.0.0.1/elsewhere")), "not within an export")

		silent := get(net.Listen("tcp", ":111"))(t) // as behind a firewall
		defer silent.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		check(t, get(nfs.Dial(ctx, url))(t).Close())
	})
}

// NFSv4 shows the directories above the exports, which look like any others.
func TestV4RemoveAllAboveAnExport(t *testing.T) {
	withOwnGanesha(t, testnet.GaneshaConfig{}, func(*testnet.Ganesha, *testnet.Daemon) {
		const away = testnet.Dir + "/far/away"
		put(t, away, "f", []byte("f"))
		top := dial(t, "nfs://127.0.0.1"+testnet.Dir)
		for _, name := range []string{"far", "far/away"} {
			wantError(t, top.RemoveAll(name), syscall.EROFS)
			wantStored(t, away, "f", []byte("f"))
		}
	})
}

func TestServerWithOnlyVersion40(t *testing.T) {
	config := testnet.GaneshaConfig{Port: testnet.NFSPort, Settings: map[string]string{"NFSV4.Minor_Versions": "0"}}
	withOwnGanesha(t, config, func(*testnet.Ganesha, *testnet.Daemon) {
		for _, options := range []string{"", "?version=4"} {
			_, err := nfs.Dial(t.Context(), "nfs://127.0.0.1"+export+options)
			wantMessage(t, err, "does not speak NFSv4.0")
			wantError(t, err, errors.ErrUnsupported)
		}
	})
}

func TestChoiceOfVersion(t *testing.T) {
	r := newRelay(t) // which has only version 3
	check(t, get(nfs.Dial(t.Context(), r.url()))(t).Close())
	wantMessage(t, errOf(nfs.Dial(t.Context(), r.url()+"?version=4")), "version")

	r.serve4(t)
	for options, want := range map[string]string{"": "MNT", "?version=3": "MNT", "?version=4": "EXCHANGE_ID", "?version=4.1": "EXCHANGE_ID"} {
		r.counted()
		check(t, get(nfs.Dial(t.Context(), r.url()+options))(t).Close())
		if calls := r.counted(); calls[want] != 1 || calls["MNT"]+calls["EXCHANGE_ID"] != 1 {
			t.Errorf("%q: %v", options, calls)
		}
	}

	// On Linux the tree of exports has storage, that of the server's own root.
	tamper4(r, func(c compoundCall) {
		if c.name() == "GETATTR" {
			if attrs := &c.pass().Resarray[2].Opgetattr().Resok4.ObjAttributes; attrs.Attrmask[1]>>(nfs4.FATTR4_SPACE_TOTAL-32) == 1 {
				attrs.AttrVals[len(attrs.AttrVals)-1] = 1
			}
		}
	})
	wantMessage(t, errOf(nfs.Dial(t.Context(), fmt.Sprintf("nfs://127.0.0.1:%d/mistyped", r.port))), "not within an export")

	tamper(r, raw(mount.MountV3Mnt), func(c *rawCall) { c.res = refusal(nfs3.NFS3ERR_ACCES) }) // an export for NFSv4 alone
	everything(t, dial(t, r.url()))
}

func TestV4OwnersThatAreNames(t *testing.T) {
	withOwnGanesha(t, testnet.GaneshaConfig{Settings: map[string]string{
		"NFSV4.Only_Numeric_Owners": "false", "NFSV4.Allow_Numeric_Owners": "false", "NFSV4.UseGetpwnam": "true", "NFSV4.DomainName": `"rpc.test"`,
	}}, func(*testnet.Ganesha, *testnet.Daemon) {
		fsys := dial(t, "nfs://127.0.0.1"+export)
		check(t, fsys.WriteFile("f", nil, 0o666))
		check(t, fsys.Chown("f", 1, 2))
		attr := get(get(fsys.ReadDir("."))(t)[0].Info())(t).Sys().(*nfs.Attr)
		if got := fmt.Sprint(attr.Owner, attr.UID, attr.Group, attr.GID); got != "daemon@rpc.test1bin@rpc.test2" {
			t.Errorf("got %+v", attr)
		}
		if out := get(testnet.Output("coreutils", "stat", "-c", "%u %g", export+"/f"))(t); strings.TrimSpace(out) != "1 2" {
			t.Errorf("the file belongs to %s", out)
		}
	})
}
