// Rmin takes rmin.x all the way: it serves the program on loopback, finds it
// through a portmapper of its own, and calls it over TCP and UDP with generic and
// specialized stubs at either end. It checks every answer and prints the times.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/oncrpc/oncrpc/examples/rmin/generic"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/rpc"
)

func main() {
	log.SetFlags(0)
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	numbers := make([]int32, 2000)
	for i := range numbers {
		numbers[i] = int32(rand.Uint32())
	}
	if err := marshaling(out, numbers); err != nil {
		return err
	}

	mapper, err := new(portmap.Server).Start(ctx, "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer mapper.Close()
	const row = "%-12v %-12v %-4v %10v %16v\n"
	fmt.Fprintf(out, "\nRound trips, through the portmapper at %v\n", mapper.Addr())
	fmt.Fprintf(out, row, "server", "client", "", "min", "echo 2,000 ints")
	for _, server := range modes {
		var s rpc.Server
		server.register(&s)
		registrar := portmap.Registrar{Portmapper: mapper.Addr().String()}
		service, err := registrar.Start(ctx, "127.0.0.1:0", &s)
		if err != nil {
			return err
		}
		for _, client := range modes {
			for _, network := range []string{"tcp", "udp"} {
				small, large, err := roundTrips(ctx, network, registrar.Portmapper, client, numbers)
				if err != nil {
					return fmt.Errorf("%s client, %s server, %s: %w", client.name, server.name, network, err)
				}
				fmt.Fprintf(out, row, server.name, client.name, network, small, large)
			}
		}
		if err := service.Close(); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintln(out, "\nAll answers were right. Times are medians, measured just now.")
	return err
}

// roundTrips dials the service by its program number and times both procedures.
func roundTrips(ctx context.Context, network, mapper string, client mode, numbers []int32) (small, large nanos, err error) {
	conn, err := portmap.Dial(ctx, network, mapper, generic.RMIN_PROG, generic.RMIN)
	if err != nil {
		return 0, 0, err
	}
	defer conn.Close()
	small, err = measure(func() error {
		a, b := int32(rand.Uint32()), int32(rand.Uint32())
		got, err := client.min(ctx, conn, a, b)
		if err == nil && got != min(a, b) {
			err = fmt.Errorf("the minimum of %d and %d came back as %d", a, b, got)
		}
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	large, err = measure(func() error {
		got, err := client.echo(ctx, conn, numbers)
		if err == nil && !slices.Equal(got, numbers) {
			err = fmt.Errorf("the echo of %d numbers came back changed", len(numbers))
		}
		return err
	})
	return small, large, err
}
