package xdrjson

import (
	"bufio"
	"io"
	"strings"
)

// Check decodes the value at the front of in without keeping its JSON, and
// returns what follows it.
func (d Decoder) Check(t *Type, in []byte) (rest []byte, err error) {
	d.Spill = func([]byte) {}
	_, rest, err = d.Append(nil, t, in)
	return rest, err
}

// Print writes the JSON for the value at the front of in, in little memory however
// long it is. To print nothing of a faulty value, call [Decoder.Check] first.
func (d Decoder) Print(p *Printer, t *Type, in []byte) error {
	d.Spill = p.Add
	out, _, err := d.Append(nil, t, in)
	p.Add(out)
	return err
}

// maxIndent is the deepest level that gets lines of its own. Beyond it, the
// indentation would dwarf the value.
const maxIndent = 64

var lineBreak = "\n" + strings.Repeat("  ", maxIndent)

// A Printer writes one compact JSON value that it is given in pieces. Unlike
// json.Indent, it holds neither the value nor its output.
type Printer struct {
	w      *bufio.Writer
	indent bool

	depth                   int
	opened, quoted, escaped bool
}

// NewPrinter returns a Printer that indents, or else writes one line.
func NewPrinter(w io.Writer, indent bool) *Printer {
	return &Printer{w: bufio.NewWriterSize(w, 64<<10), indent: indent}
}

// Add writes the next piece. End reports a failure.
func (p *Printer) Add(piece []byte) {
	done := 0
	breakAt := func(i, depth int) {
		if p.depth <= maxIndent {
			_, _ = p.w.Write(piece[done:i])
			_, _ = p.w.WriteString(lineBreak[:1+2*depth])
			done = i
		}
	}
	for i := 0; p.indent && i < len(piece); i++ {
		c := piece[i]
		if p.quoted {
			p.quoted, p.escaped = p.escaped || c != '"', !p.escaped && c == '\\'
			continue
		}
		closes := c == ']' || c == '}'
		if p.opened && !closes {
			breakAt(i, p.depth)
		} else if closes && !p.opened {
			breakAt(i, p.depth-1)
		}
		switch p.opened = c == '[' || c == '{'; {
		case p.opened:
			p.depth++
		case closes:
			p.depth--
		case c == '"':
			p.quoted = true
		case c == ',':
			breakAt(i+1, p.depth)
		case c == ':':
			_, _ = p.w.Write(piece[done : i+1])
			_ = p.w.WriteByte(' ')
			done = i + 1
		}
	}
	_, _ = p.w.Write(piece[done:])
}

// End ends the line, and returns the first error of the writer.
func (p *Printer) End() error {
	_ = p.w.WriteByte('\n')
	return p.w.Flush()
}
