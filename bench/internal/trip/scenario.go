package trip

import (
	"fmt"

	gen "github.com/oncrpc/oncrpc/bench/internal/gen/specialized"
	"github.com/oncrpc/oncrpc/bench/internal/result"
	"github.com/oncrpc/oncrpc/bench/internal/tirpc"
)

// A load is what the two processes have of the machine.
type load string

const (
	idle    load = "idle"
	oneCore load = "one-core" // both are pinned to the same one
	busy    load = "busy"     // they share two cores with two busy loops
)

const manyCallers = 64

// A scenario is one row.
type scenario struct {
	work
	network string
	callers int
	load    load
}

func scenarios() (all []scenario) {
	null, small, large := work{proc: gen.PING}, work{gen.ECHO, 20}, work{gen.ECHO, 2000}
	for _, l := range []load{idle, oneCore, busy} {
		for _, network := range []string{"tcp", "udp"} {
			for _, w := range []work{null, small, large} {
				all = append(all, scenario{w, network, 1, l})
			}
		}
		if l != oneCore {
			all = append(all,
				scenario{null, "tcp", manyCallers, l}, scenario{small, "tcp", manyCallers, l}, scenario{large, "tcp", manyCallers, l},
				scenario{null, "udp", manyCallers, l}, scenario{small, "udp", manyCallers, l},
				scenario{work{proc: gen.PUT}, "tcp", 1, l}, scenario{work{proc: gen.GET}, "tcp", 1, l})
		}
	}
	return all
}

func (s scenario) row() *result.Row {
	subject := map[uint32]string{gen.PING: "null", gen.ECHO: fmt.Sprint("echo", s.ints), gen.PUT: "put1m", gen.GET: "get1m"}[s.proc] + "-" + s.network
	if s.callers > 1 {
		subject += fmt.Sprint("-x", s.callers)
	}
	r := &result.Row{Group: "rpc", Subject: subject, Variant: string(s.load), Metric: result.Median, Targets: s.targets()}
	if s.callers > 1 || s.bulk() {
		r.Metric = result.Time
	}
	for i := range r.Targets {
		r.Targets[i].Impl = implOurs
	}
	return r
}

func (s scenario) targets() []result.Target {
	large := s.ints > 1000
	pick := func(ifSmall, ifLarge float64) float64 {
		if large {
			return ifLarge
		}
		return ifSmall
	}
	targets := []result.Target{{Metric: result.Allocs}, {Metric: result.ServerAllocs, AtMost: 2}}
	switch {
	case s.load == busy:
		return []result.Target{{Against: implBlocking, Metric: result.Median, Within: 1}, {Against: implBlocking, Metric: result.P99, Within: 1}}
	case s.load == oneCore:
		return []result.Target{{Against: tirpc.Name, Faster: pick(1, 2)}}
	case s.bulk():
		return append(targets, result.Target{Against: implStream, Faster: 0.8})
	case s.callers > 1 && s.network == "udp":
		return append(targets, result.Target{Against: tirpc.Name, Faster: 2})
	case s.callers > 1:
		return append(targets, result.Target{Faster: pick(6, 5)})
	case !large:
		targets = append(targets, result.Target{Against: tirpc.Name, Metric: result.CPU, Within: 1})
	}
	return append(targets, result.Target{Against: tirpc.Name, Faster: pick(2, 3)})
}
