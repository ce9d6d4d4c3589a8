package testnet

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"strings"
	"sync"
)

// The addresses at the two ends of the link that [AddRemote] makes. Both ends
// also have a link-local address, fe80::1 here and fe80::2 there, on an interface
// named Link.
const (
	LocalIP4  = "192.0.2.1"
	RemoteIP4 = "192.0.2.2"
	LocalIP6  = "2001:db8::1"
	RemoteIP6 = "2001:db8::2"
	Link      = "link0"
)

// AddRemote adds a second network namespace behind a veth pair, which servers in
// the first take for another machine.
func AddRemote() error {
	if errOutside != nil {
		return errOutside
	}
	return addRemote()
}

var addRemote = sync.OnceValue(func() error {
	steps := []string{"netns add remote", "link add " + Link + " type veth peer name " + Link + " netns remote"}
	for _, end := range []struct{ where, ip4, ip6, linkLocal string }{
		{"", LocalIP4, LocalIP6, "fe80::1"},
		{"-n remote ", RemoteIP4, RemoteIP6, "fe80::2"},
	} {
		steps = append(steps,
			end.where+"addr add "+end.ip4+"/24 broadcast + dev "+Link,
			end.where+"addr add "+end.ip6+"/64 nodad dev "+Link,
			end.where+"addr add "+end.linkLocal+"/64 nodad dev "+Link,
			end.where+"link set lo up",
			end.where+"link set "+Link+" up")
	}
	for _, step := range steps {
		if _, err := Output("iproute2", "ip", strings.Fields(step)...); err != nil {
			return fmt.Errorf("a veth link is %w: %w", ErrUnavailable, err)
		}
	}
	return nil
})

// Remotely runs f in the network of [AddRemote]. The sockets that f opens and the
// programs that it starts stay there. Other goroutines are not affected.
func Remotely(f func() error) error {
	if err := AddRemote(); err != nil {
		return err
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread is not used again
		err := joinNetwork("/run/netns/remote")
		defer func() { done <- err }()
		if err == nil {
			err = f()
		}
	}()
	return <-done
}

// DialRemotely connects from the network of [AddRemote] to a numeric address.
func DialRemotely(ctx context.Context, network, addr string) (nc net.Conn, err error) {
	err = Remotely(func() error {
		nc, err = new(net.Dialer).DialContext(ctx, network, addr)
		return err
	})
	return nc, err
}
