package rpc

import (
	"errors"
	"fmt"
	"hash/maphash"
	"net"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/rpctls"
)

var errTurnedToTLS = errors.New("the connection has turned to TLS")

// A tlsTransition is the state of a conn that may yet turn to TLS. Another conn
// then takes over its socket, so no buffer, call or callback crosses over.
type tlsTransition struct {
	successor *conn       // on a server
	logged    bool        // a call in the clear; the turn guards it
	keep      func() bool // on a client: Close is to leave the socket alone
}

// guardTLS deals with a call if it is a probe, or lacks the TLS that the server
// requires. It then also reports whether this goroutine still has the turn.
func (c *conn) guardTLS(j *job, call *header.Call) (done, reading bool) {
	s, flavor := c.server, Flavor(call.Cred.Flavor)
	switch {
	case flavor == AuthTLS:
		if err := c.checkProbe(call); err != nil {
			return true, c.answer(j, nil, err)
		}
		c.turnToTLS(j, call)
		return true, false
	case s.TLS == nil || tlsSocketOf(c.nc) != nil: // a listener's own TLS has not met s.TLS
		return false, true
	case call.Proc != 0 && !c.tls.logged && c.stream != nil:
		c.tls.logged = true
		s.log().Info("rpc: connection without TLS", "peer", c.nc.RemoteAddr(), "allowed", s.AllowCleartext)
	}
	if s.AllowCleartext {
		return false, true
	}
	err := error(AuthTooWeak)
	if call.Proc == 0 && (flavor == AuthNone || flavor == AuthSys) {
		_, err = s.handlers().find(procKey{call.Prog, call.Vers, 0})
	}
	return true, c.answer(j, nil, err)
}

// checkProbe returns the refusal for a call with AUTH_TLS, if any.
func (c *conn) checkProbe(call *header.Call) error {
	switch {
	case call.Proc != 0 || len(call.Cred.Body) > 0 || tlsState(c.nc) != nil:
		return AuthBadCred
	case c.server.TLS == nil || c.stream == nil || !c.stream.accepted:
		return AuthRejectedCred
	case Flavor(call.Verf.Flavor) != AuthNone || len(call.Verf.Body) > 0:
		return AuthBadVerf
	case len(call.Body) > 0:
		return ErrGarbageArgs
	}
	return nil
}

// turnToTLS answers a probe, and replaces c by a conn with TLS. That one counts
// against MaxConns from the start, and has PeerTimeout for its handshake.
func (c *conn) turnToTLS(j *job, probe *header.Call) {
	s := c.server
	j.grant.Verifier = OpaqueAuth{AuthNone, []byte(rpctls.StartTLS)}
	_, unavailable := s.handlers().find(procKey{probe.Prog, probe.Vers, 0})
	agreement := c.reply(j, nil, unavailable)
	spurious := c.stream.records.Partial()
	c.stream.release()

	t := &tlsSocket{Conn: c.nc}
	t.session = rpctls.Server(t, s.TLS)
	next := s.newStream(t.session.Conn)
	defer time.AfterFunc(orDefault(s.PeerTimeout, defaultPeerTimeout), func() { next.close(errStalled) }).Stop()
	err := c.handOver(next)
	switch {
	case err != nil:
	case spurious || agreement == nil:
		err = errSpurious
	default:
		if _, err = c.nc.Write(agreement.head); err == nil {
			err = t.handshake()
		}
	}
	if err != nil {
		next.close(fmt.Errorf("starting TLS: %w", err))
		next.mu.Lock()
		err = next.err // which may be the timeout
		next.mu.Unlock()
		s.log().Info("rpc: TLS failed", "peer", c.nc.RemoteAddr(), "reason", err)
		return
	}
	s.logTLS(c.nc.RemoteAddr(), t)
	go next.reader()
}

// handOver gives the socket to next, once the calls before the probe are answered.
func (c *conn) handOver(next *conn) error {
	c.closeOnce.Do(func() {})
	c.mu.Lock()
	c.tls.successor = next
	c.mu.Unlock()
	defer c.close(errTurnedToTLS)
	if !c.server.track(next) {
		return ErrServerClosed
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failCalls(&lostError{errTurnedToTLS})
	c.load.draining = true
	c.changed.broadcast()
	if !c.waitUntil(next.ctx.Done(), func() bool {
		c.flushLocked()
		return c.load.running == 0 && !c.out.flushing
	}) {
		return net.ErrClosed
	}
	return nil
}

// logTLS writes the audit record that RFC 9289 asks for. The serial number and the
// issuer are what identifies a client there.
func (s *Server) logTLS(peer net.Addr, t *tlsSocket) {
	attrs := []any{"peer", peer, "mutual", len(t.state.PeerCertificates) > 0}
	if certs := t.state.PeerCertificates; len(certs) > 0 {
		attrs = append(attrs, "subject", certs[0].Subject.String(), "issuer", certs[0].Issuer.String(), "serial", certs[0].SerialNumber.Text(16))
	}
	s.log().Info("rpc: connection with TLS", attrs...)
}

// channelSum tells apart, for the reply cache, callers in the clear, anonymous
// ones with TLS, and the holders of each certificate.
func (c *conn) channelSum(seed maphash.Seed) uint64 {
	switch state := tlsState(c.nc); {
	case state == nil:
		return 0
	case len(state.PeerCertificates) == 0:
		return 1
	default:
		return maphash.Bytes(seed, state.PeerCertificates[0].Raw)
	}
}
