//go:build !linux

package rpc

import (
	"net"

	"github.com/oncrpc/oncrpc/internal/record"
)

// Only Linux has native sockets. Elsewhere all connections go through the
// methods of net.Conn and net.PacketConn.
type streamSocket struct{ nativeStream }

type nativeStream interface {
	read(p []byte) (int, error)
	write(parts [][]byte, wait bool) (int, error)
}

func newStreamSocket(*conn, net.Conn, *record.Assembler) *streamSocket { return nil }

func newDatagramSocket(*conn, bool) wire { return nil }

func hasHungUp(net.Conn) bool { return false }

func pathNarrowed(error) bool { return false }

func machineIsBusy() bool { return false }
