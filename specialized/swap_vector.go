//go:build !purego && gc && (amd64 || arm64)

package specialized

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// swap32 copies n bytes, a multiple of 4, from src to dst, converting each
// 32-bit word between host and network order. The two may have any alignment
// and must not overlap.
//
//go:noescape
func swap32(dst, src unsafe.Pointer, n int)

// swap64 is swap32 for 64-bit words: n is a multiple of 8.
//
//go:noescape
func swap64(dst, src unsafe.Pointer, n int)

// vectorLimit bounds the bytes that the assembly converts at once. Assembly
// cannot be preempted, so a longer run would hold up the garbage collector.
// It is zero on a processor without the vector instructions, which lets one
// comparison cover both cases.
var vectorLimit = func() int {
	if runtime.GOARCH == "amd64" && !cpu.X86.HasAVX2 {
		return 0
	}
	return 256 << 10
}()

// swap32Long is where swap32 jumps when n reaches vectorLimit. Each entry is
// a chance to preempt the goroutine.
//
//nolint:unused // reached from assembly
func swap32Long(dst, src unsafe.Pointer, n int) {
	if vectorLimit == 0 {
		swap32Portable(dst, src, n)
		return
	}
	half := n / 8 * 4
	swap32(dst, src, half)
	swap32(unsafe.Add(dst, half), unsafe.Add(src, half), n-half)
}

// swap64Long is to swap64 what swap32Long is to swap32.
//
//nolint:unused // reached from assembly
func swap64Long(dst, src unsafe.Pointer, n int) {
	if vectorLimit == 0 {
		swap64Portable(dst, src, n)
		return
	}
	half := n / 16 * 8
	swap64(dst, src, half)
	swap64(unsafe.Add(dst, half), unsafe.Add(src, half), n-half)
}
