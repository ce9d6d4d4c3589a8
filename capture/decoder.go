package capture

import (
	"net/netip"
	"slices"
	"time"
)

// The bounds on memory. docs/capture.md lists them.
const (
	maxRecord    = 16 << 20 // bytes kept of one message
	maxBuffered  = 48 << 20 // bytes held for all connections together
	maxConns     = 1 << 15
	maxWaiting   = 1 << 16 // calls without a reply
	maxAnswered  = 1 << 13 // calls kept to recognize repeats
	maxServices  = 1 << 14
	maxDatagrams = 1 << 8 // datagrams of which fragments are missing

	connAge     = 15 * time.Minute
	callAge     = 5 * time.Minute
	datagramAge = 5 * time.Second
	sweepEvery  = 100 * time.Millisecond
	// visitsPerPacket bounds the work of sweeps, whatever the packets' times say.
	visitsPerPacket = 8
)

// A Decoder turns traffic into messages. All its timing goes by the times that
// it is given, never by the clock. It keeps no reference to its input, and is
// for one goroutine at a time.
type Decoder struct {
	handle func(*Message)
	msg    Message
	losses Losses

	now       time.Time
	period    int64 // of the latest sweep
	conns     table[flow, conn]
	stalled   []*conn // those that may hold segments back
	visits    int     // that sweeps may make to them
	buffered  int
	datagrams table[datagramKey, datagram]
	calls     calls
	services  table[endpoint, service]
}

// Losses counts what a [Decoder] could not read on connections that carry RPC.
type Losses struct {
	Missing int64 // bytes that are not in the capture
	Skipped int64 // bytes passed over in search of a message's start
}

// NewDecoder returns a Decoder that calls handle with each message. The message
// and its slices are valid until handle returns, which must not use the Decoder.
func NewDecoder(handle func(*Message)) *Decoder {
	d := &Decoder{handle: handle, calls: newCalls()}
	d.conns = table[flow, conn]{limit: maxConns, maxAge: connAge, evicted: (*conn).finish}
	d.datagrams = table[datagramKey, datagram]{limit: maxDatagrams, maxAge: datagramAge, evicted: d.finishDatagram}
	d.services = table[endpoint, service]{limit: maxServices}
	return d
}

// Datagram decodes the payload of a whole UDP datagram.
func (d *Decoder) Datagram(t time.Time, src, dst netip.AddrPort, payload []byte) {
	d.tick(t)
	d.datagram(t, flow{endpointOf(src, false), endpointOf(dst, false)}, payload, len(payload))
}

// Stream decodes the next bytes from src to dst of a TCP connection that the
// caller reassembles. Before them, lost bytes were missed; a negative number
// means an unknown amount.
func (d *Decoder) Stream(t time.Time, src, dst netip.AddrPort, data []byte, lost int) {
	d.tick(t)
	c, side := d.conn(flow{endpointOf(src, true), endpointOf(dst, true)})
	s := &c.halves[side].stream
	if s.time = t; lost < 0 {
		s.end()
	} else {
		s.lose(lost)
	}
	s.write(data)
	d.account(c)
}

// Flush decodes all that was held back in the hope of missing packets, and hands
// over unfinished messages as truncated. Call it at the end of the input.
func (d *Decoder) Flush() {
	for d.datagrams.evict() {
	}
	for d.conns.evict() {
	}
	d.stalled = nil
}

// Losses returns the counts so far.
func (d *Decoder) Losses() Losses { return d.losses }

// tick moves the time on, and now and then gives up on what is overdue.
func (d *Decoder) tick(t time.Time) {
	d.now, d.visits = t, min(d.visits+visitsPerPacket, 2*maxConns)
	period := t.UnixMilli() / sweepEvery.Milliseconds()
	if period == d.period {
		return
	}
	if d.period = period; d.visits >= len(d.stalled) {
		d.visitStalled()
	}
	d.datagrams.expire(t)
	d.conns.expire(t)
	d.calls.expire(t)
}

func (d *Decoder) visitStalled() {
	d.visits -= len(d.stalled)
	still := d.stalled[:0]
	for _, c := range d.stalled {
		if !c.listed { // evicted since, or met already
			continue
		}
		c.drain(false)
		c.measure()
		if c.listed = false; c.holds() {
			still = append(still, c)
		}
	}
	clear(d.stalled[len(still):])
	for _, c := range still {
		c.listed = true
	}
	d.stalled = still
}

// account keeps the bounds after c has had input.
func (d *Decoder) account(c *conn) {
	c.measure()
	if c.holds() && !c.listed && len(d.stalled) < maxConns {
		c.listed, d.stalled = true, append(d.stalled, c)
	}
	if d.buffered <= maxBuffered {
		return
	}
	// Freeing a good part pays for the walk.
	for e := d.conns.oldest; e != nil && d.buffered > maxBuffered*3/4; e = e.newer {
		e.value.shed()
	}
}

func (d *Decoder) datagram(t time.Time, f flow, b []byte, size int) {
	if !starts(b, true) {
		return
	}
	expected := starts(b, d.serves(f.dst)) && (d.serves(f.dst) || d.serves(f.src) || d.calls.awaits(f, word(b, 0)))
	if !expected && !plausible(&d.msg, b, size) {
		return
	}
	if n := d.offloadSize(f, b); n > 0 && len(b) == size {
		for msg := range slices.Chunk(b, n) {
			d.emit(t, f, msg, len(msg), false)
		}
	} else {
		d.emit(t, f, b, size, len(b) < size)
	}
}

// emit hands over the message that begins with b, and returns it.
func (d *Decoder) emit(t time.Time, f flow, b []byte, size int, truncated bool) *Message {
	m := &d.msg
	_ = m.Parse(b) // the handler finds the error in m
	m.Size, m.Truncated = size, truncated
	m.place(t, f)
	if m.Kind == Reply {
		d.pair(m, f)
		d.handle(m)
	} else {
		d.call(m, f)
	}
	return m
}

func (m *Message) place(t time.Time, f flow) {
	m.Time, m.Src, m.Dst, m.TCP = t, f.src.addrPort(), f.dst.addrPort(), f.src.proto == protoTCP
}
