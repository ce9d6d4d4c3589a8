package rpc

import (
	"context"
	"errors"
	"log/slog"

	"github.com/oncrpc/oncrpc/internal/header"
)

// maxWrappedBatch is how many replies are held back for one write when they take
// cryptography, so that the client can work on them while the server goes on.
const maxWrappedBatch = 16

// A job is a server's state for one call.
type job struct {
	xid    uint32
	to     route
	grant  Grant
	req    *Request
	reused *reusedArgs
	key    cacheKey
	cached bool // the reply cache has the call as in progress

	observed *observation
}

// serve answers a call, and reports whether this goroutine still has the turn.
// All that needs msg is done before the turn is given up.
func (c *conn) serve(msg []byte, from *route) (reading bool) {
	var call header.Call
	err := call.Parse(msg)
	j := job{xid: call.XID}
	if from == incomplete {
		c.stream.records.Skip()
	} else if from != nil {
		j.to = *from
	}
	if probes := c.server.probes.list.Load(); probes != nil {
		c.observe(*probes, &j, &call, len(msg), from == incomplete)
	}
	switch err {
	case nil:
		if done, reading := c.guardTLS(&j, &call); done {
			return reading
		}
		err = c.authenticate(&j, &call)
	case header.ErrVersion:
		err = &VersionError{Low: header.Version, High: header.Version, RPC: true}
	case header.ErrAuthSize:
		err = AuthBadCred
	default:
		return true
	}
	if err != nil {
		return c.answer(&j, nil, err)
	}
	s := c.server
	h, err := s.handlers().find(procKey{call.Prog, call.Vers, call.Proc})
	if err == nil && j.grant.Result != nil {
		result := j.grant.Result
		return c.answer(&j, &result, nil)
	}
	if h == nil {
		return c.answer(&j, nil, err)
	}
	if c.usesCache() && c.replay(&j, &call) {
		if j.observed != nil {
			j.observed.duplicate()
		}
		return true
	}
	args, size := c.prepare(&j, &call, h), len(msg)
	if from == incomplete {
		size, err = c.readArgs(msg, &call, args)
	} else {
		err = decodeBody(s.XDR, j.grant.Args, args)
	}
	if err != nil {
		if _, panicked := errors.AsType[*panicError](err); !panicked && err != ErrNoReply {
			c.logCall(slog.LevelDebug, "rpc: cannot decode arguments", &j, err)
			err = ErrGarbageArgs
		}
		return c.answer(&j, nil, err)
	}
	reading = c.run(&j, args, size)
	if j.reused != nil {
		h.returnArgs(j.reused, size)
	}
	return reading
}

// prepare completes the job's request, and returns the value for its arguments.
func (c *conn) prepare(j *job, call *header.Call, h *handler) (args any) {
	allocate := h.newRequest
	if c.server.ReuseArgs {
		allocate = newRequest[Void]
	}
	if j.req == nil {
		j.req, args = allocate(len(call.Cred.Body) > 0)
		j.req.describe(c, call, &j.to)
	}
	j.req.handler = h
	switch {
	case c.server.ReuseArgs:
		j.reused = h.takeArgs()
		return j.reused.args
	case args == nil:
		return h.newArgs()
	}
	return args
}

func (c *conn) authenticate(j *job, call *header.Call) (err error) {
	flavor := Flavor(call.Cred.Flavor)
	if check := c.server.Authenticators[flavor]; check != nil {
		defer catch(&err)
		j.req = new(Request)
		j.req.describe(c, call, &j.to)
		j.grant, err = check(j.req, call.Signed, opaqueAuth(call.Verf), call.Body)
		j.req.Principal = j.grant.Principal
		if j.grant.Wrap != nil && c.turn.arrived%maxWrappedBatch == 0 {
			c.flush()
		}
		return err
	}
	j.grant.Args = call.Body
	switch flavor {
	case AuthNone:
		return nil
	case AuthSys:
		if _, _, ok := splitSysCred(call.Cred.Body); !ok {
			return AuthBadCred
		}
		return nil
	}
	return AuthRejectedCred
}

// answer replies to a call that needs no handler. It keeps the turn.
func (c *conn) answer(j *job, result any, err error) (reading bool) {
	c.sendAnswer(c.reply(j, result, err))
	return true
}

func (c *conn) sendAnswer(p *packet) {
	if p == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waitUntil(nil, func() bool { return !c.out.owesTooMuch() })
	if c.load.draining {
		p.free()
		return
	}
	c.load.lastActive = now()
	c.send(p, sendLater)
}

