package gotypes

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

// FuzzDirective checks that a comment gives both numbers or an error.
func FuzzDirective(f *testing.F) {
	for _, text := range []string{"rpc:program 0x20000101 1", "rpc:program 1 2 // why", " rpc:program 1", "rpc:proc 1", "rpc:program -1 4294967296", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		fset := token.NewFileSet()
		file, err := parser.ParseFile(fset, "a.go", "//"+text+"\npackage p", parser.ParseComments)
		if err != nil {
			return
		}
		l := loader{pkg: &packages.Package{Fset: fset, Types: types.NewPackage("p", "p"), Syntax: []*ast.File{file}}}
		numbers := l.numbers(file.Comments, "program NUMBER VERSION", site{file.Package, "T"})
		if len(l.errs) == 0 && (len(numbers) != 2 || !strings.Contains(text, "rpc:program")) {
			t.Errorf("%q gave %v and no error", text, numbers)
		}
	})
}
