package krb5

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha512"
	"crypto/subtle"
	"errors"
	"fmt"
	"hash"
	"sync"

	"github.com/jcmturner/aescts/v2"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/common"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/types"
)

type enctype struct {
	id      int32
	keySize int
	sha2    bool // RFC 8009, where the checksum is of the ciphertext; else RFC 3962
	names   []string
}

// enctypes leaves out DES, triple DES and RC4, which RFC 6649 and RFC 8429 retire.
var enctypes = []enctype{
	{etypeID.AES256_CTS_HMAC_SHA1_96, 32, false, []string{"default", "aes", "aes-sha1", "aes256-cts-hmac-sha1-96", "aes256-cts", "aes256-sha1"}},
	{etypeID.AES128_CTS_HMAC_SHA1_96, 16, false, []string{"default", "aes", "aes-sha1", "aes128-cts-hmac-sha1-96", "aes128-cts", "aes128-sha1"}},
	{etypeID.AES256_CTS_HMAC_SHA384_192, 32, true, []string{"default", "aes", "aes-sha2", "aes256-cts-hmac-sha384-192", "aes256-sha2"}},
	{etypeID.AES128_CTS_HMAC_SHA256_128, 16, true, []string{"default", "aes", "aes-sha2", "aes128-cts-hmac-sha256-128", "aes128-sha2"}},
}

func enctypeOf(key types.EncryptionKey) (enctype, error) {
	for _, e := range enctypes {
		if e.id == key.KeyType && e.keySize == len(key.KeyValue) {
			return e, nil
		}
	}
	return enctype{}, fmt.Errorf("a key of encryption type %d and %d bytes is not for AES: %w",
		key.KeyType, len(key.KeyValue), Code(errorcode.KDC_ERR_ETYPE_NOSUPP))
}

func checkKey(key types.EncryptionKey) error {
	_, err := enctypeOf(key)
	return err
}

// randomKeyLike returns a new key of the same type. gokrb5's would be too short
// for aes256-cts-hmac-sha384-192.
func randomKeyLike(key types.EncryptionKey) types.EncryptionKey {
	key.KeyValue = make([]byte, len(key.KeyValue))
	rand.Read(key.KeyValue)
	return key
}

var errIntegrity = errors.New("the checksum is wrong")

// decrypt opens a part of a Kerberos message.
func decrypt(message interface{ Unmarshal([]byte) error }, part types.EncryptedData, key types.EncryptionKey, usage uint32) error {
	var plain []byte
	if part.EType != key.KeyType || guard(func() (err error) {
		plain, err = crypto.DecryptEncPart(part, key, usage)
		return err
	}) != nil {
		return Code(errorcode.KRB_AP_ERR_BAD_INTEGRITY)
	}
	return decode(message, plain)
}

// A mac makes checksums with a key that is derived once. gokrb5 would derive it
// for every message, which takes far longer than the message itself.
type mac struct {
	size   int
	states sync.Pool // of *macState
}

type macState struct {
	hash.Hash
	sum [sha512.Size]byte
}

func (m *mac) init(key types.EncryptionKey, purpose []byte) error {
	e, err := crypto.GetEtype(key.KeyType)
	if err != nil {
		return err
	}
	derived, err := e.DeriveKey(key.KeyValue, purpose)
	m.size = e.GetHMACBitLength() / 8
	m.states.New = func() any { return &macState{Hash: hmac.New(e.GetHashFunc(), derived)} }
	return err
}

func (m *mac) compute(a, b []byte) *macState {
	s := m.states.Get().(*macState)
	s.Reset()
	s.Write(a)
	s.Write(b)
	s.Sum(s.sum[:0])
	return s
}

// append appends the checksum of a followed by b.
func (m *mac) append(dst, a, b []byte) []byte {
	s := m.compute(a, b)
	defer m.states.Put(s)
	return append(dst, s.sum[:m.size]...)
}

