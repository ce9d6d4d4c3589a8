package conformance

import (
	"encoding"
	"math"
	"reflect"
	"strconv"

	"github.com/oncrpc/oncrpc/xdr"
)

// A Value is a pointer to a generated type.
type Value interface {
	xdr.Marshaler
	xdr.Unmarshaler
	XDRSize() int
	encoding.BinaryAppender
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// walk visits v and then all that it holds, the slots of unions included.
func walk(v reflect.Value, visit func(reflect.Value)) {
	visit(v)
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		if !v.IsNil() {
			walk(v.Elem(), visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			walk(v.Field(i), visit)
		}
	case reflect.Array, reflect.Slice:
		if !isBytes(v) {
			for i := range v.Len() {
				walk(v.Index(i), visit)
			}
		}
	}
}

func isBytes(v reflect.Value) bool {
	return (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Type().Elem().Kind() == reflect.Uint8
}

// Dump returns all that a pointer leads to as text, so that values of the two
// modes, whose Go types differ, can be compared. Nil and empty slices are alike.
func Dump(pointer any) string {
	var out []byte
	walk(reflect.ValueOf(pointer), func(v reflect.Value) {
		switch {
		case v.CanInt():
			out = strconv.AppendInt(out, v.Int(), 10)
		case v.CanUint():
			out = strconv.AppendUint(out, v.Uint(), 10)
		case v.CanFloat():
			out = strconv.AppendUint(append(out, "float:"...), math.Float64bits(v.Float()), 16)
		case isBytes(v):
			out = append(append(strconv.AppendInt(out, int64(v.Len()), 10), ':'), v.Bytes()...)
		case v.Kind() == reflect.String:
			out = append(append(strconv.AppendInt(out, int64(v.Len()), 10), '"'), v.String()...)
		case v.Kind() == reflect.Bool:
			out = strconv.AppendBool(out, v.Bool())
		case v.Kind() == reflect.Slice:
			out = strconv.AppendInt(append(out, "len:"...), int64(v.Len()), 10)
		case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
			out = strconv.AppendBool(append(out, "nil:"...), v.IsNil())
		default:
			return
		}
		out = append(out, ' ')
	})
	return string(out)
}

// parts returns the parts of v for which keep is true.
func parts(v Value, keep func(reflect.Value) bool) []reflect.Value {
	var kept []reflect.Value
	walk(reflect.ValueOf(v), func(part reflect.Value) {
		if keep(part) {
			kept = append(kept, part)
		}
	})
	return kept
}

func isOpaque(v reflect.Value) bool { return v.Kind() == reflect.Slice && isBytes(v) }

func isString(v reflect.Value) bool { return v.Kind() == reflect.String }

// isShaping reports whether v could be a length, a flag or a discriminant.
func isShaping(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice, reflect.String, reflect.Pointer, reflect.Bool, reflect.Int32, reflect.Uint32:
		return v.CanSet()
	}
	return false
}

// disturb changes a part for which isShaping is true, as a careless caller
// might: a length passes its bound, or a discriminant leaves its arm.
func disturb(v reflect.Value) {
	switch v.Kind() {
	case reflect.Slice:
		extra := reflect.Zero(v.Type().Elem())
		if v.Len() > 0 {
			extra = v.Index(0)
		}
		v.Set(reflect.Append(v, extra))
	case reflect.String:
		v.SetString(v.String() + "+")
	case reflect.Pointer:
		v.SetZero()
	case reflect.Bool:
		v.SetBool(!v.Bool())
	case reflect.Int32:
		v.SetInt(v.Int() + 1)
	case reflect.Uint32:
		v.SetUint(v.Uint() + 1)
	}
}

// HasStrings reports whether v holds a string.
func HasStrings(v Value) bool { return len(parts(v, isString)) > 0 }
