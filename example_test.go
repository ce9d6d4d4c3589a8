package oncrpc_test

import (
	"fmt"
	"io/fs"

	"github.com/oncrpc/oncrpc"
)

func Example() {
	fmt.Println(fs.Glob(oncrpc.Specs, "portmap/*/*.x"))
	// Output: [portmap/rpcb/pmap.x portmap/rpcb/rpcb.x] <nil>
}
