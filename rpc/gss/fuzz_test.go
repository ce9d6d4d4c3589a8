package gss

import (
	"bytes"
	"testing"

	"github.com/oncrpc/oncrpc/xdr"
)

// The parsers that do not copy must agree with package xdr.
func FuzzCredential(f *testing.F) {
	f.Add(credential{version, procData, 7, servicePrivacy, []byte("handle")}.append(nil))
	f.Fuzz(func(t *testing.T, b []byte) {
		var want struct {
			Version, Proc, Seq, Service uint32
			Handle                      []byte
		}
		_, err := xdr.Options{}.Consume(b, &want)
		got, ok := parseCredential(b)
		if ok != (err == nil) || ok && (!bytes.Equal(got.append(nil), must(xdr.Marshal(&want)))) {
			t.Errorf("got %+v, %v; want %+v, %v", got, ok, want, err)
		}
	})
}
