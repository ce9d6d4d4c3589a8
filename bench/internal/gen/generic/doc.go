// Package generic is the benchmark's messages from plain rpcgen.
package generic

//go:generate go run ../generate
