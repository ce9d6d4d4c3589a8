package result

import (
	"fmt"
	"regexp"
	"time"
)

// A Plan says what to measure, and for how long.
type Plan struct {
	Rows, Impls *regexp.Regexp // nil selects all

	Samples int           // of each cell
	Stretch time.Duration // of each sample
	Profile string        // if set, other processes of ours write CPU profiles to this name plus a suffix

	// Progress is told of each step before it starts, and Skipped of what
	// cannot be measured on this machine.
	Progress, Skipped func(text string)
}

// WantsRow reports whether r is to be measured.
func (p *Plan) WantsRow(r *Row) bool { return p.Rows == nil || p.Rows.MatchString(r.Name()) }

// WantsImpl reports whether the named implementation is to be measured.
func (p *Plan) WantsImpl(name string) bool { return p.Impls == nil || p.Impls.MatchString(name) }

// Interleave fills the cells of r in turns, one sample each, so that a change in
// the machine's speed touches all alike. sample measures the cell at an index.
func (p *Plan) Interleave(r *Row, sample func(cell int) (Sample, error)) error {
	for round := range p.Samples {
		for turn := range r.Cells {
			i := (turn + round) % len(r.Cells)
			s, err := sample(i)
			if err != nil {
				return fmt.Errorf("%s: %s: %w", r.Name(), r.Cells[i].Impl, err)
			}
			r.Cells[i].Samples = append(r.Cells[i].Samples, s)
		}
	}
	r.KeepBest()
	return nil
}
