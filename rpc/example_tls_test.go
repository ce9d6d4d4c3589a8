package rpc_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net"

	"github.com/oncrpc/oncrpc/internal/testcert"
	"github.com/oncrpc/oncrpc/rpc"
)

func Example_mutualTLS() {
	// A real program calls tls.LoadX509KeyPair and CertPool.AppendCertsFromPEM.
	ca := testcert.NewCA()
	authorities, serverCert, clientCert := ca.Pool(), ca.Server(), ca.Client("desk")

	server := &rpc.Server{TLS: &tls.Config{Certificates: []tls.Certificate{serverCert}, ClientCAs: authorities}}
	greet := &rpc.Proc[rpc.Void, string]{Prog: 0x20000001, Vers: 1, Num: 4, Name: "GREET"}
	greet.Handle(server, func(ctx context.Context, _ *rpc.Void) (*string, error) {
		peer := rpc.RequestFrom(ctx).TLS().PeerCertificates[0]
		return new("hello, " + peer.Subject.CommonName), nil
	})
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go func() { _ = server.Serve(l) }()
	defer server.Close()

	ctx := context.Background()
	d := rpc.Dialer{TLS: &tls.Config{RootCAs: authorities, Certificates: []tls.Certificate{clientCert}}}
	client, err := d.Dial(ctx, "tcp", l.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	fmt.Println(rpc.Value(greet.Call(ctx, client, nil)))
	// Output: hello, desk <nil>
}
