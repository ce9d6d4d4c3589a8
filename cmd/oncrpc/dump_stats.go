package main

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/oncrpc/oncrpc/capture"
	"github.com/oncrpc/oncrpc/internal/catalog"
	"github.com/oncrpc/oncrpc/internal/xdrjson"
)

// dumpStats is the output of "oncrpc dump --stats".
type dumpStats struct {
	Messages  int64 `json:"messages"`
	Unpaired  int64 `json:"unpaired_replies"`
	Truncated int64 `json:"truncated"`
	// Unlisted counts the messages of procedures beyond the first maxProcs.
	Unlisted   int64        `json:"unlisted"`
	Procedures []*procStats `json:"procedures"`

	specs   *catalog.Catalog
	rows    map[rowKey]int // index into Procedures, plus one
	decoder xdrjson.Decoder
	ops     []string
}

// A rowKey sets COMPOUNDs apart by their operations.
type rowKey struct {
	catalog.ID
	ops string
}

type procStats struct {
	procName
	Ops             []string         `json:"ops,omitzero"`
	Calls           int64            `json:"calls"`
	Retransmissions int64            `json:"retransmissions"`
	Replies         int64            `json:"replies"`
	Errors          int64            `json:"errors"`
	ErrorsByStatus  map[string]int64 `json:"errors_by_status"`
	Latency         *latencySummary  `json:"latency_ms,omitzero"`
	Histogram       []histogramRow   `json:"histogram,omitzero"`

	proc      *catalog.Proc
	latencies latencies
}

type latencySummary struct {
	Min   float64 `json:"min"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P99   float64 `json:"p99"`
	Max   float64 `json:"max"`
	Total float64 `json:"total"`
}

func newDumpStats(specs *catalog.Catalog) *dumpStats {
	return &dumpStats{Procedures: []*procStats{}, specs: specs, rows: map[rowKey]int{}}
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
	if m.Kind == capture.Call { // a COMPOUND's reply may stop short of its call's operations
		m.Tag = s.row(m)
	}
	if m.Tag == 0 {
		s.Unlisted++
		return
	}
	s.Procedures[m.Tag-1].add(m)
}

// row returns the number of a call's row, from 1 on, or 0 if there is no room.
func (s *dumpStats) row(m *capture.Message) int {
	key := rowKey{ID: catalog.ID{Prog: m.Prog, Vers: m.Vers, Proc: m.Num}}
	n := s.rows[key]
	if n > 0 && !s.Procedures[n-1].isCompound() {
		return n
	}
	proc := s.specs.Proc(key.ID)
	// Paths of any depth make one row.
	s.ops = slices.Compact(appendOps(s.ops[:0], &s.decoder, m, proc))
	key.ops = strings.Join(s.ops, ",")
	if n = s.rows[key]; n > 0 || len(s.rows) == maxProcs {
		return n
	}
	s.Procedures = append(s.Procedures, &procStats{
		procName: nameProc(s.specs, key.ID), Ops: append([]string(nil), s.ops...), proc: proc, ErrorsByStatus: map[string]int64{},
	})
	s.rows[key] = len(s.Procedures)
	return len(s.Procedures)
}

func (p *procStats) isCompound() bool { return p.proc != nil && p.proc.Compound }

func (p *procStats) label() string {
	return strings.TrimSpace(p.procName.String() + " " + strings.Join(p.Ops, ","))
}

func (p *procStats) add(m *capture.Message) {
	switch {
	case m.Kind == capture.Call && m.Repeated:
		p.Retransmissions++
	case m.Kind == capture.Call:
		p.Calls++
	case !m.Repeated:
		p.Replies++
		p.latencies.add(m.Latency)
		status, failed := m.Status(), m.Refusal != nil
		if t := bodyType(m, p.proc); t != nil {
			status, failed = t.Status(m.Body)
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

// print puts the procedures that took the most time first.
func (s *dumpStats) print(a *app) error {
	slices.SortStableFunc(s.Procedures, func(a, b *procStats) int { return cmp.Compare(b.latencies.totalMS, a.latencies.totalMS) })
	for _, p := range s.Procedures {
		if l := &p.latencies; l.count > 0 {
			at := func(percent float64) float64 { return milliseconds(l.percentile(percent)) }
			p.Latency = &latencySummary{milliseconds(l.min), at(50), at(90), at(99), milliseconds(l.max), math.Round(l.totalMS*1e6) / 1e6}
			p.Histogram = l.rows()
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
	fmt.Fprintln(w, "\ncalls\tresent\treplies\terrors\ttotal ms\tp50 ms\tp90 ms\tp99 ms\tmax ms\tprocedure")
	for _, p := range s.Procedures {
		times := "-\t-\t-\t-\t-"
		if l := p.Latency; l != nil {
			times = fmt.Sprintf("%.3f\t%.3f\t%.3f\t%.3f\t%.3f", l.Total, l.P50, l.P90, l.P99, l.Max)
		}
		fmt.Fprintf(w, "%d\t%d\t%d\t%d\t%s\t%s\n", p.Calls, p.Retransmissions, p.Replies, p.Errors, times, p.label())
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
	fmt.Fprintf(out, "\n%s\n", p.label())
	for _, status := range slices.Sorted(maps.Keys(p.ErrorsByStatus)) {
		fmt.Fprintf(out, "  %-23s %9d\n", status, p.ErrorsByStatus[status])
	}
	most := slices.MaxFunc(p.Histogram, func(a, b histogramRow) int { return cmp.Compare(a.Count, b.Count) }).Count
	for _, row := range p.Histogram {
		bar := strings.Repeat("#", int((row.Count*barWidth+most-1)/most))
		fmt.Fprintln(out, strings.TrimRight(fmt.Sprintf("  %8.3f to %8.3f ms %9d %s", row.From, row.To, row.Count, bar), " "))
	}
}
