// Package header reads and writes the headers of RPC calls and replies
// (RFC 5531, section 9) on plain bytes. Parsing copies nothing.
package header

import (
	"encoding/binary"
	"errors"
)

// Message types.
const (
	TypeCall  = 0
	TypeReply = 1
)

// The reasons for a denied reply.
const (
	RPCMismatch = 0
	AuthError   = 1
)

const (
	// Version is the version of the RPC protocol.
	Version = 2
	// ProgMismatch is the accept status that carries a version range.
	ProgMismatch = 2
	// MaxAuth is the largest body of a credential or verifier.
	MaxAuth = 400
	// CallSize is the size of a call's header up to its credential.
	CallSize = 24
	// MaxReplySize is the largest header of a reply.
	MaxReplySize = 32 + MaxAuth
)

// The faults that parsing finds.
var (
	ErrShort    = errors.New("header is cut short")
	ErrType     = errors.New("unknown message type or reply status")
	ErrVersion  = errors.New("RPC version is not 2")
	ErrAuthSize = errors.New("credential or verifier is over 400 bytes")
)

// Auth is a credential or a verifier.
type Auth struct {
	Flavor uint32
	Body   []byte
}

// Append appends the encoding of a.
func (a Auth) Append(b []byte) []byte {
	b = append(appendWords(b, a.Flavor, uint32(len(a.Body))), a.Body...)
	return append(b, "\x00\x00\x00"[:-len(a.Body)&3]...)
}

func (a *Auth) parse(b []byte) (rest []byte, err error) {
	if len(b) < 8 {
		return nil, ErrShort
	}
	size := word(b, 1)
	if size > MaxAuth {
		return nil, ErrAuthSize
	}
	end := 8 + (int(size)+3)&^3
	if len(b) < end {
		return nil, ErrShort
	}
	a.Flavor, a.Body = word(b, 0), b[8:8+size:8+size]
	return b[end:], nil
}

func word(b []byte, i int) uint32 { return binary.BigEndian.Uint32(b[4*i:]) }

func appendWords(b []byte, words ...uint32) []byte {
	for _, w := range words {
		b = binary.BigEndian.AppendUint32(b, w)
	}
	return b
}

// Peek returns a message's transaction ID and type, if it is long enough.
func Peek(msg []byte) (xid, typ uint32, ok bool) {
	if len(msg) < 8 {
		return 0, 0, false
	}
	return word(msg, 0), word(msg, 1), true
}

// Call is a parsed call.
type Call struct {
	XID, Prog, Vers, Proc uint32
	Cred, Verf            Auth
	Signed                []byte // the header from the XID to the end of the credential
	Body                  []byte
}

// Parse reads a call. XID is also set with ErrVersion and ErrAuthSize.
func (c *Call) Parse(msg []byte) error {
	if len(msg) < CallSize {
		return ErrShort
	}
	if word(msg, 1) != TypeCall {
		return ErrType
	}
	c.XID, c.Prog, c.Vers, c.Proc = word(msg, 0), word(msg, 3), word(msg, 4), word(msg, 5)
	if word(msg, 2) != Version {
		return ErrVersion
	}
	rest, err := c.Cred.parse(msg[CallSize:])
	if err != nil {
		return err
	}
	c.Signed = msg[:len(msg)-len(rest)]
	c.Body, err = c.Verf.parse(rest)
	return err
}

// AppendCall appends a call's header up to the end of its credential. PatchCall
// fills in the numbers.
func AppendCall(b []byte, cred Auth) []byte {
	return cred.Append(appendWords(b, 0, TypeCall, Version, 0, 0, 0))
}

// PatchCall sets the numbers in a header from AppendCall.
func PatchCall(b []byte, xid, prog, vers, proc uint32) {
	h := (*[CallSize]byte)(b)
	binary.BigEndian.PutUint32(h[0:], xid)
	binary.BigEndian.PutUint32(h[12:], prog)
	binary.BigEndian.PutUint32(h[16:], vers)
	binary.BigEndian.PutUint32(h[20:], proc)
}

// Reply is a parsed reply. With only XID set, it is a success.
type Reply struct {
	XID       uint32
	Denied    bool
	Stat      uint32 // the accept status or, if Denied, the reject status
	AuthStat  uint32 // with AuthError
	Low, High uint32 // with RPCMismatch and ProgMismatch
	Verf      Auth   // unless Denied
	Body      []byte
}

// OK reports whether the procedure ran and Body holds its result.
func (r *Reply) OK() bool { return !r.Denied && r.Stat == 0 }

var (
	acceptNames = []string{"SUCCESS", "PROG_UNAVAIL", "PROG_MISMATCH", "PROC_UNAVAIL", "GARBAGE_ARGS", "SYSTEM_ERR"}
	rejectNames = []string{"RPC_MISMATCH", "AUTH_ERROR"}
)

// Status returns the RFC's name for the reply's status, or "" if there is none.
func (r *Reply) Status() string {
	names := acceptNames
	if r.Denied {
		names = rejectNames
	}
	if r.Stat >= uint32(len(names)) {
		return ""
	}
	return names[r.Stat]
}

func (r *Reply) hasRange() bool {
	return r.Denied && r.Stat == RPCMismatch || !r.Denied && r.Stat == ProgMismatch
}

// Parse reads a reply.
func (r *Reply) Parse(msg []byte) (err error) {
	if len(msg) < 12 {
		return ErrShort
	}
	if word(msg, 1) != TypeReply || word(msg, 2) > 1 {
		return ErrType
	}
	*r = Reply{XID: word(msg, 0), Denied: word(msg, 2) == 1}
	b := msg[12:]
	if !r.Denied {
		if b, err = r.Verf.parse(b); err != nil {
			return err
		}
	}
	if len(b) < 4 {
		return ErrShort
	}
	r.Stat, b = word(b, 0), b[4:]
	switch {
	case r.hasRange():
		if len(b) < 8 {
			return ErrShort
		}
		r.Low, r.High, b = word(b, 0), word(b, 1), b[8:]
	case r.Denied && r.Stat != AuthError:
		return ErrType
	case r.Denied:
		if len(b) < 4 {
			return ErrShort
		}
		r.AuthStat, b = word(b, 0), b[4:]
	}
	r.Body = b
	return nil
}

// Append appends the reply's header, without Body.
func (r *Reply) Append(b []byte) []byte {
	if r.Denied {
		b = appendWords(b, r.XID, TypeReply, 1, r.Stat)
	} else {
		b = appendWords(r.Verf.Append(appendWords(b, r.XID, TypeReply, 0)), r.Stat)
	}
	switch {
	case r.hasRange():
		return appendWords(b, r.Low, r.High)
	case r.Denied:
		return appendWords(b, r.AuthStat)
	}
	return b
}
