package krb5

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

// The framing of the tokens that set up a context: RFC 4121, section 4.1.
const (
	frameTag     = asn1.Tag(0x60)
	requestToken = 0x0100
	replyToken   = 0x0200
	errorToken   = 0x0300

	// The checksum of an authenticator holds channel bindings and these flags.
	checksumSize              = 24
	wantMutual                = 2
	wantPrivacy, wantIntegral = 16, 32
)

// mechanism is the encoded object identifier 1.2.840.113554.1.2.2.
var mechanism = []byte{0x2a, 0x86, 0x48, 0x86, 0xf7, 0x12, 1, 2, 2}

func frame(kind uint16, message []byte) ([]byte, error) {
	var b cryptobyte.Builder
	b.AddASN1(frameTag, func(b *cryptobyte.Builder) {
		b.AddASN1(asn1.OBJECT_IDENTIFIER, func(b *cryptobyte.Builder) { b.AddBytes(mechanism) })
		b.AddUint16(kind)
		b.AddBytes(message)
	})
	return b.Bytes()
}

func unframe(token cryptobyte.String) (kind uint16, message []byte, err error) {
	var body, oid cryptobyte.String
	if !token.ReadASN1(&body, frameTag) || !body.ReadASN1(&oid, asn1.OBJECT_IDENTIFIER) || !bytes.Equal(oid, mechanism) || !body.ReadUint16(&kind) {
		return 0, nil, errToken
	}
	return kind, body, nil
}

// authenticator returns a fresh one for the ticket's client.
func (t *Ticket) authenticator(sum types.Checksum) (types.Authenticator, error) {
	a, err := types.NewAuthenticator(t.client.realm, t.client.wire())
	now := time.Now().Add(t.offset).UTC()
	a.Cksum, a.CTime, a.Cusec = sum, now.Truncate(time.Second), now.Nanosecond()/1000
	return a, err
}

// request returns the AP-REQ that presents the ticket.
func (t *Ticket) request(a types.Authenticator, usage uint32, options ...int) ([]byte, error) {
	req := messages.APReq{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REQ, APOptions: types.NewKrbFlags()}
	types.SetFlags(&req.APOptions, options)
	plain, err := a.Marshal()
	if err := errors.Join(err, checkKey(t.key), decode(&req.Ticket, t.encoded)); err != nil {
		return nil, fmt.Errorf("the ticket for %v: %w", t.server, err)
	}
	if req.EncryptedAuthenticator, err = crypto.GetEncryptedData(plain, t.key, usage, 0); err != nil {
		return nil, err
	}
	return req.Marshal()
}

// An Offer is a client's attempt to set up a context. gokrb5's tokens cannot check
// an AP-REP, so with them the server would not prove its name.
type Offer struct {
	Token []byte // for the server

	ticket *Ticket
	sent   types.Authenticator
}

// Offer returns a new attempt, which asks the server to prove its name too.
func (t *Ticket) Offer() (*Offer, error) {
	sum := make([]byte, checksumSize)
	binary.LittleEndian.PutUint32(sum, 16) // the size of the channel bindings, which are zero
	binary.LittleEndian.PutUint32(sum[20:], wantMutual|wantPrivacy|wantIntegral)
	a, err := t.authenticator(types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: sum})
	if err != nil {
		return nil, err
	}
	a.SubKey = randomKeyLike(t.key)
	req, err := t.request(a, keyusage.AP_REQ_AUTHENTICATOR, flags.APOptionMutualRequired)
	if err != nil {
		return nil, err
	}
	token, err := frame(requestToken, req)
	return &Offer{token, t, a}, err
}

// Finish checks that the server's token answers this offer, which only the
// owner of the ticket's name can do.
func (o *Offer) Finish(token []byte) (*Context, error) {
	if err := Refusal(token); err != nil {
		return nil, err
	}
	var (
		reply messages.APRep
		part  messages.EncAPRepPart
	)
	kind, message, err := unframe(token)
	if err != nil || kind != replyToken {
		return nil, errToken
	}
	if err := decode(&reply, message); err != nil {
		return nil, err
	}
	if err := decrypt(&part, reply.EncPart, o.ticket.key, keyusage.AP_REP_ENCPART); err != nil {
		return nil, err
	}
	if !part.CTime.Equal(o.sent.CTime) || part.Cusec != o.sent.Cusec {
		return nil, errors.New("the reply is to another request")
	}
	if part.Subkey.KeyValue != nil {
		return newContext(part.Subkey, false, true, o.sent.SeqNumber)
	}
	return newContext(o.sent.SubKey, false, false, o.sent.SeqNumber)
}

// Refusal returns the [Code] in a server's token, or nil if it holds none.
func Refusal(token []byte) error {
	var refusal messages.KRBError
	if kind, message, _ := unframe(token); kind == errorToken && decode(&refusal, message) == nil {
		return Code(refusal.ErrorCode)
	}
	return nil
}
