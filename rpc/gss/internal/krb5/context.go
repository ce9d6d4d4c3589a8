package krb5

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/jcmturner/gokrb5/v8/crypto/common"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

// The header of a token: RFC 4121, section 4.2.6.
const (
	headerSize = 16
	micKind    = 0x04
	wrapKind   = 0x05

	sentByAcceptor = 1
	sealed         = 2
	acceptorSubkey = 4
)

// MaxMIC is the size of the largest token of [Context.AppendMIC].
const MaxMIC = headerSize + 24

// A Context protects the messages between two ends that have proved their
// names. It is safe for concurrent use, and does not look for replays.
type Context struct {
	out, in direction
	seq     atomic.Uint64
}

type direction struct {
	flags  byte
	signer mac
	sealer sealer
}

func newContext(key types.EncryptionKey, accepted, ownSubkey bool, seq int64) (*Context, error) {
	c := new(Context)
	c.seq.Store(uint64(uint32(seq)))
	initiator, acceptor := &c.out, &c.in
	if accepted {
		initiator, acceptor = acceptor, initiator
	}
	if ownSubkey {
		initiator.flags = acceptorSubkey
	}
	acceptor.flags = initiator.flags | sentByAcceptor
	if err := checkKey(key); err != nil {
		return nil, err
	}
	return c, errors.Join(
		initiator.sealer.init(key, keyusage.GSSAPI_INITIATOR_SEAL),
		initiator.signer.init(key, common.GetUsageKc(keyusage.GSSAPI_INITIATOR_SIGN)),
		acceptor.sealer.init(key, keyusage.GSSAPI_ACCEPTOR_SEAL),
		acceptor.signer.init(key, common.GetUsageKc(keyusage.GSSAPI_ACCEPTOR_SIGN)))
}

func (c *Context) appendHeader(dst []byte, kind, flags, filler byte) []byte {
	dst = append(dst, kind, 0x04, c.out.flags|flags, 0xff, filler, filler, filler, filler)
	return binary.BigEndian.AppendUint64(dst, c.seq.Add(1)-1)
}

var errToken = errors.New("not the expected kind of Kerberos token")

func (c *Context) checkHeader(token []byte, kind, flags byte) error {
	const known = sentByAcceptor | sealed | acceptorSubkey
	if len(token) < headerSize || token[0] != kind || token[1] != 0x04 || token[2]&known != c.in.flags|flags || token[3] != 0xff {
		return errToken
	}
	return nil
}

// AppendMIC appends a token that vouches for message, which may be part of dst.
func (c *Context) AppendMIC(dst, message []byte) []byte {
	dst = c.appendHeader(dst, micKind, 0, 0xff)
	return c.out.signer.append(dst, message, dst[len(dst)-headerSize:])
}

// VerifyMIC checks the peer's token for message.
func (c *Context) VerifyMIC(token, message []byte) error {
	if err := c.checkHeader(token, micKind, 0); err != nil {
		return err
	}
	return c.in.signer.verify(token[headerSize:], message, token[:headerSize])
}

// AppendWrap appends a token that holds a followed by b, encrypted.
func (c *Context) AppendWrap(dst, a, b []byte) ([]byte, error) {
	dst = slices.Grow(dst, 2*headerSize+confounderSize+len(a)+len(b)+c.out.sealer.mac.size)
	dst = c.appendHeader(dst, wrapKind, sealed, 0)
	start := len(dst)
	dst = append(append(dst[:start+confounderSize], a...), b...)
	return c.out.sealer.seal(append(dst, dst[start-headerSize:start]...), start)
}

// Unwrap decrypts the peer's token in place, and returns the message.
func (c *Context) Unwrap(token []byte) ([]byte, error) {
	if err := c.checkHeader(token, wrapKind, sealed); err != nil {
		return nil, err
	}
	header, body := token[:headerSize], token[headerSize:]
	filler, rotation := int(binary.BigEndian.Uint16(header[4:])), int(binary.BigEndian.Uint16(header[6:]))
	if rotation %= max(len(body), 1); rotation > 0 { // as Windows sends it
		moved := slices.Clone(body[:rotation])
		copy(body[copy(body, body[rotation:]):], moved)
	}
	plain, err := c.in.sealer.open(body)
	if err != nil {
		return nil, err
	}
	size := len(plain) - headerSize - filler
	if size < 0 {
		return nil, errMalformed
	}
	if echo := plain[size+filler:]; !bytes.Equal(echo[:6], header[:6]) || !bytes.Equal(echo[8:], header[8:]) {
		return nil, errIntegrity
	}
	return plain[:size], nil
}
