//go:build !race

package rpc

func raceSync() {}
