package portmap_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/rpc"
)

func remotely(t *testing.T, f func() (string, error)) (out string) {
	t.Helper()
	testnet.Check(t, testnet.Remotely(func() (err error) {
		out, err = f()
		return err
	}))
	return out
}

// TestRPCInfo checks that Debian's rpcinfo prints the same for both portmappers.
func TestRPCInfo(t *testing.T) {
	if !isolated(t) {
		return
	}
	testnet.Check(t, testnet.AddRemote())
	number := fmt.Sprint(prog)
	survey := func() (lines []string) {
		service := startService(t, "", ":2049", "a")
		defer service.Close()
		note := func(args []string, out string) {
			for line := range strings.Lines(strings.ReplaceAll(out, "/var/run/", "/run/")) {
				words := strings.Fields(strings.ReplaceAll(line, ",", " "))
				slices.Sort(words) // "rpcinfo -s" lists versions and netids in the table's order
				lines = append(lines, fmt.Sprint(args, words))
			}
		}
		for _, args := range [][]string{{}, {"-p"}, {"-s"}, {"-T", "udp", "127.0.0.1", "100000"}} {
			note(args, must(testnet.RPCInfo(args...))(t))
		}
		for _, args := range [][]string{
			{testnet.LocalIP4}, {"-p", testnet.LocalIP4}, {"-s", testnet.LocalIP6},
			{"-t", testnet.LocalIP4, number}, {"-u", testnet.LocalIP4, number, "2"},
			{"-T", "tcp6", testnet.LocalIP6, number}, {"-T", "udp6", testnet.LocalIP6, number},
			{"-T", "tcp", "-l", testnet.LocalIP4, number, "2"},
		} {
			note(args, remotely(t, func() (string, error) { return testnet.RPCInfo(args...) }))
		}
		slices.Sort(lines)
		return lines
	}
	rpcbind := must(testnet.RPCBind())(t)
	want := survey()
	rpcbind.Kill()
	startMapper(t, new(portmap.Server), ":111")
	if got := survey(); !slices.Equal(got, want) {
		t.Errorf("got:\n%s\nwith rpcbind:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}

	if out := must(testnet.RPCInfo("-m"))(t); !regexp.MustCompile(number + `\s+2\s+udp\s+[1-9]`).MatchString(out) {
		t.Errorf("rpcinfo -m shows no lookup over udp:\n%s", out)
	}
	set(t, dial(t, "tcp", "127.0.0.1:111"), 7, "tcp", "0.0.0.0.8.1")
	must(testnet.RPCInfo("-d", number, "7"))(t)
	equal(t, "after rpcinfo -d", netids(listed(t, "")), "")
}

func TestLibtirpc(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		c := peer.NewC(t)
		testnet.Check(t, c.Copy("testdata/twice.c"))
		program := must(c.Build("twice", "twice.c"))(t)
		server := testnet.Daemon{Program: program, Args: []string{"serve"}, Ready: testnet.Answers("tcp", prog, 1)}
		twice := rpc.Proc[int32, int32]{Prog: prog, Vers: 1, Num: 1}
		for range 2 { // the second server finds the mappings of the first
			testnet.Check(t, server.Restart())
			equal(t, "transports", netids(listed(t, "")), "tcp tcp6 udp udp6")
			for _, network := range []string{"tcp", "udp"} {
				for _, host := range []string{"127.0.0.1", "::1"} {
					client := closing(t, must(portmap.Dial(t.Context(), network, host, prog, 1))(t))
					equal(t, "the Go client", *must(twice.Call(t.Context(), client, new(int32(21))))(t), 42)
				}
				equal(t, "the C client", remotely(t, func() (string, error) { return testnet.Output("", program, testnet.LocalIP4, network) }), "42")
			}
		}
		testnet.Check(t, server.Process().Signal(syscall.SIGTERM))
		eventually(t, func() error {
			if left := listed(t, ""); len(left) > 0 {
				return fmt.Errorf("still registered: %v", left)
			}
			return nil
		})
	})
}

func TestRstatdRegisters(t *testing.T) {
	if !isolated(t) {
		return
	}
	startMapper(t, new(portmap.Server), ":111")
	rstatd := testnet.Daemon{Program: "rpc.rstatd", Package: "rstatd", Ready: testnet.Answers("udp", 100001, 3)}
	testnet.Check(t, rstatd.Start())
	stats := rpc.Proc[rpc.Void, rpc.Raw]{Prog: 100001, Vers: 3, Num: 1}
	c := closing(t, must(portmap.Dial(t.Context(), "udp", "", stats.Prog, stats.Vers))(t))
	equal(t, "size", len(*must(stats.Call(t.Context(), c, nil))(t)), 108)
}

func TestGaneshaRegisters(t *testing.T) {
	if !isolated(t) {
		return
	}
	startMapper(t, new(portmap.Server), ":111")
	must(testnet.StartGanesha(testnet.Export{Dir: testnet.Dir + "/export"}))(t) // showmount finds it
	for _, host := range []string{"127.0.0.1", "::1"} {
		equal(t, "MOUNT at "+host, must(portmap.Lookup(t.Context(), "tcp", host, 100005, 3))(t).Port(), testnet.MountPort)
	}
}
