package portmap

import (
	"cmp"
	"context"
	"iter"
	"net"
	"net/netip"

	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

// Broadcast calls a procedure through all portmappers that hear the addresses,
// such as 192.0.2.255:111, and yields the answer and the UDP address of each
// service. It goes on until the loop is left, ctx ends or a minute has passed.
// Only portmappers that allow indirect calls take part.
func Broadcast[A, R any](ctx context.Context, p *rpc.Proc[A, R], args *A, to ...netip.AddrPort) iter.Seq2[rpc.Response[R], error] {
	return func(yield func(rpc.Response[R], error) bool) {
		if err := broadcast(ctx, p, args, to, yield); err != nil {
			yield(rpc.Response[R]{}, err)
		}
	}
}

func broadcast[A, R any](ctx context.Context, p *rpc.Proc[A, R], args *A, to []netip.AddrPort, yield func(rpc.Response[R], error) bool) error {
	encoded, err := xdr.Marshal(cmp.Or(args, new(A)))
	if err != nil {
		return err
	}
	pc, err := net.ListenPacket("udp", ":0")
	if err != nil {
		return err
	}
	defer pc.Close()
	addrs := make([]net.Addr, len(to))
	for i, ap := range to {
		addrs[i] = net.UDPAddrFromAddrPort(ap)
	}
	call := rpcb.CallArgs{Prog: p.Prog, Vers: p.Vers, Proc: p.Num, Args: encoded}
	for answer, err := range rpcb.RpcbversCallit.Broadcast(ctx, nil, pc, &call, addrs...) {
		if err != nil {
			return err
		}
		res := new(R)
		service, badAddr := ParseAddr(answer.Result.Addr)
		if _, err := (xdr.Options{}).Consume(answer.Result.Results, res); err != nil || badAddr != nil {
			continue // one bad answer must not hide the others
		}
		from := netip.AddrPortFrom(addrPort(answer.From).Addr(), service.Port())
		if !yield(rpc.Response[R]{From: net.UDPAddrFromAddrPort(from), Result: res}, nil) {
			break
		}
	}
	return nil
}
