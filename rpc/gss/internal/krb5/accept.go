package krb5

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A Server checks the tickets of clients. It is safe for concurrent use.
//
// gokrb5's service package cannot answer with an AP-REP, and has one replay cache
// for the process, with a goroutine that never ends.
type Server struct {
	// Skew is by how much the clocks of clients may differ.
	Skew time.Duration

	conf   *config
	keytab string
	name   Name
}

// NewServer returns a server for a name in a keytab, or for all its names if that
// is zero. The keytab is read again for every client, so keys may change.
func NewServer(configFiles, keytab string, name Name) (*Server, error) {
	conf, err := loadConfig(configFiles)
	if err != nil {
		return nil, err
	}
	if _, err := loadKeys(conf, keytab, name); err != nil {
		return nil, err
	}
	skew, err := conf.skew()
	return &Server{skew, conf, keytab, name}, err
}

// An Acceptance is the outcome of a client's valid token.
type Acceptance struct {
	Context *Context
	Client  string
	Expires time.Time
	Token   []byte   // for the client, if it asked for one
	ID      [16]byte // is the same if the client's token is replayed
}

// Accept checks a client's token at the given time. The caller looks for replays.
func (s *Server) Accept(token []byte, now time.Time) (*Acceptance, error) {
	var (
		req    messages.APReq
		ticket messages.EncTicketPart
		auth   types.Authenticator
	)
	kind, message, err := unframe(token)
	if err != nil || kind != requestToken {
		return nil, errToken
	}
	if err := decode(&req, message); err != nil {
		return nil, err
	}
	if err := s.openTicket(&ticket, &req.Ticket); err != nil {
		return nil, err
	}
	if err := s.permits(ticket.Key); err != nil {
		return nil, err
	}
	if err := decrypt(&auth, req.EncryptedAuthenticator, ticket.Key, keyusage.AP_REQ_AUTHENTICATOR); err != nil {
		return nil, fmt.Errorf("the authenticator: %w", err)
	}
	client := Name{ticket.CName.NameString, ticket.CRealm}
	if code := s.judge(client, &ticket, &auth, now); code != 0 {
		return nil, fmt.Errorf("%v: %w", client, code)
	}
	sum := sha256.Sum256(req.EncryptedAuthenticator.Cipher)
	a := &Acceptance{Client: client.String(), Expires: ticket.EndTime.Add(s.Skew), ID: [16]byte(sum[:])}
	key := ticket.Key
	if auth.SubKey.KeyValue != nil {
		key = auth.SubKey
	}
	if err := s.permits(key); err != nil {
		return nil, err
	}
	mutual := req.APOptions.At(flags.APOptionMutualRequired) == 1 || binary.LittleEndian.Uint32(auth.Cksum.Checksum[20:])&wantMutual != 0
	if mutual {
		key = randomKeyLike(key)
		part := messages.EncAPRepPart{CTime: auth.CTime, Cusec: auth.Cusec, Subkey: key, SequenceNumber: auth.SeqNumber}
		if a.Token, err = replyWith(part, ticket.Key); err != nil {
			return nil, err
		}
	}
	a.Context, err = newContext(key, true, mutual, auth.SeqNumber)
	return a, err
}

func (s *Server) permits(key types.EncryptionKey) error {
	if permitted, _ := s.conf.enctypes(); !slices.Contains(permitted, key.KeyType) { // NewServer has seen any error
		return fmt.Errorf("encryption type %d is not permitted: %w", key.KeyType, Code(errorcode.KDC_ERR_ETYPE_NOSUPP))
	}
	return checkKey(key)
}

// openTicket tries each key that fits, since the name on a ticket is not
// protected and may be an alias.
func (s *Server) openTicket(part *messages.EncTicketPart, t *messages.Ticket) error {
	keys, err := loadKeys(s.conf, s.keytab, s.name)
	if err != nil {
		return fmt.Errorf("%w: %w", err, ErrNoKey)
	}
	name, code := Name{t.SName.NameString, t.Realm}, Code(errorcode.KRB_AP_ERR_NOT_US)
	for _, k := range keys {
		if k.key.KeyType == t.EncPart.EType && decrypt(part, t.EncPart, k.key, keyusage.KDC_REP_TICKET) == nil {
			return nil
		}
		if name.equal(k.owner) && code != Code(errorcode.KRB_AP_ERR_BAD_INTEGRITY) {
			if code = Code(errorcode.KRB_AP_ERR_BADKEYVER); k.version == uint32(t.EncPart.KVNO) && k.key.KeyType == t.EncPart.EType {
				code = Code(errorcode.KRB_AP_ERR_BAD_INTEGRITY)
			}
		}
	}
	return fmt.Errorf("no key opens the ticket for %.200s (version %d, encryption type %d): %w", name, t.EncPart.KVNO, t.EncPart.EType, code)
}

var anonymous = Name{parts: []string{"WELLKNOWN", "ANONYMOUS"}}

// judge makes the checks of RFC 4120, section 3.2.3. Like MIT's GSS-API without
// channel bindings, it ignores addresses.
func (s *Server) judge(client Name, t *messages.EncTicketPart, a *types.Authenticator, now time.Time) Code {
	switch {
	case client.isZero() || !client.equal(Name{a.CName.NameString, a.CRealm}):
		return Code(errorcode.KRB_AP_ERR_BADMATCH)
	case now.Sub(a.CTime).Abs() > s.Skew+time.Second: // CTime is in whole seconds
		return Code(errorcode.KRB_AP_ERR_SKEW)
	case t.Flags.At(flags.Invalid) == 1 || t.StartTime.Sub(now) > s.Skew:
		return Code(errorcode.KRB_AP_ERR_TKT_NYV)
	case now.Sub(t.EndTime) > s.Skew:
		return Code(errorcode.KRB_AP_ERR_TKT_EXPIRED)
	case len(t.Transited.Contents) > 0 && t.Flags.At(flags.TransitedPolicyChecked) == 0:
		return Code(errorcode.KDC_ERR_PATH_NOT_ACCEPTED)
	case anonymous.covers(client):
		return Code(errorcode.KDC_ERR_POLICY)
	case a.Cksum.CksumType != chksumtype.GSSAPI || len(a.Cksum.Checksum) < checksumSize:
		return Code(errorcode.KRB_AP_ERR_INAPP_CKSUM)
	}
	return 0
}

func replyWith(part messages.EncAPRepPart, key types.EncryptionKey) ([]byte, error) {
	plain, err := asn1.Marshal(part)
	if err != nil {
		return nil, err
	}
	reply := messages.APRep{PVNO: iana.PVNO, MsgType: msgtype.KRB_AP_REP}
	reply.EncPart, err = crypto.GetEncryptedData(asn1tools.AddASNAppTag(plain, asnAppTag.EncAPRepPart), key, keyusage.AP_REP_ENCPART, 0)
	if err != nil {
		return nil, err
	}
	message, err := asn1.Marshal(reply)
	if err != nil {
		return nil, err
	}
	return frame(replyToken, asn1tools.AddASNAppTag(message, asnAppTag.APREP))
}
