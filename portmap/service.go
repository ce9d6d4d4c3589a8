package portmap

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
)

const (
	// shutdownTimeout is how long calls in progress get to finish.
	shutdownTimeout = 10 * time.Second
	// listenAttempts bounds the search for a port that is free on TCP and UDP.
	listenAttempts = 20
)

// A Service is a server that runs in the background on TCP and UDP. It stops when
// the context that started it ends, and gives calls in progress 10 seconds.
type Service struct {
	addr netip.AddrPort
	stop context.CancelFunc
	done chan struct{}
	err  error
}

// Addr returns the address that is served, on both TCP and UDP.
func (s *Service) Addr() netip.AddrPort { return s.addr }

// Wait waits until the service has stopped. It returns nil unless a socket failed
// or calls had to be cut off.
func (s *Service) Wait() error {
	<-s.done
	return s.err
}

// Close stops the service and returns what [Service.Wait] does.
func (s *Service) Close() error {
	s.stop()
	return s.Wait()
}

// sockets is what a service listens on.
type sockets struct {
	streams []net.Listener // TCP comes first
	udp     net.PacketConn
}

// listen opens one port on TCP and UDP.
func listen(ctx context.Context, addr string) (*sockets, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, &net.OpError{Op: "listen", Net: "tcp", Err: err}
	}
	var only string
	if ip, _ := netip.ParseAddr(host); ip.Is4() {
		only = "4" // or 0.0.0.0 would open IPv6 too
	}
	number, err := strconv.Atoi(port)
	anyPort := port == "" || err == nil && number == 0
	var lc net.ListenConfig
	for attempt := 1; ; attempt++ {
		tcp, err := lc.Listen(ctx, "tcp"+only, addr)
		if err != nil {
			return nil, err
		}
		udp, err := lc.ListenPacket(ctx, "udp"+only, tcp.Addr().String())
		if err == nil {
			return &sockets{[]net.Listener{tcp}, udp}, nil
		}
		tcp.Close()
		if !anyPort || attempt == listenAttempts {
			return nil, err
		}
	}
}

func (k *sockets) mappings(programs []rpc.ProgramVersion) []Mapping {
	var all []Mapping
	for _, l := range k.streams {
		all = append(all, Mappings(programs, l)...)
	}
	return append(all, PacketMappings(programs, k.udp)...)
}

func (k *sockets) close() {
	for _, l := range k.streams {
		l.Close()
	}
	k.udp.Close()
}

// serve runs s on the sockets. It calls leave before it shuts s down.
func (k *sockets) serve(ctx context.Context, s *rpc.Server, leave func()) *Service {
	ctx, stop := context.WithCancel(ctx)
	service := &Service{addr: addrPort(k.udp.LocalAddr()), stop: stop, done: make(chan struct{})}
	var serving sync.WaitGroup
	ended := make(chan error, len(k.streams)+1)
	for _, l := range k.streams {
		serving.Go(func() { ended <- s.Serve(l) })
	}
	serving.Go(func() { ended <- s.ServePacket(k.udp) })
	go func() {
		defer close(service.done)
		defer serving.Wait()
		defer stop()
		var err error
		select {
		case <-ctx.Done():
		case err = <-ended:
		}
		leave()
		if errors.Is(err, rpc.ErrServerClosed) {
			return // whoever is shutting s down has a deadline of their own
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		service.err = errors.Join(err, s.Shutdown(ctx))
	}()
	return service
}
