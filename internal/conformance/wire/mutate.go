package wire

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
)

// hugeLengths are costly to believe. Most also overflow a 32-bit size when
// multiplied by 4, 8, 12 or 16, or when rounded up to a whole word.
var hugeLengths = []uint32{1 << 21, 1 << 28, 0x15555556, 1 << 29, 1 << 30, 1<<30 + 1, 1<<31 - 1, 1 << 31, 1<<32 - 3, 1<<32 - 1}

// Mutate returns a copy of the sample with one fault, which may leave it valid.
func (s Sample) Mutate(r *rand.Rand) []byte {
	b := slices.Clone(s.Bytes)
	switch roll := r.IntN(8); {
	case len(b) == 0 || roll == 0:
		return append(b, make([]byte, 1+r.IntN(8))...)
	case roll == 1:
		return slices.Clip(b[:r.IntN(len(b))])
	case roll == 2 && len(s.pads) > 0:
		b[pick(r, s.pads)] = byte(1 + r.IntN(255))
	case roll == 3 || len(s.controls) == 0:
		b[r.IntN(len(b))] ^= 1 << r.IntN(8)
	default:
		word := b[pick(r, s.controls):]
		old := binary.BigEndian.Uint32(word)
		binary.BigEndian.PutUint32(word, pick(r, []uint32{old + 1, old - 1, ^old, r.Uint32N(20), old | 1<<8, pick(r, hugeLengths)}))
		if roll == 4 {
			// Zeros are often valid, so a longer length finds its bytes.
			b = append(b, make([]byte, 256)...)
		}
	}
	return b
}
