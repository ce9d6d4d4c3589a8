package rpc

import (
	"context"
	"log/slog"
	"reflect"
	"runtime/debug"
	"time"

	"github.com/oncrpc/oncrpc/xdr"
)

// An observation is the state of a call that probes watch. Other calls have a
// nil one.
type observation struct {
	event        Event // without payloads
	args, result any
	viewers      []viewer
	timed, begun bool
	room         [1]viewer // for the usual number of viewers
}

// A viewer is one probe's part in an observation.
type viewer struct {
	*attachment
	ctx context.Context // nil if the probe has declined the call
}

func newObservation() *observation {
	o := new(observation)
	o.viewers = o.room[:0]
	return o
}

// start reports whether any of the probes selects the procedure.
func (o *observation) start(probes []*attachment, c *conn, xid uint32, k procKey) bool {
	for _, a := range probes {
		if a.selects(k) {
			o.viewers, o.timed = append(o.viewers, viewer{attachment: a}), o.timed || !a.Untimed
		}
	}
	if len(o.viewers) == 0 {
		return false
	}
	e := &o.event
	e.conn, e.XID, e.Prog, e.Vers, e.Num = c, xid, k.prog, k.vers, k.num
	if o.timed {
		e.Start = time.Now()
	}
	return true
}

// reset readies o for another call.
func (o *observation) reset() {
	viewers := o.viewers
	if cap(viewers) > len(o.room) {
		clear(viewers)
	}
	*o = observation{}
	o.viewers = viewers[:0]
}

// show returns the event as v may see it. It is valid until the next show.
func (o *observation) show(v *viewer) *Event {
	e := &o.event
	if v.Payloads {
		if f, ok := o.args.(interface{ thaw() any }); ok {
			o.args = f.thaw()
		}
		e.Args, e.Result = o.args, o.result
	} else if e.Args != nil || e.Result != nil {
		e.Args, e.Result = nil, nil
	}
	return e
}

// survive, when deferred, logs a probe's panic.
func (o *observation) survive() {
	if v := recover(); v != nil {
		e, log := &o.event, slog.Default()
		if e.Incoming {
			log = e.conn.server.log()
		}
		log.Error("rpc: probe panicked", "procedure", procName(e.Name, procKey{e.Prog, e.Vers, e.Num}), "panic", v, "stack", string(debug.Stack()))
	}
}

// accepts evaluates a probe's condition.
func (o *observation) accepts(v *viewer) bool {
	defer o.survive()
	return v.When(o.show(v))
}

func (o *observation) runBegin(v *viewer) {
	defer o.survive()
	if ctx := v.Begin(v.ctx, o.show(v)); ctx != nil {
		v.ctx = ctx
	}
}

func (o *observation) notify(v *viewer, f func(context.Context, *Event)) {
	defer o.survive()
	f(v.ctx, o.show(v))
}

// begin returns the context for the call, and whether a probe wants to hold it.
func (o *observation) begin(ctx context.Context) (_ context.Context, hold bool) {
	o.begun = true
	for i := range o.viewers {
		v := &o.viewers[i]
		if v.When != nil && !o.accepts(v) {
			continue
		}
		if v.ctx = ctx; v.Begin != nil {
			o.runBegin(v)
		}
		ctx, hold = v.ctx, hold || v.Hold != nil
	}
	return ctx, hold
}

// hold stops the call at each breakpoint in turn.
func (o *observation) hold(ctx context.Context, codec xdr.Options) {
	began := now()
	for i := range o.viewers {
		v := &o.viewers[i]
		if v.ctx == nil || v.Hold == nil || v.holding.Err() != nil || ctx.Err() != nil {
			continue
		}
		held, release := context.WithCancel(ctx)
		stop := context.AfterFunc(v.holding, release)
		call := HeldCall{*o.show(v), release}
		call.Args = clone(codec, call.Args)
		o.offer(v, call, held.Done())
		stop()
		release()
	}
	o.event.Held = now() - began
}

func (o *observation) offer(v *viewer, call HeldCall, released <-chan struct{}) {
	defer o.survive() // the channel may have been closed
	select {
	case v.Hold <- call:
		<-released
	case <-released:
	}
}

// clone copies arguments by way of their encoding. It returns nil if it cannot.
func clone(codec xdr.Options, args any) any {
	t := reflect.TypeOf(args)
	if t == nil || t.Kind() != reflect.Pointer {
		return nil
	}
	p, dup := newPacket(), reflect.New(t.Elem()).Interface()
	defer p.free()
	err := p.appendBody(codec, args)
	if p.flatten(); err != nil || decodeBody(codec, p.message(), dup) != nil {
		return nil
	}
	return dup
}

func (o *observation) end(status string, err error) {
	e := &o.event
	if e.Status, e.Err = status, err; o.timed {
		e.Duration = time.Since(e.Start)
	}
	for i := range o.viewers {
		if v := &o.viewers[i]; v.ctx != nil && v.End != nil {
			o.notify(v, v.End)
		}
	}
	o.reset()
}
