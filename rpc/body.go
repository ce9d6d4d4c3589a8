package rpc

import (
	"fmt"
	"runtime/debug"

	"github.com/oncrpc/oncrpc/xdr"
)

// Void is the argument or result type of a procedure that has none.
type Void struct{}

// AppendXDR appends nothing.
func (*Void) AppendXDR(b []byte) ([]byte, error) { return b, nil }

// ConsumeXDR consumes nothing.
func (*Void) ConsumeXDR(b []byte, _ *xdr.State) ([]byte, error) { return b, nil }

// Raw is the argument or result type for bodies that stay encoded, as in a
// proxy.
type Raw []byte

// AppendXDR appends r as it is.
func (r *Raw) AppendXDR(b []byte) ([]byte, error) { return append(b, *r...), nil }

// ConsumeXDR copies all of b.
func (r *Raw) ConsumeXDR(b []byte, _ *xdr.State) ([]byte, error) {
	*r = append((*r)[:0], b...)
	return b[len(b):], nil
}

// A panicError is a panic in a handler or a codec.
type panicError struct {
	value any
	stack []byte
}

func (e *panicError) Error() string { return fmt.Sprint("panic: ", e.value) }

// catch, when deferred, turns a panic into an error. Codecs need it too: they
// run on goroutines that work for the whole connection.
func catch(err *error) {
	if v := recover(); v != nil {
		*err = &panicError{v, debug.Stack()}
	}
}

// decodeBody decodes arguments or a result into v, unless v is nil. Like C
// implementations, it ignores trailing bytes.
func decodeBody(o xdr.Options, body []byte, v any) (err error) {
	if v == nil {
		return nil
	}
	defer catch(&err)
	o.Alias = false // body is about to be reused
	_, err = o.Consume(body, v)
	return err
}

// appendBody encodes arguments or a result at the end of p. A large opaque at
// the end of v is not copied.
func (p *packet) appendBody(o xdr.Options, v any) (err error) {
	if v == nil {
		return nil
	}
	defer catch(&err)
	head, tail, err := o.AppendHead(p.head, v)
	if err == nil {
		p.head, p.tail = head, tail
	}
	return err
}
