package gss

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/oncrpc/oncrpc/internal/gsspeer"
	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/rpc"
)

var buildPeer = sync.OnceValues(func() (string, error) {
	c, err := peer.OpenC(context.Background(), testnet.Dir)
	if err != nil {
		return "", fmt.Errorf("%w: %w", testnet.ErrUnavailable, err)
	}
	return gsspeer.Build(c)
})

// A tirpc is a running libtirpc program.
type tirpc struct {
	t   *testing.T
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func startTirpc(t *testing.T, env ...string) *tirpc {
	t.Helper()
	realm(t)
	peer.File(t, gsspeer.Header, "libkrb5-dev")
	path, err := buildPeer()
	testnet.Check(t, err)
	cmd := exec.CommandContext(testContext(t), path)
	cmd.Env = append(os.Environ(), env...)
	p := &tirpc{t, cmd, must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))}
	testnet.Check(t, cmd.Start())
	t.Cleanup(p.stop)
	return p
}

func (p *tirpc) ask(request ...any) {
	p.t.Helper()
	fmt.Fprintln(p.in, request...)
	if line, err := p.out.ReadString('\n'); err != nil || strings.HasPrefix(line, "error") {
		p.t.Fatalf("libtirpc, %v: %s %v", request, line, err)
	}
}

func (p *tirpc) stop() {
	p.in.Close()
	_ = p.cmd.Wait() // it has answered all that matters
}

func serveTirpc(t *testing.T, env ...string) (p *tirpc, addr string) {
	port := 7000 + unique.Add(1)
	p = startTirpc(t, env...)
	p.ask("serve", port)
	return p, fmt.Sprint("127.0.0.1:", port)
}

var aesTypes = []string{"aes256-cts-hmac-sha1-96", "aes128-cts-hmac-sha1-96", "aes256-cts-hmac-sha384-192", "aes128-cts-hmac-sha256-128"}

// onlyEnctype returns a realm, and its environment, in which every key is of one type.
func onlyEnctype(t *testing.T, enctype string) (kdc *testnet.KDC, env []string) {
	realm(t)
	n := unique.Add(1)
	kdc, err := testnet.StartRealm(fmt.Sprint("R", n, ".TEST"), 7000+int(n),
		"permitted_enctypes = "+enctype, "supported_enctypes = "+enctype+":normal", "master_key_type = "+enctype)
	testnet.Check(t, err)
	t.Cleanup(kdc.Kill)
	return kdc, append(kdc.Env, "KRB5CCNAME="+kdc.Cache, "KRB5_KTNAME="+kdc.ServiceKeytab)
}

func TestLibtirpc(t *testing.T) {
	for _, enctype := range aesTypes {
		t.Run(enctype, func(t *testing.T) {
			kdc, env := onlyEnctype(t, enctype)
			ours := newServer(t, Acceptor{Config: kdc.Config, Keytab: kdc.ServiceKeytab})
			_, theirs := serveTirpc(t, env...)
			eachFlavor(t, "tcp udp", func(t *testing.T, network string, flavor rpc.Flavor) {
				credentials := Credentials{Config: kdc.Config, Keytab: kdc.UserKeytab}
				if network == "udp" {
					credentials = Credentials{Config: kdc.Config, Cache: kdc.Cache}
				}
				c := dial(t, network, theirs, must(credentials.Auth(target, flavor)))
				checkEcho(t, c, 0, 1, 4, 8, 12, 16, 1000, 8000)
				c.Close()

				_, port, _ := net.SplitHostPort(ours.addrs[network])
				for size, mutual := range map[int]string{5: "mutual", 8000: ""} {
					before := ours.runs.Load()
					p := startTirpc(t, env...)
					p.ask("dial", network, port, uint32(flavor), size, 2, mutual)
					p.ask("run 0")
					if p.stop(); ours.runs.Load() != before+2 || ours.contexts() != 0 {
						t.Errorf("%d runs, and %d contexts are left", ours.runs.Load()-before, ours.contexts())
					}
				}
			})
		})
	}
}

