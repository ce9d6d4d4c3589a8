package xdr

import (
	"cmp"
	"encoding/binary"
	"math"
	"reflect"
	"slices"
)

// A ranked is an entry of a map, with the [rank] of its key.
type ranked struct {
	rank  uint64
	index int
}

// rank returns a number that sorts as key does, as far as one can.
func rank(key reflect.Value) uint64 {
	const sign = 1 << 63
	switch {
	case key.Kind() == reflect.String:
		var prefix [8]byte
		copy(prefix[:], key.String())
		return binary.BigEndian.Uint64(prefix[:])
	case key.CanUint():
		return key.Uint()
	case key.CanInt():
		return uint64(key.Int()) ^ sign
	case key.CanFloat() && math.Signbit(key.Float()):
		return ^math.Float64bits(key.Float())
	case key.CanFloat():
		return math.Float64bits(key.Float()) ^ sign
	}
	return 0
}

// sortRanked returns the entries by rank, and those of one rank in the order of tie.
func sortRanked(entries []ranked, tie func(a, b ranked) int) []ranked {
	const few = 32
	if len(entries) <= few {
		slices.SortFunc(entries, func(a, b ranked) int {
			if a.rank != b.rank {
				return cmp.Compare(a.rank, b.rank)
			}
			return tie(a, b)
		})
		return entries
	}
	entries = radixSort(entries)
	for start, end := 0, 1; start < len(entries); end++ {
		if end == len(entries) || entries[end].rank != entries[start].rank {
			slices.SortFunc(entries[start:end], tie)
			start = end
		}
	}
	return entries
}

// radixSort sorts by rank alone. A map comes in a new order each time, so a sort
// that compares would mispredict half its branches.
func radixSort(entries []ranked) []ranked {
	var varying uint64
	for _, e := range entries {
		varying |= e.rank ^ entries[0].rank
	}
	spare := make([]ranked, len(entries))
	for shift := 0; shift < 64; shift += 8 {
		if byte(varying>>shift) == 0 {
			continue
		}
		var next [256]int
		for _, e := range entries {
			next[byte(e.rank>>shift)]++
		}
		at := 0
		for digit, n := range next {
			next[digit], at = at, at+n
		}
		for _, e := range entries {
			slot := &next[byte(e.rank>>shift)]
			spare[*slot] = e
			*slot++
		}
		entries, spare = spare, entries
	}
	return entries
}
