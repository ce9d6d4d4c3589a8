// Package bufpool recycles byte buffers in size classes that double.
package bufpool

import (
	"math/bits"
	"sync"
)

// Classes are a sixteenth over a power of two, so that a payload of a round
// size fits together with its headers.
const smallest = 512 + 512/16

var pools [bits.UintSize]sync.Pool

// A Buffer is dirty memory on loan from the pool.
type Buffer struct{ Bytes []byte }

func class(n int) int { return bits.Len(uint(max(n, 1)-1) / smallest) }

// Size returns the length of the buffer that Get(n) returns.
func Size(n int) int { return max(n, smallest<<class(n)) }

// Get returns a buffer of at least n bytes.
func Get(n int) *Buffer {
	if b, ok := pools[class(n)].Get().(*Buffer); ok && len(b.Bytes) >= n {
		return b
	}
	return &Buffer{make([]byte, Size(n))}
}

// Release gives the buffer back. It does nothing to a nil buffer.
func (b *Buffer) Release() {
	if b != nil {
		pools[class(len(b.Bytes))].Put(b)
	}
}
