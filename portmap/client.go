package portmap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/oncrpc/oncrpc/internal/rpctls"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

// ErrNotRegistered means that the portmapper answered, and does not know the
// program and version on the transport asked for.
var ErrNotRegistered = errors.New("not registered")

// AnyVersion in place of a version finds some version of the program.
const AnyVersion = 0

const (
	queryTimeout = time.Minute
	probeTimeout = 3 * time.Second
)

// Dial asks the portmapper on host where a version of a program is served, and
// connects to it. The network is "tcp" or "udp", with a 4 or a 6 to use only that
// IP version. The client asks again whenever it redials, so it follows a server
// that comes back on another port. ctx bounds only the first connection.
func Dial(ctx context.Context, network, host string, prog, vers uint32) (*rpc.Client, error) {
	return DialWith(ctx, new(rpc.Dialer), network, host, prog, vers)
}

// DialWith is like [Dial] with the options of d. The portmapper itself is asked
// without d's credentials, interceptors, reserved port and TLS.
func DialWith(ctx context.Context, d *rpc.Dialer, network, host string, prog, vers uint32) (*rpc.Client, error) {
	q := query{network, host, prog, vers, rpc.Dialer{AnySource: d.AnySource, Retransmit: d.Retransmit, RetryFor: d.RetryFor}}
	options := *d
	options.TLS = rpctls.ForHost(d.TLS, host)
	connect := d.Connector()
	return options.DialFunc(ctx, func(ctx context.Context) (net.Conn, error) {
		nc, err := onAnyAddress(ctx, network, host, func(ctx context.Context, mapper netip.AddrPort) (net.Conn, error) {
			addr, err := q.ask(ctx, mapper)
			if err != nil {
				return nil, err
			}
			return connect(ctx, network, addr.String())
		})
		return nc, q.failed(err)
	})
}

// Lookup returns the address that [Dial] would connect to.
//
// That is the address at which the portmapper was reached, with the port that it
// names, as a machine behind NAT does not know its outer address. Another address
// that it names is taken only if the program answers there and not at the first.
func Lookup(ctx context.Context, network, host string, prog, vers uint32) (netip.AddrPort, error) {
	q := query{network: network, host: host, prog: prog, vers: vers}
	addr, err := onAnyAddress(ctx, network, host, q.ask)
	return addr, q.failed(err)
}

// List returns the table of the portmapper on host, for all transports. Ask over
// "tcp", as portmappers often keep their table from remote callers on UDP.
func List(ctx context.Context, network, host string) ([]Mapping, error) {
	table, err := onAnyAddress(ctx, network, host, func(ctx context.Context, mapper netip.AddrPort) ([]Mapping, error) {
		c, err := rpc.Dial(ctx, network, mapper.String())
		if err != nil {
			return nil, err
		}
		defer c.Close()
		table, _, err := dump(ctx, c)
		if errors.Is(err, rpc.AuthTooWeak) && strings.HasPrefix(network, "udp") {
			err = fmt.Errorf("refused over UDP, so try TCP: %w", err)
		}
		return table, err
	})
	if err != nil {
		return nil, fmt.Errorf("portmap: listing %s: %w", cmp.Or(host, "localhost"), err)
	}
	return table, nil
}

// A query is the search for one service.
type query struct {
	network, host string
	prog, vers    uint32
	dialer        rpc.Dialer
}

func (q *query) failed(err error) error {
	if err == nil {
		return nil
	}
	what := fmt.Sprint("program ", q.prog)
	if q.vers != AnyVersion {
		what += fmt.Sprint(" version ", q.vers)
	}
	return fmt.Errorf("portmap: %s on %s (%s): %w", what, cmp.Or(q.host, "localhost"), q.network, err)
}

// ask finds the service through the portmapper at one address.
func (q *query) ask(ctx context.Context, mapper netip.AddrPort) (netip.AddrPort, error) {
	c, err := q.dialer.Dial(ctx, q.network, mapper.String())
	if err != nil {
		return netip.AddrPort{}, err
	}
	defer c.Close()
	named, err := getAddr(ctx, c, c.RemoteAddr(), q.prog, q.vers)
	if err != nil {
		return netip.AddrPort{}, err
	}
	dialed := netip.AddrPortFrom(mapper.Addr(), named.Port())
	// A remote portmapper must not steer calls to this machine's loopback or link.
	ip := named.Addr()
	plausible := ip.IsGlobalUnicast() || ip.IsLoopback() && mapper.Addr().IsLoopback()
	if !plausible || ip == mapper.Addr() || ip.Is4() != mapper.Addr().Is4() {
		return dialed, nil
	}
	if answering, err := firstOf(ctx, []netip.AddrPort{dialed, named}, q.probe); err == nil {
		return answering, nil
	}
	return dialed, ctx.Err()
}

// probe returns addr if the program is there.
func (q *query) probe(ctx context.Context, addr netip.AddrPort) (netip.AddrPort, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	c, err := q.dialer.Dial(ctx, q.network, addr.String())
	if err != nil {
		return addr, err
	}
	defer c.Close()
	null := rpc.Proc[rpc.Void, rpc.Void]{Prog: q.prog, Vers: q.vers}
	if _, err = null.Call(ctx, c, nil); refused(err) && !errors.Is(err, rpc.ErrProgUnavail) {
		err = nil
	}
	return addr, err
}

// onAnyAddress runs f on the addresses of a portmapper until it succeeds. A name
// may have several, and a service may be registered for only one IP version.
func onAnyAddress[T any](ctx context.Context, network, host string, f func(context.Context, netip.AddrPort) (T, error)) (none T, err error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	addrs, err := resolve(ctx, network, host)
	if err != nil {
		return none, err
	}
	return firstOf(ctx, addrs, f)
}

var ipVersions = map[string]string{"tcp": "ip", "tcp4": "ip4", "tcp6": "ip6", "udp": "ip", "udp4": "ip4", "udp6": "ip6"}

// resolve returns the addresses of the portmapper on host, at least one.
func resolve(ctx context.Context, network, host string) ([]netip.AddrPort, error) {
	family, ok := ipVersions[network]
	if !ok {
		return nil, net.UnknownNetworkError(network)
	}
	name, service := splitHost(host)
	port, err := net.DefaultResolver.LookupPort(ctx, network, service)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, family, cmp.Or(name, "localhost"))
	if err != nil {
		return nil, err
	}
	literal, _ := netip.ParseAddr(name)
	addrs := make([]netip.AddrPort, len(ips))
	for i, ip := range ips {
		if ip = ip.Unmap(); ip.IsUnspecified() {
			ip = loopback(ip)
		}
		addrs[i] = netip.AddrPortFrom(ip.WithZone(cmp.Or(ip.Zone(), literal.Zone())), uint16(port))
	}
	return addrs, nil
}

// splitHost splits HOST or HOST:PORT. An IPv6 address needs brackets only before
// a port.
func splitHost(host string) (name, port string) {
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name = strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")
	}
	return name, cmp.Or(port, strconv.Itoa(rpcb.PMAP_PORT))
}

// loopback returns the loopback address of the same IP version.
func loopback(ip netip.Addr) netip.Addr {
	if ip.Is4() {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return netip.IPv6Loopback()
}
