package rpc

import (
	"context"
	"errors"
	"iter"
	"net"
	"os"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
)

const maxResponders = 1 << 16

// A Response is one server's answer to a broadcast call.
type Response[R any] struct {
	From   net.Addr
	Result *R
}

// Broadcast sends the call from pc to all the addresses, which are usually
// broadcast or multicast ones, and yields the first successful reply of each
// server. It retransmits until the loop is left or ctx ends, which is not an
// error. Nothing else may read pc meanwhile, and its read deadline is cleared.
//
// Of d, which may be nil, the credentials, Retransmit, RetryFor and XDR apply.
func (p *Proc[A, R]) Broadcast(ctx context.Context, d *Dialer, pc net.PacketConn, args *A, to ...net.Addr) iter.Seq2[Response[R], error] {
	if d == nil {
		d = new(Dialer)
	}
	return func(yield func(Response[R], error) bool) {
		call := p.call(args, nil)
		err := newClient(*d).broadcast(ctx, pc, &call, to, func(from net.Addr, body []byte) (ok, more bool) {
			res := new(R)
			if decodeBody(d.XDR, body, res) != nil {
				return false, true
			}
			return true, yield(Response[R]{from, res}, nil)
		})
		if err != nil {
			yield(Response[R]{}, call.failed(err))
		}
	}
}

func (c *Client) broadcast(ctx context.Context, pc net.PacketConn, call *Call, to []net.Addr, take func(net.Addr, []byte) (ok, more bool)) error {
	if c.options.TLS != nil {
		return errTLSDatagrams
	}
	if c.prefix == nil {
		return errors.New("a broadcast needs a fixed credential")
	}
	x := c.newExchange(call)
	p, err := c.encode(ctx, call, x, true)
	if err != nil {
		return err
	}
	defer p.free()

	ctx, cancel := context.WithTimeout(ctx, c.options.RetryFor)
	interrupted := make(chan struct{})
	context.AfterFunc(ctx, func() {
		_ = pc.SetReadDeadline(time.Unix(1, 0)) // a socket that refuses this also fails to read
		close(interrupted)
	})
	defer func() {
		cancel()
		<-interrupted
		_ = pc.SetReadDeadline(time.Time{})
	}()

	seen, buf := map[string]bool{}, make([]byte, datagramBuffer)
	for wait := c.options.Retransmit; ctx.Err() == nil; wait = backOff(wait) {
		if err := sendToAny(pc, p.message(), to); err != nil {
			return err
		}
		if err := pc.SetReadDeadline(time.Now().Add(wait)); err != nil {
			return err
		}
		for ctx.Err() == nil {
			n, from, err := pc.ReadFrom(buf)
			if errors.Is(err, os.ErrDeadlineExceeded) {
				break
			} else if err != nil {
				return err
			}
			var r header.Reply
			if parseReply(&r, buf[:n]) != nil || r.XID != x.xid || seen[from.String()] {
				continue
			}
			ok, more := take(from, r.Body)
			if ok {
				seen[from.String()] = true
			}
			if !more || len(seen) == maxResponders {
				return nil
			}
		}
	}
	return nil
}

// sendToAny sends msg to all addresses, and fails only if none can be reached.
func sendToAny(pc net.PacketConn, msg []byte, to []net.Addr) error {
	failure, sent := errors.New("no address to broadcast to"), false
	for _, addr := range to {
		if _, err := pc.WriteTo(msg, addr); err != nil {
			failure = err
		} else {
			sent = true
		}
	}
	if sent {
		return nil
	}
	return failure
}
