package child

import (
	"runtime"

	"github.com/oncrpc/oncrpc/bench/internal/result"
)

// A Usage is what a process has spent. A negative field was not measured.
type Usage struct{ CPU, Allocs, Bytes int64 }

// Measure starts counting what this process spends. Reading the allocation
// counts stops the world, so it is done outside the span of the CPU time.
func Measure() (stop func() Usage) {
	var before, after runtime.MemStats
	var start int64
	stop = func() Usage {
		cpu := cpuTime()
		if cpu >= 0 {
			cpu -= start
		}
		runtime.ReadMemStats(&after)
		return Usage{cpu, int64(after.Mallocs - before.Mallocs), int64(after.TotalAlloc - before.TotalAlloc)}
	}
	runtime.ReadMemStats(&before)
	start = cpuTime()
	return stop
}

// Sample spreads u and the elapsed nanoseconds over n operations.
func (u Usage) Sample(n int, elapsed int64) result.Sample {
	s := result.NewSample(n)
	for m, total := range map[result.Metric]int64{result.Time: elapsed, result.CPU: u.CPU, result.Allocs: u.Allocs, result.Bytes: u.Bytes} {
		if total >= 0 {
			s.Values[m] = float64(total) / float64(n)
		}
	}
	return s
}
