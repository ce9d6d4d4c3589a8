package nfs

import (
	"testing"

	"github.com/oncrpc/oncrpc/nfs/nfs4"
)

func TestOwners(t *testing.T) {
	var names accounts
	for owner, want := range map[string]account{
		"0": {0, ""}, "4294967295": {1<<32 - 1, ""}, "": {nobody, ""}, "4294967296": {nobody, "4294967296"}, "-2": {nobody, "-2"},
		"no-such-user@example.com": {nobody, "no-such-user@example.com"}, "root\x00x@example.com": {nobody, "root\x00x@example.com"},
	} {
		if id, name := names.id(users, []byte(owner)); (account{id, name}) != want {
			t.Errorf("%q gives %d and %q", owner, id, name)
		}
	}
}

func FuzzAttributes(f *testing.F) {
	f.Add(uint64(nodeAttrs), make([]byte, 108))
	f.Add(uint64(spaceAttrs|limitAttrs), make([]byte, 68))
	f.Add(uint64(1<<nfs4.FATTR4_OWNER), []byte("\x00\x00\x00\x03a@b\x00"))
	var names accounts
	f.Fuzz(func(t *testing.T, mask uint64, values []byte) {
		decode := func(values []byte) error {
			return new(attrs4).decode(&nfs4.Fattr4{Attrmask: attrMask(mask).bitmap(), AttrVals: values}, &names)
		}
		if decode(values) == nil && (decode(append(values, 0)) == nil || len(values) > 0 && decode(values[:len(values)-1]) == nil) {
			t.Fatal("the attributes have more than one length")
		}
	})
}
