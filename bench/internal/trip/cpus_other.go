//go:build !linux

package trip

func allowedCPUs() []int { return nil }
