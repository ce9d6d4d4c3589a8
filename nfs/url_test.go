package nfs

import (
	"path"
	"strings"
	"testing"
)

func FuzzParseURL(f *testing.F) {
	f.Add("nfs://host/export/a%20b/../c?uid=1&gid=2&version=3")
	f.Add("nfs://[::1%25lo]:2050//x/?mountport=1&nfsport=2")
	f.Fuzz(func(t *testing.T, url string) {
		l, err := parseURL(url)
		if (l == nil) == (err == nil) {
			t.Fatalf("got %v and %v", l, err)
		}
		if err == nil && (l.host == "" || l.path != path.Join("/", l.path) || strings.Contains(l.path, "\x00")) {
			t.Fatalf("got %+v", l)
		}
	})
}
