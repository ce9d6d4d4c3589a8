package specialized

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"
	"unsafe"
)

type swapFunc func(dst, src unsafe.Pointer, n int)

var swapKernels = []struct {
	word           int
	swap, portable swapFunc
}{
	{4, swap32, swap32Portable},
	{8, swap64, swap64Portable},
}

func (f swapFunc) run(dst, src []byte, n int) {
	f(unsafe.Pointer(unsafe.SliceData(dst)), unsafe.Pointer(unsafe.SliceData(src)), n)
}

// alignedNoise returns n random bytes that start on a page boundary.
func alignedNoise(n int, seed byte) []byte {
	const page = 4096
	b := make([]byte, n+page)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(b)
	return b[-uintptr(unsafe.Pointer(&b[0]))%page:][:n]
}

func TestSwapGivesNetworkOrder(t *testing.T) {
	want := []byte{1, 2, 3, 4, 5, 6, 7, 8}
	got := make([]byte, 8)
	swap32(unsafe.Pointer(&got[0]), unsafe.Pointer(&[2]uint32{0x01020304, 0x05060708}), 8)
	if !bytes.Equal(got, want) {
		t.Errorf("swap32 wrote %x, want %x", got, want)
	}
	var n uint64
	swap64(unsafe.Pointer(&n), unsafe.Pointer(&want[0]), 8)
	if n != binary.BigEndian.Uint64(want) {
		t.Errorf("swap64 read %#x from %x", n, want)
	}
}

// testSwap compares each kernel with the portable one, and checks that the
// bytes on both sides of the destination are left alone.
func testSwap(t *testing.T) {
	// How far dst is ahead of src within a page picks the direction of the loop.
	testSwapAt(t, 128)
	testSwapAt(t, 640)
}

func testSwapAt(t *testing.T, guard int) {
	for _, k := range swapKernels {
		check := func(n, dstOffsets int, srcOffsets ...int) {
			src, dirt := alignedNoise(n+64, 1), alignedNoise(n+64+2*guard, 2)
			got, want, swapped := alignedNoise(len(dirt), 2), make([]byte, len(dirt)), make([]byte, n)
			for _, from := range srcOffsets {
				k.portable.run(swapped, src[from:], n)
				for to := guard; to < guard+dstOffsets; to++ {
					copy(got, dirt)
					copy(want, dirt)
					copy(want[to:], swapped)
					k.swap.run(got[to:], src[from:], n)
					if !bytes.Equal(got, want) {
						t.Fatalf("%d bytes of %d-byte words, from offset %d to offset %d: wrong result", n, k.word, from, to-guard)
					}
				}
			}
		}
		for n := 0; n <= 800; n += k.word {
			check(n, 64, 0, 1, 2, 3, 4, 8, 28, 63)
		}
		for _, n := range []int{8000, 256<<10 - k.word, 256 << 10, 256<<10 + k.word, 1<<20 + 3*k.word} {
			check(n, 5, 4)
		}
	}
}

func TestSwap(t *testing.T) { testSwap(t) }

func TestSwapKeepsArgumentsOnTheStack(t *testing.T) {
	allocs := testing.AllocsPerRun(10, func() {
		var dst, src [20]uint64
		swap32(unsafe.Pointer(&dst), unsafe.Pointer(&src), 160)
		swap64(unsafe.Pointer(&dst), unsafe.Pointer(&src), 160)
	})
	if allocs != 0 {
		t.Errorf("%v allocations, want none", allocs)
	}
}

// BenchmarkSwap sets the kernels beside copy. The message side is 4 bytes off
// alignment, as it is after an array's length.
func BenchmarkSwap(b *testing.B) {
	for _, n := range []int{16, 80, 400, 1000, 2000, 4000, 8000, 1 << 20} {
		array := alignedNoise(2*n+8192, 1)
		array, message := array[:n], array[(n+4095)&^4095+2048+4:][:n]
		for _, dir := range []struct {
			name     string
			dst, src []byte
		}{{"encode", message, array}, {"decode", array, message}} {
			dst, src := unsafe.Pointer(&dir.dst[0]), unsafe.Pointer(&dir.src[0])
			name := fmt.Sprintf("bytes=%d/op=%s/by=", n, dir.name)
			b.Run(name+"copy", func(b *testing.B) {
				for range b.N {
					copy(dir.dst, dir.src)
				}
			})
			b.Run(name+"swap32", func(b *testing.B) {
				for range b.N {
					swap32(dst, src, n)
				}
			})
			b.Run(name+"swap64", func(b *testing.B) {
				for range b.N {
					swap64(dst, src, n)
				}
			})
		}
	}
}
