package rpcgen_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/oncrpc/oncrpc/rpcgen"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s scratch) read(name string) string {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(s.dir, name))
	must(s.T, err)
	return string(text)
}

// generateGo writes what rpcgen makes of the named types of pkg to its gen.go.
func (s scratch) generateGo(pkg string, specialize bool, names ...string) {
	s.Helper()
	dir := filepath.Join(s.dir, pkg)
	code, err := rpcgen.GenerateGo(rpcgen.GoOptions{Dir: dir, Output: filepath.Join(dir, "gen.go"), Specialize: specialize}, names...)
	must(s.T, err)
	s.write(pkg+"/gen.go", string(code))
}
