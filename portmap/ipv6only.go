//go:build unix || windows

package portmap

import "syscall"

func isIPv6Only(socket syscall.Conn) (only bool) {
	if raw, err := socket.SyscallConn(); err == nil {
		// Control fails only on a closed socket, which serves nothing.
		_ = raw.Control(func(fd uintptr) { only = askIPv6Only(syscall.GetsockoptInt, fd) })
	}
	return only
}

// askIPv6Only is generic because Windows has its own type for descriptors.
func askIPv6Only[FD ~int | ~uintptr](get func(fd FD, level, option int) (int, error), fd uintptr) bool {
	on, err := get(FD(fd), syscall.IPPROTO_IPV6, syscall.IPV6_V6ONLY)
	return err == nil && on != 0
}
