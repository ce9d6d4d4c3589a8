package peer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	// cRPCGen is not looked up in PATH, where this project's rpcgen may be.
	cRPCGen      = "/usr/bin/rpcgen"
	tirpcHeaders = "/usr/include/tirpc"
)

// C builds programs with C rpcgen, gcc and libtirpc in one directory.
// Its methods may be called from several goroutines.
type C struct {
	// Dir holds the sources and what is built from them. It comes first on
	// the include path.
	Dir string

	ctx context.Context
}

// NewC requires the C tools and returns an empty build directory.
func NewC(t testing.TB) *C {
	t.Helper()
	c, err := OpenC(t.Context(), t.TempDir())
	if err != nil {
		Missing(t, "%v", err)
	}
	return c
}

// OpenC returns a C that builds in dir until ctx ends. If a tool is missing,
// the error names the package to install.
func OpenC(ctx context.Context, dir string) (*C, error) {
	if _, err := exec.LookPath("gcc"); err != nil {
		return nil, errors.New("gcc not found: install gcc")
	}
	for _, need := range []struct{ path, pkg string }{
		{cRPCGen, "rpcsvc-proto"}, {tirpcHeaders + "/rpc/rpc.h", "libtirpc-dev"},
	} {
		if _, err := os.Stat(need.path); err != nil {
			return nil, fmt.Errorf("%s not found: install %s", need.path, need.pkg)
		}
	}
	return &C{Dir: dir, ctx: ctx}, nil
}

// WriteFile stores a source file under Dir.
func (c *C) WriteFile(name string, data []byte) error {
	path := filepath.Join(c.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o666)
}

// Copy stores the given files in Dir under their base names.
func (c *C) Copy(paths ...string) error {
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		if err := c.WriteFile(filepath.Base(path), data); err != nil {
			return err
		}
	}
	return nil
}

// RPCGen compiles name.x in Dir to name.h, name_xdr.c, name_clnt.c and
// name_svc.c, which has no main function. The flags go to every run.
func (c *C) RPCGen(name string, flags ...string) error {
	for _, out := range []struct{ flag, suffix string }{
		{"-h", ".h"}, {"-c", "_xdr.c"}, {"-l", "_clnt.c"}, {"-m", "_svc.c"},
	} {
		// C rpcgen loops for ever on some repeated typedefs.
		args := append([]string{out.flag, "-o", name + out.suffix, name + ".x"}, flags...)
		if err := c.run(20*time.Second, cRPCGen, args...); err != nil {
			return err
		}
	}
	return nil
}

// Build links a program against libtirpc and returns its path. The arguments
// are gcc's: source files in Dir, and flags.
func (c *C) Build(program string, args ...string) (string, error) {
	path := filepath.Join(c.Dir, program)
	args = append([]string{"-w", "-I.", "-o", path}, args...)
	return path, c.run(5*time.Minute, "gcc", append(args, "-I"+tirpcHeaders, "-ltirpc")...)
}

func (c *C) run(limit time.Duration, tool string, args ...string) error {
	ctx, cancel := context.WithTimeout(c.ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir, cmd.WaitDelay = c.Dir, time.Second
	out, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s %s: %w\n%.4000s", tool, strings.Join(args, " "), err, bytes.TrimSpace(out))
	}
	return nil
}
