package rpc

import (
	"context"
	"errors"
	"net"
	"os"
	"time"
)

// An Event describes a call to a [Probe], as far as it has got. It holds no
// credentials. A probe must not change it, and must copy it to keep it.
type Event struct {
	XID, Prog, Vers, Num uint32
	Name                 string // empty on a server that has no handler for the call
	Incoming             bool   // this end serves the call
	Known                bool   // it does, and has the procedure
	Callback             bool   // a server makes the call, to its client

	// The sizes of the messages, with headers and without record marks. A size is
	// 0 until that message exists.
	CallSize, ReplySize int
	// Retransmits is how often a client has sent the call again.
	Retransmits int

	// Status is set at the end. It is the RFC's name for what the reply said:
	// SUCCESS, PROG_UNAVAIL, PROG_MISMATCH, PROC_UNAVAIL, GARBAGE_ARGS, SYSTEM_ERR,
	// RPC_MISMATCH or AUTH_ERROR. It is NO_REPLY for a one-way call or a silent
	// server. A client's own failures are CANCELED, TIMEOUT, BAD_REPLY and FAILED.
	Status string
	// Err is what the client's call returns, or why the server sent no result. Its
	// text may quote payloads.
	Err error

	// Start is when the client was called, or the server turned to the message.
	Start time.Time
	// Duration is the whole call, and is set at the end. The others are parts of
	// it, in their order. What remains on a server is the encoding of the reply.
	Duration time.Duration
	Queued   time.Duration // server: authenticating, decoding, waiting for room to run
	Held     time.Duration // at breakpoints
	Handler  time.Duration // server: the handler and interceptors

	// With [Probe.Payloads], Args is the *A of the Proc, or nil if a server has not
	// decoded it, and Result is the *R after a success. They are the call's own
	// values: only read them, and only until the probe's function returns.
	Args, Result any

	conn *conn
	from *route // of a datagram on a server
}

// RemoteAddr returns the peer's address. For a client, that is on the connection
// which last carried the call.
func (e *Event) RemoteAddr() net.Addr { return e.addr((*Request).RemoteAddr) }

// LocalAddr returns this end's address. Its Network method names the transport.
func (e *Event) LocalAddr() net.Addr { return e.addr((*Request).LocalAddr) }

func (e *Event) addr(of func(*Request) net.Addr) net.Addr {
	if e.conn == nil {
		return nil
	}
	r := Request{conn: e.conn}
	if e.from != nil {
		r.from = *e.from
	}
	return of(&r)
}

const (
	statusSuccess = "SUCCESS"
	statusNoReply = "NO_REPLY"
)

// failureStatus returns the status of a client's call that has failed.
func failureStatus(err error) string {
	if why, ok := errors.AsType[refusal](err); ok {
		return refusalStatus(why)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return "CANCELED"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, os.ErrDeadlineExceeded):
		return "TIMEOUT"
	case errors.Is(err, ErrBadReply):
		return "BAD_REPLY"
	}
	return "FAILED"
}

func refusalStatus(why refusal) string {
	r := why.reply()
	if name := r.Status(); name != "" {
		return name
	}
	return "BAD_REPLY"
}
