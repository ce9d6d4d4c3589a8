package rpc

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/rpctls"
)

func TestTLSProbeAnswers(t *testing.T) {
	s := tlsServer()
	addr := serve(t, s, "tcp")
	for name, test := range map[string]struct{ call, want []byte }{
		"probe":           {rawProbe(1), rawAgreement(1, 0)},
		"other program":   {words(1, 0, 2, 99, 1, 0, 7, 0, 0, 0), rawAgreement(1, 1)},
		"other version":   {words(1, 0, 2, testProg, 9, 0, 7, 0, 0, 0), rawAgreement(1, 2, 1, 1)},
		"other procedure": {words(1, 0, 2, testProg, 1, 1, 7, 0, 0, 0, 5), rawDenial(1, AuthBadCred)},
		"credential":      {words(1, 0, 2, testProg, 1, 0, 7, 4, 1, 0, 0), rawDenial(1, AuthBadCred)},
		"verifier":        {words(1, 0, 2, testProg, 1, 0, 7, 0, 1, 0), rawDenial(1, AuthBadVerf)},
		"clear call":      {rawCall(1, 1, 5), rawDenial(1, AuthTooWeak)},
		"clear NULL":      {rawCall(1, 0), rawReply(1)},
		"clear GSS NULL":  {words(1, 0, 2, testProg, 1, 0, 6, 0, 0, 0), rawDenial(1, AuthTooWeak)},
	} {
		t.Run(name, func(t *testing.T) {
			p := dialRaw(t, "tcp", addr)
			p.send(test.call)
			p.expect(test.want)
		})
	}

	p := dialRaw(t, "tcp", addr).startTLS()
	p.send(rawProbe(2))
	p.expect(rawDenial(2, AuthBadCred))

	p = dialRaw(t, "udp", serve(t, s, "udp"))
	p.send(rawProbe(3))
	p.expect(rawDenial(3, AuthRejectedCred))
	p.send(rawCall(4, 1, 5))
	p.expect(rawDenial(4, AuthTooWeak))
}

func TestListenersOwnTLSDoesNotMeetTheServers(t *testing.T) {
	s := tlsServer()
	s.TLS.ClientAuth = tls.RequireAndVerifyClientCert
	defer s.Close()
	near, far := net.Pipe()
	own := &tls.Config{Certificates: []tls.Certificate{authority.Issue(x509.Certificate{DNSNames: []string{"localhost"}})}}
	go s.ServeConn(tls.Server(far, own)) //nolint:errcheck // ends with the server
	p := rawPeer{tls.Client(near, tlsDialer().TLS), t}
	defer near.Close()
	p.send(rawCall(1, 1, 5))
	p.expect(rawDenial(1, AuthTooWeak))
}

func TestTLSDropsDataBehindProbe(t *testing.T) {
	forEach(t, streams, func(t *testing.T, network string) {
		s := tlsServer()
		s.AllowCleartext = true
		g := newGate(s)
		addr, call := serve(t, s, network), framed(rawCall(2, 3, 5))
		for _, extra := range [][]byte{call, call[:1]} {
			p := dialRaw(t, network, addr)
			p.write(append(framed(rawProbe(1)), extra...))
			p.expectSilentHangUp()
		}
		p := dialRaw(t, network, addr)
		p.send(rawProbe(1))
		p.expect(rawAgreement(1, 0))
		p.write(call)
		p.expectSilentHangUp()
		if len(g.entered) > 0 {
			t.Error("the call ran")
		}
	})
}

func TestTLSAfterCallsInTheClear(t *testing.T) {
	var book logBook
	s := tlsServer()
	s.AllowCleartext, s.Logger = true, book.logger()
	release := make(chan struct{})
	custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
		if <-release; RequestFrom(ctx).TLS() != nil {
			return new(number(1)), nil
		}
		return nil, nil
	})
	p := dialRaw(t, "tcp", serve(t, s, "tcp"))
	p.send(rawCall(1, 3, 0))
	p.send(rawProbe(2))
	eventually(t, "the probe is read", func() bool { return len(s.connections()) == 2 })
	close(release)
	p.expect(rawReply(1, 0))
	p.expect(rawAgreement(2, 0))
	p = rawPeer{rpctls.Client(p.Conn, tlsDialer().TLS), t}
	p.send(rawCall(3, 3, 0))
	p.expect(rawReply(3, 1))
	if log := book.String(); strings.Count(log, "without TLS") != 1 || strings.Count(log, "with TLS") != 1 {
		t.Errorf("the log is %q", log)
	}
}

func TestTLSServerRefusesBadHellos(t *testing.T) {
	addr := serve(t, tlsServer(), "tcp")
	for name, config := range map[string]*tls.Config{
		"TLS 1.2":    {InsecureSkipVerify: true, NextProtos: []string{"sunrpc"}, MaxVersion: tls.VersionTLS12},
		"no ALPN":    {InsecureSkipVerify: true},
		"other ALPN": {InsecureSkipVerify: true, NextProtos: []string{"h2"}},
	} {
		p := dialRaw(t, "tcp", addr)
		p.startTLS()
		p = rawPeer{tls.Client(p.Conn, config), t}
		if p.send(rawCall(2, 1, 5)); p.receive() != nil {
			t.Errorf("%s: the call was answered", name)
		}
	}
}

