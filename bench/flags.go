package main

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/oncrpc/oncrpc/bench/internal/trip"
)

type options struct {
	rows, impls    *regexp.Regexp
	quick          bool
	samples        uint
	stretch        time.Duration
	serve, connect *trip.Address
	summary        bool
	benchstat      string
	charts, docs   string
	profile        string
	worker         string
}

// parseFlags exits on a flag that it cannot read.
func parseFlags(args []string) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	pattern := func(name, usage string, re **regexp.Regexp) {
		flags.Func(name, usage, func(text string) (err error) {
			*re, err = regexp.Compile(text)
			return err
		})
	}
	address := func(name, usage string, addr **trip.Address) {
		flags.Func(name, usage, func(text string) error {
			host, port, _ := net.SplitHostPort(text)
			n, _ := strconv.Atoi(port)
			if host == "" || n < 1 || n > 65500 {
				return errors.New("want a host and a port, such as 192.0.2.1:7000")
			}
			*addr = &trip.Address{Host: host, Port: n}
			return nil
		})
	}
	pattern("run", "measure only the rows that match `regexp`, such as codec/ints20/encode", &o.rows)
	pattern("impl", "measure only the implementations that match `regexp`", &o.impls)
	flags.BoolVar(&o.quick, "quick", false, "take fewer and shorter samples")
	flags.UintVar(&o.samples, "samples", 0, "take `n` samples of each figure, in place of the default")
	flags.DurationVar(&o.stretch, "time", 0, "the length of each sample, in place of the default")
	address("serve", "only run the servers, on ten ports from `host:port`, until interrupted", &o.serve)
	address("connect", "only measure calls to the servers that -serve started at `host:port`", &o.connect)
	flags.BoolVar(&o.summary, "summary", false, "print only the targets that were missed")
	flags.StringVar(&o.benchstat, "benchstat", "", "write every sample to `file`, for benchstat")
	flags.StringVar(&o.charts, "charts", "", "write an SVG chart of each group to `folder`")
	flags.StringVar(&o.docs, "docs", "", "rewrite the tables and charts of the measured groups in `page`, such as ../docs/performance.md")
	flags.StringVar(&o.profile, "cpuprofile", "", "write a CPU profile to `file`, and those of other processes beside it")
	flags.StringVar(&o.worker, "worker", "", "for the benchmark's own use: be one end of the `stack`")
	switch err = flags.Parse(args); {
	case flags.NArg() > 0:
		err = errors.New("unexpected argument " + strconv.Quote(flags.Arg(0)) + ": use -run to choose rows")
	case o.stretch < 0:
		err = errors.New("-time is negative")
	case o.serve != nil && o.connect != nil:
		err = errors.New("-serve and -connect are for different processes")
	case o.docs != "":
		_, err = os.Stat(o.docs) // fail now, not after minutes
	}
	return o, err
}

// command returns what to type to measure the same again.
func (o options) command() string {
	line := "go run ."
	add := func(when bool, format string, args ...any) {
		if when {
			line += fmt.Sprintf(format, args...)
		}
	}
	add(o.quick, " -quick")
	add(o.rows != nil, " -run '%s'", o.rows)
	add(o.impls != nil, " -impl '%s'", o.impls)
	add(o.samples > 0, " -samples %d", o.samples)
	add(o.stretch > 0, " -time %s", o.stretch)
	add(o.connect != nil, " -connect HOST:PORT")
	return line
}
