package main

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/portmap"
)

// A serviceRow is one line of "oncrpc info".
type serviceRow struct {
	Program uint32 `json:"program"`
	Version uint32 `json:"version"`
	Netid   string `json:"netid"`
	Address string `json:"address"`
	Port    uint16 `json:"port,omitzero"`
	Service string `json:"service,omitzero"`
	Owner   string `json:"owner"`
}

func (a *app) infoCommand() *cobra.Command {
	var transport transportFlag
	cmd := &cobra.Command{
		Use:   "info [HOST[:PORT]]",
		Short: "List the services that a host has registered",
		Long: `List the services registered with the portmapper (rpcbind) on HOST, or on this
machine. PORT is the portmapper's, if that is not 111.`,
		Example: `  oncrpc info
  oncrpc info fileserver
  oncrpc info --json fileserver | jq '.[] | select(.service == "nfs")'`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			var host string
			if len(args) > 0 {
				host = args[0]
			}
			if _, err := hasPort(host); err != nil {
				return err
			}
			ctx, cancel := a.bounded(cmd.Context())
			defer cancel()
			table, err := portmap.List(ctx, transport.network(), host)
			if err != nil {
				return err
			}
			return a.printServices(table)
		},
	}
	transport.addTo(cmd)
	return cmd
}

func (a *app) printServices(table []portmap.Mapping) error {
	slices.SortStableFunc(table, func(x, y portmap.Mapping) int {
		return cmp.Or(cmp.Compare(x.Prog, y.Prog), cmp.Compare(x.Vers, y.Vers), cmp.Compare(x.Netid, y.Netid))
	})
	rows := make([]serviceRow, len(table))
	for i, m := range table {
		addr, _ := portmap.ParseAddr(m.Addr) // not every transport has ports
		rows[i] = serviceRow{m.Prog, m.Vers, m.Netid, m.Addr, addr.Port(), programs().name[m.Prog], m.Owner}
	}
	if a.json {
		return a.printJSON(rows)
	}
	// One long cell would widen every row.
	cell := func(s string) string { return fmt.Sprintf("%.120s", printable(cmp.Or(s, "-"))) }
	out := bufio.NewWriter(a.stdout)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "program\tversion\tnetid\taddress\tport\tservice\towner")
	for _, r := range rows {
		var port string
		if r.Port != 0 {
			port = strconv.Itoa(int(r.Port))
		}
		fmt.Fprintf(w, "%d\t%d\t%s\t%s\t%s\t%s\t%s\n", r.Program, r.Version, cell(r.Netid), cell(r.Address), cell(port), cell(r.Service), cell(r.Owner))
	}
	return cmp.Or(w.Flush(), out.Flush())
}
