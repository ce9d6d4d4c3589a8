package schema

// maxFlatArms is the most non-void arms that a union keeps as fields.
const maxFlatArms = 8

// A Shape is what can be known about a type's encoding without a value.
type Shape struct {
	// Fixed means that every value takes Size bytes and encoding cannot fail.
	// Otherwise Size is a lower bound.
	Fixed bool
	Size  int
	// Word is 4 or 8 if the type is nothing but numbers of that width, so that
	// memory and wire differ only in byte order.
	Word int
	// Checked means that a fixed type has something for strict decoding to check.
	Checked bool
	// Allocations is how often decoding a value may allocate: 0, 1 or Many.
	Allocations int
}

// Many stands for more than one allocation.
const Many = 2

// A Layout holds the shapes of the types of a lowered Spec, and how they nest.
type Layout struct {
	shapes    map[*Def]Shape
	recursive map[*Def]bool
	deep      map[*Def]bool
	slot      map[*Def]bool
}

// NewLayout works out the layout of spec, which has been through [Lower].
func NewLayout(spec *Spec) *Layout {
	l := &Layout{shapes: map[*Def]Shape{}, slot: map[*Def]bool{}}
	defs := spec.Defs()
	containsItself, _ := findCycles(defs, func(t *Type) bool { return t.Kind == FixedArray })
	for _, d := range defs {
		l.slot[d] = d.Type.Kind == Union && (valueArms(d.Type) > maxFlatArms || containsItself[d])
	}
	l.recursive, l.deep = findCycles(defs, func(t *Type) bool { return t.Kind != FixedArray || t.Len.N > 0 })
	for _, d := range defs {
		l.def(d)
	}
	return l
}

// Recursive reports whether a value of d can hold another.
func (l *Layout) Recursive(d *Def) bool { return l.recursive[d] }

// Deep reports whether a value of d can nest without end.
func (l *Layout) Deep(d *Def) bool { return l.deep[d] }

// Slot reports whether d is a union that keeps its arm behind one pointer,
// because it has many arms or contains itself.
func (l *Layout) Slot(d *Def) bool { return l.slot[d] }

func valueArms(t *Type) int {
	n := 0
	for _, arm := range t.Arms {
		if arm.Type.Kind != Void {
			n++
		}
	}
	return n
}

func (l *Layout) def(d *Def) Shape {
	shape, ok := l.shapes[d]
	if !ok {
		// A type that meets itself does so through a union.
		l.shapes[d] = Shape{Size: 4, Allocations: Many}
		shape = l.Shape(d.Type)
		if l.Slot(d) {
			shape.Allocations = min(shape.Allocations+1, Many)
		}
		l.shapes[d] = shape
	}
	return shape
}

// Shape returns the shape of t.
func (l *Layout) Shape(t *Type) Shape {
	n := int(t.Len.N)
	switch t.Kind {
	case Void:
		return Shape{Fixed: true}
	case Int32, Uint32, Float32:
		return Shape{Fixed: true, Size: 4, Word: 4}
	case Int64, Uint64, Float64:
		return Shape{Fixed: true, Size: 8, Word: 8}
	case Bool, Enum:
		return Shape{Fixed: true, Size: 4, Checked: true}
	case Quadruple:
		return Shape{Fixed: true, Size: 16}
	case FixedOpaque:
		return Shape{Fixed: true, Size: (n + 3) &^ 3, Checked: n%4 != 0}
	case FixedArray:
		if n == 0 {
			return Shape{Fixed: true}
		}
		shape := l.Shape(t.Elem)
		shape.Size *= n
		shape.Allocations = min(shape.Allocations*min(n, Many), Many)
		return shape
	case Struct:
		return t.Go.adjust(l.structShape(t.Fields))
	case Narrow, Pointer, Dynamic:
		return l.nativeShape(t)
	case Union:
		shape := l.Shape(t.Arms[0].Type)
		for _, arm := range t.Arms[1:] {
			s := l.Shape(arm.Type)
			shape.Size, shape.Allocations = min(shape.Size, s.Size), max(shape.Allocations, s.Allocations)
		}
		return Shape{Size: 4 + shape.Size, Allocations: shape.Allocations}
	case Named:
		return l.def(t.Def)
	default: // a length or a flag, and maybe no more
		if t.Elem == nil || t.Elem.Underlying().Kind.IsNumber() {
			return Shape{Size: 4, Allocations: 1}
		}
		return Shape{Size: 4, Allocations: Many}
	}
}

func (l *Layout) structShape(fields []*Field) Shape {
	shape := Shape{Fixed: true}
	for i, f := range fields {
		s := Shape{Allocations: Many}
		if f.When == nil {
			s = l.Shape(f.Type)
		}
		if i == 0 {
			shape.Word = s.Word
		} else if s.Word != shape.Word {
			shape.Word = 0
		}
		shape.Fixed = shape.Fixed && s.Fixed
		shape.Size += s.Size
		shape.Checked = shape.Checked || s.Checked
		shape.Allocations = min(shape.Allocations+s.Allocations, Many)
	}
	return shape
}

// findCycles returns the types that lie on a cycle and the types that reach
// one. It goes into the element of a type only if follow says so. This is
// Tarjan's algorithm for strongly connected components.
func findCycles(defs []*Def, follow func(*Type) bool) (on, reach map[*Def]bool) {
	const finished = int(^uint(0) >> 1)
	on, reach = map[*Def]bool{}, map[*Def]bool{}
	low := map[*Def]int{}
	var stack []*Def
	var visit func(d *Def)
	visit = func(d *Def) {
		base, index := len(stack), len(low)+1
		stack, low[d] = append(stack, d), index
		d.Type.references(follow, func(next *Def) {
			if low[next] == 0 {
				visit(next)
			}
			low[d] = min(low[d], low[next])
			on[d] = on[d] || low[next] != finished
			reach[d] = reach[d] || on[d] || reach[next]
		})
		if low[d] == index {
			for _, member := range stack[base:] {
				low[member] = finished
			}
			stack = stack[:base]
		}
	}
	for _, d := range defs {
		if low[d] == 0 {
			visit(d)
		}
	}
	return on, reach
}

// references calls f with each name that t uses.
func (t *Type) references(follow func(*Type) bool, f func(*Def)) {
	if t.Kind == Named {
		f(t.Def)
	}
	if t.Elem != nil && follow(t) {
		t.Elem.references(follow, f)
	}
	for _, field := range t.Fields {
		field.Type.references(follow, f)
	}
	for _, arm := range t.Arms {
		arm.Type.references(follow, f)
	}
}
