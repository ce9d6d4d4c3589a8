package rpc_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"strings"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
)

// rpcgen writes descriptors like these.
var (
	upper  = &rpc.Proc[string, string]{Prog: 0x20000001, Vers: 1, Num: 1, Name: "UPPER"}
	whoami = &rpc.Proc[rpc.Void, uint32]{Prog: 0x20000001, Vers: 1, Num: 2, Name: "WHOAMI"}
	count  = &rpc.Proc[int32, rpc.Void]{Prog: 0x20000001, Vers: 1, Num: 3, Name: "COUNT"}
	report = &rpc.Proc[int32, rpc.Void]{Prog: 0x40000001, Vers: 1, Num: 1, Name: "REPORT"}
)

func Example() {
	var server rpc.Server
	upper.Handle(&server, func(_ context.Context, s *string) (*string, error) {
		return new(strings.ToUpper(*s)), nil
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		if err := server.Serve(l); err != rpc.ErrServerClosed {
			log.Fatal(err)
		}
	}()
	defer server.Close()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client, err := rpc.Dial(ctx, "tcp", l.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	fmt.Println(rpc.Value(upper.Call(ctx, client, new("hello"))))
	// Output: HELLO <nil>
}

// connect joins a client to a server within the process.
func connect(dialer *rpc.Dialer, server *rpc.Server) *rpc.Client {
	near, far := net.Pipe()
	go func() {
		if err := server.ServeConn(far); err != nil {
			log.Print(err)
		}
	}()
	return dialer.NewClient(near)
}

func ExampleWithAuth() {
	var server rpc.Server
	whoami.Handle(&server, func(ctx context.Context, _ *rpc.Void) (*uint32, error) {
		cred, ok := rpc.RequestFrom(ctx).Cred.Sys()
		if !ok {
			return nil, rpc.AuthTooWeak
		}
		return &cred.UID, nil
	})
	ctx, client := context.Background(), connect(new(rpc.Dialer), &server)
	defer client.Close()

	_, err := whoami.Call(ctx, client, nil)
	fmt.Println(errors.Is(err, rpc.AuthTooWeak))

	auth, err := rpc.SysCred{Machine: "desk", UID: 1000, GID: 100}.Auth()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(rpc.Value(whoami.Call(ctx, rpc.WithAuth(client, auth), nil)))
	// Output:
	// true
	// 1000 <nil>
}

func ExampleInterceptor() {
	logCalls := func(ctx context.Context, call rpc.Call, next rpc.Caller) error {
		err := next.Invoke(ctx, call)
		fmt.Println(call.Name, errors.Is(err, rpc.ErrProgUnavail))
		return err
	}
	dialer := &rpc.Dialer{Interceptors: []rpc.Interceptor{logCalls}}
	client := connect(dialer, new(rpc.Server))
	defer client.Close()

	_, err := upper.Call(context.Background(), client, new("hello"))
	fmt.Println(err)
	// Output:
	// UPPER true
	// rpc: UPPER: the server does not have the program (PROG_UNAVAIL)
}

func ExampleProc_Start() {
	var server rpc.Server
	upper.Handle(&server, func(_ context.Context, s *string) (*string, error) {
		return new(strings.ToUpper(*s)), nil
	})
	ctx, client := context.Background(), connect(new(rpc.Dialer), &server)
	defer client.Close()

	a, b := upper.Start(ctx, client, new("one")), upper.Start(ctx, client, new("two"))
	fmt.Println(rpc.Value(a.Wait()))
	fmt.Println(rpc.Value(b.Wait()))
	// Output:
	// ONE <nil>
	// TWO <nil>
}

func ExampleRequest_Callback() {
	var server, callbacks rpc.Server
	count.Handle(&server, func(ctx context.Context, n *int32) (*rpc.Void, error) {
		back := rpc.RequestFrom(ctx).Callback()
		for i := range *n {
			if _, err := report.Call(ctx, back, &i); err != nil {
				return nil, err
			}
		}
		return nil, nil
	})
	report.Handle(&callbacks, func(_ context.Context, i *int32) (*rpc.Void, error) {
		fmt.Println("at", *i)
		return nil, nil
	})
	dialer := &rpc.Dialer{Callbacks: &callbacks}
	client := connect(dialer, &server)
	defer client.Close()

	if _, err := count.Call(context.Background(), client, new(int32(2))); err != nil {
		log.Fatal(err)
	}
	// Output:
	// at 0
	// at 1
}

func ExamplePool() {
	var server rpc.Server
	defer server.Close()
	upper.Handle(&server, func(_ context.Context, s *string) (*string, error) {
		return new(strings.ToUpper(*s)), nil
	})
	var addrs []string
	for range 2 {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			log.Fatal(err)
		}
		go server.Serve(l) //nolint:errcheck // ends with the server
		addrs = append(addrs, l.Addr().String())
	}
	ctx := context.Background()

	pool, err := rpc.DialPool(ctx, "tcp", addrs...)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	left := upper.Start(ctx, rpc.Idempotent(pool), new("left"))
	right := upper.Start(ctx, rpc.Idempotent(pool), new("right"))
	fmt.Println(rpc.Value(left.Wait()))
	fmt.Println(rpc.Value(right.Wait()))
	// Output:
	// LEFT <nil>
	// RIGHT <nil>
}
