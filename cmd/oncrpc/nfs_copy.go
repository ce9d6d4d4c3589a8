package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/internal/fscopy"
)

// A copyCommand holds the flags of "oncrpc nfs cp".
type copyCommand struct {
	*app
	copier                  fscopy.Copier
	archive, verbose, quiet bool
}

func (a *app) nfsCpCommand() *cobra.Command {
	c := &copyCommand{app: a}
	cmd := &cobra.Command{
		Use:   "cp SOURCE... DESTINATION",
		Short: "Copy files to, from or between servers",
		Long: `Copy a file to a new name, or files into a directory, as cp does. Each argument is
a URL or a local path. A file gets its name only when it is complete.`,
		Example: `  oncrpc nfs cp nfs://fileserver/srv/share/disk.img .
  oncrpc nfs cp *.pdf nfs://fileserver/srv/share/reports/
  oncrpc nfs cp -rp nfs://fileserver/srv/share/photos/. ~/photos
  tar -c src | oncrpc nfs cp /dev/stdin nfs://fileserver/srv/share/src.tar`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	addRecursiveFlags(cmd, &c.copier.Recursive, "copy directories, and symbolic links as such")
	flags := cmd.Flags()
	flags.BoolVarP(&c.copier.Preserve, "preserve", "p", false, "keep modes, modification times and, if allowed, owners")
	flags.BoolVarP(&c.archive, "archive", "a", false, "the same as -rp")
	flags.BoolVarP(&c.copier.Force, "force", "f", false, "replace files that may not be written")
	flags.BoolVarP(&c.copier.NoClobber, "no-clobber", "n", false, "replace nothing")
	flags.BoolVarP(&c.copier.NoTargetDir, "no-target-directory", "T", false, "take the destination as the copy, even if it is a directory")
	flags.BoolVarP(&c.verbose, "verbose", "v", false, "name each file when it is copied")
	flags.BoolVarP(&c.quiet, "quiet", "q", false, "show no progress bar")
	return cmd
}

// A copyRow is one copied file.
type copyRow struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (c *copyCommand) run(ctx context.Context, args []string) error {
	urls := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return !isURL(arg) })
	if err := cmp.Or(checkURLs(urls), checkNoTargetDir(c.copier.NoTargetDir, args)); err != nil {
		return err
	}
	if len(urls) == 0 {
		return usagef("no argument is a URL like nfs://host/export/path")
	}
	if c.archive {
		c.copier.Recursive, c.copier.Preserve = true, true
	}

	last := args[len(args)-1]
	dst := fscopy.Local(last)
	if isURL(last) {
		f, err := c.mount(ctx, context.WithoutCancel(ctx), last) // unfinished files must be removed
		if err != nil {
			return err
		}
		defer f.fsys.Close() // Copy has closed every file, and checked that
		dst = fscopy.Remote(f.url, f.fsys, f.name)
	}
	mounts := c.newMounts()
	defer mounts.close()
	sources := make([]fscopy.Place, len(args)-1)
	for i, arg := range args[:len(sources)] {
		if sources[i] = fscopy.Local(arg); !isURL(arg) {
			continue
		}
		switch f, err := mounts.open(ctx, arg); {
		case err == nil:
			sources[i] = fscopy.Remote(f.url, f.fsys, f.name)
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission):
			sources[i] = fscopy.Unreadable(err)
		default:
			return err
		}
	}

	var bar progressBar
	if !c.quiet && isTerminal(c.stderr) {
		defer bar.start(ctx, c.stderr.(*os.File), &c.copier, sources)()
	}
	c.copier.Failed = func(err error) { bar.above(func() { c.warn(err) }) }
	defer onInterrupt(ctx, time.Second, func() {
		bar.above(func() { c.warn(errors.New("removing unfinished files; interrupt again to leave them")) })
	})()
	var printErr error
	if c.verbose || c.json {
		c.copier.Copied = func(from, to string) {
			bar.above(func() { printErr = cmp.Or(printErr, c.printCopied(from, to)) })
		}
	}
	if err := c.copier.Copy(ctx, sources, dst); err != nil {
		return reported{err}
	}
	return printErr
}

// onInterrupt calls f if stop has not been called that long after the end of ctx.
func onInterrupt(ctx context.Context, delay time.Duration, f func()) (stop func()) {
	stopped := make(chan struct{})
	var waiting sync.WaitGroup
	waiting.Go(func() {
		select {
		case <-stopped:
			return
		case <-ctx.Done():
		}
		select {
		case <-stopped:
		case <-time.After(delay):
			f()
		}
	})
	return func() {
		close(stopped)
		waiting.Wait()
	}
}

func (c *copyCommand) printCopied(from, to string) error {
	if c.json {
		return c.printJSON(copyRow{from, to})
	}
	_, err := fmt.Fprintln(c.stdout, printable(from+" -> "+to))
	return err
}
