package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/record"
	"github.com/oncrpc/oncrpc/internal/rpctls"
)

var (
	errHeldForTLS   = errors.New("TLS has not been started")
	errTLSDatagrams = errors.New("TLS needs a stream such as TCP; DTLS is not supported")
)

// TLS describes the latest connection, or is nil if that has no TLS, as before the
// first call. The result must not be changed.
func (c *Client) TLS() *tls.ConnectionState { return tlsState(c.conn.Load().nc) }

// forAddress returns a dialer that expects the certificate of the host in addr.
func (d *Dialer) forAddress(network, addr string) *Dialer {
	if strings.HasPrefix(network, "unix") {
		return d
	}
	named := *d
	named.TLS = rpctls.ForHost(d.TLS, addr)
	return &named
}

// checkTLS tells why nc cannot have the TLS that d asks for, if any.
func (d *Dialer) checkTLS(nc net.Conn) error {
	switch {
	case d.TLS == nil:
	case carriesDatagrams(nc):
		return errTLSDatagrams
	case d.TLS.ServerName == "" && !d.TLS.InsecureSkipVerify:
		return errors.New("set Dialer.TLS.ServerName to the name or address in the server's certificate")
	}
	return nil
}

// holdForTLS keeps the client's first connection until a call names a program.
// Until then it looks closed, so no call can be written to it.
func (c *Client) holdForTLS(nc net.Conn) {
	held := newConn(nil, nc, 0)
	held.nc, held.err = nc, errHeldForTLS
	held.closed.Store(true)
	held.cancel()
	held.tls.keep = context.AfterFunc(c.ctx, held.closeSocket)
	c.conn.Store(held)
}

// secureHeld starts TLS on the connection of holdForTLS, which has only this chance.
func (c *Client) secureHeld(ctx context.Context, held *conn, program ProgramVersion) (net.Conn, error) {
	nc, err := c.secure(ctx, held.nc, program)
	held.tls.keep()
	held.mu.Lock()
	defer held.mu.Unlock()
	if held.err = (&redialError{err}); err == nil {
		held.err = errTurnedToTLS
	}
	return nc, err
}

// secure returns nc with TLS, or closes it.
func (c *Client) secure(ctx context.Context, nc net.Conn, program ProgramVersion) (net.Conn, error) {
	if err := c.options.checkTLS(nc); err != nil {
		nc.Close()
		return nil, &tlsError{err, true}
	}
	ctx, cancel := context.WithTimeout(ctx, redialTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, func() { nc.Close() })
	secured, err := c.negotiate(nc, program)
	if !stop() {
		return nil, &tlsError{ctx.Err(), false}
	}
	if err != nil {
		nc.Close()
		return nil, &tlsError{err, !isNetworkFailure(err)}
	}
	return secured, nil
}

func (c *Client) negotiate(nc net.Conn, program ProgramVersion) (net.Conn, error) {
	r, refusal, err := c.callNull(nc, program, AuthTLS)
	switch {
	case err != nil:
		return nil, fmt.Errorf("no answer to the AUTH_TLS probe: %w", err)
	case r.Denied:
		return nil, fmt.Errorf("%w (%w)", ErrNoTLS, refusal)
	case Flavor(r.Verf.Flavor) != AuthNone || string(r.Verf.Body) != rpctls.StartTLS:
		return nil, ErrNoTLS
	}
	t := &tlsSocket{Conn: nc}
	t.session = rpctls.Client(t, c.options.TLS)
	if err := t.handshake(); err != nil {
		return nil, err
	}
	// In TLS 1.3 the server judges the client's certificate after the client is done.
	// Waiting for any answer keeps a refusal from looking like the loss of a call.
	if _, _, err := c.callNull(t.session, program, AuthNone); err != nil {
		return nil, err
	}
	return t.session.Conn, nil
}

// callNull calls procedure 0 on a connection that carries nothing else, and reads
// no further than the reply.
func (c *Client) callNull(nc net.Conn, program ProgramVersion, flavor Flavor) (r header.Reply, refusal, err error) {
	xid := c.xid.Add(1)
	call := header.AppendCall(make([]byte, record.MarkSize), header.Auth{Flavor: uint32(flavor)})
	call = header.Auth{}.Append(call)
	header.PatchCall(call[record.MarkSize:], xid, program.Prog, program.Vers, 0)
	record.PutMark(call, len(call)-record.MarkSize)
	_, _ = nc.Write(call) // reading fails too, and may find an alert that tells why

	records := record.Assembler{Max: 2 * header.MaxReplySize, MaxName: "the limit for a reply to procedure 0"}
	defer records.Reset()
	var reply []byte
	for reply == nil {
		_, missing := records.Head()
		n, err := io.ReadAtLeast(nc, records.Space(2 * records.Max)[:max(missing, 1)], 1)
		if err != nil {
			return r, nil, err
		}
		records.Wrote(n)
		if reply, err = records.Next(); err != nil {
			return r, nil, badReply(err)
		}
	}
	if refusal = parseReply(&r, append([]byte(nil), reply...)); errors.Is(refusal, ErrBadReply) {
		return r, nil, refusal
	}
	if r.XID != xid {
		return r, nil, badReply(errors.New("it answers another call"))
	}
	return r, refusal, nil
}

// isNetworkFailure reports whether err came from the connection, as opposed to
// what either end thought of the other.
func isNetworkFailure(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op != "remote error" && op.Op != "local error" // the two forms of an alert
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// A tlsError is a failure to start TLS. As RFC 9289 asks, it counts as a failure
// of authentication: it matches the server's AuthStat, or else AuthFailed.
type tlsError struct {
	cause error
	final bool // another connection would fare no better
}

func (e *tlsError) Error() string { return "starting TLS: " + e.cause.Error() }

func (e *tlsError) Unwrap() []error {
	if _, denied := errors.AsType[AuthStat](e.cause); denied {
		return []error{e.cause}
	}
	return []error{e.cause, AuthFailed}
}

func isFinalTLSError(err error) bool {
	e, ok := errors.AsType[*tlsError](err)
	return ok && e.final
}
