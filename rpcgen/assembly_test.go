package rpcgen_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/rpcgen"
)

var (
	fixedMethod = regexp.MustCompile(`^scratch\.\(\*(\w+)\)\.(Put|Get)XDR STEXT`)
	instruction = regexp.MustCompile(`^\t0x[0-9a-f]+ \d+ \(.*\)\t(\w+)(?:\t(.*))?$`)
	jump        = regexp.MustCompile(`^(J[A-Z]+|B(EQ|NE|LT|LE|GT|GE|LO|LS|HI|HS|CC|CS)?|[CT]BN?ZW?)$`)
	// A bounds check would show as a call of a runtime panic, and an indirect
	// call as a register.
	allowedCall = regexp.MustCompile(`^(scratch\.\(\*\w+\)\.(Put|Get)XDR|\S+/specialized\.swap(32|64)|runtime\.(morestack_noctxt|memmove|duffcopy.*))\(SB\)$`)
)

// TestFixedCodecsAreStraight reads the compiler's listing of PutXDR and GetXDR.
func TestFixedCodecsAreStraight(t *testing.T) {
	s := newScratch(t)
	code := s.generate("fixed.go", rpcgen.Options{Specialize: true}, "testdata/fixed.x")
	for _, arch := range []string{"amd64", "arm64"} {
		listing := s.goTool([]string{"GOARCH=" + arch, "GOOS=linux", "GOFLAGS="}, "build", "-gcflags=-S", ".")
		var method []string
		methods := 0
		for line := range strings.Lines(listing) {
			line = strings.TrimSuffix(line, "\n")
			if !strings.HasPrefix(line, "\t") {
				if method = fixedMethod.FindStringSubmatch(line); method != nil {
					methods++
				}
			}
			op := instruction.FindStringSubmatch(line)
			if method == nil || op == nil {
				continue
			}
			flat := strings.HasPrefix(method[1], "Flat")
			if op[1] == "CALL" && (flat || !allowedCall.MatchString(op[2])) || flat && jump.MatchString(op[1]) {
				t.Errorf("%s: %s.%sXDR has %s %s", arch, method[1], method[2], op[1], op[2])
			}
		}
		if want := 2 * strings.Count(code, ") PutXDR("); methods != want || want == 0 {
			t.Errorf("%s: read %d methods, want %d", arch, methods, want)
		}
	}
}
