package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestTypesWithAnyOldOutput(t *testing.T) {
	const source = "\ufeffpackage main\r\ntype Order struct{ Item Item }\r\ntype Item struct{ N int32 }\r\ntype Cart struct{ Items []Item }\r\n" +
		"func main() { println(OrderXDRSize) }\r\n"
	enterModule(t, map[string]string{"main.go": source})
	invoke(t, 0, "-specialize -type Order")
	fresh := load(t, "order_xdr.go")
	header, _, _ := strings.Cut(fresh, "package")
	for _, old := range []string{"", header + "package old\nimport \"no/such\"\n<<<<<<< ours\n"} {
		save(t, "order_xdr.go", old)
		invoke(t, 0, "-specialize -type Order")
		if load(t, "order_xdr.go") != fresh {
			t.Errorf("the output depends on the old output %q", old)
		}
	}
	save(t, "main.go", strings.Replace(source, "N int32", "M, N int64", 1))
	invoke(t, 0, "-specialize -type=Order")
	invoke(t, 0, "-type Cart") // reaches Item, which the other file has
	contains(t, execute(t, "go run ."), "16")
	contains(t, invoke(t, 1, "-type Item"), "has XDR methods already, in order_xdr.go")

	for range 2 {
		invoke(t, 0, "-type Cart -o cart.x")
	}
	contains(t, load(t, "cart.x"), "struct Item Items<>;")
	save(t, "cart.x", "const MINE = 1;")
	contains(t, invoke(t, 1, "-type Cart -o cart.x"), "not marked as generated")
}

func TestChangedNumberDoesNotCompile(t *testing.T) {
	const source = `package main
import "context"
const prog, procPing uint32 = 0xfffffff0, 7
//rpc:program prog 1
type Echo interface {
	Ping(context.Context) error //rpc:proc procPing
}
func main() { println(EchoPing.Prog, EchoPing.Num) }
`
	enterModule(t, map[string]string{"main.go": source})
	invoke(t, 0, "-type Echo")
	contains(t, execute(t, "go run ."), "4294967280 7")
	for _, number := range []string{"6", "8"} {
		save(t, "main.go", strings.Replace(source, "7", number, 1))
		out, _ := exec.CommandContext(t.Context(), "go", "vet", ".").CombinedOutput()
		contains(t, string(out), "echo_xdr.go:")
	}
}

func TestTypeMistakes(t *testing.T) {
	enterModule(t, map[string]string{"p.go": strings.ReplaceAll(`package p
import ("context"; "io"; "net/netip"; "time")
type Tag struct{ N int32 'xdr:"max=1"' }
type Deep struct{ In []struct{ C chan int } }
type Addr struct{ A netip.Addr }
type Stamp time.Time
type Broken struct{ M Missing }
type Ring *Ring
type Rings struct{ R Ring }
type Named struct{ XDRSize int32 }
type Box[T any] struct{ V T }
type Odd int32
func (Odd) AppendXDR() {}
type Odds struct{ O Odd }
type Bare interface{ F(context.Context) error }
//rpc:program 1 1
type Service interface {
	io.Closer
	A(context.Context) error
	B(int) error //rpc:proc 1
	C(context.Context) int //rpc:proc 2
	D(context.Context) error //rpc:proc 3
	E(context.Context) error //rpc:proc 3
	F(context.Context) error //rpc:proc 0
	G(context.Context) error //rpc:proc -1
	H(context.Context) error //rpc:procedure 8
}
//rpc:program 2 1
type Any interface{
	F(context.Context, []any) error //rpc:proc 1
}
type Word string
type rest int32
type Pause struct{ A, B rest }
type Words struct{ W Word 'xdr:"max=3"' }
type Own int32
func (Own) AppendXDR(b []byte) ([]byte, error) { return b, nil }
type Foreign struct {
	V any
	O Own
	K int64 'xdr:"union"'
	Self *Foreign 'xdr:"unioncase=1"'
}
`, "'", "`")})
	for line, want := range map[string][]string{
		"-type Tag,Deep,Addr,Stamp,Broken,Rings,Box,Odds,Own,Nothing,Bare,Service": {
			`p.go:3:18: Tag.N: bad struct tag: option "max=1"`, "Deep.In.C: chan int has no XDR encoding",
			"Addr.A: netip.Addr has no exported fields", "Stamp has no exported fields", "Broken.M: its type does not compile: undefined: Missing",
			"Ring leads back to itself", "Box: it is generic", "AppendXDR with another signature", "Own: it has XDR methods already",
			`no type "Nothing"`, "Bare: it needs one comment of the form //rpc:program NUMBER VERSION", "Service.Close: it comes from another package",
			"Service.A: it needs one comment", "Service.B: its first parameter", "Service.C: its last result", "Service.E: another method is procedure 3",
			"Service.F: procedure 0", `"-1" is not a number`, `unknown directive "rpc:procedure"`,
		},
		"-type Named,Any,Word,Words": {"Words.W: its tag needs Word to have no XDR methods", "needs the name XDRSize", "Any.F: it sends an interface"},
		"-type Pause":                {"a variable named rest"},
		"-x -type Foreign":           {"V: an interface has no form", "-D Own=TYPE", "K: a discriminant in a .x file has 32 bits", "C cannot hold a type within itself"},
	} {
		message := invoke(t, 1, line)
		for _, part := range want {
			if !strings.Contains(message, part) {
				t.Errorf("no %q in:\n%s", part, message)
			}
		}
	}
	for line, want := range map[string]string{
		"-type A, B": "separated by commas", "-type A a.x": "takes no files", "-type A -l": "goes only with", "-x a.x": "-x needs -type",
		"-type A -D B": "-D needs -x", "-x -type A -o a.go": "cannot be a .go file", "-type": "needs a value",
	} {
		contains(t, invoke(t, 2, line), want)
	}
	save(t, "p.go", "package p\ntype T struct{")
	contains(t, invoke(t, 1, "-type T"), "p.go:2:")
	enter(t, map[string]string{"p.go": "package p\ntype T struct{}"})
	contains(t, invoke(t, 1, "-type T"), "run go mod init")
}
