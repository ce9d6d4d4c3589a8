package nfs

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"strconv"
	"sync/atomic"
	"syscall"

	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/rpc"
)

const reservedPortNote = "the server may demand a source port below 1024, which needs root or CAP_NET_BIND_SERVICE; " +
	`Linux servers do unless the export has the option "insecure"`

const mountTLSNote = "many servers have no TLS for MOUNT, which NFSv3 needs; " +
	"use version=4, or mountxprtsec=none to send the export's path and handle in the clear"

// A service is the connection to one of a server's programs.
type service struct {
	*rpc.Client
	prog     uint32
	dials    atomic.Uint32 // a call during which this changes may have been sent twice
	reserved atomic.Bool   // the source port is
}

// dialService connects to a version of a program. With port 0 it asks the
// portmapper, again at each redial.
func (d *Dialer) dialService(ctx context.Context, u *location, prog, vers uint32, port uint16) (s *service, err error) {
	options, err := d.rpcDialer(u, prog)
	if err != nil {
		return nil, err
	}
	options.SamePort = true // for the server's cache of replies
	options.ReservedPort = false
	fromAnyPort := options.Connector()
	options.ReservedPort = true
	fromReservedPort := options.Connector()

	s = &service{prog: prog}
	s.Client, err = options.DialFunc(ctx, func(ctx context.Context) (net.Conn, error) {
		s.dials.Add(1)
		addr := net.JoinHostPort(u.host, strconv.Itoa(int(port)))
		if port == 0 {
			found, err := portmap.Lookup(ctx, "tcp", u.host, prog, vers)
			if err != nil {
				return nil, err
			}
			addr = found.String()
		}
		nc, err := fromReservedPort(ctx, "tcp", addr)
		_, reachedOut := errors.AsType[*net.OpError](err)
		if err == nil || d.RPC.ReservedPort || reachedOut && !errors.Is(err, fs.ErrPermission) {
			s.reserved.Store(true)
			return nc, err
		}
		s.reserved.Store(false)
		return fromAnyPort(ctx, "tcp", addr)
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// explain adds the likely reason to a failure of authentication.
func (s *service) explain(err error) error {
	if errors.Is(err, rpc.ErrNoTLS) && s.prog == mount.MOUNT_PROGRAM {
		return &noted{err, mountTLSNote}
	}
	call, _ := errors.AsType[*rpc.CallError](err)
	if _, denied := errors.AsType[rpc.AuthStat](err); denied && call != nil && call.Refused() && !s.reserved.Load() {
		return &noted{err, reservedPortNote}
	}
	return err
}

// explainRefusal adds the likely reason to a refusal of a whole export.
func (s *service) explainRefusal(err error) error {
	if (err == syscall.EACCES || err == syscall.EPERM) && !s.reserved.Load() {
		return &noted{err, reservedPortNote}
	}
	return err
}
