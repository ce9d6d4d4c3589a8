package rasky

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	peer "github.com/rasky/go-xdr/xdr2"

	"github.com/oncrpc/oncrpc/xdr"
)

type (
	status int32
	label  string
	counts []int32
	// Base is embedded, and so is hidden, which is skipped.
	Base   struct{ A, B int16 }
	hidden struct{ X int32 }
	embeds struct {
		Base
		hidden
		_ int32
		C bool
	}
)

var (
	discriminants = typesOf(int8(0), int16(0), int32(0), int64(0), 0, uint8(0), uint16(0), uint32(0), uint64(0), uint(0), false, status(0))
	keys          = append(typesOf("", label(""), [2]byte{}, Base{}), discriminants...)
	leaves        = append(typesOf(float32(0), 0.0, []byte{}, [5]byte{}, counts{}, time.Second, time.Time{}, embeds{}, struct{}{}), keys...)
	timeType      = reflect.TypeFor[time.Time]()
)

func typesOf(values ...any) (types []reflect.Type) {
	for _, v := range values {
		types = append(types, reflect.TypeOf(v))
	}
	return types
}

// A generator makes types and values that rasky's faults do not touch.
type generator struct {
	*rand.Rand
	unordered bool // the value has a map of several keys, which rasky shuffles
}

func (g *generator) pick(types []reflect.Type) reflect.Type { return types[g.IntN(len(types))] }

func (g *generator) newType(depth int) reflect.Type {
	if depth == 0 {
		return g.pick(leaves)
	}
	switch g.IntN(8) {
	case 0:
		return g.pick(leaves)
	case 1, 2:
		return reflect.SliceOf(g.newType(depth - 1))
	case 3:
		return reflect.ArrayOf(g.IntN(6), g.newType(depth-1))
	case 4:
		return reflect.MapOf(g.pick(keys), g.newType(depth-1))
	}
	var fields []reflect.StructField
	union := false
	for i := range g.IntN(7) {
		t, tag := g.newType(depth-1), ""
		switch n := g.IntN(9); {
		case n == 0:
			t = reflect.PointerTo(t)
		case n == 1:
			t, tag = reflect.PointerTo(t), `xdr:"optional"`
		case n == 2:
			t = g.pick(typesOf([]byte{}, [3]byte{}, &[]byte{}))
			tag = []string{`xdr:"opaque=false"`, `xdropaque:"false"`, `xdr:"opaque=true"`}[g.IntN(3)]
		case n == 3 || n < 7 && !union:
			t, tag, union = g.pick(discriminants), `xdr:"union"`, true
		case n < 8 && union:
			tag = fmt.Sprintf(`json:"f" xdr:"unioncase=%d"`, g.IntN(2))
		}
		fields = append(fields, reflect.StructField{Name: "F" + strconv.Itoa(i), Type: t, Tag: reflect.StructTag(tag)})
	}
	return reflect.StructOf(fields)
}

