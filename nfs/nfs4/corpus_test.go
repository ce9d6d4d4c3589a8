package nfs4_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/oncrpc/oncrpc/internal/conformance"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/xdr"
)

// Random messages that follow the IETF's specifications come through unchanged.
func TestCorpus(t *testing.T) {
	dir := os.Getenv("ONCRPC_CORPUS")
	if dir == "" {
		t.Skip("set ONCRPC_CORPUS to a folder with ietf/nfs4.x and ietf/nfsv41.x")
	}
	for _, file := range []string{"nfs4.x", "nfsv41.x"} {
		types, err := conformance.Load(filepath.Join(dir, "ietf", file))
		if err != nil {
			t.Fatal(err)
		}
		for name, ours := range map[string]conformance.Value{
			"COMPOUND4args": new(nfs4.COMPOUND4args), "COMPOUND4res": new(nfs4.COMPOUND4res),
			"CBCOMPOUND4args": new(nfs4.CBCOMPOUND4args), "CBCOMPOUND4res": new(nfs4.CBCOMPOUND4res),
		} {
			theirs := types[slices.IndexFunc(types, func(t *conformance.Type) bool { return t.Name == name })]
			for sample := range theirs.Samples(800) {
				if err := (xdr.Options{Strict: true}).Unmarshal(sample.Bytes, ours); err != nil {
					t.Fatalf("%s of %s: %v", name, file, err)
				}
				if again, err := ours.MarshalBinary(); err != nil || !bytes.Equal(again, sample.Bytes) {
					t.Fatalf("%s of %s: %x became %x, %v", name, file, sample.Bytes, again, err)
				}
			}
		}
	}
}
