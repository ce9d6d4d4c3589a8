package child

import (
	"runtime"

	"github.com/oncrpc/oncrpc/bench/internal/result"
)

// A Usage is what a process has spent. A negative field was not measured.
type Usage struct{ CPU, Allocs, Bytes int64 }

// Used returns the usage of this process so far.
func Used() Usage {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return Usage{cpuTime(), int64(stats.Mallocs), int64(stats.TotalAlloc)}
}

// Since returns what was spent between an earlier reading and u.
func (u Usage) Since(earlier Usage) Usage {
	diff := func(now, then int64) int64 {
		if now < 0 {
			return -1
		}
		return now - then
	}
	return Usage{diff(u.CPU, earlier.CPU), diff(u.Allocs, earlier.Allocs), diff(u.Bytes, earlier.Bytes)}
}

// Sample spreads u and the elapsed nanoseconds over n operations.
func (u Usage) Sample(n int, elapsed int64) result.Sample {
	s := result.Sample{N: n, Values: map[result.Metric]float64{}}
	for m, total := range map[result.Metric]int64{result.Time: elapsed, result.CPU: u.CPU, result.Allocs: u.Allocs, result.Bytes: u.Bytes} {
		if total >= 0 {
			s.Values[m] = float64(total) / float64(n)
		}
	}
	return s
}
