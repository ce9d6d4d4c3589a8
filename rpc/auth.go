package rpc

import (
	"context"

	"github.com/oncrpc/oncrpc/internal/header"
)

// A Flavor is a kind of authentication.
type Flavor uint32

// Well-known flavors. This package implements the first two.
const (
	AuthNone  Flavor = 0
	AuthSys   Flavor = 1
	AuthShort Flavor = 2
	AuthGSS   Flavor = 6
	AuthTLS   Flavor = 7
)

// The names that RFC 2623 gives to AuthGSS with Kerberos, from the weakest to the
// strongest. Package [github.com/oncrpc/oncrpc/rpc/gss] implements them.
const (
	AuthKrb5  Flavor = 390003 // proves who is at each end, and signs headers
	AuthKrb5i Flavor = 390004 // also signs arguments and results
	AuthKrb5p Flavor = 390005 // also encrypts them
)

// OpaqueAuth is a credential or a verifier as it travels. It is also the [Auth]
// that sends this credential with every call, and its zero value is AUTH_NONE.
type OpaqueAuth struct {
	Flavor Flavor
	Body   []byte // at most 400 bytes
}

// Credential returns a.
func (a OpaqueAuth) Credential(context.Context, Channel) (OpaqueAuth, Seal, error) {
	return a, nil, nil
}

// Refresh returns false: a fixed credential cannot be renewed.
func (OpaqueAuth) Refresh(context.Context, Seal, AuthStat) bool { return false }

func (a OpaqueAuth) wire() header.Auth { return header.Auth{Flavor: uint32(a.Flavor), Body: a.Body} }

func opaqueAuth(a header.Auth) OpaqueAuth { return OpaqueAuth{Flavor(a.Flavor), a.Body} }

// Auth is the client's side of an authentication flavor. For AUTH_SYS, see
// [SysCred]. Its methods are called concurrently.
type Auth interface {
	// Credential is called for every transmission of a call, so each resend can
	// have a sequence number of its own. The Seal is nil if the flavor protects
	// nothing. A flavor that needs a session sets one up through ch.
	Credential(ctx context.Context, ch Channel) (OpaqueAuth, Seal, error)

	// Refresh is told that the server denied the call last sent under seal. If it
	// returns true, the call is made again with a new XID, at most twice. If an
	// earlier transmission may have run it, only an [Idempotent] call is, and that
	// keeps its XID.
	Refresh(ctx context.Context, seal Seal, why AuthStat) bool
}

// A Seal protects one transmission of a call, and checks the reply to it. The
// slices that it is given are valid only until the call ends.
type Seal interface {
	// Sign returns the verifier for a header, which runs from the XID to the end
	// of the credential.
	Sign(header []byte) (OpaqueAuth, error)
	// Wrap appends the protected form of the encoded arguments to dst.
	Wrap(dst, args []byte) ([]byte, error)
	// Verify checks a reply's verifier. A reply may answer any transmission, so
	// the seals of all are tried, the latest first.
	Verify(verf OpaqueAuth) error
	// Unwrap returns the encoded result in the body of a verified reply, which
	// it may overwrite.
	Unwrap(body []byte) ([]byte, error)
	// Done is called once, when the transmission has been answered, repeated or
	// given up. Verify and Unwrap may still follow.
	Done()
}

// An Authenticator is the server's side of an authentication flavor. It gets a
// call's header from the XID to the end of the credential, its verifier and its
// body. It must not keep them, and may overwrite the body. It refuses the call as
// a handler would, or drops it with [ErrNoReply]; only the Verifier of its Grant
// counts then. The connection's next call is not read until it returns.
type Authenticator func(req *Request, header []byte, verf OpaqueAuth, body []byte) (Grant, error)

// A Grant is an [Authenticator]'s consent to a call.
type Grant struct {
	Principal string     // who is calling, for [Request.Principal]
	Flavor    Flavor     // how the call is protected, if the flavor has several ways
	Args      []byte     // the encoded arguments, taken out of the body
	Verifier  OpaqueAuth // for the reply

	// Wrap, if set, appends the protected form of the encoded result to dst.
	Wrap func(dst, result []byte) ([]byte, error)
	// Result, if not nil, answers the call in place of the procedure's handler,
	// as for a control message of the flavor itself.
	Result Raw
}
