// Package peer finds the outside programs that tests talk to. A missing one
// skips the test and names the Debian package to install, or fails it when
// ONCRPC_REQUIRE_PEERS is set.
package peer

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing ends a test that cannot run on this machine.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("ONCRPC_REQUIRE_PEERS") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Program returns the path of the named program, which Debian ships in pkg.
func Program(t testing.TB, name, pkg string) string {
	t.Helper()
	for _, file := range []string{name, filepath.Join("/usr/sbin", name)} {
		if path, err := exec.LookPath(file); err == nil {
			return path
		}
	}
	Missing(t, "%s not found: install %s", name, pkg)
	return ""
}

// File requires a file that Debian ships in pkg.
func File(t testing.TB, path, pkg string) {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		Missing(t, "%s not found: install %s", path, pkg)
	}
}
