package otelrpc_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"strings"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/otelrpc"
)

var upper = &rpc.Proc[string, string]{Prog: 0x20000001, Vers: 1, Num: 1, Name: "UPPER"}

func Example() {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))

	var server rpc.Server
	upper.Handle(&server, func(_ context.Context, s *string) (*string, error) {
		return new(strings.ToUpper(*s)), nil
	})
	near, far := net.Pipe()
	go func() { _ = server.ServeConn(far) }()
	client := rpc.NewClient(near)
	defer client.Close()

	probe, err := otelrpc.NewProbe(otelrpc.Options{
		TracerProvider: provider,
		Programs:       map[uint32]string{0x20000001: "text"},
	})
	if err != nil {
		log.Fatal(err)
	}
	server.Attach(probe)
	client.Attach(probe)

	fmt.Println(rpc.Value(upper.Call(context.Background(), client, new("hello"))))
	for _, span := range spans.Ended() {
		fmt.Println(span.SpanKind(), span.Name())
	}
	// Output:
	// HELLO <nil>
	// server text/UPPER
	// client text/UPPER
}
