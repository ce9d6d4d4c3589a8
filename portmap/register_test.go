package portmap_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/rpc"
)

func TestServe(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- portmap.Serve(ctx, ":0", named("a")) }()
		for _, netid := range []string{"tcp", "udp", "tcp6", "udp6"} {
			eventually(t, func() error {
				_, err := testnet.RPCInfo("-T", netid, map[int]string{3: "127.0.0.1", 4: "::1"}[len(netid)], fmt.Sprint(prog), "2")
				return err
			})
		}
		equal(t, "owner", listed(t, "")[0].Owner, "superuser")
		cancel()
		testnet.Check(t, <-done)
		equal(t, "left behind", netids(listed(t, "")), "")
	})
}

func TestSurvivesRestart(t *testing.T) {
	withBoth(t, func(t *testing.T, restart func()) {
		for _, mapper := range []string{"", "127.0.0.1"} {
			service := startService(t, mapper, ":0", "a")
			for range 2 {
				restart()
				eventually(t, func() error {
					if got := netids(listed(t, "")); got != "tcp tcp6 udp udp6" {
						return fmt.Errorf("registered on %q", got)
					}
					return nil
				})
				equal(t, "name", must(nameVia(t.Context(), "udp", ""))(t), "a")
			}
			testnet.Check(t, service.Close())
			equal(t, "left behind", netids(listed(t, "")), "")
		}
	})
}

func TestClearsStaleMappings(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		set(t, dial(t, "unix", portmap.SocketPath), 2, "tcp", "0.0.0.0.8.1")
		testnet.Check(t, os.Remove(portmap.SocketPath)) // root must now prove itself by its port
		startService(t, "", "0.0.0.0:0", "a")
		equal(t, "name", must(nameVia(t.Context(), "tcp", ""))(t), "a")
		equal(t, "transports", netids(listed(t, "")), "tcp udp")
	})
}

func TestAnotherUsersMappingStays(t *testing.T) {
	withBoth(t, func(t *testing.T, _ func()) {
		set(t, dial(t, "unix", portmap.SocketPath), 2, "udp", "0.0.0.0.8.1")
		unprivileged := proxy(t, 4, "127.0.0.1:0", dial(t, "tcp", "127.0.0.1:111"))
		_, err := (&portmap.Registrar{Portmapper: unprivileged}).Start(t.Context(), ":0", named("a"))
		mentions(t, err, `is at "0.0.0.0.8.1", and only its owner "superuser"`)
		equal(t, "transports", netids(listed(t, "")), "udp")
	})
}

func TestPredecessorStrikesBack(t *testing.T) {
	for _, after := range []int{2, 3, 4} { // the UNSET, and each DUMP before the SET
		mapper := startMapper(t, new(portmap.Server), "127.0.0.1:0")
		behind := dial(t, "tcp", mapper)
		set(t, behind, 2, "tcp", "0.0.0.0.8.1")
		var calls atomic.Int32
		racing := proxy(t, 4, "127.0.0.1:0", rpc.CallerFunc(func(ctx context.Context, call rpc.Call) error {
			err := behind.Invoke(ctx, call)
			if int(calls.Add(1)) == after {
				equal(t, "the predecessor's SET", set(t, behind, 2, "tcp", "0.0.0.0.8.1"), true)
			}
			return err
		}))
		startService(t, racing, "127.0.0.1:0", "new")
		equal(t, "name", must(nameVia(t.Context(), "tcp", mapper))(t), "new")
	}
}

func TestSuccessorKeepsItsMappings(t *testing.T) {
	mapper := startMapper(t, new(portmap.Server), "127.0.0.1:0")
	old := startService(t, mapper, "127.0.0.1:0", "old")
	startService(t, mapper, "127.0.0.1:0", "new")
	time.Sleep(200 * time.Millisecond) // several rechecks
	equal(t, "while both run", must(nameVia(t.Context(), "tcp", mapper))(t), "new")
	testnet.Check(t, old.Close())
	equal(t, "afterwards", must(nameVia(t.Context(), "tcp", mapper))(t), "new")
}

func TestStoppingUnregistersAndFinishesCalls(t *testing.T) {
	mapper := startMapper(t, new(portmap.Server), "127.0.0.1:0")
	r := portmap.Registrar{Portmapper: mapper}
	for how, stop := range map[string]func(*rpc.Server, *portmap.Service) error{
		"Close":    func(_ *rpc.Server, service *portmap.Service) error { return service.Close() },
		"Shutdown": func(s *rpc.Server, _ *portmap.Service) error { return s.Shutdown(t.Context()) },
	} {
		s, running, finish := new(rpc.Server), make(chan bool), make(chan bool)
		repeat.Handle(s, func(context.Context, *uint32) (*string, error) {
			running <- true
			<-finish
			return new("late"), nil
		})
		service := must(r.Start(t.Context(), "127.0.0.1:0", s))(t)
		call := repeat.Start(t.Context(), dial(t, "tcp", service.Addr().String()), nil)
		<-running
		stopped := make(chan error)
		go func() { stopped <- stop(s, service) }()
		eventually(t, func() error {
			if len(listed(t, mapper)) > 0 {
				return fmt.Errorf("still registered after %s", how)
			}
			return nil
		})
		close(finish)
		equal(t, how, *must(call.Wait())(t), "late")
		testnet.Check(t, <-stopped)
		testnet.Check(t, service.Wait())
	}
}

func TestRegisterErrors(t *testing.T) {
	r := portmap.Registrar{Portmapper: startMapper(t, new(portmap.Server), "127.0.0.1:0")}
	_, err := r.Start(t.Context(), "127.0.0.1:0", new(rpc.Server))
	mentions(t, err, "add the server's handlers first")

	good := portmap.Mapping{Prog: prog, Vers: 1, Netid: "tcp", Addr: "0.0.0.0.8.1"}
	_, err = r.Register(t.Context(), good, portmap.Mapping{Prog: prog, Vers: 1, Netid: "tcp", Addr: "0.0.0.0.8.2"})
	mentions(t, err, "two addresses")
	_, err = r.Register(t.Context(), good, portmap.Mapping{Prog: prog, Vers: 1, Netid: "udp", Addr: "nowhere"})
	mentions(t, err, `refused program 536872823 version 1 on "udp"`)
	equal(t, "left behind", netids(listed(t, r.Portmapper)), "")
}

func TestRegisterWithoutPortmapper(t *testing.T) {
	if !isolated(t) {
		return
	}
	mentions(t, portmap.Serve(t.Context(), ":2049", named("a")), "is rpcbind running?")
	closing(t, must(net.Listen("tcp", ":2049"))(t))
	closing(t, must(net.ListenPacket("udp", ":2049"))(t))

	testnet.Check(t, testnet.AddRemote())
	startMapper(t, new(portmap.Server), ":111")
	_, err := (&portmap.Registrar{Portmapper: testnet.LocalIP4}).Start(t.Context(), ":0", named("a"))
	mentions(t, err, "only a portmapper on this machine")
}
