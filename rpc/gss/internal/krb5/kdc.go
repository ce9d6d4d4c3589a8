package krb5

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/iana/patype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

const (
	loginLifetime = 24 * time.Hour // or less, as the KDC decides
	maxRealms     = 10             // on the way to a server
)

func newRequest(kind int, server Name, till time.Time, enctypes []int32) messages.KDCReqFields {
	var nonce [4]byte
	rand.Read(nonce[:])
	return messages.KDCReqFields{PVNO: iana.PVNO, MsgType: kind, ReqBody: messages.KDCReqBody{
		KDCOptions: types.NewKrbFlags(), Realm: server.realm, SName: server.wire(), Till: till.UTC(),
		Nonce: int(binary.BigEndian.Uint32(nonce[:]) >> 1), EType: enctypes,
	}}
}

// issued returns the ticket in a KDC's reply, whose name the caller must check.
func issued(req *messages.KDCReqFields, reply *messages.KDCRepFields, client Name, key types.EncryptionKey, usage uint32) (*Ticket, error) {
	var part messages.EncKDCRepPart
	if err := decrypt(&part, reply.EncPart, key, usage); err != nil {
		return nil, fmt.Errorf("the KDC's reply: %w", err)
	}
	if part.Nonce != req.ReqBody.Nonce || part.SRealm != req.ReqBody.Realm || !client.equal(Name{reply.CName.NameString, reply.CRealm}) {
		return nil, errors.New("the KDC's reply is to another request")
	}
	encoded, err := reply.Ticket.Marshal()
	t := &Ticket{client: client, server: Name{part.SName.NameString, part.SRealm}, key: part.Key, encoded: encoded, end: part.EndTime}
	return t, cmp.Or(err, checkKey(t.key))
}

