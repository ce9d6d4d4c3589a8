package loop

import "bytes"

// A Stream lends buffers to codecs that read and write streams, and allocates nothing.
type Stream struct {
	r bytes.Reader
	w bytes.Buffer
}

// Reader returns a reader of b.
func (s *Stream) Reader(b []byte) *bytes.Reader {
	s.r.Reset(b)
	return &s.r
}

// Writer returns a writer that overwrites b.
func (s *Stream) Writer(b []byte) *bytes.Buffer {
	s.w = *bytes.NewBuffer(b[:0])
	return &s.w
}

// Written returns what the last Writer took.
func (s *Stream) Written() []byte { return s.w.Bytes() }
