package gss

import (
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"
)

// No number is given out a whole window ahead of one that is still awaited.
func TestWindowIsNeverOutrun(t *testing.T) {
	const size = 5
	w := newWindow(size, 0, time.Hour)
	var mu sync.Mutex
	awaited, seen := map[uint32]bool{}, map[uint32]bool{}
	parallel(50, func(i int) {
		random := rand.New(rand.NewPCG(1, uint64(i)))
		for range 200 {
			ctx, cancel := context.WithCancel(t.Context())
			if random.IntN(3) == 0 {
				go cancel()
			}
			seq, err := w.take(ctx)
			if cancel(); err != nil {
				continue
			}
			mu.Lock()
			for other := range awaited {
				if max(seq, other)-min(seq, other) >= size {
					t.Errorf("%d and %d are awaited together", seq, other)
				}
			}
			if seen[seq] {
				t.Errorf("%d was given out twice", seq)
			}
			awaited[seq], seen[seq] = true, true
			mu.Unlock()
			for range random.IntN(3) {
				runtime.Gosched()
			}
			mu.Lock()
			delete(awaited, seq)
			mu.Unlock()
			w.release(seq)
		}
	})
	if w.retire(); len(w.room) != 0 || !isClosed(w.drained) {
		t.Errorf("%d numbers were never released", len(w.room))
	}
}

func TestFullWindowWaits(t *testing.T) {
	w := newWindow(32, 0, time.Millisecond)
	for range 31 {
		must(w.take(t.Context()))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := w.take(ctx)
	checkError(t, err, context.DeadlineExceeded)
}

func TestHistoryAgainstASet(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 3))
	var h history
	seen, highest := map[uint32]bool{}, 0
	for range 200_000 {
		reach := []int{3, 100, windowSize + 3, 2 * windowSize}[random.IntN(4)]
		seq := max(highest-random.IntN(reach), 0)
		if random.IntN(50) == 0 {
			seq = highest + random.IntN(reach)
		}
		want := seq > highest-windowSize && !seen[uint32(seq)]
		if h.add(uint32(seq)) != want {
			t.Fatalf("%d after %d: want %v", seq, highest, want)
		}
		seen[uint32(seq)], highest = true, max(highest, seq)
	}
}
