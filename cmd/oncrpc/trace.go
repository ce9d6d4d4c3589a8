package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/rpc/chrometrace"
)

func (a *app) traceCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "trace FILE...",
		Short: "Join clients' and servers' trace files into one timeline",
		Long: `Join the files that package rpc/chrometrace wrote, by connection and XID, and
print one timeline for Perfetto or chrome://tracing.`,
		Example: `  oncrpc trace client.json server.json > timeline.json`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			var traces []*chrometrace.Trace
			for _, name := range names {
				trace, err := readTrace(name)
				if err != nil {
					return err
				}
				traces = append(traces, trace)
			}
			joined, err := chrometrace.Join(a.stdout, traces...)
			if err == nil {
				fmt.Fprintln(a.stderr, "calls found at both ends:", joined)
			}
			return err
		},
	}
}

func readTrace(name string) (*chrometrace.Trace, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	trace, err := chrometrace.Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return trace, nil
}
