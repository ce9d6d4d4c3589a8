package capture

import (
	"encoding/binary"
	"net/netip"
)

// An endpoint is a socket's address, in a form that is quick to copy and hash.
type endpoint struct {
	high, low uint64 // IPv4 addresses are mapped
	port      uint32
	proto     uint32
}

const mappedIPv4 = 0xffff << 32

func endpointOf(ap netip.AddrPort, tcp bool) endpoint {
	addr := ap.Addr().As16()
	e := hostAt(addr[:])
	if e.port, e.proto = uint32(ap.Port()), protoUDP; tcp {
		e.proto = protoTCP
	}
	return e
}

// hostAt reads an address of 16 bytes, or of 4.
func hostAt(b []byte) endpoint {
	if len(b) == 4 {
		return endpoint{low: mappedIPv4 | uint64(word(b, 0))}
	}
	return endpoint{high: binary.BigEndian.Uint64(b), low: binary.BigEndian.Uint64(b[8:])}
}

func (e endpoint) addrPort() netip.AddrPort {
	var b [16]byte
	if e.high == 0 && e.low>>32 == mappedIPv4>>32 {
		binary.BigEndian.PutUint32(b[:], uint32(e.low))
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(b[:])), uint16(e.port))
	}
	binary.BigEndian.PutUint64(b[:], e.high)
	binary.BigEndian.PutUint64(b[8:], e.low)
	return netip.AddrPortFrom(netip.AddrFrom16(b), uint16(e.port))
}

func (e endpoint) after(other endpoint) bool {
	if e.port != other.port {
		return e.port > other.port
	}
	return e.high > other.high || e.high == other.high && e.low > other.low
}

type flow struct{ src, dst endpoint }

func (f flow) reverse() flow { return flow{f.dst, f.src} }
