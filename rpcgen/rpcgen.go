// Package rpcgen compiles specifications in the XDR and RPC languages of
// RFC 4506 and RFC 5531 to Go. It is the library behind the rpcgen command.
//
// For each type it makes a plan: a short list of steps, from which it prints
// the encoder, the decoder and the size. Generic output is that plan as it is,
// one primitive a field. Specialized output is the same plan after passes that
// inline small types, fuse fixed fields into runs and turn arrays into vector
// operations, and it prints a second decoder for input that has no fault.
// Both have the same types and bytes, and accept the same inputs.
package rpcgen

import (
	"errors"
	"fmt"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/internal/idl"
	"github.com/oncrpc/oncrpc/internal/naming"
	"github.com/oncrpc/oncrpc/internal/schema"
)

// Parts is a set of the parts of generated code. Files with different parts of
// one specification build together as a package.
type Parts uint8

// The parts.
const (
	Types  Parts = 1 << iota // constants, types and procedure descriptors
	Codecs                   // the methods that encode and decode
	Client                   // typed clients
	Server                   // server interfaces and their registration
)

// Options says what to generate. The zero value gives generic code with all parts.
type Options struct {
	// Package names the Go package. If empty, the name comes from the package
	// directive of the specification, or else from its first file.
	Package string
	// Specialize selects fixed-layout codecs.
	Specialize bool
	// Defines holds preprocessor macros, which can also supply constants.
	Defines map[string]string
	// IncludeDirs is searched for included and imported files.
	IncludeDirs []string
	// Imports maps .x files to the Go packages that rpcgen made of them. The
	// output refers to their constants and types and does not repeat them.
	Imports map[string]string
	// ImportPath is where the samples import the generated package from. If
	// empty, they are part of that package.
	ImportPath string
	// Parts selects what to print. Zero means everything.
	Parts Parts
}

// Generate returns one formatted Go file for the given .x files. The same input
// always gives the same output. Mistakes in the input are reported together,
// each as file:line:column.
func Generate(o Options, files ...string) ([]byte, error) {
	g, spec, err := newGenerator(o, files)
	if err != nil {
		return nil, err
	}
	g.declarations(spec)
	return g.file(g.header(files))
}

type generator struct {
	Options
	printer
	layout      *schema.Layout
	names       *naming.Names
	enumOf      map[*schema.Const]*schema.Def
	imported    map[*schema.Ident]*foreign
	importNames map[string]bool
	messages    map[*schema.Def]bool // arguments and results
	costs       map[site]int
	noTail      map[*schema.Def]bool

	fills    bool   // the encoder being printed fills b, and does not append
	taking   bool   // the decoder being printed is takeXDR
	linkName string // the link of the opLinked being printed
}

func newGenerator(o Options, files []string) (*generator, *schema.Spec, error) {
	if len(files) == 0 {
		return nil, nil, errors.New("no input files")
	}
	if o.Package != "" && (!token.IsIdentifier(o.Package) || o.Package == "_") {
		return nil, nil, fmt.Errorf("%q is not a Go package name", o.Package)
	}
	config := idl.Config{Defines: o.Defines, IncludeDirs: o.IncludeDirs}
	spec, err := idl.Load(config, slices.Concat(files, slices.Sorted(maps.Keys(o.Imports)))...)
	if err != nil {
		return nil, nil, err
	}
	if o.Package == "" && spec.Package != "" {
		o.Package = PackageName(spec.Package)
	} else if o.Package == "" {
		o.Package = PackageName(strings.TrimSuffix(filepath.Base(files[0]), ".x"))
	}
	if o.Parts == 0 {
		o.Parts = Types | Codecs | Client | Server
	}
	schema.Lower(spec)
	g := makeGenerator(o, schema.NewLayout(spec), naming.Assign(spec))
	g.index(spec)
	return g, spec, g.findImported(spec, config)
}

func makeGenerator(o Options, layout *schema.Layout, names *naming.Names) *generator {
	return &generator{
		Options:     o,
		printer:     printer{imports: map[string]string{}},
		layout:      layout,
		names:       names,
		enumOf:      map[*schema.Const]*schema.Def{},
		imported:    map[*schema.Ident]*foreign{},
		importNames: map[string]bool{},
		messages:    map[*schema.Def]bool{},
		costs:       map[site]int{},
		noTail:      map[*schema.Def]bool{},
	}
}

// index notes the enum of each member, and the types that procedures send.
func (g *generator) index(spec *schema.Spec) {
	for _, decl := range spec.Decls {
		switch d := decl.(type) {
		case *schema.Def:
			for _, member := range d.Type.Members {
				g.enumOf[member] = d
			}
		case *schema.Program:
			for _, v := range d.Versions {
				for _, proc := range v.Procs {
					g.messages[argumentType(proc).Resolved().Def] = true
					g.messages[proc.Result.Resolved().Def] = true
				}
			}
		}
	}
}

// declarations prints spec in its own order.
func (g *generator) declarations(spec *schema.Spec) {
	var consts []*schema.Const
	flush := func() {
		if len(consts) > 0 && g.Parts&Types != 0 {
			g.constants(consts)
		}
		consts = nil
	}
	defer flush()
	for _, decl := range spec.Decls {
		if g.imported[decl.Declared()] != nil {
			continue
		}
		switch d := decl.(type) {
		case *schema.Const:
			consts = append(consts, d)
		case *schema.Def:
			flush()
			if g.Parts&Types != 0 {
				g.declare(d)
			}
			if g.Parts&Codecs != 0 {
				g.codec(d)
			}
		case *schema.Program:
			flush()
			g.program(d)
		}
	}
}

func (g *generator) command() string {
	if g.Specialize {
		return "rpcgen -specialize"
	}
	return "rpcgen"
}

func (g *generator) header(files []string) string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = filepath.Base(file)
	}
	sources := strings.Join(commentLines(strings.Join(names, ", ")), " ")
	return fmt.Sprintf("// Code generated by %s from %s. DO NOT EDIT.\n\npackage %s\n", g.command(), sources, g.Package)
}

// PackageName makes a Go package name of any text, such as the name of a file
// or a folder, by keeping its ASCII letters and digits.
func PackageName(text string) string {
	name := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(text))
	if !token.IsIdentifier(name) || name == "main" || name == "init" || name == "documentation" {
		return "x" + name
	}
	return name
}
