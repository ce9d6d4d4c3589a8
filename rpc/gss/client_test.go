package gss

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/testcert"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/rpc"
)

func TestBothEnds(t *testing.T) {
	eachFlavor(t, "tcp udp", func(t *testing.T, network string, flavor rpc.Flavor) {
		s := newServer(t, Acceptor{})
		c := s.dial(t, network, userAuth(flavor))
		checkCaller(t, c, testnet.UserPrincipal, flavor)
		checkEcho(t, c, 0, 1, 2, 3, 4, 8, 12, 16, 500, 60_000)
		if network == "tcp" {
			checkEcho(t, c, 1<<20+1, 5<<20)
		}
		parallel(64, func(i int) { checkEcho(t, c, i, 2*i, 3*i) })
		_, err := custom.Call(t.Context(), c, nil)
		checkError(t, err, rpc.ErrProcUnavail)
	})
}

func TestCloseDestroysTheContext(t *testing.T) {
	eachFlavor(t, "tcp", func(t *testing.T, network string, flavor rpc.Flavor) {
		s := newServer(t, Acceptor{})
		c := s.dial(t, network, userAuth(flavor))
		checkEcho(t, c, 1)
		c.Close()
		eventually(t, "the context is gone", func() bool { return s.contexts() == 0 })
	})
}

func TestOneContextForEachClientAndProgram(t *testing.T) {
	a, b := newServer(t, Acceptor{}), newServer(t, Acceptor{})
	auth := userAuth(rpc.AuthKrb5i)
	clients := []*rpc.Client{a.dial(t, "tcp", auth), b.dial(t, "tcp", auth)}
	parallel(40, func(i int) { checkEcho(t, clients[i%2], i) })
	if a.inits.Load() != 1 || b.inits.Load() != 1 {
		t.Errorf("%d and %d contexts were set up", a.inits.Load(), b.inits.Load())
	}
	_, err := (&rpc.Proc[rpc.Void, rpc.Void]{Prog: echo.Prog, Vers: 9}).Call(t.Context(), clients[0], nil)
	if _, ok := errors.AsType[*rpc.VersionError](err); !ok {
		t.Errorf("another version gave %v", err)
	}
	parallel(2, func(i int) { clients[i].Close() })
	if n := len(sessionsOf(auth)); n != 0 {
		t.Errorf("%d sessions outlive their clients", n)
	}
	checkFails(t, clients[0], rpc.ErrClosed)
}

func TestPoolOverTLS(t *testing.T) {
	ca := testcert.NewCA()
	s := newServer(t, Acceptor{}, func(s *server) { s.TLS, s.Logger = ca.ServerConfig(), slog.New(slog.DiscardHandler) })
	d := rpc.Dialer{Auth: userAuth(rpc.AuthKrb5), TLS: ca.ClientConfig()}
	member := func(ctx context.Context) (*rpc.Client, error) { return d.Dial(ctx, "tcp", s.addrs["tcp"]) }
	pool := must(rpc.NewPool(t.Context(), member, member))
	defer pool.Close()
	parallel(16, func(int) { checkCaller(t, pool, testnet.UserPrincipal, rpc.AuthKrb5) })
}

func TestSendAndStreamFail(t *testing.T) {
	s := newServer(t, Acceptor{})
	c := s.dial(t, "tcp", userAuth(rpc.AuthKrb5p))
	for range windowSize + 1 {
		checkError(t, echo.Send(testContext(t), c, nil), "cannot be one-way")
	}
	_, err := echo.Stream(t.Context(), c, nil)
	checkError(t, err, "cannot be streamed")
	if _, err := echo.Start(t.Context(), c, nil).Wait(); err != nil || s.runs.Load() != 1 {
		t.Errorf("%d runs, %v", s.runs.Load(), err)
	}
}

func TestSlowCallDoesNotHoldUpOthers(t *testing.T) {
	started, finish := make(chan bool), make(chan bool)
	s := newServer(t, Acceptor{})
	custom.Handle(&s.Server, func(_ context.Context, n *uint32) (*uint32, error) {
		started <- true
		<-finish
		return n, nil
	})
	c := s.dial(t, "tcp", userAuth(rpc.AuthKrb5i))
	slow := custom.Start(testContext(t), c, new(uint32(7)))
	<-started
	parallel(16, func(int) { checkEcho(t, c, make([]int, windowSize/15)...) })
	if s.contexts() < 2 {
		t.Errorf("%d contexts, want one for the slow call and one for the rest", s.contexts())
	}
	close(finish)
	if n, err := rpc.Value(slow.Wait()); n != 7 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	eventually(t, "the first context is destroyed", func() bool { return s.contexts() == 1 })
}

