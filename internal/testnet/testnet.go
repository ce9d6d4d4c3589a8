// Package testnet runs tests and benchmarks against real daemons. The process
// executes itself again inside private network, mount, PID and UTS namespaces,
// where it is root, has only loopback and an empty /run, and may use well-known
// ports. All that it starts ends with it. This needs Linux, and root or user
// namespaces.
//
// One test gets namespaces of its own with [Isolate]. A whole program moves with
// [Enter], and its tests then call [Require].
package testnet

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/oncrpc/oncrpc/internal/peer"
)

// Dir is a scratch directory in memory that exists only inside the namespaces.
const Dir = "/run/testnet"

// insideEnv tells a process whom its namespaces were made for: a test's name, or
// wholeProgram.
const (
	insideEnv    = "ONCRPC_TESTNET"
	wholeProgram = "-"
)

// ErrUnavailable marks the errors that mean that this machine lacks something.
var ErrUnavailable = errors.New("not available here")

// errOutside is why the namespaces cannot be used, or nil within them.
var errOutside = errors.New("testnet: neither Enter nor Isolate was called")

// setUp prepares fresh namespaces.
var setUp = sync.OnceValue(func() error {
	errOutside = prepare()
	return errOutside
})

// madeFor reports whether this process was started in new namespaces for name.
// Its children inherit the variable, but not its process ID.
func madeFor(name string) bool { return os.Getenv(insideEnv) == name && os.Getpid() == 1 }

// Enter runs the program again in new namespaces, with the same arguments, and
// exits with its status. So it returns only inside them, or with the reason why
// there are none. Call it first thing in main or TestMain.
func Enter() error {
	if os.Getenv(insideEnv) != "" && os.Getpid() == 1 {
		return setUp()
	}
	cmd := self(wholeProgram, os.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if errOutside = runInside(cmd); cmd.ProcessState != nil {
		os.Exit(cmd.ProcessState.ExitCode())
	}
	return errOutside
}

// Require skips a test unless [Enter] has succeeded.
func Require(t testing.TB) {
	t.Helper()
	Check(t, errOutside)
}

// Isolate runs the test again in a process with new namespaces, and returns true
// there. In the first process it takes over the outcome and returns false:
//
//	if !testnet.Isolate(t) {
//		return
//	}
//
// Isolated tests may be parallel.
func Isolate(t *testing.T) bool {
	t.Helper()
	if madeFor(t.Name()) {
		Check(t, setUp())
		return true
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	args := []string{"-test.v", "-test.run=" + pattern}
	for _, name := range []string{"test.timeout", "test.short", "test.gocoverdir"} {
		args = append(args, "-"+name+"="+flag.Lookup(name).Value.String())
	}
	var out bytes.Buffer
	cmd := self(t.Name(), args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	err := runInside(cmd)
	if cmd.ProcessState == nil {
		Check(t, err)
	}
	ended := func(how string) bool { return strings.Contains(out.String(), "--- "+how+": "+t.Name()+" (") }
	switch {
	case err == nil && ended("SKIP"):
		t.Skipf("in namespaces:\n%s", &out)
	case err != nil || !ended("PASS"):
		t.Fatalf("in namespaces (%v):\n%s", cmd.ProcessState, &out)
	}
	t.Logf("in namespaces:\n%s", &out)
	return false
}

func self(name string, args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", args...)
	cmd.Args[0] = os.Args[0]
	// The race detector would sleep for a second at exit.
	cmd.Env = append(os.Environ(), insideEnv+"="+name, "GORACE=atexit_sleep_ms=0 "+os.Getenv("GORACE"))
	return cmd
}

// Check ends the test if err is not nil: as a missing peer for [ErrUnavailable],
// and otherwise as a failure.
func Check(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, ErrUnavailable) {
		peer.Missing(t, "%v", err)
	} else if err != nil {
		t.Fatal(err)
	}
}

// LookPath finds a program, also in /usr/sbin. Debian ships it in pkg.
func LookPath(program, pkg string) (string, error) {
	for _, file := range []string{program, filepath.Join("/usr/sbin", program)} {
		if path, err := exec.LookPath(file); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is %w: install %s", program, ErrUnavailable, pkg)
}

// Output runs a program from Debian's pkg, and returns all that it printed.
func Output(pkg, program string, args ...string) (string, error) {
	path, err := LookPath(program, pkg)
	if err != nil {
		return "", err
	}
	return combinedOutput(exec.Command(path, args...))
}

func combinedOutput(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err, bytes.TrimSpace(out))
	}
	return string(out), err
}

// RealRoot reports whether the process is root of the machine, and not merely
// of a user namespace.
func RealRoot() bool {
	ids, _ := os.ReadFile("/proc/self/uid_map")
	return os.Getuid() == 0 && strings.Join(strings.Fields(string(ids)), " ") == "0 0 4294967295"
}

// Tmpfs hides dir behind an empty file system in memory.
func Tmpfs(dir string) error {
	if errOutside != nil {
		return errOutside
	}
	return mountTmpfs(dir)
}
