package relay

import (
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/record"
	"github.com/oncrpc/oncrpc/internal/rpctls"
)

// TLS gives RPC over TLS to a server that lacks it. It drops a client that does
// not begin with the AUTH_TLS probe, and returns the address for clients.
func TLS(t testing.TB, server string, config *tls.Config) string {
	const probeSize, authTLS = header.CallSize + 16, 7
	return accept(t, func(front net.Conn) func() {
		return func() {
			defer front.Close()
			var call header.Call
			probe := make([]byte, record.MarkSize+probeSize)
			if _, err := io.ReadFull(front, probe); err != nil || call.Parse(probe[record.MarkSize:]) != nil || call.Cred.Flavor != authTLS {
				return
			}
			reply := header.Reply{XID: call.XID, Verf: header.Auth{Body: []byte(rpctls.StartTLS)}}
			agreement := reply.Append(make([]byte, record.MarkSize))
			record.PutMark(agreement, len(agreement)-record.MarkSize)
			if _, err := front.Write(agreement); err == nil {
				Cut{ToServer: Whole, ToClient: Whole}.apply(t.Context(), rpctls.Server(front, config), server)
			}
		}
	})
}

// A Tap is an eavesdropper on TCP connections.
type Tap struct {
	Addr string // for clients

	mu             sync.Mutex
	calls, replies []byte
}

// NewTap relays connections to server until the test ends.
func NewTap(t testing.TB, server string) *Tap {
	tap := new(Tap)
	tap.Addr = accept(t, func(front net.Conn) func() {
		return func() { Cut{ToServer: Whole, ToClient: Whole}.apply(t.Context(), tapped{front, tap}, server) }
	})
	return tap
}

// Saw reports whether text has passed in either direction.
func (t *Tap) Saw(text string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Contains(t.calls, []byte(text)) || bytes.Contains(t.replies, []byte(text))
}

func (t *Tap) note(log *[]byte, p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*log = append(*log, p...)
}

type tapped struct {
	net.Conn
	tap *Tap
}

func (c tapped) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.tap.note(&c.tap.calls, p[:n])
	return n, err
}

func (c tapped) Write(p []byte) (int, error) {
	c.tap.note(&c.tap.replies, p)
	return c.Conn.Write(p)
}
