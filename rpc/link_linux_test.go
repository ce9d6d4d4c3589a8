package rpc

import (
	"bytes"
	"net"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/oncrpc/oncrpc/internal/testnet"
)

func ip(t *testing.T, commands ...string) {
	t.Helper()
	for _, command := range commands {
		_, err := testnet.Output("iproute2", "ip", strings.Fields(command)...)
		testnet.Check(t, err)
	}
}

// Clients on two links share a server's socket. One link is too narrow for segments.
func TestDatagramsOnANarrowLink(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	testnet.Check(t, testnet.AddRemote())
	ip(t, "route replace "+testnet.RemoteIP4+" dev "+testnet.Link+" mtu lock 576",
		"-n remote route replace "+testnet.LocalIP4+" dev "+testnet.Link+" mtu lock 576")
	serveAt(t, new(Server), "udp", ":2049")
	var clients []*Client
	for _, host := range []string{testnet.LocalIP4, testnet.LocalIP6, "fe80::1%" + testnet.Link} {
		nc := must(testnet.DialRemotely(t.Context(), "udp", net.JoinHostPort(host, "2049")))
		clients = append(clients, NewClient(nc))
		defer clients[len(clients)-1].Close()
	}
	clients = append(clients, dial(t, Dialer{}, "udp", "127.0.0.1:2049"))
	parallel(64, func(i int) {
		for j := range 20 {
			args := pattern(800+j/10*100, i)
			if got, err := echo.Call(testContext(t), clients[i%len(clients)], args); err != nil || !bytes.Equal(got.Data, args.Data) {
				t.Errorf("client %d got a wrong echo, %v", i%len(clients), err)
				return
			}
		}
	})
}

// A router answers a datagram that is too large for the next link with an ICMP error,
// and the kernel then fragments.
func TestDatagramsThroughANarrowingRouter(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	testnet.Check(t, testnet.AddRemote())
	ip(t, "netns add far", "-n remote link add narrow mtu 1280 type veth peer name narrow mtu 1280 netns far",
		"-n remote addr add 198.51.100.1/24 dev narrow", "-n remote link set narrow up",
		"-n far addr add 198.51.100.2/24 dev narrow", "-n far link set narrow up", "-n far route add default via 198.51.100.1",
		"route add default via "+testnet.RemoteIP4)
	testnet.Check(t, testnet.Remotely(func() error { return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0) }))
	opened := make(chan net.PacketConn)
	go func() {
		runtime.LockOSThread() // for good, so that the thread is not used again
		ns := must(os.Open("/run/netns/far"))
		defer ns.Close()
		must(0, unix.Setns(int(ns.Fd()), unix.CLONE_NEWNET))
		opened <- must(net.ListenPacket("udp4", ":2049"))
	}()
	s, pc := withBasics(new(Server)), <-opened
	defer s.Close()
	go func() { _ = s.ServePacket(pc) }()
	for _, network := range datagrams {
		ip(t, "route flush cache")
		c := dial(t, Dialer{Retransmit: 20 * time.Millisecond}, network, "198.51.100.2:2049")
		if _, err := echo.Call(testContext(t), c, pattern(1400, 0)); err != nil {
			t.Errorf("%s: %v", network, err)
		}
	}
}
