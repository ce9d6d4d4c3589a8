package gss

import (
	"os/exec"
	"strings"
	"testing"
)

// A library that imported this package would link Kerberos into all its users.
func TestOnlyImportersLinkKerberos(t *testing.T) {
	const module = "github.com/oncrpc/oncrpc"
	out, err := exec.Command("go", "list", "-f", "{{.ImportPath}} {{.Name}} {{.Deps}}", module+"/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	var checked int
	for line := range strings.Lines(string(out)) {
		path, name := strings.Fields(line)[0], strings.Fields(line)[1]
		ours := strings.HasPrefix(path, module+"/rpc/gss")
		asked := name == "main" && strings.Contains(line, module+"/rpc/gss")
		if links := strings.Contains(line, "github.com/jcmturner/"); links != (ours || asked) {
			t.Errorf("%s links Kerberos: %v", path, links)
		}
		checked++
	}
	if checked < 10 {
		t.Errorf("only %d packages were listed", checked)
	}
}
