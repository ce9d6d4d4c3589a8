package rpc_test

import (
	"context"
	"fmt"
	"net"
	"strings"

	"github.com/oncrpc/oncrpc/rpc"
)

func upperPair() (*rpc.Server, *rpc.Client) {
	server := new(rpc.Server)
	upper.Handle(server, func(_ context.Context, s *string) (*string, error) {
		return new(strings.ToUpper(*s)), nil
	})
	near, far := net.Pipe()
	go func() { _ = server.ServeConn(far) }()
	return server, rpc.NewClient(near)
}

func ExampleProbe() {
	server, client := upperPair()
	defer client.Close()

	detach := server.Attach(rpc.Probe{
		Procs: []rpc.Selector{upper},
		End: func(_ context.Context, e *rpc.Event) {
			fmt.Println(e.Name, e.RemoteAddr(), e.Status, e.CallSize, e.ReplySize)
		},
	})
	defer detach()

	fmt.Println(rpc.Value(upper.Call(context.Background(), client, new("hello"))))
	// Output:
	// UPPER pipe SUCCESS 52 36
	// HELLO <nil>
}

func ExampleProbe_hold() {
	ctx := context.Background()
	server, client := upperPair()
	defer client.Close()

	held := make(chan rpc.HeldCall)
	detach := server.Attach(rpc.Probe{
		Procs:    []rpc.Selector{upper},
		Payloads: true,
		When: func(e *rpc.Event) bool {
			s, ok := e.Args.(*string)
			return ok && *s == "stop"
		},
		Hold: held,
	})
	defer detach()

	stopped := upper.Start(ctx, client, new("stop"))
	call := <-held
	fmt.Println("holding", *call.Args.(*string))
	fmt.Println(rpc.Value(upper.Call(ctx, client, new("go on"))))
	call.Release()
	fmt.Println(rpc.Value(stopped.Wait()))
	// Output:
	// holding stop
	// GO ON <nil>
	// STOP <nil>
}
