package portmap

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"syscall"

	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

// A Mapping is one row of a portmapper's table. Its strings are the portmapper's
// own words, and may hold any bytes.
type Mapping struct {
	Prog, Vers uint32
	Netid      string // the transport: "tcp", "udp", "tcp6", "udp6", "local" or another
	Addr       string // a universal address (see [ParseAddr]), or a path for "local"
	Owner      string // "superuser", a user ID or "unknown"; set by the portmapper
}

const (
	netidLocal   = "local"
	superuser    = "superuser"
	unknownOwner = "unknown"
)

// A slot is a place in the table, which holds one address.
type slot struct {
	prog, vers uint32
	netid      string
}

func (m Mapping) slot() slot { return slot{m.Prog, m.Vers, m.Netid} }

func (s slot) String() string {
	return fmt.Sprintf("program %d version %d on %q", s.prog, s.vers, s.netid)
}

// Mappings returns a mapping for each program on each transport that a TCP or Unix
// listener serves. At the address [::] that includes IPv4, unless the socket is for
// IPv6 only. A wrapper hides the socket, so give the listener beneath it.
func Mappings(programs []rpc.ProgramVersion, l net.Listener) []Mapping {
	socket, _ := l.(syscall.Conn)
	return mappingsAt(programs, l.Addr(), socket)
}

// PacketMappings is like [Mappings], for a UDP socket.
func PacketMappings(programs []rpc.ProgramVersion, pc net.PacketConn) []Mapping {
	socket, _ := pc.(syscall.Conn)
	return mappingsAt(programs, pc.LocalAddr(), socket)
}

// mappingsAt takes a nil socket to serve both IP versions, as Go's do by default.
func mappingsAt(programs []rpc.ProgramVersion, addr net.Addr, socket syscall.Conn) []Mapping {
	var all []Mapping
	add := func(netid, addr string) {
		for _, p := range programs {
			all = append(all, Mapping{Prog: p.Prog, Vers: p.Vers, Netid: netid, Addr: addr})
		}
	}
	ap := addrPort(addr)
	if !ap.IsValid() {
		add(netidOf(addr), addr.String())
		return all
	}
	if ap.Addr() == netip.IPv6Unspecified() && (socket == nil || !isIPv6Only(socket)) {
		add(addr.Network(), FormatAddr(netip.AddrPortFrom(netip.IPv4Unspecified(), ap.Port())))
	}
	add(netidOf(addr), FormatAddr(ap))
	return all
}

// netidOf names the transport that addr belongs to.
func netidOf(addr net.Addr) string {
	switch network := addr.Network(); {
	case network == "unix":
		return netidLocal
	case addrPort(addr).Addr().Is6():
		return network + "6"
	default:
		return network
	}
}

// A transport describes a netid as GETADDRLIST does.
type transport struct {
	family, proto string
	semantics     uint32
}

var transports = map[string]transport{
	"tcp":      {"inet", "tcp", rpcb.NC_TPI_COTS_ORD},
	"udp":      {"inet", "udp", rpcb.NC_TPI_CLTS},
	"tcp6":     {"inet6", "tcp", rpcb.NC_TPI_COTS_ORD},
	"udp6":     {"inet6", "udp", rpcb.NC_TPI_CLTS},
	netidLocal: {"loopback", "-", rpcb.NC_TPI_COTS_ORD},
	"unix":     {"loopback", "-", rpcb.NC_TPI_COTS_ORD},
}

// overIP reports whether netid is TCP or UDP.
func overIP(netid string) bool { return strings.HasPrefix(transports[netid].family, "inet") }

// protocols maps the netids that version 2 can express to its protocol numbers.
var protocols = map[string]uint32{"tcp": rpcb.IPPROTO_TCP, "udp": rpcb.IPPROTO_UDP}

func netidOfProtocol(prot uint32) string {
	switch prot {
	case rpcb.IPPROTO_TCP:
		return "tcp"
	case rpcb.IPPROTO_UDP:
		return "udp"
	}
	return strconv.FormatUint(uint64(prot), 10)
}

// fromV2 converts a mapping of version 2, which names no address and no owner.
func fromV2(m rpcb.Mapping) (Mapping, bool) {
	addr := netip.AddrPortFrom(netip.IPv4Unspecified(), uint16(m.Port))
	return Mapping{m.Prog, m.Vers, netidOfProtocol(m.Prot), FormatAddr(addr), unknownOwner}, m.Port <= 0xffff
}

// toV2 converts m, if version 2 can express it.
func (m Mapping) toV2() (rpcb.Mapping, bool) {
	prot, ok := protocols[m.Netid]
	ap, err := ParseAddr(m.Addr)
	return rpcb.Mapping{Prog: m.Prog, Vers: m.Vers, Prot: prot, Port: uint32(ap.Port())}, ok && err == nil
}
