package rpc

import (
	"context"
	"net"
	"testing"
)

// A server keeps state for a connection under its Conn, until a handler's context ends.
func TestStateForConnection(t *testing.T) {
	for _, secure := range []bool{false, true} {
		s, d := new(Server), Dialer{}
		if secure {
			s, d = tlsServer(), tlsDialer()
		}
		type seen struct {
			ctx  context.Context
			conn net.Conn
		}
		calls := make(chan seen, 1)
		custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
			calls <- seen{ctx, RequestFrom(ctx).Conn()}
			return nil, nil
		})
		call := func(c *Client) seen {
			must(custom.Call(testContext(t), c, nil))
			return <-calls
		}
		addr := serve(t, s, "tcp")
		leaving, staying := dial(t, d, "tcp", addr), dial(t, d, "tcp", addr)
		first, second, other := call(leaving), call(leaving), call(staying)
		if first.conn != second.conn || first.conn == other.conn || first.ctx.Err() != nil {
			t.Errorf("connections %v, %v and %v; context %v", first.conn, second.conn, other.conn, first.ctx.Err())
		}
		released := make(chan struct{})
		context.AfterFunc(first.ctx, func() { close(released) })
		leaving.Close()
		eventually(t, "the state is released", func() bool { return isClosed(released) })
		checkError(t, other.ctx.Err(), nil)
	}
}
