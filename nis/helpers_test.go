package nis_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nis"
	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/rpc"
)

const (
	domain = testnet.NISDomain
	host   = "127.0.0.1"
	alice  = "alice:x:1001:1001:Alice:/home/alice:/bin/sh"
	bob    = "bob:x:1002:1002:Bob:/home/bob:/bin/sh"
)

// isolated runs f in namespaces with rpcbind and the map passwd.byname.
func isolated(t *testing.T, f func(rpcbind *testnet.Daemon)) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	rpcbind, err := testnet.RPCBind()
	testnet.Check(t, err)
	addMap(t, "passwd.byname", "alice "+alice+"\nbob "+bob+"\n")
	f(rpcbind)
}

// served is isolated with ypserv running.
func served(t *testing.T, f func()) {
	isolated(t, func(*testnet.Daemon) {
		ypserv(t, 0)
		f()
	})
}

func ypserv(t *testing.T, port int) *testnet.Daemon {
	t.Helper()
	d, err := testnet.YPServ(port)
	testnet.Check(t, err)
	return d
}

func addMap(t *testing.T, name, lines string, flags ...string) {
	t.Helper()
	testnet.Check(t, testnet.YPMap(name, []byte(lines), flags...))
}

func dial(t *testing.T, d nis.Dialer, servers ...string) *nis.Client {
	t.Helper()
	c, err := d.Dial(t.Context(), domain, servers...)
	testnet.Check(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func wantMatch(t *testing.T, c *nis.Client, mapName, key, want string) {
	t.Helper()
	if got, err := c.Match(t.Context(), mapName, key); got != want || err != nil {
		t.Errorf("Match(%q, %q) = %.80q, %v; want %.80q", mapName, key, got, err, want)
	}
}

func wantError(t *testing.T, err, target error, texts ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("error %q lacks %q", err, text)
		}
	}
}

func readAll(t *testing.T, c *nis.Client, mapName string) (entries []nis.Entry, err error) {
	for entry, failure := range c.All(t.Context(), mapName) {
		if err != nil {
			t.Error("All went on after an error")
		}
		if err = failure; err == nil {
			entries = append(entries, entry)
		}
	}
	return entries, err
}

func walk(t *testing.T, c *nis.Client, mapName string) (entries []nis.Entry) {
	t.Helper()
	entry, err := c.First(t.Context(), mapName)
	for ; err == nil; entry, err = c.Next(t.Context(), mapName, entry) {
		entries = append(entries, nis.Entry{Key: entry.Key, Value: entry.Value, Terminated: entry.Terminated})
	}
	if err != nis.ErrNoMore {
		t.Errorf("the walk of %s ended with %v", mapName, err)
	}
	return entries
}

// fake serves a domain without maps, for the faults that ypserv does not have.
func fake(t *testing.T) (s *rpc.Server, address string) {
	s = new(rpc.Server)
	yp.YpversDomain.Handle(s, always[yp.DomainName](new(true)))
	return s, serve(t, s).String()
}

func serve(t *testing.T, s *rpc.Server) net.Addr {
	l, err := net.Listen("tcp", host+":0")
	testnet.Check(t, err)
	go s.Serve(l) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { s.Close() })
	return l.Addr()
}

func always[A, R any](reply *R) func(context.Context, *A) (*R, error) {
	return func(context.Context, *A) (*R, error) { return reply, nil }
}
