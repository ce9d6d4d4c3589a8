package idl

import (
	"fmt"
	"go/token"
	"math/big"
	"strconv"
	"strings"
)

// An expr is a constant expression of C. It is computed without overflow,
// except that what a U suffix makes unsigned wraps around.
type expr struct {
	pos   token.Pos
	terms []term // in postfix order, so that no length of expr needs recursion
	macro *macro // the macro whose one use is the whole expression, if any
}

// A term is an operand or an operator.
type term struct {
	kind  tokKind
	arity uint8 // 0 for an operand
	pos   token.Pos
	text  string
}

// A mistake is an error that its finder leaves to the caller to report.
type mistake struct {
	pos token.Pos
	msg string
}

// Precedences that the grammar refers to.
const (
	lowestPrec = 1
	shiftPrec  = 8 // the lowest that cannot swallow the > that ends a bound
)

// precedence returns the precedence of a binary operator, or else 0.
func precedence(op string) int {
	switch op {
	case "||":
		return lowestPrec
	case "&&":
		return 2
	case "|":
		return 3
	case "^":
		return 4
	case "&":
		return 5
	case "==", "!=":
		return 6
	case "<", ">", "<=", ">=":
		return 7
	case "<<", ">>":
		return shiftPrec
	case "+", "-":
		return 9
	case "*", "/", "%":
		return 10
	}
	return 0
}

// parseExpr parses all of toks, which end precedes, as one expression.
func parseExpr(pp *preprocessor, toks []tok, end tok) (e *expr, err *mistake) {
	p := &parser{pp: pp, source: func() tok {
		if len(toks) == 0 {
			return end
		}
		t := toks[0]
		toks = toks[1:]
		return t
	}}
	p.next()
	err = p.try(func() {
		if e = p.expr(lowestPrec); p.tok.kind != tokEOF {
			p.expected("an operator")
		}
	})
	return e, err
}

// expr parses an expression whose operators have at least precedence prec.
func (p *parser) expr(prec int) *expr {
	before, first := p.prev, p.tok
	e := &expr{pos: first.pos}
	p.binary(e, prec)
	if before.pos != first.pos && p.prev.pos == first.pos && p.tok.pos != first.pos {
		e.macro = first.macro
	}
	return e
}

func (p *parser) binary(e *expr, prec int) {
	p.unary(e)
	for precedence(p.tok.text) >= prec {
		op := p.next()
		p.binary(e, precedence(op.text)+1)
		e.push(op, 2)
		p.pp.limitTokens(e.pos, len(e.terms), "expression")
	}
	if prec == lowestPrec && p.tok.text == "?" {
		defer p.nest("expressions")()
		op := p.next()
		p.binary(e, lowestPrec)
		p.want(":")
		p.binary(e, lowestPrec)
		e.push(op, 3)
		p.pp.limitTokens(e.pos, len(e.terms), "expression")
	}
}

func (p *parser) unary(e *expr) {
	switch t := p.tok; {
	case t.kind == tokNumber, t.kind == tokString:
		e.push(p.next(), 0)
	case t.kind == tokName:
		e.push(p.reference("a value"), 0)
	case t.text == "(":
		defer p.nest("expressions")()
		p.next()
		p.binary(e, lowestPrec)
		p.want(")")
	case t.text == "-", t.text == "+", t.text == "~", t.text == "!":
		defer p.nest("expressions")()
		p.next()
		p.unary(e)
		e.push(t, 1)
	default:
		p.expected("a value")
	}
}

func (e *expr) push(t tok, arity uint8) {
	e.terms = append(e.terms, term{kind: t.kind, arity: arity, pos: t.pos, text: t.text})
}

// only returns the one term of e, if e is a lone operand of that kind.
func (e *expr) only(kind tokKind) (term, bool) {
	return e.terms[0], len(e.terms) == 1 && e.terms[0].kind == kind
}

// base returns the base of the first number in e, or 10.
func (e *expr) base() int {
	if t := e.terms[0]; t.kind == tokNumber {
		_, base := splitNumber(t.text)
		return base
	}
	return 10
}

// An operand is a number, or why there is none. The mistake travels with it
// because &&, || and ?: forgive one in the operand that they do not use.
type operand struct {
	n        *big.Int
	unsigned int // the bits of its unsigned type, or 0
	err      *mistake
}

// as converts x to the unsigned type of the given bits, unless that is 0.
func (x operand) as(bits int) operand {
	if x.err != nil || bits == 0 {
		return x
	}
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(bits))
	return operand{n: new(big.Int).Mod(x.n, modulus), unsigned: bits}
}

// commonType returns the bits of the unsigned type that C converts x and y to,
// or 0 if the result is signed.
func commonType(x, y operand) int {
	bits := max(x.unsigned, y.unsigned)
	if x.n.BitLen() > bits || y.n.BitLen() > bits {
		return 0 // the signed one has a wider type
	}
	return bits
}

// eval computes e, with lookup giving the value of each name.
func (e *expr) eval(lookup func(term) *big.Int) (*big.Int, *mistake) {
	var stack []operand
	for _, t := range e.terms {
		rest := len(stack) - int(t.arity)
		var x operand
		switch t.kind {
		case tokName:
			x.n = lookup(t)
		case tokNumber:
			x = t.number()
		case tokString:
			x = t.failf("a string is not a number")
		default:
			x = t.apply(stack[rest:])
		}
		if x.err == nil && x.n.BitLen() > maxConstBits {
			x = t.tooWide()
		}
		stack = append(stack[:rest], x)
	}
	return stack[0].n, stack[0].err
}

