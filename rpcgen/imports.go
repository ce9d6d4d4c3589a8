package rpcgen

import (
	"fmt"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/internal/idl"
	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

// A foreign name is one that another Go package declares.
type foreign struct{ path, pkg, name string }

// ref returns the Go expression for a constant or type.
func (g *generator) ref(decl schema.Decl) string {
	if f := g.imported[decl.Declared()]; f != nil {
		g.imports[f.path] = f.pkg
		return f.pkg + "." + f.name
	}
	return g.names.Of(decl)
}

// findImported notes which declarations other Go packages hold. Their names
// there are found by naming the files of each package on their own.
func (g *generator) findImported(spec *schema.Spec, config idl.Config) error {
	files := map[string][]string{}
	for _, file := range slices.Sorted(maps.Keys(g.Imports)) {
		files[g.Imports[file]] = append(files[g.Imports[file]], file)
	}
	found := map[origin]*foreign{}
	packages := naming.NewScope()
	for _, importPath := range slices.Sorted(maps.Keys(files)) {
		if importPath == "" || strings.ContainsFunc(importPath, notInImportPath) {
			return fmt.Errorf("%q is not a Go import path", importPath)
		}
		other, err := idl.Load(config, files[importPath]...)
		if err != nil {
			return err
		}
		pkg := PackageName(path.Base(importPath))
		if isReserved(strings.TrimRight(pkg, "0123456789")) || isReserved(pkg) {
			pkg += "pkg"
		}
		pkg = packages.Claim(pkg)
		g.importNames[pkg] = true
		names := naming.Assign(other)
		for _, decl := range declarations(other) {
			at := originOf(decl)
			// A file that several packages include belongs to the one given for it.
			if at.file != "" && (found[at] == nil || slices.ContainsFunc(files[importPath], at.isIn)) {
				found[at] = &foreign{importPath, pkg, names.Of(decl)}
			}
		}
	}
	if len(found) > 0 {
		for _, decl := range declarations(spec) {
			g.imported[decl.Declared()] = found[originOf(decl)]
		}
	}
	return nil
}

func notInImportPath(r rune) bool {
	return !token.IsIdentifier("x"+string(r)) && !strings.ContainsRune("-.~+/", r)
}

// declarations returns those of spec, with the members of its enums.
func declarations(spec *schema.Spec) []schema.Decl {
	decls := slices.Clone(spec.Decls)
	for _, d := range spec.Defs() {
		for _, member := range d.Type.Members {
			decls = append(decls, member)
		}
	}
	return decls
}

// An origin identifies a declaration across separate loads.
type origin struct {
	file, name   string
	line, column int
}

func originOf(decl schema.Decl) origin {
	id := decl.Declared()
	if id.Pos.Filename == "" {
		return origin{}
	}
	return origin{absolute(id.Pos.Filename), id.Name, id.Pos.Line, id.Pos.Column}
}

func (o origin) isIn(file string) bool { return o.file == absolute(file) }

func absolute(file string) string {
	if abs, err := filepath.Abs(file); err == nil {
		return abs
	}
	return file
}
