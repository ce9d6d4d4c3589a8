package conformance_test

import (
	"fmt"

	"github.com/oncrpc/oncrpc/internal/conformance"
	"github.com/oncrpc/oncrpc/internal/conformance/generic"
	"github.com/oncrpc/oncrpc/internal/conformance/special"
)

func ExampleDump() {
	fmt.Println(conformance.Dump(&generic.Pair{A: 1, B: 2}) == conformance.Dump(&special.Pair{A: 1, B: 2}))
	// Output: true
}
