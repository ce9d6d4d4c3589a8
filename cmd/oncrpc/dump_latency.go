package main

import (
	"math"
	"math/bits"
	"time"
)

// latencies is a histogram of durations, in little memory however many there are.
type latencies struct {
	count    int64
	min, max time.Duration
	totalMS  float64
	// octaves holds the durations by their length in bits, and then by the seven
	// bits that follow the leading one.
	octaves [64]*[steps]int64
}

const steps = 128

// add counts one duration. A negative one, from clocks that disagree, is 0.
func (l *latencies) add(d time.Duration) {
	if d = max(d, 0); l.count == 0 {
		l.min = d
	}
	l.count, l.min, l.max, l.totalMS = l.count+1, min(l.min, d), max(l.max, d), l.totalMS+milliseconds(d)
	length := bits.Len64(uint64(d))
	if l.octaves[length] == nil {
		l.octaves[length] = new([steps]int64)
	}
	l.octaves[length][uint64(d)<<(64-length)>>56%steps]++
}

// lowest returns the least duration of a step.
func lowest(octave, step int) time.Duration {
	return time.Duration(uint64(steps+step) << 56 >> (64 - octave))
}

// percentile returns the duration that p percent do not exceed, less than 1% too low.
func (l *latencies) percentile(p float64) time.Duration {
	rank := int64(math.Ceil(p * float64(l.count) / 100))
	if rank == l.count {
		return l.max
	}
	for i, octave := range l.octaves {
		if octave == nil {
			continue
		}
		for step, n := range octave {
			if rank -= n; rank <= 0 {
				return max(lowest(i, step), l.min)
			}
		}
	}
	return l.max
}

type histogramRow struct {
	From  float64 `json:"from_ms"`
	To    float64 `json:"to_ms"`
	Count int64   `json:"count"`
}

// rows returns the histogram from min to max. Rows end at powers of two
// nanoseconds, and one row stands for a run of empty ones.
func (l *latencies) rows() (rows []histogramRow) {
	for i := bits.Len64(uint64(l.min)); i <= bits.Len64(uint64(l.max)); i++ {
		row := histogramRow{From: milliseconds(lowest(i, 0)), To: math.Ldexp(1, i) / 1e6}
		if l.octaves[i] != nil {
			for _, n := range l.octaves[i] {
				row.Count += n
			}
		} else if last := &rows[len(rows)-1]; last.Count == 0 {
			last.To = row.To
			continue
		}
		rows = append(rows, row)
	}
	return rows
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
