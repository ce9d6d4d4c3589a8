package portmap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

// SocketPath is the portmapper's local socket, where libtirpc and Linux look for it.
const SocketPath = "/var/run/rpcbind.sock"

const (
	defaultRecheck  = 2 * time.Second
	registerTimeout = 10 * time.Second
	claimAttempts   = 5
)

// Serve serves the programs of s at addr, on TCP and UDP, and keeps them
// registered with this machine's portmapper. With ":0" it takes a free port. When
// ctx ends it unregisters them, shuts s down and returns nil.
func Serve(ctx context.Context, addr string, s *rpc.Server) error {
	service, err := (&Registrar{Logger: s.Logger}).Start(ctx, addr, s)
	if err != nil {
		return err
	}
	return service.Wait()
}

// A Registrar holds the options for registering services. The zero value works.
type Registrar struct {
	// Portmapper is HOST[:PORT], or the path of a socket, which must contain a
	// slash. The default is [SocketPath], or else port 111 on loopback.
	Portmapper string
	// Recheck is how often mappings that the portmapper has lost, as in a restart,
	// are looked for and set again. The default is 2 seconds.
	Recheck time.Duration
	// Logger is told when that fails or is needed. The default is [slog.Default].
	Logger *slog.Logger
}

// Start is like [Serve], but returns as soon as the programs can be found and
// called. It registers those that s has handlers for at this time.
func (r *Registrar) Start(ctx context.Context, addr string, s *rpc.Server) (*Service, error) {
	socks, err := listen(ctx, addr)
	if err != nil {
		return nil, fmt.Errorf("portmap: %w", err)
	}
	reg, err := r.Register(ctx, socks.mappings(s.Programs())...)
	if err != nil {
		socks.close()
		return nil, err
	}
	return socks.serve(ctx, s, func() {
		if err := reg.Close(); err != nil {
			reg.log.Warn("portmap: mappings may be left behind", "error", err)
		}
	}), nil
}

// A Registration keeps mappings in a portmapper's table.
type Registration struct {
	// One client does it all, as the owner of a mapping depends on the transport.
	mapper   *rpc.Client
	mappings []Mapping
	log      *slog.Logger
	close    func() error
}

// Register sets the mappings and keeps them until the Registration is closed, for
// a server that does its own listening: see [Mappings]. They replace what earlier
// servers left for the same program, version and transport. If one is refused,
// none stays. ctx bounds only this call.
func (r *Registrar) Register(ctx context.Context, mappings ...Mapping) (*Registration, error) {
	if len(mappings) == 0 {
		return nil, errors.New("portmap: nothing to register: add the server's handlers first")
	}
	seen := map[slot]string{}
	for _, m := range mappings {
		if addr, ok := seen[m.slot()]; ok && addr != m.Addr {
			return nil, fmt.Errorf("portmap: %v has two addresses, %q and %q, and a portmapper holds one", m.slot(), addr, m.Addr)
		}
		seen[m.slot()] = m.Addr
	}
	ctx, cancel := context.WithTimeout(ctx, registerTimeout)
	defer cancel()
	mapper, err := r.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("portmap: no portmapper to register with (is rpcbind running?): %w", err)
	}
	reg := &Registration{mapper: mapper, mappings: slices.Clone(mappings), log: cmp.Or(r.Logger, slog.Default())}
	if err := reg.claim(ctx); err != nil {
		_ = reg.withdraw() // err says more
		return nil, fmt.Errorf("portmap: registering: %w", err)
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		reg.keep(cmp.Or(max(r.Recheck, 0), defaultRecheck), stop)
	}()
	reg.close = sync.OnceValue(func() error {
		close(stop)
		<-stopped
		return reg.withdraw()
	})
	return reg, nil
}

// Close removes the mappings, except those that another server has taken over.
func (g *Registration) Close() error { return g.close() }

