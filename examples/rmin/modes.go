package main

import (
	"context"

	"github.com/oncrpc/oncrpc/examples/rmin/generic"
	"github.com/oncrpc/oncrpc/examples/rmin/specialized"
	"github.com/oncrpc/oncrpc/rpc"
)

// A mode is one of the two sets of stubs. They are used in exactly the same way,
// and a real program has just one.
type mode struct {
	name     string
	register func(*rpc.Server)
	min      func(ctx context.Context, c rpc.Caller, a, b int32) (int32, error)
	echo     func(ctx context.Context, c rpc.Caller, n []int32) ([]int32, error)
}

var modes = []mode{{
	name:     "generic",
	register: func(s *rpc.Server) { generic.RegisterRminServer(s, genericServer{}) },
	min: func(ctx context.Context, c rpc.Caller, a, b int32) (int32, error) {
		return generic.NewRminClient(c).Min(ctx, &generic.Pair{A: a, B: b})
	},
	echo: func(ctx context.Context, c rpc.Caller, n []int32) ([]int32, error) {
		return rpc.Value(generic.NewRminClient(c).Echo(ctx, (*generic.Numbers)(&n)))
	},
}, {
	name:     "specialized",
	register: func(s *rpc.Server) { specialized.RegisterRminServer(s, specializedServer{}) },
	min: func(ctx context.Context, c rpc.Caller, a, b int32) (int32, error) {
		return specialized.NewRminClient(c).Min(ctx, &specialized.Pair{A: a, B: b})
	},
	echo: func(ctx context.Context, c rpc.Caller, n []int32) ([]int32, error) {
		return rpc.Value(specialized.NewRminClient(c).Echo(ctx, (*specialized.Numbers)(&n)))
	},
}}

type genericServer struct{}

func (genericServer) Min(_ context.Context, p *generic.Pair) (int32, error) {
	return min(p.A, p.B), nil
}

func (genericServer) Echo(_ context.Context, n *generic.Numbers) (*generic.Numbers, error) {
	return n, nil
}

type specializedServer struct{}

func (specializedServer) Min(_ context.Context, p *specialized.Pair) (int32, error) {
	return min(p.A, p.B), nil
}

func (specializedServer) Echo(_ context.Context, n *specialized.Numbers) (*specialized.Numbers, error) {
	return n, nil
}
