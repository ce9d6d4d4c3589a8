package portmap_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/rpc"
)

var upper = &rpc.Proc[string, string]{Prog: 0x20000001, Vers: 1, Num: 1}

func toUpper(_ context.Context, s *string) (*string, error) { return new(strings.ToUpper(*s)), nil }

// A portmapper, a service and a client in one process, without root.
func Example() {
	ctx := context.Background()
	mapper, err := new(portmap.Server).Start(ctx, "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	defer mapper.Close()

	var server rpc.Server
	upper.Handle(&server, toUpper)
	registrar := portmap.Registrar{Portmapper: mapper.Addr().String()}
	service, err := registrar.Start(ctx, "127.0.0.1:0", &server)
	if err != nil {
		log.Fatal(err)
	}
	defer service.Close()

	client, err := portmap.Dial(ctx, "udp", mapper.Addr().String(), upper.Prog, upper.Vers)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	fmt.Println(rpc.Value(upper.Call(ctx, client, new("hello"))))
	// Output: HELLO <nil>
}

func ExampleDial() {
	ctx := context.Background()
	client, err := portmap.Dial(ctx, "tcp", "fileserver", upper.Prog, upper.Vers)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
}

func ExampleServe() {
	var server rpc.Server
	upper.Handle(&server, toUpper)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := portmap.Serve(ctx, ":0", &server); err != nil {
		log.Fatal(err)
	}
}

func ExampleRegistrar_Register() {
	ctx := context.Background()
	var server rpc.Server
	upper.Handle(&server, toUpper)
	listener, err := net.Listen("tcp", ":4045")
	if err != nil {
		log.Fatal(err)
	}
	mappings := portmap.Mappings(server.Programs(), listener)
	registration, err := new(portmap.Registrar).Register(ctx, mappings...)
	if err != nil {
		log.Fatal(err)
	}
	defer registration.Close()
	log.Print(server.Serve(listener))
}

func ExampleBroadcast() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	subnet := netip.MustParseAddrPort("192.0.2.255:111")
	for answer, err := range portmap.Broadcast(ctx, upper, new("hello"), subnet) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(answer.From, *answer.Result)
	}
}