// fill sets the zero value v to one that decodes to exactly itself.
func (g *generator) fill(v reflect.Value) {
	t := v.Type()
	switch t.Kind() {
	case reflect.Int, reflect.Uint:
		v.Set(reflect.ValueOf(g.Int32()).Convert(t))
	case reflect.Bool:
		v.SetBool(g.IntN(2) == 1)
	case reflect.Float32, reflect.Float64:
		v.SetFloat(g.NormFloat64())
	case reflect.String:
		text := make([]byte, g.IntN(10))
		g.fill(reflect.ValueOf(text))
		v.SetString(string(text))
	case reflect.Slice, reflect.Array:
		if n := g.IntN(4); v.CanSet() && t.Kind() == reflect.Slice && n > 0 {
			if t.Elem().Kind() <= reflect.Float64 {
				n = 1 + g.IntN(50)
			}
			v.Set(reflect.MakeSlice(t, n, n))
		}
		for i := range v.Len() {
			g.fill(v.Index(i))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range g.IntN(3) {
			key, elem := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			g.fill(key)
			g.fill(elem)
			v.SetMapIndex(key, elem)
		}
		g.unordered = g.unordered || v.Len() > 1
	case reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		g.fill(v.Elem())
	case reflect.Struct:
		g.fillStruct(v)
	default:
		v.Set(reflect.ValueOf(g.Uint64()).Convert(t))
	}
}

func (g *generator) fillStruct(v reflect.Value) {
	if v.Type() == timeType {
		v.Set(reflect.ValueOf(time.Unix(g.Int64N(1<<33), g.Int64N(1e9)).UTC()))
		return
	}
	discriminant := 0
	for f, field := range v.Fields() {
		tag := f.Tag.Get("xdr")
		arm, isArm := strings.CutPrefix(tag, "unioncase=")
		switch {
		case tag == "union" && f.Type.Kind() == reflect.Bool:
			discriminant = g.IntN(2)
			field.SetBool(discriminant == 1)
		case tag == "union":
			discriminant = g.IntN(3) // 2 has no arm
			field.Set(reflect.ValueOf(discriminant).Convert(f.Type))
		case !f.IsExported(), isArm && arm != strconv.Itoa(discriminant), tag == "optional" && g.IntN(2) == 0:
		default:
			g.fill(field)
		}
	}
}

// compare checks that each library reads what the other writes for the value
// that v points to, and unless its order is free, that they write the same.
func compare(t *testing.T, v reflect.Value, unordered bool) {
	t.Helper()
	var theirs bytes.Buffer
	if _, err := peer.Marshal(&theirs, v.Interface()); err != nil {
		t.Fatalf("rasky: %v: %v", v.Type(), err)
	}
	ours, err := xdr.Marshal(v.Elem().Interface())
	if err != nil || len(ours) != theirs.Len() || !unordered && !bytes.Equal(ours, theirs.Bytes()) {
		t.Fatalf("%#v:\n got %x, %v\nwant %x", v.Elem(), ours, err, theirs.Bytes())
	}
	for name, decode := range map[string]func(any) error{
		"Unmarshal": func(p any) error { return xdr.Options{Strict: true}.Unmarshal(theirs.Bytes(), p) },
		"Decode":    xdr.NewDecoder(bytes.NewReader(theirs.Bytes())).Decode,
		"rasky": func(p any) error {
			_, err := peer.Unmarshal(bytes.NewReader(ours), p)
			return err
		},
	} {
		got := reflect.New(v.Type().Elem())
		if err := decode(got.Interface()); err != nil || !reflect.DeepEqual(got.Interface(), v.Interface()) {
			t.Fatalf("%s:\n got %#v, %v\nwant %#v", name, got.Elem(), err, v.Elem())
		}
	}
}

func TestRandomTypes(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 2))}
	for range 3000 {
		typ := g.newType(3)
		used := reflect.New(typ)
		for range 4 {
			v := reflect.New(typ)
			g.unordered = false
			g.fill(v.Elem())
			compare(t, v, g.unordered)

			want, _ := xdr.Marshal(v.Interface())
			err := xdr.Unmarshal(want, used.Interface())
			if got, _ := xdr.Marshal(used.Interface()); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%v in use:\n got %x, %v\nwant %x", typ, got, err, want)
			}
		}
	}
}

// Under Strict, which has rasky's rule for bools, whatever is accepted means
// the same to rasky.
func TestDamagedInput(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(3, 4))}
	accepted := 0
	for range 5000 {
		typ := g.newType(2)
		v := reflect.New(typ)
		g.fill(v.Elem())
		b, _ := xdr.Marshal(v.Interface())
		if len(b) == 0 {
			continue
		}
		b[g.IntN(len(b))|3] = byte(g.IntN(4))
		ours, theirs := reflect.New(typ).Interface(), reflect.New(typ).Interface()
		rest, err := xdr.Options{Strict: true}.Consume(b, ours)
		if err != nil {
			continue
		}
		accepted++
		if n, err := peer.Unmarshal(bytes.NewReader(b), theirs); err != nil || n != len(b)-len(rest) || !reflect.DeepEqual(ours, theirs) {
			t.Fatalf("%x as %v:\n got %#v\nwant %#v, %v", b, typ, ours, theirs, err)
		}
	}
	if accepted < 1000 {
		t.Errorf("only %d inputs were compared", accepted)
	}
}

// Here rasky is at fault, or lacks the tag, and the bytes differ on purpose.
func TestKnownDifferences(t *testing.T) {
	type skipped struct {
		A int32 `xdr:"-"`
	}
	type unselected struct {
		Kind  int32  `xdr:"union"`
		Maybe *int32 `xdr:"unioncase=1,optional"`
		Words []byte `xdr:"unioncase=1,opaque=false"`
	}
	odd := time.Date(1900, 1, 1, 1, 0, 0, 0, time.FixedZone("", 90))
	for _, c := range []struct{ v, ours, theirs any }{
		{skipped{1}, struct{}{}, 1},
		{unselected{}, 0, [3]int{}},
		{odd, "1900-01-01T00:58:30Z", "1900-01-01T01:00:00+00:01"},
	} {
		plain := func(v any) []byte {
			var b bytes.Buffer
			if _, err := peer.Marshal(&b, v); err != nil {
				t.Fatal(err)
			}
			return b.Bytes()
		}
		if got, err := xdr.Marshal(c.v); err != nil || !bytes.Equal(got, plain(c.ours)) || !bytes.Equal(plain(c.v), plain(c.theirs)) {
			t.Errorf("%+v: wrote %x, %v, and rasky %x", c.v, got, err, plain(c.v))
		}
	}
}

func TestMessages(t *testing.T) {
	for _, m := range messages() {
		compare(t, reflect.ValueOf(m.value), m.name == "map100")
	}
}
