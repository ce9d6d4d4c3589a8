package trip

import (
	"context"
	"net"
	"os"
	"sync/atomic"

	gen "github.com/oncrpc/oncrpc/bench/internal/gen/specialized"
	"github.com/oncrpc/oncrpc/bench/internal/result"
	"github.com/oncrpc/oncrpc/bench/internal/tirpc"
	"github.com/oncrpc/oncrpc/rpc"
)

// The stacks that targets name.
const (
	implOurs     = "oncrpc"
	implBlocking = "oncrpc-blocking"
	implStream   = "net.Conn-stream"
)

// A stack is a client and a server that belong together.
type stack struct {
	name string
	role result.Role
	// joins reports whether the stack has a part in a row. Nil means in all.
	joins func(scenario) bool

	serve       func(net.Listener) error
	servePacket func(net.PacketConn) error
	dial        func(network, addr string, w work) (binder, error)

	// build is, for libtirpc, an index into the programs of [tirpc.Build].
	build int
}

// A binder returns one caller's function, which calls with args and fills in res.
type binder func(args, res any) (call func() error, err error)

// quietTCP keeps a stack out of the busy rows, which are slow to measure.
func quietTCP(s scenario) bool { return s.network == "tcp" && s.load != busy }

// stacks is in the order of the ports that [Serve] uses.
var stacks = []stack{
	ours(implOurs, result.Ours, &rpc.Server{}, dialOurs, nil),
	ours("oncrpc-ReuseArgs", result.Ours, &rpc.Server{ReuseArgs: true}, dialOurs, func(s scenario) bool {
		return s.load != busy && (s.ints > 1000 || s.proc == gen.PUT)
	}),
	blocking(),
	{name: tirpc.Name, role: result.Peer, build: 0},
	{name: tirpc.Name, role: result.Peer, build: 1},
	{name: "willscott", role: result.Peer, joins: quietTCP, serve: serveBuildbarn, dial: dialWillscott},
	{name: "net.rpc", role: result.Reference, joins: quietTCP, serve: serveNetRPC, dial: dialNetRPC},
	{name: "grpc-go", role: result.Reference, joins: quietTCP, serve: serveGRPC, dial: dialGRPC},
	{name: "net.Conn", role: result.Floor, serve: serveRaw, servePacket: serveRawPacket, dial: dialRaw},
	{name: implStream, role: result.Floor, joins: func(s scenario) bool { return s.bulk() && s.load == idle }, serve: serveRaw, dial: dialStream},
	probed("oncrpc-probe-client", true, false, false),
	probed("oncrpc-probe-server", false, true, false),
	probed("oncrpc-probe-both", true, true, false),
	probed("oncrpc-probe-timed", true, true, true),
}

func ours(name string, role result.Role, s *rpc.Server, dial func(network, addr string) (*rpc.Client, error), joins func(scenario) bool) stack {
	gen.BenchVersionPing.Handle(s, ping)
	gen.BenchVersionEcho.Handle(s, echo)
	gen.BenchVersionPut.Handle(s, put)
	gen.BenchVersionGet.Handle(s, get)
	return stack{
		name: name, role: role, joins: joins, serve: s.Serve, servePacket: s.ServePacket,
		dial: func(network, addr string, w work) (binder, error) {
			c, err := dial(network, addr)
			return map[uint32]binder{
				gen.PING: bind(c, gen.BenchVersionPing), gen.ECHO: bind(c, gen.BenchVersionEcho),
				gen.PUT: bind(c, gen.BenchVersionPut), gen.GET: bind(c, gen.BenchVersionGet),
			}[w.proc], err
		},
	}
}

// probed counts calls with a probe on the client, the server or both. It takes
// part only if ONCRPC_PROBES is set.
func probed(name string, onClient, onServer, timed bool) stack {
	var calls atomic.Int64
	probe := rpc.Probe{Untimed: !timed, End: func(context.Context, *rpc.Event) { calls.Add(1) }}
	server := new(rpc.Server)
	if onServer {
		server.Attach(probe)
	}
	return ours(name, result.Reference, server, func(network, addr string) (*rpc.Client, error) {
		c, err := dialOurs(network, addr)
		if err == nil && onClient {
			c.Attach(probe)
		}
		return c, err
	}, func(s scenario) bool {
		return os.Getenv("ONCRPC_PROBES") != "" && quietTCP(s) && s.proc == gen.PING && s.callers > 1
	})
}

func dialOurs(network, addr string) (*rpc.Client, error) {
	return rpc.Dial(context.Background(), network, addr)
}

func bind[A, R any](c *rpc.Client, p *rpc.Proc[A, R]) binder {
	return func(args, res any) (func() error, error) {
		return func() error { return p.CallInto(context.Background(), c, args.(*A), res.(*R)) }, nil
	}
}

// Package rpc cannot see the socket within these, so it waits in their methods.
type (
	plainConn     struct{ net.Conn }
	plainPackets  struct{ net.PacketConn }
	plainListener struct{ net.Listener }
)

func (l plainListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return plainConn{c}, err
}

func blocking() stack {
	s := ours(implBlocking, result.Reference, &rpc.Server{}, dialPlain, func(s scenario) bool { return s.load == busy })
	serve, servePacket := s.serve, s.servePacket
	s.serve = func(l net.Listener) error { return serve(plainListener{l}) }
	s.servePacket = func(pc net.PacketConn) error { return servePacket(plainPackets{pc}) }
	return s
}

// connected makes a connected UDP socket serve as a net.PacketConn.
type connected struct{ *net.UDPConn }

func (c connected) WriteTo(b []byte, _ net.Addr) (int, error) { return c.Write(b) }

func dialPlain(network, addr string) (*rpc.Client, error) {
	c, err := net.Dial(network, addr)
	if err != nil {
		return nil, err
	}
	if udp, ok := c.(*net.UDPConn); ok {
		return rpc.NewClient(rpc.PacketConn(plainPackets{connected{udp}}, c.RemoteAddr())), nil
	}
	return rpc.NewClient(plainConn{c}), nil
}

// accept serves each connection of l in a goroutine of its own.
func accept(l net.Listener, serve func(net.Conn) error) error {
	for {
		c, err := l.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer c.Close()
			_ = serve(c) // the client reports a failure
		}()
	}
}
