// Compare checks generated codecs against reflection on the same Go types.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/oncrpc/oncrpc/xdr"

	"scratch/exported"
	generic "scratch/generic"
	reflected "scratch/reflected"
	specialized "scratch/specialized"
)

var accepted, refused int

func main() {
	for i, v := range reflected.All {
		want := reflect.TypeOf(v).Elem()
		for seed := range uint64(60) {
			for _, v := range []any{generic.All[i], specialized.All[i]} {
				compare(want, reflect.TypeOf(v.(xdr.Marshaler)).Elem(), seed)
			}
			if i < len(exported.All) {
				roundTrip(want, exported.All[i], seed)
			}
		}
	}
	limits(new(generic.Loop), new(generic.Entry), func(e *generic.Entry) { e.Next.Next = e })
	limits(new(specialized.Loop), new(specialized.Entry), func(e *specialized.Entry) { e.Next.Next = e })
	fmt.Println(accepted, refused)
}

// limits checks that nesting is bounded even by way of reflection, that the
// length of a list is not, and that a circle is found.
func limits[E any](loop any, list *E, tie func(*E)) {
	const n = 2 * xdr.DefaultMaxDepth
	if err := xdr.Unmarshal(bytes.Repeat([]byte{0, 0, 0, 1}, 4*n), loop); !errors.Is(err, xdr.ErrDepth) {
		log.Fatalf("%T nests without limit: %v", loop, err)
	}
	wire := append(bytes.Repeat([]byte{0, 0, 0, 0, 0, 0, 0, 1}, n), make([]byte, 8)...)
	err := xdr.Unmarshal(wire, list)
	if again, _ := xdr.Marshal(list); err != nil || !bytes.Equal(again, wire) {
		log.Fatalf("a long %T does not survive: %v", list, err)
	}
	tie(list)
	if _, err := xdr.Marshal(list); !errors.Is(err, xdr.ErrCircle) {
		log.Fatalf("a circle of %T gives %v", list, err)
	}
}

// roundTrip checks that the type made from the exported .x file reads and
// writes the bytes of t.
func roundTrip(t reflect.Type, fromX any, seed uint64) {
	wire, err := xdr.Marshal(random(t, seed))
	if err != nil {
		return
	}
	if err := (xdr.Options{Strict: true}).Unmarshal(wire, fromX); err != nil {
		log.Fatalf("%v, seed %d: the .x form refuses %x: %v", t, seed, wire, err)
	}
	if again, _ := xdr.Marshal(fromX); !bytes.Equal(again, wire) {
		log.Fatalf("%v, seed %d: the .x form turns %x into %x", t, seed, wire, again)
	}
}

func compare(want, got reflect.Type, seed uint64) {
	check := func(what string, f func(reflect.Type) string) {
		if w, g := f(want), f(got); w != g {
			log.Fatalf("%v, seed %d, %s:\nreflection: %s\ngenerated:  %s", got, seed, what, w, g)
		}
	}
	r := rand.New(rand.NewPCG(seed, 1))
	for _, o := range []xdr.Options{{}, {MaxDepth: 1 + r.IntN(4)}} {
		room := r.IntN(100)
		check("encoding", func(t reflect.Type) string {
			dirty := bytes.Repeat([]byte{0xee}, 3+room)
			b, err := o.Append(dirty[:3], random(t, seed))
			return fmt.Sprintf("%x %v", b, err)
		})
	}
	wire, err := xdr.Marshal(random(want, seed))
	if err != nil {
		return
	}
	if v, ok := random(got, seed).(interface{ XDRSize() int }); ok && !embeds(got) && v.XDRSize() != len(wire) {
		log.Fatalf("%v, seed %d: XDRSize is %d for %d bytes", got, seed, v.XDRSize(), len(wire))
	}
	for round := range 12 {
		input := slices.Clone(wire)
		o := xdr.Options{Strict: r.IntN(2) == 0}
		switch {
		case round < 2 || len(input) == 0:
		case round < 4:
			o.MaxMemory = 1 + r.IntN(3*len(input))
		case round < 5:
			o.MaxDepth = 1 + r.IntN(4)
		case round < 7:
			input = input[:r.IntN(len(input))]
		default:
			input[r.IntN(len(input))|3*r.IntN(2)] = []byte{0, 1, 2, 3, 0x80, 0xff}[r.IntN(6)]
			o.MaxMemory = 1 << 16
		}
		check(fmt.Sprintf("decoding %x with %+v", input, o), func(t reflect.Type) string {
			v, stream := reflect.New(t).Interface(), bytes.NewReader(input)
			if round%2 == 1 {
				v = random(t, seed+1)
			}
			if round%3 == 0 && len(input) > 0 {
				err = o.NewDecoder(stream).Decode(v)
			} else {
				rest, failure := o.Consume(input, v)
				stream, err = bytes.NewReader(rest), failure
			}
			if err == nil {
				accepted++
				return fmt.Sprint(dump(reflect.ValueOf(v)), stream.Len())
			}
			refused++
			// Which fault is met first can depend on how far a decoder looks ahead.
			if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, xdr.ErrMemory) || round >= 5 {
				return "refused"
			}
			return err.Error()
		})
	}
}

