package portmap

import (
	"context"
	"net"
	"net/netip"
	"strconv"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

// A caller is the sender of a call to the portmapper.
type caller struct {
	*rpc.Request
	addr  netip.AddrPort // invalid on a Unix socket
	local bool
	netid string // the transport that the call came on
}

func callerOf(ctx context.Context) caller {
	c := caller{Request: rpc.RequestFrom(ctx)}
	from := c.RemoteAddr()
	if c.addr = addrPort(from); !c.addr.IsValid() {
		from = c.LocalAddr()
	}
	c.netid = netidOf(from) // one socket may serve both IP versions
	c.local = c.addr.Addr().IsLoopback() || c.netid == netidLocal
	return c
}

// user names a local caller by what the system says of it.
func (c caller) user() string {
	if c.addr.IsValid() && c.addr.Port() < 1024 {
		return superuser
	}
	uid, ok := peerUID(c.Conn())
	switch {
	case !ok:
		return unknownOwner
	case uid == 0:
		return superuser
	}
	return strconv.FormatUint(uint64(uid), 10)
}

// peerUID returns the user at the other end of a Unix socket.
func peerUID(nc net.Conn) (uid uint32, ok bool) {
	socket, ok := nc.(*net.UnixConn)
	if !ok {
		return 0, false
	}
	raw, err := socket.SyscallConn()
	if err != nil || raw.Control(func(fd uintptr) { uid, err = socketUID(int(fd)) }) != nil {
		return 0, false
	}
	return uid, err == nil
}

// reach returns m's address as the caller can use it, or "" if it cannot. An IP
// address gets the form that RFC 5665 gives its netid, however it was registered.
func (c caller) reach(m Mapping) string {
	if !overIP(m.Netid) || !c.addr.IsValid() {
		return m.Addr
	}
	ap, _ := ParseAddr(m.Addr) // the table has checked it
	ipv4 := transports[m.Netid].family == "inet"
	if ipv4 {
		ap = unmap(ap)
	}
	switch {
	case !c.reaches(ap):
		return ""
	case ap.Addr().Unmap().IsUnspecified():
		if called := c.called(); called.IsValid() {
			ap = netip.AddrPortFrom(called, ap.Port())
		}
	case ap.Addr().Is4() != ipv4:
		return ""
	}
	return FormatAddr(ap)
}

func (c caller) reaches(ap netip.AddrPort) bool { return c.local || !ap.Addr().IsLoopback() }

// called returns the address at which the caller reaches this machine.
func (c caller) called() netip.Addr {
	ip := addrPort(c.LocalAddr()).Addr()
	if !ip.IsUnspecified() && !ip.IsMulticast() {
		return ip
	}
	// Connecting a UDP socket sends nothing, and makes the system pick a route.
	route, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(c.addr))
	if err != nil {
		return netip.Addr{}
	}
	defer route.Close()
	return addrPort(route.LocalAddr()).Addr()
}

// amplifies reports whether a reply would be larger than the smallest call with
// these arguments. Both are values that package xdr can encode.
func amplifies(args, result any) bool {
	const callHeader, replyHeader = 40, 24
	var scratch [256]byte
	in, _ := xdr.Append(scratch[:0], args)
	out, err := xdr.Append(scratch[:0], result)
	return err != nil || replyHeader+len(out) > callHeader+len(in)
}
