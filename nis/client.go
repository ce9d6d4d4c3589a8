// Package nis is a client for the Network Information Service, also known as
// YP, which shares tables such as passwd and hosts among Unix machines.
//
// A domain holds maps, and a map holds entries of a key and a value. Both are
// strings of any bytes. A [Client] reads the maps of one domain from the servers
// that it is given, or from the one that this machine's ypbind has chosen, and
// moves to another server when one fails.
//
// NIS has no authentication and no encryption. Package yp has the wire types.
package nis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
)

const defaultTimeout = 10 * time.Second

// A Dialer holds the options of a [Client]. The zero value works.
type Dialer struct {
	// Timeout is how long a server may stay silent before the client tries again,
	// with another one if it can. The default is 10 seconds.
	Timeout time.Duration
	// UDP makes lookups over UDP, which saves the server a connection. Replies
	// too large for that, and [Client.All], still use TCP.
	UDP bool
	// Nicknames translates the names of maps. If it is nil, [Nicknames] gives the
	// table. An empty table turns translation off.
	Nicknames map[string]string
	// KeepNUL is for maps of binary data. Many maps store C strings with their
	// final NUL, so by default a key that is not found is tried again with one
	// added, and one is trimmed from each key and value that is returned.
	KeepNUL bool
	// RPC configures the connections to servers. Without its ReservedPort, such a
	// port is used only for maps that seem to be hidden from others.
	RPC rpc.Dialer
}

// A Client reads the maps of one domain. It is safe for concurrent use.
type Client struct {
	options Dialer
	domain  string
	sources []source

	life context.Context // ends with Close
	stop context.CancelFunc

	rebinding chan struct{}         // a lock that can be awaited with a context
	noServer  atomic.Pointer[error] // from the latest search that tried every source

	mu        sync.Mutex
	bound     *binding // nil after a failure
	address   string   // of the latest binding
	preferred int      // the source to try first
}

// Dial connects with the default options. See [Dialer.Dial].
func Dial(ctx context.Context, domain string, servers ...string) (*Client, error) {
	return new(Dialer).Dial(ctx, domain, servers...)
}

// Dial binds to a server that holds the domain. An empty domain stands for
// [DefaultDomain]. ctx bounds only this first binding.
//
// A server is a host, whose rpcbind is asked for the port, or the HOST:PORT of
// the NIS server itself. Earlier servers are preferred, but a slow one does not
// hold up the others. With no servers, the choice is that of this machine's
// ypbind.
func (d *Dialer) Dial(ctx context.Context, domain string, servers ...string) (_ *Client, err error) {
	if domain == "" {
		if domain, err = DefaultDomain(); err != nil {
			return nil, err
		}
	}
	c := &Client{options: *d, domain: domain, rebinding: make(chan struct{}, 1)}
	c.options.Timeout = cmp.Or(max(d.Timeout, 0), defaultTimeout)
	c.options.RPC.MaxRecord = cmp.Or(d.RPC.MaxRecord, maxRecord)
	if c.options.Nicknames = maps.Clone(d.Nicknames); d.Nicknames == nil {
		if c.options.Nicknames, err = Nicknames(); err != nil {
			return nil, err
		}
	}
	for _, server := range servers {
		if server == "" {
			return nil, errors.New("nis: a server's name is empty")
		}
		c.sources = append(c.sources, named(server))
	}
	if len(servers) == 0 {
		c.sources = []source{readBindingFile, askYPBind}
	}
	c.life, c.stop = context.WithCancel(context.Background())
	b, err := c.acquire(ctx)
	if err != nil {
		c.stop()
		return nil, fmt.Errorf("nis: %w", err)
	}
	b.users.Done()
	return c, nil
}

// Domain returns the name of the client's domain.
func (c *Client) Domain() string { return c.domain }

// Server returns the server that the client was last bound to.
func (c *Client) Server() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.address
}

// Close closes the connections. Calls in progress and later ones fail with an
// error that wraps rpc.ErrClosed.
func (c *Client) Close() error {
	c.stop()
	return nil
}

// fullName translates a map's nickname.
func (c *Client) fullName(name string) string { return cmp.Or(c.options.Nicknames[name], name) }
