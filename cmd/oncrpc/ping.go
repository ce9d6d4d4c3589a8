package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

// maxVersions bounds the range that is tried in full, since the server names it.
const maxVersions = 16

// A pinger calls procedure 0 of one program.
type pinger struct {
	*app
	transport transportFlag
	count     int
	interval  time.Duration

	options *rpc.Dialer
	host    string
	prog    uint32
	direct  bool // host has the service's own port
}

// A pingReport is the outcome for one version.
type pingReport struct {
	Program  uint32    `json:"program"`
	Version  uint32    `json:"version"`
	Service  string    `json:"service,omitzero"`
	Network  string    `json:"network"`
	Address  string    `json:"address"`
	TLS      bool      `json:"tls,omitzero"`
	Sent     int       `json:"sent"`
	Answered int       `json:"answered"`
	Times    []float64 `json:"times_ms"`
	Error    string    `json:"error,omitzero"`
}

func (a *app) pingCommand() *cobra.Command {
	p := &pinger{app: a}
	cmd := &cobra.Command{
		Use:   "ping HOST[:PORT] PROGRAM [VERSION]",
		Short: "Measure round trips to a service",
		Long: `Call procedure 0 of a program, and show how long each reply took.

PROGRAM is a number or a well-known name. Without VERSION, every version that the
server has is called. PORT is the service's own or a portmapper's; without it,
the portmapper on port 111 is asked. The command succeeds if every version
answered at least once.`,
		Example: `  oncrpc ping fileserver nfs
  oncrpc ping --udp --count 10 fileserver mountd 3
  oncrpc ping --tls-ca ca.pem fileserver nfs 4
  oncrpc ping --json 192.0.2.7:2049 100003 4`,
		Args: cobra.RangeArgs(2, 3),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			if len(args) == 1 {
				names = programs().all()
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if p.count < 1 || p.interval < 0 {
				return usagef("--count must be at least 1, and --interval not negative")
			}
			p.host = args[0]
			if p.direct, err = hasPort(p.host); err != nil {
				return err
			}
			if p.prog, err = parseProgram(args[1]); err != nil {
				return err
			}
			p.options = a.dialer()
			p.options.Retransmit = a.timeout + time.Second // UDP calls are sent once, so that losses show
			if err := a.security.apply(p.options, p.host, "none"); err != nil {
				return err
			}
			if len(args) == 2 {
				return p.pingAll(cmd.Context())
			}
			vers, ok := parseNumber(args[2])
			if !ok {
				return usagef("the version %q is not a 32-bit number", args[2])
			}
			return p.pingEach(cmd.Context(), vers)
		},
	}
	p.transport.addTo(cmd)
	a.security.addTo(cmd, "none")
	cmd.Flags().IntVarP(&p.count, "count", "c", 3, "calls to each version")
	cmd.Flags().DurationVarP(&p.interval, "interval", "i", 100*time.Millisecond, "pause between calls")
	return cmd
}

func (p *pinger) null(ctx context.Context, c rpc.Caller, prog, vers uint32) error {
	return c.Invoke(ctx, rpc.Call{Prog: prog, Vers: vers, Name: fmt.Sprintf("program %d version %d", prog, vers), Args: new(rpc.Void)})
}

func (p *pinger) connect(ctx context.Context, vers uint32) (*rpc.Client, error) {
	ctx, cancel := p.bounded(ctx)
	defer cancel()
	addr := p.host
	if !p.direct {
		found, err := portmap.Lookup(ctx, p.transport.network(), p.host, p.prog, vers)
		if err != nil {
			return nil, err
		}
		addr = found.String()
	}
	return p.options.Dial(ctx, p.transport.network(), addr)
}

// metPortmapper reports whether err came from a portmapper at the given port, and
// if so, asks that from now on.
func (p *pinger) metPortmapper(ctx context.Context, c rpc.Caller, err error) bool {
	if !p.direct || !errors.Is(err, rpc.ErrProgUnavail) {
		return false
	}
	p.direct = p.null(ctx, c, rpcb.PMAP_PROG, rpcb.PMAP_VERS) != nil
	return !p.direct
}

