package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/relay"
	"github.com/oncrpc/oncrpc/internal/testcert"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/rpc"
)

func TestTLSFlags(t *testing.T) {
	dir, ca := t.TempDir(), testcert.NewCA()
	root, _ := testcert.Write(dir, "root", ca.Certificate)
	cert, key := testcert.Write(dir, "desk", ca.Client("desk"))
	server := &rpc.Server{TLS: ca.ServerConfig(), Logger: slog.New(slog.DiscardHandler)}
	server.TLS.ClientAuth = tls.RequireAndVerifyClientCert
	(&rpc.Proc[rpc.Void, string]{Prog: 7, Vers: 1, Num: 1}).Handle(server, func(ctx context.Context, _ *rpc.Void) (*string, error) {
		return &rpc.RequestFrom(ctx).TLS().PeerCertificates[0].Subject.CommonName, nil
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testnet.Check(t, err)
	go func() { _ = server.Serve(l) }()
	defer server.Close()
	addr, spec := l.Addr().String(), dir+"/who.x"
	testnet.Check(t, os.WriteFile(spec, []byte("program P { version V { string WHO(void) = 1; } = 1; } = 7;"), 0o644))

	mutual := []string{"--tls-ca", root, "--tls-cert", cert, "--tls-key", key}
	wantText(t, "call", succeeds(t, append(mutual, "call", "-x", spec, addr, "who")...), "\"desk\"\n")
	wantPattern(t, succeeds(t, append([]string{"ping", "-c1", addr, "7"}, mutual...)...), `(?s).*version 1 .* over tcp with TLS\n.*1 answered.*`)
	fails(t, exitFailure, "AUTH_TOOWEAK", "call", "-x", spec, addr, "who")
	for want, flags := range map[string][]string{
		"unknown authority":    {"--tls"},
		"certificate required": {"--tls-ca", root},
		"not other.test":       {"--tls-ca", root, "--tls-name", "other.test"},
		"no certificate in":    {"--tls-ca", key},
		"--tls-key":            {"--tls-cert", cert},
		"DTLS":                 {"--tls", "--udp"},
	} {
		fails(t, exitFailure, want, append([]string{"ping", addr, "7", "1"}, flags...)...)
	}
	fails(t, exitUsage, "needs --tls-cert", "ping", addr, "7", "--tls-key", key)
	fails(t, exitUsage, "do not go with --auth sys", "ping", addr, "7", "--auth", "sys", "--krb5-keytab", key)
	fails(t, exitUsage, `not "krb4"`, "ping", addr, "7", "--auth", "krb4")
	// As from a script whose variable is not set.
	for flag := range strings.FieldsSeq("auth krb5-cache krb5-keytab krb5-principal krb5-target tls-ca tls-cert tls-key tls-name") {
		fails(t, exitUsage, "it is empty", "ping", "-c1", addr, "7", "1", "--"+flag, "")
	}
}

func TestSecurityWithGanesha(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	kdc, err := testnet.StartKDC()
	testnet.Check(t, err)
	config, err := kdc.Ganesha()
	testnet.Check(t, err)
	_, err = config.Start(testnet.Export{Dir: exportDir, Options: "SecType = krb5i, krb5p;"}, testnet.Export{Dir: otherDir, Options: "SecType = sys;"})
	testnet.Check(t, err)
	ca := testcert.NewCA()
	root, _ := testcert.Write(testnet.Dir, "root", ca.Certificate)
	front := relay.TLS(t, fmt.Sprint("127.0.0.1:", testnet.NFSPort), ca.ServerConfig())

	for _, auth := range []string{"krb5", "krb5i", "krb5p"} {
		if out := succeeds(t, "ping", "-c1", "--auth", auth, "localhost", "nfs"); strings.Count(out, "1 answered") != 2 {
			t.Errorf("ping with %s:\n%s", auth, out)
		}
	}
	succeeds(t, "call", "--krb5-keytab", kdc.UserKeytab, "--krb5-target", "nfs@localhost", "127.0.0.1", "nfs.3.null")
	fails(t, exitFailure, "does not offer TLS", "call", "--tls", "localhost", "nfs.3.null")
	fails(t, exitFailure, "missing", "ping", "--krb5-cache", testnet.Dir+"/missing", "localhost", "nfs", "3")

	shell(t, localDir, "seq 400000 >numbers")
	for _, version := range []string{"3", "4"} {
		private := "nfs://localhost" + exportDir + "/v" + version + "?version=" + version
		secured := "nfs://" + front + otherDir + "/v" + version + "?mountxprtsec=none&version=" + version
		succeeds(t, "nfs", "cp", localDir+"/numbers", private+"&sec=krb5i")
		succeeds(t, "nfs", "cp", "--tls-ca", root, "--krb5-cache", kdc.Cache, private+"&xprtsec=none", secured+"&sec=sys")
		shell(t, localDir, "cmp numbers "+otherDir+"/v"+version)
		fails(t, exitFailure, "write sec=krb5p", "nfs", "stat", private)
		fails(t, exitFailure, "unknown authority", "nfs", "stat", secured+"&xprtsec=tls")
		fails(t, exitUsage, "needs --tls-cert", "nfs", "stat", secured+"&xprtsec=mtls")
	}
}
