package main

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
)

// untilSilent returns options under which a call fails once the server has been
// silent for --timeout. A limit on each call would not do: on a slow link, calls
// queue behind each other for any length of time.
func (a *app) untilSilent() rpc.Dialer {
	w := &silenceWatch{limit: a.timeout, start: time.Now()}
	return rpc.Dialer{Interceptors: []rpc.Interceptor{w.intercept}, OnProgress: w.progress, RetryFor: a.timeout}
}

type silenceWatch struct {
	limit time.Duration
	start time.Time
	last  atomic.Int64 // the time of the latest progress, since start
	dead  atomic.Bool  // a call has waited in vain, so others need not wait
}

func (w *silenceWatch) progress() { w.last.Store(int64(time.Since(w.start))) }

func (w *silenceWatch) intercept(ctx context.Context, call rpc.Call, next rpc.Caller) error {
	silence := func() error { return &rpc.CallError{Proc: call.Name, Err: os.ErrDeadlineExceeded} }
	if w.dead.Load() {
		return silence()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer w.watch(ctx, cancel, w.limit).Stop()
	err := next.Invoke(ctx, call)
	if err != nil && context.Cause(ctx) == os.ErrDeadlineExceeded {
		err = silence()
	}
	if timedOut(err) || errors.Is(err, syscall.ECONNREFUSED) {
		w.dead.Store(true)
	}
	return err
}

// watch cancels a call after wait, or later if there has been progress meanwhile.
func (w *silenceWatch) watch(ctx context.Context, cancel context.CancelCauseFunc, wait time.Duration) *time.Timer {
	return time.AfterFunc(wait, func() {
		if left := time.Duration(w.last.Load()) + w.limit - time.Since(w.start); left <= 0 {
			cancel(os.ErrDeadlineExceeded)
		} else if ctx.Err() == nil {
			w.watch(ctx, cancel, left)
		}
	})
}
