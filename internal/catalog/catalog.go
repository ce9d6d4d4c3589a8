// Package catalog finds types and procedures, by name or by number, in .x files
// that are read at run time and in the module's own.
package catalog

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc"
	"github.com/oncrpc/oncrpc/internal/idl"
	"github.com/oncrpc/oncrpc/internal/schema"
	"github.com/oncrpc/oncrpc/internal/xdrjson"
)

// An ID holds the numbers of a procedure.
type ID struct{ Prog, Vers, Proc uint32 }

// Compare orders IDs by program, version and procedure.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Prog, other.Prog), cmp.Compare(id.Vers, other.Vers), cmp.Compare(id.Proc, other.Proc))
}

// A Proc is a procedure whose types are known.
type Proc struct {
	ID
	Name         string // as declared, such as NFSPROC3_READ
	Short        string // such as READ
	Args, Result *xdrjson.Type
}

// A Catalog holds specifications. Where they overlap, the user's counts.
type Catalog struct {
	specs    []*spec // the user's first
	procs    map[ID]*Proc
	programs map[uint32]string
}

type spec struct {
	name     string // of its folder; empty for the user's
	defs     []*schema.Def
	procs    []*Proc
	compiler *xdrjson.Compiler
}

// Load reads files, if there are any, as one specification, and adds the
// built-in ones.
func Load(cfg idl.Config, files ...string) (*Catalog, error) {
	c := &Catalog{procs: map[ID]*Proc{}, programs: map[uint32]string{}}
	if len(files) > 0 {
		if err := c.load("", cfg, files); err != nil {
			return nil, err
		}
	}
	folders, err := fs.Glob(oncrpc.Specs, "*/*")
	for _, folder := range folders {
		files, _ := fs.Glob(oncrpc.Specs, folder+"/*.x") // the pattern is well formed
		err = cmp.Or(err, c.load(path.Base(folder), idl.Config{ReadFile: oncrpc.Specs.ReadFile}, files))
	}
	return c, err
}

var procPrefix = regexp.MustCompile(`^\w*?PROC\d*_(\w)`)

func (c *Catalog) load(name string, cfg idl.Config, files []string) error {
	parsed, err := idl.Load(cfg, files...)
	if err != nil {
		return err
	}
	s := &spec{name: name, compiler: xdrjson.NewCompiler(parsed)}
	s.defs = parsed.Defs()
	c.specs = append(c.specs, s)
	for _, decl := range parsed.Decls {
		program, ok := decl.(*schema.Program)
		if !ok {
			continue
		}
		c.programs[program.Num] = cmp.Or(c.programs[program.Num], program.Name)
		for _, v := range program.Versions {
			for _, p := range v.Procs {
				proc := &Proc{
					ID:   ID{program.Num, v.Num, p.Num},
					Name: p.Name, Short: procPrefix.ReplaceAllString(p.Name, "$1"),
					Args: xdrjson.Void, Result: s.compiler.Type(p.Result),
				}
				if len(p.Args) > 0 {
					proc.Args = s.compiler.Type(p.Args[0].Type)
				}
				s.procs = append(s.procs, proc)
				c.procs[proc.ID] = cmp.Or(c.procs[proc.ID], proc)
			}
		}
	}
	return nil
}

// Proc returns a procedure, or nil. Every program has procedure 0, which does
// nothing, whether it is declared or not.
func (c *Catalog) Proc(id ID) *Proc {
	p := c.procs[id]
	if p == nil && id.Proc == 0 {
		return &Proc{ID: id, Name: "NULL", Short: "NULL", Args: xdrjson.Void, Result: xdrjson.Void}
	}
	return p
}

// Program returns the declared name of a program, or "".
func (c *Catalog) Program(prog uint32) string { return c.programs[prog] }

// Procs returns the procedures that match, in order of their numbers. The
// built-in ones count only if none of the user's does.
func (c *Catalog) Procs(match func(*Proc) bool) []*Proc {
	var found []*Proc
	for _, s := range c.specs {
		for _, p := range s.procs {
			if match(p) {
				found = append(found, p)
			}
		}
		if s.name == "" && len(found) > 0 {
			break
		}
	}
	slices.SortStableFunc(found, func(a, b *Proc) int { return a.Compare(b.ID) })
	return found
}

// Type returns a type by its name. That of a built-in type may be qualified, as
// in yp.stat.
func (c *Catalog) Type(name string) (*xdrjson.Type, error) {
	var found *xdrjson.Type
	var places, similar []string
	for _, s := range c.specs {
		local := strings.TrimPrefix(name, s.name+".")
		for _, d := range s.defs {
			if d.Name == local {
				found, places = s.compiler.Def(d), append(places, s.name+"."+d.Name)
				break
			}
			if !d.Derived && len(similar) < 8 && strings.Contains(strings.ToLower(d.Name), strings.ToLower(local)) {
				similar = append(similar, d.Name)
			}
		}
		if s.name == "" && found != nil {
			break
		}
	}
	switch {
	case len(places) > 1:
		return nil, fmt.Errorf("type %q is ambiguous: write %s", name, strings.Join(places, " or "))
	case found != nil:
		return found, nil
	case len(similar) > 0:
		return nil, fmt.Errorf("unknown type %q: did you mean %s?", name, strings.Join(similar, ", "))
	}
	return nil, fmt.Errorf("unknown type %q: name the file that declares it with -x", name)
}
