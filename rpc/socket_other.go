//go:build !linux

package rpc

import (
	"io"
	"net"

	"github.com/oncrpc/oncrpc/internal/record"
)

// Only Linux has native sockets. Elsewhere all connections go through the
// methods of net.Conn and net.PacketConn.
type streamSocket struct{ nativeStream }

type nativeStream interface {
	io.Reader
	fill() (int, error)
	write(parts [][]byte, wait bool) (int, error)
}

func newStreamSocket(net.Conn, *record.Assembler) *streamSocket { return nil }

func newDatagramSocket(endpoint, bool) wire { return nil }
