package gss

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/gss/internal/krb5"
	"github.com/oncrpc/oncrpc/xdr"
)

func TestWeakCallsAreRefused(t *testing.T) {
	s := newServer(t, Acceptor{Minimum: rpc.AuthKrb5i})
	ping.Handle(&s.Server, func(context.Context, *rpc.Void) (*rpc.Void, error) { return nil, rpc.ErrSystem })
	sys := must(rpc.ProcessCred().Auth())
	for _, auth := range []rpc.Auth{rpc.OpaqueAuth{}, sys, userAuth(rpc.AuthKrb5)} {
		c := s.dial(t, "tcp", auth)
		checkFails(t, c, rpc.AuthTooWeak)
		if _, err := ping.Call(t.Context(), c, nil); err != nil {
			t.Errorf("a ping failed, or ran the handler: %v", err)
		}
	}
	checkCaller(t, s.dial(t, "tcp", userAuth(rpc.AuthKrb5i)), testnet.UserPrincipal, rpc.AuthKrb5i)
	checkCaller(t, s.dial(t, "tcp", userAuth(rpc.AuthKrb5p)), testnet.UserPrincipal, rpc.AuthKrb5p)
	checkCaller(t, newServer(t, Acceptor{Optional: true}).dial(t, "tcp", sys), "", rpc.AuthSys)
}

func TestProtectChecksItsOptions(t *testing.T) {
	kdc := realm(t)
	for want, a := range map[string]Acceptor{
		"flavor 1 is not":                     {Minimum: rpc.AuthSys},
		"no such file":                        {Keytab: "/missing"},
		"not a keytab":                        {Keytab: kdc.Config},
		"no permitted AES key for host/other": {Principal: "host@other"},
		"Kerberos configuration":              {Config: "/missing"},
	} {
		checkError(t, a.Protect(new(rpc.Server)), want)
	}
}

func TestTicketForAnotherName(t *testing.T) {
	other, keytab := newPrincipal(t, "other/host", "")
	testnet.Check(t, realm(t).Admin("ktadd -norandkey -k "+keytab+" nfs/localhost"))
	auth := must(new(Credentials).Auth(other, rpc.AuthKrb5))
	checkEcho(t, newServer(t, Acceptor{Keytab: keytab}).dial(t, "tcp", auth), 1)
	checkFails(t, newServer(t, Acceptor{Keytab: keytab, Principal: target}).dial(t, "tcp", auth), "KRB_AP_ERR_NOT_US")
}

func TestLostKeytabIsReported(t *testing.T) {
	keytab := t.TempDir() + "/keytab"
	testnet.Check(t, os.WriteFile(keytab, must(os.ReadFile(realm(t).ServiceKeytab)), 0o600))
	log := must(os.Create(t.TempDir() + "/log"))
	defer log.Close()
	s := newServer(t, Acceptor{Keytab: keytab}, func(s *server) { s.Logger = slog.New(slog.NewTextHandler(log, nil)) })
	testnet.Check(t, os.Remove(keytab))
	for range 2 {
		checkFails(t, s.dial(t, "tcp", userAuth(rpc.AuthKrb5)), "KRB_AP_ERR_NOKEY")
	}
	if text := string(must(os.ReadFile(log.Name()))); strings.Count(text, keytab) != 1 {
		t.Errorf("the log has %q", text)
	}
}

func TestContextTableIsBounded(t *testing.T) {
	s := newServer(t, Acceptor{MaxContexts: 3})
	var clients []*rpc.Client
	for range 6 {
		clients = append(clients, s.dial(t, "tcp", userAuth(rpc.AuthKrb5p)))
	}
	for _, c := range slices.Repeat(clients, 2) {
		if checkEcho(t, c, 10); s.contexts() > 3 {
			t.Fatalf("%d contexts", s.contexts())
		}
	}
	if s.runs.Load() != 12 {
		t.Errorf("%d runs", s.runs.Load())
	}
}

func TestServerClock(t *testing.T) {
	s := newServer(t, Acceptor{})
	c := s.dial(t, "tcp", userAuth(rpc.AuthKrb5))
	s.ahead.Store(int64(4 * time.Minute))
	checkEcho(t, c, 1)
	for _, ahead := range []time.Duration{6 * time.Minute, -6 * time.Minute} {
		s.ahead.Store(int64(ahead))
		checkFails(t, s.dial(t, "tcp", userAuth(rpc.AuthKrb5)), "KRB_AP_ERR_SKEW")
	}
	s.ahead.Store(int64(25 * time.Hour)) // the context has expired
	if checkFails(t, c, "refused the ticket"); s.runs.Load() != 1 {
		t.Errorf("%d runs", s.runs.Load())
	}
}

// A wire talks to a server in bare datagrams, within the context of a real client.
type wire struct {
	t *testing.T
	net.Conn
	session *session
	seq     uint32
}

