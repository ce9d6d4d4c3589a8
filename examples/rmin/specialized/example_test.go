package specialized_test

import (
	"context"
	"fmt"
	"log"
	"net"

	. "github.com/oncrpc/oncrpc/examples/rmin/specialized" //nolint:staticcheck // as in the user's own package
	"github.com/oncrpc/oncrpc/rpc"
)

type service struct{ UnimplementedRminServer }

func (service) Min(_ context.Context, p *Pair) (int32, error) { return min(p.A, p.B), nil }

func Example() {
	ctx := context.Background()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	var server rpc.Server
	RegisterRminServer(&server, service{})
	go server.Serve(listener) //nolint:errcheck // ends with the server

	conn, err := rpc.Dial(ctx, "tcp", listener.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(NewRminClient(conn).Min(ctx, &Pair{A: 7, B: 3}))

	conn.Close()
	server.Close()
	// Output: 3 <nil>
}
