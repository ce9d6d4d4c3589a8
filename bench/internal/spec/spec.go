// Package spec holds the benchmark's own .x files.
package spec

import _ "embed" // for the files

var (
	// Messages is what every implementation can code, and the service.
	//go:embed messages.x
	Messages string
	// Floats is the messages with floating-point numbers.
	//go:embed floats.x
	Floats string
)