func newWire(t *testing.T, s *server, auth rpc.Auth) *wire {
	checkEcho(t, s.dial(t, "tcp", auth), 1)
	s.runs.Store(0)
	w := &wire{t, must(net.Dial("udp", s.addrs["udp"])), sessionsOf(auth)[0], 2 * windowSize}
	t.Cleanup(func() {
		w.Close()
		s.Close() // it would drop the client's DESTROY, which is now behind the window
	})
	return w
}

func callHeader(xid, num uint32, cred rpc.OpaqueAuth) []byte {
	b := header.AppendCall(nil, header.Auth{Flavor: uint32(cred.Flavor), Body: cred.Body})
	header.PatchCall(b, xid, echo.Prog, echo.Vers, num)
	return b
}

// call encodes a call, whose body has a sequence number of its own.
func (w *wire) call(xid, num, seq, bodySeq uint32, args []byte) []byte {
	seal := w.session.transmission(procData, seq)
	b := callHeader(xid, num, seal.cred)
	b = header.Auth{Flavor: uint32(rpc.AuthGSS), Body: seal.sign(b).Body}.Append(b)
	return must(w.session.transmission(procData, bodySeq).Wrap(b, args))
}

func (w *wire) next(xid, num uint32, args []byte) []byte {
	w.seq++
	return w.call(xid, num, w.seq, w.seq, args)
}

// send returns the reply to a message, or nil for silence.
func (w *wire) send(message []byte) (reply *header.Reply) {
	w.t.Helper()
	const fence = 0xfe0ce // a ping behind it, which the server answers after any refusal
	must(w.Write(message))
	must(w.Write(header.Auth{}.Append(callHeader(fence, 0, rpc.OpaqueAuth{}))))
	for reply = w.receive(); reply.XID != fence; {
		if w.receive().XID == fence {
			return reply
		}
	}
	return nil
}

func (w *wire) receive() *header.Reply {
	b, reply := make([]byte, 4096), new(header.Reply)
	testnet.Check(w.t, w.SetReadDeadline(time.Now().Add(20*time.Second)))
	testnet.Check(w.t, reply.Parse(b[:must(w.Read(b))]))
	return reply
}

// run returns the reply to a message that must get one.
func (w *wire) run(message []byte) *header.Reply {
	must(w.Write(message))
	return w.receive()
}

var someArgs = must(xdr.Marshal(new([]byte("a secret argument"))))

func TestReplayedCallsAreDropped(t *testing.T) {
	eachFlavor(t, "udp", func(t *testing.T, _ string, flavor rpc.Flavor) {
		s := newServer(t, Acceptor{}, func(s *server) { s.ReplyCache = -1 })
		w := newWire(t, s, userAuth(flavor))
		const high = 100_000
		for _, seq := range []uint32{high, high - windowSize + 1, high - 1, high + 1} {
			message := w.call(seq, echo.Num, seq, seq, someArgs)
			if bytes.Contains(message, []byte("secret")) != (flavor != rpc.AuthKrb5p) {
				t.Errorf("on the wire: %q", message)
			}
			if !w.run(message).OK() || w.send(message) != nil {
				t.Errorf("number %d did not run exactly once", seq)
			}
		}
		if w.send(w.call(1, echo.Num, high-windowSize, high-windowSize, someArgs)) != nil {
			t.Error("a call from behind the window was answered")
		}
		if r := w.run(w.call(2, echo.Num, maxSeq, maxSeq, someArgs)); r.AuthStat != uint32(rpc.GSSCtxProblem) {
			t.Errorf("MAXSEQ gave %s", r.Status())
		}
		if s.runs.Load() != 4 {
			t.Errorf("%d runs", s.runs.Load())
		}
	})
}

func TestAlteredCallsAreRefused(t *testing.T) {
	eachFlavor(t, "udp", func(t *testing.T, _ string, flavor rpc.Flavor) {
		s := newServer(t, Acceptor{})
		w := newWire(t, s, userAuth(flavor))
		size := len(w.next(0, echo.Num, someArgs))
		if flavor == rpc.AuthKrb5 {
			size -= len(someArgs)
		}
		for i := range size {
			message := w.next(uint32(i), echo.Num, someArgs)
			message[i] ^= 1
			if r := w.send(message); r != nil && r.OK() {
				t.Errorf("byte %d could be changed", i)
			}
			w.send(w.next(uint32(i), echo.Num, someArgs)[:i])
		}
		if flavor != rpc.AuthKrb5 {
			if r := w.run(w.call(1, echo.Num, w.seq+1, w.seq, someArgs)); r.Stat != 4 || r.Verf.Flavor != uint32(rpc.AuthGSS) {
				t.Errorf("the body of another call gave %s", r.Status())
			}
		}
		if !w.run(w.call(2, echo.Num, w.seq+2, w.seq+2, someArgs)).OK() || s.runs.Load() != 1 {
			t.Errorf("%d runs, want only the last", s.runs.Load())
		}
	})
}

