package nfs4_test

import (
	"fmt"
	"log"

	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/xdr"
)

func Example() {
	args := nfs4.COMPOUND4args{Argarray: []nfs4.NfsArgop4{
		{Argop: nfs4.OP_PUTROOTFH},
		nfs4.NewNfsArgop4Oplookup(nfs4.LOOKUP4args{Objname: "srv"}),
		{Argop: nfs4.OP_GETFH},
	}}
	b, err := xdr.Marshal(&args)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %x\n", nfs4.NfsV4Compound.Name, b)
	// Output: NFSPROC4_COMPOUND 000000000000000000000003000000180000000f00000003737276000000000a
}
