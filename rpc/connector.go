package rpc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
)

// Reserved source ports come from the range that Linux uses, which avoids the
// well-known services below it.
const (
	firstReservedPort = 665
	lastReservedPort  = 1023
)

// Connector returns the function with which Dial opens sockets, for use within
// the dial function of [Dialer.DialFunc]. It honors ReservedPort, SamePort and
// AnySource. It remembers its source port, so each client needs its own.
func (d *Dialer) Connector() func(ctx context.Context, network, addr string) (net.Conn, error) {
	c := &connector{reserved: d.ReservedPort, samePort: d.SamePort, anySource: d.AnySource}
	return c.connect
}

type connector struct {
	reserved, samePort, anySource bool
	lastPort                      atomic.Int32
}

func (c *connector) connect(ctx context.Context, network, addr string) (net.Conn, error) {
	if !strings.HasPrefix(network, "tcp") && !strings.HasPrefix(network, "udp") {
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
	if port := c.lastPort.Load(); port != 0 {
		if nc, err := c.from(ctx, int(port), network, addr); !portTaken(err) {
			return nc, err
		}
	}
	if !c.reserved {
		return c.from(ctx, 0, network, addr)
	}
	const count = lastReservedPort - firstReservedPort + 1
	start := rand.N(count)
	for i := range count {
		nc, err := c.from(ctx, firstReservedPort+(start+i)%count, network, addr)
		if errors.Is(err, os.ErrPermission) {
			return nil, fmt.Errorf("rpc: a reserved source port needs root or CAP_NET_BIND_SERVICE: %w", err)
		}
		if !portTaken(err) {
			return nc, err
		}
	}
	return nil, fmt.Errorf("rpc: all reserved source ports from %d to %d are in use", firstReservedPort, lastReservedPort)
}

// from connects from the given source port, or from any if that is 0.
func (c *connector) from(ctx context.Context, port int, network, addr string) (net.Conn, error) {
	var d net.Dialer
	udp := strings.HasPrefix(network, "udp")
	switch {
	case udp && port != 0:
		d.LocalAddr = &net.UDPAddr{Port: port}
	case !udp && (port != 0 || c.samePort):
		d.LocalAddr, d.Control = &net.TCPAddr{Port: port}, reuseAddress
	}
	nc, err := d.DialContext(ctx, network, addr)
	if err == nil && udp && c.anySource {
		nc, err = disconnect(nc)
	}
	if err == nil && c.samePort {
		c.lastPort.Store(int32(addrPort(nc.LocalAddr()).Port()))
	}
	return nc, err
}

// disconnect replaces a connected UDP socket by one that hears everybody.
func disconnect(nc net.Conn) (net.Conn, error) {
	nc.Close()
	pc, err := net.ListenUDP("udp", nc.LocalAddr().(*net.UDPAddr))
	if err != nil {
		return nil, err
	}
	return PacketConn(pc, nc.RemoteAddr()), nil
}

// addrPort returns the zero value unless addr is a TCP or UDP address.
func addrPort(addr net.Addr) netip.AddrPort {
	if a, ok := addr.(interface{ AddrPort() netip.AddrPort }); ok {
		return a.AddrPort()
	}
	return netip.AddrPort{}
}

// PacketConn adapts pc for [NewClient] and [Dialer.DialFunc]. Calls go to server,
// and replies are accepted from any address.
func PacketConn(pc net.PacketConn, server net.Addr) net.Conn { return &aimedConn{pc, server} }

type aimedConn struct {
	net.PacketConn
	server net.Addr
}

func (c *aimedConn) RemoteAddr() net.Addr        { return c.server }
func (c *aimedConn) Write(b []byte) (int, error) { return c.WriteTo(b, c.server) }

func (c *aimedConn) Read(b []byte) (int, error) {
	n, _, err := c.ReadFrom(b)
	return n, err
}
