package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var notInStem = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// stem returns the start of the names of files made from input. The go command
// skips a name that starts with _ or a dot, and looks for _test, _linux and
// the like just before the first dot. The stem has no dot, and gets a suffix.
func stem(input string) string {
	base := filepath.Base(input)
	base = notInStem.ReplaceAllString(strings.TrimSuffix(base, filepath.Ext(base)), "_")
	if base = strings.Trim(base, "_-"); base == "" {
		return "spec"
	}
	return base
}

// packageFor returns the package that a Go file saved as path would join, or "".
func packageFor(path string) string {
	dir := filepath.Dir(path)
	if name := os.Getenv("GOPACKAGE"); name != "" && sameFile(dir, ".") {
		if strings.HasSuffix(path, "_test.go") {
			return name
		}
		return strings.TrimSuffix(name, "_test")
	}
	entries, _ := os.ReadDir(dir) // a folder yet to be made has no package
	var ofTests string
	for _, e := range entries {
		other := filepath.Join(dir, e.Name())
		if filepath.Ext(other) != ".go" || sameFile(other, path) {
			continue
		}
		if inBuild, _ := build.Default.MatchFile(dir, e.Name()); !inBuild {
			continue
		}
		switch f, err := parseHead(other, nil); {
		case err != nil:
		case strings.HasSuffix(other, "_test.go"):
			ofTests = strings.TrimSuffix(f.Name.Name, "_test")
		default:
			return f.Name.Name
		}
	}
	return ofTests
}

// parseHead parses a Go file as far as its package clause. It reads the file
// at path if src is nil.
func parseHead(path string, src []byte) (*ast.File, error) {
	if src == nil {
		var err error
		if src, err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return parser.ParseFile(token.NewFileSet(), path, src, parser.PackageClauseOnly|parser.ParseComments)
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// write saves src as path, unless that would lose someone's work.
func (c *command) write(path string, src []byte) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if err = os.MkdirAll(filepath.Dir(path), 0o777); err == nil {
			err = replace(path, src, nil)
		}
	case err != nil:
	case !info.Mode().IsRegular(): // such as /dev/stdout
		err = os.WriteFile(path, src, 0o666)
	default:
		if err = c.mayReplace(path, info); err == nil {
			err = replace(path, src, info)
		}
	}
	if err != nil {
		return fmt.Errorf("rpcgen: cannot write %q: %w", path, err)
	}
	return nil
}

func (c *command) mayReplace(path string, info fs.FileInfo) error {
	for _, input := range c.inputs {
		if sameFile(input, path) {
			return errors.New("it is an input")
		}
	}
	if info.Size() == 0 || c.export && isExport(path) {
		return nil
	}
	if f, err := parseHead(path, nil); err != nil || !ast.IsGenerated(f) {
		return errors.New("it is not marked as generated code; remove it, or choose another name with -o")
	}
	return nil
}

// replace puts src at path in one step. It keeps the permissions of the old
// file, if there is one, and any symbolic link to it.
func replace(path string, src []byte, old fs.FileInfo) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	// Unlike os.CreateTemp, this lets the umask choose a new file's mode.
	temp := filepath.Join(filepath.Dir(path), ".rpcgen-"+rand.Text())
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(src)
	err = errors.Join(err, f.Close())
	if err == nil && old != nil {
		err = os.Chmod(temp, old.Mode().Perm())
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp) // err is the one to report
	}
	return err
}
