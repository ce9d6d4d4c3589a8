// Package gss is RPCSEC_GSS (RFC 2203) with Kerberos, for clients and servers.
// [Credentials] make an [rpc.Auth], and an [Acceptor] protects an [rpc.Server].
//
// With [rpc.AuthKrb5], both ends prove who they are, but arguments and results
// can be read and changed on the way. [rpc.AuthKrb5i] makes changes known, and
// [rpc.AuthKrb5p] also encrypts. Only the four AES encryption types are used.
//
// [rpc.Proc.Send] and [rpc.Proc.Stream] fail under these flavors.
package gss

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/gss/internal/krb5"
)

// ErrNoTicket means that the user has to run kinit: the ticket cache is missing,
// unreadable, expired or another principal's. Later calls work once it is there.
var ErrNoTicket = krb5.ErrNoTicket

// Credentials say where a client's Kerberos identity comes from. The zero value
// is the user's ticket cache. The files are read whenever a context is set up,
// and never written.
type Credentials struct {
	// Cache names a ticket cache of type FILE or DIR. The default is KRB5CCNAME,
	// default_ccache_name in the configuration, or /tmp/krb5cc_UID.
	Cache string
	// Keytab, if set, is the path of keys to log in with, as often as is needed.
	Keytab string
	// Principal is who to be. The default is the owner of the cache, or the first
	// name in the keytab.
	Principal string
	// Config lists the paths of krb5.conf. The default is KRB5_CONFIG or
	// /etc/krb5.conf.
	Config string
}

// Auth returns credentials for calls to target, which is "service@host" or a
// principal such as "nfs/host@REALM". The host is taken as it is, and not looked
// up. The flavor is [rpc.AuthKrb5], [rpc.AuthKrb5i] or [rpc.AuthKrb5p].
//
// Auth checks only its arguments. The first call of each client to each program
// and version sets up a context, which is replaced when it expires or the server
// loses it, and destroyed by [rpc.Client.Close]. The principal never changes.
func (c *Credentials) Auth(target string, flavor rpc.Flavor) (rpc.Auth, error) {
	a := &auth{
		service:  serviceOf(flavor),
		tickets:  krb5.Source{Config: c.Config, Cache: c.Cache, Keytab: c.Keytab},
		sessions: map[rpc.Channel]*session{},
	}
	var err error
	if a.tickets.Server, err = krb5.ParseService(target); err == nil && c.Principal != "" {
		a.tickets.Client, err = krb5.ParseName(c.Principal)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("gss: %w", err)
	case !a.service.valid():
		return nil, notKerberos(flavor)
	case c.Cache != "" && c.Keytab != "":
		return nil, errors.New("gss: credentials come from a ticket cache or a keytab, not both")
	}
	return a, nil
}

func notKerberos(f rpc.Flavor) error {
	return fmt.Errorf("gss: flavor %d is not AuthKrb5, AuthKrb5i or AuthKrb5p", f)
}

type auth struct {
	service service
	tickets krb5.Source

	mu       sync.RWMutex
	sessions map[rpc.Channel]*session
}

func (a *auth) Credential(ctx context.Context, ch rpc.Channel) (rpc.OpaqueAuth, rpc.Seal, error) {
	for {
		s, err := a.session(ctx, ch)
		if err != nil {
			return rpc.OpaqueAuth{}, nil, err
		}
		seq, err := s.window.take(ctx)
		if err == nil {
			t := s.transmission(procData, seq)
			return t.cred, t, nil
		} else if err != errRetired {
			return rpc.OpaqueAuth{}, nil, err
		}
	}
}

func (a *auth) Refresh(_ context.Context, seal rpc.Seal, why rpc.AuthStat) bool {
	t, ok := seal.(*transmission)
	if ok = ok && (why == rpc.GSSCredProblem || why == rpc.GSSCtxProblem); ok {
		t.session.window.retire()
	}
	return ok
}

// session returns the channel's context, once it is set up.
func (a *auth) session(ctx context.Context, ch rpc.Channel) (*session, error) {
	a.mu.RLock()
	s := a.sessions[ch]
	a.mu.RUnlock()
	if s == nil || s.isSpent() {
		s = a.replace(ch, s)
	}
	if !isClosed(s.ready) {
		select {
		case <-s.ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return s, s.err
}

// replace starts a session in place of old, unless another caller was first.
func (a *auth) replace(ch rpc.Channel, old *session) *session {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.sessions[ch]; s != nil && s != old {
		return s
	}
	s := &session{auth: a, channel: ch, ready: make(chan struct{})}
	a.sessions[ch] = s
	go s.establish(old)
	return s
}

// forget puts old, which may be nil, back in the place of s.
func (a *auth) forget(s, old *session) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.sessions[s.channel] != s:
	case old == nil || old.ended.Load():
		delete(a.sessions, s.channel)
	default:
		a.sessions[s.channel] = old
	}
}

func isClosed(ch <-chan struct{}) bool {
	select {
	case <-ch:
		return true
	default:
		return false
	}
}
