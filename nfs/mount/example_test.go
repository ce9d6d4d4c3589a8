package mount_test

import (
	"context"
	"fmt"
	"log"
	"net"

	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/rpc"
)

func Example() {
	var server rpc.Server
	defer server.Close()
	mount.MountV3Export.Handle(&server, func(context.Context, *rpc.Void) (*mount.Exports, error) {
		return &mount.Exports{{ExDir: "/srv"}}, nil
	})
	near, far := net.Pipe()
	go server.ServeConn(far) //nolint:errcheck // it ends with the client

	client := rpc.NewClient(near)
	defer client.Close()
	exports, err := mount.NewMountV3Client(client).Export(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println((*exports)[0].ExDir)
	// Output: /srv
}
