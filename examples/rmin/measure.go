package main

import (
	"bytes"
	"encoding"
	"fmt"
	"io"
	"reflect"
	"slices"
	"time"

	"github.com/oncrpc/oncrpc/examples/rmin/generic"
	"github.com/oncrpc/oncrpc/examples/rmin/specialized"
	"github.com/oncrpc/oncrpc/xdr"
)

// A codec is a pointer to any generated type.
type codec interface {
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

// marshaling times both modes on the same values, without a network.
func marshaling(out io.Writer, numbers []int32) error {
	fmt.Fprintf(out, "%-18s %11s %12s %8s\n", "Marshaling", "generic", "specialized", "speedup")
	few := numbers[:100]
	for _, c := range []struct {
		name                 string
		generic, specialized codec
	}{
		{"a pair", &generic.Pair{A: 3, B: -7}, &specialized.Pair{A: 3, B: -7}},
		{"100 ints", (*generic.Numbers)(&few), (*specialized.Numbers)(&few)},
		{"2,000 ints", (*generic.Numbers)(&numbers), (*specialized.Numbers)(&numbers)},
	} {
		wire, err := xdr.Marshal(c.generic)
		if err != nil {
			return err
		}
		slow, err := encodeAndDecode(c.generic, wire)
		if err != nil {
			return err
		}
		fast, err := encodeAndDecode(c.specialized, wire)
		if err != nil {
			return err
		}
		for i, verb := range []string{"encode", "decode"} {
			fmt.Fprintf(out, "%-18s %11v %12v %7.1fx\n", verb+" "+c.name, slow[i], fast[i], float64(slow[i]/fast[i]))
		}
	}
	return nil
}

// encodeAndDecode times the way from v to wire and back, reusing memory.
func encodeAndDecode(v codec, wire []byte) (times [2]nanos, err error) {
	var buf []byte
	if times[0], err = measure(func() (err error) { buf, err = v.AppendBinary(buf[:0]); return err }); err != nil {
		return times, err
	}
	back := reflect.New(reflect.TypeOf(v).Elem()).Interface().(codec)
	if times[1], err = measure(func() error { return back.UnmarshalBinary(wire) }); err != nil {
		return times, err
	}
	if !bytes.Equal(buf, wire) || !reflect.DeepEqual(back, v) {
		return times, fmt.Errorf("%T was marshaled wrongly", v)
	}
	return times, nil
}

// measure returns the time that f takes: the median of batches of about 1 ms.
func measure(f func() error) (nanos, error) {
	var times []nanos
	for batch, began := 1, time.Now(); len(times) == 0 || time.Since(began) < 50*time.Millisecond; {
		start := time.Now()
		for range batch {
			if err := f(); err != nil {
				return 0, err
			}
		}
		if took := time.Since(start); took < time.Millisecond {
			batch *= 2
		} else {
			times = append(times, nanos(took)/nanos(batch))
		}
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}

// nanos is a time that may be finer than a time.Duration.
type nanos float64

func (n nanos) String() string {
	if n < 1000 {
		return fmt.Sprintf("%.1f ns", float64(n))
	}
	return fmt.Sprintf("%.1f µs", float64(n)/1000)
}
