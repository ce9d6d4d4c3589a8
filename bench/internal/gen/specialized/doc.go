// Package specialized is the benchmark's messages from rpcgen -specialize.
package specialized

//go:generate go run ../generate
