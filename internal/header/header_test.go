package header

import (
	"bytes"
	"reflect"
	"testing"
)

func TestCall(t *testing.T) {
	cred, verf := Auth{1, []byte("abcde")}, Auth{6, []byte("v")}
	signed := AppendCall(nil, cred)
	PatchCall(signed, 7, 100003, 3, 6)
	if want := appendWords(nil, 7, 0, 2, 100003, 3, 6, 1, 5, 0x61626364, 0x65000000); !bytes.Equal(signed, want) {
		t.Fatalf("got %x, want %x", signed, want)
	}
	msg := verf.Append(signed)
	var got Call
	for n := range msg {
		if err := got.Parse(msg[:n]); err != ErrShort {
			t.Errorf("%d bytes gave %v", n, err)
		}
	}
	want := Call{7, 100003, 3, 6, cred, verf, signed, []byte("body")}
	if err := got.Parse(append(msg, "body"...)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// FuzzParse checks that what parses is encoded to a message of the same length
// and meaning. The bytes may differ in padding.
func FuzzParse(f *testing.F) {
	f.Add(appendWords(nil, 7, 0, 2, 100003, 3, 6, 1, 1, 0x61000000, 0, 0, 9))
	f.Add(appendWords(nil, 7, 1, 0, 2, 1, 0x61000000, 0, 9))
	f.Add(appendWords(nil, 7, 1, 0, 0, 0, 2, 3, 4))
	f.Add(appendWords(nil, 7, 1, 1, 0, 2, 2))
	f.Add(appendWords(nil, 7, 1, 1, 1, 5))
	f.Fuzz(func(t *testing.T, msg []byte) {
		var c, c2 Call
		if c.Parse(msg) == nil {
			b := append(c.Verf.Append(AppendCall(nil, c.Cred)), c.Body...)
			PatchCall(b, c.XID, c.Prog, c.Vers, c.Proc)
			err := c2.Parse(b)
			if c2.Signed = c.Signed; err != nil || len(b) != len(msg) || !reflect.DeepEqual(c, c2) {
				t.Errorf("call %x became %x", msg, b)
			}
		}
		var r, r2 Reply
		if r.Parse(msg) == nil {
			if b := append(r.Append(nil), r.Body...); r2.Parse(b) != nil || len(b) != len(msg) || !reflect.DeepEqual(r, r2) {
				t.Errorf("reply %x became %x", msg, b)
			}
		}
	})
}
