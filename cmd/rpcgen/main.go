// Rpcgen compiles XDR and ONC RPC specifications (.x files) to Go.
//
// Usage:
//
//	rpcgen [-specialize] [-package NAME] [-o FILE] a.x b.x
//
// It writes one file, a_xdr.go by default, with constants, types, codecs, and
// a client and a server interface for each version of each program. In a
// module that has it as a tool, one line keeps that file current:
//
//	//go:generate go tool rpcgen -specialize a.x
//
// With -type Order,Item it reads Go types, and interfaces marked //rpc:program,
// from the package in the current folder instead.
//
// "rpcgen -help" lists all flags, and docs/rpcgen.md is the reference.
package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/oncrpc/oncrpc/internal/buildinfo"
	"github.com/oncrpc/oncrpc/rpcgen"
)

func main() { os.Exit(run(os.Args[1:], os.Stdout, os.Stderr)) }

// run returns the exit status: 1 if the work failed, 2 for a bad command line.
func run(args []string, stdout, stderr io.Writer) int {
	c, err := parseArgs(args)
	switch {
	case len(args) == 0:
		fmt.Fprint(stderr, usage)
		return 2
	case err != nil:
		fmt.Fprintf(stderr, "rpcgen: %v\nRun 'rpcgen -help' for usage.\n", err)
		return 2
	case c.help:
		fmt.Fprint(stdout, usage)
	case c.version:
		fmt.Fprintln(stdout, "rpcgen (oncrpc)", buildinfo.Version())
	case c.all:
		err = c.writeAll(stderr)
	default:
		err = c.writeOne(stdout)
	}
	if err != nil {
		fmt.Fprintln(stderr, err)
		return 1
	}
	return 0
}

// writeOne writes the stubs, a part of them, or a sample.
func (c *command) writeOne(stdout io.Writer) error {
	path := c.outputPath()
	var src []byte
	var err error
	switch {
	case len(c.types) > 0:
		src, err = c.fromGo(path)
	case c.sample != nil:
		src, err = c.loneSample(path, stdout)
	default:
		src, err = c.stubs(path)
	}
	if err != nil {
		return err
	}
	if path == "-" {
		_, err = stdout.Write(src)
		return err
	}
	return c.write(path, src)
}

// stubs generates the code that will be saved as path.
func (c *command) stubs(path string) ([]byte, error) {
	o := c.Options
	o.Package = cmp.Or(o.Package, packageFor(path))
	return rpcgen.Generate(o, c.inputs...)
}

// outputPath returns where the main output goes, which is - for standard output.
func (c *command) outputPath() string {
	switch {
	case c.output != "":
		return c.output
	case c.Parts != 0 || c.sample != nil || c.export:
		return "-" // as C rpcgen does, for Makefiles that redirect it
	case len(c.types) > 0:
		return stem(strings.ToLower(c.types[0])) + "_xdr.go"
	}
	return stem(c.inputs[0]) + "_xdr.go"
}
