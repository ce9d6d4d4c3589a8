package portmap_test

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testcert"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

func TestDial(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		startService(t, "", ":0", "a")
		for _, network := range []string{"tcp", "udp"} {
			for _, host := range []string{"", "localhost", "127.0.0.1", "127.0.0.1:111", ":111", "0.0.0.0", "::1", "[::1]", "[::1]:111"} {
				equal(t, network+" "+host, must(nameVia(t.Context(), network, host))(t), "a")
				failsWith(portmap.Dial(t.Context(), network, host, prog, 9))(t, portmap.ErrNotRegistered)
				must(portmap.Lookup(t.Context(), network, host, prog, portmap.AnyVersion))(t)
			}
			equal(t, network+"4", must(nameVia(t.Context(), network+"4", "localhost"))(t), "a")
			equal(t, network+"6", must(nameVia(t.Context(), network+"6", "::1"))(t), "a")
		}
	})
}

func TestLookupAsksOverTheWantedTransport(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		c := dial(t, "unix", portmap.SocketPath)
		for i, netid := range []string{"tcp", "udp", "tcp6", "udp6"} {
			wildcard, host := "0.0.0.0", "127.0.0.1"
			if i >= 2 {
				wildcard, host = "::", "::1"
			}
			failsWith(portmap.Lookup(t.Context(), netid[:3], host, prog, 1))(t, portmap.ErrNotRegistered)
			set(t, c, 1, netid, fmt.Sprintf("%s.8.%d", wildcard, i))
			equal(t, netid, must(portmap.Lookup(t.Context(), netid[:3], host, prog, 1))(t).Port(), uint16(2048+i))
		}
	})
}

func TestRedialAsksAgain(t *testing.T) {
	mapper := startMapper(t, new(portmap.Server), "127.0.0.1:0")
	for _, network := range []string{"tcp", "udp"} {
		first := startService(t, mapper, "127.0.0.1:0", "first")
		c := rpc.Idempotent(closing(t, must(portmap.Dial(t.Context(), network, mapper, prog, 2))(t)))
		equal(t, network, *must(repeat.Call(t.Context(), c, new(uint32(1))))(t), "first")
		second := startService(t, mapper, "127.0.0.1:0", "second")
		testnet.Check(t, first.Close())
		equal(t, network, *must(repeat.Call(t.Context(), c, new(uint32(1))))(t), "second")
		testnet.Check(t, second.Close())
	}
}

func TestDialWithKeepsOptionsFromThePortmapper(t *testing.T) {
	mapper := startMapper(t, new(portmap.Server), "127.0.0.1:0")
	startService(t, mapper, "127.0.0.1:0", "a")
	var seen []uint32
	d := rpc.Dialer{Interceptors: []rpc.Interceptor{func(ctx context.Context, call rpc.Call, next rpc.Caller) error {
		seen = append(seen, call.Prog)
		return next.Invoke(ctx, call)
	}}}
	must(repeat.Call(t.Context(), closing(t, must(portmap.DialWith(t.Context(), &d, "tcp", mapper, prog, 2))(t)), nil))(t)
	equal(t, "intercepted", fmt.Sprint(seen), fmt.Sprint([]uint32{prog}))
}

func TestDialWithTLS(t *testing.T) {
	ca, mapper := testcert.NewCA(), startMapper(t, new(portmap.Server), "127.0.0.1:0")
	s := named("a")
	s.TLS = ca.ServerConfig()
	closing(t, must((&portmap.Registrar{Portmapper: mapper, Logger: quiet}).Start(t.Context(), "127.0.0.1:0", s))(t))
	d := &rpc.Dialer{TLS: ca.ClientConfig()}
	c := closing(t, must(portmap.DialWith(t.Context(), d, "tcp", mapper, repeat.Prog, repeat.Vers))(t))
	equal(t, "result", *must(repeat.Call(t.Context(), c, new(uint32(2))))(t), "aa")
	_, err := portmap.DialWith(t.Context(), d, "udp", mapper, repeat.Prog, repeat.Vers)
	mentions(t, err, "DTLS")
}

func TestOlderPortmappers(t *testing.T) {
	for _, newest := range []uint32{3, 2} {
		mapper := oldMapper(t, newest, "127.0.0.1:0")
		failsWith(nameVia(t.Context(), "tcp", mapper))(t, portmap.ErrNotRegistered)
		startService(t, mapper, "127.0.0.1:0", "stale")
		service := startService(t, mapper, "127.0.0.1:0", "a")
		equal(t, "name", must(nameVia(t.Context(), "tcp", mapper))(t), "a")
		equal(t, "table", netids(listed(t, mapper)), "tcp udp")
		testnet.Check(t, service.Close())
	}
}

