package portmap_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

// The tests that use withBoth also show that Debian's rpcbind behaves the same.

func TestOneTable(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		ctx, c := t.Context(), dial(t, "tcp", "127.0.0.1:111")
		v2, v3 := rpcb.NewPmapVersClient(c), rpcb.NewRpcbversClient(c)
		old := rpcb.Mapping{Prog: prog, Vers: 1, Prot: rpcb.IPPROTO_TCP, Port: 2049}
		equal(t, "SET 2", must(v2.Set(ctx, &old))(t), true)
		equal(t, "GETADDR 3", must(v3.Getaddr(ctx, &rpcb.Rpcb{Prog: prog, Vers: 1}))(t), "127.0.0.1.8.1")
		equal(t, "DUMP 4", listed(t, "")[0], portmap.Mapping{Prog: prog, Vers: 1, Netid: "tcp", Addr: "0.0.0.0.8.1", Owner: "unknown"})

		equal(t, "SET 4", set(t, c, 1, "udp", "0.0.0.0.8.2") && set(t, c, 1, "udp6", "::.8.3"), true)
		old.Prot, old.Port = rpcb.IPPROTO_UDP, 2050
		equal(t, "GETPORT", must(v2.Getport(ctx, &old))(t), 2050)
		rows := slices.DeleteFunc(*must(v2.Dump(ctx))(t), func(r rpcb.PmapRow) bool { return r.Map.Prog != prog })
		equal(t, "DUMP 2", len(rows) == 2 && rows[1].Map == old, true)

		equal(t, "the same SET", set(t, c, 1, "udp", "0.0.0.0.8.2"), true)
		equal(t, "a conflicting SET", set(t, c, 1, "udp", "0.0.0.0.8.9"), false)

		equal(t, "UNSET 2", must(v2.Unset(ctx, &rpcb.Mapping{Prog: prog, Vers: 1, Prot: 99, Port: 99}))(t), true)
		equal(t, "after UNSET 2", netids(listed(t, "")), "udp6")
		equal(t, "GETPORT", must(v2.Getport(ctx, &old))(t), 0)

		set(t, c, 1, "tcp", "0.0.0.0.8.1")
		set(t, c, 1, "local", "/run/x")
		set(t, c, 2, "udp", "0.0.0.0.8.1")
		equal(t, "UNSET of one", unset(t, c, 1, "tcp"), true)
		equal(t, "after it", netids(listed(t, "")), "local udp udp6")
		equal(t, "UNSET of all", unset(t, c, 1, ""), true)
		equal(t, "after it", netids(listed(t, "")), "udp")
		equal(t, "UNSET of nothing", unset(t, c, 1, ""), true)
	})
}

func TestLookups(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		ctx, local := t.Context(), dial(t, "unix", portmap.SocketPath)
		set(t, local, 1, "tcp", "0.0.0.0.8.1")
		set(t, local, 1, "udp", "0.0.0.0.8.2")
		set(t, local, 1, "tcp6", "::.8.3")
		set(t, local, 1, "udp6", "::.8.4")
		set(t, local, 1, "local", "/run/x")
		for _, via := range []struct{ network, addr, want, list string }{
			{"tcp", "127.0.0.1:111", "127.0.0.1.8.1", "[{127.0.0.1.8.1 tcp 3 inet tcp} {127.0.0.1.8.2 udp 1 inet udp}]"},
			{"udp", "127.0.0.1:111", "127.0.0.1.8.2", "[{127.0.0.1.8.1 tcp 3 inet tcp} {127.0.0.1.8.2 udp 1 inet udp}]"},
			{"tcp", "[::1]:111", "::1.8.3", "[{::1.8.3 tcp6 3 inet6 tcp} {::1.8.4 udp6 1 inet6 udp}]"},
			{"udp", "[::1]:111", "::1.8.4", "[{::1.8.3 tcp6 3 inet6 tcp} {::1.8.4 udp6 1 inet6 udp}]"},
			{"unix", portmap.SocketPath, "/run/x", ""},
		} {
			v4 := rpcb.NewRpcbvers4Client(dial(t, via.network, via.addr))
			exact, other := &rpcb.Rpcb{Prog: prog, Vers: 1, Netid: "udp"}, &rpcb.Rpcb{Prog: prog, Vers: 5}
			equal(t, "GETADDR", must(v4.Getaddr(ctx, exact))(t), via.want)
			equal(t, "GETVERSADDR", must(v4.Getversaddr(ctx, exact))(t), via.want)
			equal(t, "GETADDR of another version", must(v4.Getaddr(ctx, other))(t), via.want)
			equal(t, "GETVERSADDR of another version", must(v4.Getversaddr(ctx, other))(t), "")
			equal(t, "GETADDR of another program", must(v4.Getaddr(ctx, &rpcb.Rpcb{Prog: prog + 1, Vers: 1}))(t), "")
			if via.list != "" { // rpcbind lists nothing on its socket
				equal(t, "GETADDRLIST", fmt.Sprint(*must(v4.Getaddrlist(ctx, exact))(t)), via.list)
			}
			equal(t, "GETADDRLIST of another version", len(*must(v4.Getaddrlist(ctx, other))(t)), 0)
		}
		equal(t, "GETPORT of another version", *must(rpcb.PmapVersGetport.Call(ctx, local, &rpcb.Mapping{Prog: prog, Vers: 5, Prot: rpcb.IPPROTO_UDP}))(t), 2050)
		now := *must(rpcb.RpcbversGettime.Call(ctx, local, nil))(t)
		equal(t, "GETTIME", time.Since(time.Unix(int64(now), 0)).Abs() < time.Minute, true)
	})
}

