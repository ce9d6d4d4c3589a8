package rpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"net"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
)

func TestSysCredBytes(t *testing.T) {
	cred := SysCred{Stamp: 1, Machine: "hosts", UID: 2, GID: 3, Groups: []uint32{4, 5}}
	auth := must(cred.Auth()).(OpaqueAuth)
	if want := words(1, 5, 0x686f7374, 0x73000000, 2, 3, 2, 4, 5); auth.Flavor != 1 || !bytes.Equal(auth.Body, want) {
		t.Errorf("got %x, want %x", auth.Body, want)
	}
	if got, ok := auth.Sys(); !ok || !reflect.DeepEqual(got, cred) {
		t.Errorf("decoded %+v", got)
	}
	for n := range auth.Body {
		if _, ok := (OpaqueAuth{AuthSys, auth.Body[:n]}).Sys(); ok {
			t.Errorf("the first %d bytes pass for a credential", n)
		}
	}
}

func TestSysCredLimits(t *testing.T) {
	for _, cred := range []SysCred{{Machine: strings.Repeat("x", 256)}, {Groups: make([]uint32, 17)}} {
		if _, err := cred.Auth(); err == nil {
			t.Errorf("accepted %+v", cred)
		}
	}
	cut := processCred(strings.Repeat("x", 300), -1, -1, make([]int, 40))
	if _, err := cut.Auth(); err != nil || len(cut.Groups) != 16 || len(cut.Machine) != 255 || cut.UID != nobody {
		t.Errorf("got %+v, %v", cut, err)
	}
	must(ProcessCred().Auth())
}

func TestPerCallCredentials(t *testing.T) {
	s := new(Server)
	custom.Handle(s, func(ctx context.Context, _ *number) (*number, error) {
		cred, ok := RequestFrom(ctx).Cred.Sys()
		if !ok {
			return nil, AuthTooWeak
		}
		return new(number(cred.UID)), nil
	})
	c := dial(t, Dialer{Auth: must(SysCred{UID: 7}.Auth())}, "tcp", serve(t, s, "tcp"))
	parallel(16, func(i int) {
		caller, want := Caller(c), number(7)
		if i%2 == 1 {
			caller, want = WithAuth(c, must(SysCred{UID: uint32(i)}.Auth())), number(i)
		}
		if got, err := Value(custom.Call(t.Context(), caller, nil)); got != want || err != nil {
			t.Errorf("the server saw user %d, %v; want %d", got, err, want)
		}
	})
	_, err := custom.Call(t.Context(), WithAuth(c, OpaqueAuth{}), nil)
	checkError(t, err, AuthTooWeak)
	_, err = custom.Call(t.Context(), WithAuth(c, OpaqueAuth{AuthSys, make([]byte, 401)}), nil)
	checkError(t, err, header.ErrAuthSize)
}

// The toy flavor has the shape of RPCSEC_GSS: a control call makes a session, and
// each transmission has a sequence number, a signed header and a wrapped body.
const toyFlavor Flavor = 9999

type toyAuth struct {
	mu           sync.Mutex
	session, seq uint32
}

type toySeal struct{ seq uint32 }

func (a *toyAuth) Credential(ctx context.Context, ch Channel) (OpaqueAuth, Seal, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == 0 {
		if err := ch.Control(ctx, OpaqueAuth{Flavor: toyFlavor}, nil, (*number)(&a.session)); err != nil {
			return OpaqueAuth{}, nil, err
		}
	}
	a.seq++
	return OpaqueAuth{toyFlavor, words(a.session, a.seq)}, toySeal{a.seq}, nil
}

func (a *toyAuth) Refresh(_ context.Context, _ Seal, why AuthStat) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.session = 0
	return why == GSSCtxProblem
}

func (toySeal) Done() {}

func (toySeal) Sign(header []byte) (OpaqueAuth, error) {
	return OpaqueAuth{toyFlavor, words(crc32.ChecksumIEEE(header))}, nil
}

func (s toySeal) Wrap(dst, body []byte) ([]byte, error) {
	return append(append(dst, words(s.seq)...), body...), nil
}

func (s toySeal) Verify(verf OpaqueAuth) error { _, err := s.Unwrap(verf.Body); return err }

func (s toySeal) Unwrap(body []byte) ([]byte, error) {
	if rest, ok := bytes.CutPrefix(body, words(s.seq)); ok {
		return rest, nil
	}
	return nil, errors.New("wrong sequence number")
}

