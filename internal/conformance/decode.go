package conformance

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/oncrpc/oncrpc/internal/conformance/wire"
	"github.com/oncrpc/oncrpc/xdr"
)

// causes are the errors that one fault of the bytes may be reported as.
var causes = map[wire.Fault][]error{
	wire.Truncated: {io.ErrUnexpectedEOF},
	// A decoder may see that the input is too short before it gets to these.
	wire.OverBound: {xdr.ErrBound, io.ErrUnexpectedEOF},
	wire.NoArm:     {xdr.ErrDiscriminant, io.ErrUnexpectedEOF},
}

var sloppyCauses = []error{xdr.ErrPadding, xdr.ErrEnum, xdr.ErrBool}

var allCauses = append([]error{
	io.ErrUnexpectedEOF, xdr.ErrBound, xdr.ErrDiscriminant, xdr.ErrArm, xdr.ErrDepth, xdr.ErrMemory,
}, sloppyCauses...)

// cause returns the sentinel that err wraps, or else err.
func cause(err error) error {
	for _, c := range allCauses {
		if errors.Is(err, c) {
			return c
		}
	}
	return err
}

// A way is one manner of decoding. Its decode returns the bytes it used.
type way struct {
	name    string
	options xdr.Options
	decode  func(o xdr.Options, input []byte, v Value) (used int, err error)
}

var ways = []way{
	{"default", xdr.Options{}, fromSlice},
	{"Strict", xdr.Options{Strict: true}, fromSlice},
	{"Alias", xdr.Options{Alias: true}, fromSlice},
	{"tight limits", xdr.Options{MaxDepth: 3, MaxMemory: 100}, fromSlice},
	{"stream", xdr.Options{}, fromStream},
	{"Strict stream", xdr.Options{Strict: true}, fromStream},
	{"buffered stream", xdr.Options{}, fromBufferedStream},
}

func fromSlice(o xdr.Options, input []byte, v Value) (int, error) {
	rest, err := o.Consume(input, v)
	return len(input) - len(rest), err
}

func fromStream(o xdr.Options, input []byte, v Value) (int, error) {
	r := bytes.NewReader(input)
	err := decodeStream(o, r, len(input), v)
	return len(input) - r.Len(), err
}

// fromBufferedStream has a buffer so small that most values straddle its end.
func fromBufferedStream(o xdr.Options, input []byte, v Value) (int, error) {
	r := bytes.NewReader(input)
	buffered := bufio.NewReaderSize(r, 50)
	err := decodeStream(o, buffered, len(input), v)
	return len(input) - r.Len() - buffered.Buffered(), err
}

func decodeStream(o xdr.Options, r io.Reader, size int, v Value) error {
	err := o.NewDecoder(r).Decode(v)
	if err == io.EOF && size == 0 {
		return &xdr.Error{Err: io.ErrUnexpectedEOF}
	}
	return err
}

// An outcome is what one mode made of an input.
type outcome struct {
	dump string
	err  error
}

// matches reports whether the specialized outcome is the generic one, o. It
// may blame a whole array or struct where o names a part of it.
func (o outcome) matches(specialized outcome) bool {
	var whole, part *xdr.Error
	if errors.As(specialized.err, &whole) && errors.As(o.err, &part) {
		return cause(whole) == cause(part) && strings.HasPrefix(part.Path(), whole.Path()) &&
			(whole.Offset == part.Offset || whole.Offset < part.Offset && whole.Path() != part.Path())
	}
	return o == specialized
}

// CheckInput decodes any bytes in every way and in both modes. It returns an
// error if a result departs from RFC 4506, or from the other mode's.
func (t *Type) CheckInput(input []byte) error {
	verdict := wire.Judge(t.Schema, input)
	for _, w := range ways {
		var got [len(t.Modes)]outcome
		for i, m := range t.Modes {
			var err error
			if got[i], err = m.checkWay(w, input, verdict); err != nil {
				return fmt.Errorf("%s, %s, input %.400x: %w", m, w.name, input, err)
			}
		}
		// Of two faults in one run, specialized code sees the short input first.
		twoFaults := w.options.Strict && verdict.Sloppy && verdict.Fault == wire.Truncated
		if !twoFaults && !got[0].matches(got[1]) {
			return fmt.Errorf("%s, %s, input %.400x:\ngeneric:     %.500q, %w\nspecialized: %.500q, %w",
				t.Name, w.name, input, got[0].dump, got[0].err, got[1].dump, got[1].err)
		}
	}
	return nil
}

