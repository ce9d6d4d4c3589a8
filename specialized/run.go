package specialized

import (
	"strconv"
	"strings"

	"github.com/oncrpc/oncrpc/xdr"
)

// Rarely calls consume. The compiler's inliner counts this for less than the call
// itself. Given a method expression it still sees that nothing escapes.
func Rarely[T any](consume func(*T, []byte, *xdr.State) ([]byte, error), v *T, b []byte, s *xdr.State) ([]byte, error) {
	return consume(v, b, s)
}

// Need is the cold branch of a run's one length check. It returns the input b
// with the whole run in it, which only a stream can do, or else an error that
// names the field in which the input ends.
//
// The fields of the run are described as "ID:8 Time{ Sec:4 Nsec:4 } Mode:4":
// a path and a size, or a path and the fields within it. Each "[]" in a path
// takes the next index.
func Need(b []byte, s *xdr.State, size int, fields string, index ...int) (_ []byte, err error) {
	if b, err = s.Need(b, uint64(size)); err == nil {
		return b, nil
	}
	var path []string
	for word := range strings.FieldsSeq(fields) {
		name, digits, _ := strings.Cut(word, ":")
		if outer, ok := strings.CutSuffix(word, "{"); ok {
			path = append(path, outer)
		} else if word == "}" {
			path = path[:len(path)-1]
		} else if n, _ := strconv.Atoi(digits); n <= len(b) {
			b = b[n:]
		} else {
			path = append(path, name)
			break
		}
	}
	return b, xdr.At(err, strings.Trim(strings.Join(path, "."), "."), index...)
}
