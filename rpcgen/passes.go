package rpcgen

import (
	"slices"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// Inlining trades code size for calls. The budgets are in the units of cost.
const (
	maxInlineCost  = 8  // of one type that is inlined
	functionBudget = 32 // that inlining may add to one function
	maxUnroll      = 4  // elements of a fixed array that get a statement each
)

// specialize returns the plan of d after all passes.
func (g *generator) specialize(d *schema.Def) []step {
	budget := functionBudget
	steps := g.inline(g.plan(d, receiver), &budget)
	steps = rewrite(steps, g.vectorize)
	steps = rewrite(steps, unroll)
	return fuse(steps)
}

// inline replaces calls of small types with their steps, until the budget is spent.
func (g *generator) inline(steps []step, budget *int) []step {
	return rewrite(steps, func(steps []step) []step {
		var out []step
		for _, s := range steps {
			if s.op == opCall && g.spendOn(s.named, budget) {
				out = append(out, g.inline(g.plan(s.named, s.at), budget)...)
			} else {
				out = append(out, s)
			}
		}
		return out
	})
}

// spendOn reports whether to inline d, and takes its cost from the budget.
func (g *generator) spendOn(d *schema.Def, budget *int) bool {
	if g.imported[d.Declared()] != nil {
		// Its package may have no PutXDR to call, or a slot that is hidden.
		return g.layout.Shape(d.Type).Fixed
	}
	if g.layout.Recursive(d) {
		return false
	}
	growth := g.inlinedCost(d) - 1
	if growth > 0 && (growth >= maxInlineCost || growth > *budget) {
		return false
	}
	*budget -= growth
	return true
}

// inlinedCost returns the cost of the plan of d, without what it may call.
func (g *generator) inlinedCost(d *schema.Def) int {
	n, ok := g.costs[d]
	if !ok {
		n = cost(g.plan(d, receiver))
		g.costs[d] = n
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

// fuse gathers neighbouring fixed steps into runs.
func fuse(steps []step) []step {
	var out []step
	for _, s := range steps {
		if !s.shape.Fixed {
			s.body = fuse(s.body)
			s.arms = slices.Clone(s.arms)
			for i := range s.arms {
				s.arms[i].body = fuse(s.arms[i].body)
			}
			out = append(out, s)
			continue
		}
		if len(out) == 0 || out[len(out)-1].op != opRun {
			out = append(out, step{op: opRun, at: s.at, shape: schema.Shape{Fixed: true}})
		}
		run := &out[len(out)-1]
		run.body = append(run.body, s)
		run.shape.Size += s.shape.Size
		run.shape.Checked = run.shape.Checked || s.shape.Checked
	}
	return out
}
