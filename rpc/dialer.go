package rpc

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/oncrpc/oncrpc/xdr"
)

const (
	defaultMaxRecord  = 16 << 20
	defaultMaxQueued  = 1 << 20
	defaultRetransmit = 1100 * time.Millisecond
	defaultRetryFor   = time.Minute
	maxRetransmit     = time.Minute
)

// A Dialer holds the options of a [Client]. The zero value works.
type Dialer struct {
	// Auth gives the credentials for calls that have none of their own. The
	// default is AUTH_NONE.
	Auth Auth
	// TLS, if set, protects every connection as RFC 9289 describes, or fails its
	// calls. The handshake comes with the first call, since the request for it names
	// a program. TLS needs a stream. Dial and DialPool fill in the ServerName, and
	// DialFunc and NewClient need it set.
	TLS *tls.Config
	// Interceptors run around every call, the first one outermost.
	Interceptors []Interceptor
	// Probes are attached to the client for its whole life. They reach a client
	// that another package makes, as nfs and nis do.
	Probes []Probe
	// Callbacks serves the calls that the server makes on this client's
	// connection. Without it they are refused with [ErrProgUnavail].
	Callbacks *Server
	// OnProgress, if set, is called whenever the client's stream has moved bytes,
	// so that a timeout can tell a slow link from a dead one. It is called
	// concurrently and must not block.
	OnProgress func()

	// ReservedPort calls from a port below 1024, which some servers demand and
	// most systems allow only to privileged processes.
	ReservedPort bool
	// SamePort redials from the previous source port if it can, so that the
	// server's duplicate-request cache recognizes a repeated call.
	SamePort bool
	// AnySource accepts UDP replies from any address, for a server that does not
	// answer from the one that was called. A closed port then goes unnoticed
	// until the call times out.
	AnySource bool

	// Retransmit is the wait before a UDP call is first sent again. It doubles
	// each time, up to a minute. The default is 1.1 seconds.
	Retransmit time.Duration
	// RetryFor is how long a UDP call is retransmitted, and how long an idempotent
	// call keeps redialing, unless its context ends first. The default is a minute.
	RetryFor time.Duration
	// MaxRecord is the size of the largest call or reply. The default is 16 MiB.
	MaxRecord int
	// MaxQueued is how many bytes may wait for a server that is not reading
	// before further calls block. The default is 1 MiB.
	MaxQueued int
	// XDR sets the limits and strictness of the codec. Alias is ignored.
	XDR xdr.Options
}

// orDefault returns v if it is positive.
func orDefault[T int | time.Duration](v, otherwise T) T {
	if v > 0 {
		return v
	}
	return otherwise
}

// Dial connects to a server with the default options. The network is "tcp",
// "udp", "unix" or a variant of them, as for [net.Dial].
func Dial(ctx context.Context, network, addr string) (*Client, error) {
	return new(Dialer).Dial(ctx, network, addr)
}

// NewClient returns a client with the default options that owns conn.
func NewClient(conn net.Conn) *Client { return new(Dialer).NewClient(conn) }

// Dial connects to a server. ctx bounds only this first connection.
func (d *Dialer) Dial(ctx context.Context, network, addr string) (*Client, error) {
	connect := d.Connector()
	return d.forAddress(network, addr).DialFunc(ctx, func(ctx context.Context) (net.Conn, error) { return connect(ctx, network, addr) })
}

// DialFunc returns a client that gets its connections from dial: one now, one
// after each loss, and one for each [Proc.Stream].
func (d *Dialer) DialFunc(ctx context.Context, dial func(context.Context) (net.Conn, error)) (*Client, error) {
	nc, err := dial(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.checkTLS(nc); err != nil {
		nc.Close()
		return nil, fmt.Errorf("rpc: %w", err)
	}
	c := d.NewClient(nc)
	c.dial = dial
	return c, nil
}

// NewClient returns a client that owns conn and cannot redial. conn carries
// datagrams if it is a UDP or "unixgram" socket or comes from [PacketConn], and
// is a stream otherwise.
func (d *Dialer) NewClient(conn net.Conn) *Client {
	c := newClient(*d)
	for _, p := range d.Probes {
		c.Attach(p)
	}
	if d.TLS != nil {
		c.holdForTLS(conn)
	} else {
		c.adopt(conn)
	}
	return c
}