func (t term) failf(format string, args ...any) operand {
	return operand{err: &mistake{t.pos, fmt.Sprintf(format, args...)}}
}

func (t term) tooWide() operand {
	return t.failf("constant is wider than the limit of %d bits", maxConstBits)
}

func (t term) number() operand {
	if t.text[0] == '\'' {
		if s, ok := unquote(t.text); ok && len(s) == 1 {
			return operand{n: big.NewInt(int64(s[0]))}
		}
	} else if n, ok := new(big.Int).SetString(splitNumber(t.text)); ok {
		x := operand{n: n}
		switch {
		case !strings.ContainsAny(t.text, "uU") || n.BitLen() > 64:
		case strings.ContainsAny(t.text, "lL") || n.BitLen() > 32:
			x.unsigned = 64
		default:
			x.unsigned = 32
		}
		return x
	}
	return t.failf("malformed number %s", shorten(t.text))
}

// splitNumber takes the prefix and the suffix from an integer of C.
func splitNumber(s string) (digits string, base int) {
	s = strings.TrimRight(s, "uUlL")
	switch {
	case strings.HasPrefix(s, "0x"), strings.HasPrefix(s, "0X"):
		return s[2:], 16
	case len(s) > 1 && s[0] == '0':
		return s[1:], 8
	}
	return s, 10
}

// apply computes the operator t.
func (t term) apply(args []operand) operand {
	x := args[0]
	if x.err != nil {
		return x
	}
	isTrue := x.n.Sign() != 0
	switch {
	case t.text == "?" && isTrue:
		return args[1]
	case t.text == "?":
		return args[2]
	case t.text == "&&" && !isTrue, t.text == "||" && isTrue:
		return truth(isTrue)
	case t.text == "!":
		return truth(!isTrue)
	case t.text == "~":
		return operand{n: new(big.Int).Not(x.n)}.as(x.unsigned)
	case t.arity == 1:
		return t.arithmetic(new(big.Int), x.n, x.unsigned)
	case args[1].err != nil:
		return args[1]
	case t.text == "<<", t.text == ">>":
		return t.arithmetic(x.n, args[1].n, x.unsigned)
	}
	bits := commonType(x, args[1])
	return t.arithmetic(x.as(bits).n, args[1].as(bits).n, bits)
}

// arithmetic computes a binary operator in the unsigned type of the given bits,
// or exactly if that is 0.
func (t term) arithmetic(x, y *big.Int, unsigned int) operand {
	z := new(big.Int)
	switch t.text {
	case "+":
		z.Add(x, y)
	case "-":
		z.Sub(x, y)
	case "*":
		z.Mul(x, y)
	case "&":
		z.And(x, y)
	case "|":
		z.Or(x, y)
	case "^":
		z.Xor(x, y)
	case "/", "%":
		if y.Sign() == 0 {
			return t.failf("division by zero")
		}
		if _, rem := z.QuoRem(x, y, new(big.Int)); t.text == "%" {
			z = rem
		}
	case "<<", ">>":
		switch {
		case y.Sign() < 0:
			return t.failf("shift by a negative count")
		case y.Cmp(big.NewInt(maxConstBits)) > 0:
			return t.tooWide()
		case unsigned > 0 && y.Int64() >= int64(unsigned):
			return t.failf("shift by %v of an unsigned number of %d bits", y, unsigned)
		case t.text == "<<":
			z.Lsh(x, uint(y.Uint64()))
		default:
			z.Rsh(x, uint(y.Uint64()))
		}
	case "&&", "||":
		return truth(y.Sign() != 0)
	case "!=":
		return truth(x.Cmp(y) != 0)
	default: // a comparison holds if it spells the order: <= spells < and =
		return truth(strings.IndexByte(t.text, "<=>"[x.Cmp(y)+1]) >= 0)
	}
	return operand{n: z}.as(unsigned)
}

func truth(b bool) operand {
	if b {
		return operand{n: big.NewInt(1)}
	}
	return operand{n: new(big.Int)}
}

// unquote returns the bytes of a quoted string or character of C.
func unquote(quoted string) (text string, ok bool) {
	var b []byte
	for s := quoted[1 : len(quoted)-1]; s != ""; {
		if s[0] != '\\' {
			b, s = append(b, s[0]), s[1:]
			continue
		}
		if i := strings.IndexByte(`abfnrtv\'"?`, s[1]); i >= 0 {
			b, s = append(b, "\a\b\f\n\r\t\v\\'\"?"[i]), s[2:]
			continue
		}
		if s[1] == '\n' {
			s = s[2:]
			continue
		}
		digits, start, end, base := "01234567", 1, min(len(s), 4), 8
		if s[1] == 'x' {
			digits, start, end, base = "0123456789abcdefABCDEF", 2, len(s), 16
		}
		end -= len(strings.TrimLeft(s[start:end], digits))
		c, err := strconv.ParseUint(s[start:end], base, 8)
		if err != nil {
			return "", false
		}
		b, s = append(b, byte(c)), s[end:]
	}
	return string(b), true
}
