package chrometrace

import (
	"net"
	"slices"
	"sort"
	"time"
)

// A process is one program's part of a timeline.
type process struct {
	name    string
	id      int
	clock   int64 // the Unix time in nanoseconds from which its calls are timed
	dropped int64

	made, served lanes
	laneCount    int
}

// A call is one end's record of a call.
type call struct {
	name            string
	incoming        bool
	start, duration time.Duration
	facts

	local, remote net.Addr // until they are text in facts

	// In Join.
	process *process
	other   *call // the other end's record
	lane    int   // once it is written
}

func (c *call) end() time.Duration { return c.start + c.duration }

// facts are the args of a call's event.
type facts struct {
	XID         uint32        `json:"xid"`
	Prog        uint32        `json:"prog"`
	Vers        uint32        `json:"vers"`
	Proc        uint32        `json:"proc"`
	Client      string        `json:"client"`
	Server      string        `json:"server"`
	Status      string        `json:"status"`
	CallSize    int           `json:"call_bytes"`
	ReplySize   int           `json:"reply_bytes"`
	Retransmits int           `json:"retransmits"`
	Queued      time.Duration `json:"queue_ns"`
	Held        time.Duration `json:"held_ns"`
	Handler     time.Duration `json:"handler_ns"`
}

// A phase is a part of a call.
type phase struct {
	name     string
	duration time.Duration
}

// appendPhases appends what is known of c's parts, in their order.
func (c *call) appendPhases(phases []phase) []phase {
	if c.incoming {
		rest := c.duration - c.Queued - c.Held - c.Handler
		return append(phases, phase{"queue", c.Queued}, phase{"held", c.Held}, phase{"handler", c.Handler}, phase{"reply", rest})
	}
	phases = append(phases, phase{"held", c.Held})
	if !c.encloses() {
		return phases
	}
	// The clamping is for clocks that drift apart.
	travel := c.duration - c.Held - c.other.duration
	there := min(max(c.other.start-c.start-c.Held, 0), travel)
	phases = c.other.appendPhases(append(phases, phase{"network", there}))
	return append(phases, phase{"network", travel - there})
}

// encloses reports whether c is a client's call that waited for all of the
// server's work.
func (c *call) encloses() bool {
	return !c.incoming && c.other != nil && c.ReplySize > 0 && c.other.duration <= c.duration-c.Held
}

// lanes are rows of calls that do not overlap, as viewers demand of one thread.
// They are sorted by the end of their last call.
type lanes []lane

type lane struct {
	id  int
	end time.Duration
}

// place returns the lane for c, and whether that is new. If calls come in the
// order of their ends, taking the lane that fell free last needs no more lanes
// than calls overlap.
func (p *process) place(c *call) (id int, fresh bool) {
	l := &p.made
	if c.incoming {
		l = &p.served
	}
	if free := l.freeAt(c.start); free > 0 {
		id = (*l)[free-1].id
		*l = slices.Delete(*l, free-1, free)
	} else {
		p.laneCount++
		id, fresh = p.laneCount, true
	}
	*l = slices.Insert(*l, l.freeAt(c.end()), lane{id, c.end()})
	return id, fresh
}

// freeAt counts the lanes that are free at time t.
func (l lanes) freeAt(t time.Duration) int {
	return sort.Search(len(l), func(i int) bool { return l[i].end >= t })
}
