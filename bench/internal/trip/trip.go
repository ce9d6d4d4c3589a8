// Package trip measures calls between a client and a server, each in a process
// of its own.
package trip

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/oncrpc/oncrpc/bench/internal/child"
	"github.com/oncrpc/oncrpc/bench/internal/result"
	"github.com/oncrpc/oncrpc/bench/internal/tirpc"
)

// An Address is where the servers of [Serve] are. Each has the port after the last.
type Address struct {
	Host string
	Port int
}

// A launcher starts the processes of one row.
type launcher struct {
	ctx      context.Context
	self     string
	programs []string // libtirpc's
	prefix   []string // pins a process
	profile  string
	running  []*child.Process
}

func newLauncher(ctx context.Context, plan *result.Plan, dir string) (l *launcher, err error) {
	l = &launcher{ctx: ctx, profile: plan.Profile}
	if l.self, err = os.Executable(); err != nil {
		return nil, err
	}
	if c := tirpc.Open(ctx, plan, dir); c != nil {
		if err = tirpc.OwnSpec(c); err == nil {
			l.programs, err = tirpc.Build(plan, c, "trip")
		}
	}
	return l, err
}

func (l *launcher) has(s stack) bool { return s.name != tirpc.Name || s.build < len(l.programs) }

// start runs one end of a stack, and gives it its first request.
func (l *launcher) start(s stack, end, request string, results ...any) (*child.Process, error) {
	argv := []string{l.self, "-worker", s.name}
	if s.name == tirpc.Name {
		argv = []string{l.programs[s.build]}
	} else if l.profile != "" && s.name == implOurs {
		argv = append(argv, "-cpuprofile", l.profile+"."+end)
	}
	p, err := child.Start(l.ctx, slices.Concat(l.prefix, argv)...)
	if err != nil {
		return nil, err
	}
	l.running = append(l.running, p)
	return p, p.Ask(request, results...)
}

// stop ends all processes, clients before their servers.
func (l *launcher) stop() {
	for _, p := range slices.Backward(l.running) {
		_ = p.Close() // a failure has shown in an answer already
	}
	l.running = nil
}

// impose sets up a load, and reports whether this machine can.
func (l *launcher) impose(want load) (bool, error) {
	if l.prefix = nil; want == idle {
		return true, nil
	}
	cpus := allowedCPUs()
	if _, err := exec.LookPath("taskset"); err != nil || len(cpus) < 2 {
		return false, nil
	}
	if want == oneCore {
		l.prefix = []string{"taskset", "-c", strconv.Itoa(cpus[1])}
		return true, nil
	}
	l.prefix = []string{"taskset", "-c", fmt.Sprintf("%d,%d", cpus[0], cpus[1])}
	_, first := l.start(stack{name: "busy"}, "", "spin")
	_, second := l.start(stack{name: "busy"}, "", "spin")
	return true, errors.Join(first, second)
}

// A pair is a running stack. It has no server if that is elsewhere.
type pair struct{ client, server *child.Process }

// connect starts the stack at an index, and warms it up.
func (l *launcher) connect(index int, sc scenario, remote *Address, warmUp time.Duration) (p pair, err error) {
	s, addr := stacks[index], Address{Host: "127.0.0.1"}
	if remote != nil {
		addr = Address{remote.Host, remote.Port + index}
	} else if p.server, err = l.start(s, "server", fmt.Sprintf("listen %s %s 0", sc.network, addr.Host), &addr.Port); err != nil {
		return p, err
	}
	dial := fmt.Sprintf("dial %s %s %d %d %d %d", sc.network, addr.Host, addr.Port, sc.proc, sc.ints, sc.callers)
	if p.client, err = l.start(s, "client", dial); err == nil {
		_, err = p.sample(warmUp)
	}
	return p, err
}

