package xdr

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// The causes of an [Error], for use with [errors.Is]. Input that ends early
// is [io.ErrUnexpectedEOF].
var (
	ErrBound        = errors.New("length out of bounds")
	ErrDiscriminant = errors.New("no union arm for discriminant")
	ErrArm          = errors.New("union holds no value for the arm that its discriminant selects")
	ErrEmptyChain   = fmt.Errorf("%w: a chain needs at least one entry", ErrBound)
	ErrEnum         = errors.New("undeclared enum value")
	ErrBool         = errors.New("bool is neither 0 nor 1")
	ErrPadding      = errors.New("padding is not zero")
	ErrTrailing     = errors.New("trailing bytes")
	ErrDepth        = errors.New("nesting exceeds the depth limit (xdr.Options.MaxDepth)")
	ErrMemory       = errors.New("value exceeds the memory limit (xdr.Options.MaxMemory)")
	ErrUnsupported  = errors.New("unsupported type")
)

// An Error says where in a value, and why, encoding or decoding failed.
type Error struct {
	// Type is the name of the outermost Go type, if known.
	Type string
	// Offset is where in the input the fault lies. It is -1 when encoding,
	// and after a direct call of a ConsumeXDR method, whose result shows it.
	Offset int64
	// Err is the cause.
	Err error

	path   []string // innermost first
	behind int64    // how far the fault lies before the decoder's position
}

// Path returns the way from the outermost value to the field that failed,
// such as "Entries[3].Name".
func (e *Error) Path() string {
	var path strings.Builder
	for _, part := range slices.Backward(e.path) {
		if path.Len() > 0 && part[0] != '[' {
			path.WriteByte('.')
		}
		path.WriteString(part)
	}
	return path.String()
}

// Error returns the place and the cause. A very long path loses its middle.
func (e *Error) Error() string {
	const keep = 100
	place := e.Path()
	if len(place) > 3*keep {
		place = place[:keep] + "..." + place[len(place)-keep:]
	}
	if e.Type != "" && place != "" && place[0] != '[' {
		place = "." + place
	}
	place = e.Type + place
	if e.Offset >= 0 {
		place = strings.TrimSpace(place + " at offset " + strconv.FormatInt(e.Offset, 10))
	}
	if place == "" {
		return "xdr: " + e.Err.Error()
	}
	return "xdr: " + place + ": " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// At records that err, which is not nil, happened within the field at path.
// Each "[]" in path takes the next index. Codecs call At while returning, so
// that paths cost nothing until something fails.
//
// [io.ErrShortBuffer] passes through unchanged: it is no fault of the value.
func At(err error, path string, index ...int) error {
	if err == io.ErrShortBuffer {
		return err
	}
	e := asError(err)
	for _, i := range index {
		path = strings.Replace(path, "[]", "["+strconv.Itoa(i)+"]", 1)
	}
	if path != "" {
		e.path = append(e.path, path)
	}
	return e
}

// Invalid returns an error with the given cause that shows the offending value.
func Invalid(cause error, value int64) error {
	return errorf("%w: %d", cause, value)
}

// TooLong returns the error for n elements or bytes where at most bound may be.
func TooLong(n int, bound uint32) error { return boundError(uint64(n), bound) }

// NoArm returns the error for a discriminant, just encoded or decoded, that
// selects no arm of its union.
func NoArm(discriminant int64) error {
	return &Error{Offset: -1, Err: fmt.Errorf("%w: %d", ErrDiscriminant, discriminant), behind: 4}
}

func asError(err error) *Error {
	if e, ok := err.(*Error); ok { //nolint:errorlint // a wrapped Error has its own path
		return e
	}
	return &Error{Offset: -1, Err: err}
}

func errorf(format string, args ...any) error {
	return asError(fmt.Errorf(format, args...))
}

func boundError(n uint64, bound uint32) error {
	return errorf("%w: %d is more than %d", ErrBound, n, bound)
}

func truncatedError(need uint64, have int) error {
	return errorf("%w: need %d bytes, have %d", io.ErrUnexpectedEOF, need, have)
}
