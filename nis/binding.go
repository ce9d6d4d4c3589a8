package nis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/rpc"
)

// A route is a way to reach a server.
type route struct {
	udp      bool
	reserved bool // from a source port below 1024
}

// A binding holds the connections to one server, each made when first needed.
type binding struct {
	address string
	source  int
	options *Dialer
	users   sync.WaitGroup

	life  context.Context
	close context.CancelFunc

	// reserved is set once a reserved port has made a difference. Until then none
	// is used: there are few, and NFS needs them too.
	reserved atomic.Bool

	mu      sync.Mutex
	clients map[route]*rpc.Client
}

func newBinding(life context.Context, address string, source int, options *Dialer) *binding {
	b := &binding{address: address, source: source, options: options, clients: map[route]*rpc.Client{}}
	b.reserved.Store(options.RPC.ReservedPort)
	b.life, b.close = context.WithCancel(life)
	return b
}

// verify checks that the server holds the domain. It does not use DOMAIN_NONACK,
// whose refusal is silence.
func (b *binding) verify(ctx context.Context, domain string) error {
	client, err := b.client(ctx, route{b.options.UDP, b.reserved.Load()})
	if err != nil {
		return err
	}
	served, err := yp.NewYpversClient(client).Domain(ctx, yp.DomainName(domain))
	if err == nil && !served {
		err = ErrNoDomain
	}
	return err
}

// request runs f with a client of the server. It runs it again over TCP if the
// reply does not fit a datagram, and from a reserved port if the map may be
// hidden from other ports.
func (b *binding) request(ctx context.Context, udp bool, f func(*rpc.Client) error) error {
	over := func(r route) error {
		client, err := b.client(ctx, r)
		if err != nil {
			return err
		}
		return f(client)
	}
	by := func(reserved bool) error {
		err := over(route{udp, reserved})
		if udp && (errors.Is(err, rpc.ErrSystem) || errors.Is(err, rpc.ErrTooLarge)) {
			err = over(route{false, reserved})
		}
		return err
	}
	reserved := b.reserved.Load()
	err := by(reserved)
	if reserved || !mayBeHidden(err) {
		return err
	}
	again := by(true)
	if errors.Is(again, os.ErrPermission) {
		return fmt.Errorf("%w (maps such as shadow.byname need a reserved port, which only root can use)", err)
	}
	if !mayBeHidden(again) && !blamesServer(again) {
		b.reserved.Store(true)
	}
	return again
}

// mayBeHidden reports whether err is what servers answer when they refuse a port.
func mayBeHidden(err error) bool { return err == ErrNoMap || err == Status(yp.YP_YPERR) }

func (b *binding) client(ctx context.Context, r route) (*rpc.Client, error) {
	b.mu.Lock()
	client := b.clients[r]
	b.mu.Unlock()
	if client != nil {
		return client, nil
	}
	client, err := b.dial(ctx, r)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if first := b.clients[r]; first != nil {
		client.Close()
		return first, nil
	}
	b.clients[r] = client
	context.AfterFunc(b.life, func() { client.Close() })
	return client, nil
}

func (b *binding) dial(ctx context.Context, r route) (*rpc.Client, error) {
	d, network := b.options.RPC, "tcp"
	if d.ReservedPort = r.reserved; r.udp {
		network = "udp"
	}
	if _, _, err := net.SplitHostPort(b.address); err == nil {
		return d.Dial(ctx, network, b.address)
	}
	return portmap.DialWith(ctx, &d, network, strings.Trim(b.address, "[]"), yp.YPPROG, yp.YPVERS)
}

// maxRecord fits an entry of the largest key and value, with names and headers.
const maxRecord = 2*yp.YPLONGRECORD + 4096
