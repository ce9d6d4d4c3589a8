// Package catalog finds types and procedures, by name or by number, in .x files
// that are read at run time and in the module's own.
package catalog

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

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
	Compound     bool // it carries a series of operations, as in NFSv4
}

// A Catalog holds specifications. Where they overlap, the user's counts. It parses
// a built-in one only when a search gets that far. All methods but Type are safe
// for concurrent use.
type Catalog struct {
	sources []source // the user's first
}

type source struct {
	files []string // if it is built in
	get   func() *spec
}

type spec struct {
	name     string // of its folder; empty for the user's
	defs     []*schema.Def
	procs    []*Proc
	byID     map[ID]*Proc
	programs map[uint32]string
	versions map[ID]bool // without a procedure
	compiler *xdrjson.Compiler
}

// Load reads files, if there are any, as one specification, and adds the
// built-in ones.
func Load(cfg idl.Config, files ...string) (*Catalog, error) {
	c := new(Catalog)
	if len(files) > 0 {
		s, err := load("", cfg, files)
		if err != nil {
			return nil, err
		}
		c.sources = append(c.sources, source{get: func() *spec { return s }})
	}
	for _, folder := range builtInFolders() {
		files, _ := fs.Glob(oncrpc.Specs, folder+"/*.x") // the pattern is well formed
		c.sources = append(c.sources, source{files, sync.OnceValue(func() *spec {
			s, err := load(path.Base(folder), idl.Config{ReadFile: oncrpc.Specs.ReadFile}, files)
			if err != nil {
				panic(err) // the wire packages were generated from the same files
			}
			return s
		})})
	}
	return c, nil
}

// builtInFolders lists the built-in specifications, the quickest to parse first.
func builtInFolders() []string {
	files, _ := fs.Glob(oncrpc.Specs, "*/*/*.x") // the pattern is well formed
	sizes := map[string]int64{}
	for _, name := range files {
		info, _ := fs.Stat(oncrpc.Specs, name) // it is embedded
		sizes[path.Dir(name)] += info.Size()
	}
	return slices.SortedFunc(maps.Keys(sizes), func(a, b string) int {
		return cmp.Or(cmp.Compare(sizes[a], sizes[b]), cmp.Compare(a, b))
	})
}

// Mentioning leaves out the built-in specifications whose text lacks a name, in
// any case, so that a search for it need not parse them.
func (c *Catalog) Mentioning(name string) *Catalog {
	lower := []byte(strings.ToLower(name))
	mentions := func(file string) bool {
		text, _ := oncrpc.Specs.ReadFile(file) // it is embedded
		return bytes.Contains(bytes.ToLower(text), lower)
	}
	return &Catalog{slices.DeleteFunc(slices.Clone(c.sources), func(s source) bool {
		return s.files != nil && !slices.ContainsFunc(s.files, mentions)
	})}
}

func (c *Catalog) all(yield func(*spec) bool) {
	for _, source := range c.sources {
		if !yield(source.get()) {
			return
		}
	}
}

var procPrefix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w*?PROC\d*_(\w)`) })

func load(name string, cfg idl.Config, files []string) (*spec, error) {
	parsed, err := idl.Load(cfg, files...)
	if err != nil {
		return nil, err
	}
	s := &spec{name: name, compiler: xdrjson.NewCompiler(parsed), byID: map[ID]*Proc{}, programs: map[uint32]string{}, versions: map[ID]bool{}}
	s.defs = parsed.Defs()
	for _, decl := range parsed.Decls {
		program, ok := decl.(*schema.Program)
		if !ok {
			continue
		}
		s.programs[program.Num] = cmp.Or(s.programs[program.Num], program.Name)
		for _, v := range program.Versions {
			s.versions[ID{Prog: program.Num, Vers: v.Num}] = true
			for _, p := range v.Procs {
				proc := &Proc{
					ID:   ID{program.Num, v.Num, p.Num},
					Name: p.Name, Short: procPrefix().ReplaceAllString(p.Name, "$1"),
					Args: xdrjson.Void, Result: s.compiler.Type(p.Result),
				}
				proc.Compound = strings.HasSuffix(p.Name, "COMPOUND")
				if len(p.Args) > 0 {
					proc.Args = s.compiler.Type(p.Args[0].Type)
				}
				s.procs = append(s.procs, proc)
				s.byID[proc.ID] = cmp.Or(s.byID[proc.ID], proc)
			}
		}
	}
	return s, nil
}

// Proc returns a procedure, or nil. Every program has procedure 0, which does
// nothing, whether it is declared or not.
func (c *Catalog) Proc(id ID) *Proc {
	for s := range c.all {
		if p := s.byID[id]; p != nil {
			return p
		}
	}
	if id.Proc == 0 {
		return &Proc{ID: id, Name: "NULL", Short: "NULL", Args: xdrjson.Void, Result: xdrjson.Void}
	}
	return nil
}

// HasVersion reports whether a version of a program is declared.
func (c *Catalog) HasVersion(prog, vers uint32) bool {
	for s := range c.all {
		if s.versions[ID{Prog: prog, Vers: vers}] {
			return true
		}
	}
	return false
}

// Program returns the declared name of a program, or "".
func (c *Catalog) Program(prog uint32) string {
	for s := range c.all {
		if name := s.programs[prog]; name != "" {
			return name
		}
	}
	return ""
}

// Procs returns the procedures that match, in order of their numbers. The
// built-in ones count only if none of the user's does.
func (c *Catalog) Procs(match func(*Proc) bool) []*Proc {
	var found []*Proc
	for s := range c.all {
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
	if t, err := c.Mentioning(name[strings.IndexByte(name, '.')+1:]).findType(name); err == nil {
		return t, nil
	}
	return c.findType(name) // the name may be derived from others
}

func (c *Catalog) findType(name string) (*xdrjson.Type, error) {
	var found *xdrjson.Type
	var places, similar []string
	for s := range c.all {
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
		slices.Sort(places)
		return nil, fmt.Errorf("type %q is ambiguous: write %s", name, strings.Join(places, " or "))
	case found != nil:
		return found, nil
	case len(similar) > 0:
		return nil, fmt.Errorf("unknown type %q: did you mean %s?", name, strings.Join(similar, ", "))
	}
	return nil, fmt.Errorf("unknown type %q: name the file that declares it with -x", name)
}
