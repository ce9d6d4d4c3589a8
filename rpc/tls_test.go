package rpc

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/rpctls"
	"github.com/oncrpc/oncrpc/internal/testcert"
)

var authority = testcert.NewCA()

func tlsServer() *Server { return &Server{TLS: authority.ServerConfig()} }

func tlsDialer(certs ...tls.Certificate) Dialer {
	config := authority.ClientConfig(certs...)
	config.ServerName = "localhost"
	return Dialer{TLS: config}
}

func rawProbe(xid uint32) []byte { return words(xid, 0, 2, testProg, 1, 0, 7, 0, 0, 0) }

func rawAgreement(xid uint32, status ...uint32) []byte {
	return append(append(words(xid, 1, 0, 0, 8), "STARTTLS"...), words(status...)...)
}

func rawDenial(xid uint32, why AuthStat) []byte { return words(xid, 1, 1, 1, uint32(why)) }

// startTLS probes, and returns the peer within TLS.
func (p rawPeer) startTLS(certs ...tls.Certificate) rawPeer {
	p.t.Helper()
	p.send(rawProbe(1))
	p.expect(rawAgreement(1, 0))
	return rawPeer{rpctls.Client(p.Conn, tlsDialer(certs...).TLS), p.t}
}

func (p rawPeer) expectSilentHangUp() {
	p.t.Helper()
	if got, err := io.ReadAll(p); len(got) > 0 || errors.Is(err, context.DeadlineExceeded) {
		p.t.Errorf("received %x, %v; want only the end of the connection", got, err)
	}
}

// agreeing makes a script that answers the probe, and then runs f.
func agreeing(f func(p rawPeer)) func(rawPeer) {
	return func(p rawPeer) {
		if xid, _, ok := header.Peek(p.receive()); ok {
			p.send(rawAgreement(xid, 0))
			f(p)
		}
	}
}

func TestTLSCalls(t *testing.T) {
	t.Parallel()
	forEach(t, append(streams, "unix"), func(t *testing.T, network string) {
		c := dial(t, tlsDialer(), network, serve(t, tlsServer(), network))
		parallel(64, func(i int) {
			for n := range 50 {
				checkDouble(t, c, number(i*100+n))
			}
		})
		sizes := []int{0, 1, 1000, maxTLSRecord - 40, maxTLSRecord + 1, maxSealed - 2, 300_001, 3 << 20}
		parallel(len(sizes), func(i int) {
			got := &blob{make([]byte, 0, sizes[i])}
			for seed := range 2 {
				want := pattern(sizes[i], seed)
				if err := echo.CallInto(testContext(t), c, want, got); err != nil || !bytes.Equal(got.Data, want.Data) {
					t.Errorf("ECHO of %d bytes gave %d other ones, %v", sizes[i], len(got.Data), err)
				}
			}
		})
		r := must(fetch.Stream(testContext(t), c, new(number(1<<20))))
		defer r.Close()
		if got := must(io.ReadAll(r)); !bytes.Equal(got[4:], pattern(1<<20, 0).Data) {
			t.Error("the streamed reply differs")
		}
		for range 1000 {
			checkError(t, double.Send(testContext(t), c, new(number(1))), nil)
		}
		checkError(t, c.Close(), nil)
	})
}

func TestTLSRedial(t *testing.T) {
	s := tlsServer()
	addr := serve(t, s, "tcp")
	c := dial(t, tlsDialer(), "tcp", addr)
	for i := range 3 { // the first loss comes before the first call
		eventually(t, "the server has the connection", func() bool { return len(s.connections()) > 0 })
		for _, cn := range s.connections() {
			cn.close(errIdle)
		}
		awaitLoss(t, c)
		checkDouble(t, c, number(i))
	}
	s.Close()
	awaitLoss(t, c)

	var clear Server
	var calls atomic.Int32
	clear.Attach(Probe{Procs: []Selector{double}, End: func(context.Context, *Event) { calls.Add(1) }})
	serveAt(t, &clear, "tcp", addr)
	_, err := double.Call(testContext(t), Idempotent(c), nil)
	checkError(t, err, ErrNoTLS, AuthRejectedCred)
	_, err = double.Stream(testContext(t), c, nil)
	checkError(t, err, ErrNoTLS)
	if calls.Load() > 0 {
		t.Error("a call went out in the clear")
	}
}

