// Split is a shop that runs in one process, or in two:
//
//	split
//
//	split -serve localhost:7070 &
//	split -stock localhost:7070
//
// With -trace, each process writes its calls to a file for "oncrpc trace".
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"os"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/chrometrace"
)

func main() {
	listen := flag.String("serve", "", "only keep the stock, for shops that call this `address`")
	remote := flag.String("stock", "", "use the stock at this `address`")
	trace := flag.String("trace", "", "write a timeline of the calls to this `file`")
	flag.Parse()
	ctx := context.Background()

	var stock Stock = newShelves()
	if *listen != "" {
		log.Fatal(serve(*listen, *trace, stock))
	}
	if *remote != "" {
		conn, err := rpc.Dial(ctx, "tcp", *remote)
		if err != nil {
			log.Fatal(err)
		}
		defer conn.Close()
		stock = NewStockClient(conn)
		defer record(*trace, "shop", conn.Attach)()
	}
	if err := trade(ctx, stock); err != nil {
		log.Fatal(err)
	}
}

func serve(address, trace string, stock Stock) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Println("serving on", listener.Addr())
	var server rpc.Server
	RegisterStockServer(&server, stock)
	defer record(trace, "stock", server.Attach)()
	return server.Serve(listener)
}

// record writes the calls of a client or server to the named file, if there is one.
func record(name, process string, attach func(rpc.Probe) func()) (stop func()) {
	if name == "" {
		return func() {}
	}
	file, err := os.Create(name)
	if err != nil {
		log.Fatal(err)
	}
	recorder := chrometrace.NewRecorder(file, chrometrace.Options{Process: process})
	detach := attach(recorder.Probe())
	return func() {
		detach()
		if err := errors.Join(recorder.Close(), file.Close()); err != nil {
			log.Fatal(err)
		}
	}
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
