//go:build !unix && !windows

package portmap

import "syscall"

func isIPv6Only(syscall.Conn) bool { return false }
