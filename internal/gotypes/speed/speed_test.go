package speed

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/gotypes/speed/fromx"
	"github.com/oncrpc/oncrpc/xdr"
)

type codec interface {
	xdr.Marshaler
	xdr.Unmarshaler
}

// BenchmarkAgainstX runs the two codecs of each message in alternating turns,
// and reports their median times.
func BenchmarkAgainstX(b *testing.B) {
	var listing Listing
	for i := range 100 {
		listing.Entries = append(listing.Entries, Entry{Name: fmt.Sprint("file-", i), Attr: MaybeAttr{Known: true}, Handle: make([]byte, 32)})
	}
	for _, m := range []struct {
		name          string
		fromGo, fromX codec
		calls         int
	}{
		{"attr", &Attr{Mode: 0o644}, new(fromx.Attr), 10000},
		{"listing", &listing, new(fromx.Listing), 50},
		{"samples", &Samples{make([]int32, 2000)}, new(fromx.Samples), 1000},
	} {
		wire, _ := xdr.Marshal(m.fromGo)
		err := xdr.Unmarshal(wire, m.fromX)
		buffer, _ := xdr.Marshal(m.fromX)
		if err != nil || !bytes.Equal(buffer, wire) {
			b.Fatalf("%s: the codecs disagree: %v", m.name, err)
		}
		race := func(name string, call func(codec) ([]byte, error)) {
			b.Run(m.name+"/"+name, func(b *testing.B) {
				var turns [2][]time.Duration
				for b.Loop() {
					for i, v := range []codec{m.fromGo, m.fromX} {
						start := time.Now()
						for range m.calls {
							if _, err := call(v); err != nil {
								b.Fatal(err)
							}
						}
						turns[i] = append(turns[i], time.Since(start))
					}
				}
				for i, unit := range []string{"ns/type", "ns/x"} {
					slices.Sort(turns[i])
					b.ReportMetric(float64(turns[i][len(turns[i])/2])/float64(m.calls), unit)
				}
				b.ReportMetric(0, "ns/op")
			})
		}
		race("encode", func(v codec) ([]byte, error) { return v.AppendXDR(buffer[:0]) })
		race("decode", func(v codec) ([]byte, error) { return v.ConsumeXDR(wire, nil) })
	}
}
