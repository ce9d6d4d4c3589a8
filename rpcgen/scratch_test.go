package rpcgen_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/oncrpc/oncrpc/rpcgen"
)

// A scratch is a Go module that uses this one.
type scratch struct {
	*testing.T
	dir string
}

func newScratch(t *testing.T) scratch {
	t.Helper()
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	s := scratch{t, t.TempDir()}
	s.write("go.mod", "module scratch\n\ngo 1.26.0\n")
	s.goTool(nil, "work", "init", ".", root)
	return s
}

// write makes a file in the module and returns its path.
func (s scratch) write(name, text string) string {
	s.Helper()
	path := filepath.Join(s.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		s.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		s.Fatal(err)
	}
	return path
}

// generate writes what rpcgen makes of files to name, and returns it.
func (s scratch) generate(name string, o rpcgen.Options, files ...string) string {
	s.Helper()
	code, err := rpcgen.Generate(o, files...)
	if err != nil {
		s.Fatal(err)
	}
	s.write(name, string(code))
	return string(code)
}

// goTool runs the go command in the module and returns what it prints.
func (s scratch) goTool(env []string, args ...string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), "go", args...)
	cmd.Dir = s.dir
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("go %v: %v\n%s", args, err, out)
	}
	return string(out)
}