func (m *mac) verify(sum, a, b []byte) error {
	s := m.compute(a, b)
	defer m.states.Put(s)
	if !hmac.Equal(sum, s.sum[:m.size]) {
		return errIntegrity
	}
	return nil
}

// A sealer encrypts in place, with keys that are derived once.
type sealer struct {
	key                  []byte
	encrypter, decrypter cbc
	mac                  mac
	sha2                 bool
}

const confounderSize = aes.BlockSize

var zeroIV = make([]byte, aes.BlockSize)

func (s *sealer) init(key types.EncryptionKey, usage uint32) error {
	kind, err := enctypeOf(key)
	if err != nil {
		return err
	}
	e, err := crypto.GetEtype(key.KeyType)
	if err != nil {
		return err
	}
	if s.key, err = e.DeriveKey(key.KeyValue, common.GetUsageKe(usage)); err != nil {
		return err
	}
	s.sha2 = kind.sha2
	block, err := aes.NewCipher(s.key)
	s.encrypter.modes.New = func() any { return cipher.NewCBCEncrypter(block, zeroIV) }
	s.decrypter.modes.New = func() any { return cipher.NewCBCDecrypter(block, zeroIV) }
	return errors.Join(err, s.mac.init(key, common.GetUsageKi(usage)))
}

// seal encrypts b[start:], which begins with room for the confounder, and
// appends the checksum.
func (s *sealer) seal(b []byte, start int) ([]byte, error) {
	size := len(b) - start
	rand.Read(b[start : start+confounderSize])
	if !s.sha2 {
		b = s.mac.append(b, b[start:], nil)
	}
	text := b[start : start+size]
	head, tail := splitForStealing(text)
	iv := zeroIV
	if len(head) > 0 {
		s.encrypter.crypt(head)
		iv = head[len(head)-aes.BlockSize:]
	}
	_, stolen, err := aescts.Encrypt(s.key, iv, tail)
	if copy(tail, stolen); s.sha2 {
		b = s.mac.append(b, zeroIV, text)
	}
	return b, err
}

// open decrypts b, and returns what is between the confounder and the checksum.
func (s *sealer) open(b []byte) ([]byte, error) {
	size := len(b) - s.mac.size
	if size < confounderSize {
		return nil, errMalformed
	}
	text, sum := b[:size], b[size:]
	if s.sha2 {
		if err := s.mac.verify(sum, zeroIV, text); err != nil {
			return nil, err
		}
	}
	head, tail := splitForStealing(text)
	iv := zeroIV
	if len(head) > 0 {
		iv = head[len(head)-aes.BlockSize:]
	}
	plain, err := decryptTail(s.key, iv, tail)
	if err != nil {
		return nil, err
	}
	copy(tail, plain)
	s.decrypter.crypt(head)
	if !s.sha2 {
		err = s.mac.verify(sum, text, nil)
	}
	return text[confounderSize:], err
}

// A cbc runs CBC from a zero IV. It reuses its modes, as each holds a copy of the
// expanded key.
type cbc struct{ modes sync.Pool }

func (c *cbc) crypt(blocks []byte) {
	mode := c.modes.Get().(cipher.BlockMode)
	mode.CryptBlocks(blocks, blocks)
	if reusable, ok := mode.(interface{ SetIV([]byte) }); ok {
		reusable.SetIV(zeroIV)
		c.modes.Put(mode)
	}
}

// splitForStealing separates the last two blocks, the only ones in which
// ciphertext stealing differs from CBC. Package aescts copies all that it is
// given several times, so it gets no more than those.
func splitForStealing(text []byte) (head, tail []byte) {
	n := max(len(text)-aes.BlockSize-1, 0) &^ (aes.BlockSize - 1)
	return text[:n], text[n:]
}

// decryptTail undoes ciphertext stealing. aescts.Decrypt is right only with a
// zero IV, and in CBC the IV merely masks the first block.
func decryptTail(key, iv, tail []byte) ([]byte, error) {
	plain, err := aescts.Decrypt(key, zeroIV, tail)
	subtle.XORBytes(plain, plain, iv)
	return plain, err
}
