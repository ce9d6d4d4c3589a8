package gss

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/gsspeer"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/rpc"
)

func TestMain(m *testing.M) {
	if flag.Parse(); flag.Lookup("test.fuzz").Value.String() == "" { // workers could not follow
		_ = testnet.Enter() // realm reports a failure
	}
	os.Exit(m.Run())
}

const target = "nfs@localhost"

var (
	flavors = map[string]rpc.Flavor{"krb5": rpc.AuthKrb5, "krb5i": rpc.AuthKrb5i, "krb5p": rpc.AuthKrb5p}
	echo    = gsspeer.Echo
	whoami  = &rpc.Proc[rpc.Void, string]{Prog: echo.Prog, Vers: echo.Vers, Num: 2}
	custom  = &rpc.Proc[uint32, uint32]{Prog: echo.Prog, Vers: echo.Vers, Num: 3}
	ping    = &rpc.Proc[rpc.Void, rpc.Void]{Prog: echo.Prog, Vers: echo.Vers}

	startKDC = sync.OnceValues(testnet.StartKDC)
	unique   atomic.Int32
)

func realm(t testing.TB) *testnet.KDC {
	t.Helper()
	testnet.Require(t)
	kdc, err := startKDC()
	testnet.Check(t, err)
	return kdc
}

// newPrincipal adds a principal whose name begins with prefix.
func newPrincipal(t *testing.T, prefix, options string) (name, keytab string) {
	t.Helper()
	name, keytab = fmt.Sprint(prefix, unique.Add(1)), t.TempDir()+"/keytab"
	testnet.Check(t, realm(t).Add(name, keytab, options))
	return name, keytab
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func eachFlavor(t *testing.T, networks string, f func(t *testing.T, network string, flavor rpc.Flavor)) {
	for network := range strings.FieldsSeq(networks) {
		for name, flavor := range flavors {
			t.Run(network+"/"+name, func(t *testing.T) { f(t, network, flavor) })
		}
	}
}

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	t.Cleanup(cancel)
	return ctx
}

// A server is one of ours, on TCP and UDP.
type server struct {
	rpc.Server
	gate  *gate
	addrs map[string]string
	ahead atomic.Int64 // how far its clock is, as a time.Duration
	inits atomic.Int32
	runs  atomic.Int32 // of echo
}

func newServer(t testing.TB, a Acceptor, configure ...func(*server)) *server {
	t.Helper()
	realm(t)
	s := new(server)
	s.gate = must(a.gate(&s.Server))
	s.gate.now = func() time.Time { return time.Now().Add(time.Duration(s.ahead.Load())) }
	testnet.Check(t, a.Protect(&s.Server))
	s.Authenticators[rpc.AuthGSS] = func(req *rpc.Request, header []byte, verf rpc.OpaqueAuth, body []byte) (rpc.Grant, error) {
		if cred, _ := parseCredential(req.Cred.Body); cred.proc == procInit {
			s.inits.Add(1)
		}
		return s.gate.check(req, header, verf, body)
	}
	echo.Handle(&s.Server, func(_ context.Context, b *[]byte) (*[]byte, error) {
		s.runs.Add(1)
		return b, nil
	})
	whoami.Handle(&s.Server, func(ctx context.Context, _ *rpc.Void) (*string, error) {
		req := rpc.RequestFrom(ctx)
		return new(fmt.Sprint(req.Principal, " ", uint32(FlavorOf(req)))), nil
	})
	for _, f := range configure {
		f(s)
	}
	l, pc := must(net.Listen("tcp", "127.0.0.1:0")), must(net.ListenPacket("udp", "127.0.0.1:0"))
	s.addrs = map[string]string{"tcp": l.Addr().String(), "udp": pc.LocalAddr().String()}
	go s.Serve(l)        //nolint:errcheck // ends with Close
	go s.ServePacket(pc) //nolint:errcheck // ends with Close
	t.Cleanup(func() { s.Close() })
	return s
}

func (s *server) contexts() int {
	s.gate.contexts.mu.RLock()
	defer s.gate.contexts.mu.RUnlock()
	return len(s.gate.contexts.contexts)
}

// userAuth returns the credentials in the realm's ticket cache.
func userAuth(flavor rpc.Flavor) rpc.Auth { return must(new(Credentials).Auth(target, flavor)) }

func dial(t testing.TB, network, addr string, auth rpc.Auth) *rpc.Client {
	t.Helper()
	c := must((&rpc.Dialer{Auth: auth, Retransmit: 3 * time.Second}).Dial(testContext(t), network, addr))
	t.Cleanup(func() { c.Close() })
	return c
}

func (s *server) dial(t testing.TB, network string, auth rpc.Auth) *rpc.Client {
	return dial(t, network, s.addrs[network], auth)
}

// retireAll makes the next call set up a new context.
func retireAll(a rpc.Auth) {
	for _, s := range sessionsOf(a) {
		s.window.retire()
	}
}

func sessionsOf(credentials rpc.Auth) (list []*session) {
	a := credentials.(*auth)
	a.mu.RLock()
	defer a.mu.RUnlock()
	for _, s := range a.sessions {
		if isClosed(s.ready) && s.err == nil {
			list = append(list, s)
		}
	}
	return list
}

func pattern(size int) []byte {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(i%251 + size)
	}
	return b
}

func checkEcho(t testing.TB, c rpc.Caller, sizes ...int) {
	t.Helper()
	ctx := testContext(t)
	for _, size := range sizes {
		sent := pattern(size)
		if got, err := rpc.Value(echo.Call(ctx, c, &sent)); err != nil || !bytes.Equal(got, sent) {
			t.Errorf("an echo of %d bytes gave %d, %v", size, len(got), err)
			return
		}
	}
}

func checkCaller(t *testing.T, c rpc.Caller, principal string, flavor rpc.Flavor) {
	t.Helper()
	got, err := rpc.Value(whoami.Call(testContext(t), c, nil))
	if want := fmt.Sprint(principal, " ", uint32(flavor)); got != want || err != nil {
		t.Errorf("the server saw %q, %v; want %q", got, err, want)
	}
}

// checkFails makes a call whose error must wrap each error and hold each string in wants.
func checkFails(t *testing.T, c rpc.Caller, wants ...any) {
	t.Helper()
	_, err := echo.Call(testContext(t), c, new(pattern(40)))
	checkError(t, err, wants...)
}

func checkError(t *testing.T, err error, wants ...any) {
	t.Helper()
	for _, want := range wants {
		cause, _ := want.(error)
		if text, ok := want.(string); err == nil || ok && !strings.Contains(err.Error(), text) || !ok && !errors.Is(err, cause) {
			t.Errorf("got the error %v, want %v", err, want)
		}
	}
}

func parallel(n int, f func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(i) })
	}
	wg.Wait()
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Errorf("waited in vain until %s", what)
			return
		}
	}
}
