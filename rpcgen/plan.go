package rpcgen

import (
	"slices"
	"strconv"
	"strings"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// An op is what a step codes.
type op uint8

const (
	opScalar      op = iota // a number, bool or enum
	opFixedOpaque           // an array of bytes
	opBytes                 // a string or variable opaque
	opCall                  // a named type, through its own methods
	opRepeat                // a fixed array: body for each element
	opArray                 // a variable array: the count, then body for each element
	opOptional              // the flag, then body if there is a value
	opList                  // a linked list: body for each entry
	opSwitch                // the arm that the discriminant, already coded, selects

	// Only Go source has these.
	opNarrow  // an integer whose range is checked
	opPointer // body, behind a pointer that has no flag
	opDynamic // a part that is left to reflection
	opWhen    // body, if a discriminant selects it
	opLinked  // body for the receiver, and for each entry that it leads to

	// Only the passes make these.
	opVector // a fixed or variable array, through a byte swap
	opRun    // body, all fixed, behind one length check
)

// A step codes one part of a value. A type's plan is a list of steps, from
// which its encoder, decoder and size are all printed.
type step struct {
	op    op
	at    place
	typ   *schema.Type // for opCall the name, and otherwise never a name
	named *schema.Def  // the Go type of at, if it has a name
	shape schema.Shape
	body  []step
	bind  string // a statement that starts each round of a loop
	arms  []arm  // for opSwitch
	when  *guard // for opWhen
}

// An arm is one case of an opSwitch.
type arm struct {
	*schema.Arm
	at   place
	body []step
}

// A place is where a part of a value is, as a Go expression and as the path
// that an error shows.
type place struct {
	expr    string
	pointer bool     // expr points to the part
	path    string   // with [] for each index
	indexes []string // the loop variables for those
	level   int      // how many loops and slots enclose the part
}

// receiver is the place of the whole value in its methods.
var receiver = place{expr: "v", pointer: true}

func (p place) value() string {
	if p.pointer {
		return "*" + p.expr
	}
	return p.expr
}

func (p place) address() string {
	if p.pointer {
		return p.expr
	}
	return "&" + p.expr
}

// operand returns the part ready for a selector, or for an index if it is an
// array. Go follows the pointer itself in those.
func (p place) operand() string { return parenthesize(p.expr) }

func parenthesize(expr string) string {
	if strings.HasPrefix(expr, "*") {
		return "(" + expr + ")"
	}
	return expr
}

func (p place) field(name string) place {
	p.expr, p.pointer = p.operand()+"."+name, false
	p.path = strings.TrimPrefix(p.path+"."+name, ".")
	return p
}

func (p place) target() place {
	p.expr, p.pointer = p.value(), true
	return p
}

// local returns the name of a variable that belongs to this level.
func (p place) local(name string) string {
	if p.level == 0 {
		return name
	}
	return name + strconv.Itoa(p.level+1)
}

// element returns the place of each element of the array or slice at p.
func (p place) element(kind schema.Kind) place {
	i, base := p.local("i"), parenthesize(p.value())
	if kind == schema.FixedArray {
		base = p.operand()
	}
	return place{expr: base + "[" + i + "]", path: p.path + "[]", indexes: append(slices.Clip(p.indexes), i), level: p.level + 1}
}

// pinned returns p with the variable of its innermost loop replaced by n.
func (p place) pinned(n int) place {
	last := len(p.indexes) - 1
	index := "[" + strconv.Itoa(n) + "]"
	cut := strings.LastIndex(p.path, "[]")
	p.expr = strings.Replace(p.expr, "["+p.indexes[last]+"]", index, 1)
	p.path, p.indexes, p.level = p.path[:cut]+index+p.path[cut+2:], p.indexes[:last], p.level-1
	return p
}

// plan returns the steps for a value of type d at p.
func (g *generator) plan(d *schema.Def, p place) []step {
	if d.Type.Kind == schema.Optional {
		return g.steps(d.Type, nil, p.field(optionalField))
	}
	return g.steps(d.Type, d, p)
}

func (g *generator) steps(t *schema.Type, named *schema.Def, p place) []step {
	t = t.Resolved()
	p = p.unnamed(t)
	s := step{at: p, typ: t, named: named, shape: g.layout.Shape(t)}
	if s.shape.Fixed && s.shape.Size == 0 {
		return nil
	}
	if steps, ok := g.nativeSteps(s); ok {
		return steps
	}
	switch t.Kind {
	case schema.Struct:
		return g.fieldSteps(t, p)
	case schema.Union:
		s.op, s.arms = opSwitch, g.arms(named, p)
		return append(g.steps(t.Switch.Type, nil, p.field(g.names.Of(t.Switch))), s)
	case schema.Named:
		s.op, s.named = opCall, t.Def
	case schema.FixedOpaque, schema.Quadruple:
		s.op = opFixedOpaque
	case schema.String, schema.Opaque:
		s.op = opBytes
	case schema.Optional:
		s.op, s.body = opOptional, g.steps(t.Elem, nil, p.target())
	case schema.FixedArray:
		s.op = opRepeat
	case schema.Array:
		s.op = opArray
	case schema.List, schema.Chain:
		s.op = opList
	}
	if s.op == opRepeat || s.op == opArray || s.op == opList {
		at := p.element(t.Kind)
		if kind := t.Elem.Underlying().Kind; g.Specialize && !s.shape.Fixed && (kind == schema.Struct || kind == schema.Union) {
			// Inlined code names the element often, and should find it once.
			s.bind = p.local("e") + " := " + at.address()
			at.expr, at.pointer = p.local("e"), true
		}
		s.body = g.steps(t.Elem, nil, at)
	}
	return []step{s}
}

func (g *generator) arms(union *schema.Def, p place) []arm {
	arms := make([]arm, len(union.Type.Arms))
	slot := g.layout.Slot(union)
	for i, a := range union.Type.Arms {
		arms[i].Arm = a
		if a.Type.Kind == schema.Void {
			continue
		}
		at := p.field(g.names.Of(a))
		if slot {
			at.expr, at.pointer, at.level = p.local("arm"), true, p.level+1
		}
		arms[i].at, arms[i].body = at, g.steps(a.Type, nil, at)
	}
	return arms
}

// discriminant returns the place of the discriminant of an opSwitch.
func (g *generator) discriminant(s step) place { return s.at.field(g.names.Of(s.typ.Switch)) }

// rewrite replaces every list of steps, innermost first, with what f makes of it.
func rewrite(steps []step, f func([]step) []step) []step {
	for i := range steps {
		s := &steps[i]
		s.body = rewrite(s.body, f)
		for j := range s.arms {
			s.arms[j].body = rewrite(s.arms[j].body, f)
		}
	}
	return f(steps)
}

// cost measures how much code the steps make. A fixed step is one statement,
// and any other brings its error handling.
func cost(steps []step) int {
	n := 0
	for _, s := range steps {
		n += 1 + cost(s.body)
		if !s.shape.Fixed {
			n++
		}
		for _, a := range s.arms {
			n += 1 + cost(a.body)
		}
	}
	return n
}
