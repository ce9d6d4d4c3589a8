// Mktable writes table.go, which lists the types in the generated file types.go.
package main

import (
	"log"
	"os"

	"github.com/oncrpc/oncrpc/internal/conformance"
)

func main() {
	src, err := os.ReadFile("types.go")
	if err != nil {
		log.Fatal(err)
	}
	table, err := conformance.TableSource(src)
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile("table.go", table, 0o666); err != nil {
		log.Fatal(err)
	}
}
