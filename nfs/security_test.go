package nfs_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	wire "github.com/oncrpc/oncrpc/internal/relay"
	"github.com/oncrpc/oncrpc/internal/testcert"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/gss"
)

const (
	secretName = "a-telling-name"
	secretText = "text that nobody on the way may read"
)

var (
	nfsAddr         = fmt.Sprint("127.0.0.1:", testnet.NFSPort)
	mountAddr       = fmt.Sprint("127.0.0.1:", testnet.MountPort)
	securedVersions = []string{"3", "4"}
)

func portOf(addr string) string { return addr[strings.LastIndex(addr, ":")+1:] }

// exerciseSecurely writes and reads a large file in dir through tap, and checks
// what an eavesdropper learns. It returns the file's information.
func exerciseSecurely(t *testing.T, d *nfs.Dialer, dir, options string, tap *wire.Tap, hidden bool) fs.FileInfo {
	t.Helper()
	fsys := get(d.Dial(t.Context(), "nfs://localhost"+dir+"?nfsport="+portOf(tap.Addr)+"&"+options))(t)
	data := append(bytes.Repeat([]byte(secretText), 1000), noise(3<<20+1)...)
	check(t, fsys.WriteFile(secretName, data, 0o600))
	wantStored(t, dir, secretName, data)
	wantBytes(t, get(fsys.ReadFile(secretName))(t), data)
	if list := get(fsys.ReadDir("."))(t); len(list) != 1 {
		t.Errorf("the directory holds %v", list)
	}
	info := get(os.Stat(dir + "/" + secretName))(t)
	check(t, cmp.Or(fsys.Remove(secretName), fsys.Close()))
	if tap.Saw(secretText) == hidden || tap.Saw(secretName) == hidden {
		t.Errorf("%s: the data was seen: %v; the name was seen: %v", options, tap.Saw(secretText), tap.Saw(secretName))
	}
	return info
}

