package xdr_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/oncrpc/oncrpc/xdr"
)

// A holder can lead back to itself in each way that Go has.
type holder struct {
	Payload []byte
	Pointer *holder `xdr:"optional"`
	Slice   []holder
	Map     map[int32]holder
	Any     []any
}

var holds = map[string]func(from, to *holder) (tie func()){
	"pointer": func(from, to *holder) func() {
		from.Pointer = to
		return func() {}
	},
	"slice": func(from, to *holder) func() {
		from.Slice = make([]holder, 1)
		return func() { from.Slice[0] = *to }
	},
	"map": func(from, to *holder) func() {
		from.Map = map[int32]holder{}
		return func() { from.Map[1] = *to }
	},
	"interface": func(from, to *holder) func() {
		from.Any = make([]any, 1)
		return func() { from.Any[0] = *to }
	},
}

// ring returns a value of n holders in a row, the last of which holds number back.
func ring(n, back int, payload []byte, ways ...string) *holder {
	nodes := make([]holder, n+1)
	var ties []func()
	for i := range n {
		to := &nodes[i+1]
		if i == n-1 {
			to = &nodes[back]
		}
		nodes[i].Payload = payload
		ties = append(ties, holds[ways[i%len(ways)]](&nodes[i], to))
	}
	for _, tie := range ties {
		tie()
	}
	return &nodes[0]
}

func TestCircleIsRefusedInAFewTurns(t *testing.T) {
	payload := make([]byte, 16<<10)
	for first := range holds {
		for second := range holds {
			for _, size := range [][2]int{{1, 0}, {2, 0}, {3, 1}, {8, 0}, {20, 18}} {
				v := ring(size[0], size[1], payload, first, second)
				var err error
				used := allocated(func() { _, err = xdr.Append(nil, v) })
				if !errors.Is(err, xdr.ErrCircle) || used > 100*size[0]*len(payload) {
					t.Errorf("%v by %s and %s: allocated %d, %v", size, first, second, used, err)
				}
			}
		}
	}
}

// Both are recursive, and they have one address.
type (
	shell struct{ First core }
	core  struct{ More []shell }
)

func TestSharedPartIsNoCircle(t *testing.T) {
	long := make([]byte, 100_000) // reflection looks for no circle in a short output
	shared := &holder{Payload: long, Map: map[int32]holder{1: {}}}
	v := holder{Pointer: shared, Slice: []holder{*shared, *shared}, Map: map[int32]holder{1: *shared}, Any: []any{shared, shared}}
	marshal(t, &v)

	marshal(t, []any{long, make([]shell, 2)})

	for first := range holds {
		for second := range holds {
			if b := marshal(t, ring(40, 40, append(long[:10_000:10_000], "text"...), first, second)); bytes.Count(b, []byte("text")) != 40 {
				t.Errorf("by %s and %s: a holder is missing", first, second)
			}
		}
	}
}
