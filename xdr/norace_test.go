//go:build !race

package xdr_test

const raceEnabled = false
