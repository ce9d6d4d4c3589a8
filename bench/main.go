// Bench measures this project's codecs and calls beside its peers, and holds the
// ratios against their targets. docs/performance.md describes the method.
//
//	go run .                                   everything
//	go run . -quick -run codec/fattr3          some rows, briefly
//	go run . -impl '^specialized$' -cpuprofile cpu.prof
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/oncrpc/oncrpc/bench/internal/child"
	"github.com/oncrpc/oncrpc/bench/internal/codec"
	"github.com/oncrpc/oncrpc/bench/internal/report"
	"github.com/oncrpc/oncrpc/bench/internal/result"
	"github.com/oncrpc/oncrpc/bench/internal/trip"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// A pace is how many samples a figure has, and how long each takes.
type pace struct {
	samples int
	stretch time.Duration
}

// The paces of codecs and of calls, by whether the run is quick.
var (
	codecPace = map[bool]pace{false: {9, 4 * time.Millisecond}, true: {5, 1200 * time.Microsecond}}
	tripPace  = map[bool]pace{false: {7, 70 * time.Millisecond}, true: {3, 20 * time.Millisecond}}
)

func run(ctx context.Context, args []string, out, progress io.Writer) (err error) {
	o, err := parseFlags(args)
	if err != nil {
		return err
	}
	stopProfile, err := child.Profile(o.profile)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stopProfile()) }()
	if o.worker != "" {
		trip.Worker(o.worker)
		return nil
	}
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	var skipped []string
	start := time.Now()
	plan := func(paces map[bool]pace) *result.Plan {
		return &result.Plan{
			Rows: o.rows, Impls: o.impls, Profile: o.profile,
			Samples: cmp.Or(int(o.samples), paces[o.quick].samples), Stretch: cmp.Or(o.stretch, paces[o.quick].stretch),
			Progress: func(text string) { fmt.Fprintf(progress, "%4.0fs %s\n", time.Since(start).Seconds(), text) },
			Skipped: func(text string) {
				if !slices.Contains(skipped, text) {
					skipped = append(skipped, text)
					fmt.Fprintln(progress, "skipping", text)
				}
			},
		}
	}
	if o.serve != nil {
		return trip.Serve(ctx, plan(tripPace), dir, *o.serve)
	}

	var rows, more []*result.Row
	if o.connect == nil {
		rows, err = codec.Run(ctx, plan(codecPace), dir)
	}
	if err == nil && o.connect == nil {
		more, err = codec.RunCorpus(ctx, plan(codecPace), dir, os.Getenv("ONCRPC_CORPUS"))
		rows = append(rows, more...)
	}
	if err == nil {
		more, err = trip.Run(ctx, plan(tripPace), dir, o.connect)
		rows = append(rows, more...)
	}
	if len(rows) == 0 {
		return cmp.Or(err, errors.New("nothing was measured: check -run and -impl"))
	}

	if err == nil && o.docs != "" {
		err = report.Page{Path: o.docs, Command: o.command(), Skipped: skipped}.Rewrite(rows)
	}
	return errors.Join(err, show(o, out, rows, skipped)) // also what came before a failure
}

func show(o options, out io.Writer, rows []*result.Row, skipped []string) (err error) {
	if !o.summary {
		err = report.Table(out, rows)
	}
	err = errors.Join(err, report.Summary(out, rows))
	for _, text := range skipped {
		fmt.Fprintln(out, "skipped", text)
	}
	if o.benchstat != "" {
		err = errors.Join(err, os.WriteFile(o.benchstat, report.Benchstat(rows), 0o666))
	}
	if o.charts != "" {
		_, chartsErr := report.Charts(o.charts, rows)
		err = errors.Join(err, chartsErr)
	}
	return err
}
