package conformance_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/oncrpc/oncrpc/internal/conformance"
	"github.com/oncrpc/oncrpc/internal/conformance/wire"
	"github.com/oncrpc/oncrpc/internal/peer"
)

// buildC builds a program from a file in testdata and more arguments for gcc.
func buildC(c *peer.C, name string, args ...string) (string, error) {
	if err := c.Copy(filepath.Join("testdata", name+".c")); err != nil {
		return "", err
	}
	return c.Build(name, append(args, name+".c", "spec_xdr.c")...)
}

// ownC returns a directory with C rpcgen's output for the specs that it can read.
func ownC(t *testing.T) *peer.C {
	c := peer.NewC(t)
	if _, err := conformance.GenerateC(c, cFiles...); err != nil {
		t.Fatal(err)
	}
	return c
}

// checkLibtirpc requires that libtirpc, like both modes, gives back the bytes of
// the first n samples of each type, and that it agrees with [wire.Judge] about
// which of their mutations are valid.
func checkLibtirpc(c *peer.C, n uint64, files ...string) error {
	types, err := conformance.GenerateC(c, files...)
	if err != nil {
		return err
	}
	type request struct {
		typ      *conformance.Type
		input    []byte
		pristine bool
	}
	var requests []request
	var table, stdin []byte
	for i, typ := range types {
		table = fmt.Appendf(table, "TYPE(%s)\n", typ.CName)
		send := func(input []byte, pristine bool) {
			requests = append(requests, request{typ, input, pristine})
			stdin = binary.BigEndian.AppendUint32(stdin, uint32(i))
			stdin = append(binary.BigEndian.AppendUint32(stdin, uint32(len(input))), input...)
		}
		for sample, r := range typ.Samples(n) {
			send(sample.Bytes, true)
			// libtirpc would allocate whatever a false length asks for.
			if input := sample.Mutate(r); wire.Judge(typ.Schema, input).Fault != wire.Truncated {
				send(input, false)
			}
		}
	}
	if err := c.WriteFile("types.inc", table); err != nil {
		return err
	}
	// The macro hides libtirpc's rpcbind stubs, which a spec may declare too.
	program, err := buildC(c, "reencode", "-D_RPC_RPCB_CLNT_H")
	if err != nil {
		return err
	}
	cmd := exec.Command(program)
	cmd.Stdin = bytes.NewReader(stdin)
	replies, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("reencode: %w", err)
	}
	for _, req := range requests {
		const refused = 1<<32 - 1
		size, got := binary.BigEndian.Uint32(replies), []byte(nil)
		if replies = replies[4:]; size != refused {
			got, replies = replies[:size], replies[size:]
		}
		fault := wire.Judge(req.typ.Schema, req.input).Fault
		if req.pristine && !bytes.Equal(got, req.input) || fault != wire.TooBig && (size == refused) != (fault != wire.None) {
			return fmt.Errorf("%s: libtirpc turns %x, with fault %q, into %x", req.typ.CName, req.input, fault, got)
		}
	}
	return nil
}

func TestLibtirpcGivesTheSameBytes(t *testing.T) {
	if err := checkLibtirpc(peer.NewC(t), *samples, cFiles...); err != nil {
		t.Errorf("%.3000v", err)
	}
}
