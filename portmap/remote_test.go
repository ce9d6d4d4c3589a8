package portmap_test

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

func TestRemoteCallers(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		testnet.Check(t, testnet.AddRemote())
		ctx, port := t.Context(), startService(t, "", ":0", "a").Addr().Port()
		for _, network := range []string{"tcp", "udp"} {
			for _, ip := range []string{testnet.LocalIP4, testnet.LocalIP6} {
				c := dialRemotely(t, network, ip)
				old := &rpcb.Mapping{Prog: prog, Vers: 2, Prot: rpcb.IPPROTO_TCP, Port: 1}
				failsWith(rpcb.PmapVersSet.Call(ctx, c, old))(t, rpc.AuthTooWeak)
				failsWith(rpcb.PmapVersUnset.Call(ctx, c, old))(t, rpc.AuthTooWeak)
				for _, p := range []*rpc.Proc[rpcb.Rpcb, bool]{rpcb.RpcbversSet, rpcb.RpcbversUnset, rpcb.Rpcbvers4Set, rpcb.Rpcbvers4Unset} {
					failsWith(p.Call(ctx, c, &rpcb.Rpcb{Prog: prog, Vers: 2, Netid: "tcp", Addr: "0.0.0.0.0.1"}))(t, rpc.AuthTooWeak)
				}
				want := portmap.FormatAddr(netip.AddrPortFrom(netip.MustParseAddr(ip), port))
				query := rpcb.Rpcb{Prog: prog, Vers: 2, Addr: portmap.FormatAddr(netip.AddrPortFrom(netip.MustParseAddr(ip), 111))}
				equal(t, "in place of the wildcard", *must(rpcb.RpcbversGetaddr.Call(ctx, c, &query))(t), want)
				equal(t, "GETPORT", *must(rpcb.PmapVersGetport.Call(ctx, c, old))(t), uint32(port))
			}
		}
		equal(t, "mappings", netids(listed(t, "")), "tcp tcp6 udp udp6")
	})
}

func TestLoopbackServicesAreNotOfferedToOthers(t *testing.T) {
	if !isolated(t) {
		return
	}
	startMapper(t, &portmap.Server{AllowIndirect: true}, ":111")
	startService(t, "", "127.0.0.1:0", "a")
	c := dialRemotely(t, "tcp", testnet.LocalIP4)
	equal(t, "GETADDR", *must(rpcb.RpcbversGetaddr.Call(t.Context(), c, &rpcb.Rpcb{Prog: prog, Vers: 2}))(t), "")
	failsWith(rpcb.Rpcbvers4Indirect.Call(t.Context(), c, &rpcb.CallArgs{Prog: prog, Vers: 2}))(t, rpc.ErrProgUnavail)
}

// A meteredConn notes the sizes of the latest datagrams.
type meteredConn struct {
	net.Conn
	sent, received atomic.Int64
}

func (c *meteredConn) Write(b []byte) (int, error) {
	c.sent.Store(int64(len(b)))
	c.received.Store(0)
	return c.Conn.Write(b)
}

func (c *meteredConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.received.Store(int64(n))
	return n, err
}

func TestNoAmplification(t *testing.T) {
	if !isolated(t) {
		return
	}
	startMapper(t, &portmap.Server{AllowIndirect: true}, ":111")
	startService(t, "", ":0", "a")
	const long = "2001:db8:1111:2222:3333:4444:5555:6666"
	set(t, dial(t, "unix", portmap.SocketPath), 3, "udp6", long+".200.200")
	thousand := []byte{0, 0, 3, 232}
	for _, ip := range []string{testnet.LocalIP4, testnet.LocalIP6} {
		nc := &meteredConn{Conn: must(testnet.DialRemotely(t.Context(), "udp", net.JoinHostPort(ip, "111")))(t)}
		c := closing(t, rpc.NewClient(nc))
		for vers := uint32(2); vers <= 4; vers++ {
			for num := range uint32(rpcb.RPCBSTAT_HIGHPROC) {
				for _, args := range []any{
					new(rpc.Void), new("::.0.1"), &rpcb.Rpcb{Prog: prog, Vers: 2}, &rpcb.Rpcb{Prog: prog, Vers: 3},
					&rpcb.Netbuf{Buf: slices.Repeat([]byte{255}, 24)}, &rpcb.CallArgs{Prog: prog, Vers: 2, Proc: 1, Args: thousand},
				} {
					ctx := t.Context()
					if num == rpcb.RPCBPROC_CALLIT {
						if _, fits := args.(*rpcb.CallArgs); !fits {
							continue
						}
						ctx = briefly(t)
					}
					_ = c.Invoke(ctx, rpc.Call{Prog: rpcb.RPCBPROG, Vers: vers, Num: num, Args: args}) // only the size matters
					if sent, received := nc.sent.Load(), nc.received.Load(); received > sent || received == 0 && num != rpcb.RPCBPROC_CALLIT {
						t.Errorf("version %d procedure %d at %s: %d bytes for %d", vers, num, ip, received, sent)
					}
				}
			}
		}
		failsWith(rpcb.PmapVersDump.Call(t.Context(), c, nil))(t, rpc.AuthTooWeak)
		failsWith(rpcb.Rpcbvers4Getstat.Call(t.Context(), c, nil))(t, rpc.AuthTooWeak)
		must(rpcb.Rpcbvers4Dump.Call(t.Context(), dialRemotely(t, "tcp", ip), nil))(t)
	}
	must(portmap.List(t.Context(), "udp", "127.0.0.1"))(t)
	_, err := portmap.List(t.Context(), "udp", testnet.LocalIP4)
	mentions(t, err, "try TCP")
	v3 := rpcb.NewRpcbversClient(dialRemotely(t, "udp", testnet.LocalIP6))
	equal(t, "a short query", must(v3.Getaddr(t.Context(), &rpcb.Rpcb{Prog: prog, Vers: 3}))(t), "::.200.200")
	equal(t, "a full query", must(v3.Getaddr(t.Context(), &rpcb.Rpcb{Prog: prog, Vers: 3, Addr: long + ".0.111"}))(t), long+".200.200")
}

