package rpc

import (
	"context"
	"fmt"
	"slices"
)

// A Call is one call of any procedure, as a [Caller] or an [Interceptor] sees it.
type Call struct {
	Prog, Vers, Num uint32
	Name            string
	Args            any // the *A of the Proc
	Result          any // the *R to fill in, or nil if no result is wanted

	// The rest matters only to clients.
	Auth       Auth // if set, replaces the client's credentials
	Idempotent bool // the call may be repeated when its outcome is unknown
	OneWay     bool // no reply is awaited
}

func (c *Call) failed(err error) error {
	return &CallError{Proc: procName(c.Name, procKey{c.Prog, c.Vers, c.Num}), Err: err}
}

type procKey struct{ prog, vers, num uint32 }

func procName(name string, p procKey) string {
	if name != "" {
		return name
	}
	return fmt.Sprintf("program %d version %d procedure %d", p.prog, p.vers, p.num)
}

// A Caller carries out calls. [*Client] is one; others may wrap it, choose among
// several, or stand in for it in a test.
type Caller interface {
	// Invoke makes the call and fills in call.Result. It must be safe for
	// concurrent use, and leave Args and Result alone once it has returned.
	Invoke(ctx context.Context, call Call) error
}

// CallerFunc makes a [Caller] of a function.
type CallerFunc func(ctx context.Context, call Call) error

// Invoke calls f.
func (f CallerFunc) Invoke(ctx context.Context, call Call) error { return f(ctx, call) }

// An Interceptor runs around each call of a client or a server. It passes the
// call on with next.Invoke, after which call.Result is filled in, or answers it
// itself.
type Interceptor func(ctx context.Context, call Call, next Caller) error

// chain wraps last in the interceptors, the first one outermost.
func chain(interceptors []Interceptor, last Caller) Caller {
	for _, intercept := range slices.Backward(interceptors) {
		next := last
		last = CallerFunc(func(ctx context.Context, call Call) error { return intercept(ctx, call, next) })
	}
	return last
}

// Idempotent returns a Caller that marks its calls as safe to repeat. A [Client]
// sends such a call again, with the same XID, after a lost connection.
func Idempotent(c Caller) Caller { return &marker{next: c, idempotent: true} }

// WithAuth returns a Caller whose calls carry auth, unless they have
// credentials already. It is cheap enough to use for a single call.
func WithAuth(c Caller, auth Auth) Caller { return &marker{next: c, auth: auth} }

// A marker sets options on the calls that pass through it.
type marker struct {
	next       Caller
	auth       Auth
	idempotent bool
}

func (m *marker) Invoke(ctx context.Context, call Call) error {
	if call.Auth == nil {
		call.Auth = m.auth
	}
	call.Idempotent = call.Idempotent || m.idempotent
	return m.next.Invoke(ctx, call)
}

// unwrap returns the Caller beneath any markers.
func unwrap(c Caller) Caller {
	if m, ok := c.(*marker); ok {
		return unwrap(m.next)
	}
	return c
}