// pingAll learns the versions from the server's refusal of version 0.
func (p *pinger) pingAll(ctx context.Context) error {
	c, err := p.connect(ctx, portmap.AnyVersion)
	if err != nil {
		return err
	}
	defer c.Close()
	err = p.null(ctx, c, p.prog, 0)
	if p.metPortmapper(ctx, c, err) {
		return p.pingAll(ctx)
	}
	has, ok := errors.AsType[*rpc.VersionError](err)
	switch {
	case err == nil:
		return p.pingEach(ctx, 0)
	case !ok || has.RPC:
		return err
	case has.High-has.Low >= maxVersions:
		return p.pingEach(ctx, has.Low, has.High)
	}
	var versions []uint32
	for i := range has.High - has.Low + 1 {
		versions = append(versions, has.Low+i)
	}
	return p.pingEach(ctx, versions...)
}

// pingEach passes over the gaps in a range of versions.
func (p *pinger) pingEach(ctx context.Context, versions ...uint32) error {
	var reports []*pingReport
	var failure, gap error
	for _, vers := range versions {
		report, err := p.ping(ctx, vers)
		if _, mismatch := errors.AsType[*rpc.VersionError](err); mismatch || errors.Is(err, portmap.ErrNotRegistered) {
			gap = err
			continue
		}
		if report != nil {
			reports = append(reports, report)
		} else if err != nil && ctx.Err() == nil {
			p.warn(err) // now, as a later version may fail too
			err = reported{err}
		}
		if failure = cmp.Or(failure, err); ctx.Err() != nil {
			break
		}
	}
	if len(reports) == 0 {
		return cmp.Or(failure, gap)
	}
	if p.json {
		return cmp.Or(p.printJSON(reports), failure)
	}
	return failure
}

// ping fails if no call was answered, and has no report if the server refused.
func (p *pinger) ping(ctx context.Context, vers uint32) (*pingReport, error) {
	c, err := p.connect(ctx, vers)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if _, plain := p.options.Auth.(rpc.OpaqueAuth); p.options.TLS != nil || !plain && p.options.Auth != nil {
		if err := p.null(ctx, c, p.prog, vers); err != nil { // keeps the handshakes out of the times
			return nil, err
		}
	}
	r := &pingReport{
		Program: p.prog, Version: vers, Service: programs().name[p.prog],
		Network: c.RemoteAddr().Network(), Address: c.RemoteAddr().String(), Times: []float64{},
		TLS: c.TLS() != nil,
	}
	var lost error
	for r.Sent < p.count && (r.Sent == 0 || pause(ctx, p.interval)) {
		start := time.Now()
		err := p.null(ctx, c, p.prog, vers)
		ms := float64(time.Since(start)) / float64(time.Millisecond)
		if ctx.Err() != nil {
			break
		}
		if p.metPortmapper(ctx, c, err) {
			return p.ping(ctx, vers)
		}
		if e, ok := errors.AsType[*rpc.CallError](err); ok && e.Refused() && r.Sent == 0 {
			return nil, err
		}
		if r.Sent++; r.Sent == 1 {
			p.say("%s version %d at %s over %s", p.title(), vers, r.Address, r.transport())
		}
		if err != nil {
			lost, r.Error = err, err.Error()
			p.warn(err)
			continue
		}
		r.Answered, r.Times = r.Answered+1, append(r.Times, ms)
		p.say("  reply %d: %.3f ms", r.Sent, ms)
	}
	p.say("  %s", r.summary())
	if r.Answered == 0 && lost != nil {
		return r, reported{lost}
	}
	return r, ctx.Err()
}

func (p *pinger) title() string {
	if name := programs().name[p.prog]; name != "" {
		return fmt.Sprintf("program %d (%s)", p.prog, printable(name))
	}
	return fmt.Sprint("program ", p.prog)
}

func (p *pinger) say(format string, args ...any) {
	if !p.json {
		fmt.Fprintf(p.stdout, format+"\n", args...)
	}
}

func (r *pingReport) transport() string {
	if r.TLS {
		return r.Network + " with TLS"
	}
	return r.Network
}

func (r *pingReport) summary() string {
	text := fmt.Sprintf("%d sent, %d answered", r.Sent, r.Answered)
	if r.Answered == 0 {
		return text
	}
	var sum float64
	for _, ms := range r.Times {
		sum += ms
	}
	return fmt.Sprintf("%s, min/avg/max %.3f/%.3f/%.3f ms", text, slices.Min(r.Times), sum/float64(r.Answered), slices.Max(r.Times))
}

// pause sleeps, and reports whether ctx outlasted that.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
