package xdr_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/oncrpc/oncrpc/xdr"
)

// everything has each kind of codec whose encodings are unique.
type everything struct {
	Choice choice
	Floats struct {
		A float32
		B []float64
	}
	ID     [3]byte
	Narrow [2]int16
	Files  []file `xdr:"max=3"`
	Colors []color
	Trees  []*taggedTree `xdr:"list"`
	Linked *node         `xdr:"optional"`
}

var seeds = []any{
	sillyprog,
	tree{Left: &tree{Marks: []int32{1, 2}}, Kids: []tree{{Left: &tree{}}, {Marks: []int32{3}}}},
	everything{
		Choice: choice{Kind: 1, A: new(int32(1)), Also: "a", Set: true}, Files: []file{sillyprog}, Colors: []color{1},
		Trees: []*taggedTree{{Kids: []taggedTree{{}}}}, Linked: &node{1, &node{}},
	},
	map[string][]int8{"a": {1}, "b": nil},
}

// checkInput holds for any b: every route accepts or refuses it alike, methods
// and reflection agree, and what Strict accepts is the one encoding of its value.
func checkInput(t *testing.T, b []byte, strict bool) {
	o := xdr.Options{Strict: strict, MaxDepth: 4}
	type outcome struct {
		used    int64
		path    string
		cause   error
		encoded string
	}
	decode := func(v any) outcome {
		got := fresh(v)
		rest, err := o.Consume(b, got)
		if err != nil {
			if len(b) > 0 {
				_ = failure(t, o, b, func() any { return fresh(v) })
			}
			e := xdrError(t, err)
			return outcome{used: e.Offset, path: e.Path(), cause: cause(e)}
		}
		used, encoded := b[:len(b)-len(rest)], marshal(t, got)
		if strict && reflect.TypeOf(v).Kind() != reflect.Map && !bytes.Equal(encoded, used) {
			t.Errorf("%T: %x came back as %x", v, used, encoded)
		}
		for name, decode := range decoders { // into a value that is in use
			if err := decode(o, used, got); err != nil || !bytes.Equal(marshal(t, got), encoded) {
				t.Errorf("%s of %x into %T: %v", name, used, v, err)
			}
		}
		return outcome{used: int64(len(used)), encoded: string(encoded)}
	}
	for _, twins := range [][2]any{{file{}, taggedFile{}}, {tree{}, taggedTree{}}} {
		if own, tagged := decode(twins[0]), decode(twins[1]); own != tagged {
			t.Errorf("%x: %T gives %+v, and reflection %+v", b, twins[0], own, tagged)
		}
	}
	decode(everything{})
	decode(map[string][]int8{})
}

func TestDamagedInput(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		b := marshal(t, seeds[i%len(seeds)])
		for range rng.IntN(3) {
			b[rng.IntN(len(b))|3*rng.IntN(2)] = byte(rng.IntN(4))
		}
		checkInput(t, b[:len(b)-rng.IntN(2)*rng.IntN(len(b))], rng.IntN(2) == 0)
	}
}

func FuzzUnmarshal(f *testing.F) {
	for _, v := range seeds {
		f.Add(marshal(f, v), true)
	}
	f.Fuzz(checkInput)
}
