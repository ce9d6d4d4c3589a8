package nis

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"

	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

// bindingDir is where ypbind notes the server of each domain.
const bindingDir = "/var/yp/binding/"

// A source names a server of the domain, by addresses to try in turn.
type source func(ctx context.Context, domain string) ([]string, error)

func named(server string) source {
	return func(context.Context, string) ([]string, error) { return []string{server}, nil }
}

// readBindingFile has nothing to say about a missing or damaged file, since
// ypbind itself is asked next.
func readBindingFile(_ context.Context, domain string) ([]string, error) {
	if strings.ContainsAny(domain, `/\`) {
		return nil, nil
	}
	v3, _ := os.ReadFile(bindingDir + domain + ".3")
	if addresses := parseBindingFile3(v3); addresses != nil {
		return addresses, nil
	}
	v2, _ := os.ReadFile(bindingDir + domain + ".2")
	return parseBindingFile2(v2), nil
}

func parseBindingFile3(file []byte) []string {
	var b yp.Binding3
	if _, err := (xdr.Options{}).Consume(file, &b); err != nil {
		return nil
	}
	return addresses3(&b)
}

// parseBindingFile2 reads two unused bytes and then a C struct, not XDR: the
// status in the machine's byte order, the address and the port.
func parseBindingFile2(file []byte) []string {
	if len(file) < 12 || yp.BindStat(binary.NativeEndian.Uint32(file[2:])) != yp.YPBIND_SUCC_VAL {
		return nil
	}
	return addresses(file[6:10], file[10:12])
}

// askYPBind asks this machine's ypbind, in version 3 if it has that.
func askYPBind(ctx context.Context, domain string) ([]string, error) {
	addresses, err := askYPBind3(ctx, yp.DomainName(domain))
	if _, old := errors.AsType[*rpc.VersionError](err); old || errors.Is(err, portmap.ErrNotRegistered) {
		addresses, err = askYPBind2(ctx, yp.DomainName(domain))
	}
	if err != nil {
		return nil, fmt.Errorf("none was named, and asking this machine's ypbind failed: %w", err)
	}
	return addresses, nil
}

func askYPBind3(ctx context.Context, domain yp.DomainName) ([]string, error) {
	reply, err := callYPBind(ctx, yp.Ypbindvers3Domain, domain)
	if err != nil {
		return nil, err
	}
	if reply.Stat != yp.YPBIND_SUCC_VAL {
		return nil, unbound(reply.Reason)
	}
	if addresses := addresses3(reply.Binding); addresses != nil {
		return addresses, nil
	}
	return nil, errors.New("its answer holds no address")
}

func askYPBind2(ctx context.Context, domain yp.DomainName) ([]string, error) {
	reply, err := callYPBind(ctx, yp.Ypbindvers2Domain, domain)
	if err != nil {
		return nil, err
	}
	if reply.Stat != yp.YPBIND_SUCC_VAL {
		return nil, unbound(reply.Reason)
	}
	return addresses(reply.Binding.Addr[:], reply.Binding.Port[:]), nil
}

func callYPBind[R any](ctx context.Context, proc *rpc.Proc[yp.DomainName, R], domain yp.DomainName) (*R, error) {
	client, err := portmap.Dial(ctx, "tcp", "127.0.0.1", proc.Prog, proc.Vers)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return proc.Call(ctx, client, &domain)
}

func unbound(reason yp.BindError) error { return fmt.Errorf("it knows no server (%v)", reason) }

// addresses3 prefers the socket address to the name, whose lookup may need NIS.
func addresses3(b *yp.Binding3) []string {
	if b == nil {
		return nil
	}
	if b.Transport != nil && b.Addr != nil {
		// Systems differ only in the first two bytes, which hold the family.
		switch sockaddr := b.Addr.Data; {
		case b.Transport.Family == "inet" && len(sockaddr) >= 8:
			return addresses(sockaddr[4:8], sockaddr[2:4])
		case b.Transport.Family == "inet6" && len(sockaddr) >= 24:
			// Only the name can tell the zone of a link-local address.
			if ip := sockaddr[8:24]; !netip.AddrFrom16([16]byte(ip)).IsLinkLocalUnicast() {
				return addresses(ip, sockaddr[2:4])
			}
		}
	}
	if b.Server == "" {
		return nil
	}
	return []string{b.Server}
}

// addresses returns a host, and then the host with the port that ypbind saw. That
// port is UDP's, and stale if the server has restarted, so rpcbind comes first.
func addresses(ip, port []byte) []string {
	host, _ := netip.AddrFromSlice(ip)
	return []string{host.String(), netip.AddrPortFrom(host, binary.BigEndian.Uint16(port)).String()}
}
