package gotypes_test

import (
	"fmt"
	"log"

	"github.com/oncrpc/oncrpc/internal/gotypes"
)

func Example() {
	pkg, err := gotypes.Load(gotypes.Config{Dir: "speed"}, "Samples")
	if err != nil {
		log.Fatal(err)
	}
	text, err := pkg.Export(nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(text)
	// Output:
	// struct Samples {
	// 	int Values<>;
	// };
}
