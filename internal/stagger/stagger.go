// Package stagger tries several ways to one end in order, without letting a slow
// one hold up the rest.
package stagger

import (
	"context"
	"time"
)

// First calls try with 0 to n-1, each when a call before it has failed or the
// latest has had its head start. After a success it cancels the others, and
// discards what they still return. It returns once all calls have, with their
// errors in order if none succeeded.
func First[T any](ctx context.Context, n int, headStart time.Duration, try func(context.Context, int) (T, error), discard func(T)) (first T, errs []error) {
	if n == 1 {
		value, err := try(ctx, 0)
		if err != nil {
			return first, []error{err}
		}
		return value, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	values, ended := make([]T, n), make(chan int)
	errs = make([]error, n)
	started, running, won := 0, 0, false
	for {
		var turn <-chan time.Time
		if i := started; i < n && (i == 0 || ctx.Err() == nil) {
			go func() {
				values[i], errs[i] = try(ctx, i)
				ended <- i
			}()
			started, running, turn = started+1, running+1, time.After(headStart)
		}
		switch {
		case running > 0:
		case won:
			return first, nil
		default:
			return first, errs[:started]
		}
		select {
		case <-turn:
		case i := <-ended:
			if running--; errs[i] == nil && won {
				discard(values[i])
			} else if errs[i] == nil {
				first, won = values[i], true
				cancel()
			}
		}
	}
}
