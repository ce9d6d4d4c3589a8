package nfs_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nfs"
)

// The exports of the Ganesha that all tests share.
const (
	export     = testnet.Dir + "/export"
	nested     = export + "/nested"
	readOnly   = testnet.Dir + "/readonly"
	privileged = testnet.Dir + "/privileged"
	anonymous  = testnet.Dir + "/anonymous"
)

func TestMain(m *testing.M) {
	_ = testnet.Enter()                 // the tests that need it are told why it failed
	_ = flag.Set("test.parallel", "64") // many tests only wait; the command line may still say less
	m.Run()
}

var startGanesha = sync.OnceValues(func() (*testnet.Ganesha, error) {
	if _, err := testnet.RPCBind(); err != nil {
		return nil, err
	}
	return testnet.StartGanesha(
		testnet.Export{Dir: export, Options: testnet.Uncached},
		testnet.Export{Dir: nested, Options: "Access_Type = RO;"},
		testnet.Export{Dir: readOnly, Options: "Access_Type = None; CLIENT { Clients = 127.0.0.1; Access_Type = RO; }"},
		testnet.Export{Dir: privileged, Options: "PrivilegedPort = true;"},
		testnet.Export{Dir: anonymous, Options: "SecType = none;"},
	)
})

func ganesha(t testing.TB) *testnet.Ganesha {
	t.Helper()
	g, err := startGanesha()
	testnet.Check(t, err)
	return g
}

// scratch returns an empty directory within the export.
func scratch(t testing.TB) string {
	t.Helper()
	ganesha(t)
	dir := get(os.MkdirTemp(export, "t"))(t)
	check(t, os.Chmod(dir, 0o777))
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	return dir
}

// onBoth runs a test once for each version of NFS, and reports whether it has. Within
// those runs it does nothing.
func onBoth(t *testing.T, test func(*testing.T)) bool {
	if version(t) == 0 {
		t.Parallel()
	}
	return aloneOnBoth(t, test)
}

// aloneOnBoth is onBoth for a test that would disturb others.
func aloneOnBoth(t *testing.T, test func(*testing.T)) bool {
	if version(t) != 0 {
		return false
	}
	t.Run("v3", test)
	t.Run("v4", test)
	return true
}

// version returns the version of NFS that a test's name stands for, or 0.
func version(t testing.TB) int {
	switch name := t.Name(); {
	case strings.Contains(name, "/v3"):
		return 3
	case strings.Contains(name, "/v4") || strings.HasPrefix(name, "TestV4"):
		return 4
	}
	return 0
}

func withVersion(url string, version int) string {
	switch {
	case version == 0 || strings.Contains(url, "version="):
		return url
	case strings.Contains(url, "?"):
		return fmt.Sprint(url, "&version=", version)
	}
	return fmt.Sprint(url, "?version=", version)
}

// urlOf returns the URL of a path on Ganesha.
func urlOf(t testing.TB, path string) string { return withVersion("nfs://127.0.0.1"+path, version(t)) }

// onVersion returns the value for the test's version.
func onVersion[T any](t testing.TB, v3, v4 T) T {
	if version(t) == 4 {
		return v4
	}
	return v3
}

func dial(t testing.TB, url string) *nfs.FS {
	t.Helper()
	fsys := get(nfs.Dial(t.Context(), withVersion(url, version(t))))(t)
	t.Cleanup(func() { fsys.Close() })
	return fsys
}

// mounted returns an empty directory, both over NFS and by its local path.
func mounted(t testing.TB) (*nfs.FS, string) {
	t.Helper()
	dir := scratch(t)
	return dial(t, "nfs://127.0.0.1"+dir), dir
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// get returns v, or ends the test: get(os.Open(name))(t).
func get[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func errOf[T any](_ T, err error) error { return err }

func wantError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size), byte(size >> 8), byte(size >> 16)}).Read(data)
	return data
}

// put writes a file behind the server's back.
func put(t testing.TB, dir, name string, data []byte) {
	t.Helper()
	name = filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(name), 0o777))
	check(t, os.WriteFile(name, data, 0o644))
}

func wantBytes(t testing.TB, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		t.Fatalf("got %d bytes, want %d; they differ from offset %d", len(got), len(want), same)
	}
}

// wantStored checks a file behind the server's back.
func wantStored(t testing.TB, dir, name string, want []byte) {
	t.Helper()
	wantBytes(t, get(os.ReadFile(filepath.Join(dir, name)))(t), want)
}

func wantMessage(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}