func TestSocketAddresses(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		for _, c := range []struct {
			mapper, uaddr string
			family        uint16
			rest          string
		}{
			{"127.0.0.1:111", "192.0.2.7.8.1", 2, "0801" + "c0000207" + "0000000000000000"},
			{"[::1]:111", "2001:db8::7.8.1", 10, "0801" + "00000000" + "20010db8000000000000000000000007" + "00000000"},
		} {
			v3 := rpcb.NewRpcbversClient(dial(t, "tcp", c.mapper))
			taddr := must(v3.Uaddr2taddr(t.Context(), c.uaddr))(t)
			equal(t, c.uaddr, fmt.Sprintf("%x", taddr.Buf), fmt.Sprintf("%x%s", binary.NativeEndian.AppendUint16(nil, c.family), c.rest))
			equal(t, "back", must(v3.Taddr2uaddr(t.Context(), taddr))(t), c.uaddr)
			equal(t, "nonsense", len(must(v3.Uaddr2taddr(t.Context(), "nonsense"))(t).Buf), 0)
		}
		v3 := rpcb.NewRpcbversClient(dial(t, "unix", portmap.SocketPath))
		equal(t, "path", must(v3.Taddr2uaddr(t.Context(), must(v3.Uaddr2taddr(t.Context(), "/run/x"))(t)))(t), "/run/x")
	})
}

func TestOwners(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		socket, unknown := dial(t, "unix", portmap.SocketPath), dial(t, "udp", "[::1]:111")
		reserved := closing(t, must((&rpc.Dialer{ReservedPort: true}).Dial(t.Context(), "tcp", "127.0.0.1:111"))(t))
		for i, c := range []*rpc.Client{socket, reserved, unknown} {
			set(t, c, uint32(i+1), "tcp", "0.0.0.0.8.1")
			equal(t, "owner", listed(t, "")[i].Owner, []string{"superuser", "superuser", "unknown"}[i])
		}
		claim := rpcb.Rpcb{Prog: prog, Vers: 1, Owner: "superuser"}
		equal(t, "a claim to be root", *must(rpcb.RpcbversUnset.Call(t.Context(), unknown, &claim))(t), false)
		equal(t, "mappings", len(listed(t, "")), 3)
		equal(t, "root on its own", unset(t, reserved, 1, ""), true)
		equal(t, "root on another's", unset(t, socket, 3, ""), true)
		equal(t, "mappings", len(listed(t, "")), 1)
	})
}