func TestIPv6NeedsVersion3(t *testing.T) {
	if !isolated(t) {
		return
	}
	mapper := oldMapper(t, 2, "[::1]:0")
	set4 := rpcb.Mapping{Prog: prog, Vers: 2, Prot: rpcb.IPPROTO_TCP, Port: 2049}
	must(rpcb.PmapVersSet.Call(t.Context(), dial(t, "tcp", mapper), &set4))(t)
	_, err := portmap.Lookup(t.Context(), "tcp", mapper, prog, 2)
	mentions(t, err, "versions 2 to 2")
	_, err = (&portmap.Registrar{Portmapper: mapper}).Start(t.Context(), "[::1]:0", named("a"))
	mentions(t, err, "only version 2")
}

// answering returns a portmapper that always names one address.
func answering(t *testing.T, listen, uaddr string) netip.AddrPort {
	s := new(rpc.Server)
	rpcb.Rpcbvers4Getversaddr.Handle(s, func(context.Context, *rpcb.Rpcb) (*string, error) { return &uaddr, nil })
	return serveTCP(t, s, listen)
}

func TestOddAnswers(t *testing.T) {
	for uaddr, want := range map[string]error{"": portmap.ErrNotRegistered, "0.0.0.0.0.0": portmap.ErrNotRegistered, "\x1b[2J": rpc.ErrBadReply} {
		failsWith(portmap.Lookup(t.Context(), "tcp", answering(t, "127.0.0.1:0", uaddr).String(), prog, 2))(t, want)
	}
	s := new(rpc.Server)
	rpcb.PmapVersGetport.Handle(s, func(context.Context, *rpcb.Mapping) (*uint32, error) { return new(uint32(1<<16 + 22)), nil })
	failsWith(portmap.Lookup(t.Context(), "tcp", serveTCP(t, s, "127.0.0.1:0").String(), prog, 2))(t, rpc.ErrBadReply)

	silent := closing(t, must(net.ListenPacket("udp", "127.0.0.1:0"))(t))
	failsWith(portmap.Dial(briefly(t), "udp", silent.LocalAddr().String(), prog, 2))(t, context.DeadlineExceeded)
	failsWith(portmap.Dial(t.Context(), "unix", "", prog, 2))(t, net.UnknownNetworkError("unix"))
}

func TestWhichHostIsCalled(t *testing.T) {
	if !isolated(t) {
		return
	}
	testnet.Check(t, testnet.AddRemote())
	here, linkLocal := testnet.LocalIP4, "fe80::1%"+testnet.Link
	for name, c := range map[string]struct{ dialed, named, servedAt, want string }{
		"wildcard":         {here, "0.0.0.0", here, here},
		"zone":             {linkLocal, "::", linkLocal, linkLocal},
		"zone left out":    {linkLocal, "fe80::1", linkLocal, linkLocal},
		"behind NAT":       {here, testnet.RemoteIP4, here, here},
		"other interface":  {"127.0.0.1", here, here, here},
		"nobody there":     {"127.0.0.1", here, "127.0.0.2", "127.0.0.1"},
		"foreign loopback": {here, "127.0.0.1", "127.0.0.1", here},
	} {
		port := serveTCP(t, named("a"), net.JoinHostPort(c.servedAt, "0")).Port()
		mapper := answering(t, net.JoinHostPort(c.dialed, "0"), portmap.FormatAddr(netip.AddrPortFrom(netip.MustParseAddr(c.named), port)))
		got := must(portmap.Lookup(t.Context(), "tcp", net.JoinHostPort(c.dialed, strconv.Itoa(int(mapper.Port()))), prog, 2))(t)
		equal(t, name, got, netip.AddrPortFrom(netip.MustParseAddr(c.want), port))
	}
}

func TestNameWithSeveralAddresses(t *testing.T) {
	if !isolated(t) {
		return
	}
	testnet.Check(t, testnet.Tmpfs("/etc"))
	testnet.Check(t, os.WriteFile("/etc/nsswitch.conf", []byte("hosts: files\n"), 0o644))
	testnet.Check(t, os.WriteFile("/etc/hosts", []byte("::1 many\n127.0.0.1 many\n127.0.0.2 many\n127.0.0.3 many\n"), 0o644))
	startMapper(t, new(portmap.Server), "[::1]:111")               // does not know the program
	closing(t, must(net.Listen("tcp", "127.0.0.1:111"))(t))        // never answers
	mapper := startMapper(t, new(portmap.Server), "127.0.0.3:111") // and 127.0.0.2 refuses
	service := startService(t, mapper, "127.0.0.3:0", "a")
	equal(t, "name", must(nameVia(t.Context(), "tcp", "many"))(t), "a")
	testnet.Check(t, service.Close())
	failsWith(nameVia(t.Context(), "tcp", "many"))(t, portmap.ErrNotRegistered)
}

func TestBroadcast(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		service := startService(t, "", ":0", "a")
		for answer, err := range portmap.Broadcast(t.Context(), repeat, new(uint32(3)), netip.MustParseAddrPort("127.255.255.255:111")) {
			testnet.Check(t, err)
			equal(t, "result", *answer.Result, "aaa")
			equal(t, "from", answer.From.String(), fmt.Sprint("127.0.0.1:", service.Addr().Port()))
			return
		}
		t.Error("no answer")
	})
}
