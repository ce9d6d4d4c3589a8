package gss

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/gss/internal/krb5"
	"github.com/oncrpc/oncrpc/xdr"
)

const (
	defaultMaxContexts = 16384
	maxToken           = 64 << 10 // Active Directory's largest tickets fit
)

// An Acceptor holds the options of a server's side of Kerberos. The zero value
// works. It never contacts a KDC.
type Acceptor struct {
	// Keytab is the path of the server's keys, which may change while it runs. The
	// default is KRB5_KTNAME, default_keytab_name in the configuration, or
	// /etc/krb5.keytab.
	Keytab string
	// Principal is the server's name, written like the target of
	// [Credentials.Auth]. The default is every name in the keytab.
	Principal string
	// Config is as in [Credentials]. It gives clockskew and permitted_enctypes.
	Config string

	// Minimum is the weakest Kerberos flavor that is served. The default is
	// [rpc.AuthKrb5].
	Minimum rpc.Flavor
	// Optional also serves AUTH_NONE and AUTH_SYS, for which Request.Principal is
	// empty.
	Optional bool
	// MaxContexts is the number of contexts at which a new one displaces one that
	// is long unused, whose client then sets up another. The default is 16,384.
	MaxContexts int
}

// Protect makes s accept Kerberos, and must be called before it serves. Handlers
// find the caller, as "name@REALM", in [rpc.Request.Principal]. It may be anyone
// in the realm or in one that it trusts: what each may do is for them to decide.
//
// Weaker calls than a allows get [rpc.AuthTooWeak], except that procedure 0 is
// answered without running a handler, so that anyone can ping. Refused tickets
// are logged at the debug level, and a keytab that stops working as an error.
func (a Acceptor) Protect(s *rpc.Server) error {
	g, err := a.gate(s)
	if err != nil {
		return err
	}
	checks := map[rpc.Flavor]rpc.Authenticator{}
	maps.Copy(checks, s.Authenticators)
	checks[rpc.AuthGSS] = g.check
	if !a.Optional {
		checks[rpc.AuthNone], checks[rpc.AuthSys] = onlyPing, onlyPing
	}
	s.Authenticators = checks
	return nil
}

func onlyPing(req *rpc.Request, _ []byte, _ rpc.OpaqueAuth, _ []byte) (rpc.Grant, error) {
	if req.Num != 0 {
		return rpc.Grant{}, rpc.AuthTooWeak
	}
	return rpc.Grant{Result: rpc.Raw{}}, nil
}

// FlavorOf returns how a call is protected: [rpc.AuthKrb5], [rpc.AuthKrb5i] or
// [rpc.AuthKrb5p] under Kerberos, and otherwise the flavor of its credential.
func FlavorOf(req *rpc.Request) rpc.Flavor {
	if cred, ok := parseCredential(req.Cred.Body); ok && req.Cred.Flavor == rpc.AuthGSS {
		return cred.service.flavor()
	}
	return req.Cred.Flavor
}

// A gate is the [rpc.Authenticator] of RPCSEC_GSS.
type gate struct {
	kerberos *krb5.Server
	minimum  service
	contexts table
	server   *rpc.Server
	keyless  atomic.Bool // the keytab has failed, and that has been logged
	now      func() time.Time
}

func (a Acceptor) gate(s *rpc.Server) (*gate, error) {
	g := &gate{minimum: serviceOf(cmp.Or(a.Minimum, rpc.AuthKrb5)), server: s, now: time.Now}
	if !g.minimum.valid() {
		return nil, notKerberos(a.Minimum)
	}
	var name krb5.Name
	var err error
	if a.Principal != "" {
		name, err = krb5.ParseService(a.Principal)
	}
	if err == nil {
		g.kerberos, err = krb5.NewServer(a.Config, a.Keytab, name)
	}
	if err != nil {
		return nil, fmt.Errorf("gss: %w", err)
	}
	g.contexts.init(cmp.Or(max(a.MaxContexts, 0), defaultMaxContexts), 2*(g.kerberos.Skew+time.Second))
	return g, nil
}

