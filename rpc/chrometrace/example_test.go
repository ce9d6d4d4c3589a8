package chrometrace_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/chrometrace"
)

var echo = &rpc.Proc[string, string]{Prog: 0x20000001, Vers: 1, Num: 1, Name: "ECHO"}

func Example() {
	var server rpc.Server
	echo.Handle(&server, func(_ context.Context, s *string) (*string, error) { return s, nil })
	near, far := net.Pipe()
	go func() { _ = server.ServeConn(far) }()
	client := rpc.NewClient(near)
	defer client.Close()

	file := new(bytes.Buffer)
	recorder := chrometrace.NewRecorder(file, chrometrace.Options{})
	server.Attach(recorder.Probe())
	client.Attach(recorder.Probe())
	fmt.Println(rpc.Value(echo.Call(context.Background(), client, new("hello"))))
	if err := recorder.Close(); err != nil {
		log.Fatal(err)
	}

	trace, err := chrometrace.Read(file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(chrometrace.Join(io.Discard, trace))
	// Output:
	// hello <nil>
	// 1 <nil>
}