// login gets a ticket-granting ticket with the keys of one principal.
func (c *config) login(ctx context.Context, keys []longKey) (*Ticket, error) {
	permitted, err := c.enctypes()
	if err != nil {
		return nil, err
	}
	// The KDC encrypts its reply with the first type that it has a key for.
	held := slices.DeleteFunc(slices.Clone(permitted), func(id int32) bool { return newest(keys, id) == nil })
	others := slices.DeleteFunc(permitted, func(id int32) bool { return slices.Contains(held, id) })
	client := keys[0].owner
	server := grantor(client.realm, client.realm)
	req := messages.ASReq{KDCReqFields: newRequest(msgtype.KRB_AS_REQ, server, time.Now().Add(loginLifetime), append(held, others...))}
	req.ReqBody.CName = client.wire()

	var reply messages.ASRep
	err = c.exchange(ctx, client.realm, &req, &reply)
	if refusal, ok := errors.AsType[*kdcError](err); ok && refusal.Code == Code(errorcode.KDC_ERR_PREAUTH_REQUIRED) {
		if req.PAData, err = timestamp(cmp.Or(hintedKey(keys, refusal.hints), newest(keys, held[0]))); err == nil {
			err = c.exchange(ctx, client.realm, &req, &reply)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, k := range keys {
		t, err := issued(&req.KDCReqFields, &reply.KDCRepFields, client, k.key, keyusage.AS_REP_ENCPART)
		if err == nil && !t.server.equal(server) {
			return nil, fmt.Errorf("the KDC gave a ticket for %v", t.server)
		} else if !errors.Is(err, Code(errorcode.KRB_AP_ERR_BAD_INTEGRITY)) {
			return t, err
		}
	}
	return nil, errors.New("no key in the keytab opens the KDC's reply; it may be out of date")
}

// newest returns the latest key of an encryption type, or nil.
func newest(keys []longKey, enctype int32) (best *longKey) {
	for i, k := range keys {
		if k.key.KeyType == enctype && (best == nil || k.version > best.version) {
			best = &keys[i]
		}
	}
	return best
}

// hintedKey returns the key that a KDC asks for, or nil.
func hintedKey(keys []longKey, hints []byte) *longKey {
	var list types.PADataSequence
	if decode(&list, hints) != nil {
		return nil
	}
	for _, hint := range list {
		var info types.ETypeInfo2
		if hint.PADataType != patype.PA_ETYPE_INFO2 || decode(&info, hint.PADataValue) != nil {
			continue
		}
		for _, entry := range info {
			if k := newest(keys, entry.EType); k != nil {
				return k
			}
		}
	}
	return nil
}

// timestamp proves to a KDC that the client has its key.
func timestamp(k *longKey) (types.PADataSequence, error) {
	plain, err := types.GetPAEncTSEncAsnMarshalled()
	if err != nil {
		return nil, err
	}
	part, err := crypto.GetEncryptedData(plain, k.key, keyusage.AS_REQ_PA_ENC_TIMESTAMP, 0)
	if err != nil {
		return nil, err
	}
	value, err := part.Marshal()
	return types.PADataSequence{{PADataType: patype.PA_ENC_TIMESTAMP, PADataValue: value}}, err
}

// ticketFor follows the chain of realms from a ticket-granting ticket to a
// server. If the server's realm is open, the KDCs point the way.
func (c *config) ticketFor(ctx context.Context, tgt *Ticket, server Name) (*Ticket, error) {
	for range maxRealms {
		realm := tgt.server.parts[1]
		want := Name{server.parts, realm}
		if server.realm != "" && server.realm != realm {
			want = grantor(server.realm, realm)
		}
		t, err := c.grant(ctx, tgt, want)
		switch {
		case err != nil:
			return nil, fmt.Errorf("a ticket for %v: %w", want, err)
		case server.covers(t.server):
			return t, nil
		case !t.server.isGrantor():
			return nil, fmt.Errorf("the KDC gave a ticket for %v in place of %v", t.server, want)
		}
		if tgt = t; realm == server.realm { // whose own KDC refers to another
			server.realm = ""
		}
	}
	return nil, fmt.Errorf("the way to %v leads through more than %d realms", server, maxRealms)
}

func (c *config) grant(ctx context.Context, tgt *Ticket, server Name) (*Ticket, error) {
	permitted, err := c.enctypes()
	if err := cmp.Or(err, checkKey(tgt.key)); err != nil {
		return nil, err
	}
	req := messages.TGSReq{KDCReqFields: newRequest(msgtype.KRB_TGS_REQ, server, tgt.end, permitted)}
	if !server.isGrantor() {
		req.ReqBody.SName.NameType = nametype.KRB_NT_SRV_HST // KDCs refer only these to other realms
		types.SetFlag(&req.ReqBody.KDCOptions, flags.Canonicalize)
	}
	proof, err := tgt.vouchFor(&req.ReqBody)
	if err != nil {
		return nil, err
	}
	req.PAData = types.PADataSequence{{PADataType: patype.PA_TGS_REQ, PADataValue: proof}}
	var reply messages.TGSRep
	if err := c.exchange(ctx, server.realm, &req, &reply); err != nil {
		return nil, err
	}
	t, err := issued(&req.KDCReqFields, &reply.KDCRepFields, tgt.client, tgt.key, keyusage.TGS_REP_ENCPART_SESSION_KEY)
	if err == nil {
		t.offset = tgt.offset
	}
	return t, err
}

// vouchFor signs a request to a KDC. gokrb5's way names the wrong realm for the
// client once two realms have been crossed.
func (t *Ticket) vouchFor(body *messages.KDCReqBody) ([]byte, error) {
	message, err := body.Marshal()
	if err != nil {
		return nil, err
	}
	e, err := crypto.GetEtype(t.key.KeyType)
	if err != nil {
		return nil, err
	}
	sum, err := e.GetChecksumHash(t.key.KeyValue, message, keyusage.TGS_REQ_PA_TGS_REQ_AP_REQ_AUTHENTICATOR_CHKSUM)
	if err != nil {
		return nil, err
	}
	a, err := t.authenticator(types.Checksum{CksumType: e.GetHashID(), Checksum: sum})
	if err != nil {
		return nil, err
	}
	return t.request(a, keyusage.TGS_REQ_PA_TGS_REQ_AP_REQ_AUTHENTICATOR)
}
