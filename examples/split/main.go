// Split is a shop that runs in one process, or in two:
//
//	split
//
//	split -serve localhost:7070 &
//	split -stock localhost:7070
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"

	"github.com/oncrpc/oncrpc/rpc"
)

func main() {
	listen := flag.String("serve", "", "only keep the stock, for shops that call this `address`")
	remote := flag.String("stock", "", "use the stock at this `address`")
	flag.Parse()
	ctx := context.Background()

	var stock Stock = newShelves()
	if *listen != "" {
		log.Fatal(serve(*listen, stock))
	}
	if *remote != "" {
		conn, err := rpc.Dial(ctx, "tcp", *remote)
		if err != nil {
			log.Fatal(err)
		}
		defer conn.Close()
		stock = NewStockClient(conn)
	}
	if err := trade(ctx, stock); err != nil {
		log.Fatal(err)
	}
}

func serve(address string, stock Stock) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Println("serving on", listener.Addr())
	var server rpc.Server
	RegisterStockServer(&server, stock)
	return server.Serve(listener)
}

// trade is the same wherever the stock is.
func trade(ctx context.Context, stock Stock) error {
	if err := stock.Add(ctx, Item{"bolt", 5}, Item{"nut", 9}); err != nil {
		return err
	}
	for {
		left, err := stock.Take(ctx, "bolt", 2)
		if errors.Is(err, ErrSoldOut) {
			fmt.Println("closing:", err)
			return nil
		} else if err != nil {
			return err
		}
		fmt.Println("sold 2 bolts, leaving", left)
	}
}
