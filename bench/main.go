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
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/oncrpc/oncrpc/bench/internal/codec"
	"github.com/oncrpc/oncrpc/bench/internal/report"
	"github.com/oncrpc/oncrpc/bench/internal/result"
)

type options struct {
	rows, impls *regexp.Regexp
	quick       bool
	samples     int
	stretch     time.Duration
	summary     bool
	benchstat   string
	profile     string
}

func parseFlags() (o options) {
	pattern := func(name, usage string, re **regexp.Regexp) {
		flag.Func(name, usage, func(text string) (err error) {
			*re, err = regexp.Compile(text)
			return err
		})
	}
	pattern("run", "measure only the rows that match `regexp`, such as codec/ints20/encode", &o.rows)
	pattern("impl", "measure only the implementations that match `regexp`", &o.impls)
	flag.BoolVar(&o.quick, "quick", false, "take fewer and shorter samples")
	flag.IntVar(&o.samples, "samples", 0, "take `n` samples of each figure, in place of the default")
	flag.DurationVar(&o.stretch, "time", 0, "the length of each sample, in place of the default")
	flag.BoolVar(&o.summary, "summary", false, "print only the targets that were missed")
	flag.StringVar(&o.benchstat, "benchstat", "", "write every sample to `file`, for benchstat")
	flag.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile to `file`")
	flag.Parse()
	if flag.NArg() > 0 || o.samples < 0 || o.stretch < 0 {
		fmt.Fprintln(os.Stderr, "bench takes only flags, and none that is negative")
		flag.Usage()
		os.Exit(2)
	}
	return o
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, parseFlags())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	dir, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if o.profile != "" {
		f, err := os.Create(o.profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	var skipped []string
	start := time.Now()
	plan := &result.Plan{
		Rows: o.rows, Impls: o.impls, Samples: 9, Stretch: 6 * time.Millisecond,
		Progress: func(text string) { fmt.Fprintf(os.Stderr, "%4.0fs %s\n", time.Since(start).Seconds(), text) },
		Skipped: func(text string) {
			if !slices.Contains(skipped, text) {
				skipped = append(skipped, text)
			}
		},
	}
	if o.quick {
		plan.Samples, plan.Stretch = 5, 1500*time.Microsecond
	}
	plan.Samples, plan.Stretch = cmp.Or(o.samples, plan.Samples), cmp.Or(o.stretch, plan.Stretch)
	rows, err := codec.Run(ctx, plan, dir)
	if !o.summary {
		err = errors.Join(err, report.Table(os.Stdout, rows))
	}
	err = errors.Join(err, report.Summary(os.Stdout, rows))
	for _, text := range skipped {
		fmt.Println("skipped", text)
	}
	if o.benchstat != "" {
		err = errors.Join(err, os.WriteFile(o.benchstat, report.Benchstat(rows), 0o666))
	}
	return err
}