func TestOwnListeners(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the length of the socket's path and its credentials depend on the system")
	}
	s := closing(t, &portmap.Server{Logger: quiet})
	path := filepath.Join(t.TempDir(), "s")
	l, pc := must(net.Listen("unix", path))(t), must(net.ListenPacket("udp", "127.0.0.1:0"))(t)
	ended := make(chan error, 2)
	go func() { ended <- s.Serve(l) }()
	go func() { ended <- s.ServePacket(pc) }()
	r := portmap.Registrar{Portmapper: path}
	reg := must(r.Register(t.Context(), portmap.Mapping{Prog: prog, Vers: 1, Netid: "tcp", Addr: "0.0.0.0.8.1"}))(t)
	table := must(portmap.List(t.Context(), "udp", pc.LocalAddr().String()))(t)
	equal(t, "transports", netids(table), "local local tcp udp udp udp")
	owner := fmt.Sprint(os.Geteuid())
	if owner == "0" {
		owner = "superuser"
	}
	equal(t, "owner", table[len(table)-1].Owner, owner)
	testnet.Check(t, reg.Close())
	testnet.Check(t, s.Close())
	equal(t, "Serve", <-ended, rpc.ErrServerClosed)
	equal(t, "ServePacket", <-ended, rpc.ErrServerClosed)
}

func TestLocalSocket(t *testing.T) {
	if !isolated(t) {
		return
	}
	must(testnet.RPCBind())(t).Kill() // leaves its socket behind
	first := must((&portmap.Server{Logger: quiet}).Start(t.Context(), "127.0.0.1:111"))(t)
	equal(t, "mode", must(os.Stat(portmap.SocketPath))(t).Mode().Perm(), 0o666)

	second := must((&portmap.Server{Logger: quiet}).Start(t.Context(), "127.0.0.2:111"))(t)
	set(t, dial(t, "unix", portmap.SocketPath), 1, "tcp", "0.0.0.0.8.1")
	testnet.Check(t, second.Close())
	equal(t, "the first keeps the socket", netids(listed(t, "127.0.0.1")), "tcp")

	testnet.Check(t, first.Close())
	startMapper(t, new(portmap.Server), ":1111")
	failsWith(os.Stat(portmap.SocketPath))(t, os.ErrNotExist)
}

func TestLimits(t *testing.T) {
	mapper := startMapper(t, new(portmap.Server), "127.0.0.1:0")
	c := dial(t, "tcp", mapper)
	for _, bad := range [][2]string{
		{"", "0.0.0.0.8.1"}, {"tcp", ""}, {"tcp", "0.0.0.0.0.0"}, {"tcp", "0.0.0.0:2049"}, {"\x1b[2J", "x"}, {"local", "/run/\n"},
		{strings.Repeat("n", 129), "x"}, {"local", strings.Repeat("/", 109)},
	} {
		equal(t, fmt.Sprintf("SET %q", bad), set(t, c, 1, bad[0], bad[1]), false)
	}
	for _, bad := range []rpcb.Mapping{{Prog: prog, Prot: 99, Port: 1}, {Prog: prog, Prot: rpcb.IPPROTO_TCP, Port: 1<<16 + 1}} {
		equal(t, fmt.Sprint("SET ", bad), *must(rpcb.PmapVersSet.Call(t.Context(), c, &bad))(t), false)
	}

	const own = 6
	netid, addr := strings.Repeat("n", 128), strings.Repeat("/", 108)
	var accepted uint32
	for accepted < 5000 && set(t, c, accepted, netid, addr) {
		accepted++
	}
	equal(t, "accepted", accepted, 4096-own)
	equal(t, "listed", len(listed(t, mapper)), 4096-own)
	equal(t, "room again", unset(t, c, 0, "") && set(t, c, 9999, netid, addr), true)

	nc := closing(t, must(net.Dial("tcp", mapper))(t))
	must(nc.Write(binary.BigEndian.AppendUint32(nil, 1<<31|9001)))(t)
	testnet.Check(t, nc.SetDeadline(time.Now().Add(20*time.Second)))
	failsWith(nc.Read(make([]byte, 1)))(t, io.EOF)
}

// RFC 5665 gives each netid one form of address, and C clients read no other.
func TestAddressesHaveTheFormOfTheirNetid(t *testing.T) {
	c := dial(t, "tcp", startMapper(t, new(portmap.Server), "127.0.0.1:0"))
	for registered, want := range map[string]string{
		"192.0.2.7.8.1":        "192.0.2.7.8.1",
		"192.0.2.7.008.01":     "192.0.2.7.8.1",
		"::ffff:192.0.2.7.8.1": "192.0.2.7.8.1",
		"::.8.1":               "127.0.0.1.8.1",
		"2001:db8::7.8.1":      "",
	} {
		equal(t, "SET", unset(t, c, 1, "") && set(t, c, 1, "tcp", registered), true)
		equal(t, registered, must(rpcb.NewRpcbvers4Client(c).Getaddr(t.Context(), &rpcb.Rpcb{Prog: prog, Vers: 1}))(t), want)
	}
}

