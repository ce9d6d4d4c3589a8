package rpcgen

import (
	"bytes"
	"cmp"
	"fmt"
	"go/format"
	"maps"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

const modulePath = "github.com/oncrpc/oncrpc"

// knownPackages are those that generated code uses, by name.
var knownPackages = map[string]string{
	"binary": "encoding/binary", "context": "context", "io": "io", "math": "math", "strconv": "strconv",
	"rpc": modulePath + "/rpc", "specialized": modulePath + "/specialized", "xdr": modulePath + "/xdr",
}

// A printer collects the declarations of a Go file. It owns the imports, the
// formatting, and the making safe of text that comes from the input.
type printer struct {
	buf     bytes.Buffer
	breaks  []int             // where buf may be cut between declarations
	imports map[string]string // name by path
	aliases map[string]string // other names for knownPackages
}

// line prints one line. In format, @pkg names one of knownPackages and imports it.
func (p *printer) line(format string, args ...any) {
	fmt.Fprintf(&p.buf, p.use(format), args...)
	p.buf.WriteByte('\n')
}

// use imports the packages that code names with @, and drops those marks.
func (p *printer) use(code string) string {
	pieces := strings.Split(code, "@")
	for i := 1; i < len(pieces); i++ {
		name, _, _ := strings.Cut(pieces[i], ".")
		alias := cmp.Or(p.aliases[name], name)
		p.imports[knownPackages[name]], pieces[i] = alias, alias+pieces[i][len(name):]
	}
	return strings.Join(pieces, "")
}

// capture returns what f prints, and leaves it out of the file.
func (p *printer) capture(f func()) string {
	start := p.buf.Len()
	f()
	defer p.buf.Truncate(start)
	return string(p.buf.Bytes()[start:])
}

// doc starts a declaration with its comment: the generator's own sentence, then
// what the specification says.
func (p *printer) doc(fromSpec, format string, args ...any) {
	p.breaks = append(p.breaks, p.buf.Len())
	p.line("\n// "+format, args...)
	if lines := commentLines(fromSpec); len(lines) > 0 {
		p.line("//")
		p.comment(lines)
	}
}

// member prints a field or constant with what the specification says of it.
func (p *printer) member(fromSpec, format string, args ...any) {
	lines := commentLines(fromSpec)
	if len(lines) == 1 && len(lines[0]) <= 60 {
		p.line(format+" // %s", append(args, lines[0])...)
		return
	}
	p.comment(lines)
	p.line(format, args...)
}

func (p *printer) comment(lines []string) {
	for _, line := range lines {
		p.line("%s", strings.TrimSpace("// "+line))
	}
}

// commentLines turns any text into lines that mean nothing to a Go tool when
// they follow "// ". They lose their indentation, which gofmt would rework.
func commentLines(text string) []string {
	var lines []string
	for line := range strings.Lines(strings.ToValidUTF8(text, "")) {
		line = strings.Join(strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
		if strings.HasPrefix(line, "+build") {
			line = "(" + line + ")"
		}
		if line != "" || len(lines) > 0 && lines[len(lines)-1] != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

// file returns the formatted file, which starts with header.
func (p *printer) file(header string) ([]byte, error) {
	pieces := [][]byte{[]byte(header + p.importBlock())}
	const pieceSize = 16 << 10
	body, start := p.buf.Bytes(), 0
	for _, end := range p.breaks {
		if end-start >= pieceSize {
			pieces, start = append(pieces, body[start:end]), end
		}
	}
	pieces = append(pieces, body[start:])

	// Formatting takes most of a run. Pieces keep it linear and use every core.
	errs := make([]error, len(pieces))
	var wg sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for w := range workers {
		wg.Go(func() {
			for i := w; i < len(pieces); i += workers {
				pieces[i], errs[i] = formatPiece(pieces[i], i == 0)
			}
		})
	}
	wg.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return bytes.Join(pieces, nil), nil
}

func formatPiece(source []byte, first bool) ([]byte, error) {
	clause := []byte("package p\n")
	if first {
		clause = nil
	}
	source = slices.Concat(clause, source)
	out, err := format.Source(source)
	if err != nil {
		var numbered strings.Builder
		for i, line := range strings.Split(string(source), "\n") {
			fmt.Fprintf(&numbered, "%5d %s\n", i+1, line)
		}
		return nil, fmt.Errorf("rpcgen has a bug: its output does not parse: %w\n%s", err, &numbered)
	}
	return out[len(clause):], nil
}

func (p *printer) importBlock() string {
	if len(p.imports) == 0 {
		return ""
	}
	var standard, other string
	for _, importPath := range slices.Sorted(maps.Keys(p.imports)) {
		name, line := p.imports[importPath], strconv.Quote(importPath)+"\n"
		if knownPackages[name] != importPath && name != importPath {
			line = name + " " + line
		}
		if root, _, _ := strings.Cut(importPath, "/"); path.Ext(root) == "" {
			standard += line
		} else {
			other += line
		}
	}
	return "\nimport (\n" + standard + "\n" + other + ")\n"
}