// embeds reports whether t may have inherited a method.
func embeds(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && slices.ContainsFunc(slices.Collect(t.Fields()), func(f reflect.StructField) bool { return f.Anonymous })
}

// dump shows v without the names of its types.
func dump(v reflect.Value) string {
	var parts []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			parts = append(parts, dump(v.Elem()))
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			parts = append(parts, dump(v.Index(i)))
		}
	case reflect.Map:
		for k, e := range v.Seq2() {
			parts = append(parts, dump(k)+":"+dump(e))
		}
		slices.Sort(parts)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() && v.CanInterface() {
			return v.Interface().(time.Time).Format(time.RFC3339Nano)
		}
		for _, f := range v.Fields() {
			parts = append(parts, dump(f))
		}
	default:
		return fmt.Sprintf("%#v", v)
	}
	return "{" + strings.Join(parts, " ") + "}"
}

// random returns a pointer to a value of t, which now and then has no encoding.
func random(t reflect.Type, seed uint64) any {
	v := reflect.New(t)
	fill(v.Elem(), rand.New(rand.NewPCG(seed, 0)), 0)
	return v.Interface()
}

func fill(v reflect.Value, r *rand.Rand, depth int) {
	number, length := uint64(r.IntN(4)), r.IntN(max(1, 4-depth/2))
	if r.IntN(3) == 0 {
		number = uint64(int64(int32(r.Uint32())))
		if v.Kind() == reflect.Uint {
			number = uint64(uint32(number))
		}
	}
	if r.IntN(60) == 0 || v.Kind() == reflect.Int64 && r.IntN(2) == 0 {
		number, length = r.Uint64(), 6
	}
	switch kind := v.Kind(); {
	case !v.CanSet():
	case v.CanInt():
		v.SetInt(int64(number))
	case v.CanUint():
		v.SetUint(number)
	case v.CanFloat():
		v.SetFloat(r.NormFloat64())
	case kind == reflect.Bool:
		v.SetBool(number%2 == 1)
	case kind == reflect.String:
		v.SetString("a\x00c\xffef"[:length])
	case kind == reflect.Interface:
		v.Set(reflect.ValueOf(new(int32(number))))
	case kind == reflect.Pointer:
		if depth < 9 && r.IntN(12) > 0 {
			v.Set(reflect.New(v.Type().Elem()))
			fill(v.Elem(), r, depth+1)
		}
	case kind == reflect.Slice, kind == reflect.Array:
		if kind == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), length, length))
		}
		for i := range v.Len() {
			fill(v.Index(i), r, depth+2)
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range length {
			key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			fill(key, r, depth+2)
			fill(elem, r, depth+2)
			v.SetMapIndex(key, elem)
		}
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(r.Int64N(1<<33), r.Int64N(1e9)).UTC()))
	default:
		for f, field := range v.Fields() {
			if !strings.Contains(string(f.Tag), "optional") || r.IntN(4) > 0 {
				fill(field, r, depth)
			}
		}
	}
}
