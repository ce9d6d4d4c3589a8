//go:build !unix

package child

func cpuTime() int64 { return -1 }