// Whatever the server answers short of agreement, the probe is all that is sent.
func TestTLSNeverFallsBack(t *testing.T) {
	answers := map[string]func(xid uint32) []byte{
		"denied":       func(xid uint32) []byte { return rawDenial(xid, AuthRejectedCred) },
		"accepted":     func(xid uint32) []byte { return rawReply(xid) },
		"other token":  func(xid uint32) []byte { return bytes.Replace(rawAgreement(xid, 0), []byte("TLS"), []byte("SSL"), 1) },
		"other flavor": func(xid uint32) []byte { return append(words(xid, 1, 0, 1), rawAgreement(xid, 0)[16:]...) },
	}
	ctx := testContext(t)
	d := tlsDialer()
	for name, answer := range answers {
		t.Run(name, func(t *testing.T) {
			addr := fakeServer(t, func(p rawPeer) {
				if probe := p.receive(); probe != nil {
					xid, _, _ := header.Peek(probe)
					if !bytes.Equal(probe, rawProbe(xid)) {
						t.Errorf("the probe is %x", probe)
					}
					p.send(answer(xid))
					p.expectSilentHangUp()
				}
			})
			pool, owner := must(d.DialPool(ctx, "tcp", addr, addr)), d.NewClient(must(net.Dial("tcp", addr)))
			defer pool.Close()
			defer owner.Close()
			for _, c := range []Caller{Idempotent(dial(t, d, "tcp", addr)), owner, pool} {
				parallel(4, func(int) {
					_, err := double.Call(ctx, c, nil)
					if checkError(t, err, ErrNoTLS); errors.Is(err, ErrOutcomeUnknown) {
						t.Error(err)
					}
					checkError(t, double.Send(ctx, c, nil), ErrNoTLS)
				})
			}
		})
	}
}

func TestTLSRefusesDatagrams(t *testing.T) {
	ctx, d := testContext(t), tlsDialer()
	pc := fakeUDPServer(t, func(header.Call, func([]byte), net.Addr) { t.Error("a datagram was sent") })
	addr := pc.LocalAddr().String()
	_, err := d.Dial(ctx, "udp", addr)
	checkError(t, err, errTLSDatagrams)
	_, err = d.DialPool(ctx, "udp", addr)
	checkError(t, err, errTLSDatagrams)
	c := d.NewClient(must(net.Dial("udp", addr)))
	defer c.Close()
	_, err = double.Call(ctx, c, nil)
	checkError(t, err, errTLSDatagrams)
	from := must(net.ListenPacket("udp", "127.0.0.1:0"))
	defer from.Close()
	for _, err = range double.Broadcast(ctx, &d, from, nil, pc.LocalAddr()) {
		checkError(t, err, errTLSDatagrams)
	}
}

func TestTLSServerNames(t *testing.T) {
	ctx, d := testContext(t), Dialer{TLS: authority.ClientConfig()}
	addr := serve(t, tlsServer(), "tcp")
	c := must(d.Dial(ctx, "tcp", addr))
	defer c.Close()
	checkDouble(t, c, 1)

	_, err := d.DialFunc(ctx, func(context.Context) (net.Conn, error) { return net.Dial("tcp", addr) })
	if err == nil || !strings.Contains(err.Error(), "ServerName") {
		t.Errorf("DialFunc without a name: %v", err)
	}

	// A pool checks the name that it was given, and not the address that it found.
	_, port, _ := net.SplitHostPort(addr)
	source := addrSource{dialer: d, network: "tcp", lookup: func(context.Context, string, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
	}}
	for name, matches := range map[string]bool{"localhost": true, "other.test": false} {
		pool := must(source.pool(ctx, []string{name + ":" + port}, time.Hour))
		_, err := double.Call(ctx, pool, nil)
		if _, mismatch := errors.AsType[x509.HostnameError](err); mismatch == matches || matches && err != nil {
			t.Errorf("pool of %s: %v", name, err)
		}
		pool.Close()
	}
}

