package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/internal/catalog"
	"github.com/oncrpc/oncrpc/internal/idl"
)

// maxValueInput bounds what decode, encode and call read.
const maxValueInput = 64 << 20

// specFlags name the .x files that a command interprets.
type specFlags struct{ files, includes, defines []string }

func (f *specFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.files, "spec", "x", nil, "read types and programs from this .x `FILE` (may be repeated)")
	cmd.Flags().StringArrayVarP(&f.includes, "include", "I", nil, "search `DIR` for included files")
	cmd.Flags().StringArrayVarP(&f.defines, "define", "D", nil, "define a macro, as NAME or `NAME=VALUE`")
}

func (a *app) loadSpecs(f *specFlags) (*catalog.Catalog, error) {
	cfg := idl.Config{IncludeDirs: f.includes, Defines: map[string]string{}}
	for _, define := range f.defines {
		name, value, hasValue := strings.Cut(define, "=")
		if !hasValue {
			value = "1"
		}
		cfg.Defines[name] = value
	}
	specs, err := catalog.Load(cfg, f.files...)
	if err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") { // it quotes the source
			fmt.Fprintln(a.stderr, printable(strings.ReplaceAll(line, "\t", " ")))
		}
		return nil, reported{err}
	}
	return specs, nil
}

// openInput opens a file, or standard input for "-". Reading stops with ctx, even
// while it waits on a pipe or a terminal.
func (a *app) openInput(ctx context.Context, name string) (io.ReadCloser, error) {
	if name != "-" {
		f, err := os.Open(name)
		if err == nil {
			context.AfterFunc(ctx, func() { f.Close() })
		}
		return f, err
	}
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, a.stdin)
		w.CloseWithError(err)
	}()
	return r, nil
}

// readInput returns all of the file that args names, or of standard input.
func (a *app) readInput(ctx context.Context, args []string) ([]byte, error) {
	name := "-"
	if len(args) > 0 {
		name = args[0]
	}
	in, err := a.openInput(ctx, name)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	data, err := io.ReadAll(io.LimitReader(in, maxValueInput+1))
	if len(data) > maxValueInput {
		return nil, errors.New("the input is larger than the limit of 64 MiB")
	}
	return data, err
}
