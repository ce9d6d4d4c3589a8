package rpcgen

import (
	"github.com/oncrpc/oncrpc/internal/schema"
)

// Inlining trades code size for calls. The budgets are in the units of cost.
const (
	inlineBudget     = 5  // for a type that is coded once
	loopInlineBudget = 32 // for a type in a loop, where the call would be repeated
	maxInlinedCalls  = 64 // within one type, since a mere wrapper costs nothing
	maxUnroll        = 4  // elements of a fixed array that get a statement each
)

// specialize returns the plan of d after all passes, with the calls inlined that
// chosen reports.
func (g *generator) specialize(d *schema.Def, chosen func(step) bool) []step {
	steps := g.inline(g.plan(d, receiver), chosen)
	steps = rewrite(steps, g.vectorize)
	steps = rewrite(steps, unroll)
	return fuse(steps)
}

// inline replaces the chosen calls with the steps of their types.
func (g *generator) inline(steps []step, chosen func(step) bool) []step {
	return rewrite(steps, func(steps []step) []step {
		var out []step
		for _, s := range steps {
			if s.op == opCall && chosen(s) {
				out = append(out, g.inline(g.plan(s.named, s.at), chosen)...)
			} else {
				out = append(out, s)
			}
		}
		return out
	})
}

// mustInline reports whether the opCall s would join a run, though its type is
// from a package that may have no PutXDR to call.
func (g *generator) mustInline(s step) bool {
	return s.shape.Fixed && g.imported[s.named.Declared()] != nil
}

// inlines reports whether the opCall s is worth inlining.
func (g *generator) inlines(s step) bool {
	switch {
	case g.imported[s.named.Declared()] != nil:
		return g.mustInline(s)
	case g.layout.Recursive(s.named), s.named.Type.Go.Link != nil:
		return false
	case len(s.at.indexes) > 0 && !s.shape.Fixed:
		return g.inlinedCost(site{s.named, true}) <= loopInlineBudget
	}
	return g.inlinedCost(site{s.named, false}) <= inlineBudget
}

// A site is a type with what decides how much is inlined within it.
type site struct {
	def    *schema.Def
	inLoop bool
}

// inlinedCost returns the cost of a type with the small types inside it inlined.
func (g *generator) inlinedCost(s site) int {
	n, ok := g.costs[s]
	if !ok {
		at := receiver
		if s.inLoop {
			at = at.element(schema.Array)
		}
		calls := 0
		n = cost(g.inline(g.plan(s.def, at), func(call step) bool {
			calls++
			return g.inlines(call)
		}))
		if calls > maxInlinedCalls {
			n = max(n, loopInlineBudget+1)
		}
		g.costs[s] = n
	}
	return n
}

// vectorize replaces loops over numbers of one width with a byte swap.
func (g *generator) vectorize(steps []step) []step {
	for i, s := range steps {
		if s.op != opArray && (s.op != opRepeat || canUnroll(s)) {
			continue
		}
		if word := g.layout.Shape(s.typ.Elem).Word; word != 0 {
			steps[i].op, steps[i].body, steps[i].shape.Word = opVector, nil, word
		}
	}
	return steps
}

func canUnroll(s step) bool {
	return s.op == opRepeat && s.typ.Len.N <= maxUnroll && len(s.body) == 1 && s.body[0].op == opScalar
}

// unroll replaces loops over a few scalars with a step for each.
func unroll(steps []step) []step {
	var out []step
	for _, s := range steps {
		if !canUnroll(s) {
			out = append(out, s)
			continue
		}
		for i := range int(s.typ.Len.N) {
			element := s.body[0]
			element.at = element.at.pinned(i)
			out = append(out, element)
		}
	}
	return out
}

// fuse gathers neighbouring fixed steps into runs, at every level.
func fuse(steps []step) []step {
	for i := range steps {
		if s := &steps[i]; !s.shape.Fixed {
			s.body = fuse(s.body)
			for j := range s.arms {
				s.arms[j].body = fuse(s.arms[j].body)
			}
		}
	}
	return gather(steps)
}

// gather joins neighbouring fixed steps, and runs, into one run.
func gather(steps []step) []step {
	var out []step
	for _, s := range steps {
		if !s.shape.Fixed {
			out = append(out, s)
			continue
		}
		if len(out) == 0 || out[len(out)-1].op != opRun {
			out = append(out, step{op: opRun, at: s.at, shape: schema.Shape{Fixed: true}})
		}
		run := &out[len(out)-1]
		if s.op == opRun {
			run.body = append(run.body, s.body...)
		} else {
			run.body = append(run.body, s)
		}
		run.shape.Size += s.shape.Size
		run.shape.Checked = run.shape.Checked || s.shape.Checked
	}
	return out
}
