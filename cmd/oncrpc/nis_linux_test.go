package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
)

func TestNIS(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	testnet.Check(t, testnet.YPMap("passwd.byname", testnet.NumberedEntries(3000)))
	testnet.Check(t, testnet.YPMap("empty", nil))
	testnet.Check(t, testnet.YPMap("odd", []byte("tab\ta\tb  c \nblank \ncaf\xe9 \x1b[2J\xff%s\nlong "+strings.Repeat("x", 3000)+"\n")))
	_, err = testnet.YPServ(0)
	testnet.Check(t, err)
	named := func(args ...string) []string {
		return append([]string{"nis", "--server", "127.0.0.1:1, localhost", "--domain", testnet.NISDomain}, args...)
	}
	fails(t, exitFailure, "ypbind", "nis", "cat", "passwd", "-d", testnet.NISDomain)
	_, err = testnet.YPBind("127.0.0.1")
	testnet.Check(t, err)

	for _, args := range [][]string{
		{"cat", "passwd"}, {"cat", "-k", "passwd.byname"}, {"cat", "empty"}, {"cat", "odd"}, {"cat", "-kt", "odd"},
		{"match", "key7", "passwd"}, {"match", "-k", "key2", "key1", "passwd"}, {"match", "YP_MASTER_NAME", "odd"},
		{"match", "-k", "tab", "caf\xe9", "long", "odd"},
	} {
		want, err := testnet.Output("yp-tools", "yp"+args[0], args[1:]...)
		testnet.Check(t, err)
		for _, ours := range [][]string{named(args...), append([]string{"nis", "--udp"}, args...)} {
			if got := succeeds(t, ours...); got != want {
				t.Errorf("%q printed\n%.200q, want\n%.200q", ours, got, want)
			}
		}
	}

	for want, args := range map[string][]string{
		`^empty\nodd\npasswd.byname\n$`:                                    {"maps"},
		`^empty localhost \d{10}\n`:                                        {"maps", "-l"},
		`^\[{"name":"empty","master":"localhost","order":\d{10}},`:         {"maps", "-l", "--json"},
		`^{"key":"tab","value":"a\\tb  c "}\n$`:                            {"match", "--json", "tab", "odd"},
		`(?m)^{"key":"caf\\ufffd",.*"key_base64":"Y2Fm6Q==","value_base64`: {"cat", "--json", "odd"},
	} {
		if got := succeeds(t, named(args...)...); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%q printed %.300q, want %s", args, got, want)
		}
	}
	if got, want := onTerminal(t, "nis", "match", "-k", "tab", "caf\xe9", "odd"), "tab a\tb  c \n"+`caf\xe9 \x1b[2J\xff%s`+"\n"; got != want {
		t.Errorf("a terminal shows %q, want %q", got, want)
	}

	// Like ypmatch, it stops at the first key that is missing.
	if o := oncrpc(t.Context(), "nis", "match", "tab", "nope", "long", "odd"); o.status != exitFailure || o.stdout != "a\tb  c \n" {
		t.Errorf("a missing key gave %+v", o)
	}
	fails(t, exitFailure, "no such key", "nis", "match", "nope", "odd")
	fails(t, exitFailure, "no such map", "nis", "cat", "-t", "passwd")
	fails(t, exitFailure, "lacks the domain", "nis", "maps", "-s", "localhost", "-d", "other.test")
	fails(t, exitUnreachable, "refused", "nis", "maps", "-s", "127.0.0.1:1")
	fails(t, exitUsage, "at least 2", "nis", "match", "passwd")
}
