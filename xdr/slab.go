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

// Alloc is for when [State.Carve] has no n bytes. If n is small it starts a new
// slab, sized for the left bytes of input that are still to decode.
func (s *State) Alloc(n, left int) []byte {
	if s == nil || !s.ready || n > maxSlabField {
		return make([]byte, n)
	}
	size := int64(firstSlab)
	if read := s.slabAt - left; len(s.slab) > 0 && read > 0 {
		// Expect the rest of the input to be as rich in small fields, or a little richer.
		size = max(size, int64(s.carved)*int64(left+left/8)/int64(read))
	} else if s.repeat {
		size = max(size, int64(left/16))
	}
	s.slab, s.slabAt, s.carved = make([]byte, max(n, int(min(size, int64(left), maxSlab)))), left, n
	return s.slab[:n]
}