// run calls the handler of a call of the given size, and sends its reply.
func (c *conn) run(j *job, args any, size int) (reading bool) {
	h := j.req.handler
	defer c.server.memory.add(-c.server.memory.addLarge(size))
	c.wakeSecondThread(&h.pace)
	expected := h.pace.reply.Load()
	began, reading, err := c.admit(&h.pace, size, expected)
	if err != nil {
		if j.cached { // it has not run, so a retransmission should
			j.cached = false
			c.server.cache.forget(j.key)
		}
		return reading && c.answer(j, nil, err)
	}
	var p *packet
	returned := false
	defer func() {
		if !returned { // runtime.Goexit
			p = c.reply(j, nil, errors.New("the handler's goroutine exited"))
		}
		reading = c.finish(p, expected, returned)
	}()
	var result any
	if j.observed == nil {
		result, err = c.server.invoke((*requestContext)(j.req), j.req, args)
	} else {
		result, err = j.observed.handle(j.req, args, size, began)
	}
	h.pace.note(now() - began)
	if p, returned = c.reply(j, result, err), true; p != nil {
		h.pace.noteReply(p.size())
	}
	return
}

func (s *Server) invoke(ctx context.Context, r *Request, args any) (result any, err error) {
	defer catch(&err)
	h := r.handler
	if s.intercepted == nil {
		return h.run(ctx, args)
	}
	result = h.newResult()
	return result, s.intercepted.Invoke(ctx, Call{Prog: r.Prog, Vers: r.Vers, Num: r.Num, Name: h.name, Args: args, Result: result})
}

// runIntercepted ends a server's chain of interceptors.
func runIntercepted(ctx context.Context, call Call) error {
	r := RequestFrom(ctx)
	if r == nil {
		return errors.New("an interceptor passed on a context that does not derive from the call's")
	}
	result, err := r.handler.run(ctx, call.Args)
	if err == nil && call.Result != nil {
		r.handler.setResult(call.Result, result)
	}
	return err
}

// reply encodes the outcome of a call, and settles its entry in the reply cache.
// It returns nil for silence.
func (c *conn) reply(j *job, result any, err error) *packet {
	if err == nil {
		var p *packet
		if p, err = c.encodeReply(j, &header.Reply{}, result); err == nil {
			j.replied(p, result, nil, nil)
			return p
		}
	}
	if errors.Is(err, ErrNoReply) {
		c.remember(j, nil)
		j.replied(nil, nil, nil, err)
		return nil
	}
	why, ok := errors.AsType[refusal](err)
	if _, nested := errors.AsType[*CallError](err); !ok || nested {
		level := slog.LevelError
		if c.ctx.Err() != nil && errors.Is(err, context.Canceled) {
			level = slog.LevelDebug
		}
		c.logCall(level, "rpc: call failed", j, err)
		why = ErrSystem
	}
	r := why.reply()
	p, _ := c.encodeReply(j, &r, nil) // fails only if MaxRecord has no room for a header
	j.replied(p, nil, why, err)
	return p
}

func (c *conn) encodeReply(j *job, r *header.Reply, result any) (*packet, error) {
	p := newPacket()
	r.XID, r.Verf, p.to = j.xid, j.grant.Verifier.wire(), j.to
	p.head = r.Append(p.head)
	start := len(p.head)
	err := p.appendBody(c.server.XDR, result)
	if err == nil && r.OK() && j.grant.Wrap != nil {
		c.remember(j, p)
		err = p.wrap(start, j.grant.Wrap)
	}
	if err == nil {
		err = p.frame(c.datagrams, c.server.maxRecord)
	}
	if err != nil {
		p.free()
		return nil, err
	}
	p.replies = p.size()
	c.remember(j, p)
	return p, nil
}

func (c *conn) logCall(level slog.Level, msg string, j *job, err error) {
	log := c.server.log()
	if !log.Enabled(c.ctx, level) {
		return
	}
	attrs := []any{"xid", j.xid, "error", err}
	if r := j.req; r != nil {
		var name string
		if r.handler != nil {
			name = r.handler.name
		}
		attrs = append(attrs, "procedure", procName(name, procKey{r.Prog, r.Vers, r.Num}), "peer", r.RemoteAddr())
	}
	if p, ok := errors.AsType[*panicError](err); ok {
		attrs = append(attrs, "stack", string(p.stack))
	}
	log.Log(c.ctx, level, msg, attrs...)
}
