//go:build !purego && gc && (amd64 || arm64)

package specialized

import "testing"

func TestSwapWithoutVectors(t *testing.T) {
	defer func(old int) { vectorLimit = old }(vectorLimit)
	vectorLimit = 0
	testSwap(t)
}
