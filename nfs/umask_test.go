//go:build unix

package nfs_test

import (
	"io/fs"
	"syscall"
	"testing"
)

func TestUmask(t *testing.T) {
	if aloneOnBoth(t, TestUmask) {
		return
	}
	dir := scratch(t)
	defer syscall.Umask(syscall.Umask(0o027))
	fsys := dial(t, "nfs://127.0.0.1"+dir)
	check(t, fsys.MkdirAll("a/b", 0o777))
	check(t, get(fsys.Create("f"))(t).Close())
	for name, want := range map[string]fs.FileMode{"a": 0o750, "a/b": 0o750, "f": 0o640} {
		if got := get(fsys.Stat(name))(t).Mode().Perm(); got != want {
			t.Errorf("%s has mode %v", name, got)
		}
	}
}
