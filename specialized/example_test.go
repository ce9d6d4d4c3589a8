package specialized_test

import (
	"fmt"

	"github.com/oncrpc/oncrpc/specialized"
)

// Generated code encodes an array of numbers with one call.
func Example() {
	numbers := [3]int32{1, -2, 3}
	var wire [12]byte
	specialized.Put32(wire[:], &numbers)
	fmt.Printf("%x\n", wire)
	// Output: 00000001fffffffe00000003
}
