package krb5

import (
	"errors"
	"fmt"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
)

// ErrNoTicket means that the ticket cache is missing, unreadable or expired.
var ErrNoTicket = errors.New("no Kerberos ticket")

// A Code is an error of RFC 4120, section 7.5.9.
type Code int32

func (c Code) Error() string { return errorcode.Lookup(int32(c)) }

// minorBase is the minor status of GSS-API that MIT and Heimdal give to Code 0.
const minorBase = 0x96c73a00

// Minor returns c as a minor status.
func (c Code) Minor() uint32 { return minorBase + uint32(c) }

// CodeOf returns the Code in a minor status, if there is one.
func CodeOf(minor uint32) (Code, bool) { return Code(minor - minorBase), minor-minorBase < 128 }

// guard runs a part of gokrb5 that trusts lengths in its input.
func guard(f func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errMalformed
		}
	}()
	return f()
}

var errMalformed = errors.New("malformed Kerberos message")

// decode fills in one of gokrb5's messages. Its errors can quote the input at
// length, so they are replaced.
func decode(message interface{ Unmarshal([]byte) error }, data []byte) error {
	if guard(func() error { return message.Unmarshal(data) }) != nil {
		return fmt.Errorf("%w (%T)", errMalformed, message)
	}
	return nil
}

const (
	// ErrReplay refuses a token that has been seen before.
	ErrReplay = Code(errorcode.KRB_AP_ERR_REPEAT)
	// ErrNoKey refuses a token because the server's keytab is unusable.
	ErrNoKey = Code(errorcode.KRB_AP_ERR_NOKEY)
)
