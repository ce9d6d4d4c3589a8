// Package generic is what rpcgen makes of the conformance specs.
package generic

//go:generate go tool rpcgen -o types.go ../specs/values.x ../specs/shapes.x ../specs/service.x ../specs/beyond.x
//go:generate go run ../mktable
