// Package codec measures encoding and decoding.
package codec

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/oncrpc/oncrpc/bench/internal/child"
	"github.com/oncrpc/oncrpc/bench/internal/gen/buildbarn"
	"github.com/oncrpc/oncrpc/bench/internal/gen/calmh"
	"github.com/oncrpc/oncrpc/bench/internal/gen/generic"
	"github.com/oncrpc/oncrpc/bench/internal/gen/rasky"
	"github.com/oncrpc/oncrpc/bench/internal/gen/specialized"
	"github.com/oncrpc/oncrpc/bench/internal/loop"
	"github.com/oncrpc/oncrpc/bench/internal/result"
	"github.com/oncrpc/oncrpc/bench/internal/tirpc"
)

// The implementations that targets name. Those that end in -any go through the
// functions of package xdr, and the others through methods.
const (
	implSpecialized    = "specialized"
	implSpecializedAny = "specialized-any"
	implGeneric        = "generic"
	implGenericAny     = "generic-any"
	implShort          = "specialized-64B"
	implCopy           = "copy"
	implClone          = "bytes.Clone"
)

// An impl is one way to code messages.
type impl struct {
	name string
	role result.Role
	// open returns nil if the implementation has no part in the row.
	open func(m message, op loop.Op) (loop.Timer, error)
}

func aliases(op loop.Op) bool { return op == loop.Alias || op == loop.AliasFresh }
func decodes(op loop.Op) bool { return op != loop.Encode && op != loop.Marshal }
func renews(op loop.Op) bool  { return op == loop.Marshal || op == loop.Fresh || op == loop.AliasFresh }

func local(name string, role result.Role, t loop.Table) impl {
	return impl{name, role, func(m message, op loop.Op) (loop.Timer, error) {
		if t[m.typ] == nil {
			return nil, nil
		}
		return t[m.typ].Open(op, m.wire)
	}}
}

func floor(name string, c loop.Codec, renewing bool) impl {
	return impl{name, result.Floor, func(m message, op loop.Op) (loop.Timer, error) {
		if renews(op) != renewing {
			return nil, nil
		}
		return c.Open(op, m.wire)
	}}
}

var floors = []impl{floor(implCopy, loop.Copy, false), floor(implClone, loop.Clone, true)}

func goImpls() []impl {
	aliasing := local("calmh", result.Peer, calmh.Loops)
	return []impl{
		local(implSpecialized, result.Ours, specialized.Loops),
		local(implSpecializedAny, result.Ours, specialized.AnyLoops),
		local(implGeneric, result.Ours, generic.Loops),
		local(implGenericAny, result.Ours, generic.AnyLoops),
		{implShort, result.Reference, func(m message, op loop.Op) (loop.Timer, error) {
			if m.goal.short == nil || !aliases(op) {
				return nil, nil
			}
			return specialized.Loops[m.typ].Open(op, m.goal.short)
		}},
		{aliasing.name, result.Peer, func(m message, op loop.Op) (loop.Timer, error) {
			if m.opaques && decodes(op) && !aliases(op) {
				return nil, nil // it never copies opaques
			}
			return aliasing.open(m, op)
		}},
		local("buildbarn", result.Peer, buildbarn.Loops),
		local("rasky", result.Peer, rasky.Loops),
	}
}

// A session is the implementations of one specification, and their processes.
type session struct {
	ctx       context.Context
	plan      *result.Plan
	impls     []impl
	processes []*child.Process
}

// start adds an implementation that runs in a process of its own.
func (s *session) start(name string, role result.Role, argv ...string) error {
	if !s.plan.WantsImpl(name) {
		return nil
	}
	p, err := child.Start(s.ctx, argv...)
	if err != nil {
		return err
	}
	s.processes = append(s.processes, p)
	s.impls = append(s.impls, impl{name, role, func(m message, op loop.Op) (loop.Timer, error) {
		return loop.Remote{Process: p, Type: m.typ}.Open(op, m.wire)
	}})
	return nil
}

func (s *session) close() {
	for _, p := range s.processes {
		_ = p.Close() // a failure has shown in an answer already
	}
}

// A job is a row with what it takes to measure it.
type job struct {
	row *result.Row
	m   message
	op  loop.Op
}

