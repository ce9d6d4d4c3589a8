package conformance_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/conformance"
	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/rpcgen"
)

func readCorpus(t *testing.T) []conformance.Set {
	dir := os.Getenv("ONCRPC_CORPUS")
	if dir == "" {
		t.Skip("set ONCRPC_CORPUS to a folder of specs with a SETS.tsv file")
	}
	sets, err := conformance.ReadCorpus(dir)
	if err != nil {
		t.Fatal(err)
	}
	return sets
}

// requireFiles skips a set whose files come from a package that is not installed.
func requireFiles(t *testing.T, s conformance.Set) {
	for _, file := range s.Files {
		if strings.HasPrefix(file, "/usr/include/") {
			peer.File(t, file, "rpcsvc-proto, libtirpc-dev and libnsl-dev")
		}
	}
}

// scratchTest checks one set. All sets share a package, to be linked once.
const scratchTest = `package scratch

import (
	"testing"

	"%[1]s/internal/conformance"
	generic "%[1]s/scratch/%[2]s/generic"
	special "%[1]s/scratch/%[2]s/special"
)

func Test_%[2]s(t *testing.T) {
	t.Parallel()
	conformance.CheckAll(t, %[3]d, generic.TypeTable, special.TypeTable, %#[4]v...)
}
`

// A scratch is a module for generated code. Its path lies under this module's,
// so that it may import the checks.
type scratch struct{ dir string }

const module = "github.com/oncrpc/oncrpc"

func (s scratch) write(t *testing.T, name string, data []byte) {
	path := filepath.Join(s.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o666)); err != nil {
		t.Fatal(err)
	}
}

func (s scratch) add(t *testing.T, set conformance.Set) {
	for _, mode := range []string{"generic", "special"} {
		src, err := rpcgen.Generate(rpcgen.Options{Package: mode, Specialize: mode == "special"}, set.Files...)
		if err != nil {
			t.Fatal(err)
		}
		table, err := conformance.TableSource(src)
		if err != nil {
			t.Fatal(err)
		}
		s.write(t, filepath.Join(set.Name, mode, "types.go"), src)
		s.write(t, filepath.Join(set.Name, mode, "table.go"), table)
	}
	s.write(t, set.Name+"_set_test.go", fmt.Appendf(nil, scratchTest, module, set.Name, *samples/5, set.Files))
}

func (s scratch) goCommand(t *testing.T, args ...string) {
	cmd := exec.CommandContext(t.Context(), peer.Program(t, "go", "golang"), args...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "GOWORK="+filepath.Join(s.dir, "go.work"))
	out, err := cmd.CombinedOutput()
	if t.Logf("go %s:\n%.20000s", strings.Join(args, " "), out); err != nil {
		t.Error(err)
	}
}

// TestCorpus builds, vets and checks the sets that -run selects.
func TestCorpus(t *testing.T) {
	sets := readCorpus(t)
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	s, added := scratch{t.TempDir()}, false
	s.write(t, "go.mod", []byte("module "+module+"/scratch\n\ngo 1.26.0\n"))
	s.write(t, "go.work", fmt.Appendf(nil, "go 1.26.0\n\nuse .\nuse %q\n", root))
	for _, set := range sets {
		t.Run(set.Name, func(t *testing.T) {
			requireFiles(t, set)
			s.add(t, set)
			added = true
		})
	}
	if added {
		// Without -trimpath, the build cache would miss in each new directory.
		s.goCommand(t, "test", "-trimpath", "-vet=off", "-count=1", "-timeout=5m", ".")
		s.goCommand(t, "vet", "-trimpath", "./...")
	}
}

// beyondC says why C rpcgen cannot build a set.
var beyondC = map[string]string{
	"stellar":           "namespaces, and anonymous structs and unions",
	"buildbarn_nested":  "anonymous structs",
	"buildbarn_nfsv4":   "anonymous unions",
	"buildbarn_nlm":     "types held by value before they are defined",
	"buildbarn_rfc4506": "anonymous structs",
	"buildbarn_rpcv2":   "anonymous unions",
}

func TestCorpusInC(t *testing.T) {
	for _, s := range readCorpus(t) {
		t.Run(s.Name, func(t *testing.T) {
			if why := beyondC[s.Name]; why != "" {
				t.Skip("C rpcgen cannot build it: " + why)
			}
			t.Parallel()
			requireFiles(t, s)
			if err := checkLibtirpc(peer.NewC(t), *samples/5, s.Files...); err != nil {
				t.Errorf("%.3000v", err)
			}
		})
	}
}
