// Package report shows results as a table, in Go's benchmark format, as Markdown
// and as charts.
package report

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/oncrpc/oncrpc/bench/internal/result"
)

func isTrip(r *result.Row) bool { return r.Group == "rpc" }

func micros(c *result.Cell, m result.Metric) string { return result.Number(c.Value(m) / 1e3) }

func callRate(c *result.Cell) float64 { return 1e9 / c.Value(result.Time) }

func spread(r *result.Row, c *result.Cell) string {
	return fmt.Sprintf("±%.0f%%", 100*c.Spread(r.Metric))
}

// speedup shows the ratio of one of our cells to the fastest peer.
func speedup(r *result.Row, c *result.Cell) string {
	if ratio := r.Speedup(c); c.Role == result.Ours && !math.IsNaN(ratio) {
		return result.Number(ratio) + "x " + r.FastestPeer().Impl
	}
	return ""
}

// verdicts shows how an implementation fares against its targets.
func verdicts(r *result.Row, impl string) string {
	var texts []string
	for _, v := range r.Verdicts() {
		if v.Impl == impl {
			texts = append(texts, v.String())
		}
	}
	return strings.Join(texts, "; ")
}

// Table prints a line for each cell.
func Table(w io.Writer, rows []*result.Row) error {
	tw := tabwriter.NewWriter(w, 9, 0, 2, ' ', 0)
	for _, r := range rows {
		if isTrip(r) {
			fmt.Fprintf(tw, "\n%-38s\tp50 µs\tp99 µs\tcalls/s\tspread\tCPU µs\tallocs\tserver's\tto fastest peer\ttargets\n", r.Name())
		} else {
			fmt.Fprintf(tw, "\n%-38s\tns\tspread\tCPU ns\tallocs\tto fastest peer\ttargets\n", fmt.Sprintf("%s (%d B)", r.Name(), r.Size))
		}
		for _, c := range r.Cells {
			allocs := result.Count(c.Value(result.Allocs))
			figures := []string{result.Number(c.Value(result.Time)), spread(r, c), result.Number(c.Value(result.CPU)), allocs}
			if isTrip(r) {
				figures = []string{
					micros(c, result.Median), micros(c, result.P99), result.Number(callRate(c)), spread(r, c),
					micros(c, result.CPU), allocs, result.Count(c.Value(result.ServerAllocs)),
				}
			}
			fmt.Fprintf(tw, "  %s\t%s\t%s\t%s\n", c.Impl, strings.Join(figures, "\t"), speedup(r, c), verdicts(r, c.Impl))
		}
	}
	return tw.Flush()
}

// A miss is a target that a row did not meet.
type miss struct {
	row string
	result.Verdict
}

func misses(rows []*result.Row) (missed []miss, total int) {
	for _, r := range rows {
		for _, v := range r.Verdicts() {
			if total++; !v.Met {
				missed = append(missed, miss{r.Name(), v})
			}
		}
	}
	return missed, total
}

// Summary prints the targets that were missed.
func Summary(w io.Writer, rows []*result.Row) error {
	missed, total := misses(rows)
	tw := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(tw, "\n%d of %d targets met\n", total-len(missed), total)
	for _, m := range missed {
		fmt.Fprintf(tw, "  missed\t%s\t%s\t%s\t%s\n", m.row, m.Impl, m.Got, m.Want)
	}
	return tw.Flush()
}

// Benchstat returns every sample in Go's benchmark format.
func Benchstat(rows []*result.Row) []byte {
	b := fmt.Appendf(nil, "goos: %s\ngoarch: %s\ncpu: %s\n", runtime.GOOS, runtime.GOARCH, cpuModel())
	for _, r := range rows {
		for _, c := range r.Cells {
			for _, s := range c.Samples {
				b = fmt.Appendf(b, "Benchmark%s/impl=%s %d", strings.ToUpper(r.Name()[:1])+r.Name()[1:], c.Impl, s.N)
				for m, v := range s.Values {
					if !math.IsNaN(v) {
						b = fmt.Appendf(b, " %.3f %s", v, result.Units[m])
					}
				}
				b = append(b, '\n')
			}
		}
	}
	return b
}
