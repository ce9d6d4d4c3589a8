package xdrjson

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/oncrpc/oncrpc/internal/schema"
	"github.com/oncrpc/oncrpc/xdr"
)

func (d *Decoder) bytes(t *Type) error {
	if t.kind == schema.FixedOpaque {
		if _, err := d.state.Need(d.in, (uint64(t.size)+3)&^3); err != nil {
			return err
		}
		// The field is whole words and a tail, whose padding xdr judges.
		field, whole := d.in[:t.size], t.size&^3
		var tail [3]byte
		var err error
		if d.in, err = xdr.ConsumeFixedOpaque(d.in[whole:], &d.state, tail[:t.size-whole]); err == nil {
			d.appendOpaque(field, t.size, false)
		}
		return err
	}
	rest, err := xdr.ConsumeOpaque(d.in, &d.state, &d.field, t.size)
	field := d.field
	d.field = nil
	if err != nil {
		if errors.Is(err, io.ErrUnexpectedEOF) && len(d.in) >= 4 {
			size := binary.BigEndian.Uint32(d.in)
			d.appendOpaque(d.in[4:min(uint64(len(d.in)), 4+uint64(size))], size, d.Text || t.kind == schema.String)
		}
		d.in = rest
		return err
	}
	if d.in = rest; t.kind == schema.String {
		d.appendString(field)
	} else {
		d.appendOpaque(field, uint32(len(field)), d.Text)
	}
	return nil
}

// appendOpaque writes an opaque of the given size, of which b is the start.
func (d *Decoder) appendOpaque(b []byte, size uint32, mayBeText bool) {
	if d.MaxOpaque > 0 {
		b = b[:min(len(b), d.MaxOpaque)]
	}
	cut := uint32(len(b)) < size
	switch {
	case mayBeText && isText(b):
		d.out = append(d.out, `{"text":`...)
		d.appendString(b)
	case cut:
		d.out = append(d.out, `{"hex":`...)
		d.appendHex(b)
	default:
		d.appendHex(b)
		return
	}
	if cut {
		d.out = strconv.AppendUint(append(d.out, `,"length":`...), uint64(size), 10)
	}
	d.out = append(d.out, '}')
}

// appendHex writes b as a JSON string of hexadecimal digits.
func (d *Decoder) appendHex(b []byte) {
	for d.out = append(d.out, '"'); len(b) > spillSize && d.Spill != nil; b = b[spillSize:] {
		d.out = appendDigits(d.out, b[:spillSize])
		d.spill()
	}
	d.out = append(appendDigits(d.out, b), '"')
}

// appendString is AppendString, in pieces if s is long.
func (d *Decoder) appendString(s []byte) {
	if !utf8.Valid(s) {
		d.out = append(d.out, `{"hex":`...)
		d.appendHex(s)
		d.out = append(d.out, '}')
		return
	}
	for d.out = append(d.out, '"'); len(s) > spillSize; d.spill() {
		n := spillSize
		for !utf8.RuneStart(s[n]) {
			n--
		}
		d.out, s = appendEscaped(d.out, s[:n]), s[n:]
	}
	d.out = append(appendEscaped(d.out, s), '"')
}

// appendDigits is hex.AppendEncode, but quicker.
func appendDigits(out, b []byte) []byte {
	out = slices.Grow(out, 2*len(b)+2)
	for ; len(b) >= 4; b = b[4:] { // eight digits at a time
		w := uint64(binary.BigEndian.Uint32(b))
		w = (w | w<<16) & 0x0000ffff0000ffff
		w = (w | w<<8) & 0x00ff00ff00ff00ff
		w = (w | w<<4) & 0x0f0f0f0f0f0f0f0f
		letters := (w + 0x0606060606060606) >> 4 & 0x0101010101010101
		out = binary.BigEndian.AppendUint64(out, w+0x3030303030303030+letters*('a'-'0'-10))
	}
	return hex.AppendEncode(out, b)
}

// AppendString appends s as a JSON string, or as {"hex": ...} if it is not
// UTF-8. Whatever a terminal would not show is escaped.
func AppendString(out, s []byte) []byte {
	d := Decoder{out: out}
	d.appendString(s)
	return d.out
}

// appendEscaped appends the inside of a JSON string, given valid UTF-8.
func appendEscaped(out, s []byte) []byte {
	for i := 0; i < len(s); {
		if n := plainPrefix(s[i:]); n > 0 {
			out, i = append(out, s[i:i+n]...), i+n
			continue
		}
		r, size := utf8.DecodeRune(s[i:])
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r == '\t':
			out = append(out, `\t`...)
		case unicode.IsGraphic(r):
			out = append(out, s[i:i+size]...)
		default:
			for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
				out = hex.AppendEncode(append(out, `\u`...), []byte{byte(unit >> 8), byte(unit)})
			}
		}
		i += size
	}
	return out
}

// plainPrefix counts the leading bytes that stand for themselves in a JSON string.
func plainPrefix(s []byte) int {
	for i, c := range s {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			return i
		}
	}
	return len(s)
}

func isText(b []byte) bool {
	unreadable := func(r rune) bool { return r == utf8.RuneError || !unicode.IsGraphic(r) && !unicode.IsSpace(r) }
	return len(b) > 0 && !bytes.ContainsFunc(b[plainPrefix(b):], unreadable)
}
