package fscopy_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/oncrpc/oncrpc/internal/fscopy"
)

// The tests of "oncrpc nfs cp" exercise this package against a real server.
func Example() {
	dir, err := os.MkdirTemp("", "fscopy")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	var c fscopy.Copier
	err = c.Copy(context.Background(), []fscopy.Place{fscopy.Local("local.go"), fscopy.Local("remote.go")}, fscopy.Local(dir))
	fmt.Println(c.Files.Load(), err)
	// Output: 2 <nil>
}
