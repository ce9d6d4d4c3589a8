package xdrjson

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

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
	start := len(out)
	out = append(out, '"')
	for i := 0; i < len(s); {
		if n := plainPrefix(s[i:]); n > 0 {
			out, i = append(out, s[i:i+n]...), i+n
			continue
		}
		r, size := rune(s[i]), 1
		if r >= utf8.RuneSelf {
			if r, size = utf8.DecodeRune(s[i:]); size == 1 {
				return append(appendDigits(append(out[:start], `{"hex":"`...), s), `"}`...)
			}
		}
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
	return append(out, '"')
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

// quietNaN returns the bits that plain "NaN" stands for.
func quietNaN(width int) uint64 {
	if width == 32 {
		return 0x7fc00000
	}
	return 0x7ff8000000000000
}

func appendFloat(b []byte, f float64, bits uint64, width int) []byte {
	switch {
	case bits == quietNaN(width):
		return append(b, `"NaN"`...)
	case math.IsNaN(f):
		return fmt.Appendf(b, `"NaN:%#x"`, bits)
	case math.IsInf(f, 1):
		return append(b, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(b, `"-Infinity"`...)
	case f == 0 && bits != 0:
		return append(b, "-0.0"...) // some readers take -0 for an integer
	case f == 0 || 1e-6 <= math.Abs(f) && math.Abs(f) < 1e15:
		return strconv.AppendFloat(b, f, 'f', -1, width)
	}
	return strconv.AppendFloat(b, f, 'e', -1, width)
}

// parseFloat is the reverse of appendFloat.
func parseFloat(text string, width int) (bits uint64, err error) {
	if digits, ok := strings.CutPrefix(text, "NaN:0x"); ok {
		bits, err = strconv.ParseUint(digits, 16, width)
		f := math.Float64frombits(bits)
		if width == 32 {
			f = float64(math.Float32frombits(uint32(bits)))
		}
		if err != nil || !math.IsNaN(f) {
			return 0, fmt.Errorf("%.40q does not hold the bits of a %d-bit NaN", text, width)
		}
		return bits, nil
	}
	switch f, err := strconv.ParseFloat(text, width); {
	case errors.Is(err, strconv.ErrRange):
		return 0, fmt.Errorf("%.40s is too large for a %d-bit float", text, width)
	case err != nil:
		return 0, fmt.Errorf("%.40q is not a number", text)
	case math.IsNaN(f):
		return quietNaN(width), nil
	case width == 32:
		return uint64(math.Float32bits(float32(f))), nil
	default:
		return math.Float64bits(f), nil
	}
}

// parseInteger reads decimal, or hexadecimal after 0x, and returns the bits.
func parseInteger(text string, signed bool, width int) (bits uint64, err error) {
	digits, isHex := strings.CutPrefix(text, "0x")
	base := 16
	if !isHex {
		digits, base = expand(text), 10
	}
	low, high := int64(0), uint64(math.MaxUint64)>>(64-width)
	if signed {
		var n int64
		n, err = strconv.ParseInt(digits, base, width)
		bits, low, high = uint64(n), -1<<(width-1), high>>1
	} else {
		bits, err = strconv.ParseUint(digits, base, width)
	}
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number from %d to %d", text, low, high)
	}
	return bits, nil
}

// expand rewrites a whole number such as 3.0 or 1e+6 in plain digits, exactly.
// It leaves anything else as it is.
func expand(text string) string {
	if !strings.ContainsAny(text, ".eE") {
		return text
	}
	mantissa, exponent, scaled := strings.Cut(strings.ToLower(text), "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	shift, err := strconv.ParseInt(exponent, 10, 8)
	fraction = strings.TrimRight(fraction, "0")
	if scaled && err != nil || int(shift) < len(fraction) || strings.Trim(whole, "+-") == "" {
		return text
	}
	return whole + fraction + strings.Repeat("0", int(shift)-len(fraction))
}
