package otelrpc

import (
	"net/netip"
	"sync"

	"github.com/oncrpc/oncrpc/rpc"
)

const maxCached = 4096

// A cache keeps what is the same for all calls of one procedure with one server
// and outcome. To build and sort attributes takes longer than a small call.
type cache[V any] struct {
	mu      sync.RWMutex
	entries map[callKind]V
}

type callKind struct {
	prog, vers, num            uint32
	incoming, callback, failed bool
	name, status               string
	server                     netip.AddrPort
	socket                     string // a server's other kind of address
}

func (c *cache[V]) get(e *rpc.Event, build func(*rpc.Event) V) V {
	if e.Incoming && !e.Known { // callers choose the numbers
		return build(e)
	}
	key := callKind{prog: e.Prog, vers: e.Vers, num: e.Num, incoming: e.Incoming, callback: e.Callback, failed: failed(e), name: e.Name, status: e.Status}
	if !e.Incoming && !e.Callback {
		switch addr := e.RemoteAddr().(type) {
		case nil:
		case ipAddr:
			key.server = addr.AddrPort()
		default:
			key.socket = addr.String()
		}
	}
	c.mu.RLock()
	v, ok := c.entries[key]
	c.mu.RUnlock()
	if ok {
		return v
	}
	v = build(e)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) == maxCached {
		c.entries = map[callKind]V{}
	}
	c.entries[key] = v
	return v
}

type ipAddr interface{ AddrPort() netip.AddrPort }
