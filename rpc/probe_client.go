package rpc

import (
	"context"

	"github.com/oncrpc/oncrpc/internal/record"
	"github.com/oncrpc/oncrpc/xdr"
)

// observe begins a call for the probes, and returns the context for it.
func (c *Client) observe(ctx context.Context, probes []*attachment, call *Call, x *exchange) context.Context {
	if x.spare == nil {
		x.spare = newObservation()
	}
	o := x.spare
	if !o.start(probes, c.conn.Load(), x.xid, procKey{call.Prog, call.Vers, call.Num}) {
		return ctx
	}
	x.observed, x.replySize, o.event.Name, o.args = o, 0, call.Name, call.Args
	o.event.Callback = c.probes == &o.event.conn.server.probes
	ctx, hold := o.begin(ctx)
	if hold {
		open, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.ctx, cancel)()
		if o.hold(open, c.options.XDR); c.ctx.Err() != nil {
			<-c.conn.Load().ctx.Done() // so that the call is not sent while the client closes
		}
	}
	return ctx
}

// sending notes a transmission of the call.
func (o *observation) sending(c *conn, xid uint32, p *packet) {
	e := &o.event
	again := e.CallSize > 0
	if e.conn, e.XID, e.CallSize = c, xid, p.messageSize(); !again {
		return
	}
	e.Retransmits++
	for i := range o.viewers {
		if v := &o.viewers[i]; v.ctx != nil && v.Retransmit != nil {
			o.notify(v, v.Retransmit)
		}
	}
}

// endObservation tells the probes how a client's call has ended.
func (x *exchange) endObservation(call *Call, err error) {
	o := x.observed
	x.observed, o.event.ReplySize = nil, x.replySize
	switch {
	case err != nil:
		o.end(failureStatus(err), err)
	case call.OneWay:
		o.end(statusNoReply, nil)
	default:
		o.result = call.Result
		o.end(statusSuccess, nil)
	}
}

func (p *packet) messageSize() int { return p.size() + p.sent - record.MarkSize }

// A frozen is the encoded copy of a future's arguments.
type frozen[A any] struct {
	encoded Raw
	codec   xdr.Options
}

func (f *frozen[A]) AppendXDR(b []byte) ([]byte, error) { return f.encoded.AppendXDR(b) }

// thaw returns the arguments as an *A, or nil.
func (f *frozen[A]) thaw() any {
	if args := new(A); decodeBody(f.codec, f.encoded, args) == nil {
		return args
	}
	return nil
}
