// Oncrpc is a client for ONC RPC services, and a portmapper.
//
// "oncrpc help" lists its commands, and docs/command.md is the reference.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/internal/buildinfo"
	"github.com/oncrpc/oncrpc/rpc"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// An app holds what all commands share.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer

	json     bool
	timeout  time.Duration
	security securityFlags // of the commands that take them
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "oncrpc",
		Short: "Query and serve ONC RPC (Sun RPC) services",
		Long:  "Query and serve ONC RPC (Sun RPC) services.\n\n" + exitHelp,
		Example: `  oncrpc info fileserver
  oncrpc ping fileserver nfs 3
  oncrpc portmap --listen 127.0.0.1:11111`,
		Version:       buildinfo.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print results as JSON")
	root.PersistentFlags().DurationVar(&a.timeout, "timeout", 10*time.Second, "how long to wait for each connection or reply, such as 500ms or 1m")
	nfsCommand := a.nfsCommand()
	a.security.addCredentials(nfsCommand.PersistentFlags())
	root.AddCommand(
		a.infoCommand(),
		a.dumpCommand(),
		a.callCommand(),
		a.decodeCommand(),
		a.encodeCommand(),
		a.traceCommand(),
		a.pingCommand(),
		a.portmapCommand(),
		nfsCommand,
		a.nisCommand(),
	)
	return root
}

// run carries out a command line and returns the exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd(args...)
	var started bool
	a.guard(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case misused || !started:
		// cobra's suggestions take several lines.
		a.warn(errors.New(strings.Join(strings.Fields(err.Error()), " ")))
		fmt.Fprintf(stderr, "Usage: %s\nRun '%s --help' for more.\n", cmd.UseLine(), cmd.CommandPath())
		return exitUsage
	case ctx.Err() != nil:
		return exitInterrupted
	}
	if _, shown := errors.AsType[reported](err); !shown {
		a.warn(err)
	}
	return exitStatus(err)
}

// guard makes cmd and all commands beneath it check the shared flags and note
// that they have started. Any error before that is one of usage.
func (a *app) guard(cmd *cobra.Command, started *bool) {
	for _, sub := range cmd.Commands() {
		a.guard(sub, started)
	}
	switch work := cmd.RunE; {
	case work != nil:
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			if a.timeout <= 0 {
				return usagef("--timeout must be more than 0")
			}
			*started = true
			return work(cmd, args)
		}
	case cmd.HasParent() && cmd.HasSubCommands():
		// Left alone, cobra answers a mistyped subcommand with help and success.
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
}

// bounded limits one wait for a peer to --timeout.
func (a *app) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, a.timeout)
}

// dialer returns options under which each call has --timeout to itself.
func (a *app) dialer() *rpc.Dialer {
	limit := func(ctx context.Context, call rpc.Call, next rpc.Caller) error {
		ctx, cancel := a.bounded(ctx)
		defer cancel()
		return next.Invoke(ctx, call)
	}
	return &rpc.Dialer{Interceptors: []rpc.Interceptor{limit}, RetryFor: a.timeout}
}
