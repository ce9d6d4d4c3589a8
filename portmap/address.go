package portmap

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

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
