package krb5

import (
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// fakeKDC gives the answers that a real one would not, and returns its address.
func fakeKDC(t *testing.T, answer func(request []byte) []byte) string {
	pc := must(net.ListenPacket("udp", "127.0.0.1:0"))
	t.Cleanup(func() { pc.Close() })
	go func() {
		for b := make([]byte, 4096); ; {
			n, from, err := pc.ReadFrom(b)
			if err != nil {
				return
			}
			_, _ = pc.WriteTo(answer(b[:n]), from) // the client reports silence
		}
	}()
	return "udp/" + pc.LocalAddr().String()
}

func configWith(kdcs ...string) *config {
	return &config{values: map[setting][]string{{"realms", "R", "kdc"}: kdcs}}
}

type replyChange func(*messages.KDCRepFields, *messages.EncKDCRepPart)

// granter returns a KDC for the holder of tgt, and that ticket.
func granter(t *testing.T, change replyChange) (addr string, tgt *Ticket) {
	tgt = newMint(t).ticket(unchanged)
	tgt.server, tgt.end = grantor("R", "R"), time.Now().Add(time.Hour)
	return fakeKDC(t, func(request []byte) []byte {
		var req messages.TGSReq
		reply := messages.TGSRep{KDCRepFields: messages.KDCRepFields{MsgType: msgtype.KRB_TGS_REP, CRealm: "R", CName: tgt.client.wire()}}
		if err := errors.Join(req.Unmarshal(request), reply.Ticket.Unmarshal(tgt.encoded)); err != nil {
			t.Error(err)
		}
		part := messages.EncKDCRepPart{Key: tgt.key, Flags: types.NewKrbFlags(), Nonce: req.ReqBody.Nonce, SRealm: "R", SName: req.ReqBody.SName}
		change(&reply.KDCRepFields, &part)
		reply.EncPart = must(crypto.GetEncryptedData(must(part.Marshal()), tgt.key, keyusage.TGS_REP_ENCPART_SESSION_KEY, 0))
		return must(reply.Marshal())
	}), tgt
}

func TestBadKDCReplies(t *testing.T) {
	type (
		reply = messages.KDCRepFields
		part  = messages.EncKDCRepPart
	)
	for name, c := range map[string]struct {
		change replyChange
		want   string
	}{
		"another nonce":   {func(_ *reply, p *part) { p.Nonce++ }, "to another request"},
		"another realm":   {func(_ *reply, p *part) { p.SRealm = "EVIL" }, "to another request"},
		"another client":  {func(r *reply, _ *part) { r.CName.NameString = []string{"bob"} }, "to another request"},
		"another service": {func(_ *reply, p *part) { p.SName.NameString = []string{"nfs", "evil"} }, "nfs/evil@R in place of"},
		"endless way":     {func(_ *reply, p *part) { p.SName = grantor("R", "R").wire() }, "more than 10 realms"},
		"RC4":             {func(_ *reply, p *part) { p.Key.KeyType = 23 }, "ETYPE_NOSUPP"},
	} {
		addr, tgt := granter(t, c.change)
		if _, err := configWith(addr).ticketFor(t.Context(), tgt, service); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

// A KDC that has lost its database says that it is unavailable.
func TestBrokenKDCsArePassedOver(t *testing.T) {
	working, tgt := granter(t, func(*messages.KDCRepFields, *messages.EncKDCRepPart) {})
	for want, answer := range map[string][]byte{
		"SVC_UNAVAILABLE": must(new(messages.NewKRBError(service.wire(), "R", errorcode.KDC_ERR_SVC_UNAVAILABLE, "")).Marshal()),
		"malformed":       []byte("not Kerberos"),
	} {
		broken := fakeKDC(t, func([]byte) []byte { return answer })
		if _, err := configWith(broken, working).ticketFor(t.Context(), tgt, service); err != nil {
			t.Error(err)
		}
		if _, err := configWith(broken).ticketFor(t.Context(), tgt, service); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
