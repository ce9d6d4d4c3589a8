package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testcert"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/gss"
)

// A dumped is a line of "oncrpc dump --json".
type dumped struct {
	Kind, Auth, Protection, Failure, Error, Trailing string
	XID, Procedure                                   uint32
	Ops                                              []string
	Unpaired                                         bool
	Body                                             json.RawMessage
}

// dumpLines also fails the test for warnings, and for messages that make no sense.
func dumpLines(t *testing.T, args ...string) (all []dumped) {
	for line := range strings.Lines(succeeds(t, append([]string{"dump", "--json"}, args...)...)) {
		var m dumped
		if err := json.Unmarshal([]byte(line), &m); err != nil || m.Error != "" || m.Trailing != "" || m.Unpaired {
			t.Errorf("%.500s: %v", line, err)
		}
		all = append(all, m)
	}
	return all
}

func TestDumpOfNFSv4AgreesWithTshark(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	export := testnet.Dir + "/export"
	_, err = testnet.StartGanesha(testnet.Export{Dir: export})
	testnet.Check(t, err)
	testnet.Check(t, os.WriteFile(export+"/a", make([]byte, 300_000), 0o644))
	s := sniff(t, "v4.pcapng", "-i", "lo")
	url := func(name string) string { return "nfs://127.0.0.1" + export + name + "?version=4" }
	debian(t, "libnfs-utils", "nfs-ls", url(""))
	debian(t, "libnfs-utils", "nfs-cp", url("/a"), testnet.Dir+"/b")
	if _, err := testnet.Output("libnfs-utils", "nfs-cat", url("/missing")); err == nil {
		t.Error("a missing file was read")
	}
	s.stop(t)

	var got, want []string
	for _, m := range dumpLines(t, s.file) {
		if m.Ops != nil {
			got = append(got, fmt.Sprintf("%#08x %s %s", m.XID, strings.Join(m.Ops, ","), m.Failure))
		}
	}
	for line := range strings.Lines(tshark(t, s.file, "-Y", "nfs.opcode", "-T", "fields", "-e", "rpc.xid", "-e", "nfs.opcode", "-e", "nfs.nfsstat4")) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		ops, failure := strings.Split(fields[1], ","), ""
		for i, op := range ops {
			n, _ := strconv.Atoi(op)
			ops[i] = strings.TrimPrefix(nfs4.NfsOpnum4(n).String(), "OP_")
		}
		if n, _ := strconv.Atoi(strings.Split(fields[2], ",")[0]); n != 0 {
			failure = nfs4.Nfsstat4(n).String()
		}
		want = append(want, fmt.Sprintf("%s %s %s", fields[0], strings.Join(ops, ","), failure))
	}
	if len(want) < 20 || !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	stats := succeeds(t, "dump", "--stats", s.file)
	if !strings.Contains(stats, "nfs.4.COMPOUND PUTFH,READ\n") || !strings.Contains(stats, "NFS4ERR_NOENT") {
		t.Errorf("statistics:\n%s", stats)
	}
}

func TestDumpOfKerberos(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	kdc, err := testnet.StartKDC()
	testnet.Check(t, err)
	config, err := kdc.Ganesha()
	testnet.Check(t, err)
	_, err = config.Start(testnet.Export{Dir: testnet.Dir + "/export"})
	testnet.Check(t, err)
	s := sniff(t, "krb5.pcapng", "-i", "lo")
	compound := rpc.Proc[[5]int32, rpc.Raw]{Prog: nfs4.NFS4_PROGRAM, Vers: 4, Num: 1}
	for _, flavor := range []rpc.Flavor{rpc.AuthKrb5, rpc.AuthKrb5i, rpc.AuthKrb5p} {
		auth, err := new(gss.Credentials).Auth(testnet.ServicePrincipal, flavor)
		testnet.Check(t, err)
		c, err := (&rpc.Dialer{Auth: auth}).Dial(t.Context(), "tcp", "127.0.0.1:2049")
		testnet.Check(t, err)
		_, err = compound.Call(t.Context(), c, &[5]int32{2: 2, int32(nfs4.OP_PUTROOTFH), int32(nfs4.OP_GETFH)})
		testnet.Check(t, errors.Join(err, c.Close()))
	}
	s.stop(t)

	var got []string
	for _, m := range dumpLines(t, s.file) {
		if m.Procedure == 1 || m.Protection != "control" {
			got = append(got, fmt.Sprint(m.Kind, ":", m.Protection, m.Ops, len(m.Body) > 0))
		}
	}
	want := []string{
		"call:[PUTROOTFH GETFH] true", "reply:[PUTROOTFH GETFH] true",
		"call:integrity[PUTROOTFH GETFH] true", "reply:integrity[PUTROOTFH GETFH] true",
		"call:encrypted[] false", "reply:encrypted[] false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	sameSightings(t, "Kerberos", dumpSees(t, s.file), tsharkSees(t, s.file))
}

const echoSpec = "program ECHO { version V { int ECHO_IT(int) = 1; } = 1; } = 0x20000098;"

var echo = rpc.Proc[int32, int32]{Prog: 0x20000098, Vers: 1, Num: 1}

// sniffEcho captures the calls that f makes of a server of echo.
func sniffEcho(t *testing.T, server *rpc.Server, f func(addr string)) []dumped {
	const addr = "127.0.0.1:7000"
	echo.Handle(server, func(_ context.Context, n *int32) (*int32, error) { return n, nil })
	l, err := net.Listen("tcp", addr)
	testnet.Check(t, err)
	pc, err := net.ListenPacket("udp", addr)
	testnet.Check(t, err)
	go server.Serve(l)        //nolint:errcheck // it ends with Close
	go server.ServePacket(pc) //nolint:errcheck // likewise
	defer server.Close()
	s := sniff(t, "echo.pcapng", "-i", "lo")
	f(addr)
	s.stop(t)
	return dumpLines(t, "-x", scratchFile(t, "echo.x", []byte(echoSpec)), s.file)
}

// callEcho sends 0 to n-1, all at once.
func callEcho(t *testing.T, d *rpc.Dialer, network, addr string, n int32) {
	c, err := d.Dial(t.Context(), network, addr)
	testnet.Check(t, err)
	defer c.Close()
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() {
			if _, err := echo.Call(t.Context(), c, &i); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
}

func TestDumpOfTLS(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	ca := testcert.NewCA()
	var got []string
	for _, m := range sniffEcho(t, &rpc.Server{TLS: ca.ServerConfig()}, func(addr string) {
		callEcho(t, &rpc.Dialer{TLS: ca.ClientConfig()}, "tcp", addr, 10)
	}) {
		got = append(got, m.Kind+":"+m.Auth)
	}
	if want := []string{"call:tls", "reply:", "tls:", "tls:"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Runs of datagrams are captured before segmentation offload cuts them apart.
func TestDumpOfConcurrentDatagrams(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	const calls = 500
	seen := map[string]bool{}
	for _, m := range sniffEcho(t, new(rpc.Server), func(addr string) { callEcho(t, new(rpc.Dialer), "udp", addr, calls) }) {
		seen[m.Kind+string(m.Body)] = true
	}
	if len(seen) != 2*calls {
		t.Errorf("%d different messages of %d calls", len(seen), calls)
	}
}
