package portmap_test

import (
	"errors"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
)

func TestDialRPCBind(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	for _, network := range []string{"tcp", "udp"} {
		for _, host := range []string{"", "localhost", "127.0.0.1", "127.0.0.1:111", "::1", "[::1]", "[::1]:111"} {
			c, err := portmap.Dial(t.Context(), network, host, 100000, 4)
			testnet.Check(t, err)
			_, err = rpcb.NewRpcbvers4Client(c).Gettime(t.Context())
			testnet.Check(t, errors.Join(err, c.Close()))
			if _, err := portmap.Dial(t.Context(), network, host, 100000, 9); !errors.Is(err, portmap.ErrNotRegistered) {
				t.Errorf("%s %s, version 9: %v", network, host, err)
			}
		}
	}
}