func toyServer(session *atomic.Uint32, seen func(*Request)) *Server {
	check := func(req *Request, header []byte, verf OpaqueAuth, body []byte) (Grant, error) {
		if len(req.Cred.Body) == 0 {
			return Grant{Result: words(session.Load())}, nil
		}
		seen(req)
		seal := toySeal{binary.BigEndian.Uint32(req.Cred.Body[4:])}
		if !bytes.Equal(verf.Body, must(seal.Sign(header)).Body) {
			return Grant{}, AuthBadVerf
		}
		if binary.BigEndian.Uint32(req.Cred.Body) != session.Load() {
			return Grant{}, GSSCtxProblem
		}
		args, err := seal.Unwrap(body)
		return Grant{Principal: "toy", Args: args, Verifier: OpaqueAuth{toyFlavor, words(seal.seq)}, Wrap: seal.Wrap}, err
	}
	session.Store(1)
	return &Server{Authenticators: map[Flavor]Authenticator{toyFlavor: check}}
}

func TestSealedCallsAndRefresh(t *testing.T) {
	var session atomic.Uint32
	xids := make(chan uint32, 100)
	s := toyServer(&session, func(r *Request) { xids <- r.XID })
	c := dial(t, Dialer{Auth: new(toyAuth)}, "tcp", serve(t, s, "tcp"))
	checkDouble(t, c, 1)
	<-xids
	session.Add(1)
	checkDouble(t, c, 2)
	if denied, retried := <-xids, <-xids; denied == retried {
		t.Error("the retry with new credentials kept its XID")
	}
	args := pattern(100_001, 0)
	if got, err := Value(echo.Call(t.Context(), c, args)); err != nil || !bytes.Equal(got.Data, args.Data) {
		t.Errorf("wrong echo, %v", err)
	}
	_, err := custom.Call(t.Context(), c, nil)
	checkError(t, err, ErrProcUnavail)
}

func TestReplyToEarlierTransmission(t *testing.T) {
	var session, transmissions, runs atomic.Uint32
	s := toyServer(&session, func(*Request) { transmissions.Add(1) })
	custom.Handle(s, func(ctx context.Context, n *number) (*number, error) {
		runs.Add(1)
		eventually(t, "the call is resent", func() bool { return transmissions.Load() >= 3 })
		return new(number(len(RequestFrom(ctx).Principal))), nil
	})
	c := dial(t, Dialer{Auth: new(toyAuth), Retransmit: 2 * time.Millisecond}, "udp", serve(t, s, "udp"))
	if got, err := Value(custom.Call(testContext(t), c, nil)); got != 3 || err != nil || runs.Load() != 1 {
		t.Errorf("got %d, %v after %d runs", got, err, runs.Load())
	}
}

func TestRefreshDoesNotRepeatACallThatMayHaveRun(t *testing.T) {
	var session atomic.Uint32
	s := toyServer(&session, func(*Request) {})
	var runs atomic.Int32
	custom.Handle(s, func(context.Context, *number) (*number, error) {
		runs.Add(1)
		session.Add(1) // the retransmission is denied
		return nil, ErrNoReply
	})
	c := dial(t, Dialer{Auth: new(toyAuth), Retransmit: 2 * time.Millisecond}, "udp", serve(t, s, "udp"))
	_, err := custom.Call(testContext(t), c, nil)
	checkError(t, err, GSSCtxProblem, ErrOutcomeUnknown)
	checkDouble(t, c, 1)
	if runs.Load() != 1 {
		t.Errorf("%d runs", runs.Load())
	}
}

func TestCachedReplyIsSealedAgain(t *testing.T) {
	var session atomic.Uint32
	s := toyServer(&session, func(*Request) {})
	runs := countRuns(s)
	p := dialRaw(t, "udp", serve(t, s, "udp"))
	for seq := range uint32(3) {
		head := words(5, 0, 2, testProg, 1, custom.Num, uint32(toyFlavor), 8, 1, seq)
		p.send(append(head, words(uint32(toyFlavor), 4, crc32.ChecksumIEEE(head), seq, 0)...))
		p.expect(words(5, 1, 0, uint32(toyFlavor), 4, seq, 0, seq, 1))
	}
	if runs.Load() != 1 {
		t.Errorf("%d runs", runs.Load())
	}
}

func TestForgedReply(t *testing.T) {
	pc := fakeUDPServer(t, func(call header.Call, reply func([]byte), _ net.Addr) { reply(rawReply(call.XID, 1, 42)) })
	c := dial(t, Dialer{Auth: &toyAuth{session: 1}}, "udp", pc.LocalAddr().String())
	_, err := double.Call(testContext(t), c, nil)
	checkError(t, err, ErrBadReply, ErrOutcomeUnknown)
}
