package xdr

import (
	"bufio"
	"io"
	"math"
	"slices"
)

// maxIdleBuffer is the largest buffer that a stream keeps between values.
const maxIdleBuffer = 1 << 20

// An Encoder writes XDR values to a stream.
type Encoder struct {
	options Options
	w       io.Writer
	buf     []byte
}

// NewEncoder returns an Encoder with the default options that writes to w.
func NewEncoder(w io.Writer) *Encoder { return Options{}.NewEncoder(w) }

// NewEncoder returns an Encoder that writes to w.
func (o Options) NewEncoder(w io.Writer) *Encoder { return &Encoder{options: o, w: w} }

// Encode writes v with one call of Write. If v cannot be encoded, nothing is
// written.
func (e *Encoder) Encode(v any) error {
	b, err := e.options.Append(e.buf[:0], v)
	if err != nil {
		return err
	}
	if cap(b) <= maxIdleBuffer {
		e.buf = b
	}
	_, err = e.w.Write(b)
	return err
}

// A Decoder reads XDR values from a stream. It never reads past the value that
// it is decoding, so other code can go on reading the same stream. That takes
// many small reads: give it a [bufio.Reader] over a file or a socket. It then
// decodes in that reader's buffer, and takes out only what the value used.
//
// Memory grows as bytes arrive. If the reader has a Len method, as a
// [bytes.Reader] does, an opaque within that length is allocated at once.
type Decoder struct {
	options  Options
	r        io.Reader
	buffered *bufio.Reader // r, if it is one
	buf      []byte

	// These are about the current value.
	read  int64 // bytes handed to the codec
	lent  int   // how many of the last of them are still in buffered
	err   error // from r, which is not asked again
	state State
}

// NewDecoder returns a Decoder with the default options that reads from r.
func NewDecoder(r io.Reader) *Decoder { return Options{}.NewDecoder(r) }

// NewDecoder returns a Decoder that reads from r.
func (o Options) NewDecoder(r io.Reader) *Decoder {
	o.Alias = false
	d := &Decoder{options: o}
	d.Reset(r)
	return d
}

// Reset makes d read from r.
func (d *Decoder) Reset(r io.Reader) {
	d.r = r
	d.buffered, _ = r.(*bufio.Reader)
}

// Decode reads the next value into v. It returns [io.EOF] itself if the stream
// ends before the value starts, and an error that wraps [io.ErrUnexpectedEOF]
// if it ends inside. An error's offset counts from the start of the value.
// After an error inside a value, the place in the stream is lost.
func (d *Decoder) Decode(v any) error {
	d.state, d.read, d.lent, d.err = *d.options.State(nil), 0, 0, nil
	d.state.stream = d
	var held []byte
	if d.buffered != nil && d.buffered.Buffered() > 0 {
		held, _ = d.borrow(0) // needs no read, so it cannot fail
	}
	rest, err := rootOf(v).consume(held, &d.state, v)
	if cap(d.buf) > maxIdleBuffer {
		d.buf = nil
	}
	if err != nil && d.err == io.EOF && d.read == 0 {
		return io.EOF
	}
	offset := d.read - int64(len(rest))
	if rest = d.giveBack(rest); err == nil && len(rest) > 0 {
		err = errorf("%w: a ConsumeXDR method asked for %d more than it used", ErrTrailing, len(rest))
	}
	if err != nil {
		return locate(err, v, offset)
	}
	return nil
}

// prefetch reads at once the n bytes that the next fields need at least, if s
// is a stream. A failure is left for the field that meets it.
func (s *State) prefetch(b []byte, n uint64) []byte {
	if n > uint64(len(b)) && s != nil && s.stream != nil {
		b, _ = s.stream.fill(b, n)
	}
	return b
}

// refuses reports whether a part of that much memory is past the limit however
// much more is read. The default limit grows with the input.
func (d *Decoder) refuses(memory uint64) bool {
	return d.options.MaxMemory > 0 && memory > uint64(d.state.memory)
}

