package rpcgen_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/rpcgen"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// generateGo writes what rpcgen makes of the named types of pkg to its gen.go.
func (s scratch) generateGo(pkg string, specialize bool, names ...string) {
	s.Helper()
	dir := filepath.Join(s.dir, pkg)
	code, err := rpcgen.GenerateGo(rpcgen.GoOptions{Dir: dir, Output: filepath.Join(dir, "gen.go"), Specialize: specialize}, names...)
	must(s.T, err)
	s.write(pkg+"/gen.go", string(code))
}

func TestGoService(t *testing.T) {
	t.Parallel()
	s := newScratch(t)
	for _, mode := range []string{"generic", "specialized"} {
		must(t, os.CopyFS(filepath.Join(s.dir, mode), os.DirFS("testdata/service")))
		s.generateGo(mode, mode == "specialized", "Store", "next")
	}
	s.goTool(nil, "run", "./generic")
	s.goTool(nil, "run", "./specialized")

	t.Run("C", func(t *testing.T) {
		c := peer.NewC(t)
		spec, err := rpcgen.ExportGo(rpcgen.GoOptions{Dir: filepath.Join(s.dir, "generic")}, "Store", "next")
		must(t, err)
		must(t, c.WriteFile("store.x", spec))
		must(t, c.Copy("testdata/service_client.c"))
		must(t, c.RPCGen("store"))
		client, err := c.Build("client", "service_client.c", "store_xdr.c", "store_clnt.c")
		must(t, err)
		const want = "ping 0\nsum[2147483647 5 -2] 2147483650\n42 bolt map[nut:9] 2001-02-03T05:05:06Z\n1 order 7: missing (ErrMissing)\n"
		if got := s.goTool(nil, "run", "./specialized", client); got != want {
			t.Errorf("the C client printed:\n%swant:\n%s", got, want)
		}
	})
}

// As a macro, AUTH_NONE would change the flavor that a C program sends.
func TestExportLeavesCMacrosAlone(t *testing.T) {
	t.Parallel()
	s := newScratch(t)
	s.write("p/p.go", "package p\nimport \"context\"\n//rpc:program 1 1\ntype Auth interface {\nNone(context.Context) error //rpc:proc 7\n}\n")
	spec, err := rpcgen.ExportGo(rpcgen.GoOptions{Dir: filepath.Join(s.dir, "p")}, "Auth")
	if err != nil || !strings.Contains(string(spec), " AUTH_NONE_(void) = 7;") {
		t.Errorf("%v\n%s", err, spec)
	}
}

func TestStaleOutputDoesNotCompile(t *testing.T) {
	t.Parallel()
	const own = `package p
import ("context"; "scratch/base/q")
type Order struct {
	A, B int32
	Name string "xdr:\"max=9\""
	Items []Item
	Far q.Far
	Key Key
	skipped int32
}
type Item struct{ Level Level; Hash [size]byte; In struct{ N uint32 } }
type Level uint32
type Key = Code
type Code = int32
const size = 4
//rpc:program 1 1
type Service interface {
	Get(context.Context, uint32) error //rpc:proc 1
}
`
	const far = "package q\ntype Far struct{ X, Y Unit }\ntype Unit int32\n"
	changes := [][2]string{
		{"A, B int32", "A, B, C int32"}, {"A, B int32", "B, A int32"}, {"A, B int32", "A, B uint32"},
		{"max=9", "max=8"}, {"[]Item", `[]Item "xdr:\"list\""`}, {"skipped", "Skipped"},
		{"Level Level;", `Level Level "xdr:\"-\"";`}, {"Level uint32", "Level uint64"}, {"size = 4", "size = 3"},
		{"N uint32", "N, M uint32"}, {"Code = int32", "Code = int64"}, {"X, Y", "X, Y, z"}, {"Unit int32", "Unit int64"},
		{"Level uint32", "Level uint32\nfunc (Level) AppendXDR(b []byte) ([]byte, error) { return b, nil }"},
		{"Unit int32", "Unit int32\nfunc (*Unit) AppendXDR(b []byte) ([]byte, error) { return b, nil }"},
		{"Context, uint32", "Context, uint64"}, {"proc 1\n", "proc 1\nPut(context.Context) error //rpc:proc 2\n"},
	}
	s := newScratch(t)
	s.write("base/p.go", own)
	s.write("base/q/q.go", far)
	s.generateGo("base", true, "Order", "Service")
	code, err := os.ReadFile(filepath.Join(s.dir, "base/gen.go"))
	must(t, err)
	for i, change := range changes {
		dir := fmt.Sprint("change", i)
		moved, changed := strings.NewReplacer("scratch/base", "scratch/"+dir), strings.NewReplacer(change[:]...)
		s.write(dir+"/p.go", moved.Replace(changed.Replace(own)))
		s.write(dir+"/q/q.go", changed.Replace(far))
		s.write(dir+"/gen.go", moved.Replace(string(code)))
	}
	build := exec.CommandContext(t.Context(), "go", "build", "./...")
	build.Dir = s.dir
	out, _ := build.CombinedOutput()
	for i, change := range changes {
		if !strings.Contains(string(out), filepath.Join(fmt.Sprint("change", i), "gen.go:")) {
			t.Errorf("stale output compiles after changing %q to %q", change[0], change[1])
		}
	}
	if strings.Contains(string(out), "# scratch/base") {
		t.Errorf("current output does not compile:\n%s", out)
	}
}
