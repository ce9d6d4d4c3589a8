package xdr

import (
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
// many small reads: give it a [bufio.Reader] over a file or a socket.
type Decoder struct {
	options Options
	r       io.Reader
	buf     []byte
	read    int64 // bytes of the current value
	state   State
}

// NewDecoder returns a Decoder with the default options that reads from r.
func NewDecoder(r io.Reader) *Decoder { return Options{}.NewDecoder(r) }

// NewDecoder returns a Decoder that reads from r.
func (o Options) NewDecoder(r io.Reader) *Decoder {
	o.Alias = false
	return &Decoder{options: o, r: r}
}

// Reset makes d read from r.
func (d *Decoder) Reset(r io.Reader) { d.r = r }

// Decode reads the next value into v. It returns [io.EOF] itself if the stream
// ends before the value starts, and an error that wraps [io.ErrUnexpectedEOF]
// if it ends inside. An error's offset counts from the start of the value.
func (d *Decoder) Decode(v any) error {
	d.state, d.read = *d.options.State(nil), 0
	d.state.stream = d
	rest, err := consume(d.buf[:0], &d.state, v)
	if cap(d.buf) > maxIdleBuffer {
		d.buf = nil
	}
	if err == nil {
		return nil
	}
	if e := asError(err); e.Err == io.EOF {
		return io.EOF
	}
	return locate(err, v, d.read-int64(len(rest)))
}

// fill extends b, the unconsumed input, to n bytes.
func (d *Decoder) fill(b []byte, n uint64) (_ []byte, err error) {
	if n > uint64(cap(b)) && n <= uint64(cap(d.buf)) || cap(b) == 0 {
		b = append(d.buf[:0], b...)
	}
	if b, err = d.readUpTo(b, n); cap(b) > cap(d.buf) {
		d.buf = b
	}
	return b, err
}

// readOpaque reads the n bytes of a large opaque straight into *v. Its length
// word, and perhaps part of it, is in b.
func (d *Decoder) readOpaque(b []byte, v *[]byte, n uint64) (rest []byte, err error) {
	s := &d.state
	start := d.read - int64(len(b))
	buffered := b[4:min(uint64(len(b)), 4+n)]
	rest = b[4+len(buffered):]
	if *v, err = d.readUpTo(append((*v)[:0], buffered...), n); err == nil {
		rest, err = s.reserve(rest, padded(n)-n, n)
	}
	if err != nil {
		d.read = start
		return nil, err
	}
	return s.skipPadding(rest, int(n))
}

// readUpTo reads until b holds n bytes. It grows b as data arrives, since n is
// only the peer's word.
func (d *Decoder) readUpTo(b []byte, n uint64) ([]byte, error) {
	const minGrowth = 512
	if n > math.MaxInt || d.options.MaxMemory > 0 && n > 8*uint64(d.options.MaxMemory)+minMemoryLimit {
		return b, asError(ErrMemory)
	}
	for want := int(n); len(b) < want; {
		if len(b) == cap(b) {
			b = slices.Grow(b, max(minGrowth, min(want-len(b), 3*len(b))))
		}
		got, err := io.ReadFull(d.r, b[len(b):min(want, cap(b))])
		b = b[:len(b)+got]
		d.state.memory += d.options.maxMemory(d.read+int64(got)) - d.options.maxMemory(d.read)
		d.read += int64(got)
		if err == io.ErrUnexpectedEOF || err == io.EOF && d.read > 0 {
			return b, truncatedError(n, len(b))
		} else if err != nil {
			return b, asError(err)
		}
	}
	return b, nil
}
