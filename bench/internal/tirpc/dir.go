package tirpc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// C is a directory in which C programs are built.
type C struct {
	ctx context.Context
	dir string
}

func openC(ctx context.Context, dir string) (*C, error) {
	_, gccErr := exec.LookPath("gcc")
	_, rpcgenErr := os.Stat("/usr/bin/rpcgen")
	_, headerErr := os.Stat("/usr/include/tirpc")
	if errors.Join(gccErr, rpcgenErr, headerErr) != nil {
		return nil, errors.New("install gcc, rpcsvc-proto and libtirpc-dev")
	}
	return &C{ctx, dir}, nil
}

// WriteFile stores a source file.
func (c *C) WriteFile(name string, data []byte) error {
	return os.WriteFile(filepath.Join(c.dir, name), data, 0o666)
}

// RPCGen compiles name.x.
func (c *C) RPCGen(name string) error { return c.run("/usr/bin/rpcgen", name+".x") }

// Build runs gcc and returns the path of its output.
func (c *C) Build(program string, args ...string) (string, error) {
	return filepath.Join(c.dir, program), c.run("gcc", append(args, "-w", "-o", program, "-I/usr/include/tirpc", "-ltirpc")...)
}

func (c *C) run(tool string, args ...string) error {
	cmd := exec.CommandContext(c.ctx, tool, args...)
	cmd.Dir = c.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", tool, err, out)
	}
	return nil
}
