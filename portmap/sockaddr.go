package portmap

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"runtime"
	"syscall"
)

// A sockaddrLayout places the IP address in the C socket address of a family. The
// family comes first, and then the port or the path.
type sockaddrLayout struct{ family, size, ipStart, ipEnd int }

var sockaddrLayouts = map[string]sockaddrLayout{
	"inet":     {syscall.AF_INET, 16, 4, 8},
	"inet6":    {syscall.AF_INET6, 28, 8, 24},
	"loopback": {syscall.AF_UNIX, 2 + maxAddr, 0, 0},
}

// toSockaddr returns this machine's form of a universal address, or nil if that
// is not one of the family.
func toSockaddr(family, uaddr string) []byte {
	layout, ok := sockaddrLayouts[family]
	if !ok {
		return nil
	}
	b := make([]byte, layout.size)
	if layout.family == syscall.AF_UNIX {
		if len(uaddr) >= maxAddr {
			return nil
		}
		copy(b[2:], uaddr)
	} else {
		ap, err := ParseAddr(uaddr)
		if err != nil || ap.Addr().BitLen() != 8*(layout.ipEnd-layout.ipStart) {
			return nil
		}
		binary.BigEndian.PutUint16(b[2:], ap.Port())
		copy(b[layout.ipStart:], ap.Addr().AsSlice())
	}
	switch runtime.GOOS {
	case "aix", "darwin", "dragonfly", "freebsd", "ios", "netbsd", "openbsd":
		b[0], b[1] = byte(layout.size), byte(layout.family)
	default:
		binary.NativeEndian.PutUint16(b, uint16(layout.family))
	}
	return b
}

// fromSockaddr is the reverse, and returns "" if b is too short.
func fromSockaddr(family string, b []byte) string {
	layout, ok := sockaddrLayouts[family]
	switch {
	case !ok || len(b) < max(2, layout.ipEnd):
		return ""
	case layout.family == syscall.AF_UNIX:
		path, _, _ := bytes.Cut(b[2:min(len(b), layout.size)], []byte{0})
		return string(path)
	}
	ip, _ := netip.AddrFromSlice(b[layout.ipStart:layout.ipEnd])
	return FormatAddr(netip.AddrPortFrom(ip, binary.BigEndian.Uint16(b[2:])))
}
