package specialized

import "unsafe"

// As returns the front of b, which must be long enough, as a T. T must be an
// array of arrays of bytes.
func As[T any](b []byte) (v *T) { return (*T)(data(b[:unsafe.Sizeof(*v)])) }

func data[T any](v []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(v)) }

// sizeOf returns the bytes of memory that the elements of v take.
func sizeOf[T any](v []T) int { return len(v) * int(unsafe.Sizeof(v[0])) }

const blockSize = 32

// copyBlock copies blockSize bytes. Where both sides have that many, it moves a
// short string with no call and no branch on its length.
func copyBlock(dst, src unsafe.Pointer) {
	move[[16]byte](dst, src, 0)
	move[[16]byte](dst, src, 16)
}

// move copies one T at the given offset.
func move[T any](dst, src unsafe.Pointer, offset int) {
	*(*T)(unsafe.Add(dst, offset)) = *(*T)(unsafe.Add(src, offset))
}
