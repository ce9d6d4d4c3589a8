package trip

import (
	"context"
	"sync"

	gen "github.com/oncrpc/oncrpc/bench/internal/gen/specialized"
	"github.com/oncrpc/oncrpc/rpc"
)

const payloadSize = 1 << 20

// A work is the call that a row repeats.
type work struct {
	proc uint32
	ints int // for ECHO
}

func (w work) bulk() bool { return w.proc == gen.PUT || w.proc == gen.GET }

var (
	wholePayload = &gen.Extent{Size: payloadSize}
	payload      = sync.OnceValue(func() *gen.Blob {
		data := make([]byte, payloadSize)
		for i := range data {
			data[i] = byte(i % 251)
		}
		return &gen.Blob{Data: data}
	})
)

// values returns the arguments, an empty result, and what the result must become.
func (w work) values() (args, res, want any) {
	switch w.proc {
	case gen.ECHO:
		v := &gen.Ints{Values: make([]int32, w.ints)}
		for i := range v.Values {
			v.Values[i] = int32(i) * 1000003
		}
		return v, new(gen.Ints), v
	case gen.PUT:
		return payload(), new(gen.Extent), wholePayload
	case gen.GET:
		return wholePayload, new(gen.Blob), payload()
	}
	return new(rpc.Void), new(rpc.Void), new(rpc.Void)
}

// sizes returns the bytes of the call and of its reply on a stream.
func (w work) sizes() (call, reply int) {
	const callHeader, replyHeader = 44, 28
	switch w.proc {
	case gen.ECHO:
		call, reply = 4+4*w.ints, 4+4*w.ints
	case gen.PUT:
		call, reply = 4+payloadSize, 4
	case gen.GET:
		call, reply = 4, 4+payloadSize
	}
	return callHeader + call, replyHeader + reply
}

// The handlers allocate nothing, so all that a server allocates is its own doing.

func ping(_ context.Context, v *rpc.Void) (*rpc.Void, error) { return v, nil }

func echo(_ context.Context, v *gen.Ints) (*gen.Ints, error) { return v, nil }

func put(_ context.Context, v *gen.Blob) (*gen.Extent, error) {
	if len(v.Data) != payloadSize {
		return nil, rpc.ErrGarbageArgs
	}
	return wholePayload, nil
}

func get(_ context.Context, v *gen.Extent) (*gen.Blob, error) {
	if v.Size != payloadSize {
		return nil, rpc.ErrGarbageArgs
	}
	return payload(), nil
}
