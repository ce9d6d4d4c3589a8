package wire_test

import (
	"fmt"

	"github.com/oncrpc/oncrpc/internal/conformance/wire"
	"github.com/oncrpc/oncrpc/internal/schema"
)

func ExampleJudge() {
	short := &schema.Type{Kind: schema.String, Len: schema.Value{N: 3}}
	fmt.Println(wire.Judge(short, []byte("\x00\x00\x00\x04four")).Fault)
	// Output: length over its bound
}
