// Package result holds what the benchmark measures, and judges it by its targets.
package result

import (
	"fmt"
	"math"
	"slices"
)

// A Metric is a measured quantity. Less is better in all of them.
type Metric uint8

// The metrics.
const (
	_      Metric = iota
	Time          // elapsed time over operations: with many callers, the inverse of the rate
	Median        // of the calls' latencies
	P99
	CPU    // of all threads, and of both ends of a call
	Allocs // of the codec or the client
	Bytes
	ServerAllocs

	metrics
)

// Units names the metrics in Go's benchmark format.
var Units = [metrics]string{
	Time: "ns/op", Median: "p50-ns/op", P99: "p99-ns/op", CPU: "cpu-ns/op",
	Allocs: "allocs/op", Bytes: "B/op", ServerAllocs: "server-allocs/op",
}

// A Sample is one timed stretch. It holds no pointer, so that thousands of them
// do not slow the collector for the rows that follow.
type Sample struct {
	N      int              // operations
	Values [metrics]float64 // NaN where not measured
}

// NewSample returns a sample of n operations in which nothing is measured yet.
func NewSample(n int) Sample {
	s := Sample{N: n}
	for m := range s.Values {
		s.Values[m] = math.NaN()
	}
	return s
}

// A Role says what an implementation is to this project.
type Role uint8

// The roles.
const (
	Ours      Role = iota
	Peer           // another implementation of XDR or ONC RPC
	Reference      // another protocol, or another setting
	Floor          // the bare cost of moving the bytes
)

// A Cell is the samples of one implementation in one row.
type Cell struct {
	Impl    string
	Role    Role
	Samples []Sample
}

// quantile returns the value below which the share q of the samples lies, or
// NaN if there is none. c may be nil.
func (c *Cell) quantile(m Metric, q float64) float64 {
	if c == nil {
		return math.NaN()
	}
	var values []float64
	for _, s := range c.Samples {
		if v := s.Values[m]; !math.IsNaN(v) {
			values = append(values, v)
		}
	}
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	at := q * float64(len(values)-1)
	low, high := values[int(at)], values[int(math.Ceil(at))]
	return low + (high-low)*(at-math.Floor(at))
}

// Value returns the median of the samples, or NaN if m was not measured.
func (c *Cell) Value(m Metric) float64 { return c.quantile(m, 0.5) }

// Spread returns half the interquartile range, as a share of the median.
func (c *Cell) Spread(m Metric) float64 {
	return (c.quantile(m, 0.75) - c.quantile(m, 0.25)) / 2 / c.Value(m)
}

// A Row is one job, done by every implementation that can do it.
type Row struct {
	Group, Subject, Variant string // such as codec, ints2000 and encode

	Size    int    // bytes of the encoded message
	Metric  Metric // the one that ranks the cells
	Cells   []*Cell
	Targets []Target
}

// Name returns the name by which the row is shown and selected.
func (r *Row) Name() string { return r.Group + "/" + r.Subject + "/" + r.Variant }

// Cell returns the cell of an implementation, or nil.
func (r *Row) Cell(impl string) *Cell {
	for _, c := range r.Cells {
		if c.Impl == impl {
			return c
		}
	}
	return nil
}

// FastestPeer returns the best peer's cell, or nil.
func (r *Row) FastestPeer() (best *Cell) {
	for _, c := range r.Cells {
		if c.Role == Peer && (best == nil || c.Value(r.Metric) < best.Value(r.Metric)) {
			best = c
		}
	}
	return best
}

// Speedup returns how many times faster c is than the fastest peer, or NaN.
func (r *Row) Speedup(c *Cell) float64 { return r.FastestPeer().Value(r.Metric) / c.Value(r.Metric) }

// KeepBest drops all but the best of the cells that share a name, which are
// builds of one implementation.
func (r *Row) KeepBest() {
	cells := r.Cells
	r.Cells = nil
	for _, c := range cells {
		if kept := r.Cell(c.Impl); kept == nil {
			r.Cells = append(r.Cells, c)
		} else if c.Value(r.Metric) < kept.Value(r.Metric) {
			*kept = *c
		}
	}
}

// A Target is what one implementation should reach in a row. It sets one of
// Faster, Within and AtMost.
type Target struct {
	Impl    string
	Against string // another implementation; empty for the fastest peer
	Metric  Metric // zero for the row's

	Faster float64 // at least this many times as fast
	Within float64 // at most this many times as slow
	AtMost float64 // a count, compared with nothing
}

// A Verdict is a Target held against the measurements.
type Verdict struct {
	Impl      string
	Got, Want string
	Met       bool
	PastFloor bool // only copying the row's message would miss it too
}

func (v Verdict) String() string {
	word := "MISSED"
	if v.Met {
		word = "met"
	} else if v.PastFloor {
		word = "MISSED, as by the floor"
	}
	return fmt.Sprintf("%s (%s: %s)", v.Got, v.Want, word)
}

var labels = map[Metric]string{Median: "p50", P99: "p99", CPU: "CPU", Allocs: "allocs", ServerAllocs: "server allocs"}

// Verdicts judges the targets whose implementations were measured.
func (r *Row) Verdicts() (verdicts []Verdict) {
	for _, t := range r.Targets {
		metric, prefix := r.Metric, ""
		if t.Metric != 0 {
			metric, prefix = t.Metric, labels[t.Metric]+" "
		}
		other := r.FastestPeer()
		if t.Against != "" {
			other = r.Cell(t.Against)
		}
		ours, theirs := r.Cell(t.Impl).Value(metric), other.Value(metric)
		v := Verdict{Impl: t.Impl}
		switch {
		case math.IsNaN(ours):
			continue
		case t.Faster == 0 && t.Within == 0:
			// The runtime's own few allocations are spread over the operations.
			v.Got, v.Want, v.Met = prefix+Count(ours), fmt.Sprintf("≤ %g", t.AtMost), ours < t.AtMost+0.5
		case math.IsNaN(theirs):
			continue
		case t.Faster > 0:
			v.Got = fmt.Sprintf("%s%sx %s", prefix, Number(theirs/ours), other.Impl)
			v.Want, v.Met = fmt.Sprintf("≥ %gx", t.Faster), theirs/ours >= t.Faster
			v.PastFloor = !v.Met && r.Size > 0 && slices.ContainsFunc(r.Cells, func(c *Cell) bool {
				return c.Role == Floor && theirs/c.Value(metric) < t.Faster
			})
		default:
			v.Got = fmt.Sprintf("%s%s of %s", prefix, Number(ours/theirs), other.Impl)
			v.Want, v.Met = fmt.Sprintf("≤ %g", t.Within), ours/theirs <= t.Within
		}
		verdicts = append(verdicts, v)
	}
	return verdicts
}

// Number shows v with at least three digits, and NaN as a dash.
func Number(v float64) string {
	switch {
	case math.IsNaN(v):
		return "-"
	case v < 10:
		return fmt.Sprintf("%.2f", v)
	case v < 100:
		return fmt.Sprintf("%.1f", v)
	}
	return fmt.Sprintf("%.0f", v)
}

// Count shows a mean count to one decimal place, and NaN as a dash.
func Count(v float64) string {
	if math.IsNaN(v) {
		return "-"
	}
	return fmt.Sprint(math.Round(v*10) / 10)
}