func (g *gate) check(req *rpc.Request, header []byte, verf rpc.OpaqueAuth, body []byte) (rpc.Grant, error) {
	cred, ok := parseCredential(req.Cred.Body)
	switch {
	case !ok || cred.proc > procDestroy || cred.proc != procData && req.Num != 0:
		return rpc.Grant{}, rpc.AuthBadCred
	case cred.version != version && cred.proc == procInit:
		return rpc.Grant{}, rpc.AuthRejectedCred
	case cred.version != version:
		return rpc.Grant{}, rpc.AuthBadCred
	case cred.proc == procInit:
		return g.create(req, body)
	case cred.proc == procContinue: // Kerberos takes one round
		return answer(initResult{Major: statusNoContext}, rpc.OpaqueAuth{})
	case !cred.service.valid():
		return rpc.Grant{}, rpc.AuthBadCred
	}

	now := g.now()
	c := g.contexts.find(cred.handle)
	switch {
	case c == nil || verify(c.Context, verf, header) != nil:
		return rpc.Grant{}, rpc.GSSCredProblem
	case cred.seq >= maxSeq || now.After(c.Expires) && cred.proc == procData:
		return rpc.Grant{}, rpc.GSSCtxProblem
	case !c.history.add(cred.seq):
		return rpc.Grant{}, rpc.ErrNoReply
	}
	c.touch(now)

	e := new(newEnvelope(c.Context, cred.service, cred.seq))
	grant := rpc.Grant{Principal: c.Client, Flavor: cred.service.flavor(), Verifier: e.sign(e.seq[:])}
	if cred.service != serviceNone {
		grant.Wrap = e.Wrap
	}
	var err error
	switch {
	case cred.proc == procDestroy:
		g.contexts.remove(c)
		grant.Result = rpc.Raw{}
	case cred.service < g.minimum && req.Num == 0:
		grant.Result = rpc.Raw{}
	case cred.service < g.minimum:
		return rpc.Grant{}, rpc.AuthTooWeak
	default:
		if grant.Args, err = e.Unwrap(body); err != nil {
			return grant, rpc.ErrGarbageArgs
		}
	}
	return grant, nil
}

// create answers RPCSEC_GSS_INIT.
func (g *gate) create(req *rpc.Request, body []byte) (rpc.Grant, error) {
	token, _, ok := cutOpaque(body)
	if !ok || len(token) > maxToken {
		return rpc.Grant{}, rpc.ErrGarbageArgs
	}
	now := g.now()
	var c *serverContext
	accepted, err := g.kerberos.Accept(token, now)
	if err == nil {
		c, err = g.contexts.add(accepted, now)
	}
	if err != nil {
		level := slog.LevelDebug
		if errors.Is(err, krb5.ErrNoKey) && !g.keyless.Swap(true) {
			level = slog.LevelError
		}
		cmp.Or(g.server.Logger, slog.Default()).Log(context.Background(), level, "gss: ticket refused", "peer", req.RemoteAddr(), "error", err)
		if code, ok := errors.AsType[krb5.Code](err); ok {
			return answer(initResult{Major: statusFailure, Minor: code.Minor()}, rpc.OpaqueAuth{})
		}
		return answer(initResult{Major: statusDefectiveToken}, rpc.OpaqueAuth{})
	}
	g.keyless.Store(false)
	e := newEnvelope(c.Context, serviceNone, windowSize)
	return answer(initResult{Handle: c.handle[:], Window: windowSize, Token: c.Token}, e.sign(e.seq[:]))
}

func answer(res initResult, verf rpc.OpaqueAuth) (rpc.Grant, error) {
	result, err := xdr.Marshal(&res)
	return rpc.Grant{Result: result, Verifier: verf}, err
}
