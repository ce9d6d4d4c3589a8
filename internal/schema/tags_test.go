package schema

import (
	"reflect"
	"strings"
	"testing"
)

func tagged(kind reflect.Kind, tag string) GoField {
	return GoField{Name: "F", Tag: reflect.StructTag(tag), Exported: true, Kind: kind}
}

func TestParseTags(t *testing.T) {
	got, err := ParseTags([]GoField{
		tagged(reflect.Int32, `json:"xdr" xdr:"union"`),
		tagged(reflect.String, `xdr:"unioncase=default,max=0"`),
		tagged(reflect.Slice, `xdr:"list,unioncase=-1|2" xdropaque:"false"`),
		{Name: "_", Tag: `xdr:"unioncase=3"`, Kind: reflect.Struct, Empty: true},
		tagged(reflect.Uint64, `xdr:"union=true,optional=false"`),
		{Name: "P", Tag: `xdr:",optional,unioncase=18446744073709551615"`, Exported: true, Pointer: true},
		tagged(reflect.Chan, `xdr:"-"`),
		{Name: "hidden"},
		tagged(reflect.Bool, `json:"a\"xdr" my-xdr:"1"`),
	})
	want := []Tag{
		{Max: Unbounded, Union: true},
		{Arm: true, Default: true, Cases: []int64{-1, 2, 3}},
		{Max: Unbounded, List: true, Words: true, Arm: true, Cases: []int64{-1, 2}},
		{Max: Unbounded, Skip: true, Arm: true, Cases: []int64{3}},
		{Max: Unbounded, Union: true},
		{Max: Unbounded, Optional: true, Arm: true, Cases: []int64{-1}},
		{Max: Unbounded, Skip: true},
		{Max: Unbounded, Skip: true},
		{Max: Unbounded},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func TestTagMistakes(t *testing.T) {
	check := func(want string, fields ...GoField) {
		t.Helper()
		last := fields[len(fields)-1]
		if _, err := ParseTags(fields); err == nil || err.Field != last.Name || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", last.Tag, err, want)
		}
	}
	discriminant := GoField{Name: "D", Tag: `xdr:"union"`, Exported: true, Kind: reflect.Uint8}
	for tag, want := range map[string]string{
		`xdr:"optinal"`: "the options are", `xdr:"List"`: "the options are", `xdr:"list, max=1"`: "no spaces",
		`xdr:list`: "not of the form", `xdr: "list"`: "not of the form", `XDR:"list"`: "not of the form",
		`json:"a",xdr:"list"`: "not of the form", `xdr:"list`: "not of the form",
		`xdr:"-,list"`: "alone", `xdr:"list,list"`: "repeated", `xdr:"list=yes"`: "true or false", `xdropaque:"no"`: "true or false",
		`xdr:"optional"`: "a pointer", `xdr:"union"`: "an integer or a bool", `xdr:"list,max=3"`: "no bound",
		`xdr:"max"`: "decimal", `xdr:"max=-1"`: "decimal", `xdr:"max=010"`: "decimal", `xdr:"max=4294967296"`: "decimal",
		`xdr:"unioncase"`: "decimal", `xdr:"unioncase=true"`: "decimal", `xdr:"unioncase=0x1"`: "decimal", `xdr:"unioncase=1|"`: "decimal",
		`xdr:"unioncase=256"`: "fits the uint8", `xdr:"unioncase=-1"`: "fits the uint8", `xdr:"unioncase=1|default"`: "decimal",
		`xdr:"generated"`: "use an alias", `xdr:"unioncase=1,2"`: "1|2", `xdr:"unioncase=1|1"`: "repeated",
	} {
		check(want, discriminant, tagged(reflect.Slice, tag))
	}
	for tag, want := range map[string]string{
		`xdr:"max=1"`: "a string", `xdr:"list"`: "a slice", `xdr:"opaque=false"`: "an array", `xdr:"union,unioncase=1"`: "always present",
	} {
		check(want, discriminant, tagged(reflect.Int32, tag))
	}
	check("no earlier field", tagged(reflect.Int32, `xdr:"unioncase=1"`))
	check("0 and 1", tagged(reflect.Bool, `xdr:"union"`), GoField{Name: "A", Tag: `xdr:"unioncase=2"`, Exported: true})
	check("not exported", GoField{Name: "f", Tag: `xdr:"max=1"`, Kind: reflect.String})
}

func FuzzParseTags(f *testing.F) {
	f.Add(`xdr:"unioncase=1|2,max=3" xdropaque:"false"`, uint8(reflect.Slice))
	f.Add(`json:"a\"" xdr:list`, uint8(reflect.Int))
	f.Fuzz(func(t *testing.T, tag string, kind uint8) {
		tags, err := ParseTags([]GoField{tagged(reflect.Int8, `xdr:"union"`), tagged(reflect.Kind(kind), tag)})
		if err != nil {
			return
		}
		for _, n := range tags[1].Cases {
			if n != int64(int8(n)) {
				t.Errorf("case %d does not fit", n)
			}
		}
	})
}
