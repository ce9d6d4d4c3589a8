package rpc

import (
	"errors"
	"fmt"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/record"
)

var (
	// ErrOutcomeUnknown means that a call was sent and no reply came, so it may
	// or may not have run. The same error also wraps the cause.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrClosed means that the client is closed, or has lost a connection that
	// it cannot dial again.
	ErrClosed = errors.New("client closed")
	// ErrBadReply means that the server's reply could not be decoded.
	ErrBadReply = errors.New("bad reply")
	// ErrTooLarge means that a message exceeds MaxRecord or a datagram.
	ErrTooLarge = record.ErrTooLarge
	// ErrNoTLS means that [Dialer.TLS] is set and the server does not offer TLS.
	ErrNoTLS = errors.New("the server does not offer TLS")
	// ErrNoReply is returned by a handler that wants to stay silent.
	ErrNoReply = errors.New("rpc: no reply")
	// ErrServerClosed is returned by Serve and ServePacket after Shutdown or Close.
	ErrServerClosed = errors.New("rpc: server closed")
)

// A CallError is the error of every call that a [Client] fails. A handler that
// returns one, from a call of its own, answers with [ErrSystem].
type CallError struct {
	Proc string // the procedure's name, or its numbers
	Err  error
}

func (e *CallError) Error() string { return "rpc: " + e.Proc + ": " + e.Err.Error() }

// Unwrap returns the cause.
func (e *CallError) Unwrap() error { return e.Err }

// Refused reports whether the error came from the server, as a [Status], an
// [AuthStat] or a [*VersionError].
func (e *CallError) Refused() bool {
	_, ok := errors.AsType[refusal](e.Err)
	return ok
}

// A refusal is an error that a reply can carry.
type refusal interface {
	error
	reply() header.Reply
}

// A Status is a server's reason for not returning a result (accept_stat).
type Status uint32

// The statuses of RFC 5531. PROG_MISMATCH is a [*VersionError].
const (
	ErrProgUnavail Status = 1
	ErrProcUnavail Status = 3
	ErrGarbageArgs Status = 4
	ErrSystem      Status = 5
)

func (s Status) Error() string {
	switch s {
	case ErrProgUnavail:
		return "the server does not have the program (PROG_UNAVAIL)"
	case ErrProcUnavail:
		return "the server does not have the procedure (PROC_UNAVAIL)"
	case ErrGarbageArgs:
		return "the server could not decode the arguments (GARBAGE_ARGS)"
	case ErrSystem:
		return "the server failed (SYSTEM_ERR)"
	}
	return fmt.Sprintf("the server answered with status %d", uint32(s))
}

func (s Status) reply() header.Reply {
	if s == 0 { // would pass for a success
		s = ErrSystem
	}
	return header.Reply{Stat: uint32(s)}
}

// A VersionError tells which versions the server has in place of the one called.
type VersionError struct {
	Low, High uint32
	RPC       bool // they are versions of RPC itself (RPC_MISMATCH), not of the program
}

func (e *VersionError) Error() string {
	if e.RPC {
		return fmt.Sprintf("the server speaks RPC versions %d to %d (RPC_MISMATCH)", e.Low, e.High)
	}
	return fmt.Sprintf("the server has versions %d to %d of the program (PROG_MISMATCH)", e.Low, e.High)
}

func (e *VersionError) reply() header.Reply {
	if e.RPC {
		return header.Reply{Denied: true, Stat: header.RPCMismatch, Low: e.Low, High: e.High}
	}
	return header.Reply{Stat: header.ProgMismatch, Low: e.Low, High: e.High}
}

// An AuthStat is the reason why authentication failed (auth_stat).
type AuthStat uint32

// The reasons of RFC 5531, without the obsolete ones for Kerberos 4.
const (
	AuthBadCred      AuthStat = 1
	AuthRejectedCred AuthStat = 2
	AuthBadVerf      AuthStat = 3
	AuthRejectedVerf AuthStat = 4
	AuthTooWeak      AuthStat = 5
	AuthInvalidResp  AuthStat = 6
	AuthFailed       AuthStat = 7
	GSSCredProblem   AuthStat = 13
	GSSCtxProblem    AuthStat = 14
)

var authStatText = map[AuthStat]string{
	AuthBadCred:      "malformed credential (AUTH_BADCRED)",
	AuthRejectedCred: "credential not accepted (AUTH_REJECTEDCRED)",
	AuthBadVerf:      "malformed verifier (AUTH_BADVERF)",
	AuthRejectedVerf: "verifier expired or replayed (AUTH_REJECTEDVERF)",
	AuthTooWeak:      "the server demands stronger credentials, TLS or a reserved port (AUTH_TOOWEAK)",
	AuthInvalidResp:  "invalid verifier in the reply (AUTH_INVALIDRESP)",
	AuthFailed:       "no reason given (AUTH_FAILED)",
	GSSCredProblem:   "no credentials for the user (RPCSEC_GSS_CREDPROBLEM)",
	GSSCtxProblem:    "the security context is not valid (RPCSEC_GSS_CTXPROBLEM)",
}

func (s AuthStat) Error() string {
	if text, ok := authStatText[s]; ok {
		return "authentication failed: " + text
	}
	return fmt.Sprintf("authentication failed with status %d", uint32(s))
}

func (s AuthStat) reply() header.Reply {
	return header.Reply{Denied: true, Stat: header.AuthError, AuthStat: uint32(s)}
}

// parseReply parses msg into r and returns the refusal in it, if any.
func parseReply(r *header.Reply, msg []byte) error {
	switch err := r.Parse(msg); {
	case err != nil:
		return badReply(err)
	case r.OK():
		return nil
	case r.Denied && r.Stat == header.AuthError:
		return AuthStat(r.AuthStat)
	case r.Denied || r.Stat == header.ProgMismatch:
		return &VersionError{Low: r.Low, High: r.High, RPC: r.Denied}
	}
	return Status(r.Stat)
}

func badReply(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrBadReply, err)
}

// A lostError is the end of a connection, as its calls see it.
type lostError struct{ cause error }

func (e *lostError) Error() string { return "connection lost: " + e.cause.Error() }
func (e *lostError) Unwrap() error { return e.cause }
