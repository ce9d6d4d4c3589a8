package krb5

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func pattern(size int) []byte {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(7*i + size)
	}
	return b
}

func testKey(e enctype) types.EncryptionKey {
	return types.EncryptionKey{KeyType: e.id, KeyValue: pattern(e.keySize)}
}

func bothEnds(e enctype) (client, server *Context) {
	return must(newContext(testKey(e), false, true, 5)), must(newContext(testKey(e), true, true, 9))
}

func eachEnctype(t *testing.T, f func(t *testing.T, key types.EncryptionKey, client, server *Context)) {
	for _, e := range enctypes {
		client, server := bothEnds(e)
		t.Run(e.names[3], func(t *testing.T) { f(t, testKey(e), client, server) })
	}
}

func TestEncryptionAgreesWithGokrb5(t *testing.T) {
	eachEnctype(t, func(t *testing.T, key types.EncryptionKey, client, _ *Context) {
		e, s := must(crypto.GetEtype(key.KeyType)), &client.out.sealer
		for size := range 70 {
			for _, plain := range [][]byte{pattern(size), pattern(4080 + size)} {
				ours := must(s.seal(append(make([]byte, 3+confounderSize), plain...), 3))[3:]
				if got, err := e.DecryptMessage(key.KeyValue, ours, keyusage.GSSAPI_INITIATOR_SEAL); err != nil || !bytes.Equal(got, plain) {
					t.Fatalf("gokrb5 cannot read our %d bytes: %v", len(plain), err)
				}
				theirs := must(crypto.GetEncryptedData(plain, key, keyusage.GSSAPI_INITIATOR_SEAL, 0)).Cipher
				if got, err := s.open(theirs); err != nil || !bytes.Equal(got, plain) {
					t.Fatalf("we cannot read gokrb5's %d bytes: %v", len(plain), err)
				}
			}
		}
	})
}

func TestMICAgreesWithGokrb5(t *testing.T) {
	eachEnctype(t, func(t *testing.T, key types.EncryptionKey, client, server *Context) {
		theirs := gssapi.MICToken{Flags: acceptorSubkey, SndSeqNum: 5, Payload: pattern(100)}
		if err := theirs.SetChecksum(key, keyusage.GSSAPI_INITIATOR_SIGN); err != nil {
			t.Fatal(err)
		}
		ours := client.AppendMIC(nil, theirs.Payload)
		if want := must(theirs.Marshal()); !bytes.Equal(ours, want) || server.VerifyMIC(ours, theirs.Payload) != nil {
			t.Errorf("got %x, want %x", ours, want)
		}
	})
}

func TestAlteredAndReflectedTokens(t *testing.T) {
	eachEnctype(t, func(t *testing.T, _ types.EncryptionKey, client, server *Context) {
		message := pattern(21)
		mic, wrapped := client.AppendMIC(nil, message), must(client.AppendWrap(nil, message[:4], message[4:]))
		unwrap := func(c *Context, token []byte) error {
			_, err := c.Unwrap(slices.Clone(token))
			return err
		}
		if client.VerifyMIC(mic, message) == nil || unwrap(client, wrapped) == nil {
			t.Error("a token is valid for its sender")
		}
		for name, c := range map[string]struct {
			token []byte
			check func([]byte) error
		}{
			"MIC":  {mic, func(token []byte) error { return server.VerifyMIC(token, message) }},
			"wrap": {wrapped, func(token []byte) error { return unwrap(server, token) }},
		} {
			for i := range 8 * len(c.token) {
				altered := slices.Clone(c.token)
				if altered[i/8] ^= 1 << (i % 8); c.check(altered) == nil || c.check(c.token[:i/8]) == nil {
					t.Errorf("%s: bit %d could be changed, or the token cut there", name, i)
				}
			}
			if err := c.check(c.token); err != nil {
				t.Error(name, err)
			}
		}
		if again := must(client.AppendWrap(nil, message, nil)); bytes.Equal(again[16:32], wrapped[16:32]) {
			t.Error("the confounder repeats")
		}
	})
}

// Windows adds filler, and moves the end of a token to its front.
func TestFillerAndRotation(t *testing.T) {
	eachEnctype(t, func(t *testing.T, key types.EncryptionKey, _, server *Context) {
		for _, rotation := range []int{0, 28, 44, 1000} {
			header := []byte{5, 4, sealed | acceptorSubkey, 0xff, 0, 16, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}
			plain := slices.Concat(pattern(50), make([]byte, 16), header)
			body := must(crypto.GetEncryptedData(plain, key, keyusage.GSSAPI_INITIATOR_SEAL, 0)).Cipher
			binary.BigEndian.PutUint16(header[6:], uint16(rotation))
			cut := len(body) - rotation%len(body)
			if got, err := server.Unwrap(slices.Concat(header, body[cut:], body[:cut])); err != nil || !bytes.Equal(got, pattern(50)) {
				t.Errorf("rotated by %d: %x, %v", rotation, got, err)
			}
		}
	})
}

func FuzzToken(f *testing.F) {
	var servers []*Context
	for _, e := range enctypes {
		client, server := bothEnds(e)
		servers = append(servers, server)
		f.Add(client.AppendMIC(nil, pattern(30)))
		f.Add(must(client.AppendWrap(nil, pattern(30), nil)))
	}
	f.Fuzz(func(t *testing.T, token []byte) {
		for _, server := range servers {
			if got, err := server.Unwrap(slices.Clone(token)); err == nil && !bytes.Equal(got, pattern(30)) {
				t.Errorf("forged %x", got)
			}
			if server.VerifyMIC(token, pattern(31)) == nil {
				t.Error("forged a MIC")
			}
		}
	})
}

func BenchmarkWrap(b *testing.B) {
	e := enctypes[0]
	client, server := bothEnds(e)
	for _, size := range []int{32, 1 << 10, 32 << 10} {
		message := pattern(size)
		b.Run(fmt.Sprint("ours/", size), func(b *testing.B) {
			var token []byte
			for b.Loop() {
				token = must(client.AppendWrap(token[:0], message, nil))
				must(server.Unwrap(token))
			}
		})
		b.Run(fmt.Sprint("gokrb5/", size), func(b *testing.B) {
			for b.Loop() {
				must(crypto.DecryptEncPart(must(crypto.GetEncryptedData(message, testKey(e), 24, 0)), testKey(e), 24))
			}
		})
	}
}