func TestAllowAmplification(t *testing.T) {
	if !isolated(t) {
		return
	}
	startMapper(t, &portmap.Server{AllowAmplification: true}, ":111")
	equal(t, "rows", len(*must(rpcb.RpcbversDump.Call(t.Context(), dialRemotely(t, "udp", testnet.LocalIP4), nil))(t)), 12)
}

func TestIndirectIsOffByDefault(t *testing.T) {
	mapper := startMapper(t, new(portmap.Server), "127.0.0.1:0")
	startService(t, mapper, "127.0.0.1:0", "a")
	c, null := dial(t, "udp", mapper), &rpcb.CallArgs{Prog: prog, Vers: 2}
	failsWith(rpcb.PmapVersCallit.Call(briefly(t), c, null))(t, context.DeadlineExceeded)
	failsWith(rpcb.RpcbversCallit.Call(briefly(t), c, null))(t, context.DeadlineExceeded)
	failsWith(rpcb.Rpcbvers4Bcast.Call(briefly(t), c, null))(t, context.DeadlineExceeded)
	failsWith(rpcb.Rpcbvers4Indirect.Call(t.Context(), c, null))(t, rpc.ErrProcUnavail)
}

func TestIndirect(t *testing.T) {
	mapper := startMapper(t, &portmap.Server{AllowIndirect: true}, "127.0.0.1:0")
	addr := startService(t, mapper, "127.0.0.1:0", "a").Addr()
	ctx, c := t.Context(), dial(t, "udp", mapper)
	call := rpcb.CallArgs{Prog: prog, Vers: 2, Proc: 1, Args: []byte{0, 0, 0, 4}}
	old := must(rpcb.PmapVersCallit.Call(ctx, c, &call))(t)
	equal(t, "port", old.Port, uint32(addr.Port()))
	equal(t, "result", string(old.Res), "\x00\x00\x00\x04aaaa")
	equal(t, "address", must(rpcb.Rpcbvers4Indirect.Call(ctx, c, &call))(t).Addr, portmap.FormatAddr(addr))
	equal(t, "statistics", must(rpcb.Rpcbvers4Getstat.Call(ctx, c, nil))(t)[2].Rmtinfo[0],
		rpcb.RmtcallStat{Prog: prog, Vers: 2, Proc: 1, Success: 1, Indirect: 1, Netid: "udp"})

	indirect := func(prog, vers, proc uint32) (*rpcb.RmtcallResult, error) {
		return rpcb.Rpcbvers4Indirect.Call(ctx, c, &rpcb.CallArgs{Prog: prog, Vers: vers, Proc: proc})
	}
	failsWith(indirect(prog+1, 2, 0))(t, rpc.ErrProgUnavail)
	failsWith(indirect(prog, 2, 9))(t, rpc.ErrProcUnavail)
	failsWith(indirect(prog, 2, 1))(t, rpc.ErrGarbageArgs)
	_, err := indirect(prog, 3, 0)
	mentions(t, err, "versions 2 to 2")
	failsWith(rpcb.RpcbversCallit.Call(briefly(t), c, &rpcb.CallArgs{Prog: prog + 1}))(t, context.DeadlineExceeded)

	must(indirect(100000, 2, 0))(t)
	failsWith(indirect(100004, 2, 2))(t, rpc.ErrProgUnavail) // let through, and not running
	for _, guarded := range [][2]uint32{{100000, 1}, {100000, 4}, {100003, 1}, {100005, 1}, {100004, 3}, {100004, 8}, {100007, 2}} {
		failsWith(indirect(guarded[0], 2, guarded[1]))(t, rpc.AuthTooWeak)
	}
}

func TestIndirectIsNoRelay(t *testing.T) {
	if !isolated(t) {
		return
	}
	startMapper(t, &portmap.Server{AllowIndirect: true}, ":111")
	var elsewhere net.PacketConn
	testnet.Check(t, testnet.Remotely(func() (err error) {
		elsewhere, err = net.ListenPacket("udp", testnet.RemoteIP4+":2049")
		return err
	}))
	go closing(t, named("elsewhere")).ServePacket(elsewhere) //nolint:errcheck // it ends with the test
	must(repeat.Call(t.Context(), dial(t, "udp", elsewhere.LocalAddr().String()), nil))(t)

	c, null := dial(t, "udp", "127.0.0.1:111"), &rpcb.CallArgs{Prog: prog, Vers: 2}
	set(t, c, 2, "udp", testnet.RemoteIP4+".8.1")
	failsWith(rpcb.Rpcbvers4Indirect.Call(t.Context(), c, null))(t, rpc.ErrSystem)
	startService(t, "", testnet.LocalIP4+":0", "here")
	must(rpcb.Rpcbvers4Indirect.Call(t.Context(), c, null))(t)
}
