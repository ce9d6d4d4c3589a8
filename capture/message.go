package capture

import (
	"encoding/binary"
	"net/netip"
	"strconv"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/rpc"
)

// A Kind tells calls from replies.
type Kind uint8

// The kinds of [Message].
const (
	Call Kind = iota
	Reply
	// TLS marks where one direction of a connection turns to TLS (RFC 9289).
	// It has only a time and addresses, and nothing after it can be read.
	TLS
)

func (k Kind) String() string { return nameOf(uint32(k), "call", "reply", "tls") }

// A Protection says what RPCSEC_GSS (RFC 2203) did to a body.
type Protection uint8

// The kinds of Protection.
const (
	Plain     Protection = iota
	Integrity            // Body is what the checksum covers; that is not verified
	Encrypted            // Body cannot be read
	Control              // Body sets up or ends a security context, and is not the procedure's
)

func (p Protection) String() string {
	return nameOf(uint32(p), "plain", "integrity", "encrypted", "control")
}

func nameOf(n uint32, names ...string) string {
	if n < uint32(len(names)) {
		return names[n]
	}
	return strconv.FormatUint(uint64(n), 10)
}

// A Message is a call or a reply. Its slices point into the input or into the
// buffers of a [Decoder].
type Message struct {
	Time     time.Time // of the packet that completed it
	Src, Dst netip.AddrPort
	TCP      bool

	Kind Kind
	XID  uint32
	// A reply has the numbers of its call if it is Paired. Otherwise Num is
	// unknown, and Prog and Vers are those last seen at its source, or zero.
	Prog, Vers, Num uint32
	Cred, Verf      rpc.OpaqueAuth
	// Refusal is what a reply has in place of a result: an [rpc.Status], an
	// [rpc.AuthStat] or an [*rpc.VersionError].
	Refusal error

	Paired   bool          // the call of this reply was seen
	Latency  time.Duration // since that call was first sent
	Repeated bool          // a retransmitted call, or a further reply to one call
	// Tag is the handler's own. What it sets in a call, it finds in the replies to
	// that call.
	Tag int

	Size       int  // on the wire, without record marks, as far as it is known
	Truncated  bool // only the start was captured or kept
	Protection Protection
	Body       []byte // the arguments or the result, in XDR
	// Err says why the header could not be read to its end. The fields before
	// the fault are set.
	Err error
}

// OK reports whether m is a reply with a result.
func (m *Message) OK() bool { return m.Kind == Reply && m.Err == nil && m.Refusal == nil }

// Status returns the name that RFC 5531 gives a reply's outcome, such as
// SUCCESS or AUTH_ERROR, or "" if m has none.
func (m *Message) Status() string {
	if m.OK() {
		return "SUCCESS"
	}
	switch refusal := m.Refusal.(type) { //nolint:errorlint // it is never wrapped
	case rpc.Status:
		return nameOf(uint32(refusal), "SUCCESS", "PROG_UNAVAIL", "PROG_MISMATCH", "PROC_UNAVAIL", "GARBAGE_ARGS", "SYSTEM_ERR")
	case rpc.AuthStat:
		return "AUTH_ERROR"
	case *rpc.VersionError:
		if refusal.RPC {
			return "RPC_MISMATCH"
		}
		return "PROG_MISMATCH"
	}
	return ""
}

// Parse sets m to the message in b, which has no record mark, and returns
// m.Err. What takes more than one message to know is left zero.
func (m *Message) Parse(b []byte) error {
	*m = Message{Size: len(b)}
	xid, typ, _ := header.Peek(b)
	if m.XID = xid; typ == header.TypeReply {
		var r header.Reply
		if m.Kind, m.Err = Reply, r.Parse(b); m.Err == nil && !r.OK() {
			m.Refusal = refusalIn(&r)
		}
		m.Verf, m.Body = opaqueAuth(r.Verf), r.Body
		return m.Err
	}
	var c header.Call
	m.Err = c.Parse(b)
	m.Prog, m.Vers, m.Num = c.Prog, c.Vers, c.Proc
	m.Cred, m.Verf, m.Body = opaqueAuth(c.Cred), opaqueAuth(c.Verf), c.Body
	m.unwrap(protectionOf(m.Cred))
	return m.Err
}

func refusalIn(r *header.Reply) error {
	switch {
	case r.Denied && r.Stat == header.AuthError:
		return rpc.AuthStat(r.AuthStat)
	case r.Denied || r.Stat == header.ProgMismatch:
		return &rpc.VersionError{Low: r.Low, High: r.High, RPC: r.Denied}
	}
	return rpc.Status(r.Stat)
}

func opaqueAuth(a header.Auth) rpc.OpaqueAuth {
	return rpc.OpaqueAuth{Flavor: rpc.Flavor(a.Flavor), Body: a.Body}
}

func word(b []byte, i int) uint32 { return binary.BigEndian.Uint32(b[4*i:]) }

// protectionOf reads an RPCSEC_GSS credential: a version, a control procedure,
// a sequence number and a service.
func protectionOf(cred rpc.OpaqueAuth) Protection {
	const data, integrity, privacy = 0, 2, 3
	switch {
	case cred.Flavor != rpc.AuthGSS || len(cred.Body) < 16:
		return Plain
	case word(cred.Body, 1) != data:
		return Control
	case word(cred.Body, 3) == integrity:
		return Integrity
	case word(cred.Body, 3) == privacy:
		return Encrypted
	}
	return Plain
}

// unwrap notes the protection. With integrity, the body is an opaque that holds
// a sequence number and the data, followed by a checksum.
func (m *Message) unwrap(p Protection) {
	if m.Protection = p; p != Integrity {
		return
	}
	if len(m.Body) < 8 || word(m.Body, 0) < 4 {
		m.Body = nil
		return
	}
	m.Body = m.Body[8:min(uint64(len(m.Body)), 4+uint64(word(m.Body, 0)))]
}