func TestTLSPoolAvoidsCleartextMember(t *testing.T) {
	d := tlsDialer()
	pool := must(d.DialPool(testContext(t), "tcp", serve(t, new(Server), "tcp"), serve(t, tlsServer(), "tcp")))
	defer pool.Close()
	for n := range number(20) {
		checkDouble(t, pool, n)
	}
}

func TestTLSCertificates(t *testing.T) {
	type usages = []x509.ExtKeyUsage
	type oids = []asn1.ObjectIdentifier
	names := []string{"nfs.example.test"}
	server := func(template x509.Certificate) func(s, c *tls.Config) {
		return func(s, _ *tls.Config) { s.Certificates[0] = authority.Issue(template) }
	}
	client := func(cert tls.Certificate) func(s, c *tls.Config) {
		return func(_, c *tls.Config) { c.Certificates = []tls.Certificate{cert} }
	}
	refuse := func(state tls.ConnectionState) error {
		return errors.New("refused " + state.VerifiedChains[0][0].DNSNames[0])
	}
	stranger := testcert.NewCA()
	for name, test := range map[string]struct {
		change func(server, client *tls.Config)
		want   string // in the error
	}{
		"no usage":   {server(x509.Certificate{DNSNames: names}), ""},
		"serverAuth": {server(x509.Certificate{DNSNames: names, ExtKeyUsage: usages{x509.ExtKeyUsageServerAuth}}), ""},
		"rpc server": {server(x509.Certificate{DNSNames: names, UnknownExtKeyUsage: oids{rpctls.ServerUsage}}), ""},
		"a client's": {server(x509.Certificate{DNSNames: names, UnknownExtKeyUsage: oids{rpctls.ClientUsage}}), "neither rpcTLSServer"},
		"wildcard":   {server(x509.Certificate{DNSNames: []string{"*.example.test"}}), "wildcard"},
		"other name": {server(x509.Certificate{DNSNames: []string{"example.test"}}), "not nfs.example.test"},
		"expired":    {server(x509.Certificate{DNSNames: names, NotAfter: time.Now().Add(-time.Hour)}), "expired"},
		"intermediate": {func(s, _ *tls.Config) {
			s.Certificates[0] = authority.Intermediate(x509.Certificate{}).Issue(x509.Certificate{DNSNames: names})
		}, ""},
		"intermediate for mail": {func(s, _ *tls.Config) {
			s.Certificates[0] = authority.Intermediate(x509.Certificate{ExtKeyUsage: usages{x509.ExtKeyUsageEmailProtection}}).Issue(x509.Certificate{DNSNames: names})
		}, "neither rpcTLSServer"},
		"unknown root":    {func(_, c *tls.Config) { c.RootCAs = stranger.Pool() }, "unknown authority"},
		"unverified":      {func(_, c *tls.Config) { c.RootCAs, c.InsecureSkipVerify = stranger.Pool(), true }, ""},
		"client's check":  {func(_, c *tls.Config) { c.VerifyConnection = refuse }, "refused nfs.example.test"},
		"TLS 1.2 at most": {func(_, c *tls.Config) { c.MaxVersion = tls.VersionTLS12 }, "supported versions"},

		"mutual":              {client(authority.Client("a")), ""},
		"clientAuth":          {client(authority.Issue(x509.Certificate{ExtKeyUsage: usages{x509.ExtKeyUsageClientAuth}})), ""},
		"a server's":          {client(authority.Server()), "bad certificate"},
		"unknown client":      {client(stranger.Client("a")), "bad certificate"},
		"required":            {func(s, _ *tls.Config) { s.ClientAuth = tls.RequireAndVerifyClientCert }, "certificate required"},
		"implied by its CAs":  {func(s, _ *tls.Config) { s.ClientAuth = tls.NoClientCert }, "certificate required"},
		"no CAs, anonymous":   {func(s, _ *tls.Config) { s.ClientAuth, s.ClientCAs = tls.NoClientCert, nil }, ""},
		"any is verified too": {func(s, c *tls.Config) { s.ClientAuth = tls.RequireAnyClientCert; client(stranger.Client("a"))(s, c) }, "bad certificate"},
		"server's check": {func(s, _ *tls.Config) {
			s.VerifyPeerCertificate = func([][]byte, [][]*x509.Certificate) error { return io.EOF }
		}, "bad certificate"},
		"config for client": {func(s, _ *tls.Config) {
			other := &tls.Config{Certificates: s.Certificates, ClientCAs: s.ClientCAs}
			s.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return other, nil }
		}, "certificate required"},
	} {
		t.Run(name, func(t *testing.T) {
			s, d := tlsServer(), tlsDialer()
			d.TLS.ServerName = names[0]
			server(x509.Certificate{DNSNames: names})(s.TLS, d.TLS)
			test.change(s.TLS, d.TLS)
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			_, err := double.Call(ctx, Idempotent(dial(t, d, "tcp", serve(t, s, "tcp"))), nil)
			if test.want == "" {
				checkError(t, err, nil)
			} else if !errors.Is(err, AuthFailed) || errors.Is(err, ErrOutcomeUnknown) || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want AuthFailed with %q", err, test.want)
			}
		})
	}
}

