package result

import (
	"slices"
	"testing"
)

func cell(impl string, role Role, times ...float64) *Cell {
	c := &Cell{Impl: impl, Role: role}
	for _, time := range times {
		s := NewSample(1)
		s.Values[Time], s.Values[Allocs] = time, 1
		c.Samples = append(c.Samples, s)
	}
	return c
}

func TestVerdicts(t *testing.T) {
	r := &Row{
		Metric: Time, Size: 8,
		Cells: []*Cell{
			cell("ours", Ours, 12, 900, 10, 8, 9), cell("floor", Floor, 5),
			cell("c", Peer, 50), cell("c", Peer, 30), cell("go", Peer, 40), cell("other", Reference, 20),
		},
		Targets: []Target{
			{Impl: "ours", Faster: 3}, {Impl: "ours", Against: "go", Faster: 5}, {Impl: "ours", Faster: 7},
			{Impl: "ours", Against: "floor", Within: 1.5}, {Impl: "ours", Metric: Allocs},
			{Impl: "ours", Against: "absent", Faster: 1}, {Impl: "ours", Metric: CPU, Within: 1}, {Impl: "absent", Faster: 1},
		},
	}
	r.KeepBest()
	var got []string
	for _, v := range r.Verdicts() {
		got = append(got, v.String())
	}
	want := []string{
		"3.00x c (≥ 3x: met)", "4.00x go (≥ 5x: MISSED)", "3.00x c (≥ 7x: MISSED, as by the floor)",
		"2.00 of floor (≤ 1.5: MISSED)", "allocs 1 (≤ 0: MISSED)",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if got := r.Cell("ours").Spread(Time); got != 0.15 {
		t.Errorf("spread is %v, want 0.15", got)
	}
}
