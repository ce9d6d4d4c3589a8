package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

// runPortmap runs "oncrpc portmap" until the test ends, and returns its address.
func runPortmap(t *testing.T, flags ...string) string {
	t.Helper()
	ctx, interrupt := context.WithCancel(context.Background())
	out, in := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer in.Close()
		status <- run(ctx, append([]string{"portmap", "--json"}, flags...), nil, in, t.Output())
	}()
	t.Cleanup(func() {
		interrupt()
		if got := <-status; got != 0 {
			t.Errorf("oncrpc portmap ended with status %d", got)
		}
	})
	var first struct{ Listening string }
	testnet.Check(t, json.NewDecoder(out).Decode(&first))
	return first.Listening
}

// serveVersions registers a server that answers procedure 0 of the NFS program.
func serveVersions(t *testing.T, mapper string, versions ...uint32) string {
	t.Helper()
	var s rpc.Server
	for _, vers := range versions {
		null := rpc.Proc[rpc.Void, rpc.Void]{Prog: 100003, Vers: vers}
		null.Handle(&s, func(context.Context, *rpc.Void) (*rpc.Void, error) { return nil, nil })
	}
	service, err := (&portmap.Registrar{Portmapper: mapper}).Start(context.Background(), "127.0.0.1:0", &s)
	testnet.Check(t, err)
	t.Cleanup(func() { service.Close() })
	return service.Addr().String()
}

func TestPortmapInPlaceOfRPCBind(t *testing.T) {
	if !testnet.Isolate(t) {
		return
	}
	runPortmap(t)
	for _, netid := range []string{"tcp", "udp"} {
		testnet.Check(t, testnet.Answers(netid, 100000, 2)())
	}
	out, err := testnet.RPCInfo() // over the local socket
	if testnet.Check(t, err); !strings.Contains(out, portmap.SocketPath) {
		t.Errorf("rpcinfo does not list the socket:\n%s", out)
	}
	fails(t, exitFailure, "is rpcbind running?", "portmap")
}

func TestListenAddr(t *testing.T) {
	for arg, want := range map[string]string{"1111": ":1111", ":0": ":0", "::1": "[::1]:111", "[::1]": "[::1]:111", "host": "host:111", "[::1]:5": "[::1]:5"} {
		if got, err := listenAddr(arg); got != want || err != nil {
			t.Errorf("listenAddr(%q) = %q, %v; want %q", arg, got, err, want)
		}
	}
	fails(t, exitUsage, "not a number from 0 to 65535", "portmap", "--listen", "70000")
}

func TestInfoAgreesWithRPCInfo(t *testing.T) {
	if !testnet.Isolate(t) {
		return
	}
	fails(t, exitUnreachable, "connection refused", "info")
	fails(t, exitUnreachable, "connection refused", "info", "--udp")
	fails(t, exitUnreachable, "connection refused", "ping", "--udp", "-c1", "127.0.0.1:2049", "nfs", "3")
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	serveVersions(t, "", 3, 4)
	rows := func(table string, portColumn bool) (rows []string) {
		for line := range strings.Lines(table) {
			cells := strings.Fields(line)
			if portColumn {
				cells = slices.Delete(cells, 4, 5)
			}
			rows = append(rows, strings.Join(cells, " "))
		}
		slices.Sort(rows)
		return rows
	}
	want, err := testnet.RPCInfo()
	testnet.Check(t, err)
	for _, args := range [][]string{{"info"}, {"info", "-u", "::1"}} {
		if got := succeeds(t, args...); !slices.Equal(rows(got, true), rows(want, false)) {
			t.Errorf("%v:\n%s\nrpcinfo:\n%s", args, got, want)
		}
	}
	if out := succeeds(t, "ping", "-c1", "localhost", "NFS"); strings.Count(out, "1 sent, 1 answered") != 2 {
		t.Errorf("ping:\n%s", out)
	}
}

func TestInfoJSON(t *testing.T) {
	mapper := runPortmap(t, "--listen", "127.0.0.1:0")
	service := netip.MustParseAddrPort(serveVersions(t, mapper, 3))
	var rows []serviceRow
	testnet.Check(t, json.Unmarshal([]byte(succeeds(t, "info", "--json", mapper)), &rows))
	if len(rows) != 8 || rows[7] != (serviceRow{100003, 3, "udp", portmap.FormatAddr(service), service.Port(), "nfs", rows[7].Owner}) {
		t.Errorf("got %+v", rows)
	}
}

