package conformance_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/conformance"
	"github.com/oncrpc/oncrpc/internal/conformance/wire"
	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/internal/schema"
)

var (
	typedefLine = regexp.MustCompile(`(?m)^typedef\s[^;\n]*;`)
	includeLine = regexp.MustCompile(`(?m)^#\s*include\s+"(.*)"`)
	// foreign matches what C rpcgen either cannot read, or would pass on to the
	// C compiler: % lines, package and import lines, and comments.
	foreign    = regexp.MustCompile(`(?m)^[ \t]*%(.*\\\n)*.*|^(package|import) ".*|/\*(?s:.*?)\*/|//.*`)
	defineLine = regexp.MustCompile(`^%\s*#\s*define\s+\w+\s+[^\\]*$`)
)

// cSpec joins files into one spec for C rpcgen. It changes no declaration,
// and drops files and typedefs that it has seen.
func cSpec(seen map[string]bool, files ...string) (spec []byte, err error) {
	for _, file := range files {
		if seen[file] {
			continue
		}
		seen[file] = true
		text, readErr := os.ReadFile(file)
		text = foreign.ReplaceAllFunc(text, func(match []byte) []byte {
			if defineLine.Match(match) {
				return append([]byte("%"), foreign.ReplaceAll(match[1:], nil)...)
			}
			return []byte(" ")
		})
		text = typedefLine.ReplaceAllFunc(text, func(line []byte) []byte {
			key := strings.Join(strings.Fields(string(line)), " ")
			if seen[key] {
				return nil
			}
			seen[key] = true
			return line
		})
		text = includeLine.ReplaceAllFunc(text, func(line []byte) []byte {
			included, includeErr := cSpec(seen, filepath.Join(filepath.Dir(file), string(includeLine.FindSubmatch(line)[1])))
			err = errors.Join(err, includeErr)
			return included
		})
		spec, err = append(append(spec, text...), '\n'), errors.Join(err, readErr)
	}
	return spec, err
}

// generateC leaves C rpcgen's output for files in c, as spec.h and so on. It
// returns the types that C now has.
func generateC(c *peer.C, files ...string) ([]*conformance.Type, error) {
	types, loadErr := conformance.Load(files...)
	types = slices.DeleteFunc(types, func(t *conformance.Type) bool { return t.CName == "" })
	spec, readErr := cSpec(map[string]bool{}, files...)

	// Macros keep the spec's types apart from libtirpc's, and early typedefs
	// let a pointer come before the struct that it points to.
	prelude := []byte("#ifdef RPC_HDR\n%#include \"shim.h\"\n")
	for _, t := range types {
		prelude = fmt.Appendf(prelude, "%%#define %s spec_%[1]s\n%%#define xdr_%[1]s xdr_spec_%[1]s\n", t.CName)
		if t.Schema.Kind == schema.Struct || t.Schema.Kind == schema.Union {
			prelude = fmt.Appendf(prelude, "%%typedef struct %s %[1]s;\n", t.CName)
		}
	}
	spec = slices.Concat(prelude, []byte("#endif\n"), spec)
	if err := errors.Join(loadErr, readErr, c.Copy("testdata/shim.h"), c.WriteFile("spec.x", spec)); err != nil {
		return nil, err
	}
	return types, c.RPCGen("spec", "-N")
}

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
	if _, err := generateC(c, cFiles...); err != nil {
		t.Fatal(err)
	}
	return c
}

// checkLibtirpc requires that libtirpc, like both modes, gives back the bytes of
// the first n samples of each type, and that it agrees with [wire.Judge] about
// which of their mutations are valid.
func checkLibtirpc(c *peer.C, n uint64, files ...string) error {
	types, err := generateC(c, files...)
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