func TestKerberos(t *testing.T) {
	if !testnet.Isolate(t) {
		return
	}
	const all, private, unix = testnet.Dir + "/all", testnet.Dir + "/private", testnet.Dir + "/unix"
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	kdc, err := testnet.StartKDC()
	testnet.Check(t, err)
	g, err := get(kdc.Ganesha())(t).Start(
		testnet.Export{Dir: all},
		testnet.Export{Dir: private, Options: "SecType = krb5p;"},
		testnet.Export{Dir: unix, Options: "SecType = sys;"})
	testnet.Check(t, err)

	for _, version := range securedVersions {
		t.Run("v"+version, func(t *testing.T) {
			d, options := &nfs.Dialer{Kerberos: new(gss.Credentials)}, "version="+version
			for sec, hidden := range map[string]bool{"&sec=krb5": false, "&sec=krb5i": false, "&sec=krb5p": true, "": true} {
				info := exerciseSecurely(t, d, all, options+sec, wire.NewTap(t, nfsAddr), hidden)
				if owner := fmt.Sprintf("%+v", info.Sys()); !strings.Contains(owner, " Uid:1 ") {
					t.Errorf("the file is not the user daemon's: %s", owner)
				}
			}

			ca := testcert.NewCA()
			both := &nfs.Dialer{Kerberos: &gss.Credentials{Keytab: kdc.UserKeytab}, RPC: rpc.Dialer{TLS: ca.ClientConfig()}}
			exerciseSecurely(t, both, all, options+"&sec=krb5&mountxprtsec=none", wire.NewTap(t, wire.TLS(t, nfsAddr, ca.ServerConfig())), true)

			for url, want := range map[string]string{
				private + "?sec=krb5i": "takes only krb5p, not krb5i; write sec=krb5p",
				private + "?sec=sys":   "takes only krb5p, not sys; write sec=krb5p",
				unix + "?sec=krb5":     "takes only sys, not krb5",
			} {
				_, err := d.Dial(t.Context(), "nfs://localhost"+url+"&"+options)
				if wantMessage(t, err, want); !os.IsPermission(err) {
					t.Error(err)
				}
			}
			wantMessage(t, errOf(nfs.Dial(t.Context(), "nfs://localhost"+all+"?"+options)), "write sec=krb5p")

			fsys := get(d.Dial(t.Context(), "nfs://localhost"+private+"?"+options))(t)
			check(t, g.Restart()) // which forgets the security context
			check(t, cmp.Or(fsys.WriteFile("f", noise(100), 0o644), fsys.Close()))
			wantStored(t, private, "f", noise(100))
		})
	}

	// A failure on NFSv4 is no reason to turn to MOUNT, which Kerberos does not protect.
	var mounts atomic.Int32
	d := &nfs.Dialer{Kerberos: new(gss.Credentials)}
	d.RPC.Probes = []rpc.Probe{{
		Procs: []rpc.Selector{rpc.ProgramVersion{Prog: mount.MOUNT_PROGRAM, Vers: 3}},
		End:   func(context.Context, *rpc.Event) { mounts.Add(1) },
	}}
	check(t, get(d.Dial(t.Context(), "nfs://localhost"+all))(t).Close())
	_, err = d.Dial(t.Context(), "nfs://localhost/"+secretName)
	if wantMessage(t, err, "version=3"); !os.IsNotExist(err) || mounts.Load() > 0 {
		t.Errorf("%d calls to MOUNT, and %v", mounts.Load(), err)
	}
	ticketless := &nfs.Dialer{Kerberos: &gss.Credentials{Cache: t.TempDir() + "/missing"}, RPC: d.RPC}
	if _, err = ticketless.Dial(t.Context(), "nfs://localhost"+all); !errors.Is(err, gss.ErrNoTicket) || mounts.Load() > 0 {
		t.Errorf("%d calls to MOUNT, and %v", mounts.Load(), err)
	}

	// A server without NFSv4.1 is one.
	g.Kill()
	for _, setting := range [][2]string{{"NFS_CORE_PARAM.Protocols", "3"}, {"NFSV4.Minor_Versions", "0"}} {
		config := get(kdc.Ganesha())(t)
		config.Settings[setting[0]] = setting[1]
		g, err := config.Start(testnet.Export{Dir: all})
		testnet.Check(t, err)
		mounts.Store(0)
		if check(t, get(d.Dial(t.Context(), "nfs://localhost"+all))(t).Close()); mounts.Load() == 0 {
			t.Errorf("%v: that was not NFSv3", setting)
		}
		g.Kill()
	}
}

func TestTLS(t *testing.T) {
	ganesha(t)
	ca := testcert.NewCA()
	mutual := ca.ServerConfig()
	mutual.ClientAuth = tls.RequireAndVerifyClientCert
	anonymous := &nfs.Dialer{RPC: rpc.Dialer{TLS: ca.ClientConfig()}}
	known := &nfs.Dialer{RPC: rpc.Dialer{TLS: ca.ClientConfig(ca.Client("desk"))}}
	open, guarded := wire.TLS(t, nfsAddr, ca.ServerConfig()), wire.TLS(t, nfsAddr, mutual)
	for _, version := range securedVersions {
		t.Run("v"+version, func(t *testing.T) {
			dir, mountd := scratch(t), wire.NewTap(t, wire.TLS(t, mountAddr, ca.ServerConfig()))
			options := "version=" + version + "&mountport=" + portOf(mountd.Addr)
			exerciseSecurely(t, anonymous, dir, options, wire.NewTap(t, open), true)
			exerciseSecurely(t, known, dir, options+"&xprtsec=mtls", wire.NewTap(t, guarded), true)
			if mountd.Saw(export) {
				t.Error("MOUNT was in the clear")
			}

			url := "nfs://localhost" + dir + "?" + options + "&xprtsec=tls&nfsport="
			wantMessage(t, errOf(anonymous.Dial(t.Context(), url+portOf(guarded))), "certificate required")
			wantMessage(t, errOf(nfs.Dial(t.Context(), url+portOf(open))), "unknown authority")
		})
	}
}

