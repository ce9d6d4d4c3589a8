package conformance

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/internal/schema"
)

//go:embed testdata/shim.h
var shim []byte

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

// GenerateC leaves C rpcgen's output for files in c, as spec.h and so on. It
// returns the types that C now has.
func GenerateC(c *peer.C, files ...string) ([]*Type, error) {
	types, loadErr := Load(files...)
	types = slices.DeleteFunc(types, func(t *Type) bool { return t.CName == "" })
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
	if err := errors.Join(loadErr, readErr, c.WriteFile("shim.h", shim), c.WriteFile("spec.x", spec)); err != nil {
		return nil, err
	}
	return types, c.RPCGen("spec", "-N")
}