func (m *Mode) checkWay(w way, input []byte, verdict wire.Verdict) (outcome, error) {
	v, lent := m.New(), slices.Clip(slices.Clone(input))
	used, err := w.decode(w.options, lent, v)
	if !bytes.Equal(lent, input) {
		return outcome{}, errors.New("decoding changed the input")
	}
	if problem := checkAcceptance(verdict, w.options, err, len(input)); problem != nil {
		return outcome{}, problem
	}
	got := outcome{err: err}
	if verdict.Fault == wire.TooBig {
		return got, nil
	} else if err == nil {
		got.dump = Dump(v)
	}
	if !w.options.Alias {
		if problem := m.checkReuse(w, input, got); problem != nil {
			return got, problem
		}
	}
	if err != nil {
		return got, nil
	}
	if used != len(verdict.Canonical) {
		return got, fmt.Errorf("used %d bytes, want %d", used, len(verdict.Canonical))
	}
	if problem := checkOwnership(v, lent, w.options.Alias); problem != nil {
		return got, problem
	}
	if out, err := v.AppendXDR(nil); err != nil || !bytes.Equal(out, verdict.Canonical) {
		return got, errors.Join(fmt.Errorf("encodes again as %x, want %x", out, verdict.Canonical), err)
	}
	return got, nil
}

// checkAcceptance compares a decoder's error with the verdict on its input.
func checkAcceptance(verdict wire.Verdict, o xdr.Options, err error, inputLen int) error {
	limited := errors.Is(err, xdr.ErrMemory) && o.MaxMemory > 0 || errors.Is(err, xdr.ErrDepth) && o.MaxDepth > 0
	if limited || verdict.Fault == wire.TooBig {
		return nil
	}
	allowed := causes[verdict.Fault]
	if o.Strict && verdict.Sloppy {
		allowed = slices.Concat(allowed, sloppyCauses)
	}
	if verdict.Fault != wire.None && strconv.IntSize == 32 {
		// A stream does not wait for more bytes than a slice can hold.
		allowed = append(slices.Clip(allowed), xdr.ErrMemory)
	}
	var located *xdr.Error
	switch {
	case err == nil && allowed == nil:
		return nil
	case err == nil:
		return fmt.Errorf("accepted, want one of %q", allowed)
	case !slices.Contains(allowed, cause(err)):
		return fmt.Errorf("got %w, want one of %q", err, allowed)
	case !errors.As(err, &located) || located.Offset < 0 || located.Offset > int64(inputLen):
		return fmt.Errorf("error has no offset within the input: %w", err)
	case strings.Contains(located.Path(), "[]"):
		return fmt.Errorf("error's path lacks an index: %w", err)
	}
	return nil
}

// checkReuse decodes into a value that holds what earlier inputs, good and
// bad, have left. The result must be that of a fresh value.
func (m *Mode) checkReuse(w way, input []byte, fresh outcome) error {
	var kept, copies []string
	for _, s := range parts(m.dirty, isString) {
		kept, copies = append(kept, s.String()), append(copies, strings.Clone(s.String()))
	}
	_, err := w.decode(w.options, input, m.dirty)
	switch {
	case cause(err) != cause(fresh.err):
		return fmt.Errorf("a reused value gives %w, a fresh one %w", err, fresh.err)
	case err == nil && Dump(m.dirty) != fresh.dump:
		return fmt.Errorf("a reused value holds %.500q, a fresh one %.500q", Dump(m.dirty), fresh.dump)
	case !slices.Equal(kept, copies):
		return errors.New("decoding into a value changed a string that it held before")
	}
	return nil
}

// checkOwnership checks that the opaques of v, and nothing else, share memory
// with the input under Alias, and that none has spare capacity that overlaps
// another part.
func checkOwnership(v Value, input []byte, alias bool) error {
	before := Dump(v)
	opaques := parts(v, isOpaque)
	for _, part := range opaques {
		b := part.Bytes()
		invert(b[len(b):cap(b)])
	}
	// An opaque that aliases the input is inverted twice.
	invert(input)
	if alias {
		for _, part := range opaques {
			invert(part.Bytes())
		}
	}
	if Dump(v) != before {
		return errors.New("the value shares memory in a way that its options do not allow")
	}
	for _, part := range parts(v, func(part reflect.Value) bool { return alias && isOpaque(part) }) {
		if part.Cap() != part.Len() {
			return errors.New("appending to an aliased opaque would write over the input")
		}
	}
	return nil
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}
