package xdr

// A slab is one allocation that the small strings, opaques and arrays of a value
// share. Keeping one of them keeps its slab, so slabs stay small.
const (
	maxSlabField = 512
	firstSlab    = 64
	maxSlab      = 16 << 10
)

// Carve returns n bytes of the slab, or nil if it has too few left. Their
// capacity is the free part of the slab: a caller may scribble on it, and must
// cut it off before handing the bytes to anyone else.
func (s *State) Carve(n int) []byte {
	if s == nil || n > len(s.slab)-s.carved {
		return nil
	}
	s.carved += n
	return s.slab[s.carved-n : s.carved]
}

// Clone returns a copy of field, a part of the input with left bytes still to
// decode. A small one goes in the slab.
func (s *State) Clone(field []byte, left int) []byte {
	n := len(field)
	if s == nil || !s.ready || n > maxSlabField {
		return append([]byte(nil), field...) // unlike make, does not clear first
	}
	room := s.Carve(n)
	if room == nil {
		s.slab, s.slabAt, s.carved = make([]byte, max(n, s.nextSlab(left))), left, n
		room = s.slab
	}
	copy(room, field)
	return room[:n:n]
}

// nextSlab returns the size of a slab for the left bytes of input.
func (s *State) nextSlab(left int) int {
	size := int64(firstSlab)
	if read := s.slabAt - left; len(s.slab) > 0 && read > 0 {
		// Expect the rest of the input to be as rich in small fields, or a little richer.
		size = max(size, int64(s.carved)*int64(left+left/8)/int64(read))
	} else if s.repeat {
		size = max(size, int64(left/16))
	}
	return int(min(size, int64(left), maxSlab))
}
