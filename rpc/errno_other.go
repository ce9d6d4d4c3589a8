//go:build !unix

package rpc

import (
	"errors"
	"syscall"
)

// Winsock's error numbers.
const (
	wsaEMFILE     syscall.Errno = 10024
	wsaEADDRINUSE syscall.Errno = 10048
	wsaENOBUFS    syscall.Errno = 10055
)

func portTaken(err error) bool { return errors.Is(err, wsaEADDRINUSE) }

// reuseAddress does nothing: on Windows the option would steal a port in use.
func reuseAddress(_, _ string, _ syscall.RawConn) error { return nil }

func outOfResources(err error) bool { return errors.Is(err, wsaEMFILE) || errors.Is(err, wsaENOBUFS) }
