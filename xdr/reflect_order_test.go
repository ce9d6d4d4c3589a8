package xdr_test

import (
	"bytes"
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/xdr"
)

func checkMapOrder[K cmp.Ordered](t *testing.T, key func() K) {
	t.Helper()
	for _, n := range []int{1, 30, 40, 1000} {
		m := map[K]bool{}
		for range n {
			m[key()] = true
		}
		type entry struct {
			Key     K
			Present bool
		}
		var entries []entry
		for _, k := range slices.Sorted(maps.Keys(m)) {
			entries = append(entries, entry{k, true})
		}
		want, _ := xdr.Marshal(entries)
		if got, err := xdr.Marshal(m); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%T of %d entries is out of order, with error %v", m, len(m), err)
		}
	}
}

func TestMapsOfEverySizeAreSorted(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	checkMapOrder(t, r.Uint64)
	checkMapOrder(t, r.NormFloat64)
	checkMapOrder(t, func() int32 { return r.Int32N(2000) - 1000 })
	checkMapOrder(t, func() string {
		return strings.Repeat("a", r.IntN(12)) + string(rune(r.IntN(300))) + strings.Repeat("\x00", r.IntN(3))
	})
}
