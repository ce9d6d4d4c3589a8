package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/netip"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
)

// A Request describes the call that a handler is serving.
type Request struct {
	XID, Prog, Vers, Num uint32
	// Cred is the caller's credential. Its Sys method decodes AUTH_SYS.
	Cred OpaqueAuth
	// Principal is the caller's identity, if an [Authenticator] has proved one.
	Principal string

	conn    *conn
	handler *handler
	from    route
}

type requestKey struct{}

// RequestFrom returns the request that a handler's context belongs to, or nil
// for any other context.
func RequestFrom(ctx context.Context) *Request {
	r, _ := ctx.Value(requestKey{}).(*Request)
	return r
}

// newRequest allocates a request and its arguments as one object, with room for
// a credential if there is one.
func newRequest[A any](credential bool) (*Request, any) {
	type plain struct {
		args A
		Request
	}
	if !credential {
		r := new(plain)
		return &r.Request, &r.args
	}
	r := new(struct {
		plain
		cred [header.MaxAuth]byte
	})
	r.Cred.Body = r.cred[:0]
	return &r.Request, &r.args
}

func (r *Request) describe(c *conn, call *header.Call, from *route) {
	r.XID, r.Prog, r.Vers, r.Num = call.XID, call.Prog, call.Vers, call.Proc
	r.Cred = OpaqueAuth{Flavor(call.Cred.Flavor), append(r.Cred.Body, call.Cred.Body...)}
	r.conn, r.from = c, *from
}

// RemoteAddr returns the caller's address. Over UDP it can be forged.
func (r *Request) RemoteAddr() net.Addr {
	if r.conn.nc != nil {
		return r.conn.nc.RemoteAddr()
	}
	return r.from.peerAddr()
}

// LocalAddr returns the address that was called. Its Network method names the
// transport. For a UDP socket on all addresses, only Linux tells which one it was.
func (r *Request) LocalAddr() net.Addr {
	addr := r.conn.socket.LocalAddr()
	if r.from.local == [16]byte{} {
		return addr
	}
	return net.UDPAddrFromAddrPort(netip.AddrPortFrom(netip.AddrFrom16(r.from.local).Unmap(), addrPort(addr).Port()))
}

// Conn returns the stream that the call came on, or nil for a datagram. It is
// for asking about the peer, as of a *net.UnixConn, and for closing.
// It must not be read or written.
func (r *Request) Conn() net.Conn {
	if r.conn.datagrams {
		return nil
	}
	return r.conn.nc
}

// TLS describes the connection that the call came on, or is nil if the call came
// in the clear. The client's certificate, if it gave one, is the first of the
// PeerCertificates. The result must not be changed.
func (r *Request) TLS() *tls.ConnectionState { return tlsState(r.conn.nc) }

// Callback returns a Caller that calls the peer on the stream that the request
// came on, where [Dialer.Callbacks] answers. It works for as long as the
// connection lasts. Datagrams have no connection, and there its calls fail.
func (r *Request) Callback() Caller {
	c := r.conn
	if c.datagrams {
		return CallerFunc(func(_ context.Context, call Call) error {
			return call.failed(errors.New("a callback needs a stream connection"))
		})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.calls.client == nil {
		c.calls.client = newClient(Dialer{MaxRecord: c.server.maxRecord, XDR: c.server.XDR})
		c.calls.client.conn.Store(c)
		c.calls.client.probes = &c.server.probes
	}
	return (*bareClient)(c.calls.client)
}

// A requestContext is a Request as its handler's context.
type requestContext Request

func (r *requestContext) parent() context.Context {
	if r.conn.server.CacheStreams && r.conn.stream != nil && r.conn.stream.accepted {
		return r.conn.server.ctx
	}
	return r.conn.ctx
}

func (r *requestContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (r *requestContext) Done() <-chan struct{}       { return r.parent().Done() }
func (r *requestContext) Err() error                  { return r.parent().Err() }

func (r *requestContext) Value(key any) any {
	if key == (requestKey{}) {
		return (*Request)(r)
	}
	return r.parent().Value(key)
}
