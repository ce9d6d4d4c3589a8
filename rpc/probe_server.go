package rpc

import (
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
)

var observations = sync.Pool{New: func() any { return newObservation() }}

// observe starts to watch a call, of which size bytes have arrived, if a probe
// selects it.
func (c *conn) observe(probes []*attachment, j *job, call *header.Call, size int, partial bool) {
	o := observations.Get().(*observation)
	if !o.start(probes, c, call.XID, procKey{call.Prog, call.Vers, call.Proc}) {
		observations.Put(o)
		return
	}
	j.observed = o
	if partial {
		size, _ = c.stream.records.Size()
	}
	e := &o.event
	if e.Incoming, e.CallSize = true, size; c.datagrams {
		e.from = new(j.to)
	}
}

// named looks up the procedure of a call that has not reached a handler, and
// returns its connection.
func (o *observation) named() *conn {
	e := &o.event
	h, err := e.conn.server.handlers().find(procKey{e.Prog, e.Vers, e.Num})
	if e.Known = err == nil; h != nil {
		e.Name = h.name
	}
	return e.conn
}

// handle runs the handler of a call that was admitted at the given time.
func (o *observation) handle(r *Request, args any, size int, began time.Duration) (result any, err error) {
	e, s := &o.event, r.conn.server
	if e.Name, e.Known, e.CallSize, o.args = r.handler.name, true, size, args; o.timed {
		e.Queued = began - e.Start.Sub(epoch)
	}
	ctx, hold := o.begin((*requestContext)(r))
	if hold {
		o.hold(ctx, s.XDR)
	}
	result, err = s.invoke(ctx, r, args)
	if o.timed {
		e.Handler = now() - began - e.Held
	}
	return result, err
}

// replied ends a server's call with the reply p, which is nil for silence.
func (j *job) replied(p *packet, result any, why refusal, err error) {
	if j.observed != nil {
		j.observed.replied(p, result, why, err)
	}
}

func (o *observation) replied(p *packet, result any, why refusal, err error) {
	defer observations.Put(o)
	if !o.begun {
		o.begin(o.named().ctx)
	}
	if p == nil {
		o.end(statusNoReply, err)
		return
	}
	if o.event.ReplySize = p.messageSize(); why != nil {
		o.end(refusalStatus(why), err)
		return
	}
	if o.args != nil { // else it is an authenticator's answer
		o.result = result
	}
	o.end(statusSuccess, nil)
}

// duplicate reports a call that the reply cache has taken care of.
func (o *observation) duplicate() {
	ctx := o.named().ctx
	for i := range o.viewers {
		if v := &o.viewers[i]; v.Retransmit != nil && (v.When == nil || o.accepts(v)) {
			v.ctx = ctx
			o.notify(v, v.Retransmit)
		}
	}
	o.reset()
	observations.Put(o)
}
