package rpcgen_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/rpcgen"
)

var (
	typeSeed  = flag.Uint64("typeseed", 1, "the seed of the random Go types")
	typeCount = flag.Int("types", 30, "how many random Go types to make")
)

// A typeMaker writes random structs named T0, T1 and so on, which a .x file can
// describe. They build on testdata/native.
type typeMaker struct {
	*rand.Rand
	current int
}

func (m typeMaker) pick(choices string) string {
	words := strings.Fields(choices)
	return words[m.IntN(len(words))]
}

const (
	discriminants = "int32 uint32 bool int uint8 int16 Status Wide other.Level other.Flag *int32"
	sized         = "string []byte Text Blob Words Table other.Names"
	leaves        = `int32 uint32 int64 uint64 float32 float64 bool int uint int8 int16 uint8 uint16 rune string []byte [5]byte [0]byte
		Octet Status Wide Text Blob Words Empty Alias Pointer Forest Entry Box[int8] Box[Text] struct{} time.Duration
		other.Level other.Flag other.Digest other.Names other.Point other.Gapped other.Tree other.Count other.Pair[float64]`
	slowLeaves = "time.Time Table Index other.Private other.Node other.Secretive other.Own"
)

// goType returns a type. It may name any struct if it is behind a length or a
// flag, and otherwise only earlier ones.
func (m typeMaker) goType(depth int, indirect bool) string {
	switch n := m.IntN(20 + 10*depth); {
	case n < 3:
		return "[]" + m.goType(depth+1, true)
	case n < 5:
		return "[" + m.pick("0 1 2 5") + "]" + m.goType(depth+1, indirect)
	case n < 6:
		return "*" + m.goType(depth+1, false)
	case n < 7 && m.IntN(2) == 0:
		return "map[" + m.pick("string int8 Text uint64 bool other.Point [2]int16") + "]" + m.goType(depth+1, true)
	case n < 8:
		return m.structure(depth+1, "")
	case m.IntN(20) == 0:
		return m.pick(slowLeaves)
	case m.IntN(5) > 0:
	case indirect:
		return fmt.Sprint("T", m.IntN(min(m.current+2, *typeCount)))
	case m.current > 0:
		return fmt.Sprint("T", m.IntN(m.current))
	}
	return m.pick(leaves)
}

// field returns a type, and options that suit it.
func (m typeMaker) field(depth int) (string, []string) {
	switch m.IntN(14) {
	case 0, 1:
		return "*" + m.goType(depth+1, true), []string{"optional"}
	case 2:
		return m.pick(sized), []string{"max=" + m.pick("3 5")}
	case 3:
		return "*[]" + m.goType(depth+1, true), []string{"optional", "max=3"}
	case 4:
		return m.pick("Words Blob []" + m.pick(leaves) + " []T0"), []string{"list"}
	case 5:
		return m.pick("[]byte [3]byte Blob other.Digest *[]Octet"), []string{"opaque=false"}
	}
	return m.goType(depth, false), nil
}

func (m typeMaker) structure(depth int, name string) string {
	var text strings.Builder
	cases, numbersOnly := "", m.IntN(6) == 0
	if name != "" && m.IntN(8) == 0 {
		text.WriteString(m.pick("other.Point *Entry Status Box[int8]") + "\n")
	}
	for i := range 1 + m.IntN(max(1, 7-3*depth)) {
		goType, options := m.field(depth)
		switch n := m.IntN(12); {
		case n == 0:
			fmt.Fprintf(&text, "f%d uint32\n", i)
			continue
		case n == 1:
			goType, options = "int32", []string{"-"}
		case numbersOnly:
			goType, options = m.pick("int32 float32 Status other.Point [6]uint32"), nil
		case n < 4 && (cases == "" || n == 2):
			goType, options, cases = m.pick(discriminants), []string{"union"}, "0 1 2 1|2 0|3 default"
			if strings.Contains("bool other.Flag", goType) {
				cases = "0 1 0|1 default"
			}
		case cases != "" && n == 4:
			fmt.Fprintf(&text, "_ struct{} `xdr:\"unioncase=1\"`\n")
			continue
		case cases != "" && n < 11:
			options = append(options, "unioncase="+m.pick(cases))
		}
		fmt.Fprintf(&text, "F%d %s `xdr:%q`\n", i, goType, strings.Join(options, ","))
	}
	if name != "" && m.IntN(8) == 0 {
		fmt.Fprintf(&text, "Next *%s `xdr:\"optional\"`\n", name)
	}
	return "struct {\n" + text.String() + "}"
}

// list returns the source of a package whose variable All points to a value of
// each named type.
func list(pkg string, names []string) string {
	return "package " + pkg + "\n\nvar All = []any{new(" + strings.Join(names, "), new(") + ")}\n"
}

func TestRandomGoTypesMatchReflection(t *testing.T) {
	t.Parallel()
	m := typeMaker{Rand: rand.New(rand.NewPCG(*typeSeed, 0))}
	source := "package types\n\nimport (\n\"time\"\n\n\"scratch/other\"\n)\n\nvar _, _ = time.Now, other.Level(0)\n"
	portable := []string{"Entry", "Reserved"}
	for ; m.current < *typeCount; m.current++ {
		name := fmt.Sprint("T", m.current)
		source += "\ntype " + name + " " + m.structure(0, name) + "\n"
		portable = append(portable, name)
	}
	all := append(portable[:len(portable):len(portable)], "Awkward", "Expr", "Huge", "Mutual", "Index", "Linked", "Wide", "Label", "Counts", "Grove", "Empty")
	roots := append(all[:len(all):len(all)], "Loop")

	s := newScratch(t)
	must(t, os.CopyFS(s.dir, os.DirFS("testdata/native")))
	for _, pkg := range []string{"reflected", "generic", "specialized"} {
		must(t, os.CopyFS(filepath.Join(s.dir, pkg), os.DirFS("testdata/native/types")))
		s.write(pkg+"/random.go", source)
		s.write(pkg+"/all.go", list("types", all))
		if pkg != "reflected" {
			s.generateGo(pkg, pkg == "specialized", roots...)
		}
	}
	spec, err := rpcgen.ExportGo(rpcgen.GoOptions{Dir: filepath.Join(s.dir, "generic"), Wire: map[string]string{"Own": "hyper"}}, portable...)
	must(t, err)
	for i, name := range portable { // in a field, the entry of a list keeps its link
		portable[i] = "Whole" + name
		spec = fmt.Appendf(spec, "struct %s { %s value; };\n", portable[i], name)
	}
	s.generate("exported/x.go", rpcgen.Options{Package: "exported"}, s.write("exported.x", string(spec)))
	s.write("exported/all.go", list("exported", portable))

	var accepted, refused int
	out := s.goTool(nil, "run", "./compare")
	if _, err := fmt.Sscan(out, &accepted, &refused); err != nil || accepted < 100*len(all) || refused < 100*len(all) {
		t.Errorf("too few inputs were accepted or refused: %s", out)
	}
	t.Logf("%d types: %d inputs accepted and %d refused", len(all), accepted/2, refused/2)

	t.Run("C", func(t *testing.T) {
		c := peer.NewC(t)
		must(t, c.WriteFile("exported.x", spec))
		must(t, c.WriteFile("main.c", []byte("int main(void) { return 0; }\n")))
		must(t, c.RPCGen("exported"))
		_, err := c.Build("main", "-O0", "main.c", "exported_xdr.c")
		must(t, err)
	})
}
