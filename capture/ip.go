package capture

import (
	"encoding/binary"
	"time"
)

// IP protocol numbers.
const (
	hopByHop     = 0
	protoTCP     = 6
	protoUDP     = 17
	routing      = 43
	fragmentHead = 44
	authHead     = 51
	destOptions  = 60
)

// A packet is the payload of an IP packet, of which data was captured.
type packet struct {
	time     time.Time
	src, dst endpoint // without ports
	proto    uint8
	data     []byte
	size     int
}

func half16(b []byte, offset int) int { return int(binary.BigEndian.Uint16(b[offset:])) }

// IP decodes an IPv4 or IPv6 packet, from its IP header on. The packet may be
// cut short. Checksums are not checked, as offloading leaves them wrong in
// captures, and whatever is not RPC over TCP or UDP is ignored.
func (d *Decoder) IP(t time.Time, b []byte) {
	d.tick(t)
	switch {
	case len(b) >= 20 && b[0]>>4 == 4:
		p := packet{t, hostAt(b[12:16]), hostAt(b[16:20]), b[9], b, half16(b, 2)}
		if p.size == 0 { // segmentation offload
			p.size = len(b)
		}
		const moreFragments, offsetMask = 0x2000, 0x1fff
		switch head, fragment := int(b[0]&15)*4, half16(b, 6); {
		case head < 20 || !p.strip(head):
		case fragment&(moreFragments|offsetMask) != 0:
			d.fragment(&p, uint32(half16(b, 4)), fragment&offsetMask*8, fragment&moreFragments != 0)
		default:
			d.transport(&p, false)
		}
	case len(b) >= 40 && b[0]>>4 == 6:
		p := packet{t, hostAt(b[8:24]), hostAt(b[24:40]), b[6], b, 40 + half16(b, 4)}
		if p.size == 40 { // a jumbogram, or segmentation offload
			p.size = len(b)
		}
		p.strip(40)
		d.transport(&p, true)
	}
}

// strip removes a header of n bytes and the link's padding, and reports
// whether the packet is that long.
func (p *packet) strip(n int) bool {
	if n > p.size {
		return false
	}
	p.data = p.data[:min(len(p.data), p.size)]
	p.data, p.size = p.data[min(n, len(p.data)):], p.size-n
	return true
}

// transport passes IPv6's extension headers, and decodes what follows.
func (d *Decoder) transport(p *packet, mayBeFragment bool) {
	for len(p.data) >= 8 {
		b, head := p.data, 0
		switch p.proto {
		case protoUDP:
			f := p.flow()
			if size := half16(b, 4); size >= 8 {
				p.size = size
			}
			p.strip(8)
			d.datagram(p.time, f, p.data, p.size)
			return
		case protoTCP:
			d.segment(p)
			return
		case fragmentHead:
			if p.proto = b[0]; mayBeFragment && p.strip(8) {
				d.fragment(p, word(b, 1), half16(b, 2)&^7, b[3]&1 != 0)
			}
			return
		case hopByHop, routing, destOptions:
			head = 8 + 8*int(b[1])
		case authHead:
			head = 8 + 4*int(b[1])
		}
		if p.proto = b[0]; head == 0 || !p.strip(head) {
			return
		}
	}
}

// flow reads the ports, with which both TCP and UDP begin.
func (p *packet) flow() flow {
	return flow{
		endpoint{p.src.high, p.src.low, uint32(half16(p.data, 0)), uint32(p.proto)},
		endpoint{p.dst.high, p.dst.low, uint32(half16(p.data, 2)), uint32(p.proto)},
	}
}
