package specialized

import (
	"encoding/binary"
	"unsafe"
)

// swap32Portable is swap32 for any byte order. It works on bytes, so it needs
// no alignment.
func swap32Portable(dst, src unsafe.Pointer, n int) {
	for i := 0; i < n; i += 4 {
		word := binary.NativeEndian.Uint32((*[4]byte)(unsafe.Add(src, i))[:])
		binary.BigEndian.PutUint32((*[4]byte)(unsafe.Add(dst, i))[:], word)
	}
}

// swap64Portable is swap32Portable for 64-bit words.
func swap64Portable(dst, src unsafe.Pointer, n int) {
	for i := 0; i < n; i += 8 {
		word := binary.NativeEndian.Uint64((*[8]byte)(unsafe.Add(src, i))[:])
		binary.BigEndian.PutUint64((*[8]byte)(unsafe.Add(dst, i))[:], word)
	}
}
