// Package conformance checks generated code, in both modes, against RFC 4506
// and against C rpcgen with libtirpc.
//
// The specs folder holds a spec for every construct, and the generic and
// special folders hold what rpcgen makes of them. The checks themselves work
// on any spec: with ONCRPC_CORPUS set to a folder that has a SETS.tsv file,
// TestCorpus runs them on each set that it lists.
package conformance

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/oncrpc/oncrpc/internal/conformance/wire"
	"github.com/oncrpc/oncrpc/internal/idl"
	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

// A Type is a generated type with the bytes that it must have.
type Type struct {
	Name   string // empty if Go has no such type
	CName  string // empty if C has no such type
	Schema *schema.Type
	Modes  [2]*Mode // generic, then specialized; set by Bind

	sampler *wire.Sampler
}

// A Mode is a Type as one mode of the generator has written it.
type Mode struct {
	goType reflect.Type
	dirty  Value // decoded into again and again
}

// New returns a zero value.
func (m *Mode) New() Value { return reflect.New(m.goType).Interface().(Value) }

func (m *Mode) String() string { return m.goType.String() }

// Load returns the types that the given files declare.
func Load(files ...string) ([]*Type, error) {
	spec, err := idl.Load(idl.Config{}, files...)
	if err != nil {
		return nil, err
	}
	// Lowering changes a spec, so the names come from a second copy.
	lowered, err := idl.Load(idl.Config{}, files...)
	if err != nil {
		return nil, err
	}
	declared := lowered.Defs()
	schema.Lower(lowered)
	names, chains := naming.Assign(lowered), map[*schema.Def]string{}
	for _, def := range lowered.Defs() {
		if def.Type.Kind == schema.Chain {
			chains[def.Type.Elem.Def] = names.Of(def)
		}
	}

	sampler := wire.NewSampler(spec)
	var types []*Type
	for i, def := range spec.Defs() {
		whole := &Type{Name: names.Of(declared[i]), Schema: def.Type, sampler: sampler}
		if def.Pos.Filename != "" {
			whole.CName = def.Name
		}
		types = append(types, whole)
		// The Go type of a list node has no link; its chain stands for the whole.
		if named := (&schema.Type{Kind: schema.Named, Def: def}).Resolved(); named.Def.IsListNode() {
			fields := named.Def.Type.Fields
			unlinked := &schema.Type{Kind: schema.Struct, Fields: fields[:len(fields)-1]}
			types = append(types, &Type{Name: whole.Name, Schema: unlinked, sampler: sampler})
			whole.Name = chains[declared[i]]
		}
	}
	return types, nil
}

// Bind loads the types of files and finds each in the tables of the two modes.
// It leaves out those that exist only in C.
func Bind(generic, specialized Table, files ...string) ([]*Type, error) {
	all, err := Load(files...)
	var types []*Type
	for _, t := range all {
		if t.Name == "" {
			continue
		}
		for i, table := range []Table{generic, specialized} {
			v, ok := table[t.Name].(Value)
			if !ok {
				return nil, fmt.Errorf("type %s is missing, or lacks a method", t.Name)
			}
			t.Modes[i] = &Mode{goType: reflect.TypeOf(v).Elem()}
			t.Modes[i].dirty = t.Modes[i].New()
		}
		types = append(types, t)
	}
	return types, err
}

// sample returns the value that a seed stands for, and the source of randomness
// that made it.
func (t *Type) sample(seed uint64) (_ wire.Sample, _ *rand.Rand, ok bool) {
	r := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(t.Name+t.CName))), seed))
	sample, ok := t.sampler.Sample(r, t.Schema)
	return sample, r, ok
}

// Samples yields the samples of the seeds below n, each with a source of
// randomness for the caller.
func (t *Type) Samples(n uint64) iter.Seq2[wire.Sample, *rand.Rand] {
	return func(yield func(wire.Sample, *rand.Rand) bool) {
		for seed := range n {
			if sample, r, ok := t.sample(seed); !ok || !yield(sample, r) {
				return
			}
		}
	}
}

// Check runs [Type.CheckSeed] on the seeds below n.
func (t *Type) Check(n uint64) (err error) {
	for seed := uint64(0); seed < n && err == nil; seed++ {
		err = t.CheckSeed(seed)
	}
	return err
}

// CheckSeed decodes and encodes one sample of the type, and mutations of it.
func (t *Type) CheckSeed(seed uint64) error {
	const mutations = 3
	sample, r, ok := t.sample(seed)
	if !ok {
		return nil
	}
	if err := t.CheckInput(sample.Bytes); err != nil {
		return err
	}
	for _, m := range t.Modes {
		if err := m.checkEncoders(sample.Bytes); err != nil {
			return fmt.Errorf("%s, value %.400x: %w", m, sample.Bytes, err)
		}
	}
	for range mutations {
		if err := cmp.Or(t.CheckInput(sample.Mutate(r)), t.checkDisturbed(r, sample.Bytes)); err != nil {
			return err
		}
	}
	return nil
}

// CheckAll runs [Type.Check] on all the types of files.
func CheckAll(t *testing.T, n uint64, generic, specialized Table, files ...string) {
	types, err := Bind(generic, specialized, files...)
	if err != nil {
		t.Fatal(err)
	}
	for _, typ := range types {
		if err := typ.Check(n); err != nil {
			t.Errorf("%.3000v", err)
		}
	}
	t.Logf("%d types", len(types))
}
