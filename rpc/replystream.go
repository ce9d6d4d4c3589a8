package rpc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/record"
)

// Stream makes the call on a new connection of c, and returns the encoded result
// as it arrives, however long it is. ctx bounds the reading too, and closing the
// reader closes the connection. Reading gives io.EOF at the end of the result,
// and an error if the connection ends before that.
//
// c must have been dialed, over a stream. Its interceptors do not see the call.
// For its probes, the call ends when the result begins.
func (p *Proc[A, R]) Stream(ctx context.Context, c *Client, args *A) (io.ReadCloser, error) {
	call := p.call(args, nil)
	x := c.newExchange(&call)
	defer c.freeExchange(x)
	if probes := c.probes.list.Load(); probes != nil {
		ctx = c.observe(ctx, *probes, &call, x)
	}
	s, err := c.stream(ctx, &call, x)
	if err != nil {
		err = call.failed(err)
	}
	if x.observed != nil {
		x.endObservation(&call, err)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

type replyStream struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	nc      net.Conn
	records record.Assembler
	start   bytes.Reader // of the result, read along with the header
}

func (c *Client) stream(ctx context.Context, call *Call, x *exchange) (*replyStream, error) {
	switch {
	case c.ctx.Err() != nil:
		return nil, ErrClosed
	case c.dial == nil || c.conn.Load().datagrams:
		return nil, errors.New("a streamed reply needs a client that was dialed over a stream")
	}
	p, err := c.encode(ctx, call, x, false)
	if err != nil {
		return nil, err
	}
	defer p.free()
	if len(x.seals) > 0 {
		return nil, errors.New("a sealed reply cannot be streamed")
	}
	nc, err := c.dialFor(ctx, ProgramVersion{call.Prog, call.Vers})
	if err != nil {
		return nil, err
	}
	if x.observed != nil {
		x.observed.sending(&conn{nc: nc, socket: nc}, x.xid, p)
	}
	s := &replyStream{nc: nc}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.ctx, func() { s.cancel(ErrClosed) })
	context.AfterFunc(s.ctx, func() {
		stop()
		nc.Close()
	})
	if err := s.begin(p, x.xid); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// begin sends the call and reads the header of its reply.
func (s *replyStream) begin(p *packet, xid uint32) error {
	p.flatten()
	_, err := s.nc.Write(p.head)
	head := make([]byte, 0, header.MaxReplySize)
	for err == nil {
		var n int
		n, err = s.records.ReadBody(head[len(head):cap(head)], s.nc)
		head = head[:len(head)+n]
		var r header.Reply
		refusal := parseReply(&r, head)
		switch {
		case errors.Is(refusal, header.ErrShort) && err != io.EOF:
		case refusal != nil:
			return refusal
		case r.XID != xid:
			return badReply(errors.New("it answers another call"))
		default:
			s.start.Reset(r.Body)
			return nil
		}
	}
	return fmt.Errorf("%w: %w", ErrOutcomeUnknown, cmp.Or(context.Cause(s.ctx), err))
}

func (s *replyStream) Read(p []byte) (int, error) {
	if s.ctx.Err() != nil {
		return 0, context.Cause(s.ctx)
	}
	if s.start.Len() > 0 {
		return s.start.Read(p)
	}
	n, err := s.records.ReadBody(p, s.nc)
	if err != nil && err != io.EOF {
		err = cmp.Or(context.Cause(s.ctx), err)
	}
	return n, err
}

func (s *replyStream) Close() error {
	s.cancel(net.ErrClosed)
	return nil
}
