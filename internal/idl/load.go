// Package idl reads .x files, the language of RFC 4506 and RFC 5531 with the
// extensions that published specifications use, into a checked schema.Spec.
//
// The scanner feeds a built-in preprocessor, which feeds the parser. If the
// syntax is sound, the checker resolves names and builds the Spec.
package idl

import (
	"errors"
	"go/token"

	"github.com/oncrpc/oncrpc/internal/schema"
)

// Limits on input. The passes that follow Load rely on them.
const (
	maxInput     = 16 << 20 // bytes, after includes and macro expansion
	maxNesting   = 1000     // of anything that nests or forms a chain
	maxTokens    = 1 << 16  // in a directive, an expression or one use of a macro
	maxNameLen   = 1000     // bytes
	maxConstBits = 256
)

// A Config says where input comes from. The zero value reads the file system.
type Config struct {
	// Defines holds macros, as if each were set by #define NAME VALUE.
	Defines map[string]string
	// IncludeDirs are searched by #include and import, after the folder of
	// the file that asks.
	IncludeDirs []string
	// ReadFile replaces the file system if it is not nil. For a missing file
	// it returns an error that matches fs.ErrNotExist.
	ReadFile func(name string) ([]byte, error)
}

// Load reads the files as one specification. Its error lists the mistakes in
// order, each as file:line:column: message above the line that it is about.
func Load(cfg Config, files ...string) (*schema.Spec, error) {
	if len(files) == 0 {
		return nil, errors.New("no input files")
	}
	l := &loader{
		Config: cfg,
		inputs: files,
		fset:   token.NewFileSet(),
		texts:  map[*token.File]string{},
		budget: maxInput,
	}
	spec := l.load()
	if err := l.err(); err != nil {
		return nil, err
	}
	return spec, nil
}

// A loader holds what all stages of one Load share.
type loader struct {
	Config
	inputs []string
	fset   *token.FileSet
	texts  map[*token.File]string
	budget int // bytes left of maxInput
	errs   errorList
}

// load runs the stages. Its result means nothing if an error was reported.
func (l *loader) load() *schema.Spec {
	defer func() {
		if r := recover(); r != nil && r != (abort{}) {
			panic(r)
		}
	}()
	pp := newPreprocessor(l)
	tree := parseInputs(pp)
	if len(l.errs.list) > 0 {
		return nil // checking half a tree would report mistakes that are not there
	}
	return check(pp, tree)
}

// spend counts n bytes of input, read or made at pos, against the limit.
func (l *loader) spend(pos token.Pos, n int) {
	if l.budget -= n; l.budget < 0 {
		l.fatalf(pos, "input is larger than the limit of %d MiB after includes and expansion", maxInput>>20)
	}
}

// limitNesting ends the load if depth is past the limit.
func (l *loader) limitNesting(pos token.Pos, depth int, what string) {
	if depth > maxNesting {
		l.fatalf(pos, "%s nest deeper than the limit of %d", what, maxNesting)
	}
}

// position returns the place of pos, which is zero for text from no file.
func (l *loader) position(pos token.Pos) token.Position {
	if p := l.fset.Position(pos); p.Filename != "" {
		return p
	}
	return token.Position{}
}
