package krb5

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A mint stands in for a KDC, to make the tickets that a real one would not.
type mint struct {
	*Server
	keytab []byte
	key    types.EncryptionKey
}

var service = Name{[]string{"nfs", "host"}, "R"}

func newMint(t testing.TB) *mint {
	table, path := keytab.New(), t.TempDir()+"/keytab"
	if err := table.AddEntry("nfs/host", "R", "password", time.Now(), 1, enctypes[0].id); err != nil {
		t.Fatal(err)
	}
	m := &mint{keytab: must(table.Marshal()), key: table.Entries[0].Key}
	if err := os.WriteFile(path, m.keytab, 0o600); err != nil {
		t.Fatal(err)
	}
	m.Server = must(NewServer(os.DevNull, path, Name{}))
	return m
}

func (m *mint) ticket(change func(*messages.EncTicketPart)) *Ticket {
	t := &Ticket{client: Name{[]string{"alice"}, "R"}, server: service, key: testKey(enctypes[0])}
	now := time.Now().UTC()
	part := messages.EncTicketPart{
		Flags: types.NewKrbFlags(), Key: t.key, CRealm: "R", CName: t.client.wire(), AuthTime: now, EndTime: now.Add(time.Hour),
	}
	change(&part)
	plain := asn1tools.AddASNAppTag(must(asn1.Marshal(part)), asnAppTag.EncTicketPart)
	sealed := messages.Ticket{TktVNO: 5, Realm: "R", SName: service.wire(), EncPart: must(crypto.GetEncryptedData(plain, m.key, keyusage.KDC_REP_TICKET, 1))}
	t.encoded = must(sealed.Marshal())
	return t
}

func unchanged(*messages.EncTicketPart) {}

func TestBadTickets(t *testing.T) {
	m := newMint(t)
	for name, c := range map[string]struct {
		change func(*messages.EncTicketPart)
		want   string
	}{
		"another name":  {func(p *messages.EncTicketPart) { p.CName.NameString = []string{"bob"} }, "BADMATCH"},
		"another realm": {func(p *messages.EncTicketPart) { p.CRealm = "EVIL" }, "BADMATCH"},
		"expired":       {func(p *messages.EncTicketPart) { p.EndTime = p.AuthTime.Add(-6 * time.Minute) }, "TKT_EXPIRED"},
		"postdated":     {func(p *messages.EncTicketPart) { p.StartTime = p.EndTime }, "TKT_NYV"},
		"invalid":       {func(p *messages.EncTicketPart) { types.SetFlag(&p.Flags, flags.Invalid) }, "TKT_NYV"},
		"unchecked way": {func(p *messages.EncTicketPart) { p.Transited.Contents = []byte("EVIL") }, "PATH_NOT_ACCEPTED"},
		"RC4":           {func(p *messages.EncTicketPart) { p.Key.KeyType = 23 }, "ETYPE_NOSUPP"},
		"another key":   {func(p *messages.EncTicketPart) { p.Key = randomKeyLike(p.Key) }, "BAD_INTEGRITY"},
	} {
		if _, err := m.Accept(must(m.ticket(c.change).Offer()).Token, time.Now()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
	ticket := m.ticket(func(p *messages.EncTicketPart) { p.CName = anonymous.wire() })
	ticket.client.parts = anonymous.parts
	if _, err := m.Accept(must(ticket.Offer()).Token, time.Now()); err == nil || !strings.Contains(err.Error(), "POLICY") {
		t.Errorf("an anonymous ticket gave %v", err)
	}
}

func TestAuthenticatorOfAnotherProtocol(t *testing.T) {
	m := newMint(t)
	ticket := m.ticket(unchanged)
	request := must(ticket.request(must(ticket.authenticator(types.Checksum{})), keyusage.AP_REQ_AUTHENTICATOR))
	if _, err := m.Accept(must(frame(requestToken, request)), time.Now()); err == nil || !strings.Contains(err.Error(), "INAPP_CKSUM") {
		t.Errorf("got %v", err)
	}
}

// The server's own subkey makes a replayed token worthless.
func TestEachAcceptanceHasItsOwnKey(t *testing.T) {
	m := newMint(t)
	offer := must(m.ticket(unchanged).Offer())
	first, second := must(m.Accept(offer.Token, time.Now())), must(m.Accept(offer.Token, time.Now()))
	mic := must(offer.Finish(first.Token)).AppendMIC(nil, nil)
	if first.Context.VerifyMIC(mic, nil) != nil || second.Context.VerifyMIC(mic, nil) == nil || first.ID != second.ID || first.Client != "alice@R" {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func TestDamagedKeytabIsNotQuoted(t *testing.T) {
	m := newMint(t)
	if _, err := parseKeytab(m.keytab[:len(m.keytab)-1]); err == nil || strings.Contains(err.Error(), string(m.key.KeyValue[:8])) {
		t.Errorf("got %q", err)
	}
}

func FuzzHandshake(f *testing.F) {
	m := newMint(f)
	offer := must(m.ticket(unchanged).Offer())
	f.Add(offer.Token)
	f.Add(must(m.Accept(offer.Token, time.Now())).Token)
	f.Add(must(frame(errorToken, must(new(messages.NewKRBError(service.wire(), "R", 41, "")).Marshal()))))
	f.Fuzz(func(t *testing.T, token []byte) {
		if a, err := m.Accept(token, time.Now()); err == nil && a.Client != "alice@R" {
			t.Errorf("accepted %s", a.Client)
		}
		if c, err := offer.Finish(token); (c == nil) == (err == nil) {
			t.Errorf("got %v, %v", c, err)
		}
	})
}

func FuzzKDCReply(f *testing.F) {
	m := newMint(f)
	req := newRequest(12, service, time.Now(), nil)
	part := messages.EncKDCRepPart{Key: m.key, Flags: types.NewKrbFlags(), Nonce: req.ReqBody.Nonce, SRealm: "R", SName: service.wire()}
	seed := messages.TGSRep{KDCRepFields: messages.KDCRepFields{
		MsgType: 13, CRealm: "R", CName: service.wire(), EncPart: must(crypto.GetEncryptedData(must(part.Marshal()), m.key, 8, 0)),
	}}
	f.Add(must(seed.Marshal()))
	f.Add(must(asn1.Marshal(types.PADataSequence{{PADataType: 19, PADataValue: must(asn1.Marshal(types.ETypeInfo2{{EType: 18}}))}})))
	keys := must(parseKeytab(m.keytab))
	f.Fuzz(func(t *testing.T, message []byte) {
		hintedKey(keys, message)
		var reply messages.TGSRep
		if err := decode(&reply, message); err != nil && !errors.Is(err, errMalformed) {
			t.Error(err)
		}
		if ticket, err := issued(&req, &reply.KDCRepFields, service, m.key, 8); err == nil && !ticket.server.equal(service) {
			t.Errorf("got a ticket for %v", ticket.server)
		}
	})
}

func FuzzKeytab(f *testing.F) {
	f.Add(newMint(f).keytab)
	f.Fuzz(func(t *testing.T, data []byte) {
		keys, _ := parseKeytab(data)
		if slices.ContainsFunc(keys, func(k longKey) bool { return len(k.key.KeyValue) < 16 || k.owner.isZero() }) {
			t.Errorf("got %v", keys)
		}
	})
}
