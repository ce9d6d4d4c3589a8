package chrometrace

import (
	"cmp"
	"io"
	"math"
	"slices"
	"time"
)

// Join writes the traces to w as one timeline, and returns how many calls it
// found at both ends. An arrow leads from each such call to the server's work,
// and the client's call is divided into network, queue, handler and reply.
//
// Two records are of one call if they agree in connection, XID and procedure.
// Where a proxy or NAT has changed the addresses, XID and procedure suffice if no
// other call has them. A clock that puts a server's work outside the calls for it
// is corrected.
func Join(w io.Writer, traces ...*Trace) (joined int, err error) {
	var processes []*process
	var calls []*call
	for _, t := range traces {
		for i, p := range t.processes {
			p.id = len(processes) + 1
			processes = append(processes, &p)
			for _, c := range t.calls[i] {
				c.process = &p
				calls = append(calls, &c)
			}
		}
	}
	joined = pair(calls)
	align(processes, calls)
	slices.SortStableFunc(calls, func(a, b *call) int { return cmp.Compare(a.end(), b.end()) })
	enc := newEncoder(w)
	for _, p := range processes {
		enc.process(p)
		enc.losses(p)
	}
	for _, c := range calls {
		enc.call(c.process, c)
	}
	return joined, enc.close()
}

// pair links the two ends' records of each call, and counts the pairs.
func pair(calls []*call) (pairs int) {
	type key struct {
		xid, prog, vers, proc uint32
		client, server        string
	}
	type ends struct {
		made, served *call // the first of each
		count        int
	}
	for _, exact := range []bool{true, false} {
		index := map[key]*ends{}
		for _, c := range calls {
			if c.other != nil {
				continue
			}
			k := key{xid: c.XID, prog: c.Prog, vers: c.Vers, proc: c.Proc}
			if exact {
				k.client, k.server = c.Client, c.Server
			}
			e := index[k]
			if e == nil {
				e = new(ends)
				index[k] = e
			}
			if e.count++; c.incoming {
				e.served = cmp.Or(e.served, c)
			} else {
				e.made = cmp.Or(e.made, c)
			}
		}
		for _, e := range index {
			if e.made != nil && e.served != nil && (exact || e.count == 2) {
				e.made.other, e.served.other = e.served, e.made
				pairs++
			}
		}
	}
	return pairs
}

// A window is the range in which the start of one process's times must lie,
// counted from that of another.
type window struct{ low, high time.Duration }

// windows returns what the calls say about each pair of processes: a server
// works on a call after it is sent, and before its reply arrives.
func windows(calls []*call) map[*process]map[*process]window {
	all := map[*process]map[*process]window{}
	narrow := func(from, to *process, low, high time.Duration) {
		if all[from] == nil {
			all[from] = map[*process]window{}
		}
		if w, ok := all[from][to]; ok {
			low, high = max(low, w.low), min(high, w.high)
		}
		all[from][to] = window{low, high}
	}
	for _, c := range calls {
		if c.encloses() {
			low, high := c.start+c.Held-c.other.start, c.end()-c.other.end()
			narrow(c.process, c.other.process, low, high)
			narrow(c.other.process, c.process, -high, -low)
		}
	}
	return all
}

// align puts all calls on one clock, which starts with the first of them.
func align(processes []*process, calls []*call) {
	if len(calls) == 0 {
		return
	}
	limits, settled := windows(calls), map[*process]bool{}
	for _, root := range processes {
		if settled[root] {
			continue
		}
		settled[root] = true
		for queue := []*process{root}; len(queue) > 0; queue = queue[1:] {
			from := queue[0]
			for to, w := range limits[from] {
				if settled[to] {
					continue
				}
				if gap := time.Duration(to.clock - from.clock); gap < w.low || gap > w.high {
					to.clock = from.clock + int64(w.low+w.high)/2
				}
				settled[to], queue = true, append(queue, to)
			}
		}
	}
	origin := int64(math.MaxInt64)
	for _, c := range calls {
		origin = min(origin, c.process.clock+int64(c.start))
	}
	for _, c := range calls {
		c.start += time.Duration(c.process.clock - origin)
	}
	for _, p := range processes {
		p.clock = origin
	}
}