func TestInfoEscapesThePeersText(t *testing.T) {
	var s rpc.Server
	defer s.Close()
	rpcb.Rpcbvers4Dump.Handle(&s, func(context.Context, *rpc.Void) (*rpcb.RpcbList, error) {
		return &rpcb.RpcbList{{Map: rpcb.Rpcb{Netid: "a\tb\n", Addr: "\x1b[2J", Owner: "\xff"}}}, nil
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testnet.Check(t, err)
	go s.Serve(l) //nolint:errcheck // it ends with the test
	_, row, _ := strings.Cut(succeeds(t, "info", l.Addr().String()), "\n")
	if got, want := strings.Join(strings.Fields(row), " "), `0 0 a\tb\n \x1b[2J - - \xff`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPing(t *testing.T) {
	mapper := runPortmap(t, "--listen", "127.0.0.1:0")
	service := serveVersions(t, mapper, 2, 4)
	for _, host := range []string{mapper, service} {
		for _, network := range []string{"tcp", "udp"} {
			var reports []pingReport
			testnet.Check(t, json.Unmarshal([]byte(succeeds(t, "ping", "--json", "--"+network, "-i0", host, "nfs")), &reports))
			var got string
			for _, r := range reports {
				got += fmt.Sprintln(r.Version, r.Network, r.Address, r.Sent, r.Answered, len(r.Times))
			}
			if want := fmt.Sprintln(2, network, service, 3, 3, 3) + fmt.Sprintln(4, network, service, 3, 3, 3); got != want {
				t.Errorf("through %s:\n%swant:\n%s", host, got, want)
			}
		}
		out := succeeds(t, "ping", "-c1", host, "0x186A3", "4")
		if !regexp.MustCompile(`^program 100003 \(nfs\) version 4 at ` + service + ` over tcp\n  reply 1: [0-9.]+ ms\n  1 sent, 1 answered, min/avg/max `).MatchString(out) {
			t.Errorf("through %s:\n%s", host, out)
		}
	}
	fails(t, exitFailure, "not registered", "ping", mapper, "nfs", "3")
	fails(t, exitFailure, "not registered", "ping", mapper, "mountd")
	fails(t, exitFailure, "versions 2 to 4", "ping", service, "nfs", "3")
	fails(t, exitFailure, "does not have the program", "ping", service, "mountd")
	fails(t, exitUsage, `unknown program "4294967296"`, "ping", service, "4294967296")
	fails(t, exitUsage, "not a 32-bit number", "ping", service, "nfs", "v3")
	fails(t, exitUsage, "--timeout must be more than 0", "ping", "--timeout=0", service, "nfs")
	fails(t, exitUsage, "[tcp udp]", "ping", "-tu", service, "nfs")
	fails(t, exitUsage, "Usage: oncrpc ping", "ping", service)
	if names := oncrpc(t.Context(), "__complete", "ping", "host", "").stdout; !strings.Contains(names, "\nmountd\n") {
		t.Errorf("completion offers:\n%s", names)
	}
}

func TestPingWithoutAnswer(t *testing.T) {
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	testnet.Check(t, err)
	defer silent.Close()
	args := []string{"ping", "-u", "-c2", silent.LocalAddr().String(), "nfs", "3"}

	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		defer interrupt()
		_, _, _ = silent.ReadFrom(make([]byte, 100)) // the call is on its way
	}()
	if o := oncrpc(ctx, args...); o.status != exitInterrupted || o.stderr != "" {
		t.Errorf("interrupted: %+v", o)
	}

	o := oncrpc(t.Context(), append(args, "--timeout=200ms")...)
	if o.status != exitUnreachable || !strings.Contains(o.stdout, "2 sent, 0 answered") || strings.Count(o.stderr, "--timeout 200ms") != 2 {
		t.Errorf("timed out: %+v", o)
	}
}

func FuzzProgramNames(f *testing.F) {
	f.Add("# comment\r\nmine\t100003  Alias # more\r\nbroken\nhuge 99999999999\n")
	f.Fuzz(func(t *testing.T, text string) {
		p := parseProgramNames(text + wellKnown)
		if _, ok := p.number["mountd"]; !ok || p.name[100003] == "" {
			t.Errorf("%q hides the well-known programs", text)
		}
	})
}

func TestPingNamesEveryFailure(t *testing.T) {
	var server rpc.Server
	for _, vers := range []uint32{2, 3} {
		null := rpc.Proc[rpc.Void, rpc.Void]{Prog: 100003, Vers: vers}
		null.Handle(&server, func(context.Context, *rpc.Void) (*rpc.Void, error) { return nil, rpc.AuthTooWeak })
	}
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testnet.Check(t, err)
	go func() { _ = server.Serve(l) }()
	defer server.Close()
	o := oncrpc(t.Context(), "ping", l.Addr().String(), "nfs")
	if o.status != exitFailure || strings.Count(o.stderr, "version 2") != 1 || strings.Count(o.stderr, "version 3") != 1 {
		t.Errorf("%+v", o)
	}
}
