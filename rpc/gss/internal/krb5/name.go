// Package krb5 is the Kerberos mechanism of GSS-API (RFC 4121), with AES keys.
//
// gokrb5 supplies the ASN.1 messages, keytabs, key derivation and encryption.
// Where another part of it is not used, the code that takes its place says why.
package krb5

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A Name is a principal. Its realm may be left open.
type Name struct {
	parts []string
	realm string
}

// ParseName parses "part/part@REALM", in which a backslash makes the next
// character an ordinary one.
func ParseName(text string) (Name, error) {
	var (
		fields         []string
		field          []byte
		escaped, realm bool
	)
	for _, c := range []byte(text) {
		switch {
		case escaped:
			field, escaped = append(field, c), false
		case c == '\\':
			escaped = true
		case c == '@' && realm:
			return Name{}, fmt.Errorf("the principal %q has two realms", text)
		case c == '@' || c == '/' && !realm:
			fields, field, realm = append(fields, string(field)), nil, c == '@'
		default:
			field = append(field, c)
		}
	}
	if fields = append(fields, string(field)); escaped || slices.Contains(fields, "") {
		return Name{}, fmt.Errorf("the principal %q is incomplete", text)
	}
	if realm {
		return Name{fields[:len(fields)-1], fields[len(fields)-1]}, nil
	}
	return Name{parts: fields}, nil
}

// ParseService is like [ParseName], but takes "service@host" for "service/host".
// The host is not looked up, since DNS can be forged.
func ParseService(text string) (Name, error) {
	n, err := ParseName(text)
	if len(n.parts) == 1 && n.realm != "" {
		n = Name{parts: []string{n.parts[0], strings.ToLower(strings.TrimSuffix(n.realm, "."))}}
	}
	return n, err
}

// String returns a text that no other name has, without control characters.
func (n Name) String() string {
	var b strings.Builder
	for i, part := range n.parts {
		if i > 0 {
			b.WriteByte('/')
		}
		writeEscaped(&b, part)
	}
	if n.realm != "" {
		b.WriteByte('@')
		writeEscaped(&b, n.realm)
	}
	return b.String()
}

func writeEscaped(b *strings.Builder, text string) {
	for i, r := range text {
		switch {
		case r == '/' || r == '@' || r == '\\':
			b.WriteString(`\` + string(r))
		case r == unicode.ReplacementChar && !strings.HasPrefix(text[i:], string(r)):
			fmt.Fprintf(b, `\x%02x`, text[i])
		case !unicode.IsPrint(r):
			fmt.Fprintf(b, `\u{%x}`, r)
		default:
			b.WriteRune(r)
		}
	}
}

// covers reports whether other is n, in any realm if that of n is open.
func (n Name) covers(other Name) bool {
	return slices.Equal(n.parts, other.parts) && (n.realm == "" || n.realm == other.realm)
}

func (n Name) equal(other Name) bool { return n.realm == other.realm && n.covers(other) }

func (n Name) isZero() bool { return len(n.parts) == 0 }

// grantor returns the name of the tickets that get others from a realm.
func grantor(realm, issuer string) Name { return Name{[]string{"krbtgt", realm}, issuer} }

func (n Name) isGrantor() bool { return len(n.parts) == 2 && n.parts[0] == "krbtgt" }

func (n Name) wire() types.PrincipalName {
	if n.isGrantor() {
		return types.PrincipalName{NameType: nametype.KRB_NT_SRV_INST, NameString: n.parts}
	}
	return types.PrincipalName{NameType: nametype.KRB_NT_PRINCIPAL, NameString: n.parts}
}