func TestSequenceNumbersRunOut(t *testing.T) {
	s := newServer(t, Acceptor{})
	auth := userAuth(rpc.AuthKrb5p)
	c := s.dial(t, "tcp", auth)
	checkEcho(t, c, 1)
	w := sessionsOf(auth)[0].window
	w.mu.Lock()
	w.oldest, w.next = maxSeq-windowSize-10, maxSeq-windowSize-10
	w.mu.Unlock()
	parallel(40, func(i int) { checkEcho(t, c, i) })
	if s.inits.Load() != 2 || s.runs.Load() != 41 {
		t.Errorf("%d contexts and %d runs", s.inits.Load(), s.runs.Load())
	}
	eventually(t, "the first context is destroyed", func() bool { return s.contexts() == 1 })
}

func TestResendRunsOnce(t *testing.T) {
	for _, newContext := range []bool{false, true} {
		eachFlavor(t, "udp", func(t *testing.T, _ string, flavor rpc.Flavor) {
			s := newServer(t, Acceptor{})
			auth := userAuth(flavor)
			var replies atomic.Int32
			r := newRelay(t, s, nil, func(reply []byte) []byte {
				switch replies.Add(1) {
				case 1: // to RPCSEC_GSS_INIT
					return nil
				case 3:
					if newContext {
						retireAll(auth)
					}
					return nil
				}
				return reply
			})
			c := must((&rpc.Dialer{Auth: auth, Retransmit: 20 * time.Millisecond}).Dial(t.Context(), "udp", r.addr))
			defer c.Close()
			if checkEcho(t, c, 100); s.runs.Load() != 1 {
				t.Errorf("%d runs", s.runs.Load())
			}
		})
	}
}

// The call runs, its reply is lost, and the server then loses the context.
func TestResendAfterALostContext(t *testing.T) {
	for _, hasTicket := range []bool{true, false} {
		s, cache := newServer(t, Acceptor{}), t.TempDir()+"/tickets"
		testnet.Check(t, os.WriteFile(cache, must(os.ReadFile(realm(t).Cache)), 0o600))
		auth := must((&Credentials{Cache: cache}).Auth(target, rpc.AuthKrb5i))
		var lose sync.Once
		r := newRelay(t, s, nil, func(reply []byte) []byte {
			if s.runs.Load() > 0 {
				lose.Do(func() {
					s.gate.contexts.remove(s.gate.contexts.find(sessionsOf(auth)[0].handle))
					if reply = nil; !hasTicket {
						os.Remove(cache)
					}
				})
			}
			return reply
		})
		c := must((&rpc.Dialer{Auth: auth, Retransmit: 200 * time.Millisecond}).Dial(t.Context(), "udp", r.addr))
		defer c.Close()
		if hasTicket {
			checkEcho(t, rpc.Idempotent(c), 100)
		} else {
			checkFails(t, rpc.Idempotent(c), ErrNoTicket, rpc.ErrOutcomeUnknown)
		}
		if s.runs.Load() != 1 {
			t.Errorf("%d runs", s.runs.Load())
		}
	}
}

func TestCloseEndsTheWaitForAKDC(t *testing.T) {
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	config := writeConfig(t, "[realms]\nRPC.TEST = {\nkdc = tcp/"+silent.Addr().String()+"\n}")
	c, auth := newServer(t, Acceptor{}).dialAs(t, Credentials{Keytab: realm(t).UserKeytab, Config: config}, target)
	call := echo.Start(testContext(t), c, nil)
	defer must(silent.Accept()).Close()
	c.Close()
	_, err := call.Wait()
	if checkError(t, err, rpc.ErrClosed); len(sessionsOf(auth)) > 0 {
		t.Error("a session outlives its client")
	}
}

func TestCloseDuringCalls(t *testing.T) {
	s := newServer(t, Acceptor{})
	for i := range 20 {
		auth := userAuth(rpc.AuthKrb5i)
		c := s.dial(t, "tcp", auth)
		time.AfterFunc(time.Duration(i)*time.Millisecond/2, func() { c.Close() })
		parallel(8, func(i int) {
			for ctx := testContext(t); ctx.Err() == nil; {
				if _, err := echo.Call(ctx, c, nil); err != nil {
					checkError(t, err, rpc.ErrClosed)
					return
				} else if i == 0 {
					retireAll(auth)
				}
			}
		})
		eventually(t, "the sessions are gone", func() bool { return len(sessionsOf(auth)) == 0 })
	}
}

