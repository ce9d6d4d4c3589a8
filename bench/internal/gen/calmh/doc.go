// Package calmh is the benchmark's messages for calmh/xdr. Its generator writes
// the codecs of plain structs. It has no unions, lists or fixed arrays, so
// those are written on its primitives in the same manner.
package calmh

//go:generate go run ../generate
