package portmap

import (
	"context"
	"net/netip"
	"time"

	"github.com/oncrpc/oncrpc/portmap/rpcb"
)

// set enters m under the caller's name, whatever owner it claims.
func (s *Server) set(ctx context.Context, m Mapping) bool {
	from := callerOf(ctx)
	m.Owner = from.user()
	if err := s.table.set(m); err != nil {
		s.rpc.Logger.Warn("portmap: SET refused", "program", m.Prog, "version", m.Vers, "user", m.Owner, "reason", err)
		return false
	}
	s.stats.changed(from.Vers, from.Num)
	s.rpc.Logger.Debug("portmap: set", "program", m.Prog, "version", m.Vers, "netid", m.Netid, "address", m.Addr, "user", m.Owner)
	return true
}

// unset succeeds, as in rpcbind, also if there was nothing to remove.
func (s *Server) unset(ctx context.Context, prog, vers uint32, netids ...string) bool {
	from := callerOf(ctx)
	user := from.user()
	removed, denied := s.table.unset(prog, vers, user, netids...)
	if removed > 0 {
		s.rpc.Logger.Debug("portmap: unset", "program", prog, "version", vers, "mappings", removed, "user", user)
	}
	if denied > 0 {
		s.rpc.Logger.Warn("portmap: UNSET refused", "program", prog, "version", vers, "user", user, "reason", "not the owner")
		return false
	}
	s.stats.changed(from.Vers, from.Num)
	return true
}

// version2 has the procedures of the port mapper.
type version2 struct{ s *Server }

func (version2) Null(context.Context) error { return nil }

func (v version2) Set(ctx context.Context, args *rpcb.Mapping) (bool, error) {
	m, ok := fromV2(*args)
	return ok && overIP(m.Netid) && v.s.set(ctx, m), nil
}

func (v version2) Unset(ctx context.Context, args *rpcb.Mapping) (bool, error) {
	return v.s.unset(ctx, args.Prog, args.Vers, "tcp", "udp"), nil
}

// Getport falls back on another version, so that the service itself can tell the
// client which ones it has.
func (v version2) Getport(ctx context.Context, args *rpcb.Mapping) (uint32, error) {
	from, want := callerOf(ctx), slot{args.Prog, args.Vers, netidOfProtocol(args.Prot)}
	var ap netip.AddrPort
	if m, ok := v.s.table.find(want, false); ok {
		ap, _ = ParseAddr(m.Addr) // without an IP address there is no port
	}
	found := ap.IsValid() && from.reaches(ap)
	if v.s.stats.lookedUp(from.Vers, want, found); !found {
		return 0, nil
	}
	return uint32(ap.Port()), nil
}

func (v version2) Dump(context.Context) (*rpcb.Pmaplist, error) {
	var rows rpcb.Pmaplist
	for _, row := range v.s.table.all() {
		if old, ok := Mapping(row.Map).toV2(); ok {
			rows = append(rows, rpcb.PmapRow{Map: old})
		}
	}
	return &rows, nil
}

func (v version2) Callit(ctx context.Context, args *rpcb.CallArgs) (*rpcb.CallResult, error) {
	res, err := v.s.forward(ctx, args)
	if err != nil {
		return nil, err
	}
	ap, err := ParseAddr(res.Addr)
	return &rpcb.CallResult{Port: uint32(ap.Port()), Res: res.Results}, err
}

// version34 has the procedures of rpcbind.
type version34 struct{ s *Server }

func (v version34) Set(ctx context.Context, args *rpcb.Rpcb) (bool, error) {
	return v.s.set(ctx, Mapping(*args)), nil
}

func (v version34) Unset(ctx context.Context, args *rpcb.Rpcb) (bool, error) {
	if args.Netid == "" {
		return v.s.unset(ctx, args.Prog, args.Vers), nil
	}
	return v.s.unset(ctx, args.Prog, args.Vers, args.Netid), nil
}

func (v version34) Getaddr(ctx context.Context, args *rpcb.Rpcb) (string, error) {
	return v.address(ctx, args, false), nil
}

func (v version34) Getversaddr(ctx context.Context, args *rpcb.Rpcb) (string, error) {
	return v.address(ctx, args, true), nil
}

// address goes by the transport of the call, and not by the netid in it.
func (v version34) address(ctx context.Context, args *rpcb.Rpcb, exact bool) string {
	from, addr := callerOf(ctx), ""
	want := slot{args.Prog, args.Vers, from.netid}
	if m, ok := v.s.table.find(want, exact); ok {
		addr = from.reach(m)
	}
	v.s.stats.lookedUp(from.Vers, want, addr != "")
	if v.s.mustNotAmplify(from) && amplifies(args, new(addr)) {
		// Only an IPv6 address is that long. The port alone is better than a refusal.
		ap, _ := ParseAddr(addr)
		return FormatAddr(netip.AddrPortFrom(netip.IPv6Unspecified(), ap.Port()))
	}
	return addr
}

func (v version34) Getaddrlist(ctx context.Context, args *rpcb.Rpcb) (*rpcb.EntryList, error) {
	from := callerOf(ctx)
	netid := from.netid
	var list rpcb.EntryList
	for _, m := range v.s.table.program(args.Prog) {
		t, known := transports[m.Netid]
		if !known || m.Vers != args.Vers || t.family != transports[netid].family {
			continue
		}
		if addr := from.reach(m); addr != "" {
			list = append(list, rpcb.Entry{Maddr: addr, Netid: m.Netid, Semantics: t.semantics, Protofmly: t.family, Proto: t.proto})
		}
	}
	v.s.stats.lookedUp(from.Vers, slot{args.Prog, args.Vers, netid}, len(list) > 0)
	return &list, nil
}

func (v version34) Dump(context.Context) (*rpcb.RpcbList, error) {
	return new(v.s.table.all()), nil
}

func (v version34) Callit(ctx context.Context, args *rpcb.CallArgs) (*rpcb.RmtcallResult, error) {
	return v.s.forward(ctx, args)
}

func (v version34) Bcast(ctx context.Context, args *rpcb.CallArgs) (*rpcb.RmtcallResult, error) {
	return v.s.forward(ctx, args)
}

func (v version34) Indirect(ctx context.Context, args *rpcb.CallArgs) (*rpcb.RmtcallResult, error) {
	return v.s.forward(ctx, args)
}

func (version34) Gettime(context.Context) (uint32, error) { return uint32(time.Now().Unix()), nil }

func (version34) Uaddr2taddr(ctx context.Context, uaddr string) (*rpcb.Netbuf, error) {
	b := toSockaddr(transports[callerOf(ctx).netid].family, uaddr)
	return &rpcb.Netbuf{Maxlen: uint32(len(b)), Buf: b}, nil
}

func (version34) Taddr2uaddr(ctx context.Context, args *rpcb.Netbuf) (string, error) {
	return fromSockaddr(transports[callerOf(ctx).netid].family, args.Buf), nil
}

func (v version34) Getstat(context.Context) (*rpcb.StatByVers, error) { return v.s.stats.report(), nil }