// jobs returns the rows of the messages that the plan wants.
func jobs(plan *result.Plan, group string, messages []message) (wanted []job) {
	for _, m := range messages {
		for _, op := range []loop.Op{loop.Encode, loop.Marshal, loop.Decode, loop.Fresh, loop.Alias, loop.AliasFresh} {
			row := &result.Row{Group: group, Subject: m.name, Variant: string(op), Size: len(m.wire), Metric: result.Time, Targets: m.goal.targets(op)}
			if plan.WantsRow(row) && (m.opaques || !aliases(op)) {
				wanted = append(wanted, job{row, m, op})
			}
		}
	}
	return wanted
}

func (g goal) targets(op loop.Op) (targets []result.Target) {
	add := func(when bool, t result.Target) {
		if when {
			targets = append(targets, t)
		}
	}
	ratio := map[loop.Op]float64{loop.Encode: g.encode, loop.Decode: g.decode, loop.Alias: g.decode, loop.Fresh: g.fresh, loop.AliasFresh: g.fresh}[op]
	if g.everyWay {
		ratio = max(ratio, g.encode)
		return []result.Target{
			{Impl: implSpecialized, Against: tirpc.Name, Faster: ratio},
			{Impl: implSpecializedAny, Against: tirpc.Name, Faster: ratio},
		}
	}
	reuses := op == loop.Encode || op == loop.Decode
	add(ratio > 0, result.Target{Impl: implSpecialized, Faster: ratio})
	add(g.ofCopy > 0 && reuses, result.Target{Impl: implSpecialized, Against: implCopy, Within: g.ofCopy})
	add(g.ofClone > 0 && op == loop.Fresh, result.Target{Impl: implSpecialized, Against: implClone, Within: g.ofClone})
	add(g.short != nil && aliases(op), result.Target{Impl: implSpecialized, Against: implShort, Within: 1.25})
	add(g.overGeneric > 0 && reuses, result.Target{Impl: implSpecialized, Against: implGeneric, Faster: g.overGeneric})
	add(g.freshAllocs > 0 && op == loop.Fresh, result.Target{Impl: implSpecialized, Metric: result.Allocs, AtMost: g.freshAllocs})
	add(op == loop.Encode, result.Target{Impl: implSpecialized, Metric: result.Allocs})
	add(reuses || op == loop.Fresh, result.Target{Impl: implGeneric, Against: tirpc.Name, Faster: 1})
	return targets
}

// measure fills the rows of the jobs.
func (s *session) measure(jobs []job) (rows []*result.Row, err error) {
	for _, j := range jobs {
		s.plan.Progress(j.row.Name())
		stretch := s.plan.Stretch
		if renews(j.op) {
			stretch *= 2 // to span several collections
		}
		var timers []loop.Timer
		var counts []int
		for _, im := range append(s.impls, floors...) {
			if !s.plan.WantsImpl(im.name) {
				continue
			}
			timer, err := im.open(j.m, j.op)
			if err == nil && timer == nil {
				continue
			}
			n := 0
			if err == nil {
				n, err = calibrate(timer, stretch)
			}
			if err != nil {
				return rows, fmt.Errorf("%s: %s: %w", j.row.Name(), im.name, err)
			}
			timers, counts = append(timers, timer), append(counts, n)
			j.row.Cells = append(j.row.Cells, &result.Cell{Impl: im.name, Role: im.role})
		}
		err := s.plan.Interleave(j.row, func(i int) (result.Sample, error) {
			elapsed, used, err := timers[i](counts[i])
			return used.Sample(counts[i], elapsed), errors.Join(err, s.ctx.Err())
		})
		if err != nil {
			return rows, err
		}
		rows = append(rows, j.row)
	}
	return rows, nil
}

// calibrate returns how many operations take about the given time. Its first
// run, like every other, checks the bytes.
func calibrate(timer loop.Timer, stretch time.Duration) (int, error) {
	for n := 1; ; n *= 8 {
		elapsed, _, err := timer(n)
		if err != nil {
			return 0, err
		}
		if n > 1 && elapsed > int64(stretch)/16 {
			return max(1, int(int64(n)*int64(stretch)/elapsed)), nil
		}
	}
}

// Run measures the messages of the benchmark's own specification, as the groups
// codec and wide. It builds in dir.
func Run(ctx context.Context, plan *result.Plan, dir string) ([]*result.Row, error) {
	messages, wide := mainMessages(), wideMessages()
	wanted := append(jobs(plan, "codec", messages), jobs(plan, "wide", wide)...)
	if len(wanted) == 0 {
		return nil, nil
	}
	s := &session{ctx: ctx, plan: plan, impls: goImpls()}
	defer s.close()
	if err := s.startC(dir, tirpc.OwnSpec, append(messages, wide...)); err != nil {
		return nil, err
	}
	return s.measure(wanted)
}
