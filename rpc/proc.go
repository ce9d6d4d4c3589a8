package rpc

import "context"

// A Proc describes a remote procedure with argument type A and result type R.
// Both may be anything that package xdr can encode, or [Void], or [Raw].
type Proc[A, R any] struct {
	Prog, Vers, Num uint32
	Name            string // for errors and logs
}

func (p *Proc[A, R]) call(args *A, res *R) Call {
	call := Call{Prog: p.Prog, Vers: p.Vers, Num: p.Num, Name: p.Name, Args: args}
	if res != nil {
		call.Result = res
	}
	if args == nil {
		call.Args = new(A)
	}
	return call
}

// Call calls the procedure and returns its result. Nil args stand for the zero
// value. ctx bounds the whole call: dialing, queueing, writing and waiting.
func (p *Proc[A, R]) Call(ctx context.Context, c Caller, args *A) (*R, error) {
	res := new(R)
	if err := p.CallInto(ctx, c, args, res); err != nil {
		return nil, err
	}
	return res, nil
}

// CallInto is like Call but decodes into res, reusing the capacity of its
// slices. A nil res discards the result. After an error res may be partly
// written, but nothing touches args or res once CallInto has returned.
func (p *Proc[A, R]) CallInto(ctx context.Context, c Caller, args *A, res *R) error {
	return c.Invoke(ctx, p.call(args, res))
}

// Send queues a call and does not wait for a reply, which RFC 5531 calls
// batching. On a stream, calls leave in the order in which they were sent. If
// the connection is lost before they are known to have arrived, the client's next
// call, or else Close, fails with [ErrOutcomeUnknown]. On UDP the call is sent
// once and may be lost unnoticed.
func (p *Proc[A, R]) Send(ctx context.Context, c Caller, args *A) error {
	call := p.call(args, nil)
	call.OneWay = true
	return c.Invoke(ctx, call)
}

// Handle makes f the procedure's handler on s, in place of any earlier one.
//
// Handlers run concurrently and may keep their arguments, unless
// [Server.ReuseArgs] is set. A nil result stands for the zero value.
// The result is encoded after f returns, so it must not be
// changed by others then. ctx ends when the connection fails or the server closes,
// or [Server.PeerTimeout] after the peer hangs up. [RequestFrom] finds the caller
// in it.
//
// An error that wraps a [Status], an [AuthStat] or a [*VersionError] is sent as
// that refusal, and [ErrNoReply] sends nothing. Any other error, or a panic, is
// logged and sent as [ErrSystem].
func (p *Proc[A, R]) Handle(s *Server, f func(context.Context, *A) (*R, error)) {
	h := &handler{name: p.Name, newRequest: newRequest[A], newArgs: func() any { return new(A) }}
	h.run = func(ctx context.Context, args any) (any, error) {
		res, err := f(ctx, args.(*A))
		if res == nil && err == nil {
			res = new(R)
		}
		return res, err
	}
	h.newResult = func() any { return new(R) }
	h.setResult = func(dst, src any) { *dst.(*R) = *src.(*R) }
	s.register(procKey{p.Prog, p.Vers, p.Num}, h)
}

// Value dereferences the result of [Proc.Call]. With an error, it returns the
// zero value.
func Value[R any](res *R, err error) (R, error) {
	if err != nil || res == nil {
		var zero R
		return zero, err
	}
	return *res, nil
}
