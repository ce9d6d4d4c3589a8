package rpc

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// DialPool is [Dialer.DialPool] with the default options.
func DialPool(ctx context.Context, network string, addrs ...string) (*Pool, error) {
	return new(Dialer).DialPool(ctx, network, addrs...)
}

// DialPool returns a [Pool] with a connection to each address. Repeat an address
// for several connections to it. A host name stands for all its addresses, and
// is looked up again every 30 seconds. DialPool waits for the first connection,
// and fails if none can be made. ctx bounds only that wait.
func (d *Dialer) DialPool(ctx context.Context, network string, addrs ...string) (*Pool, error) {
	const lookupEvery = 30 * time.Second
	source := addrSource{dialer: *d, network: network, lookup: net.DefaultResolver.LookupNetIP}
	return source.pool(ctx, addrs, lookupEvery)
}

// An addrSource makes the members of a pool from addresses.
type addrSource struct {
	dialer  Dialer
	network string
	lookup  func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func (s *addrSource) pool(ctx context.Context, addrs []string, lookupEvery time.Duration) (*Pool, error) {
	p := newPool(orDefault(s.dialer.RetryFor, defaultRetryFor))
	p.xdr = s.dialer.XDR
	names := map[string]int{} // how many connections each address of a name gets
	p.mu.Lock()
	for _, addr := range addrs {
		host, _, err := net.SplitHostPort(addr)
		if _, notIP := netip.ParseAddr(host); err == nil && host != "" && notIP != nil && !strings.HasPrefix(s.network, "unix") {
			names[addr]++
		} else {
			p.add(s.member("", addr))
		}
	}
	p.mu.Unlock()
	refresh := func(ctx context.Context) {
		for name, count := range names {
			s.refresh(ctx, p, name, count)
		}
	}
	if refresh(ctx); len(names) > 0 {
		p.workers.Go(func() {
			for p.sleep(p.ctx, lookupEvery) {
				refresh(p.ctx)
			}
		})
	}
	return p.ready(ctx)
}

func (s *addrSource) member(name, addr string) *member {
	return &member{name: name, addr: addr, dial: func(ctx context.Context) (*Client, error) {
		return s.dialer.forAddress(s.network, cmp.Or(name, addr)).Dial(ctx, s.network, addr)
	}}
}

// refresh makes the members for name match its addresses. If the lookup fails,
// they stay as they are.
func (s *addrSource) refresh(ctx context.Context, p *Pool, name string, count int) {
	host, port, _ := net.SplitHostPort(name)
	ips, err := s.lookup(ctx, "ip"+strings.TrimLeft(s.network, "tcpud"), host)
	var addrs []string
	for _, ip := range ips {
		addrs = append(addrs, net.JoinHostPort(ip.Unmap().String(), port))
	}
	p.mu.Lock() // throughout, so that no call sees the old members gone and no new ones
	defer p.mu.Unlock()
	if err != nil {
		p.dialErr = err
		return
	}
	have := map[string]bool{}
	for _, m := range slices.Clone(p.members) {
		if m.name == name && !m.retired {
			have[m.addr], m.retired = true, !slices.Contains(addrs, m.addr)
			p.dropIfDone(m)
		}
	}
	for _, addr := range addrs {
		if !have[addr] {
			have[addr] = true
			for range count {
				p.add(s.member(name, addr))
			}
		}
	}
}
