package conformance_test

import (
	"encoding/hex"
	"flag"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/oncrpc/oncrpc/internal/conformance"
	"github.com/oncrpc/oncrpc/internal/conformance/generic"
	"github.com/oncrpc/oncrpc/internal/conformance/special"
)

var samples = flag.Uint64("samples", 30, "how many values of each type to try; a fifth as many with -race and in the corpus")

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// cFiles are the specs that C rpcgen can compile.
var cFiles = []string{"specs/values.x", "specs/shapes.x", "specs/service.x"}

var bindOnce = sync.OnceValues(func() ([]*conformance.Type, error) {
	return conformance.Bind(generic.TypeTable, special.TypeTable, append(cFiles, "specs/beyond.x")...)
})

func ownTypes(t testing.TB) []*conformance.Type {
	types, err := bindOnce()
	if err != nil {
		t.Fatal(err)
	}
	return types
}

func modes(t testing.TB, name string) [2]*conformance.Mode { return ownType(t, name).Modes }

// ownType returns the type with the given Go name.
func ownType(t testing.TB, name string) *conformance.Type {
	types := ownTypes(t)
	i := slices.IndexFunc(types, func(typ *conformance.Type) bool { return typ.Name == name })
	if i < 0 {
		t.Fatalf("no type %s", name)
	}
	return types[i]
}

// unhex decodes hexadecimal, ignoring spaces.
func unhex(t testing.TB, s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestEveryType(t *testing.T) {
	n := *samples
	if raceEnabled() {
		n /= 5
	}
	for _, typ := range ownTypes(t) {
		t.Run(typ.Name, func(t *testing.T) {
			t.Parallel()
			if err := typ.Check(n); err != nil {
				t.Errorf("%.3000v", err)
			}
		})
	}
}

func TestEveryTruncation(t *testing.T) {
	for _, typ := range ownTypes(t) {
		for sample := range typ.Samples(2) {
			for n := range min(len(sample.Bytes), 200) {
				if err := typ.CheckInput(sample.Bytes[:n]); err != nil {
					t.Errorf("%.3000v", err)
					break
				}
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	types := ownTypes(f)
	for i, typ := range types {
		for sample := range typ.Samples(1) {
			f.Add(uint8(i), sample.Bytes)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, input []byte) {
		if err := types[int(which)%len(types)].CheckInput(input); err != nil {
			t.Errorf("%.3000v", err)
		}
	})
}

// FuzzRoundTrip starts from valid values, so it reaches the encoders too.
func FuzzRoundTrip(f *testing.F) {
	types := ownTypes(f)
	f.Add(uint8(0), uint64(0))
	f.Fuzz(func(t *testing.T, which uint8, seed uint64) {
		if err := types[int(which)%len(types)].CheckSeed(seed); err != nil {
			t.Errorf("%.3000v", err)
		}
	})
}
