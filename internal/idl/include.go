package idl

import (
	"errors"
	"go/token"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A file is a source file that has been opened. An input reads each once. When
// two inputs include the same one, the parser drops the repeated definitions.
type file struct {
	*scanner
	name  string
	conds []conditional
	once  bool // it has #pragma once
}

func (f *file) skipping() bool {
	return len(f.conds) > 0 && !f.conds[len(f.conds)-1].active
}

// open makes the named file the source of the next tokens. If that file was
// opened before, open returns it and does nothing else. The position at is
// token.NoPos for an input.
func (pp *preprocessor) open(at token.Pos, name string) (earlier *file, err error) {
	id := pp.identity(name)
	if f := pp.files[id]; f != nil {
		return f, nil
	}
	text, err := pp.read(name, at == token.NoPos)
	if err != nil {
		return nil, err
	}
	pp.spend(at, len(text))
	pp.limitNesting(at, len(pp.stack), "includes")
	f := &file{scanner: pp.newScanner(name, text), name: name}
	pp.files[id], pp.opened[id] = f, true
	pp.stack = append(pp.stack, f)
	return nil, nil
}

// readInput opens an input and calls parse, unless the file has been read.
func (pp *preprocessor) readInput(name string, parse func()) {
	if pp.opened[pp.identity(name)] {
		return
	}
	pp.macros, pp.files, pp.stack = maps.Clone(pp.predefined), map[string]*file{}, nil
	if _, err := pp.open(token.NoPos, name); err != nil {
		pp.errorf(token.NoPos, "%s: %v", name, err)
		return
	}
	parse()
	for _, m := range pp.macros {
		if m.pos.IsValid() {
			pp.addSpare(m)
		}
	}
}

// search opens the first file that exists of those that names could mean.
func (pp *preprocessor) search(at token.Pos, names ...string) (earlier *file) {
	here := filepath.Dir(pp.stack[len(pp.stack)-1].name)
	for _, name := range names {
		for _, dir := range slices.Concat([]string{here}, pp.IncludeDirs) {
			full := filepath.FromSlash(name)
			if !filepath.IsAbs(full) {
				full = filepath.Join(dir, full)
			}
			earlier, err := pp.open(at, full)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err != nil {
				pp.fatalf(at, "cannot read %s: %v", shorten(full), err)
			}
			return earlier
		}
	}
	pp.errorf(at, "cannot find %s; name its folder with -I DIR", shorten(names[0]))
	pp.stopIfTooMany()
	return nil
}

// include carries out #include.
func (pp *preprocessor) include(f *file, directive tok, args []tok) {
	var name string
	switch last := slices.IndexFunc(args, func(t tok) bool { return t.text == ">" }); {
	case last > 0 && args[0].text == "<":
		name = f.src[args[0].pos+1-f.base : args[last].pos-f.base]
	case len(args) > 0:
		if toks := pp.expandAll(args); len(toks) > 0 && toks[0].kind == tokString {
			name = strings.Trim(toks[0].text, `"`)
		}
	}
	if name == "" {
		pp.errorf(directive.pos, `#include needs "FILE" or <FILE>`)
		return
	}
	earlier := pp.search(args[0].pos, name)
	if earlier == nil || pp.guarded(earlier) {
		return
	}
	if i := slices.Index(pp.stack, earlier); i >= 0 {
		var cycle []string
		for _, f := range pp.stack[i:] {
			cycle = append(cycle, f.name)
		}
		pp.fatalf(args[0].pos, "include cycle: %s includes %s", strings.Join(cycle, " includes "), earlier.name)
	}
}

// guarded reports whether f protects itself from being included again.
func (pp *preprocessor) guarded(f *file) bool {
	return f.once || len(f.conds) > 0 && pp.macros[f.conds[0].guard] != nil
}

// importFile carries out an import. Its path starts at the root of some
// project, so an input or a neighbour of the same base name satisfies it.
func (pp *preprocessor) importFile(at token.Pos, name string) {
	base := path.Base(name)
	if !slices.ContainsFunc(pp.inputs, func(input string) bool {
		return filepath.Base(input) == base && input != pp.stack[len(pp.stack)-1].name
	}) {
		pp.search(at, name, base)
	}
}
