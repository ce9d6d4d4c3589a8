package nis_test

import (
	"errors"
	"net"
	"os"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nis"
	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/rpc"
)

const bindingFile = "/var/yp/binding/" + domain

// bound starts ypserv on port 401, and ypbind.
func bound(t *testing.T) (ypbind *testnet.Daemon) {
	ypserv(t, 401)
	ypbind, err := testnet.YPBind(host)
	testnet.Check(t, err)
	return ypbind
}

func wantDefaultBinding(t *testing.T, server string) {
	t.Helper()
	c, err := nis.Dial(t.Context(), "")
	testnet.Check(t, err)
	defer c.Close()
	if c.Domain() != domain || c.Server() != server {
		t.Errorf("bound to %s of %s, want %s", c.Server(), c.Domain(), server)
	}
	wantMatch(t, c, "passwd", "alice", alice)
}

func TestBindingFiles(t *testing.T) {
	isolated(t, func(rpcbind *testnet.Daemon) {
		bound(t).Kill()
		wantDefaultBinding(t, host)
		v3, err := os.ReadFile(bindingFile + ".3")
		testnet.Check(t, err)
		testnet.Check(t, os.WriteFile(bindingFile+".3", v3[:50], 0o644))
		wantDefaultBinding(t, host)

		// Without rpcbind, only the port in the file leads to the server.
		rpcbind.Kill()
		wantDefaultBinding(t, host+":401")
		testnet.Check(t, os.WriteFile(bindingFile+".3", v3, 0o644))
		testnet.Check(t, os.Remove(bindingFile+".2"))
		wantDefaultBinding(t, host+":401")

		testnet.Check(t, os.Remove(bindingFile+".3"))
		_, err = nis.Dial(t.Context(), "")
		wantError(t, err, nil, domain, "ypbind")
	})
}

func TestYPBind(t *testing.T) {
	isolated(t, func(*testnet.Daemon) {
		bound(t)
		testnet.Check(t, os.Remove(bindingFile+".3"))
		// The file names a server that has gone.
		v2, err := os.ReadFile(bindingFile + ".2")
		testnet.Check(t, err)
		copy(v2[6:], net.ParseIP(testnet.RemoteIP4).To4())
		testnet.Check(t, os.WriteFile(bindingFile+".2", v2, 0o644))
		wantDefaultBinding(t, host)
		_, err = nis.Dial(t.Context(), "other.test")
		wantError(t, err, nil, "other.test", "YPBIND_ERR_NOSERV")
	})
}

func TestYPBindOverIPv6(t *testing.T) {
	served(t, func() {
		_, err := testnet.YPBind("::1")
		testnet.Check(t, err)
		wantDefaultBinding(t, "::1")
	})
}

// A relay hides version 3 of the real ypbind.
func TestYPBindVersion2(t *testing.T) {
	isolated(t, func(*testnet.Daemon) {
		bound(t)
		testnet.Check(t, errors.Join(os.Remove(bindingFile+".3"), os.Remove(bindingFile+".2")))
		ypbind, err := portmap.Dial(t.Context(), "tcp", host, yp.YPBINDPROG, yp.YPBINDVERS2)
		testnet.Check(t, err)
		defer ypbind.Close()
		relay := new(rpc.Server)
		yp.RegisterYpbindvers2Server(relay, yp.NewYpbindvers2Client(ypbind))

		for _, vers := range []string{"1", "2", "3"} {
			_, err := testnet.RPCInfo("-d", "ypbind", vers)
			testnet.Check(t, err)
		}
		mapper, err := rpc.Dial(t.Context(), "tcp", host+":111")
		testnet.Check(t, err)
		defer mapper.Close()
		set := rpc.Proc[[4]uint32, bool]{Prog: 100000, Vers: 2, Num: 1}
		const tcp = 6
		_, err = set.Call(t.Context(), mapper, &[4]uint32{yp.YPBINDPROG, yp.YPBINDVERS2, tcp, uint32(serve(t, relay).(*net.TCPAddr).Port)})
		testnet.Check(t, err)
		wantDefaultBinding(t, host)
	})
}

func TestNoDefaultDomain(t *testing.T) {
	isolated(t, func(*testnet.Daemon) {
		_, err := testnet.Output("hostname", "domainname", "(none)")
		testnet.Check(t, err)
		testnet.Check(t, testnet.Tmpfs("/etc"))
		_, err = nis.Dial(t.Context(), "", host)
		wantError(t, err, nil, "no domain")
		testnet.Check(t, os.WriteFile("/etc/defaultdomain", []byte("example.org\r\n"), 0o644))
		if got, err := nis.DefaultDomain(); got != "example.org" {
			t.Errorf("DefaultDomain = %q, %v", got, err)
		}
	})
}
