package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/rpcgen"
)

// A sample is a program for the user to edit.
type sample struct {
	suffix   string // of its folder's name
	generate func(rpcgen.Options, ...string) ([]byte, error)
}

var (
	sampleClient = &sample{"_client", rpcgen.SampleClient}
	sampleServer = &sample{"_server", rpcgen.SampleServer}
)

// loneSample generates the sample of -Sc or -Ss. It imports the stubs if the
// current folder is a package that could hold them.
func (c *command) loneSample(path string, stdout io.Writer) ([]byte, error) {
	var stubs string
	if pkg := packageFor("-"); pkg != "" && cmp.Or(c.Package, pkg) != "main" {
		stubs = importPath(".")
	}
	src, err := c.sampleSource(c.sample, stubs)
	if err == nil && stubs != "" && landsHere(path, stdout) {
		// A main package cannot share the folder's build, but go run takes it.
		src = append([]byte("//go:build ignore\n\n"), src...)
	}
	return src, err
}

// landsHere reports whether the output will be a file in the current folder.
func landsHere(path string, stdout io.Writer) bool {
	if path != "-" {
		return sameFile(filepath.Dir(path), ".")
	}
	f, ok := stdout.(*os.File)
	if !ok {
		return false
	}
	target, err := f.Stat()
	names, _ := filepath.Glob("*.go") // the pattern is sound
	return err == nil && slices.ContainsFunc(names, func(name string) bool {
		info, err := os.Stat(name)
		return err == nil && os.SameFile(info, target)
	})
}

// sampleSource generates s for stubs with the given import path, or for stubs
// in its own package if that is empty.
func (c *command) sampleSource(s *sample, stubs string) ([]byte, error) {
	o := c.Options
	o.ImportPath = stubs
	return s.generate(o, c.inputs...)
}

// importPath returns the import path of dir, or "" if it is in no module.
func importPath(dir string) string {
	cmd := exec.Command("go", "list", "-e", "-find", "-f", "{{if .Module}}{{.ImportPath}}{{end}}")
	cmd.Dir = dir
	out, _ := cmd.Output() // on failure it prints nothing
	return strings.TrimSpace(string(out))
}

// writeAll writes the stubs, and beside them a folder for each sample that is
// not there yet. A sample that cannot import the stubs gets a copy of them.
func (c *command) writeAll(log io.Writer) error {
	path := c.outputPath()
	src, err := c.stubs(path)
	if err != nil {
		return err
	}
	if err := c.write(path, src); err != nil {
		return err
	}
	if _, err := c.sampleSource(sampleClient, ""); errors.Is(err, rpcgen.ErrNoProgram) {
		fmt.Fprintln(log, "rpcgen: wrote only the stubs:", err)
		return nil
	}
	var stubs string
	if f, err := parseHead(path, src); err == nil && f.Name.Name != "main" {
		stubs = importPath(filepath.Dir(path))
	}
	for _, s := range []*sample{sampleClient, sampleServer} {
		dir := filepath.Join(filepath.Dir(path), stem(c.inputs[0])+s.suffix)
		if err := c.writeSample(s, dir, stubs, log); err != nil {
			return err
		}
	}
	return nil
}

func (c *command) writeSample(s *sample, dir, stubs string, log io.Writer) error {
	own := filepath.Join(dir, stem(c.inputs[0])+"_xdr.go")
	if _, err := os.Stat(own); err == nil || stubs == "" {
		o := c.Options
		o.Package, stubs = "main", ""
		src, err := rpcgen.Generate(o, c.inputs...)
		if err != nil {
			return err
		}
		if err := c.write(own, src); err != nil {
			return err
		}
	}
	path := filepath.Join(dir, "main.go")
	if _, err := os.Stat(path); err == nil {
		fmt.Fprintf(log, "rpcgen: kept %q; remove it to get a new sample\n", path)
		return nil
	}
	src, err := c.sampleSource(s, stubs)
	if err != nil {
		return err
	}
	return c.write(path, src)
}