// connect returns a client that always redials the same socket or address.
func (r *Registrar) connect(ctx context.Context) (*rpc.Client, error) {
	d := rpc.Dialer{RetryFor: 500 * time.Millisecond}
	if strings.ContainsAny(r.Portmapper, `/\`) {
		return d.Dial(ctx, "unix", r.Portmapper)
	}
	if r.Portmapper == "" {
		if c, err := d.Dial(ctx, "unix", SocketPath); err == nil {
			return c, nil
		}
	}
	name, port := splitHost(r.Portmapper)
	addr := net.JoinHostPort(cmp.Or(name, "localhost"), port)
	if os.Geteuid() == 0 { // over IP, only the port shows that
		privileged := d
		privileged.ReservedPort = true
		if c, err := privileged.Dial(ctx, "tcp", addr); err == nil {
			return c, nil
		}
	}
	return d.Dial(ctx, "tcp", addr)
}

// claim removes what stands in the way of the mappings, and sets them. It tries
// again if a predecessor that still runs sets its own in between.
func (g *Registration) claim(ctx context.Context) (err error) {
	for range claimAttempts {
		var now view
		if _, _, err = g.change(ctx, rpcb.RPCBPROC_UNSET, view.blocks); err == nil {
			now, _, err = g.change(ctx, rpcb.RPCBPROC_SET, view.lacks)
		}
		switch _, callFailed := errors.AsType[*rpc.CallError](err); {
		case callFailed:
			return err
		case err != nil:
		case slices.ContainsFunc(g.mappings, now.blocks):
			err = errors.New("another server keeps registering the same program")
		case !slices.ContainsFunc(g.mappings, now.has):
			return errors.New("the portmapper has only version 2, which knows only TCP and UDP over IPv4")
		default:
			return nil
		}
	}
	return err
}

// keep sets lost mappings again at intervals, and leaves a successor's alone. It
// finishes a round before it stops, so that no SET can overtake an UNSET.
func (g *Registration) keep(interval time.Duration, stop <-chan struct{}) {
	for failing := false; ; {
		select {
		case <-stop:
			return
		case <-time.After(interval):
		}
		ctx, cancel := context.WithTimeout(context.Background(), registerTimeout)
		_, restored, err := g.change(ctx, rpcb.RPCBPROC_SET, view.lacks)
		cancel()
		if err != nil && !failing {
			g.log.Warn("portmap: cannot keep services registered, and will go on trying", "error", err)
		} else if err == nil && restored > 0 {
			g.log.Info("portmap: registered again", "mappings", restored)
		}
		failing = err != nil
	}
}

func (g *Registration) withdraw() error {
	defer g.mapper.Close()
	ctx, cancel := context.WithTimeout(context.Background(), registerTimeout)
	defer cancel()
	if _, _, err := g.change(ctx, rpcb.RPCBPROC_UNSET, view.has); err != nil {
		return fmt.Errorf("portmap: unregistering: %w", err)
	}
	return nil
}

// change calls SET or UNSET for the mappings that need it, and returns the table
// afterwards and the number of calls. It judges by that table, as portmappers
// differ in how they answer a repeated call.
func (g *Registration) change(ctx context.Context, num uint32, needs func(view, Mapping) bool) (now view, calls int, err error) {
	mapper := rpc.Idempotent(g.mapper)
	if now, err = look(ctx, mapper); err != nil {
		return now, 0, err
	}
	for _, m := range g.mappings {
		if needs(now, m) {
			if err := setOrUnset(ctx, mapper, now.vers, num, m); err != nil {
				return now, calls, err
			}
			calls++
		}
	}
	if calls == 0 {
		return now, 0, nil
	}
	if now, err = look(ctx, mapper); err != nil {
		return now, calls, err
	}
	for _, m := range g.mappings {
		if !needs(now, m) {
			continue
		}
		if old, taken := now.table[m.slot()]; taken {
			return now, calls, fmt.Errorf("%v is at %.120q, and only its owner %.40q or root can change that", m.slot(), old.Addr, old.Owner)
		}
		return now, calls, fmt.Errorf("the portmapper refused %v at %q: its table may be full, or the address not valid", m.slot(), m.Addr)
	}
	return now, calls, nil
}

// A view is a portmapper's table at one moment.
type view struct {
	vers  uint32 // of the protocol
	table map[slot]Mapping
}

func look(ctx context.Context, mapper rpc.Caller) (view, error) {
	all, vers, err := dump(ctx, mapper)
	v := view{vers, make(map[slot]Mapping, len(all))}
	for _, m := range all {
		v.table[m.slot()] = m
	}
	return v, err
}

// has reports whether m's slot holds its address.
func (v view) has(m Mapping) bool {
	listed, taken := v.table[m.slot()]
	if taken && v.vers == rpcb.PMAP_VERS {
		x, _ := listed.toV2()
		y, _ := m.toV2()
		return x == y
	}
	return taken && listed.Addr == m.Addr
}

// blocks reports whether m's slot holds another address.
func (v view) blocks(m Mapping) bool {
	_, taken := v.table[m.slot()]
	return taken && !v.has(m)
}

// lacks reports whether m's slot is empty and could hold it.
func (v view) lacks(m Mapping) bool {
	_, taken := v.table[m.slot()]
	_, old := m.toV2()
	return !taken && (old || v.vers != rpcb.PMAP_VERS)
}
