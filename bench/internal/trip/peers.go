package trip

import (
	"context"
	"net"
	netrpc "net/rpc"

	"github.com/buildbarn/go-xdr/pkg/rpcserver"
	willscott "github.com/willscott/go-nfs-client/nfs/rpc"
	willscottxdr "github.com/willscott/go-nfs-client/nfs/xdr"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/mem"

	"github.com/oncrpc/oncrpc/bench/internal/gen/buildbarn"
	gen "github.com/oncrpc/oncrpc/bench/internal/gen/specialized"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

// willscott/go-nfs-client has no server and buildbarn/go-xdr no client, so
// they make one stack.

type buildbarnService struct{}

func (buildbarnService) BenchVersionPing(context.Context) error { return nil }

func (buildbarnService) BenchVersionEcho(_ context.Context, v *buildbarn.Ints) (*buildbarn.Ints, error) {
	return v, nil
}

func (buildbarnService) BenchVersionPut(ctx context.Context, v *buildbarn.Blob) (*buildbarn.Extent, error) {
	res, err := put(ctx, (*gen.Blob)(v))
	return (*buildbarn.Extent)(res), err
}

func (buildbarnService) BenchVersionGet(ctx context.Context, v *buildbarn.Extent) (*buildbarn.Blob, error) {
	res, err := get(ctx, (*gen.Extent)(v))
	return (*buildbarn.Blob)(res), err
}

func serveBuildbarn(l net.Listener) error {
	services := map[uint32]rpcserver.Service{gen.BENCH_PROGRAM: buildbarn.NewBenchProgramService(buildbarnService{})}
	s := rpcserver.NewServer(services, rpcserver.AllowAuthenticator)
	return accept(l, func(c net.Conn) error { return s.HandleConnection(c, c) })
}

func dialWillscott(network, addr string, w work) (binder, error) {
	c, err := willscott.DialTCP(network, addr, false)
	return func(args, res any) (func() error, error) {
		call := &struct {
			willscott.Header
			Args any
		}{willscott.Header{Rpcvers: 2, Prog: gen.BENCH_PROGRAM, Vers: gen.BENCH_VERSION, Proc: w.proc}, args}
		return func() error {
			r, err := c.Call(call)
			if err != nil {
				return err
			}
			return willscottxdr.Read(r, res)
		}, nil
	}, err
}

// net/rpc and grpc-go carry bodies from this project's specialized codec, so
// that only the transports differ. gob finds it through MarshalBinary.

var methods = map[uint32]string{gen.PING: "Ping", gen.ECHO: "Echo", gen.PUT: "Put", gen.GET: "Get"}

// A netRPCMethod is a service of net/rpc with the one method Call.
type netRPCMethod[A, R any] func(context.Context, *A) (*R, error)

func (m netRPCMethod[A, R]) Call(args *A, reply *R) error {
	res, err := m(context.Background(), args)
	if err == nil {
		*reply = *res
	}
	return err
}

func serveNetRPC(l net.Listener) error {
	s := netrpc.NewServer()
	for proc, service := range map[uint32]any{
		gen.PING: netRPCMethod[rpc.Void, rpc.Void](ping), gen.ECHO: netRPCMethod[gen.Ints, gen.Ints](echo),
		gen.PUT: netRPCMethod[gen.Blob, gen.Extent](put), gen.GET: netRPCMethod[gen.Extent, gen.Blob](get),
	} {
		if err := s.RegisterName(methods[proc], service); err != nil {
			return err
		}
	}
	return accept(l, func(c net.Conn) error {
		s.ServeConn(c)
		return nil
	})
}

func dialNetRPC(network, addr string, w work) (binder, error) {
	c, err := netrpc.Dial(network, addr)
	method := methods[w.proc] + ".Call"
	return func(args, res any) (func() error, error) {
		return func() error { return c.Call(method, args, res) }, nil
	}, err
}

// grpcCodec encodes into gRPC's pooled buffers.
type grpcCodec struct{}

func (grpcCodec) Name() string { return "xdr" }

func (grpcCodec) Marshal(v any) (mem.BufferSlice, error) {
	sized, ok := v.(interface{ XDRSize() int })
	if !ok || mem.IsBelowBufferPoolingThreshold(sized.XDRSize()) {
		b, err := xdr.Marshal(v)
		return mem.BufferSlice{mem.SliceBuffer(b)}, err
	}
	b := mem.DefaultBufferPool().Get(sized.XDRSize())
	_, err := xdr.Append((*b)[:0], v)
	return mem.BufferSlice{mem.NewBuffer(b, mem.DefaultBufferPool())}, err
}

func (grpcCodec) Unmarshal(data mem.BufferSlice, v any) error {
	b := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer b.Free()
	return xdr.Unmarshal(b.ReadOnlyData(), v)
}

func grpcMethod[A, R any](proc uint32, f func(context.Context, *A) (*R, error)) grpc.MethodDesc {
	return grpc.MethodDesc{
		MethodName: methods[proc],
		Handler: func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			args := new(A)
			if err := decode(args); err != nil {
				return nil, err
			}
			return f(ctx, args)
		},
	}
}

// grpcWindow is wide enough that flow control never waits, and being fixed it
// spares the pings that would estimate it.
const grpcWindow = 16 << 20

func serveGRPC(l net.Listener) error {
	s := grpc.NewServer(grpc.ForceServerCodecV2(grpcCodec{}), grpc.NumStreamWorkers(manyCallers),
		grpc.StaticStreamWindowSize(grpcWindow), grpc.StaticConnWindowSize(grpcWindow))
	s.RegisterService(&grpc.ServiceDesc{ServiceName: "Bench", Methods: []grpc.MethodDesc{
		grpcMethod(gen.PING, ping), grpcMethod(gen.ECHO, echo), grpcMethod(gen.PUT, put), grpcMethod(gen.GET, get),
	}}, nil)
	return s.Serve(l)
}

func dialGRPC(_, addr string, w work) (binder, error) {
	c, err := grpc.NewClient("passthrough:///"+addr, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(grpcCodec{})), grpc.WithDisableRetry(),
		grpc.WithStaticStreamWindowSize(grpcWindow), grpc.WithStaticConnWindowSize(grpcWindow))
	method := "/Bench/" + methods[w.proc]
	return func(args, res any) (func() error, error) {
		return func() error { return c.Invoke(context.Background(), method, args, res) }, nil
	}, err
}
