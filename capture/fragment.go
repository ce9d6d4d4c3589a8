package capture

import (
	"cmp"
	"slices"
)

const (
	maxDatagram  = 1 << 16
	maxFragments = 1024 // of one datagram
)

type datagramKey struct {
	src, dst endpoint
	id       uint32
	proto    uint8
}

// A datagram is an IP packet of which some fragments have been seen.
type datagram struct {
	packet
	pieces []piece // by offset
	sized  bool    // the last fragment is among them
}

type piece struct {
	offset, size int
	data         []byte // what was captured
}

func (d *Decoder) fragment(p *packet, id uint32, offset int, more bool) {
	if offset+p.size > maxDatagram {
		return
	}
	key := datagramKey{p.src, p.dst, id, p.proto}
	g, _ := d.datagrams.put(key, d.now)
	g.time, g.src, g.dst, g.proto = p.time, p.src, p.dst, p.proto
	at, _ := slices.BinarySearchFunc(g.pieces, offset, func(p piece, offset int) int { return cmp.Compare(p.offset, offset) })
	// Fragments never overlap, so one that does is a copy. That bounds memory.
	if at > 0 && g.pieces[at-1].offset+g.pieces[at-1].size > offset ||
		at < len(g.pieces) && g.pieces[at].offset < offset+max(p.size, 1) || len(g.pieces) == maxFragments {
		return
	}
	g.pieces = slices.Insert(g.pieces, at, piece{offset, p.size, slices.Clone(p.data)})
	g.size, g.sized = max(g.size, offset+p.size), g.sized || !more
	if !g.sized {
		return
	}
	covered := 0
	for _, piece := range g.pieces {
		covered += piece.size
	}
	if covered == g.size {
		d.finishDatagram(g)
		d.datagrams.remove(key)
	}
}

// finishDatagram decodes a datagram up to its first missing byte.
func (d *Decoder) finishDatagram(g *datagram) {
	for _, piece := range g.pieces {
		if piece.offset == len(g.data) {
			g.data = append(g.data, piece.data...)
		}
	}
	d.transport(&g.packet, false)
}
