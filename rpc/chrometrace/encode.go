package chrometrace

import (
	"fmt"
	"io"
	"strconv"
	"time"
	"unicode/utf16"
)

const (
	categoryCall = "rpc" // also of arrows, which Chrome ties only to slices of their category
	bufferSize   = 64 << 10
)

// An encoder writes the array form of the format, in which the closing bracket
// is optional. It writes only whole events, one to a line.
type encoder struct {
	w    io.Writer
	b    []byte
	size int64 // of the events before the current one
	mark int   // where that one starts in b
	err  error

	arrows int64
}

func newEncoder(w io.Writer) *encoder { return &encoder{w: w, b: []byte("[")} }

func (e *encoder) flush() {
	if e.err == nil {
		_, e.err = e.w.Write(e.b)
	}
	e.b = e.b[:0]
}

func (e *encoder) close() error {
	e.raw("\n]\n")
	e.flush()
	return e.err
}

func (e *encoder) raw(s string) { e.b = append(e.b, s...) }

// key starts a member of the current object.
func (e *encoder) key(name string) {
	if e.b[len(e.b)-1] != '{' {
		e.raw(",")
	}
	e.b = append(append(append(e.b, '"'), name...), '"', ':')
}

func (e *encoder) number(key string, n int64) {
	e.key(key)
	e.b = strconv.AppendInt(e.b, n, 10)
}

// text writes only printable ASCII, since a peer can choose its address and the
// trace may go to a terminal.
func (e *encoder) text(key, s string) {
	e.key(key)
	e.raw(`"`)
	for _, r := range s {
		if ' ' <= r && r <= '~' && r != '"' && r != '\\' {
			e.b = append(e.b, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			e.b = fmt.Appendf(e.b, `\u%04x`, unit)
		}
	}
	e.raw(`"`)
}

// micros writes a time in the format's unit, to the nanosecond.
func (e *encoder) micros(key string, d time.Duration) {
	if e.key(key); d < 0 {
		e.raw("-")
		d = d.Abs()
	}
	e.b = strconv.AppendInt(e.b, int64(d/1000), 10)
	e.b = append(e.b, '.', '0'+byte(d/100%10), '0'+byte(d/10%10), '0'+byte(d%10))
}

func (e *encoder) begin(kind, name string, p *process, lane int) {
	if e.mark = len(e.b); e.size > 0 {
		e.raw(",")
	}
	e.raw("\n{")
	e.text("ph", kind)
	e.text("name", name)
	e.number("pid", int64(p.id))
	e.number("tid", int64(lane))
}

func (e *encoder) beginArgs() { e.raw(`,"args":{`) }

func (e *encoder) end(braces string) {
	e.raw(braces)
	if e.size += int64(len(e.b) - e.mark); len(e.b) >= bufferSize {
		e.flush()
	}
}

func (e *encoder) process(p *process) {
	e.begin("M", "process_name", p, 0)
	e.beginArgs()
	e.text("name", p.name)
	e.text("oncrpc_clock", strconv.FormatInt(p.clock, 10)) // too long for a JSON number
	e.end("}}")
}

// losses labels a process whose calls are not all there.
func (e *encoder) losses(p *process) {
	if p.dropped > 0 {
		e.begin("M", "process_labels", p, 0)
		e.beginArgs()
		e.text("labels", strconv.FormatInt(p.dropped, 10)+" calls left out")
		e.number("dropped", p.dropped)
		e.end("}}")
	}
}

func (e *encoder) call(p *process, c *call) {
	thread := "calling"
	if c.incoming {
		thread = "serving"
	}
	lane, fresh := p.place(c)
	if fresh {
		e.begin("M", "thread_name", p, lane)
		e.beginArgs()
		e.text("name", thread)
		e.end("}}")
	}
	e.slice(c.name, categoryCall, p, lane, c.start, c.duration)
	if e.facts(&c.facts); c.incoming {
		e.raw(`,"incoming":true`)
	}
	e.end("}}")

	at := c.start
	for _, phase := range c.appendPhases(make([]phase, 0, 8)) {
		if phase.duration > 0 {
			// Viewers add in floating point, where slices that touch may overlap.
			e.slice(phase.name, "phase", p, lane, at, phase.duration-time.Nanosecond)
			e.end("}")
			at += phase.duration
		}
	}
	switch c.lane = lane; {
	case c.other == nil || c.other.lane == 0:
	case c.incoming:
		e.arrow(c.other, c)
	default:
		e.arrow(c, c.other)
	}
}

// arrow writes a flow, whose start Chrome needs to read before its end.
func (e *encoder) arrow(from, to *call) {
	e.arrows++
	for i, c := range []*call{from, to} {
		e.begin("sf"[i:i+1], "call", c.process, c.lane)
		e.text("cat", categoryCall)
		e.number("id", e.arrows)
		e.micros("ts", c.start)
		e.text("bp", "e")
		e.end("}")
	}
}

func (e *encoder) slice(name, category string, p *process, lane int, start, duration time.Duration) {
	e.begin("X", name, p, lane)
	e.text("cat", category)
	e.micros("ts", start)
	e.micros("dur", duration)
}

func (e *encoder) facts(f *facts) {
	e.beginArgs()
	e.number("xid", int64(f.XID))
	e.number("prog", int64(f.Prog))
	e.number("vers", int64(f.Vers))
	e.number("proc", int64(f.Proc))
	e.text("client", f.Client)
	e.text("server", f.Server)
	e.text("status", f.Status)
	e.number("call_bytes", int64(f.CallSize))
	e.number("reply_bytes", int64(f.ReplySize))
	e.unlessZero("retransmits", int64(f.Retransmits))
	e.unlessZero("queue_ns", int64(f.Queued))
	e.unlessZero("held_ns", int64(f.Held))
	e.unlessZero("handler_ns", int64(f.Handler))
}

func (e *encoder) unlessZero(key string, n int64) {
	if n != 0 {
		e.number(key, n)
	}
}
