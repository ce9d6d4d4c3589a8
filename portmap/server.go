package portmap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

const (
	maxCall = 9000 // as in rpcbind
	// maxRow is the encoded size of the largest row of a DUMP.
	maxRow = 6*4 + maxNetid + maxAddr + 12
)

// A Server is a portmapper for versions 2, 3 and 4 of the protocol, with one table
// behind them that lives in memory.
//
// Only local callers, on loopback or a Unix socket, may change the table. A mapping
// belongs to the user who set it, as the socket's credentials or a reserved port
// show, and only that user or root may remove it.
//
// The zero value works. The fields must not change once it serves.
type Server struct {
	// AllowIndirect makes the server pass calls on to local UDP services (CALLIT,
	// BCAST and INDIRECT), which broadcast RPC needs. Services see those calls come
	// from this machine. The portmapper itself, NFS, NIS and their companions get
	// only calls that reveal and change nothing.
	AllowIndirect bool
	// AllowAmplification lets remote UDP callers have replies that are larger than
	// their calls, such as the whole table. Anyone who can forge a source address
	// can then flood it with this server's help.
	AllowAmplification bool
	// MaxMappings is the size at which the table takes no more, except from root,
	// who may go on to twice that. The default is 4,096.
	MaxMappings int
	// Logger gets changes to the table at the debug level, refused ones as warnings,
	// and what [rpc.Server] logs. The default is [slog.Default].
	Logger *slog.Logger

	once       sync.Once
	rpc        rpc.Server
	table      table
	stats      stats
	forwarding chan struct{} // holds one value for each indirect call in progress
}

func (s *Server) init() {
	s.once.Do(func() {
		s.table.limit = cmp.Or(min(max(s.MaxMappings, 0), 1<<20), defaultMaxMappings)
		s.table.programs = map[uint32][]Mapping{}
		s.rpc.Logger = cmp.Or(s.Logger, slog.Default())
		s.rpc.MaxCallSize = maxCall
		s.rpc.MaxRecord = 2*s.table.limit*maxRow + 128<<10
		s.rpc.MaxCallsPerConn = 4
		s.rpc.IdleTimeout = time.Minute
		s.rpc.Interceptors = []rpc.Interceptor{s.guard}
		s.rpc.ReplyCache = -1 // its own procedures are safe to repeat
		if s.AllowIndirect {
			s.rpc.ReplyCache = 4 << 20
			s.forwarding = make(chan struct{}, maxForwarding)
		}
		rpcb.RegisterPmapVersServer(&s.rpc, version2{s})
		rpcb.RegisterRpcbversServer(&s.rpc, version34{s})
		rpcb.RegisterRpcbvers4Server(&s.rpc, version34{s})
		for _, vers := range []uint32{rpcb.RPCBVERS, rpcb.RPCBVERS4} {
			null := rpc.Proc[rpc.Void, rpc.Void]{Prog: rpcb.RPCBPROG, Vers: vers, Name: "RPCBPROC_NULL"}
			null.Handle(&s.rpc, func(context.Context, *rpc.Void) (*rpc.Void, error) { return nil, nil }) // to be counted
		}
	})
}

// Start serves at addr on TCP and UDP until ctx ends. ":111" is the standard
// address, for IPv4 and IPv6. On port 111 it also serves [SocketPath], or logs a
// warning if it cannot. It returns once it can be called.
func (s *Server) Start(ctx context.Context, addr string) (*Service, error) {
	s.init()
	socks, err := listen(ctx, addr)
	if err != nil {
		return nil, fmt.Errorf("portmap: %w", err)
	}
	if addrPort(socks.udp.LocalAddr()).Port() == rpcb.PMAP_PORT {
		if l, err := listenLocal(SocketPath); err != nil {
			s.rpc.Logger.Warn("portmap: serving without the local socket", "error", err)
		} else {
			socks.streams = append(socks.streams, l)
		}
	}
	s.announce(socks.mappings(s.rpc.Programs()))
	return socks.serve(ctx, &s.rpc, func() {}), nil
}

// listenLocal opens a socket for all users, in place of one that nobody serves.
func listenLocal(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		nc, err := net.Dial("unix", path)
		if err == nil {
			nc.Close()
		}
		if err == nil || errors.Is(err, fs.ErrPermission) || isTimeout(err) {
			return nil, fmt.Errorf("another portmapper has %s", path)
		}
		_ = os.Remove(path) // if this fails, so does Listen
	}
	l, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o666); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// isTimeout includes a full backlog.
func isTimeout(err error) bool {
	e, ok := errors.AsType[net.Error](err)
	return ok && e.Timeout()
}

// Serve answers calls on a TCP or Unix listener, as [rpc.Server.Serve] does.
func (s *Server) Serve(l net.Listener) error {
	s.init()
	s.announce(Mappings(s.rpc.Programs(), l))
	return s.rpc.Serve(l)
}

// ServePacket answers calls on a UDP socket, as [rpc.Server.ServePacket] does.
func (s *Server) ServePacket(pc net.PacketConn) error {
	s.init()
	s.announce(PacketMappings(s.rpc.Programs(), pc))
	return s.rpc.ServePacket(pc)
}

// Attach adds a probe, as [rpc.Server.Attach] does.
func (s *Server) Attach(p rpc.Probe) (detach func()) { return s.rpc.Attach(p) }

// Shutdown answers the calls in progress and closes, as [rpc.Server.Shutdown] does.
func (s *Server) Shutdown(ctx context.Context) error {
	s.init()
	return s.rpc.Shutdown(ctx)
}

// Close closes all listeners and connections.
func (s *Server) Close() error {
	s.init()
	return s.rpc.Close()
}

// announce enters the portmapper in its own table.
func (s *Server) announce(mappings []Mapping) {
	for _, m := range mappings {
		if _, old := m.toV2(); old || m.Vers != rpcb.PMAP_VERS {
			m.Owner = superuser
			_ = s.table.set(m) // a second listener on a transport goes unlisted
		}
	}
}

// guard counts every call, and applies the rules about who may do and get what.
func (s *Server) guard(ctx context.Context, call rpc.Call, next rpc.Caller) error {
	s.stats.call(call.Vers, call.Num)
	from := callerOf(ctx)
	switch call.Num {
	case rpcb.RPCBPROC_SET, rpcb.RPCBPROC_UNSET:
		if !from.local {
			s.rpc.Logger.Debug("portmap: a remote caller may not change the table", "peer", from.RemoteAddr())
			return rpc.AuthTooWeak
		}
	case rpcb.RPCBPROC_DUMP, rpcb.RPCBPROC_GETSTAT:
		if s.mustNotAmplify(from) {
			return rpc.AuthTooWeak // without the work of making the result
		}
	}
	err := next.Invoke(ctx, call)
	if err == nil && s.mustNotAmplify(from) && amplifies(call.Args, call.Result) {
		err = rpc.AuthTooWeak
	}
	if err != nil && call.Num == rpcb.RPCBPROC_CALLIT {
		return rpc.ErrNoReply // every host on the network would complain about a broadcast
	}
	return err
}

func (s *Server) mustNotAmplify(from caller) bool {
	return !s.AllowAmplification && !from.local && from.Conn() == nil
}
