package capture

import (
	"maps"
	"math"
	"math/bits"
	"slices"
	"time"
)

// Latencies is a histogram of durations, in little memory however many there
// are. The zero value is empty.
type Latencies struct {
	Count    int64
	Min, Max time.Duration
	buckets  map[time.Duration]int64 // by their lowest value
}

// precision is how many leading bits of a duration choose its bucket.
const precision = 8

// Add counts one duration. A negative one, from clocks that disagree, is 0.
func (l *Latencies) Add(d time.Duration) {
	if d = max(d, 0); l.Count == 0 {
		l.Min, l.buckets = d, map[time.Duration]int64{}
	}
	l.Count, l.Min, l.Max = l.Count+1, min(l.Min, d), max(l.Max, d)
	drop := max(0, bits.Len64(uint64(d))-precision)
	l.buckets[d>>drop<<drop]++
}

// Percentile returns the duration that p percent do not exceed, less than 1%
// too low.
func (l *Latencies) Percentile(p float64) time.Duration {
	rank := int64(math.Ceil(p * float64(l.Count) / 100))
	if rank < l.Count {
		for _, low := range slices.Sorted(maps.Keys(l.buckets)) {
			if rank -= l.buckets[low]; rank <= 0 {
				return max(low, l.Min)
			}
		}
	}
	return l.Max
}

// A Bin counts the durations from From up to, but not including, To.
type Bin struct {
	From, To time.Duration
	Count    int64
}

// Bins returns the histogram from Min to Max, in bins that end at powers of two
// nanoseconds.
func (l *Latencies) Bins() []Bin {
	if l.Count == 0 {
		return nil
	}
	var bins [64]Bin
	for i := range bins {
		bins[i] = Bin{From: time.Duration(uint64(1) << i >> 1), To: time.Duration(min(uint64(1)<<i, math.MaxInt64))}
	}
	for low, n := range l.buckets {
		bins[bits.Len64(uint64(low))].Count += n
	}
	return bins[bits.Len64(uint64(l.Min)) : bits.Len64(uint64(l.Max))+1]
}