func TestResendAfterRedial(t *testing.T) {
	var runs atomic.Int32
	s := newServer(t, Acceptor{})
	custom.Handle(&s.Server, func(ctx context.Context, n *uint32) (*uint32, error) {
		if runs.Add(1)%2 == 1 {
			rpc.RequestFrom(ctx).Conn().Close()
		}
		return n, nil
	})
	c := s.dial(t, "tcp", userAuth(rpc.AuthKrb5p))
	if n, err := rpc.Value(custom.Call(testContext(t), rpc.Idempotent(c), new(uint32(7)))); n != 7 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	_, err := custom.Call(testContext(t), c, nil)
	checkError(t, err, rpc.ErrOutcomeUnknown)
	if checkEcho(t, c, 1); runs.Load() != 3 || s.inits.Load() != 1 {
		t.Errorf("%d runs in %d contexts", runs.Load(), s.inits.Load())
	}
}

func TestConnectionLostInSetup(t *testing.T) {
	var hangUps atomic.Int32
	s := newServer(t, Acceptor{}, func(s *server) {
		check := s.Authenticators[rpc.AuthGSS]
		s.Authenticators[rpc.AuthGSS] = func(req *rpc.Request, header []byte, verf rpc.OpaqueAuth, body []byte) (rpc.Grant, error) {
			if hangUps.Add(-1) >= 0 {
				req.Conn().Close()
			}
			return check(req, header, verf, body)
		}
	})
	hangUps.Store(100)
	c := s.dial(t, "tcp", userAuth(rpc.AuthKrb5))
	if _, err := echo.Call(testContext(t), c, nil); err == nil || errors.Is(err, rpc.ErrOutcomeUnknown) {
		t.Errorf("a call that was never sent gave %v", err)
	}
	hangUps.Store(2)
	checkEcho(t, rpc.Idempotent(c), 1)
}

func TestServerWithoutKerberos(t *testing.T) {
	s := newServer(t, Acceptor{}, func(s *server) { s.Authenticators = nil })
	checkFails(t, s.dial(t, "tcp", userAuth(rpc.AuthKrb5)), rpc.AuthRejectedCred, "it lacks that key, or Kerberos")
	if s.runs.Load() != 0 {
		t.Error("the call fell back")
	}
}

func TestCloseDoesNotWaitLongForASilentServer(t *testing.T) {
	var silent atomic.Bool
	r := newRelay(t, newServer(t, Acceptor{}), func(call []byte) []byte {
		if silent.Load() {
			return nil
		}
		return call
	}, nil)
	c := dial(t, "udp", r.addr, userAuth(rpc.AuthKrb5))
	checkEcho(t, c, 1)
	silent.Store(true)
	began := time.Now()
	if err := c.Close(); err != nil || time.Since(began) > 10*time.Second {
		t.Errorf("Close took %v: %v", time.Since(began), err)
	}
}

func TestBadArguments(t *testing.T) {
	for want, f := range map[string]func() (rpc.Auth, error){
		"flavor 1 is not": func() (rpc.Auth, error) { return new(Credentials).Auth(target, rpc.AuthSys) },
		"flavor 6 is not": func() (rpc.Auth, error) { return new(Credentials).Auth(target, rpc.AuthGSS) },
		"is incomplete":   func() (rpc.Auth, error) { return new(Credentials).Auth("nfs@", rpc.AuthKrb5) },
		"two realms":      func() (rpc.Auth, error) { return (&Credentials{Principal: "a@b@c"}).Auth(target, rpc.AuthKrb5) },
		"not both":        func() (rpc.Auth, error) { return (&Credentials{Cache: "a", Keytab: "b"}).Auth(target, rpc.AuthKrb5) },
	} {
		_, err := f()
		checkError(t, err, want)
	}
}

// A relay passes the datagrams of one client to a server and back, through
// functions that may change them, or drop them by returning nil.
type relay struct {
	addr   string
	server net.Conn
}

func newRelay(t *testing.T, s *server, calls, replies func([]byte) []byte) *relay {
	pc := must(net.ListenPacket("udp", "127.0.0.1:0"))
	r := &relay{pc.LocalAddr().String(), must(net.Dial("udp", s.addrs["udp"]))}
	t.Cleanup(func() {
		pc.Close()
		r.server.Close()
	})
	var client atomic.Pointer[net.Addr]
	pump := func(read func([]byte) (int, error), filter func([]byte) []byte, write func([]byte) (int, error)) {
		for {
			b := make([]byte, 4096)
			n, err := read(b)
			if b = b[:n]; err != nil {
				return
			} else if filter != nil {
				b = filter(b)
			}
			if b != nil {
				_, _ = write(b) // as good as lost
			}
		}
	}
	go pump(func(b []byte) (int, error) {
		n, from, err := pc.ReadFrom(b)
		if err == nil {
			client.Store(&from)
		}
		return n, err
	}, calls, r.server.Write)
	go pump(r.server.Read, replies, func(b []byte) (int, error) { return pc.WriteTo(b, *client.Load()) })
	return r
}
