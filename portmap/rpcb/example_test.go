package rpcb_test

import (
	"context"
	"fmt"
	"log"

	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

func Example() {
	ctx := context.Background()
	mapper, err := new(portmap.Server).Start(ctx, "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer mapper.Close()

	conn, err := rpc.Dial(ctx, "tcp", mapper.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	list, err := rpcb.NewRpcbvers4Client(conn).Getaddrlist(ctx, &rpcb.Rpcb{Prog: rpcb.RPCBPROG, Vers: 4})
	if err != nil {
		log.Fatal(err)
	}
	for _, entry := range *list {
		fmt.Println(entry.Protofmly, entry.Proto)
	}
	// Output:
	// inet tcp
	// inet udp
}
