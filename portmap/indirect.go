package portmap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

const (
	maxForwarding  = 64 // so that a silent service cannot tie up the server
	forwardTimeout = 3 * time.Second
)

// guarded lists the programs that trust a caller for its address, which passing a
// call on would disguise. Each gets procedure 0 and those given here.
var guarded = map[uint32][]uint32{
	100000: nil,    // the portmapper
	100003: nil,    // NFS
	100004: {1, 2}, // NIS, whose clients find a server by broadcasting DOMAIN_NONACK
	100005: nil,    // MOUNT
	100007: nil,    // ypbind
	100009: nil,    // yppasswd
	100011: nil,    // quotas
	100021: nil,    // NFS locks
	100024: nil,    // their status monitor
	100028: nil,    // ypupdate
	100029: nil,    // keyserv
	100069: nil,    // ypxfrd
	100227: nil,    // NFS ACLs

	600100069: nil, // FreeBSD's ypxfrd, which Linux uses too
}

// forward passes a call on to a service of this machine, over UDP.
func (s *Server) forward(ctx context.Context, call *rpcb.CallArgs) (res *rpcb.RmtcallResult, err error) {
	if !s.AllowIndirect {
		return nil, rpc.ErrProcUnavail
	}
	from := callerOf(ctx)
	defer func() { s.stats.forwarded(from, call, err == nil) }()
	if open, ok := guarded[call.Prog]; ok && call.Proc != 0 && !slices.Contains(open, call.Proc) {
		return nil, rpc.AuthTooWeak
	}
	m, err := s.target(from, call)
	if err != nil {
		return nil, err
	}
	select {
	case s.forwarding <- struct{}{}:
		defer func() { <-s.forwarding }()
	default:
		return nil, rpc.ErrSystem
	}
	results, err := callLocally(ctx, m, call, from.Cred)
	if e, ok := errors.AsType[*rpc.CallError](err); ok && e.Refused() {
		return nil, e.Err
	} else if err != nil {
		s.rpc.Logger.Debug("portmap: indirect call failed", "error", err)
		return nil, rpc.ErrSystem
	}
	return &rpcb.RmtcallResult{Addr: from.reach(m), Results: results}, nil
}

// target finds the service for an indirect call, among those that the caller
// could reach by itself.
func (s *Server) target(from caller, call *rpcb.CallArgs) (Mapping, error) {
	netid := "udp"
	if from.addr.Addr().Is6() && from.Vers != rpcb.PMAP_VERS {
		netid = "udp6"
	}
	var versions []uint32
	for _, m := range s.table.program(call.Prog) {
		if m.Netid != netid || from.reach(m) == "" {
			continue
		}
		if m.Vers == call.Vers {
			return m, nil
		}
		versions = append(versions, m.Vers)
	}
	if len(versions) == 0 {
		return Mapping{}, rpc.ErrProgUnavail
	}
	return Mapping{}, &rpc.VersionError{Low: versions[0], High: versions[len(versions)-1]}
}

// callLocally calls from an unprivileged port, and sends the call only once.
func callLocally(ctx context.Context, m Mapping, call *rpcb.CallArgs, cred rpc.OpaqueAuth) (rpc.Raw, error) {
	to, _ := ParseAddr(m.Addr) // the table has checked it
	if to = unmap(to); to.Addr().IsUnspecified() {
		to = netip.AddrPortFrom(loopback(to.Addr()), to.Port())
	}
	if !ownAddress(to.Addr()) {
		return nil, fmt.Errorf("%v is not this machine, and calls are not relayed", to.Addr())
	}
	nc, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to))
	if err != nil {
		return nil, err
	}
	c := (&rpc.Dialer{Auth: cred, Retransmit: 2 * forwardTimeout}).NewClient(nc)
	defer c.Close()
	ctx, cancel := context.WithTimeout(ctx, forwardTimeout)
	defer cancel()
	proc := rpc.Proc[rpc.Raw, rpc.Raw]{Prog: call.Prog, Vers: call.Vers, Num: call.Proc}
	return rpc.Value(proc.Call(ctx, c, (*rpc.Raw)(&call.Args)))
}

func ownAddress(ip netip.Addr) bool {
	if ip.IsLoopback() {
		return true
	}
	own, _ := net.InterfaceAddrs() // without them, nothing is known to be local
	return slices.ContainsFunc(own, func(addr net.Addr) bool {
		prefix, ok := addr.(*net.IPNet)
		return ok && prefix.IP.Equal(ip.AsSlice())
	})
}
