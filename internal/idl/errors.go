package idl

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxErrors    = 100 // shown with their source line
	excerptReach = 80  // bytes of a long line shown on each side of the caret
)

// abort is the panic that ends a load after its last error is reported.
type abort struct{}

// A diagnostic is one mistake in the input.
type diagnostic struct {
	pos     token.Position
	msg     string
	excerpt string // the source line and a caret, or empty
}

// An errorList is the error that Load returns.
type errorList struct {
	list      []diagnostic
	truncated bool
	// Every undefined name is kept, however long list gets.
	undefinedConsts, undefinedTypes []string
}

func (e *errorList) Error() string {
	var lines []string
	for _, d := range e.list {
		if d.pos.Filename == "" {
			lines = append(lines, printable(d.msg))
			continue
		}
		lines = append(lines, printable(d.pos.String()+": "+d.msg), d.excerpt)
	}
	if e.truncated {
		lines = append(lines, "too many errors")
	}
	if names := e.undefinedConsts; names != nil {
		lines = append(lines, "undefined constants: "+strings.Join(names, ", "),
			"\tsupply each with -D NAME=VALUE, or name one more .x file that declares them")
	}
	if names := e.undefinedTypes; names != nil {
		lines = append(lines, "undefined types: "+strings.Join(names, ", "),
			"\tname one more .x file that declares them, or supply each with -D NAME=TYPE")
	}
	return strings.Join(lines, "\n")
}

// errorf reports a mistake at pos, which may be token.NoPos.
func (l *loader) errorf(pos token.Pos, format string, args ...any) {
	if len(l.errs.list) == maxErrors {
		l.errs.truncated = true
		return
	}
	d := diagnostic{pos: l.position(pos), msg: fmt.Sprintf(format, args...)}
	if d.pos.IsValid() {
		d.excerpt = excerpt(l.texts[l.fset.File(pos)], d.pos)
	}
	l.errs.list = append(l.errs.list, d)
}

// fatalf reports a mistake and ends the load.
func (l *loader) fatalf(pos token.Pos, format string, args ...any) {
	l.errorf(pos, format, args...)
	panic(abort{})
}

// stopIfTooMany ends the load if no more errors would be shown.
func (l *loader) stopIfTooMany() {
	if l.errs.truncated {
		panic(abort{})
	}
}

// err returns the sorted errors, or nil.
func (l *loader) err() error {
	e := l.errs
	if len(e.list) == 0 {
		return nil
	}
	slices.SortStableFunc(e.list, func(a, b diagnostic) int {
		return cmp.Or(cmp.Compare(a.pos.Filename, b.pos.Filename), cmp.Compare(a.pos.Offset, b.pos.Offset))
	})
	e.list = slices.Compact(e.list)
	slices.Sort(e.undefinedConsts)
	slices.Sort(e.undefinedTypes)
	return &e
}

// excerpt returns the line of text that holds pos, and a caret under pos.
func excerpt(text string, pos token.Position) string {
	before := text[pos.Offset-(pos.Column-1) : pos.Offset]
	if len(before) > excerptReach {
		before = "..." + strings.ToValidUTF8(before[len(before)-excerptReach:], "")
	}
	after, _, _ := strings.Cut(text[pos.Offset:], "\n")
	before, after = printable(before), printable(shorten(after))
	indent := strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, before)
	return "\t" + before + after + "\n\t" + indent + "^"
}

// shorten cuts s to a length that suits a message.
func shorten(s string) string {
	if len(s) > excerptReach {
		return strings.ToValidUTF8(s[:excerptReach], "") + "..."
	}
	return s
}

// printable replaces whatever could command a terminal or break a line.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}, s)
}
