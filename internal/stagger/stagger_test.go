package stagger

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestFirst(t *testing.T) {
	// A number is the seconds until a success or, if it is negative, a failure.
	for want, outcomes := range map[string][]time.Duration{
		"0 [] after 1s, discarded []":     {1, 1},
		"1 [] after 2s, discarded []":     {-1, 1, 1},
		"1 [] after 1m0s, discarded [0]":  {60, 1, 1},
		"0 [0 1] after 30s, discarded []": {-30, -1},
		"0 [0] after 1s, discarded []":    {-1},
	} {
		synctest.Test(t, func(t *testing.T) {
			var discarded []int
			start := time.Now()
			first, errs := First(t.Context(), len(outcomes), 10*time.Second, func(_ context.Context, i int) (int, error) {
				if time.Sleep(outcomes[i].Abs() * time.Second); outcomes[i] < 0 {
					return i, fmt.Errorf("%d", i)
				}
				return i, nil
			}, func(i int) { discarded = append(discarded, i) })
			if got := fmt.Sprintf("%d %v after %v, discarded %v", first, errs, time.Since(start), discarded); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}
