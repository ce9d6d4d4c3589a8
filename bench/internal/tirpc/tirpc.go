// Package tirpc builds the benchmark's C programs with C rpcgen and libtirpc.
package tirpc

import (
	"context"
	"embed"
	"errors"
	"os"

	"github.com/oncrpc/oncrpc/bench/internal/result"
	"github.com/oncrpc/oncrpc/bench/internal/spec"
	"github.com/oncrpc/oncrpc/internal/peer"
)

// Name is the name of the implementation.
const Name = "libtirpc"

//go:embed c
var sources embed.FS

// Open returns a new build directory under dir. It returns nil if the plan leaves
// libtirpc out, or after telling the plan what this machine lacks.
func Open(ctx context.Context, plan *result.Plan, dir string) *peer.C {
	if !plan.WantsImpl(Name) {
		return nil
	}
	var c *peer.C
	dir, err := os.MkdirTemp(dir, "c")
	if err == nil {
		c, err = peer.OpenC(ctx, dir)
	}
	if err != nil {
		plan.Skipped(Name + ": " + err.Error())
		return nil
	}
	plan.Progress("building C")
	return c
}

// OwnSpec leaves C rpcgen's output for the benchmark's messages in c.
func OwnSpec(c *peer.C) error {
	if err := c.WriteFile("spec.x", []byte(spec.Messages+spec.Floats)); err != nil {
		return err
	}
	return c.RPCGen("spec")
}

// Build compiles c/name.c, and returns its paths as linked with the shared
// libtirpc and with the static one. Neither is always the faster.
func Build(plan *result.Plan, c *peer.C, name string) ([]string, error) {
	for _, file := range []string{name + ".c", "usage.h"} {
		text, err := sources.ReadFile("c/" + file)
		if err := errors.Join(err, c.WriteFile(file, text)); err != nil {
			return nil, err
		}
	}
	// Each program includes its stubs, so gcc can inline them and drop the unused.
	object, err := c.Build(name+".o", "-c", "-O2", "-fwhole-program", name+".c")
	if err != nil {
		return nil, err
	}
	shared, err := c.Build(name+"-shared", object, "-pthread")
	if err != nil {
		return nil, err
	}
	static, err := c.Build(name+"-static", object, "-pthread", "-l:libtirpc.a", "-l:libgssapi_krb5.so.2")
	if err != nil {
		plan.Skipped("the static " + Name + ": " + err.Error())
		return []string{shared}, nil
	}
	return []string{shared, static}, nil
}
