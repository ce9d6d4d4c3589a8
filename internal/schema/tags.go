package schema

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A GoField is what the tag rules need to know about a field of a Go struct.
// It can be filled in from reflect or from go/types.
type GoField struct {
	Name     string
	Tag      reflect.StructTag
	Exported bool
	Embedded bool
	// Pointer says that the field's type is a pointer. The fields below
	// describe the type that is left after following all pointers.
	Pointer bool
	Kind    reflect.Kind
	// Methods says that the type has XDR methods of its own.
	Methods bool
	// Empty says that the type is a struct with no fields.
	Empty bool
}

// A Tag says how one field of a Go struct is coded.
type Tag struct {
	Skip     bool   // not coded: tagged "-", or not exported
	Optional bool   // a pointer, coded as a flag and then any value
	List     bool   // a slice, coded as a linked list
	Words    bool   // bytes take a word each, and are no opaque
	Max      uint32 // the bound on a length, or Unbounded
	Union    bool   // the discriminant of the arms that follow it

	// Arm says that the field is coded only if the discriminant is among
	// Cases or, for a Default arm, only if it is not. A uint64 case is held
	// as the int64 with the same bits.
	Arm     bool
	Default bool
	Cases   []int64
}

// GeneratedOption is the tag that rpcgen puts on a field whose Go type does not
// show its encoding. A struct with its own methods never has its tags read, so
// meeting this one means that the methods were lost.
const GeneratedOption = "generated"

var errLostMethods = errors.New("the struct comes from a .x file, and only its generated methods know its encoding; " +
	"a type defined from it has none, so use an alias or embed it")

// IsLock reports whether the named type only guards other fields, and so loses
// nothing by being coded as nothing.
func IsLock(pkgPath, name string) bool {
	return pkgPath == "sync" && (name == "Mutex" || name == "RWMutex")
}

// A TagError is a mistake in the tag of a field.
type TagError struct {
	Field string
	Err   error
}

func (e *TagError) Error() string { return "field " + e.Field + ": " + e.Err.Error() }

// ParseTags checks the tags of a struct's fields and returns one Tag for each.
func ParseTags(fields []GoField) ([]Tag, *TagError) {
	tags := make([]Tag, len(fields))
	discriminant := reflect.Invalid
	for i, f := range fields {
		var err error
		if tags[i], err = parseTag(f, discriminant); err != nil {
			return nil, &TagError{Field: f.Name, Err: err}
		}
		if tags[i].Union {
			discriminant = f.Kind
		}
	}
	for i := range tags {
		if tags[i].Union {
			excludeCases(tags[i+1:])
		}
	}
	return tags, nil
}

// excludeCases gives the default arms of the union at the start of tags the
// cases of its other arms.
func excludeCases(tags []Tag) {
	if next := slices.IndexFunc(tags, func(t Tag) bool { return t.Union }); next >= 0 {
		tags = tags[:next]
	}
	var cases []int64
	for _, t := range tags {
		cases = append(cases, t.Cases...)
	}
	for i := range tags {
		if tags[i].Default {
			tags[i].Cases = cases
		}
	}
}

func parseTag(f GoField, discriminant reflect.Kind) (Tag, error) {
	tag := Tag{Max: Unbounded}
	options, err := tagOptions(f.Tag)
	if err != nil {
		return tag, err
	}
	if slices.Equal(options, []string{"-"}) {
		tag.Skip = true
		return tag, nil
	}
	if slices.Contains(options, GeneratedOption) {
		return tag, errLostMethods
	}
	var seen []string
	for _, option := range options {
		name, _, _ := strings.Cut(option, "=")
		if slices.Contains(seen, name) {
			return tag, fmt.Errorf("option %q is repeated", name)
		}
		seen = append(seen, name)
		if err := tag.set(option, f, discriminant); err != nil {
			return tag, fmt.Errorf("option %q: %w", option, err)
		}
	}
	tag.Skip = !f.Exported
	voidArm := f.Name == "_" && f.Empty && !f.Pointer && tag.Arm
	switch {
	case tag.Skip && len(options) > 0 && !voidArm:
		return tag, errors.New("the field is not exported, so it cannot be coded")
	case tag.Skip && f.Embedded && f.Methods:
		return tag, errors.New(`an embedded type with XDR methods must be exported, or tagged "-"`)
	case tag.Union && (tag.Arm || tag.Optional):
		return tag, errors.New("a discriminant is always present; put an inner union in a struct of its own")
	case tag.List && tag.Max != Unbounded:
		return tag, errors.New("a linked list has no bound")
	}
	return tag, nil
}

