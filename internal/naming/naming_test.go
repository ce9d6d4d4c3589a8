package naming_test

import (
	"fmt"

	"github.com/oncrpc/oncrpc/internal/naming"
)

func ExampleCamelCase() {
	for _, name := range []string{"dir_entry", "DIR_ENTRY", "READ3args", "_private", "_", "_9"} {
		fmt.Println(naming.CamelCase(name))
	}
	// Output:
	// DirEntry
	// DirEntry
	// READ3args
	// Private
	// X
	// X9
}

func ExampleScope() {
	scope := naming.NewScope("Size_2")
	fmt.Println(scope.Claim("Size"), scope.Claim("Size"), scope.Claim("Size"))
	// Output: Size Size_3 Size_4
}
