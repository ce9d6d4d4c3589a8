//go:build purego || !gc || !(amd64 || arm64)

package specialized

import "unsafe"

func swap32(dst, src unsafe.Pointer, n int) { swap32Portable(dst, src, n) }

func swap64(dst, src unsafe.Pointer, n int) { swap64Portable(dst, src, n) }
