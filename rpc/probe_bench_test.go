package rpc

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/oncrpc/oncrpc/internal/header"
)

// BenchmarkProbe measures what a counting probe adds to a call at each end.
func BenchmarkProbe(b *testing.B) {
	for _, name := range []string{"untimed", "timed"} {
		var calls atomic.Int64
		probe := Probe{Untimed: name == "untimed", End: func(context.Context, *Event) { calls.Add(1) }}
		s, p := new(Server), newPacket()
		c := connectTo(b, s, "tcp")
		c.Attach(probe)
		s.Attach(probe)
		cn, call := newConn(s, nil, 0), double.call(nil, nil)
		b.Run("client/"+name, func(b *testing.B) {
			x := c.newExchange(&call)
			for b.Loop() {
				c.observe(context.Background(), *c.probes.list.Load(), &call, x)
				x.observed.sending(cn, x.xid, p)
				x.endObservation(&call, nil)
			}
		})
		b.Run("server/"+name, func(b *testing.B) {
			r := &Request{conn: cn, handler: &handler{run: func(context.Context, any) (any, error) { return nil, nil }}}
			var j job
			for b.Loop() {
				cn.observe(*s.probes.list.Load(), &j, &header.Call{}, 0, false)
				result, err := j.observed.handle(r, call.Args, 0, 0)
				j.replied(p, result, nil, err)
			}
		})
	}
}