// tagOptions returns the options under the key xdr and under its old
// companion xdropaque.
func tagOptions(tag reflect.StructTag) ([]string, error) {
	text, found := tag.Lookup("xdr")
	if !found && mentionsKey(string(tag)) {
		return nil, fmt.Errorf(`%#q is not of the form xdr:"option,option"`, tag)
	}
	options := strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	if old, ok := tag.Lookup("xdropaque"); ok && !slices.Contains(options, "opaque="+old) {
		options = append(options, "opaque="+old)
	}
	return options, nil
}

// mentionsKey reports whether tag has the word xdr outside quotes.
func mentionsKey(tag string) bool {
	for tag != "" {
		plain, _, _ := strings.Cut(tag, `"`)
		for word := range strings.FieldsFuncSeq(plain, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' && r != '-' }) {
			if strings.EqualFold(word, "xdr") {
				return true
			}
		}
		quoted, err := strconv.QuotedPrefix(tag[len(plain):])
		if err != nil {
			break
		}
		tag = tag[len(plain)+len(quoted):]
	}
	return false
}

// set applies one option of field f.
func (t *Tag) set(option string, f GoField, discriminant reflect.Kind) error {
	name, value, hasValue := strings.Cut(option, "=")
	kindIs := func(kinds ...reflect.Kind) bool { return !f.Methods && slices.Contains(kinds, f.Kind) }
	// flag sets *on if the option's value is want, which the field must allow.
	flag := func(on *bool, want, allowed bool, needs string) error {
		if hasValue && value != "true" && value != "false" {
			return errors.New("the value must be true or false")
		}
		if *on = (value != "false") == want; *on && !allowed {
			return errors.New("the field must be " + needs)
		}
		return nil
	}
	const plain = ", with no XDR methods of its own"
	switch name {
	case "optional":
		return flag(&t.Optional, true, f.Pointer, "a pointer")
	case "union":
		bits, _ := integerBits(f.Kind)
		return flag(&t.Union, true, bits > 0, "an integer or a bool")
	case "list":
		return flag(&t.List, true, kindIs(reflect.Slice), "a slice"+plain)
	case "opaque":
		return flag(&t.Words, false, kindIs(reflect.Slice, reflect.Array), "a slice or an array"+plain)
	case "max":
		n, ok := decimal(value, 32, false)
		if !ok {
			return errors.New("the bound must be a decimal number from 0 to 4294967295")
		}
		if !kindIs(reflect.String, reflect.Slice, reflect.Map) {
			return errors.New("the field must be a string, a slice or a map" + plain)
		}
		t.Max = uint32(n)
		return nil
	case "unioncase":
		return t.setCases(value, discriminant)
	case "-":
		return errors.New("it must stand alone")
	}
	if _, ok := decimal(option, 64, true); ok && t.Arm {
		return errors.New("separate cases with |, as in unioncase=1|2")
	}
	return errors.New("the options are optional, union, unioncase, max, list, opaque and -, with no spaces")
}

func (t *Tag) setCases(list string, discriminant reflect.Kind) error {
	bits, signed := integerBits(discriminant)
	if bits == 0 {
		return errors.New("no earlier field is tagged union")
	}
	t.Arm = true
	if t.Default = list == "default"; t.Default {
		return nil
	}
	for text := range strings.SplitSeq(list, "|") {
		n, ok := decimal(text, bits, signed)
		switch {
		case !ok && discriminant == reflect.Bool:
			return errors.New("the cases of a bool are 0 and 1")
		case !ok:
			return fmt.Errorf("%q is not a decimal number that fits the %v discriminant", text, discriminant)
		case slices.Contains(t.Cases, n):
			return fmt.Errorf("case %s is repeated", text)
		}
		t.Cases = append(t.Cases, n)
	}
	return nil
}

// integerBits returns the range that a discriminant of kind k has on the wire,
// or 0 if k cannot be one.
func integerBits(k reflect.Kind) (bits int, signed bool) {
	switch k {
	case reflect.Bool:
		bits = 1
	case reflect.Int8, reflect.Uint8:
		bits = 8
	case reflect.Int16, reflect.Uint16:
		bits = 16
	case reflect.Int32, reflect.Uint32, reflect.Int, reflect.Uint:
		bits = 32
	case reflect.Int64, reflect.Uint64:
		bits = 64
	}
	return bits, reflect.Int <= k && k <= reflect.Int64
}

// decimal parses a number written in the one usual way: 010 and +1 are refused.
func decimal(text string, bits int, signed bool) (int64, bool) {
	if signed {
		n, err := strconv.ParseInt(text, 10, bits)
		return n, err == nil && strconv.FormatInt(n, 10) == text
	}
	n, err := strconv.ParseUint(text, 10, bits)
	return int64(n), err == nil && strconv.FormatUint(n, 10) == text
}
