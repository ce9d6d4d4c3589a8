package capture

import (
	"cmp"
	"container/heap"
	"slices"
	"time"
)

// How long a connection waits for missing bytes. Those that the receiver has
// acknowledged will not be sent again, and can only be out of order in the
// capture. The others are likely to be retransmitted.
const (
	reorderPackets = 256
	reorderTime    = 100 * time.Millisecond
	retransmitTime = 30 * time.Second
	maxHeldBytes   = 8 << 20
	maxHeld        = 8192 // segments in one direction

	maxWindow    = 1 << 30
	segmentCost  = 112 // bytes of memory for a held segment, besides its data
	earlyOpening = 1 << 16
)

// TCP's flags.
const (
	flagFIN = 1 << 0
	flagSYN = 1 << 1
	flagRST = 1 << 2
	flagACK = 1 << 4
)

type segment struct {
	time     time.Time
	seq, ack uint32
	flags    uint8
	data     []byte // what was captured
	size     int
	arrival  int64 // the connection's count of packets
}

// ahead returns how far sequence number a lies after b.
func ahead(a, b uint32) int { return int(int32(a - b)) }

// A segmentHeap has the lowest sequence number first, and of equals the earliest.
type segmentHeap []*segment

func (h segmentHeap) Len() int      { return len(h) }
func (h segmentHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *segmentHeap) Push(s any)   { *h = append(*h, s.(*segment)) }

func (h segmentHeap) Less(i, j int) bool {
	return cmp.Or(ahead(h[i].seq, h[j].seq), cmp.Compare(h[i].arrival, h[j].arrival)) < 0
}

func (h *segmentHeap) Pop() any {
	last := len(*h) - 1
	s := (*h)[last]
	if *h = slices.Delete(*h, last, last+1); last <= cap(*h)/4 { // spare room is not counted
		*h = append(segmentHeap(nil), *h...)
	}
	return s
}

// A conn puts the segments of both directions in order. A segment also waits for
// the bytes that it acknowledges, so that no reply overtakes its call.
type conn struct {
	d        *Decoder
	halves   [2]half
	packets  int64
	memory   int  // as counted in d.buffered
	listed   bool // in d.stalled
	isRPC    bool
	startTLS bool // the server has agreed to it
}

// A half is one direction of a connection.
type half struct {
	stream
	started            bool
	first, next, acked uint32
	held               segmentHeap
	heldBytes          int
}

// conn returns the connection of f, and which half f is.
func (d *Decoder) conn(f flow) (c *conn, side int) {
	if f.src.after(f.dst) {
		f, side = f.reverse(), 1
	}
	c, added := d.conns.put(f, d.now)
	if added {
		c.reset(d, f)
	}
	return c, side
}

func (c *conn) reset(d *Decoder, f flow) {
	*c = conn{d: d}
	c.halves[0].stream = stream{d: d, conn: c, flow: f}
	c.halves[1].stream = stream{d: d, conn: c, flow: f.reverse()}
}

func (d *Decoder) segment(p *packet) {
	b := p.data
	if len(b) < 14 {
		return
	}
	f := p.flow()
	if head := int(b[12]>>4) * 4; head < 20 || !p.strip(head) {
		return
	}
	c, side := d.conn(f)
	c.add(side, &segment{time: p.time, seq: word(b, 1), ack: word(b, 2), flags: b[13], data: p.data, size: p.size})
	d.account(c)
}

func (c *conn) add(side int, s *segment) {
	h, peer := &c.halves[side], &c.halves[1-side]
	if s.flags&flagRST != 0 {
		if !c.holds() { // otherwise late segments may still fill the gaps
			h.end()
			peer.end()
		}
		return
	}
	opens := s.flags&flagSYN != 0
	if opens {
		s.seq++
	}
	// The same ports may be in use again. A SYN can also be a copy, or late.
	if h.started && (opens && h.first-s.seq >= earlyOpening || ahead(s.seq, h.next) < -maxWindow/16) {
		c.finish()
		c.reset(c.d, c.halves[0].flow)
	}
	if opens {
		h.start(s.seq, framing)
		if s.flags&flagACK != 0 {
			peer.start(s.ack, framing)
		}
	}
	c.packets++
	if s.flags&flagACK != 0 && ahead(s.ack, peer.acked) > 0 {
		peer.acked = s.ack
	}
	if s.size > 0 || s.flags&flagFIN != 0 {
		h.start(s.seq, searching)
		if len(h.held) == 0 && c.ready(side, s) {
			h.deliver(s)
		} else {
			s.arrival = c.packets
			h.hold(s)
		}
	}
	c.drain(false)
}

