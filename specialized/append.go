package specialized

// AppendArray is [FillArray] for an encoder that appends.
func AppendArray[T any](b []byte, v []T, bound uint32, word int) ([]byte, error) {
	if uint64(len(v)) > uint64(bound) {
		return nil, fillError(len(v), bound)
	}
	b, room := Extend(b, 4+sizeOf(v))
	_, err := FillArray(room, v, bound, word)
	return b, err
}