// libtirpc's window is far smaller than the number of callers, and it holds one
// context for each connection.
func TestLibtirpcUnderLoad(t *testing.T) {
	eachFlavor(t, "tcp udp", func(t *testing.T, network string, flavor rpc.Flavor) {
		_, addr := serveTirpc(t)
		auth := userAuth(flavor)
		c := dial(t, network, addr, auth)
		parallel(100, func(i int) {
			for j := range 10 {
				ctx, cancel := context.WithCancel(t.Context())
				go cancel()
				_, _ = echo.Call(ctx, c, nil) // cancelled at any stage, or not in time
				if checkEcho(t, rpc.Idempotent(c), i); i == 50 && j%3 == 0 {
					retireAll(auth)
				}
			}
		})
	})
}

func TestLibtirpcRestartAndRefusal(t *testing.T) {
	p, addr := serveTirpc(t)
	c := rpc.Idempotent(dial(t, "tcp", addr, userAuth(rpc.AuthKrb5p)))
	checkEcho(t, c, make([]int, 500)...)
	p.stop()
	_, port, _ := net.SplitHostPort(addr)
	startTirpc(t).ask("serve", port)
	checkEcho(t, c, make([]int, 100)...) // meanwhile the old context's DESTROY arrives

	other, _ := newPrincipal(t, "other/host", "")
	checkFails(t, dial(t, "tcp", addr, must(new(Credentials).Auth(other, rpc.AuthKrb5))), "refused the ticket of daemon@RPC.TEST for "+other)
}

func TestGanesha(t *testing.T) {
	kdc := realm(t)
	rpcbind, err := testnet.RPCBind()
	testnet.Check(t, err)
	defer rpcbind.Kill()
	dir := testnet.Dir + "/export"
	ganesha, err := must(kdc.Ganesha()).Start(testnet.Export{Dir: dir})
	testnet.Check(t, err)
	defer ganesha.Kill()
	mounter := dial(t, "tcp", fmt.Sprint("127.0.0.1:", testnet.MountPort), must(rpc.ProcessCred().Auth()))
	root := nfs3.NfsFh3{Data: must(mount.MountV3Mnt.Call(testContext(t), mounter, new(mount.Dirpath(dir)))).Mountinfo.Fhandle}
	addr := fmt.Sprint("127.0.0.1:", testnet.NFSPort)

	eachFlavor(t, "tcp", func(t *testing.T, network string, flavor rpc.Flavor) {
		auth := userAuth(flavor)
		useNFS(t, dial(t, network, addr, auth), root, 200_001, func() { retireAll(auth) })
	})
	// Ganesha 4.3 cannot decode the other two flavors on UDP, from any client.
	useNFS(t, dial(t, "udp", addr, userAuth(rpc.AuthKrb5)), root, 8000, func() {})
	useNFS(t, rpc.Idempotent(dial(t, "tcp", addr, userAuth(rpc.AuthKrb5p))), root, 100, func() { testnet.Check(t, ganesha.Restart()) })
}

// useNFS writes a file, runs between, and reads it with more callers than the
// server's window holds.
func useNFS(t *testing.T, c rpc.Caller, root nfs3.NfsFh3, size int, between func()) {
	t.Helper()
	ctx, name, data := testContext(t), fmt.Sprint("file", unique.Add(1)), pattern(size)
	created, err := nfs3.NfsV3Create.Call(ctx, c, &nfs3.CREATE3args{Where: nfs3.Diropargs3{Dir: root, Name: name}})
	if err != nil || created.Status != nfs3.NFS3_OK {
		t.Fatalf("CREATE: %v, %v", created, err)
	}
	const daemon = 1
	if uid := created.Resok.ObjAttributes.Attributes.Uid; uid != daemon {
		t.Errorf("the file belongs to user %d", uid)
	}
	file := created.Resok.Obj.Handle
	written, err := nfs3.NfsV3Write.Call(ctx, c, &nfs3.WRITE3args{File: file, Count: uint32(size), Data: data})
	if err != nil || written.Status != nfs3.NFS3_OK {
		t.Fatalf("WRITE: %v, %v", written, err)
	}
	between()
	parallel(100, func(i int) {
		want := data[i:min(size, 100+i*i*i)]
		for range 3 {
			got, err := nfs3.NfsV3Read.Call(ctx, c, &nfs3.READ3args{File: file, Offset: uint64(i), Count: uint32(len(want))})
			if err != nil || !bytes.Equal(got.Resok.Data, want) {
				t.Errorf("READ of %d bytes: wrong data, or %v", len(want), err)
				return
			}
		}
	})
}
