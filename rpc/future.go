package rpc

import "context"

// A Future is a call in progress.
type Future[R any] struct {
	done chan struct{}
	res  *R
	err  error
}

// Done returns a channel that is closed when the call has ended.
func (f *Future[R]) Done() <-chan struct{} { return f.done }

// Wait waits until the call has ended and returns its result. It may be called
// many times. To give up on the call, cancel the context given to Start.
func (f *Future[R]) Wait() (*R, error) {
	<-f.done
	return f.res, f.err
}

// Start begins a call and returns without waiting for it. The caller is free to
// change args afterwards. Calls in progress together may leave in any order.
func (p *Proc[A, R]) Start(ctx context.Context, c Caller, args *A) *Future[R] {
	f := &Future[R]{done: make(chan struct{})}
	res := new(R)
	call := p.call(args, res)
	if call.Args, f.err = snapshot[A](c, call.Args); f.err != nil {
		f.err = call.failed(f.err)
		close(f.done)
		return f
	}
	go func() {
		defer close(f.done)
		if f.err = c.Invoke(ctx, call); f.err == nil {
			f.res = res
		}
	}()
	return f
}

// snapshot copies args by encoding them. If other code than this package's may
// look at the copy, it gets its type back by decoding.
func snapshot[A any](c Caller, args any) (any, error) {
	client, direct := unwrap(c).(*Client)
	var options Dialer
	if direct {
		options = client.options
	} else if pool, ok := unwrap(c).(*Pool); ok {
		options.XDR = pool.xdr
	}
	encoded, err := options.XDR.Append(nil, args)
	if err != nil {
		return nil, err
	}
	f := &frozen[A]{encoded, options.XDR}
	if direct && len(options.Interceptors) == 0 {
		return f, nil
	}
	if typed := f.thaw(); typed != nil {
		return typed, nil
	}
	return &f.encoded, nil
}
