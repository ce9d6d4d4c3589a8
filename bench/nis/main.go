// Command nis times reading a large map from Debian's ypserv, side by side with
// ypcat. It needs ypserv, yp-tools and rpcbind, and root or user namespaces.
//
// Every run is a new process that writes the map to a file in memory. The programs
// take turns, and their output must be the same.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/portmap"
)

var (
	command = flag.String("oncrpc", "oncrpc", "the `path` of the oncrpc command")
	entries = flag.Int("entries", 200_000, "entries in the map")
	samples = flag.Int("samples", 11, "runs of each program")
	drain   = flag.Bool("drain", false, "only receive the map, without decoding it (used internally)")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	var err error
	if *drain {
		err = receive()
	} else if err = testnet.Enter(); err == nil {
		err = compare()
	}
	if err != nil {
		log.Fatal(err)
	}
}

// receive takes the map as fast as the server can send it, which is the floor.
func receive() error {
	ctx := context.Background()
	client, err := portmap.Dial(ctx, "tcp", "127.0.0.1", yp.YPPROG, yp.YPVERS)
	if err != nil {
		return err
	}
	reply, err := yp.YpversAll.Stream(ctx, client, &yp.MapRequest{Domain: testnet.NISDomain, Map: "big"})
	for buf := make([]byte, 64<<10); err == nil; {
		_, err = reply.Read(buf)
	}
	if err == io.EOF {
		return nil
	}
	return err
}

type program struct {
	name      string
	args      []string
	wall, cpu []time.Duration
}

func compare() error {
	if _, err := testnet.RPCBind(); err != nil {
		return err
	}
	lines := testnet.NumberedEntries(*entries)
	if err := testnet.YPMap("big", lines); err != nil {
		return err
	}
	if _, err := testnet.YPServ(0); err != nil {
		return err
	}
	programs := []*program{
		{name: "ypcat", args: []string{"ypcat", "-k", "-h", "127.0.0.1", "-d", testnet.NISDomain, "big"}},
		{name: "oncrpc nis cat", args: []string{*command, "nis", "cat", "-k", "-s", "127.0.0.1", "-d", testnet.NISDomain, "big"}},
		{name: "server alone", args: []string{"/proc/self/exe", "-drain"}},
		{name: "cat --json", args: []string{*command, "nis", "cat", "--json", "-s", "127.0.0.1", "-d", testnet.NISDomain, "big"}},
	}
	var want []byte
	for round := range *samples {
		for i := range programs {
			p := programs[(round+i)%len(programs)]
			got, err := p.run()
			if err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
			if want == nil {
				want = got
			}
			if slices.Contains(programs[:2], p) && (len(got) != len(lines) || !bytes.Equal(got, want)) {
				return fmt.Errorf("%s printed a different map", p.name)
			}
		}
	}
	fmt.Printf("%d entries, %.1f MB, median of %d runs\n", *entries, float64(len(lines))/1e6, *samples)
	for _, p := range programs {
		fmt.Printf("%-15s %6.1f ms (%d to %d), %5.1f ms of CPU, %.2fx ypcat's speed\n", p.name, median(p.wall),
			slices.Min(p.wall).Milliseconds(), slices.Max(p.wall).Milliseconds(), median(p.cpu), median(programs[0].wall)/median(p.wall))
	}
	return nil
}

// run times the program once, and returns its output.
func (p *program) run() ([]byte, error) {
	out, err := os.Create(testnet.Dir + "/output")
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd := exec.Command(p.args[0], p.args[1:]...)
	cmd.Stdout, cmd.Stderr = out, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	p.wall = append(p.wall, time.Since(start))
	p.cpu = append(p.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
	return os.ReadFile(out.Name())
}

// median returns milliseconds.
func median(times []time.Duration) float64 {
	return 1000 * slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
}
