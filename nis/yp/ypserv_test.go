package yp_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/rpc"
)

// The tests of package nis cover the procedures that it uses. These are the rest.
func TestAgainstDaemons(t *testing.T) {
	if !testnet.Isolate(t) {
		return
	}
	ctx := t.Context()
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	testnet.Check(t, testnet.YPMap("m", []byte("k v\n")))
	_, err = testnet.YPServ(401)
	testnet.Check(t, err)
	_, err = testnet.YPBind("127.0.0.1")
	testnet.Check(t, err)
	dial := func(prog uint32) *rpc.Client {
		c, err := portmap.Dial(ctx, "udp", "127.0.0.1", prog, 2)
		testnet.Check(t, err)
		t.Cleanup(func() { c.Close() })
		return c
	}

	server := yp.NewYpversClient(dial(yp.YPPROG))
	all, err := server.All(ctx, &yp.MapRequest{Domain: testnet.NISDomain, Map: "m"})
	if err != nil || len(all.Entries) != 1 || string(all.Entries[0].Entry.Key) != "k" {
		t.Errorf("ALL = %v, %v", all, err)
	}
	testnet.Check(t, server.Clear(ctx))
	if served, err := server.DomainNonack(ctx, testnet.NISDomain); !served {
		t.Errorf("DOMAIN_NONACK = %v, %v", served, err)
	}
	brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	if _, err := server.DomainNonack(brief, "other.test"); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("DOMAIN_NONACK for another domain: %v, want silence", err)
	}
	// Transfers are refused to an ordinary port.
	params := yp.MapParams{Domain: testnet.NISDomain, Map: "m", Master: "localhost"}
	want := yp.XfrReply{Transaction: 7, Stat: yp.YPXFR_REFUSED}
	if got, err := server.Xfr(ctx, &yp.XfrRequest{Params: params, Transaction: 7}); err != nil || *got != want {
		t.Errorf("XFR = %v, %v", got, err)
	}
	if got, err := server.Newxfr(ctx, &yp.NewXfrRequest{Params: params, Transaction: 7, Host: "localhost"}); err != nil || *got != want {
		t.Errorf("NEWXFR = %v, %v", got, err)
	}

	binder := dial(yp.YPBINDPROG)
	v2, err := yp.NewYpbindvers2Client(binder).Domain(ctx, testnet.NISDomain)
	if want := (yp.Binding2{Addr: [4]byte{127, 0, 0, 1}, Port: [2]byte{401 >> 8, 401 & 0xff}}); err != nil || v2.Binding != want {
		t.Errorf("version 2 of DOMAIN = %v, %v", v2, err)
	}
	v3, err := yp.NewYpbindvers3Client(binder).Domain(ctx, testnet.NISDomain)
	if err != nil || v3.Binding == nil || v3.Binding.Server != "127.0.0.1" || v3.Binding.HighVers != yp.YPVERS {
		t.Errorf("version 3 of DOMAIN = %v, %v", v3, err)
	}
}
