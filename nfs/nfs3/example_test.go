package nfs3_test

import (
	"fmt"
	"log"

	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/xdr"
)

func Example() {
	args := nfs3.READ3args{File: nfs3.NfsFh3{Data: []byte{0xca, 0xfe}}, Offset: 4096, Count: 512}
	b, err := xdr.Marshal(&args)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %x\n", nfs3.NfsV3Read.Name, b)
	// Output: NFSPROC3_READ 00000002cafe0000000000000000100000000200
}