func TestTLSHandshakeLimits(t *testing.T) {
	t.Run("time", func(t *testing.T) {
		s := tlsServer()
		s.PeerTimeout = 250 * time.Millisecond
		p := dialRaw(t, "tcp", serve(t, s, "tcp"))
		p.send(rawProbe(1))
		p.receive()
		p.write([]byte{tlsHandshake, 3, 1})
		p.expectSilentHangUp()
	})
	t.Run("size", func(t *testing.T) {
		var book logBook
		s := tlsServer()
		s.Logger = book.logger()
		cert := authority.Client("large")
		cert.Certificate = append(cert.Certificate, make([]byte, 2*maxHandshake))
		_, err := double.Call(testContext(t), dial(t, tlsDialer(cert), "tcp", serve(t, s, "tcp")), nil)
		checkError(t, err, AuthFailed)
		eventually(t, "the limit is logged", func() bool { return strings.Contains(book.String(), "handshake is over") })
	})
	t.Run("connections", func(t *testing.T) {
		s := tlsServer()
		s.MaxConns, s.PeerTimeout = 1, time.Hour
		addr := serve(t, s, "tcp")
		first := dialRaw(t, "tcp", addr)
		first.startTLS()
		eventually(t, "the handshake is displaced", func() bool {
			p := dialRaw(t, "tcp", addr)
			defer p.Close()
			p.send(rawCall(1, 0))
			time.Sleep(20 * time.Millisecond)
			return p.receive() != nil
		})
		first.expectSilentHangUp()
	})
	t.Run("shutdown", func(t *testing.T) {
		s := tlsServer()
		p := dialRaw(t, "tcp", serve(t, s, "tcp"))
		p.startTLS()
		checkError(t, s.Shutdown(testContext(t)), nil)
		p.expectSilentHangUp()
	})
}

// written waits for the last write to return. Package tls takes a Close during one
// for an abort, and sends no closure alert.
func written(c *conn) *conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.waitUntil(nil, func() bool { return !c.out.flushing })
	return c
}

func TestTLSServeConn(t *testing.T) {
	near, far := net.Pipe()
	s, d := withBasics(tlsServer()), tlsDialer()
	defer s.Close()
	ended := make(chan error, 1)
	go func() { ended <- s.ServeConn(far) }()
	c := d.NewClient(near)
	parallel(16, func(i int) { checkDouble(t, c, number(i)) })
	if len(ended) > 0 {
		t.Error("ServeConn returned at the handshake")
	}
	written(c.conn.Load())
	c.Close()
	checkError(t, <-ended, nil)
}

func TestTLSEndsWithClosureAlert(t *testing.T) {
	forEach(t, streams, func(t *testing.T, network string) {
		for want, end := range map[error]func(*conn){
			io.EOF:       func(cn *conn) { cn.close(errIdle) },
			errTruncated: func(cn *conn) { tlsSocketOf(cn.nc).Close() },
		} {
			s := tlsServer()
			c := dial(t, tlsDialer(), network, serve(t, s, network))
			checkDouble(t, c, 1)
			end(written(s.connections()[0]))
			awaitLoss(t, c)
			cn := c.conn.Load()
			cn.mu.Lock()
			if !errors.Is(cn.err, want) {
				t.Errorf("the connection ended with %v, want %v", cn.err, want)
			}
			cn.mu.Unlock()
		}
	})
}

// A sameSource is a connection from an address that all others have too.
type sameSource struct{ net.Conn }

func (sameSource) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 700} }

func TestReplyCacheKeepsTLSIdentitiesApart(t *testing.T) {
	s := tlsServer()
	defer s.Close()
	s.AllowCleartext, s.CacheStreams = true, true
	var runs atomic.Uint32
	custom.Handle(s, func(context.Context, *number) (*number, error) { return new(number(runs.Add(1))), nil })
	alice, bob := authority.Client("alice"), authority.Client("bob")
	callers := []func(rawPeer) rawPeer{
		func(p rawPeer) rawPeer { return p.startTLS(alice) },
		func(p rawPeer) rawPeer { return p },
		func(p rawPeer) rawPeer { return p.startTLS() },
		func(p rawPeer) rawPeer { return p.startTLS(bob) },
	}
	for range 2 {
		for i, begin := range callers {
			near, far := net.Pipe()
			go func() { _ = s.ServeConn(sameSource{far}) }()
			p := begin(rawPeer{near, t})
			p.send(rawCall(7, 3, 0))
			p.expect(rawReply(7, uint32(i+1)))
			near.Close()
		}
	}
}