func (p pair) sample(stretch time.Duration) (s result.Sample, err error) {
	var calls int
	var elapsed, median, p99 int64
	client, server := child.Usage{}, child.Usage{CPU: -1, Allocs: -1}
	if p.server != nil {
		err = p.server.Ask("start")
	}
	if err == nil {
		err = p.client.Ask(fmt.Sprint("run ", int64(stretch)), &calls, &elapsed, &median, &p99, &client.CPU, &client.Allocs, &client.Bytes)
	}
	if err == nil && p.server != nil {
		err = p.server.Ask("stop", &server.CPU, &server.Allocs, &server.Bytes)
	}
	if err != nil {
		return s, err
	}
	if client.CPU += server.CPU; server.CPU < 0 {
		client.CPU = -1
	}
	s = client.Sample(calls, elapsed)
	s.Values[result.Median], s.Values[result.P99] = float64(median), float64(p99)
	if server.Allocs >= 0 {
		s.Values[result.ServerAllocs] = float64(server.Allocs) / float64(calls)
	}
	return s, nil
}

// measure fills a row, unless this machine cannot impose its load.
func (l *launcher) measure(plan *result.Plan, sc scenario, row *result.Row, remote *Address) error {
	defer l.stop()
	if ok, err := l.impose(sc.load); !ok || err != nil {
		plan.Skipped("the " + string(sc.load) + " rows: they need Linux, taskset and two cores")
		return err
	}
	var pairs []pair
	for i, s := range stacks {
		if !plan.WantsImpl(s.name) || !l.has(s) || s.joins != nil && !s.joins(sc) {
			continue
		}
		p, err := l.connect(i, sc, remote, plan.Stretch/2)
		if err != nil && remote != nil && s.name == tirpc.Name {
			plan.Skipped("a build of " + s.name + " that the server does not have")
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", row.Name(), s.name, err)
		}
		pairs, row.Cells = append(pairs, p), append(row.Cells, &result.Cell{Impl: s.name, Role: s.role})
	}
	stretch := plan.Stretch
	switch {
	case sc.load == busy && sc.callers == 1:
		// Up to one call in a hundred waits a turn of the scheduler. It takes many
		// turns to tell on which side of those the 99th percentile lies.
		stretch *= 5
	case sc.load == busy:
		stretch = stretch * 3 / 2
	}
	return plan.Interleave(row, func(i int) (result.Sample, error) { return pairs[i].sample(stretch) })
}

// Run measures the group rpc, and builds in dir. Given the address of running
// servers, it measures only the idle rows, and nothing of the servers' usage.
// It starts this program with -worker NAME, which must call [Worker].
func Run(ctx context.Context, plan *result.Plan, dir string, remote *Address) (rows []*result.Row, err error) {
	wanted := slices.DeleteFunc(scenarios(), func(sc scenario) bool {
		return !plan.WantsRow(sc.row()) || remote != nil && sc.load != idle
	})
	if len(wanted) == 0 {
		return nil, nil
	}
	l, err := newLauncher(ctx, plan, dir)
	if err != nil {
		return nil, err
	}
	for _, sc := range wanted {
		row := sc.row()
		plan.Progress(row.Name())
		if err := l.measure(plan, sc, row, remote); err != nil {
			return rows, err
		}
		if len(row.Cells) > 0 {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// Serve runs every stack's servers until ctx ends.
func Serve(ctx context.Context, plan *result.Plan, dir string, addr Address) error {
	l, err := newLauncher(ctx, plan, dir)
	if err != nil {
		return err
	}
	defer l.stop()
	for i, s := range stacks {
		for _, network := range []string{"tcp", "udp"} {
			if !plan.WantsImpl(s.name) || !l.has(s) || network == "udp" && s.name != tirpc.Name && s.servePacket == nil {
				continue
			}
			if _, err := l.start(s, network, fmt.Sprintf("listen %s %s %d", network, addr.Host, addr.Port+i)); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	plan.Progress(fmt.Sprintf("serving on %s, TCP and UDP ports %d to %d", addr.Host, addr.Port, addr.Port+len(stacks)-1))
	<-ctx.Done()
	return nil
}
