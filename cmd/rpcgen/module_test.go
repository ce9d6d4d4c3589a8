package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// enterModule is like enter, for a module that has this rpcgen as a tool.
func enterModule(t *testing.T, files map[string]string) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("needs the go command")
	}
	root, err := filepath.Abs("../..")
	must(t, err)
	const module = "github.com/oncrpc/oncrpc"
	// The same requirements and sums, so that nothing needs to be fetched.
	files["go.sum"] = load(t, filepath.Join(root, "go.sum"))
	files["go.mod"] = strings.Replace(load(t, filepath.Join(root, "go.mod")), "module "+module, "module example.test/m", 1) +
		fmt.Sprintf("\nrequire %[1]s v0.0.0\nreplace %[1]s => %q\ntool %[1]s/cmd/rpcgen\n", module, root)
	enter(t, files)
	t.Setenv("GOWORK", "off")
}

// execute runs a command line and returns all that it printed.
func execute(t *testing.T, line string) string {
	t.Helper()
	args := strings.Fields(line)
	out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

const service = `
#include "base/base.x"
enum color { RED, GREEN };
struct node { int n; node *next; };
typedef node *list;
program SHOP {
	version SHOP_V1 {
		void PING(void) = 0;
		int MIN(pair) = 1;
		pair SWAP(int log, pair net, list, opaque<>) = 2;
	} = 1;
	version SHOP_V2 {
		color PAINT(string) = 1;
		list ALL(color) = 2;
	} = 2;
} = 0x20000098;
`

const base = "struct pair { int a; int b; };"

func TestGoGenerate(t *testing.T) {
	const generate = "//go:generate go tool rpcgen "
	enterModule(t, map[string]string{
		"shop.x":       service,
		"base/base.x":  base,
		"base/doc.go":  "package common\n\n" + generate + "base.x -specialize\n",
		"whole/doc.go": "package whole\n\n" + generate + "-specialize -import ../base/base.x=example.test/m/base ../shop.x\n",
		"whole/use.go": "package whole\n\nimport common \"example.test/m/base\"\n\nvar _, _ = NewShopV1Client(nil).Min(nil, &common.Pair{A: 1})\n",
		"parts/doc.go": "package parts\n\n" + generate + "-h -o h.go ../shop.x\n" + generate + "-c -o c.go ../shop.x\n" +
			generate + "-l -o l.go ../shop.x\n" + generate + "-m -o m.go ../shop.x\n" +
			"\nvar _ ShopV1Server = NewShopV1Client(nil)\nvar _ = (*Pair).AppendXDR\n",
	})
	execute(t, "go generate ./...")
	execute(t, "go build ./...")
	if types := load(t, "parts/h.go"); strings.Contains(types, "AppendXDR") || strings.Contains(types, "ShopV1Client") {
		t.Errorf("-h wrote more than types:\n%s", types)
	}
}

// Reflection gives a generated type without its methods the wrong bytes.
func TestTypesWithoutMethodsAreRefused(t *testing.T) {
	enterModule(t, map[string]string{
		"a.x": `struct plain { int a; string s<>; }; struct bounded { int a; opaque b<4>; }; typedef plain *maybe;
			struct optional { plain *p; }; struct many { maybe m[2]; }; struct node { int a; node *next; };
			struct list { node *head; }; union choice switch (int d) { case 1: int a; default: void; };`,
		"main.go": `package main
			import ("errors"; "github.com/oncrpc/oncrpc/xdr")
			type (A Plain; B Bounded; C Maybe; D Optional; E Many; F List; G Choice)
			func main() {
				for _, v := range []any{A{}, B{}, C{}, D{}, E{}, F{}, G{}, struct{ Choice }{}} {
					_, err := xdr.Marshal(v)
					print(errors.Is(err, xdr.ErrTag), " ")
				}
			}`,
	})
	invoke(t, 0, "-h -o h.go a.x")
	out, _ := exec.CommandContext(t.Context(), "go", "build", ".").CombinedOutput()
	contains(t, string(out), "missing method AppendXDR")
	invoke(t, 0, "-c -o c.go a.x")
	contains(t, execute(t, "go run ."), "false false true true true true true false")
	contains(t, invoke(t, 1, "-type G"), "use an alias or embed it")
}

func TestSamplesRun(t *testing.T) {
	enterModule(t, map[string]string{"shop.x": service, "base/base.x": base})
	invoke(t, 0, "-a -N shop.x")
	contains(t, load(t, "shop_client/main.go"), `"example.test/m"`)
	execute(t, "go build -o bin/ ./...")

	server := exec.CommandContext(t.Context(), "bin/shop_server", "-addr", "127.0.0.1:0")
	log, err := server.StderrPipe()
	must(t, err)
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context kills it
	line, _ := bufio.NewReader(log).ReadString('\n')
	addrs := regexp.MustCompile(`(tcp|udp) (\S+)`).FindAllStringSubmatch(line, -1)
	if len(addrs) != 2 {
		t.Fatalf("the server printed %q", line)
	}
	for _, addr := range addrs {
		out := execute(t, "bin/shop_client -net "+addr[1]+" -addr "+addr[2])
		for _, want := range []string{"PING: ok", "MIN: 0", "SWAP: &{A:0 B:0}", "PAINT: RED", "ALL: &[]"} {
			contains(t, out, want)
		}
	}

	save(t, "shop_server/main.go", "// edited")
	invoke(t, 0, "-a shop.x")
	if load(t, "shop_server/main.go") != "// edited" {
		t.Error("a second run replaced an edited sample")
	}
}

func TestSamplesBuildInEachLayout(t *testing.T) {
	enterModule(t, map[string]string{"shop.x": service, "base/base.x": base, "beside/doc.go": "package main"})
	invoke(t, 0, "-a -package main -o copied/shop_xdr.go shop.x")
	must(t, os.Remove("copied/shop_xdr.go")) // a main package with no main function
	invoke(t, 0, "-o beside/shop_xdr.go shop.x")
	save(t, "beside/server.go", invoke(t, 0, "-Ss shop.x"))

	invoke(t, 0, "shop.x")
	invoke(t, 0, "-Sc -o apart/main.go shop.x")
	invoke(t, 0, "-Ss -o server.go shop.x")
	contains(t, invoke(t, 1, "-Ss -o server.go shop.x"), "not marked as generated")
	redirected, err := os.Create("client.go")
	must(t, err)
	run([]string{"-Sc", "shop.x"}, redirected, t.Output())
	must(t, redirected.Close())
	for _, target := range []string{"./...", "server.go", "client.go"} {
		execute(t, "go vet "+target)
	}
}
