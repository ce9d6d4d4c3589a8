package specialized

import "unsafe"

// As returns the front of b, which must be long enough, as a T. T must be an
// array of arrays of bytes.
func As[T any](b []byte) (v *T) { return (*T)(data(b[:unsafe.Sizeof(*v)])) }

func data[T any](v []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(v)) }

// sizeOf returns the bytes of memory that the elements of v take.
func sizeOf[T any](v []T) int { return len(v) * int(unsafe.Sizeof(v[0])) }

const maxShortCopy = 32

// copyShort copies 1 to maxShortCopy bytes with two moves that may overlap each
// other. For names and handles that is faster than a call of copy.
func copyShort(dst, src unsafe.Pointer, n int) {
	switch {
	case n >= 16:
		*(*[16]byte)(dst) = *(*[16]byte)(src)
		*(*[16]byte)(unsafe.Add(dst, n-16)) = *(*[16]byte)(unsafe.Add(src, n-16))
	case n >= 8:
		*(*[8]byte)(dst) = *(*[8]byte)(src)
		*(*[8]byte)(unsafe.Add(dst, n-8)) = *(*[8]byte)(unsafe.Add(src, n-8))
	case n >= 4:
		*(*[4]byte)(dst) = *(*[4]byte)(src)
		*(*[4]byte)(unsafe.Add(dst, n-4)) = *(*[4]byte)(unsafe.Add(src, n-4))
	default:
		*(*byte)(dst) = *(*byte)(src)
		*(*byte)(unsafe.Add(dst, n/2)) = *(*byte)(unsafe.Add(src, n/2))
		*(*byte)(unsafe.Add(dst, n-1)) = *(*byte)(unsafe.Add(src, n-1))
	}
}
