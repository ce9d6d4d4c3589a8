package rpc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncrpc/oncrpc/internal/bufpool"
	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/xdr"
)

// An exchange is a client's state for one call. While it is in a connection's
// pending table, whoever takes it out owns it, and must signal ready unless that
// is the caller itself.
type exchange struct {
	xid    uint32
	result any
	codec  xdr.Options
	seals  []Seal          // one for each transmission
	open   Seal            // the last one, until it is told that it is done
	sealed *bufpool.Buffer // the reply, if there are seals

	resent     bool // an earlier transmission may have run
	unanswered bool // the call may have run, and no reply has said so
	err        error
	ready      chan struct{}
	timer      *time.Timer

	observed  *observation // spare, while probes watch the call
	spare     *observation
	replySize int
}

func (c *Client) newExchange(call *Call) *exchange {
	x, ok := c.exchanges.Get().(*exchange)
	if !ok {
		x = &exchange{codec: c.options.XDR, ready: make(chan struct{}, 1)}
	}
	x.xid, x.result = c.xid.Add(1), call.Result
	return x
}

func (c *Client) freeExchange(x *exchange) {
	if len(x.seals) > 0 {
		x.closeSeal()
		clear(x.seals)
		x.seals = x.seals[:0]
	}
	x.result, x.err, x.unanswered, x.resent = nil, nil, false, false
	c.exchanges.Put(x)
}

// callPrefix prebuilds the header for a fixed credential.
func callPrefix(auth Auth) []byte {
	cred, fixed := auth.(OpaqueAuth)
	if !fixed || len(cred.Body) > header.MaxAuth {
		return nil
	}
	return header.Auth{}.Append(header.AppendCall(nil, cred.wire()))
}

// encode builds one transmission of a call.
func (c *Client) encode(ctx context.Context, call *Call, x *exchange, datagram bool) (p *packet, err error) {
	p = newPacket()
	if call.Auth == nil && c.prefix != nil {
		p.head = append(p.head, c.prefix...)
		header.PatchCall(p.message(), x.xid, call.Prog, call.Vers, call.Num)
		err = p.appendBody(x.codec, call.Args)
	} else {
		err = c.encodeWithAuth(ctx, p, call, x)
	}
	if err == nil {
		err = p.frame(datagram, c.options.MaxRecord)
	}
	if err != nil {
		p.free()
		return nil, err
	}
	return p, nil
}

func (c *Client) encodeWithAuth(ctx context.Context, p *packet, call *Call, x *exchange) error {
	x.closeSeal()
	cred, seal, err := c.auth(call).Credential(ctx, Channel{c, call.Prog, call.Vers})
	if err != nil {
		return credentialError(err)
	}
	p.head = header.AppendCall(p.head, cred.wire())
	header.PatchCall(p.message(), x.xid, call.Prog, call.Vers, call.Num)
	var verf OpaqueAuth
	if seal != nil {
		if x.seals, x.open = append(x.seals, seal), seal; call.OneWay {
			return errors.New("a sealed call cannot be one-way: the server might drop or deny it unnoticed")
		}
		if verf, err = seal.Sign(p.message()); err != nil {
			return err
		}
	}
	if max(len(cred.Body), len(verf.Body)) > header.MaxAuth {
		return header.ErrAuthSize
	}
	p.head = verf.wire().Append(p.head)
	start := len(p.head)
	if err := p.appendBody(x.codec, call.Args); err != nil || seal == nil {
		return err
	}
	return p.wrap(start, seal.Wrap)
}

// accept takes in the call's reply. A sealed one is kept for unseal, so that
// cryptography runs on the callers' goroutines.
func (x *exchange) accept(msg []byte) error {
	x.unanswered, x.replySize = false, len(msg)
	if len(x.seals) > 0 {
		x.sealed = bufpool.Get(len(msg))
		copy(x.sealed.Bytes, msg)
		return nil
	}
	var r header.Reply
	if err := parseReply(&r, msg); err != nil {
		return err
	}
	return badReply(decodeBody(x.codec, r.Body, x.result))
}

func (x *exchange) lastSeal() Seal {
	if len(x.seals) == 0 {
		return nil
	}
	return x.seals[len(x.seals)-1]
}

func (x *exchange) closeSeal() {
	if x.open != nil {
		x.open.Done()
		x.open = nil
	}
}

func (x *exchange) unseal() error {
	x.closeSeal()
	buffer := x.sealed
	defer buffer.Release()
	x.sealed = nil
	msg := buffer.Bytes[:x.replySize]
	var r header.Reply
	if err := r.Parse(msg); err != nil || r.Denied { // a denial has no verifier
		return parseReply(&r, msg)
	}
	var err error
	for _, seal := range slices.Backward(x.seals) {
		if err = seal.Verify(opaqueAuth(r.Verf)); err != nil {
			continue
		}
		if !r.OK() {
			return parseReply(&r, msg)
		}
		body, err := seal.Unwrap(r.Body)
		if err != nil {
			x.unanswered = true // the result has been tampered with
			return badReply(err)
		}
		return badReply(decodeBody(x.codec, body, x.result))
	}
	x.unanswered = true // the reply may be anybody's
	return badReply(fmt.Errorf("verifier: %w", err))
}
