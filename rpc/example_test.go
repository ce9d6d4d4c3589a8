package rpc_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/oncrpc/oncrpc/rpc"
)

func Example() {
	// rpcgen writes descriptors like this one.
	reverse := &rpc.Proc[rpc.Raw, rpc.Raw]{Prog: 0x20000001, Vers: 1, Num: 1, Name: "ECHO"}
	var server rpc.Server
	reverse.Handle(&server, func(_ context.Context, r *rpc.Raw) (*rpc.Raw, error) { return r, nil })
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go server.Serve(l) //nolint:errcheck // ends with Close
	defer server.Close()

	ctx := context.Background()
	client, err := rpc.Dial(ctx, "tcp", l.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	fmt.Println(rpc.Value(reverse.Call(ctx, client, &rpc.Raw{1, 2, 3, 4})))
	// Output: [1 2 3 4] <nil>
}
