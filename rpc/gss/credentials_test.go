package gss

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/rpc"
)

func (s *server) dialAs(t *testing.T, c Credentials, target string) (*rpc.Client, rpc.Auth) {
	auth := must(c.Auth(target, rpc.AuthKrb5p))
	return s.dial(t, "tcp", auth), auth
}

func writeConfig(t *testing.T, text string) string {
	path := t.TempDir() + "/krb5.conf"
	testnet.Check(t, os.WriteFile(path, []byte("[libdefaults]\ndns_lookup_kdc = false\n"+text), 0o600))
	return path
}

func TestTicketCacheOverTime(t *testing.T) {
	t.Parallel()
	kdc, s, cache := realm(t), newServer(t, Acceptor{}), t.TempDir()+"/tickets"
	c, auth := s.dialAs(t, Credentials{Cache: cache}, target)
	checkFails(t, c, ErrNoTicket, cache, "run kinit")

	testnet.Check(t, kdc.Kinit(cache, kdc.UserKeytab, "daemon", "-l", "3s"))
	_, err := echo.Call(testContext(t), c, nil)
	for err == nil {
		time.Sleep(20 * time.Millisecond)
		_, err = echo.Call(testContext(t), c, nil)
	}
	checkError(t, err, ErrNoTicket, "expired at")

	testnet.Check(t, kdc.Kinit(cache, kdc.UserKeytab, "daemon"))
	checkCaller(t, c, testnet.UserPrincipal, rpc.AuthKrb5p)

	name, keytab := newPrincipal(t, "user", "")
	testnet.Check(t, kdc.Kinit(cache, keytab, name))
	retireAll(auth)
	checkFails(t, c, ErrNoTicket, "is for "+name+"@RPC.TEST, not daemon@RPC.TEST")
}

func TestKeytabOutlivesItsTickets(t *testing.T) {
	t.Parallel()
	_, keytab := newPrincipal(t, "user", "-maxlife 3s")
	s := newServer(t, Acceptor{})
	c, _ := s.dialAs(t, Credentials{Keytab: keytab}, target)
	for end := time.Now().Add(3500 * time.Millisecond); time.Now().Before(end) && !t.Failed(); time.Sleep(20 * time.Millisecond) {
		parallel(4, func(i int) { checkEcho(t, c, i) })
	}
	if checkEcho(t, c, 1); s.inits.Load() < 2 || s.inits.Load() > 5 {
		t.Errorf("%d contexts were set up", s.inits.Load())
	}
	eventually(t, "the old contexts are destroyed", func() bool { return s.contexts() <= 1 })
}

func TestKindsOfCache(t *testing.T) {
	kdc, s, dir := realm(t), newServer(t, Acceptor{}), t.TempDir()
	testnet.Check(t, kdc.Kinit("DIR:"+dir, kdc.UserKeytab, "daemon"))
	named := writeConfig(t, "default_ccache_name = DIR:"+dir+"%{null}\ninclude "+kdc.Config)
	t.Setenv("KRB5CCNAME", "")
	for _, credentials := range []Credentials{{Cache: "DIR:" + dir}, {Cache: "DIR::" + dir + "/tkt"}, {Config: named}} {
		c, _ := s.dialAs(t, credentials, target)
		checkCaller(t, c, testnet.UserPrincipal, rpc.AuthKrb5p)
	}
	for cache, want := range map[string]string{
		"KEYRING:persistent:0": "set KRB5CCNAME to FILE:path",
		"KCM:":                 "set KRB5CCNAME to FILE:path",
		kdc.UserKeytab:         "is not a ticket cache",
		dir:                    "is a directory",
	} {
		c, _ := s.dialAs(t, Credentials{Cache: cache}, target)
		checkFails(t, c, ErrNoTicket, want)
	}
}

func TestCachedServiceTicketNeedsNoKDC(t *testing.T) {
	kdc, cache := realm(t), t.TempDir()+"/tickets"
	testnet.Check(t, kdc.Kinit(cache, kdc.UserKeytab, "daemon"))
	c, _ := newServer(t, Acceptor{}).dialAs(t, Credentials{Cache: cache, Config: writeConfig(t, "")}, "nfs@LocalHost.")
	checkFails(t, c, `no KDC is known for the realm "RPC.TEST"`)
	must(kdc.Run("krb5-user", "kvno", "-c", cache, "-S", "nfs", "localhost"))
	checkEcho(t, c, 1)

	// The cache does not name that ticket's realm, but it is not for just any.
	c, _ = newServer(t, Acceptor{}).dialAs(t, Credentials{Cache: cache}, "nfs/localhost@OTHER.TEST")
	checkFails(t, c, "a ticket for krbtgt/OTHER.TEST@RPC.TEST")
	c, _ = newServer(t, Acceptor{}).dialAs(t, Credentials{Cache: cache, Config: writeConfig(t, "")}, testnet.ServicePrincipal)
	checkEcho(t, c, 1)
}

