package report

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/bench/internal/result"
)

// A Page is a Markdown file in which each group's figures stand between the
// lines <!-- begin GROUP --> and <!-- end GROUP -->.
type Page struct {
	Path    string
	Command string   // that made the figures
	Skipped []string // what it could not measure
}

// Rewrite replaces the figures and the chart of each group that rows has.
func (p Page) Rewrite(rows []*result.Row) error {
	text, err := os.ReadFile(p.Path)
	if err != nil {
		return err
	}
	for _, group := range distinct(rows, func(r *result.Row) string { return r.Group }) {
		begin, end := []byte("<!-- begin "+group+" -->\n"), []byte("<!-- end "+group+" -->")
		before, rest, _ := bytes.Cut(text, begin)
		_, after, found := bytes.Cut(rest, end)
		if !found {
			return fmt.Errorf("%s has no lines %s and %s", p.Path, bytes.TrimSpace(begin), end)
		}
		section, err := p.section(where(rows, func(r *result.Row) bool { return r.Group == group }))
		if err != nil {
			return err
		}
		text = slices.Concat(before, begin, section, end, after)
	}
	return os.WriteFile(p.Path, text, 0o666)
}

// distinct returns the keys of items, in the order in which they first appear.
func distinct[T any](items []T, key func(T) string) (keys []string) {
	for _, item := range items {
		if k := key(item); !slices.Contains(keys, k) {
			keys = append(keys, k)
		}
	}
	return keys
}

func where(rows []*result.Row, keep func(*result.Row) bool) []*result.Row {
	return slices.DeleteFunc(slices.Clone(rows), func(r *result.Row) bool { return !keep(r) })
}

// headline returns how many times faster than the fastest peer the first of our
// cells is, which has the settings that the targets are for. It may be NaN.
func headline(r *result.Row) float64 {
	if len(r.Cells) == 0 || r.Cells[0].Role != result.Ours {
		return math.NaN()
	}
	return r.Speedup(r.Cells[0])
}

// section returns the figures of one group, and writes its chart.
func (p Page) section(rows []*result.Row) ([]byte, error) {
	var w bytes.Buffer
	charts, err := Charts(filepath.Join(filepath.Dir(p.Path), "charts"), rows)
	for _, chart := range charts {
		fmt.Fprintf(&w, "\n![Speed against the fastest peer, for each row of the table](charts/%s)\n", chart)
	}
	fmt.Fprintf(&w, "\nMeasured by `%s` on %s.", p.Command, machine())
	for _, text := range p.Skipped {
		fmt.Fprintf(&w, " It skipped %s.", strings.SplitN(text, "\n", 2)[0])
	}
	missed, total := misses(rows)
	lost := where(rows, func(r *result.Row) bool { return headline(r) < 1 })
	fmt.Fprintf(&w, "\n%d of %d targets are met, and a peer is faster in %d of %d rows. Both kinds of shortfall are in bold.\n",
		total-len(missed), total, len(lost), len(rows))
	if n := len(slices.DeleteFunc(missed, func(m miss) bool { return !m.PastFloor })); n > 0 {
		fmt.Fprintf(&w, "The floor misses %d of those targets too, which are marked †.\n", n)
	}
	if !isTrip(rows[0]) {
		table(&w, "Nanoseconds a message:", rows, func(c *result.Cell) string { return result.Number(c.Value(result.Time)) })
		return w.Bytes(), err
	}
	cpu := func(c *result.Cell) string { return " / " + micros(c, result.CPU) }
	table(&w, "Median / 99th percentile / CPU time of a call, in microseconds:",
		where(rows, func(r *result.Row) bool { return r.Metric == result.Median }),
		func(c *result.Cell) string { return micros(c, result.Median) + " / " + micros(c, result.P99) + cpu(c) })
	table(&w, "Thousands of calls a second / microseconds of CPU time a call:",
		where(rows, func(r *result.Row) bool { return r.Metric != result.Median }),
		func(c *result.Cell) string { return result.Number(callRate(c)/1e3) + cpu(c) })
	return w.Bytes(), err
}

func boldIf(bold bool, text string) string {
	if bold {
		return "**" + text + "**"
	}
	return text
}

// table writes a line for each row, with a column for each implementation.
func table(w *bytes.Buffer, caption string, rows []*result.Row, figure func(*result.Cell) string) {
	if len(rows) == 0 {
		return
	}
	var cells []*result.Cell
	for _, r := range rows {
		cells = append(cells, r.Cells...)
	}
	slices.SortStableFunc(cells, func(a, b *result.Cell) int { return int(a.Role) - int(b.Role) })
	impls := distinct(cells, func(c *result.Cell) string { return c.Impl })
	fmt.Fprintf(w, "\n%s\n\n| Row | To fastest peer | %s | Targets |\n| --- | --- |%s --- |\n",
		caption, strings.Join(impls, " | "), strings.Repeat(" ---: |", len(impls)))
	for _, r := range rows {
		line := []string{r.Subject + "/" + r.Variant, ""}
		if ratio := headline(r); !math.IsNaN(ratio) {
			line[1] = boldIf(ratio < 1, result.Number(ratio)+"x")
		}
		for i, impl := range impls {
			text := ""
			if c := r.Cell(impl); c != nil {
				if text = figure(c); i == 0 {
					text += " " + spread(r, c)
				}
			}
			line = append(line, text)
		}
		var targets []string
		for _, v := range r.Verdicts() {
			text := v.Got + " (" + v.Want + ")"
			if v.Impl != impls[0] {
				text = v.Impl + " " + text
			}
			if v.PastFloor {
				text += " †"
			}
			targets = append(targets, boldIf(!v.Met, text))
		}
		fmt.Fprintf(w, "| %s | %s |\n", strings.Join(line, " | "), strings.Join(targets, "; "))
	}
}
