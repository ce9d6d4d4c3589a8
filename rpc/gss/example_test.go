package gss_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/gss"
)

var whoami = &rpc.Proc[rpc.Void, string]{Prog: 0x20000655, Vers: 1, Num: 1, Name: "WHOAMI"}

// This needs a realm: the keys of nfs/localhost in the default keytab, and a
// ticket from kinit.
func Example() {
	server := new(rpc.Server)
	if err := (gss.Acceptor{Principal: "nfs@localhost", Minimum: rpc.AuthKrb5i}).Protect(server); err != nil {
		log.Fatal(err)
	}
	whoami.Handle(server, func(ctx context.Context, _ *rpc.Void) (*string, error) {
		return &rpc.RequestFrom(ctx).Principal, nil
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	go server.Serve(listener) //nolint:errcheck // ends with Close
	defer server.Close()

	ctx := context.Background()
	auth, err := new(gss.Credentials).Auth("nfs@localhost", rpc.AuthKrb5p)
	if err != nil {
		log.Fatal(err)
	}
	client, err := (&rpc.Dialer{Auth: auth}).Dial(ctx, "tcp", listener.Addr().String())
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	fmt.Println(rpc.Value(whoami.Call(ctx, client, nil)))
}

// Without a ticket, nothing is sent.
func ExampleErrNoTicket() {
	credentials := gss.Credentials{Cache: "FILE:no-such-cache"}
	auth, err := credentials.Auth("nfs@files.example.com", rpc.AuthKrb5p)
	if err != nil {
		log.Fatal(err)
	}
	conn, _ := net.Pipe()
	client := (&rpc.Dialer{Auth: auth}).NewClient(conn)
	defer client.Close()

	if _, err = whoami.Call(context.Background(), client, nil); errors.Is(err, gss.ErrNoTicket) {
		fmt.Println(err)
	}
	// Output:
	// rpc: WHOAMI: credential: no Kerberos ticket: there is no ticket cache no-such-cache; run kinit
}