func (h *half) start(seq uint32, m mode) {
	if !h.started {
		h.started, h.first, h.next, h.acked, h.mode = true, seq, seq, seq, m
	}
}

func (h *half) hold(s *segment) {
	heap.Push(&h.held, &segment{s.time, s.seq, s.ack, s.flags, slices.Clone(s.data), s.size, s.arrival})
	h.heldBytes += len(s.data) + segmentCost
}

// deliver passes on what is new in a segment that leaves no gap.
func (h *half) deliver(s *segment) {
	seen := -ahead(s.seq, h.next)
	if seen < 0 || seen > s.size || seen == s.size && s.flags&flagFIN == 0 {
		return
	}
	if s.time.After(h.time) { // a segment that waited for a retransmission counts from then
		h.time = s.time
	}
	h.write(s.data[min(seen, len(s.data)):])
	h.lose(s.size - max(seen, len(s.data)))
	h.next = s.seq + uint32(s.size)
	if s.flags&flagFIN != 0 {
		h.next++
		h.end()
	}
}

func (h *half) deliverHeld() {
	s := heap.Pop(&h.held).(*segment)
	h.heldBytes -= len(s.data) + segmentCost
	h.skipTo(s.seq)
	h.deliver(s)
}

func (h *half) skipTo(seq uint32) {
	if n := ahead(seq, h.next); n > 0 {
		h.lose(n)
		h.next = seq
	}
}

func (c *conn) holds() bool { return len(c.halves[0].held)+len(c.halves[1].held) > 0 }

func (c *conn) ready(side int, s *segment) bool {
	return ahead(s.seq, c.halves[side].next) <= 0 && !c.halves[1-side].owes(s)
}

// owes reports whether s acknowledges bytes of h that have not been delivered.
func (h *half) owes(s *segment) bool {
	return h.started && s.flags&flagACK != 0 && ahead(s.ack, h.next) > 0
}

// drain delivers held segments that are ready. It gives up on the gaps that are
// overdue, or with force on all.
func (c *conn) drain(force bool) {
	for c.holds() {
		side := 0 // the half whose next segment came first
		if a, b := c.halves[0].held, c.halves[1].held; len(a) == 0 || len(b) > 0 && b[0].arrival < a[0].arrival {
			side = 1
		}
		h, peer := &c.halves[side], &c.halves[1-side]
		switch s := h.held[0]; {
		case c.ready(side, s):
			h.deliverHeld()
		case len(peer.held) > 0 && c.ready(1-side, peer.held[0]):
			peer.deliverHeld()
		case !force && !c.overdue(s):
			return
		case !peer.owes(s):
			h.deliverHeld()
		case len(peer.held) == 0 || ahead(peer.held[0].seq, s.ack) >= 0:
			peer.skipTo(s.ack)
		default:
			peer.deliverHeld()
		}
	}
}

func (c *conn) overdue(s *segment) bool {
	waited := c.d.now.Sub(s.time)
	for i := range c.halves {
		h := &c.halves[i]
		if h.heldBytes > maxHeldBytes || len(h.held) > maxHeld {
			return true
		}
		// In this half, bytes are missing that the receiver has.
		missed := h.started && ahead(h.acked, h.next) > 0 && (len(h.held) == 0 || ahead(h.held[0].seq, h.next) > 0)
		if missed && (c.packets-s.arrival > reorderPackets || waited > reorderTime) {
			return true
		}
	}
	return waited > retransmitTime
}

// measure brings the Decoder's count of memory up to date.
func (c *conn) measure() {
	memory := 0
	for i := range c.halves {
		memory += c.halves[i].heldBytes + c.halves[i].footprint()
	}
	c.d.buffered, c.memory = c.d.buffered+memory-c.memory, memory
}

// shed frees memory, at the price of truncating the messages in progress.
func (c *conn) shed() {
	if c.memory > 0 {
		c.drain(true)
		c.halves[0].shrink()
		c.halves[1].shrink()
		c.measure()
	}
}

// finish hands over all that the connection has.
func (c *conn) finish() {
	c.drain(true)
	for i := range c.halves {
		h := &c.halves[i]
		if h.started && ahead(h.acked, h.next) > 1 { // one may be a FIN
			h.skipTo(h.acked)
		}
		h.end()
	}
	c.measure()
}
