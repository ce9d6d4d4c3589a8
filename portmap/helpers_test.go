package portmap_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

const prog = 0x20000777

var (
	quiet = slog.New(slog.DiscardHandler)
	// repeat returns a server's name so many times.
	repeat = &rpc.Proc[uint32, string]{Prog: prog, Vers: 2, Num: 1, Name: "REPEAT"}
)

func named(name string) *rpc.Server {
	s := &rpc.Server{Logger: quiet}
	repeat.Handle(s, func(_ context.Context, n *uint32) (*string, error) {
		return new(strings.Repeat(name, int(*n))), nil
	})
	return s
}

// must is used as must(f())(t).
func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		testnet.Check(t, err)
		return v
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// failsWith is used as failsWith(f())(t, want).
func failsWith[T any](_ T, err error) func(testing.TB, error) {
	return func(t testing.TB, want error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Errorf("got error %v, want %v", err, want)
		}
	}
}

func mentions(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func eventually(t testing.TB, f func() error) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		if err := f(); err == nil {
			return
		} else if errors.Is(err, testnet.ErrUnavailable) || time.Now().After(deadline) {
			testnet.Check(t, err)
		}
	}
}

// briefly bounds a call that is expected to get no reply.
func briefly(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func closing[C interface{ Close() error }](t testing.TB, c C) C {
	t.Cleanup(func() { c.Close() })
	return c
}

// startMapper runs s, and returns its address.
func startMapper(t testing.TB, s *portmap.Server, addr string) string {
	t.Helper()
	s.Logger = quiet
	return closing(t, must(s.Start(context.Background(), addr))(t)).Addr().String()
}

func startService(t testing.TB, mapper, addr, name string) *portmap.Service {
	t.Helper()
	r := portmap.Registrar{Portmapper: mapper, Recheck: 50 * time.Millisecond, Logger: quiet}
	return closing(t, must(r.Start(context.Background(), addr, named(name)))(t))
}

func dial(t testing.TB, network, addr string) *rpc.Client {
	t.Helper()
	return closing(t, must(rpc.Dial(t.Context(), network, addr))(t))
}

// dialRemotely connects to port 111 of ip from another machine.
func dialRemotely(t testing.TB, network, ip string) *rpc.Client {
	t.Helper()
	return closing(t, rpc.NewClient(must(testnet.DialRemotely(t.Context(), network, net.JoinHostPort(ip, "111")))(t)))
}

// nameVia dials the service by its number and returns its name.
func nameVia(ctx context.Context, network, mapper string) (string, error) {
	c, err := portmap.Dial(ctx, network, mapper, prog, repeat.Vers)
	if err != nil {
		return "", err
	}
	defer c.Close()
	return rpc.Value(repeat.Call(ctx, c, new(uint32(1))))
}

func set(t testing.TB, c rpc.Caller, vers uint32, netid, addr string) bool {
	t.Helper()
	m := rpcb.Rpcb{Prog: prog, Vers: vers, Netid: netid, Addr: addr, Owner: "claimed"}
	return *must(rpcb.Rpcbvers4Set.Call(t.Context(), c, &m))(t)
}

func unset(t testing.TB, c rpc.Caller, vers uint32, netid string) bool {
	t.Helper()
	return *must(rpcb.RpcbversUnset.Call(t.Context(), c, &rpcb.Rpcb{Prog: prog, Vers: vers, Netid: netid}))(t)
}

// listed returns the mappings of the test program.
func listed(t testing.TB, mapper string) []portmap.Mapping {
	t.Helper()
	table := must(portmap.List(t.Context(), "tcp", mapper))(t)
	return slices.DeleteFunc(table, func(m portmap.Mapping) bool { return m.Prog != prog })
}

func netids(table []portmap.Mapping) string {
	var ids []string
	for _, m := range table {
		ids = append(ids, m.Netid)
	}
	slices.Sort(ids)
	return strings.Join(ids, " ")
}

// withBoth runs a test in namespaces twice: with Debian's rpcbind on port 111, and
// with this package's. restart empties the table.
func withBoth(t *testing.T, test func(t *testing.T, restart func())) {
	t.Parallel()
	t.Run("rpcbind", func(t *testing.T) {
		if isolated(t) {
			rpcbind := must(testnet.RPCBind())(t)
			test(t, func() { testnet.Check(t, rpcbind.Restart()) })
		}
	})
	t.Run("portmap", func(t *testing.T) {
		if isolated(t) {
			start := func() *portmap.Service {
				s := portmap.Server{Logger: quiet, AllowIndirect: true}
				return closing(t, must(s.Start(context.Background(), ":111"))(t))
			}
			service := start()
			test(t, func() {
				testnet.Check(t, service.Close())
				service = start()
			})
		}
	})
}

func isolated(t *testing.T) bool {
	t.Helper()
	t.Parallel()
	if !testnet.Isolate(t) {
		return false
	}
	l, err := net.Listen("tcp", "[::1]:0")
	if err != nil {
		peer.Missing(t, "no IPv6: %v", err)
	}
	l.Close()
	return true
}

// oldMapper fronts a portmapper with one that lacks the versions above newest.
func oldMapper(t testing.TB, newest uint32, listen string) string {
	return proxy(t, newest, listen, dial(t, "tcp", startMapper(t, new(portmap.Server), listen)))
}

// proxy passes the basic procedures on, up to a version.
func proxy(t testing.TB, newest uint32, listen string, behind rpc.Caller) string {
	s := closing(t, &rpc.Server{Logger: quiet})
	for vers := uint32(2); vers <= newest; vers++ {
		for num := range uint32(5) {
			p := &rpc.Proc[rpc.Raw, rpc.Raw]{Prog: rpcb.RPCBPROG, Vers: vers, Num: num}
			p.Handle(s, func(ctx context.Context, args *rpc.Raw) (*rpc.Raw, error) { return p.Call(ctx, behind, args) })
		}
	}
	return serveTCP(t, s, listen).String()
}

func serveTCP(t testing.TB, s *rpc.Server, addr string) netip.AddrPort {
	t.Helper()
	l := must(net.Listen("tcp", addr))(t)
	go closing(t, s).Serve(l) //nolint:errcheck // it ends with the test
	return l.Addr().(*net.TCPAddr).AddrPort()
}
