//go:build race

package xdr_test

const raceEnabled = true
