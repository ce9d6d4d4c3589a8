// Package buildbarn is the benchmark's messages from the compiler of buildbarn/go-xdr.
package buildbarn

//go:generate go run ../generate
