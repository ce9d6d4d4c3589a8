package portmap

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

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

// Mappings returns a mapping for each program at each address of a TCP, UDP or
// Unix listener. The address [::] also stands for IPv4, as Go's "tcp" and "udp"
// listeners serve both, unless IPv4 has a listener of its own.
func Mappings(programs []rpc.ProgramVersion, addrs ...net.Addr) []Mapping {
	var all []Mapping
	add := func(netid, addr string) {
		for _, p := range programs {
			all = append(all, Mapping{Prog: p.Prog, Vers: p.Vers, Netid: netid, Addr: addr})
		}
	}
	for _, addr := range addrs {
		ap := addrPort(addr)
		if !ap.IsValid() {
			add(netidOf(addr), addr.String())
			continue
		}
		ownIPv4 := func(other net.Addr) bool { return netidOf(other) == addr.Network() }
		if ap.Addr() == netip.IPv6Unspecified() && !slices.ContainsFunc(addrs, ownIPv4) {
			add(addr.Network(), FormatAddr(netip.AddrPortFrom(netip.IPv4Unspecified(), ap.Port())))
		}
		add(netidOf(addr), FormatAddr(ap))
	}
	return all
}

// FormatAddr returns the universal address (RFC 5665) of an IP address and port,
// such as "192.0.2.7.8.1" for port 2049. It has no room for a zone.
func FormatAddr(ap netip.AddrPort) string {
	b := ap.Addr().WithZone("").AppendTo(make([]byte, 0, 64))
	b = strconv.AppendUint(append(b, '.'), uint64(ap.Port()>>8), 10)
	b = strconv.AppendUint(append(b, '.'), uint64(ap.Port()&0xff), 10)
	return string(b)
}

// ParseAddr parses the universal address of an IPv4 or IPv6 transport.
func ParseAddr(uaddr string) (netip.AddrPort, error) {
	rest, low, ok1 := cutPortByte(uaddr)
	rest, high, ok2 := cutPortByte(rest)
	ip, err := netip.ParseAddr(rest)
	if !ok1 || !ok2 || err != nil {
		return netip.AddrPort{}, fmt.Errorf("%.80q is not a universal address", uaddr)
	}
	return netip.AddrPortFrom(ip.WithZone(""), high<<8|low), nil
}

func cutPortByte(s string) (rest string, b uint16, ok bool) {
	dot := strings.LastIndexByte(s, '.')
	n, err := strconv.ParseUint(s[dot+1:], 10, 8)
	return s[:max(dot, 0)], uint16(n), dot >= 0 && err == nil
}

// addrPort returns the zero value unless addr is a TCP or UDP address.
func addrPort(addr net.Addr) netip.AddrPort {
	a, ok := addr.(interface{ AddrPort() netip.AddrPort })
	if !ok {
		return netip.AddrPort{}
	}
	return unmap(a.AddrPort())
}

func unmap(ap netip.AddrPort) netip.AddrPort { return netip.AddrPortFrom(ap.Addr().Unmap(), ap.Port()) }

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

// fromV2 converts a mapping of version 2, which names no address and no owner.
func fromV2(m rpcb.Mapping) (Mapping, bool) {
	netid := strconv.FormatUint(uint64(m.Prot), 10)
	for name, prot := range protocols {
		if prot == m.Prot {
			netid = name
		}
	}
	addr := netip.AddrPortFrom(netip.IPv4Unspecified(), uint16(m.Port))
	return Mapping{m.Prog, m.Vers, netid, FormatAddr(addr), unknownOwner}, m.Port <= 0xffff
}

// toV2 converts m, if version 2 can express it.
func (m Mapping) toV2() (rpcb.Mapping, bool) {
	prot, ok := protocols[m.Netid]
	ap, err := ParseAddr(m.Addr)
	return rpcb.Mapping{Prog: m.Prog, Vers: m.Vers, Prot: prot, Port: uint32(ap.Port())}, ok && err == nil
}