func TestAlteredRepliesAreRefused(t *testing.T) {
	eachFlavor(t, "udp", func(t *testing.T, _ string, flavor rpc.Flavor) {
		var alter atomic.Pointer[func([]byte) []byte]
		alter.Store(new(func(reply []byte) []byte { return reply }))
		r := newRelay(t, newServer(t, Acceptor{}), nil, func(reply []byte) []byte { return (*alter.Load())(reply) })
		c := dial(t, "udp", r.addr, userAuth(flavor))
		checkEcho(t, c, 40)
		recorded := make(chan []byte, 100)
		alter.Store(new(func(reply []byte) []byte {
			recorded <- slices.Clone(reply)
			return reply
		}))
		checkEcho(t, c, 40)
		first := <-recorded
		size := len(first)
		if flavor == rpc.AuthKrb5 {
			size -= 44
		}
		for i := 12; i < size; i++ { // from the verifier on
			alter.Store(new(func(reply []byte) []byte {
				reply[i] ^= 1
				return reply
			}))
			if _, err := echo.Call(testContext(t), c, new(pattern(40))); err == nil {
				t.Errorf("byte %d could be changed", i)
			}
		}
		alter.Store(new(func(reply []byte) []byte { return append(reply[:4], first[4:]...) }))
		checkFails(t, c, rpc.ErrBadReply, rpc.ErrOutcomeUnknown)
	})
}

func TestServerMustProveItsName(t *testing.T) {
	s := newServer(t, Acceptor{})
	credentials := userAuth(rpc.AuthKrb5)
	ticket := must(credentials.(*auth).tickets.Ticket(t.Context(), nil))
	earlier := must(s.gate.kerberos.Accept(must(ticket.Offer()).Token, time.Now())).Token
	for name, alter := range map[string]func(*header.Reply, *initResult){
		"no token":         func(_ *header.Reply, res *initResult) { res.Token = nil },
		"altered token":    func(_ *header.Reply, res *initResult) { res.Token[len(res.Token)-1] ^= 1 },
		"an earlier token": func(_ *header.Reply, res *initResult) { res.Token = earlier },
		"larger window":    func(_ *header.Reply, res *initResult) { res.Window++ },
		"no verifier":      func(r *header.Reply, _ *initResult) { r.Verf = header.Auth{} },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRelay(t, s, nil, func(message []byte) []byte {
				var reply header.Reply
				var res initResult
				if reply.Parse(message) != nil || xdr.Unmarshal(reply.Body, &res) != nil {
					return message
				}
				alter(&reply, &res)
				return must(xdr.Append(reply.Append(nil), &res))
			})
			checkFails(t, dial(t, "udp", r.addr, credentials), rpc.ErrBadReply, "has not proved that it is nfs/localhost")
		})
	}
	if s.runs.Load() != 0 {
		t.Error("a call was sent")
	}
}

func TestReplayedToken(t *testing.T) {
	s := newServer(t, Acceptor{})
	w := newWire(t, s, userAuth(rpc.AuthKrb5))
	offer := must(must(w.session.auth.tickets.Ticket(t.Context(), nil)).Offer())
	cred := rpc.OpaqueAuth{Flavor: rpc.AuthGSS, Body: credential{version: version, proc: procInit}.append(nil)}
	create := func() (res initResult) {
		message := must(xdr.AppendOpaque(header.Auth{}.Append(callHeader(1, 0, cred)), offer.Token, maxToken))
		testnet.Check(t, xdr.Unmarshal(w.run(message).Body, &res))
		return res
	}
	first, resent := create(), create()
	if !bytes.Equal(first.Handle, resent.Handle) || s.contexts() != 2 {
		t.Errorf("a retransmission made another context")
	}
	w.session = &session{auth: w.session.auth, keys: must(offer.Finish(resent.Token)), handle: resent.Handle}
	if !w.run(w.next(2, echo.Num, someArgs)).OK() {
		t.Error("the context does not work")
	}
	replayed := create()
	checkError(t, replayed.failure(), krb5.ErrReplay)
}

func TestCachedReplyStaysWithItsCaller(t *testing.T) {
	s := newServer(t, Acceptor{})
	name, keytab := newPrincipal(t, "user", "")
	w := newWire(t, s, userAuth(rpc.AuthKrb5p))
	for _, caller := range []struct {
		*session
		want string
	}{
		{w.session, testnet.UserPrincipal + " 390005"},
		{newWire(t, s, must((&Credentials{Keytab: keytab}).Auth(target, rpc.AuthKrb5p))).session, name + "@RPC.TEST 390005"},
		{newWire(t, s, userAuth(rpc.AuthKrb5)).session, testnet.UserPrincipal + " 390003"},
	} {
		w.session = caller.session
		reply := w.run(w.next(77, whoami.Num, nil)) // the same socket, XID and arguments
		var got string
		if err := xdr.Unmarshal(must(w.session.transmission(procData, w.seq).Unwrap(reply.Body)), &got); err != nil || got != caller.want {
			t.Errorf("got %q, %v; want %q", got, err, caller.want)
		}
	}
}