// fill extends b, the unconsumed input, to at least n bytes.
func (d *Decoder) fill(b []byte, n uint64) (_ []byte, err error) {
	// Nothing takes more than four times its memory on the wire. The outermost
	// value is not counted against the limit, hence the allowance.
	const allowance = 64 << 10
	if n > math.MaxInt || n > allowance && d.refuses((n-allowance)/4) {
		return b, asError(ErrMemory)
	}
	if d.err != nil {
		return b, d.readError(n, len(b))
	}
	d.state.wary = d.state.strict || d.buffered == nil // only a buffer brings more than n
	if b = d.giveBack(b); len(b) == 0 && d.buffered != nil && int(n) <= d.buffered.Size() {
		return d.borrow(int(n))
	}
	if len(b) == 0 || int(n) > cap(b) && int(n) <= cap(d.buf) {
		b = append(d.buf[:0], b...)
	}
	if b, err = d.readUpTo(b, int(n)); cap(b) > cap(d.buf) {
		d.buf = b
	}
	return b, err
}

// borrow returns all that the bufio.Reader holds, once that is n bytes, and
// leaves it there.
func (d *Decoder) borrow(n int) (b []byte, err error) {
	if b, d.err = d.buffered.Peek(max(n, d.buffered.Buffered())); d.err != nil {
		err = d.readError(uint64(n), len(b))
	}
	d.lent = len(b)
	d.advance(len(b))
	return b[:len(b):len(b)], err
}

// giveBack ends any loan: the bytes before rest leave the bufio.Reader, and rest
// stays there. It returns what the caller still holds of rest.
func (d *Decoder) giveBack(rest []byte) []byte {
	if d.lent == 0 {
		return rest
	}
	_, _ = d.buffered.Discard(d.lent - len(rest)) // buffered, so it cannot fail
	d.lent = 0
	d.advance(-len(rest))
	return nil
}

// readOpaque reads the n bytes of a large opaque straight into *v. Its length
// word, and perhaps part of it, is in b.
func (d *Decoder) readOpaque(b []byte, v *[]byte, n uint64) (rest []byte, err error) {
	if n > math.MaxInt || d.refuses(n) {
		return b, asError(ErrMemory)
	}
	if d.err != nil {
		return b, d.readError(4+padded(n), len(b))
	}
	start := d.read - int64(len(b))
	b = d.giveBack(b[4:])
	held := min(len(b), int(n))
	rest = b[held:]
	if *v, err = d.readUpTo(append((*v)[:0], b[:held]...), int(n)); err == nil {
		rest, err = d.state.reserve(rest, padded(n)-n, n)
	}
	if err != nil {
		if d.err != nil {
			err = d.readError(4+padded(n), int(d.read-start))
		}
		e := asError(err)
		e.behind = d.read - int64(len(rest)) - start
		return rest, e
	}
	return d.state.skipPadding(rest, int(n))
}

// readUpTo reads until b holds n bytes. It grows b as data arrives, since n is
// only the peer's word, unless the reader says how much it has left.
func (d *Decoder) readUpTo(b []byte, n int) ([]byte, error) {
	const minGrowth, firstGrowth, maxEmptyReads = 128, 4 << 10, 100
	for empty := 0; len(b) < n; {
		if d.err != nil {
			return b, d.readError(uint64(n), len(b))
		}
		if len(b) == cap(b) {
			if r, ok := d.r.(interface{ Len() int }); ok && len(b) == 0 && n > firstGrowth && n <= r.Len() {
				b = make([]byte, 0, n) // unlike Grow, lets the collector in while it clears
			} else {
				b = slices.Grow(b, max(minGrowth, min(n-len(b), max(firstGrowth, 3*len(b)))))
			}
		}
		var got int
		got, d.err = d.r.Read(b[len(b):min(n, cap(b))])
		b = b[:len(b)+got]
		d.advance(got)
		if got > 0 {
			empty = 0
		} else if empty++; empty == maxEmptyReads && d.err == nil {
			d.err = io.ErrNoProgress
		}
	}
	return b, nil
}

// advance counts n more bytes of input, which the default memory limit follows.
func (d *Decoder) advance(n int) {
	before := d.options.maxMemory(d.read)
	d.read += int64(n)
	d.state.memory = max(0, d.state.memory+d.options.maxMemory(d.read)-before)
}

// readError returns the reader's failure to deliver need bytes.
func (d *Decoder) readError(need uint64, have int) error {
	if d.err == io.EOF {
		return truncatedError(need, have)
	}
	return &Error{Offset: -1, Err: d.err}
}
