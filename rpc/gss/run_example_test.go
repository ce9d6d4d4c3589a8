package gss_test

import (
	"os"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
)

func TestExampleInARealm(t *testing.T) {
	if !testnet.Isolate(t) {
		return
	}
	_, err := testnet.StartKDC()
	testnet.Check(t, err)
	out, err := os.Create(testnet.Dir + "/output")
	testnet.Check(t, err)
	stdout := os.Stdout
	os.Stdout = out
	Example()
	os.Stdout = stdout
	if got, _ := os.ReadFile(out.Name()); string(got) != "daemon@RPC.TEST <nil>\n" {
		t.Errorf("got %q", got)
	}
}
