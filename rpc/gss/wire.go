package gss

import (
	"encoding/binary"
	"errors"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/gss/internal/krb5"
	"github.com/oncrpc/oncrpc/xdr"
)

// The numbers of RFC 2203, section 5.
const (
	version = 1
	maxSeq  = 1 << 31 // sequence numbers are below it

	procData, procInit, procContinue, procDestroy = 0, 1, 2, 3

	// GSS-API's major statuses.
	statusComplete       = 0
	statusNoContext      = 8 << 16
	statusDefectiveToken = 9 << 16
	statusFailure        = 13 << 16
)

// A service is a degree of protection.
type service uint32

const (
	serviceNone service = iota + 1
	serviceIntegrity
	servicePrivacy
)

func serviceOf(f rpc.Flavor) service { return service(f-rpc.AuthKrb5) + serviceNone }
func (s service) flavor() rpc.Flavor { return rpc.AuthKrb5 + rpc.Flavor(s-serviceNone) }
func (s service) valid() bool        { return serviceNone <= s && s <= servicePrivacy }

// A credential is rpc_gss_cred_t.
type credential struct {
	version, proc, seq uint32
	service            service
	handle             []byte
}

const (
	credentialSize = 20 // without the handle
	maxHandle      = 400 - credentialSize
)

func (c credential) append(b []byte) []byte {
	for _, word := range [...]uint32{c.version, c.proc, c.seq, uint32(c.service), uint32(len(c.handle))} {
		b = xdr.AppendUint32(b, word)
	}
	return xdr.AppendFixedOpaque(b, c.handle)
}

func parseCredential(b []byte) (c credential, ok bool) {
	if len(b) < credentialSize {
		return c, false
	}
	word := binary.BigEndian.Uint32
	c = credential{version: word(b), proc: word(b[4:]), seq: word(b[8:]), service: service(word(b[12:]))}
	c.handle, _, ok = cutOpaque(b[16:])
	return c, ok
}

// initResult is rpc_gss_init_res.
type initResult struct {
	Handle       []byte
	Major, Minor uint32
	Window       uint32
	Token        []byte
}

// cutOpaque splits off an opaque<> without copying it.
func cutOpaque(b []byte) (data, rest []byte, ok bool) {
	if len(b) < 4 {
		return nil, nil, false
	}
	size := uint64(binary.BigEndian.Uint32(b))
	end := 4 + (size+3)&^3
	if end > uint64(len(b)) {
		return nil, nil, false
	}
	return b[4 : 4+size], b[end:], true
}

// endOpaque makes an opaque<> of b[start:], which begins with room for the size.
func endOpaque(b []byte, start int) []byte {
	size := len(b) - start - 4
	binary.BigEndian.PutUint32(b[start:], uint32(size))
	return append(b, "\x00\x00\x00"[:-size&3]...)
}

// An envelope protects one call and its reply, at either end.
type envelope struct {
	keys    *krb5.Context
	service service
	seq     [4]byte
	mic     [krb5.MaxMIC]byte // room for this end's verifier
}

func newEnvelope(keys *krb5.Context, s service, seq uint32) (e envelope) {
	e.keys, e.service = keys, s
	binary.BigEndian.PutUint32(e.seq[:], seq)
	return e
}

// Sign returns the verifier for a call's header, or for the number in a reply.
func (e *envelope) Sign(message []byte) (rpc.OpaqueAuth, error) { return e.sign(message), nil }

func (e *envelope) sign(message []byte) rpc.OpaqueAuth {
	return rpc.OpaqueAuth{Flavor: rpc.AuthGSS, Body: e.keys.AppendMIC(e.mic[:0], message)}
}

// Verify checks the verifier of a reply.
func (e *envelope) Verify(verf rpc.OpaqueAuth) error { return verify(e.keys, verf, e.seq[:]) }

func verify(keys *krb5.Context, verf rpc.OpaqueAuth, message []byte) error {
	if verf.Flavor != rpc.AuthGSS {
		return errors.New("it is not one of RPCSEC_GSS")
	}
	return keys.VerifyMIC(verf.Body, message)
}

// Wrap appends body, protected.
func (e *envelope) Wrap(dst, body []byte) ([]byte, error) {
	start := len(dst)
	switch e.service {
	case serviceIntegrity:
		dst = append(append(xdr.AppendUint32(dst, 0), e.seq[:]...), body...)
		signed := dst[start+4:]
		dst = endOpaque(dst, start)
		return endOpaque(e.keys.AppendMIC(xdr.AppendUint32(dst, 0), signed), len(dst)), nil
	case servicePrivacy:
		dst, err := e.keys.AppendWrap(xdr.AppendUint32(dst, 0), e.seq[:], body)
		return endOpaque(dst, start), err
	}
	return append(dst, body...), nil
}

var (
	errShort    = errors.New("the protected body is cut short")
	errSequence = errors.New("the protected body is of another call")
)

// Unwrap checks a protected body, which it may overwrite, and returns what it holds.
func (e *envelope) Unwrap(body []byte) (data []byte, err error) {
	if e.service == serviceNone {
		return body, nil
	}
	data, rest, ok := cutOpaque(body)
	if !ok {
		return nil, errShort
	}
	if e.service == servicePrivacy {
		data, err = e.keys.Unwrap(data)
	} else if mic, _, ok := cutOpaque(rest); ok {
		err = e.keys.VerifyMIC(mic, data)
	} else {
		err = errShort
	}
	if err != nil {
		return nil, err
	}
	if len(data) < 4 || [4]byte(data) != e.seq {
		return nil, errSequence
	}
	return data[4:], nil
}