func TestServerWithoutTLS(t *testing.T) {
	dir := scratch(t)
	d := nfs.Dialer{RPC: rpc.Dialer{Auth: get(rpc.SysCred{Machine: secretName}.Auth())(t)}} // marks every call
	for options, hint := range map[string]bool{"version=3": true, "version=3&mountxprtsec=none": false, "version=4": false, "": false} {
		nfsd, mountd := wire.NewTap(t, nfsAddr), wire.NewTap(t, mountAddr)
		_, err := d.Dial(t.Context(), fmt.Sprintf("nfs://localhost:%s%s?xprtsec=tls&mountport=%s&%s", portOf(nfsd.Addr), dir, portOf(mountd.Addr), options))
		if !errors.Is(err, rpc.ErrNoTLS) || hint && !strings.Contains(err.Error(), "or mountxprtsec=none") {
			t.Errorf("%s: %v", options, err)
		}
		if nfsd.Saw(secretName) || mountd.Saw(secretName) != strings.Contains(options, "none") {
			t.Errorf("%s: a call went out in the clear", options)
		}
	}
}

func TestSecurityMistakes(t *testing.T) {
	server := wire.NewTap(t, "127.0.0.1:0")
	kerberos, secured := nfs.Dialer{Kerberos: new(gss.Credentials)}, nfs.Dialer{RPC: rpc.Dialer{TLS: new(tls.Config)}}
	for _, test := range []struct {
		dialer        nfs.Dialer
		options, want string
	}{
		{nfs.Dialer{}, "sec=krb5i", "nfs.Dialer{Kerberos: new(gss.Credentials)}"},
		{kerberos, "uid=0", "only for sec=sys"},
		{secured, "xprtsec=mtls", "needs a client certificate"},
		{secured, "xprtsec=none", "Dialer.RPC.TLS is set"},
	} {
		wantMessage(t, errOf(test.dialer.Dial(t.Context(), "nfs://"+server.Addr+"/?mountport="+portOf(server.Addr)+"&"+test.options)), test.want)
	}
}

// It has a Ganesha of its own, so run it with -run '^$'. TLS includes the relay's cost.
func BenchmarkSecurity(b *testing.B) {
	_, err := testnet.RPCBind()
	testnet.Check(b, err)
	kdc, err := testnet.StartKDC()
	testnet.Check(b, err)
	_, err = get(kdc.Ganesha())(b).Start(testnet.Export{Dir: export, Options: "SecType = sys, krb5, krb5i, krb5p;"})
	testnet.Check(b, err)
	ca, data := testcert.NewCA(), noise(64<<20)
	for _, sec := range []string{"sys", "krb5", "krb5i", "krb5p", "tls"} {
		d, url := &nfs.Dialer{Kerberos: new(gss.Credentials)}, "nfs://localhost"+export+"?version=4&sec="+sec
		if sec == "tls" {
			d = &nfs.Dialer{RPC: rpc.Dialer{TLS: ca.ClientConfig()}}
			url = "nfs://" + wire.TLS(b, nfsAddr, ca.ServerConfig()) + export + "?version=4"
		}
		fsys := get(d.Dial(b.Context(), url))(b)
		timed := func(name string, f func() error) {
			b.Run(sec+"/"+name, func(b *testing.B) {
				for b.SetBytes(int64(len(data))); b.Loop(); {
					check(b, f())
				}
			})
		}
		check(b, fsys.WriteFile(sec, data, 0o666))
		timed("write", func() error { return fsys.WriteFile(sec, data, 0o666) })
		timed("read", func() error { return errOf(fsys.ReadFile(sec)) })
		check(b, cmp.Or(fsys.Remove(sec), fsys.Close()))
	}
}
