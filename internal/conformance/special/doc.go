// Package special is what rpcgen -specialize makes of the conformance specs.
package special

//go:generate go tool rpcgen -specialize -o types.go ../specs/values.x ../specs/shapes.x ../specs/service.x ../specs/beyond.x
//go:generate go run ../mktable
