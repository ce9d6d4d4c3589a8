package main

import (
	"fmt"
	"math"
	"os"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
)

func TestAgainstRstatd(t *testing.T) {
	if !testnet.Isolate(t) {
		return
	}
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	rstatd := testnet.Daemon{Program: "rpc.rstatd", Package: "rstatd", Ready: testnet.Answers("udp", RSTAT_PROG, RSTAT)}
	testnet.Check(t, rstatd.Start())

	// localhost may also mean ::1, where rpcbind answers and rstatd is unknown.
	stats, err := fetch(t.Context(), "localhost")
	testnet.Check(t, err)

	kernel := func(file string) (first float64) {
		text, err := os.ReadFile(file)
		testnet.Check(t, err)
		_, err = fmt.Sscan(string(text), &first)
		testnet.Check(t, err)
		return first
	}
	near := func(what string, got, want, margin float64) {
		if math.Abs(got-want) > margin {
			t.Errorf("%s is %v, want about %v", what, got, want)
		}
	}
	near("the time", float64(stats.Now.Seconds), float64(time.Now().Unix()), 60)
	near("the uptime", float64(stats.Now.Seconds-stats.Booted.Seconds), kernel("/proc/uptime"), 60)
	load := kernel("/proc/loadavg")
	near("the load", float64(stats.Load[0])/LOAD_SCALE, load, 5+load/2)
}

func TestDescribe(t *testing.T) {
	got := describe(&Stats{Booted: Moment{Seconds: 100}, Now: Moment{Seconds: 3761}, Load: [3]int32{384, 256, 64}})
	if want := "up 1h1m1s, load average 1.50 1.00 0.25"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
