package rpc

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

const (
	datagramBuffer = 64 << 10 // over any UDP payload, so that a full one shows truncation
	socketBuffer   = 4 << 20  // asked of the kernel, to ride out bursts
)

// A route is the way back to the sender of a datagram.
type route struct {
	udpRoute
	addr net.Addr // instead, from a socket that is not native
}

type udpRoute struct {
	peer, local [16]byte // IPv4 addresses are mapped; local is zero unless the socket has several
	scope       uint32
	ifindex     uint32
	port        uint16
}

func (r *route) peerAddr() net.Addr {
	if r.addr != nil || r.udpRoute == (udpRoute{}) {
		return r.addr
	}
	ip := netip.AddrFrom16(r.peer).Unmap()
	if r.scope != 0 {
		ip = ip.WithZone(strconv.FormatUint(uint64(r.scope), 10))
	}
	return net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip, r.port))
}

func carriesDatagrams(nc net.Conn) bool {
	if _, ok := nc.(*aimedConn); ok {
		return true
	}
	addr := nc.RemoteAddr()
	return addr != nil && (strings.HasPrefix(addr.Network(), "udp") || addr.Network() == "unixgram")
}

// packetIO is the part of net.PacketConn that moves data.
type packetIO interface {
	ReadFrom(b []byte) (int, net.Addr, error)
	WriteTo(b []byte, to net.Addr) (int, error)
}

// connectedPackets is a client's socket, which has only one peer.
type connectedPackets struct{ nc net.Conn }

func (c connectedPackets) WriteTo(b []byte, _ net.Addr) (int, error) { return c.nc.Write(b) }

func (c connectedPackets) ReadFrom(b []byte) (int, net.Addr, error) {
	n, err := c.nc.Read(b)
	return n, nil, err
}

// useDatagrams gives c a wire. nc is nil for a server.
func (c *conn) useDatagrams(io packetIO, nc net.Conn) {
	c.nc, c.datagrams = nc, true
	socket := c.socket
	if aimed, ok := socket.(*aimedConn); ok {
		socket = aimed.PacketConn
	}
	if udp, ok := socket.(*net.UDPConn); ok {
		_ = udp.SetReadBuffer(socketBuffer) // the system's default still works
	}
	if c.wire = newDatagramSocket(c, nc != nil); c.wire != nil {
		c.native = true
	} else {
		c.wire = &datagramWire{io: io, client: nc != nil, buf: make([]byte, datagramBuffer)}
	}
}

// A datagramWire carries one message at a time on any packet connection.
type datagramWire struct {
	io       packetIO
	client   bool
	buf, msg []byte
	from     route
}

func (w *datagramWire) next() ([]byte, *route, error) {
	msg := w.msg
	w.msg = nil
	return msg, &w.from, nil
}

func (w *datagramWire) receive() error {
	n, addr, err := w.io.ReadFrom(w.buf)
	if err == nil && n < len(w.buf) {
		w.msg, w.from.addr = w.buf[:n], addr
	}
	return err
}

func (w *datagramWire) write(batch []*packet, _ bool) (n int, err error) {
	for _, p := range batch {
		if _, err := w.io.WriteTo(p.message(), p.to.addr); endsSocket(err, w.client) {
			return n, err
		}
		n += p.size()
	}
	return n, nil
}

// endsSocket reports whether failing to send a datagram is more than the loss of
// it. One unreachable client must not stop a server.
func endsSocket(err error, client bool) bool {
	return err != nil && (client && !outOfResources(err) && !pathNarrowed(err) || errors.Is(err, net.ErrClosed))
}