func TestKeytabLogin(t *testing.T) {
	kdc, s := realm(t), newServer(t, Acceptor{})
	for _, enctype := range aesTypes {
		name, keytab := newPrincipal(t, "user", "+requires_preauth -e "+enctype+":normal")
		c, _ := s.dialAs(t, Credentials{Keytab: keytab}, target)
		checkCaller(t, c, name+"@RPC.TEST", rpc.AuthKrb5p)
	}

	name, keytab := newPrincipal(t, "user", "+requires_preauth")
	testnet.Check(t, kdc.Admin("ktadd -norandkey -k "+keytab+" daemon"))
	c, _ := s.dialAs(t, Credentials{Keytab: keytab, Principal: "daemon"}, target)
	checkCaller(t, c, testnet.UserPrincipal, rpc.AuthKrb5p)
	c, _ = s.dialAs(t, Credentials{Keytab: keytab, Principal: "nobody"}, target)
	checkFails(t, c, "no permitted AES key for nobody")
	c, _ = s.dialAs(t, Credentials{Keytab: keytab}, "nfs@unknown")
	checkFails(t, c, "a ticket for nfs/unknown@RPC.TEST", "KDC_ERR_S_PRINCIPAL_UNKNOWN")

	testnet.Check(t, kdc.Admin("cpw -randkey "+name))
	c, _ = s.dialAs(t, Credentials{Keytab: keytab}, target)
	checkFails(t, c, "logging in as "+name, "KDC_ERR_PREAUTH_FAILED")
	testnet.Check(t, kdc.Admin("ktadd -k "+keytab+" "+name))
	checkEcho(t, c, 1)
}

func TestServerChangesItsKey(t *testing.T) {
	name, keytab := newPrincipal(t, "other/host", "")
	c, auth := newServer(t, Acceptor{Keytab: keytab}).dialAs(t, Credentials{}, name)
	checkEcho(t, c, 1)
	testnet.Check(t, os.Remove(keytab))
	testnet.Check(t, realm(t).Admin("ktadd -k "+keytab+" "+name))
	retireAll(auth)
	checkEcho(t, c, 2)
}

func TestFindingAKDC(t *testing.T) {
	kdc, s := realm(t), newServer(t, Acceptor{})
	closed := must(net.Listen("tcp", "127.0.0.1:0"))
	closed.Close()
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	with := func(kdcs ...string) *rpc.Client {
		text := "[realms]\nRPC.TEST = {\nkdc = " + strings.Join(kdcs, "\nkdc = ") + "\n}"
		c, _ := s.dialAs(t, Credentials{Keytab: kdc.UserKeytab, Config: writeConfig(t, text)}, target)
		return c
	}
	checkEcho(t, with("udp/"+kdc.Addr), 1)
	checkEcho(t, with(closed.Addr().String(), "127.0.0.1"), 1)
	checkFails(t, with(closed.Addr().String()), `no KDC of the realm "RPC.TEST" answers`)
	checkFails(t, with("https://proxy.test/kdc"), "no KDC on TCP or UDP")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := echo.Call(ctx, with(silent.Addr().String()), nil)
	checkError(t, err, context.DeadlineExceeded)
}

// The user's realm trusts a second one, which trusts the server's.
func TestAcrossRealms(t *testing.T) {
	t.Parallel()
	realm(t)
	var kdcs []*testnet.KDC
	realms, n := "[realms]\n", unique.Add(1)
	for _, prefix := range []string{"USERS.", "", "SERVERS."} {
		kdc, err := testnet.StartRealm(fmt.Sprint(prefix, "R", n, ".TEST"), 7000+int(unique.Add(1)))
		testnet.Check(t, err)
		defer kdc.Kill()
		kdcs, realms = append(kdcs, kdc), realms+kdc.Realm+" = {\nkdc = "+kdc.Addr+"\n}\n"
	}
	for i := range 2 {
		for _, kdc := range kdcs[i : i+2] {
			testnet.Check(t, kdc.Admin("addprinc -pw shared krbtgt/"+kdcs[i+1].Realm+"@"+kdcs[i].Realm))
		}
	}
	users, servers := kdcs[0], kdcs[2]
	// The second realm's KDC refers clients to the third for this host.
	text := string(must(os.ReadFile(kdcs[1].Config))) + "[domain_realm]\n.far.test = " + servers.Realm + "\n"
	testnet.Check(t, cmp.Or(os.WriteFile(kdcs[1].Config, []byte(text), 0o600), kdcs[1].Restart(), servers.Add("nfs/a.far.test", servers.ServiceKeytab, "")))
	s := newServer(t, Acceptor{Keytab: servers.ServiceKeytab})
	c, _ := s.dialAs(t, Credentials{Cache: kdcs[1].Cache, Config: writeConfig(t, realms)}, "nfs@a.far.test")
	checkCaller(t, c, "daemon@"+kdcs[1].Realm, rpc.AuthKrb5p)
	for target, config := range map[string]string{
		"nfs@a.far.test":                 realms + "[domain_realm]\n.test = " + kdcs[1].Realm,
		"nfs/localhost@" + servers.Realm: realms,
		"nfs@localhost":                  realms + "[domain_realm]\nlocalhost = " + servers.Realm,
	} {
		c, _ := s.dialAs(t, Credentials{Cache: users.Cache, Config: writeConfig(t, config)}, target)
		checkCaller(t, c, "daemon@"+users.Realm, rpc.AuthKrb5p)
	}
}

func TestWeakKeysAreRefused(t *testing.T) {
	_, keytab := newPrincipal(t, "user", "-e arcfour-hmac:normal")
	c, _ := newServer(t, Acceptor{}).dialAs(t, Credentials{Keytab: keytab}, target)
	checkFails(t, c, "no permitted AES key")

	name, keytab := newPrincipal(t, "other/host", "-e arcfour-hmac:normal,aes256-cts:normal")
	c, _ = newServer(t, Acceptor{Keytab: keytab}).dialAs(t, Credentials{}, name)
	checkFails(t, c, "refused the ticket")
}
