package generic_test

import (
	"fmt"
	"log"

	"github.com/oncrpc/oncrpc/examples/rmin/generic"
	"github.com/oncrpc/oncrpc/xdr"
)

// The generated types can be encoded and decoded without a call.
func Example() {
	b, err := xdr.Marshal(&generic.Pair{A: 7, B: -1})
	if err != nil {
		log.Fatal(err)
	}
	var pair generic.Pair
	if err := xdr.Unmarshal(b, &pair); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%x %+v\n", b, pair)
	// Output: 00000007ffffffff {A:7 B:-1}
}
