package rpcgen_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/oncrpc/oncrpc/rpcgen"
)

func Example() {
	code, err := rpcgen.Generate(rpcgen.Options{Package: "fixed", Specialize: true}, "testdata/fixed.x")
	if err != nil {
		log.Fatal(err)
	}
	for line := range strings.Lines(string(code)) {
		if strings.HasPrefix(line, "const FlatTime") || strings.HasPrefix(line, "func (v *FlatTime) PutXDR") {
			fmt.Print(line)
		}
	}
	// Output:
	// const FlatTimeXDRSize = 8
	// func (v *FlatTime) PutXDR(b *[FlatTimeXDRSize]byte) {
}
