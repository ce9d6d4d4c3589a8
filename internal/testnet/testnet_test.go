package testnet_test

import (
	"net"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
)

func TestKillAndRestart(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	rpcbind, err := testnet.RPCBind()
	testnet.Check(t, err)
	rpcbind.Kill()
	if rpcbind.Ready() == nil {
		t.Error("rpcbind answers after Kill")
	}
	testnet.Check(t, rpcbind.Restart())
}

func TestRemote(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	l, err := net.Listen("tcp", ":111")
	testnet.Check(t, err)
	defer l.Close()
	for local, remote := range map[string]string{testnet.LocalIP4: testnet.RemoteIP4, testnet.LocalIP6: testnet.RemoteIP6} {
		client, err := testnet.DialRemotely(t.Context(), "tcp", net.JoinHostPort(local, "111"))
		testnet.Check(t, err)
		defer client.Close()
		server, err := l.Accept()
		testnet.Check(t, err)
		defer server.Close()
		if got := server.RemoteAddr().(*net.TCPAddr).IP.String(); got != remote {
			t.Errorf("the caller is %s, want %s", got, remote)
		}
	}
}
