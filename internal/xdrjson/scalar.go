package xdrjson

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/oncrpc/oncrpc/internal/schema"
)

func appendWord(b []byte, t *Type, word uint32) []byte {
	switch t.kind {
	case schema.Uint32:
		return AppendUint(b, uint64(word))
	case schema.Bool:
		return strconv.AppendBool(b, word != 0)
	case schema.Float32:
		return appendFloat(b, float64(math.Float32frombits(word)), uint64(word), 32)
	case schema.Enum:
		if name := t.names.get(word); name != "" {
			return append(append(append(b, '"'), name...), '"')
		}
	}
	return strconv.AppendInt(b, t.number(word), 10)
}

func appendHyper(b []byte, kind schema.Kind, bits uint64) []byte {
	const maxExact = 1<<53 - 1 // in the doubles that many JSON readers use
	n := int64(bits)
	switch {
	case kind == schema.Float64:
		return appendFloat(b, math.Float64frombits(bits), bits, 64)
	case bits <= maxExact:
		return AppendUint(b, bits)
	case kind == schema.Int64 && n < 0 && n >= -maxExact:
		return strconv.AppendInt(b, n, 10)
	case kind == schema.Int64:
		return append(strconv.AppendInt(append(b, '"'), n, 10), '"')
	}
	return append(AppendUint(append(b, '"'), bits), '"')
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
