package nfs_test

import (
	"context"
	"log"

	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/rpc/gss"
)

func ExampleDialer_kerberos() {
	ctx := context.Background()
	d := nfs.Dialer{Kerberos: new(gss.Credentials)} // the tickets from kinit
	fsys, err := d.Dial(ctx, "nfs://files.example.com/srv/share?sec=krb5p")
	if err != nil {
		log.Fatal(err)
	}
	defer fsys.Close()
}
