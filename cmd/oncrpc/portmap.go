package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
)

func (a *app) portmapCommand() *cobra.Command {
	var (
		server  portmap.Server
		listen  string
		verbose bool
	)
	cmd := &cobra.Command{
		Use:   "portmap",
		Short: "Run a portmapper (rpcbind) in the foreground",
		Long: `Run a portmapper for protocol versions 2, 3 and 4 on TCP and UDP, until it is
interrupted. On port 111 it also serves ` + portmap.SocketPath + `, and so takes
the place of rpcbind. Only local callers may register services.

It prints its address once it can be called. Logs go to standard error.`,
		Example: `  sudo oncrpc portmap
  oncrpc portmap --listen 127.0.0.1:11111 --verbose`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			addr, err := listenAddr(listen)
			if err != nil {
				return err
			}
			server.Logger = a.logger(verbose)
			service, err := server.Start(cmd.Context(), addr)
			switch {
			case errors.Is(err, fs.ErrPermission):
				return fmt.Errorf("%w: run as root, or give --listen a port from 1024 up", err)
			case errors.Is(err, syscall.EADDRINUSE):
				return fmt.Errorf("%w: is rpcbind running?", err)
			case err != nil:
				return err
			}
			// A daemon has no reason to end if nobody reads this.
			if a.json {
				_ = a.printJSON(map[string]string{"listening": service.Addr().String()})
			} else {
				fmt.Fprintf(a.stdout, "listening on %v (TCP and UDP)\n", service.Addr())
			}
			return service.Wait()
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", ":111", "`address` to serve: HOST:PORT, HOST or PORT; port 0 takes a free one")
	flags.BoolVar(&server.AllowIndirect, "allow-indirect", false, "pass calls on to local services, which broadcast RPC needs")
	flags.BoolVar(&server.AllowAmplification, "allow-amplification", false, "send remote UDP callers replies larger than their calls")
	flags.BoolVarP(&verbose, "verbose", "v", false, "also log changes to the table, and faulty calls")
	return cmd
}

// listenAddr completes a lone host or port.
func listenAddr(arg string) (string, error) {
	if _, err := strconv.Atoi(arg); err == nil {
		arg = ":" + arg
	}
	if complete, err := hasPort(arg); complete || err != nil {
		return arg, err
	}
	return net.JoinHostPort(strings.Trim(arg, "[]"), strconv.Itoa(rpcb.PMAP_PORT)), nil
}

func (a *app) logger(verbose bool) *slog.Logger {
	options := &slog.HandlerOptions{Level: slog.LevelInfo}
	if verbose {
		options.Level = slog.LevelDebug
	}
	if a.json {
		return slog.New(slog.NewJSONHandler(a.stderr, options))
	}
	return slog.New(slog.NewTextHandler(a.stderr, options))
}
