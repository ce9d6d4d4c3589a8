package krb5

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
)

// usualConfig has what distributions ship, and what people add.
const usualConfig = `# A comment
includedir DIR/conf.d/
[libdefaults]
	default_realm = EXAMPLE.COM # ours
	dns_canonicalize_hostname = fallback
	dns_lookup_kdc = Off
	clockskew = 2m
	default_ccache_name = "FILE:/a b/%{uid}"
	permitted_enctypes = rc4, aes-sha2 DEFAULT -aes128-cts
	EXAMPLE.COM = {
		default_realm = WRONG
	}
[appdefaults]
	pam = { debug = false }
[realms]
	OLD.COM = { # gone
	}
	EXAMPLE.COM =
	{
		kdc = one.example.com
		auth_to_local_names = {
			kdc = wrong
		}
		kdc* = tcp/[::1]:89 ; a comment
		kdc = udp/[::1]
	}*
[domain_realm]
	.example.com = EXAMPLE.COM
	sub.example.com = SUB
`

func writeFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(strings.ReplaceAll(text, "DIR", dir)), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return dir
}

func TestConfig(t *testing.T) {
	for _, text := range []string{usualConfig, "\ufeff" + strings.ReplaceAll(usualConfig, "\n", "\r\n")} {
		dir := writeFiles(t, map[string]string{
			"krb5.conf":          text,
			"conf.d/site":        "[domain_realm]\nother.org = OTHER",
			"conf.d/site.rpmnew": "[broken]\nbroken",
			"later":              "[libdefaults]\nclockskew = 1",
		})
		t.Setenv("KRB5CCNAME", "")
		t.Setenv("KRB5_CONFIG", strings.Join([]string{dir + "/missing", dir + "/krb5.conf", dir + "/later"}, string(os.PathListSeparator)))
		c := must(loadConfig(""))
		_, cache := c.fileName("", "KRB5CCNAME", "default_ccache_name", "")
		got := fmt.Sprintln(c.word("default_realm"), c.mayAskDNS(), must(c.skew()), must(c.enctypes()), cache,
			must(c.kdcs(t.Context(), "EXAMPLE.COM")), c.realmOf("a.b.example.com"), c.realmOf("a.sub.example.com"), c.realmOf("other.org"), c.realmOf("example.com") == "")
		want := fmt.Sprintf("EXAMPLE.COM false 2m0s [20 19 18] /a b/%d "+
			"[{tcp one.example.com:88} {tcp [::1]:89} {udp one.example.com:88} {udp [::1]:88}] EXAMPLE.COM SUB OTHER true\n", os.Getuid())
		if got != want {
			t.Errorf("got  %swant %s", got, want)
		}
	}
}

// Services often run without USER.
func TestUserNameInAPath(t *testing.T) {
	me, err := user.Current()
	if err != nil {
		t.Skip(err)
	}
	t.Setenv("USER", "")
	if _, path := new(config).fileName("", "", "", "/tmp/%{username}"); path != "/tmp/"+me.Username {
		t.Errorf("got %s", path)
	}
}

func TestBadConfig(t *testing.T) {
	for text, want := range map[string]string{
		"[libdefaults]\n\ndefault_realm":          "krb5.conf:3: want",
		"[realms]\nR = {\n[libdefaults]":          "krb5.conf:3: want",
		"[realms]\n}":                             "krb5.conf:2: want",
		"include DIR/missing":                     "missing",
		"includedir DIR":                          "includes itself",
		"[libdefaults]\npermitted_enctypes = rc4": "has no AES type",
	} {
		c, err := loadConfig(filepath.Join(writeFiles(t, map[string]string{"krb5.conf": text}), "krb5.conf"))
		if err == nil {
			_, err = c.enctypes()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(usualConfig)
	f.Fuzz(func(t *testing.T, text string) {
		c, ignore := &config{values: map[setting][]string{}}, func(string) error { return nil }
		if c.parse("", text, ignore, ignore) != nil {
			return
		}
		c.realmOf(firstWord(text))
		if skew, _ := c.skew(); skew < 0 {
			t.Errorf("a skew of %v", skew)
		}
		if ids, err := c.enctypes(); err == nil && (slices.Min(ids) < 17 || slices.Max(ids) > 20) {
			t.Errorf("permitted %v", ids)
		}
	})
}

// sampleCache has a clock that is 100 seconds ahead, and a ticket that ends in 2096.
func sampleCache() []byte {
	words := func(w ...uint32) []byte { return must(binary.Append(nil, binary.BigEndian, w)) }
	text := func(s string) []byte { return append(words(uint32(len(s))), s...) }
	alice := slices.Concat(words(1, 1), text("R"), text("alice"))
	return slices.Concat([]byte{5, 4, 0, 12, 0, 1, 0, 8}, words(100, 0), alice,
		alice, words(1, 2), text(""), text("nfs"), text("host"), []byte{0, 18}, text("key"),
		words(0, 0, 4e9, 0), []byte{0}, words(0, 1), []byte{0, 2}, text("addr"), words(0), text("ticket"), text(""))
}

func TestCache(t *testing.T) {
	data := sampleCache()
	c, _ := parseCache(data)
	if ticket := c.find(Name{parts: service.parts}); string(ticket.encoded) != "ticket" || !ticket.Expires().Equal(time.Unix(4e9-100, 0)) {
		t.Errorf("got %+v", ticket)
	}
	if c.tickets[0].server.realm = "OTHER"; c.find(Name{parts: service.parts}) != nil {
		t.Error("a namesake in another realm passes for the server")
	}
	for n := range data {
		if c, ok := parseCache(data[:n]); ok && len(c.tickets) > 0 {
			t.Errorf("the first %d bytes hold a ticket", n)
		}
	}
	if c, ok := parseCache(append(data, 0, 0)); !ok || !c.cut || len(c.tickets) != 1 {
		t.Errorf("a ticket that is being added hides the others: %+v", c)
	}
}

func FuzzCache(f *testing.F) {
	f.Add(sampleCache())
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, ok := parseCache(data); ok {
			if ticket := cmp.Or(c.find(service), c.find(Name{parts: service.parts})); ticket != nil && !ticket.client.equal(c.owner) {
				t.Errorf("%v has the ticket of %v", c.owner, ticket.client)
			}
		}
	})
}

func TestNames(t *testing.T) {
	for text, want := range map[string]string{
		"nfs@Host.Example.":   "nfs/host.example",
		"nfs/Host@R":          "nfs/Host@R",
		`root\@R/a\/b@EVIL`:   `root\@R/a\/b@EVIL`,
		"a\x1b\xff\ufffd/é@R": `a\u{1b}\xff` + "\ufffd/é@R",
	} {
		if got := must(ParseService(text)).String(); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzName(f *testing.F) {
	f.Add("a/b@R", `a\/b@R`)
	f.Add("a\n", `a\\u{a}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		a, _ := ParseName(first)
		b, _ := ParseName(second)
		if a.equal(b) != (a.String() == b.String()) || strings.ContainsFunc(a.String(), unicode.IsControl) {
			t.Errorf("%#v and %#v are shown as %q and %q", a, b, a, b)
		}
	})
}
