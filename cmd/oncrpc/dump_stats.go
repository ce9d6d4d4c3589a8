package main

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/oncrpc/oncrpc/capture"
	"github.com/oncrpc/oncrpc/internal/catalog"
)

// dumpStats is the output of "oncrpc dump --stats".
type dumpStats struct {
	Messages  int64 `json:"messages"`
	Unpaired  int64 `json:"unpaired_replies"`
	Truncated int64 `json:"truncated"`
	// Unlisted counts the messages of procedures beyond the first maxProcs.
	Unlisted   int64        `json:"unlisted"`
	Procedures []*procStats `json:"procedures"`

	specs *catalog.Catalog
	byID  map[catalog.ID]*procStats
}

type procStats struct {
	procName
	Calls           int64            `json:"calls"`
	Retransmissions int64            `json:"retransmissions"`
	Replies         int64            `json:"replies"`
	Errors          int64            `json:"errors"`
	ErrorsByStatus  map[string]int64 `json:"errors_by_status"`
	Latency         *latencySummary  `json:"latency_ms,omitzero"`
	Histogram       []histogramRow   `json:"histogram,omitzero"`

	proc      *catalog.Proc
	latencies capture.Latencies
}

type latencySummary struct {
	Min float64 `json:"min"`
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

type histogramRow struct {
	From  float64 `json:"from_ms"`
	To    float64 `json:"to_ms"`
	Count int64   `json:"count"`
}

func (s *dumpStats) add(m *capture.Message) {
	if m.Kind == capture.TLS {
		return
	}
	if s.Messages++; m.Truncated {
		s.Truncated++
	}
	if m.Kind == capture.Reply && !m.Paired {
		s.Unpaired++
		return
	}
	id := catalog.ID{Prog: m.Prog, Vers: m.Vers, Proc: m.Proc}
	p := s.byID[id]
	switch {
	case p != nil:
	case len(s.byID) == maxProcs:
		s.Unlisted++
		return
	case s.byID == nil:
		s.byID = map[catalog.ID]*procStats{}
		fallthrough
	default:
		p = &procStats{procName: nameProc(s.specs, id), proc: s.specs.Proc(id), ErrorsByStatus: map[string]int64{}}
		s.byID[id] = p
	}
	p.add(m)
}

func (p *procStats) add(m *capture.Message) {
	switch {
	case m.Kind == capture.Call && m.Repeated:
		p.Retransmissions++
	case m.Kind == capture.Call:
		p.Calls++
	case !m.Repeated:
		p.Replies++
		p.latencies.Add(m.Latency)
		status, failed := m.Status(), m.Err == nil && !m.OK()
		if m.OK() && p.proc != nil && m.Protection <= capture.Integrity {
			status, failed = p.proc.Result.Status(m.Body)
		}
		if !failed {
			return
		}
		if p.Errors++; status == "" || status[0] <= '9' { // numbers have no bound
			status = "other"
		}
		p.ErrorsByStatus[status]++
	}
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func (s *dumpStats) print(a *app) error {
	s.Procedures = []*procStats{}
	for _, id := range slices.SortedFunc(maps.Keys(s.byID), catalog.ID.Compare) {
		p := s.byID[id]
		s.Procedures = append(s.Procedures, p)
		if l := &p.latencies; l.Count > 0 {
			at := func(percent float64) float64 { return milliseconds(l.Percentile(percent)) }
			p.Latency = &latencySummary{milliseconds(l.Min), at(50), at(90), at(99), milliseconds(l.Max)}
			for _, bin := range l.Bins() {
				p.Histogram = append(p.Histogram, histogramRow{milliseconds(bin.From), milliseconds(bin.To), bin.Count})
			}
		}
	}
	if a.json {
		return a.printJSON(s)
	}
	out := bufio.NewWriter(a.stdout)
	fmt.Fprintf(out, "%d messages, %d truncated, %d replies without their call\n", s.Messages, s.Truncated, s.Unpaired)
	if s.Unlisted > 0 {
		fmt.Fprintf(out, "%d messages belong to procedures beyond the first %d\n", s.Unlisted, maxProcs)
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\nprocedure\tcalls\tresent\treplies\terrors\tp50 ms\tp90 ms\tp99 ms\tmax ms")
	for _, p := range s.Procedures {
		times := "-\t-\t-\t-"
		if l := p.Latency; l != nil {
			times = fmt.Sprintf("%.3f\t%.3f\t%.3f\t%.3f", l.P50, l.P90, l.P99, l.Max)
		}
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\t%d\t%s\n", p.procName, p.Calls, p.Retransmissions, p.Replies, p.Errors, times)
	}
	err := w.Flush()
	for _, p := range s.Procedures {
		p.printDetails(out)
	}
	return cmp.Or(err, out.Flush())
}

func (p *procStats) printDetails(out *bufio.Writer) {
	const barWidth = 40
	if p.Replies == 0 {
		return
	}
	fmt.Fprintf(out, "\n%s\n", p.procName)
	for _, status := range slices.Sorted(maps.Keys(p.ErrorsByStatus)) {
		fmt.Fprintf(out, "  %-23s %9d\n", status, p.ErrorsByStatus[status])
	}
	most := slices.MaxFunc(p.Histogram, func(a, b histogramRow) int { return cmp.Compare(a.Count, b.Count) }).Count
	for _, row := range p.Histogram {
		bar := strings.Repeat("#", int((row.Count*barWidth+most-1)/most))
		fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("  %8.3f to %8.3f ms %9d %s", row.From, row.To, row.Count, bar), " "))
	}
}
