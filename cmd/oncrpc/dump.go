package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/capture"
	"github.com/oncrpc/oncrpc/capture/rpclayer"
	"github.com/oncrpc/oncrpc/internal/catalog"
	"github.com/oncrpc/oncrpc/internal/xdrjson"
)

func (a *app) dumpCommand() *cobra.Command {
	var specs specFlags
	var stats bool
	var bodies xdrjson.Decoder
	cmd := &cobra.Command{
		Use:   "dump [-x SPEC.x] [--json] [--stats] FILE",
		Short: "Print the RPC messages in a packet capture",
		Long: `Print one line for each RPC message in a pcap or pcapng file, which may be gzipped.
FILE "-" is standard input. The bodies of portmap, MOUNT, NFS and NIS are decoded
without -x.`,
		Example: `  oncrpc dump trace.pcapng
  oncrpc dump --stats trace.pcap.gz
  tcpdump -U -w - port 2049 | oncrpc dump --json - | jq 'select(.latency_ms > 10)'`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if bodies.MaxOpaque < 0 {
				return usagef("--max-opaque must not be negative")
			}
			known, err := a.loadSpecs(&specs)
			if err != nil {
				return err
			}
			if stats {
				s := newDumpStats(known)
				err := a.readCapture(cmd.Context(), args[0], known, new(printQueue), s.add)
				if err != nil && s.Messages == 0 {
					return err
				}
				return cmp.Or(s.print(a), err)
			}
			if !a.json {
				if bodies.Text = true; !cmd.Flags().Changed("max-opaque") {
					bodies.MaxOpaque = 64 // any NFSv3 file handle, and most of NFSv4
				}
			}
			out := newPrintQueue(a.stdout, linePrinter{specs: known, bodies: bodies, json: a.json})
			return a.readCapture(cmd.Context(), args[0], known, out, out.add)
		},
	}
	specs.addTo(cmd)
	cmd.Flags().BoolVar(&stats, "stats", false, "print counts, errors and latencies for each procedure instead, slowest first")
	cmd.Flags().BoolVar(&bodies.Text, "text", false, "with --json, "+textHelp)
	cmd.Flags().IntVar(&bodies.MaxOpaque, "max-opaque", 0, "show at most `N` bytes of an opaque, or all for 0 (default 64, and 0 with --json)")
	return cmd
}

// readCapture hands the messages of a file to a function that may add them to out.
func (a *app) readCapture(ctx context.Context, name string, specs *catalog.Catalog, out *printQueue, handle func(*capture.Message)) error {
	in, err := a.openInput(ctx, name)
	if err != nil {
		return err
	}
	defer in.Close()
	unknown := unknownPrograms{specs: specs}
	d := capture.NewDecoder(func(m *capture.Message) {
		unknown.note(m)
		handle(m)
	})
	if err = rpclayer.ReadFile(d, flushingReader{in, out}); err != nil && name != "-" {
		err = fmt.Errorf("%s: %w", name, err)
	}
	err = cmp.Or(out.wait(), err)
	if len(unknown.names) > 0 {
		a.warn(fmt.Errorf("no specification for program %s: name its .x file with -x", strings.Join(unknown.names, ", ")))
	}
	if lost := d.Losses(); lost != (capture.Losses{}) {
		a.warn(fmt.Errorf("messages may be missing or truncated: %d bytes of RPC connections were not captured, and %d were skipped to find the next message", lost.Missing, lost.Skipped))
	}
	return err
}

// unknownPrograms lists the first few programs whose calls cannot be interpreted.
type unknownPrograms struct {
	specs  *catalog.Catalog
	latest catalog.ID // without a procedure
	names  []string
}

func (u *unknownPrograms) note(m *capture.Message) {
	const most = 5
	id := catalog.ID{Prog: m.Prog, Vers: m.Vers}
	if id == u.latest || m.Kind != capture.Call || m.Num == 0 || m.Err != nil || len(u.names) == most {
		return
	}
	if u.latest = id; u.specs.HasVersion(m.Prog, m.Vers) {
		return
	}
	if name := fmt.Sprintf("%d version %d", m.Prog, m.Vers); !slices.Contains(u.names, name) {
		u.names = append(u.names, name)
	}
}
