package wire

import (
	"encoding/hex"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/idl"
	"github.com/oncrpc/oncrpc/internal/schema"
)

func load(t *testing.T) (*schema.Spec, map[string]*schema.Type) {
	spec, err := idl.Load(idl.Config{}, "../specs/values.x", "../specs/shapes.x", "../specs/beyond.x")
	if err != nil {
		t.Fatal(err)
	}
	types := map[string]*schema.Type{}
	for _, def := range spec.Defs() {
		types[def.Name] = def.Type
	}
	return spec, types
}

func TestJudge(t *testing.T) {
	_, types := load(t)
	for _, test := range []struct {
		typ, input, canonical string
		fault                 Fault
		sloppy                bool
	}{
		{typ: "tiny_text", input: "00000001 61000000 ffffffff", canonical: "00000001 61000000"},
		{typ: "tiny_text", input: "00000001 61000100", canonical: "00000001 61000000", sloppy: true},
		{typ: "tiny_text", input: "00000001 61", fault: Truncated},
		{typ: "tiny_text", input: "00000004 61626364", fault: OverBound},
		{typ: "color", input: "00000003", canonical: "00000003", sloppy: true},
		{typ: "maybe_int", input: "00000002 00000007", canonical: "00000001 00000007", sloppy: true},
		{typ: "by_extreme", input: "80000000 00000001", canonical: "80000000 00000001"},
		{typ: "by_extreme", input: "ffffffff", fault: NoArm},
		{typ: "hollows", input: "ffffffff", fault: TooBig},
	} {
		input, err := hex.DecodeString(strings.ReplaceAll(test.input, " ", ""))
		if err != nil {
			t.Fatal(err)
		}
		got := Judge(types[test.typ], input)
		if got.Fault != test.fault || got.Sloppy != test.sloppy ||
			got.Fault == None && hex.EncodeToString(got.Canonical) != strings.ReplaceAll(test.canonical, " ", "") {
			t.Errorf("%s %s: fault %q, sloppy %v, canonical %x", test.typ, test.input, got.Fault, got.Sloppy, got.Canonical)
		}
	}
}

func TestSamplesAreValidAndMutationsVary(t *testing.T) {
	spec, _ := load(t)
	sampler, r := NewSampler(spec), rand.New(rand.NewPCG(1, 2))
	faults, sloppy := map[Fault]int{}, 0
	for _, def := range spec.Defs() {
		for range 20 {
			sample, ok := sampler.Sample(r, def.Type)
			if v := Judge(def.Type, sample.Bytes); !ok || v.Fault != None || v.Sloppy || len(v.Canonical) != len(sample.Bytes) {
				t.Fatalf("%s: sample %x has fault %q, sloppy %v", def.Name, sample.Bytes, v.Fault, v.Sloppy)
			}
			v := Judge(def.Type, sample.Mutate(r))
			if faults[v.Fault]++; v.Sloppy {
				sloppy++
			}
		}
	}
	if min(faults[None], faults[Truncated], faults[OverBound], faults[NoArm], sloppy) < 20 {
		t.Errorf("mutations gave faults %v and %d sloppy inputs, want plenty of each", faults, sloppy)
	}
}
