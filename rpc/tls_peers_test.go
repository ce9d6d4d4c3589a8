package rpc

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/internal/testcert"
)

// An openssl is s_client or s_server, with the plaintext on its standard input
// and output. They know nothing of the probe, so a relay deals with that.
type openssl struct {
	net.Conn // nil
	in       io.Writer
	out      *bufio.Reader
}

func (o openssl) Read(p []byte) (int, error)  { return o.out.Read(p) }
func (o openssl) Write(p []byte) (int, error) { return o.in.Write(p) }
func (o openssl) RemoteAddr() net.Addr        { return new(net.TCPAddr) }

func startOpenSSL(t *testing.T, cert tls.Certificate, args ...string) openssl {
	dir := t.TempDir()
	root, _ := testcert.Write(dir, "root", authority.Certificate)
	certFile, keyFile := testcert.Write(dir, "own", cert)
	args = append(args, "-quiet", "-alpn", "sunrpc", "-CAfile", root, "-cert", certFile, "-key", keyFile, "-verify_return_error", "-purpose", "any")
	cmd := exec.CommandContext(testContext(t), peer.Program(t, "openssl", "openssl"), args...)
	var log logBook
	cmd.Stderr = &log
	o := openssl{in: must(cmd.StdinPipe()), out: bufio.NewReader(must(cmd.StdoutPipe()))}
	checkError(t, cmd.Start(), nil)
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() { // the context has killed it
			t.Log(log.String())
		}
	})
	return o
}

func splice(a, b net.Conn) {
	parallel(2, func(i int) {
		_, _ = io.Copy([]net.Conn{a, b}[i], []net.Conn{b, a}[i])
		a.Close()
		b.Close()
	})
}

// probingRelay returns an address at which TLS with the server at addr begins at once.
func probingRelay(t *testing.T, addr string) string {
	return fakeServer(t, func(p rawPeer) {
		back := dialRaw(t, "tcp", addr)
		back.startTLS()
		splice(p, back)
	})
}

func TestOpenSSLClient(t *testing.T) {
	s := tlsServer()
	s.TLS.ClientAuth = tls.RequireAndVerifyClientCert
	addr := serve(t, s, "tcp")
	front := probingRelay(t, addr)
	p := rawPeer{startOpenSSL(t, authority.Client("openssl"), "s_client", "-connect", front, "-verify_hostname", "localhost"), t}
	p.send(rawCall(2, 1, 21))
	p.expect(rawReply(2, 42))
	data := must(pattern(1<<20, 0).AppendXDR(nil))
	p.send(append(rawCall(3, 2), data...))
	if !bytes.Equal(p.receive(), append(rawReply(3), data...)) {
		t.Error("the echo differs")
	}
}

func TestOpenSSLServer(t *testing.T) {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	addr := l.Addr().String()
	l.Close()
	server := rawPeer{startOpenSSL(t, authority.Server(), "s_server", "-accept", addr, "-Verify", "2"), t}
	var back net.Conn
	eventually(t, "s_server listens", func() bool {
		back, _ = net.Dial("tcp", addr)
		return back != nil
	})
	go answering(func(p rawPeer, call header.Call) { p.send(append(rawReply(call.XID), call.Body...)) })(server)

	c := dial(t, tlsDialer(authority.Client("go")), "tcp", fakeServer(t, agreeing(func(p rawPeer) { splice(p, back) })))
	for _, size := range []int{4, 1 << 20} {
		want := pattern(size, 0)
		if got, err := echo.Call(testContext(t), c, want); err != nil || !bytes.Equal(got.Data, want.Data) {
			t.Fatalf("ECHO of %d bytes: %v", size, err)
		}
	}
}

// Without -quiet, s_client takes a line of K for a key update that asks for one back.
func TestOpenSSLKeyUpdate(t *testing.T) {
	addr := serve(t, tlsServer(), "tcp")
	front := probingRelay(t, addr)
	cmd := exec.CommandContext(testContext(t), peer.Program(t, "openssl", "openssl"), "s_client", "-connect", front, "-alpn", "sunrpc", "-msg")
	var out logBook
	cmd.Stdout, cmd.Stderr = &out, &out
	in := must(cmd.StdinPipe())
	checkError(t, cmd.Start(), nil)
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	must(io.WriteString(in, "K\n"))
	eventually(t, "the keys are updated", func() bool { return strings.Contains(out.String(), "KEYUPDATE") })
	must(in.Write(framed(rawCall(2, 1, 21))))
	eventually(t, "the reply comes", func() bool { return strings.Contains(out.String(), string(rawReply(2, 42))) })
}
