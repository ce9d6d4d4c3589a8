package portmap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

// refused reports whether the server turned a call down, so that an older version
// of the protocol may still work.
func refused(err error) bool {
	e, ok := errors.AsType[*rpc.CallError](err)
	return ok && e.Refused()
}

// getAddr asks the portmapper behind c, at mapper, where a program is served on
// the same transport. Only version 4 of the protocol can insist on vers.
func getAddr(ctx context.Context, c rpc.Caller, mapper net.Addr, prog, vers uint32) (netip.AddrPort, error) {
	query := rpcb.Rpcb{Prog: prog, Vers: vers, Netid: netidOf(mapper), Addr: FormatAddr(addrPort(mapper))}
	v4 := rpcb.Rpcbvers4Getversaddr
	if vers == AnyVersion {
		v4 = rpcb.Rpcbvers4Getaddr
	}
	uaddr, err := rpc.Value(v4.Call(ctx, c, &query))
	if refused(err) {
		uaddr, err = rpc.Value(rpcb.RpcbversGetaddr.Call(ctx, c, &query))
	}
	if old, ok := Mapping(query).toV2(); ok && refused(err) {
		old.Port = 0
		old.Port, err = rpc.Value(rpcb.PmapVersGetport.Call(ctx, c, &old))
		m, ok := fromV2(old)
		if uaddr = m.Addr; !ok {
			err = fmt.Errorf("%w: port %d", rpc.ErrBadReply, old.Port)
		}
	}
	if err != nil {
		return netip.AddrPort{}, err
	}
	ap, err := ParseAddr(uaddr)
	switch {
	case uaddr != "" && err != nil:
		return ap, fmt.Errorf("%w: %w", rpc.ErrBadReply, err)
	case ap.Port() == 0:
		return ap, ErrNotRegistered
	}
	return unmap(ap), nil
}

// dump returns the portmapper's table, and the newest version that gave it.
func dump(ctx context.Context, c rpc.Caller) (table []Mapping, vers uint32, err error) {
	for _, proc := range []*rpc.Proc[rpc.Void, rpcb.RpcbList]{rpcb.Rpcbvers4Dump, rpcb.RpcbversDump} {
		rows, err := rpc.Value(proc.Call(ctx, c, nil))
		if refused(err) {
			continue
		}
		for _, row := range rows {
			table = append(table, Mapping(row.Map))
		}
		return table, proc.Vers, err
	}
	rows, err := rpc.Value(rpcb.PmapVersDump.Call(ctx, c, nil))
	for _, row := range rows {
		if m, ok := fromV2(row.Map); ok {
			table = append(table, m)
		}
	}
	return table, rpcb.PMAP_VERS, err
}

// setOrUnset calls one of the two, which have the same numbers in all versions.
func setOrUnset(ctx context.Context, c rpc.Caller, vers, num uint32, m Mapping) error {
	call := rpc.Call{Prog: rpcb.RPCBPROG, Vers: vers, Num: num, Name: "SET", Args: (*rpcb.Rpcb)(&m)}
	if num == rpcb.RPCBPROC_UNSET {
		call.Name = "UNSET"
	}
	if vers == rpcb.PMAP_VERS {
		old, _ := m.toV2()
		call.Args = &old
	}
	err := c.Invoke(ctx, call)
	if errors.Is(err, rpc.AuthTooWeak) {
		err = fmt.Errorf("only a portmapper on this machine takes registrations: %w", err)
	}
	return err
}
