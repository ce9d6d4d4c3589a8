//go:build js

// Page is the half of the browser example that runs in the web page.
package main

import (
	"context"
	"fmt"
	"net"
	"syscall/js"
	"time"

	"github.com/coder/websocket"

	rmin "github.com/oncrpc/oncrpc/examples/rmin/specialized"
	"github.com/oncrpc/oncrpc/rpc"
)

func main() {
	text, err := ask()
	if err != nil {
		text = "failed: " + err.Error()
	}
	js.Global().Get("document").Call("getElementById", "answer").Set("textContent", text)
	fmt.Println(text)
}

func ask() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	conn, err := new(rpc.Dialer).DialFunc(ctx, func(ctx context.Context) (net.Conn, error) {
		socket, _, err := websocket.Dial(ctx, "ws://"+js.Global().Get("location").Get("host").String()+"/rpc", nil)
		if err != nil {
			return nil, err
		}
		return websocket.NetConn(context.Background(), socket, websocket.MessageBinary), nil
	})
	if err != nil {
		return "", err
	}
	defer conn.Close()
	smaller, err := rmin.NewRminClient(conn).Min(ctx, &rmin.Pair{A: 42, B: 17})
	return fmt.Sprintf("the server says that min(42, 17) is %d", smaller), err
}
