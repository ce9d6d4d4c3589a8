package yp_test

import (
	"fmt"
	"log"

	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/xdr"
)

// An entry travels as its status, its value and then its key.
func Example() {
	b, err := xdr.Marshal(&yp.EntryReply{Stat: yp.YP_TRUE, Key: []byte("k"), Value: []byte("v")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%x\n", b)
	// Output: 000000010000000176000000000000016b000000
}
