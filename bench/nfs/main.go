//go:build linux

// Command nfs times NFS clients side by side against one NFS-Ganesha on tmpfs. It
// needs root, nfs-ganesha, nfs-ganesha-vfs, nfs-common, rpcbind and libnfs-utils.
//
// Every run is a new process that mounts, does its job between a local tmpfs and
// the server, and exits. The clients take turns, and every result is checked.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
)

var (
	samples = flag.Int("samples", 7, "runs of each client in each row")
	rowsArg = flag.String("run", "", "only the rows that match this `regexp`")
	implArg = flag.String("impl", "", "only the clients that match this `regexp`")
	command = flag.String("oncrpc", "", "also time the oncrpc command at this `path`")
	profile = flag.String("cpuprofile", "", "write a profile of package nfs's last run to this `file`")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	var err error
	if flag.NArg() > 0 {
		err = work(flag.Args())
	} else if err = testnet.Enter(); err == nil {
		err = compare()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare() error {
	wantRow, err := regexp.Compile(*rowsArg)
	if err != nil {
		return err
	}
	wantClient, err := regexp.Compile(*implArg)
	if err != nil {
		return err
	}
	if _, err := testnet.RPCBind(); err != nil {
		return err
	}
	if _, err := testnet.StartGanesha(testnet.Export{Dir: export}); err != nil {
		return err
	}
	rows, err := allRows()
	if err != nil {
		return err
	}
	for _, r := range rows {
		if !wantRow.MatchString(r.name) {
			continue
		}
		r.entrants = slices.DeleteFunc(r.entrants, func(e entrant) bool {
			return !wantClient.MatchString(e.client) || e.client == oncrpcCommand && *command == ""
		})
		if err := r.measure(); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}

func (r *row) measure() error {
	if err := r.prepare(); err != nil {
		return err
	}
	times := make(map[string][]time.Duration)
	peak := make(map[string]int)
	for round := range *samples + 1 {
		for i := range r.entrants {
			e := r.entrants[(round+i)%len(r.entrants)]
			took, memory, err := r.runOnce(e)
			if err != nil {
				return fmt.Errorf("%s: %w", e.client, err)
			}
			if round > 0 { // the first round warms up
				times[e.client], peak[e.client] = append(times[e.client], took), max(peak[e.client], memory)
			}
		}
		if r.once && round > 0 {
			break
		}
	}
	median := func(client string) float64 {
		sorted := slices.Sorted(slices.Values(times[client]))
		return sorted[len(sorted)/2].Seconds()
	}
	fmt.Println(r.name)
	w := tabwriter.NewWriter(os.Stdout, 22, 0, 2, ' ', 0)
	for _, e := range r.entrants {
		all := times[e.client]
		fmt.Fprintf(w, "  %s\t%.0f ms (%d to %d)\t", e.client, 1000*median(e.client), slices.Min(all).Milliseconds(), slices.Max(all).Milliseconds())
		base := library
		if e.client == libnfs4 {
			base = library4
		}
		if e.client != base && times[base] != nil {
			ratio := median(e.client) / median(base)
			fmt.Fprintf(w, "%.2fx %s", ratio, base)
			bound, met := "", ratio >= e.target
			if e.client == library4 {
				bound, met = "at most ", ratio <= e.target
			}
			if e.target > 0 {
				fmt.Fprintf(w, ", target %s%gx %s", bound, e.target, map[bool]string{true: "met", false: "MISSED"}[met])
			}
		}
		if e.client == library || e.client == library4 {
			fmt.Fprintf(w, "\tpeak memory %d MiB", peak[e.client]>>10)
		}
		fmt.Fprintln(w)
	}
	return w.Flush()
}