func TestRootIsNotLockedOut(t *testing.T) {
	if !isolated(t) {
		return
	}
	startMapper(t, &portmap.Server{MaxMappings: 12}, ":111")
	equal(t, "a user", set(t, dial(t, "tcp", "127.0.0.1:111"), 1, "tcp", "0.0.0.0.8.1"), false)
	equal(t, "root", set(t, dial(t, "unix", portmap.SocketPath), 1, "tcp", "0.0.0.0.8.1"), true)
}

func TestStatistics(t *testing.T) {
	c := dial(t, "tcp", startMapper(t, new(portmap.Server), "127.0.0.1:0"))
	v4 := rpcb.NewRpcbvers4Client(c)
	set(t, c, 1, "tcp", "0.0.0.0.8.1")
	for i := range uint32(1000) {
		must(v4.Getaddr(t.Context(), &rpcb.Rpcb{Prog: prog + i, Vers: 1}))(t)
	}
	unset(t, c, 1, "")
	must(v4.Getaddr(t.Context(), &rpcb.Rpcb{Prog: prog, Vers: 1}))(t)
	stats := must(v4.Getstat(t.Context()))(t)
	equal(t, "calls", stats[2].Info, [13]int32{rpcb.RPCBPROC_SET: 1, rpcb.RPCBPROC_GETADDR: 1001, rpcb.RPCBPROC_GETSTAT: 1})
	equal(t, "changes", stats[2].Setinfo == 1 && stats[1].Unsetinfo == 1, true)
	equal(t, "first row", stats[2].Addrinfo[0], rpcb.AddrStat{Prog: prog, Vers: 1, Success: 1, Failure: 1, Netid: "tcp"})
	equal(t, "rows", len(stats[2].Addrinfo), 256)
}

func FuzzServer(f *testing.F) {
	for num := range uint8(13) {
		f.Add(uint8(2), num, must(xdr.Marshal(&rpcb.Rpcb{Prog: prog, Vers: 1, Netid: "tcp", Addr: "::ffff:0.0.0.0.8.1"}))(f))
		f.Add(uint8(1), num, must(xdr.Marshal(&rpcb.Netbuf{Buf: []byte{2, 0, 8}}))(f))
		f.Add(uint8(0), num, must(xdr.Marshal(&rpcb.Mapping{Prog: prog, Prot: rpcb.IPPROTO_UDP, Port: 1}))(f))
	}
	c := dial(f, "tcp", startMapper(f, new(portmap.Server), "127.0.0.1:0"))
	f.Fuzz(func(t *testing.T, vers, num uint8, args []byte) {
		if num == rpcb.RPCBPROC_CALLIT || len(args) > 8000 {
			return
		}
		p := rpc.Proc[rpc.Raw, rpc.Raw]{Prog: rpcb.RPCBPROG, Vers: 2 + uint32(vers%3), Num: uint32(num)}
		// A panic would come back as ErrSystem.
		if _, err := p.Call(t.Context(), c, (*rpc.Raw)(&args)); err != nil && !errors.Is(err, rpc.ErrGarbageArgs) && !errors.Is(err, rpc.ErrProcUnavail) {
			t.Fatal(err)
		}
	})
}

func TestServerTakesProbesAndShutsDown(t *testing.T) {
	var s portmap.Server
	seen := make(chan uint32, 1)
	s.Attach(rpc.Probe{End: func(_ context.Context, e *rpc.Event) { seen <- e.Num }})
	service := must(s.Start(t.Context(), "127.0.0.1:0"))(t)
	must(portmap.List(t.Context(), "tcp", service.Addr().String()))(t)
	if num := <-seen; num != rpcb.RPCBPROC_DUMP {
		t.Errorf("the probe saw procedure %d", num)
	}
	if err := errors.Join(s.Shutdown(t.Context()), service.Wait()); err != nil {
		t.Error(err)
	}
}