func TestTLSIdentityAndCallbacks(t *testing.T) {
	var book logBook
	s, d := tlsServer(), tlsDialer(authority.Client("desk"))
	s.Logger, d.Callbacks = book.logger(), withBasics(new(Server))
	binding := func(state *tls.ConnectionState) []byte {
		return must(state.ExportKeyingMaterial("EXPORTER-Channel-Binding", nil, 32))
	}
	seen := make(chan *tls.ConnectionState, 1)
	custom.Handle(s, func(ctx context.Context, n *number) (*number, error) {
		seen <- RequestFrom(ctx).TLS()
		return double.Call(ctx, RequestFrom(ctx).Callback(), n)
	})
	c := dial(t, d, "tcp", serve(t, s, "tcp"))
	if c.TLS() != nil {
		t.Error("TLS before the first call")
	}
	if got := *must(custom.Call(testContext(t), c, new(number(4)))); got != 8 {
		t.Errorf("the callback gave %d", got)
	}
	state := <-seen
	if state.Version != tls.VersionTLS13 || state.NegotiatedProtocol != "sunrpc" || state.VerifiedChains[0][0].Subject.CommonName != "desk" {
		t.Errorf("the handler saw %+v", state)
	}
	if !bytes.Equal(binding(state), binding(c.TLS())) {
		t.Error("the channel bindings differ")
	}
	if log := book.String(); !strings.Contains(log, "connection with TLS") || !strings.Contains(log, "CN=desk") {
		t.Errorf("the log is %q", log)
	}
}

func TestTLSClientGivesUpOnBadServers(t *testing.T) {
	accept := func(change func(*tls.Config)) func(rawPeer) {
		config := &tls.Config{Certificates: []tls.Certificate{authority.Server()}, NextProtos: []string{"sunrpc"}}
		change(config)
		return agreeing(func(p rawPeer) { rawPeer{tls.Server(p.Conn, config), t}.expectSilentHangUp() })
	}
	for want, script := range map[string]func(rawPeer){
		"ALPN":                     accept(func(c *tls.Config) { c.NextProtos = nil }),
		"protocol version":         accept(func(c *tls.Config) { c.MaxVersion = tls.VersionTLS12 }),
		"other data":               agreeing(func(p rawPeer) { p.send(rawReply(1, 2)); p.expectHangUp() }),
		"announced 1213486160":     func(p rawPeer) { p.write([]byte("HTTP/1.1 400")); p.expectHangUp() },
		"it answers another call":  func(p rawPeer) { x, _, _ := header.Peek(p.receive()); p.send(rawAgreement(x+1, 0)) },
		"no answer to the AUTH_TL": func(p rawPeer) { p.receive() },
	} {
		_, err := double.Call(testContext(t), dial(t, tlsDialer(), "tcp", fakeServer(t, script)), nil)
		if !errors.Is(err, AuthFailed) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want AuthFailed with %q", err, want)
		}
	}

	c := dial(t, tlsDialer(), "tcp", fakeServer(t, agreeing(rawPeer.expectHangUp)))
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := double.Call(ctx, c, nil)
	checkError(t, err, context.DeadlineExceeded)
}
