// Command security times an echo over loopback TCP under each flavor, against
// AUTH_SYS and against libtirpc. It needs krb5-kdc, krb5-admin-server, krb5-user,
// libkrb5-dev and the C tools, and root or user namespaces.
//
// Every client and every server is a process of its own, and they take turns.
// Contexts and TLS sessions are set up before the timing starts.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/oncrpc/oncrpc/bench/internal/child"
	"github.com/oncrpc/oncrpc/bench/internal/result"
	"github.com/oncrpc/oncrpc/bench/internal/tirpc"
	"github.com/oncrpc/oncrpc/internal/gsspeer"
	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/internal/testcert"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/rpc"
)

var (
	samples = flag.Int("samples", 7, "timed stretches of each cell")
	stretch = flag.Duration("stretch", 100*time.Millisecond, "the length of one")
	only    = flag.String("run", "", "only the cells whose name, such as 16B/64/krb5p, holds this `text`")
	profile = flag.String("cpuprofile", "", "write the workers' profiles to `prefix`.PID")
	worker  = flag.Bool("worker", false, "be a client or a server (used internally)")
)

const (
	ours         = "oncrpc"
	maxTirpcSize = 60000 // libtirpc fails above about 64 KiB with krb5i and krb5p
	wantSpeedup  = 2     // over libtirpc, with krb5i or krb5p and many callers
)

type load struct {
	name          string
	size, callers int
}

var loads = []load{{"16B", 16, 1}, {"16B", 16, 64}, {"1KiB", 1 << 10, 64}, {"32KiB", 32 << 10, 64}, {"1MiB", 1 << 20, 4}}

type flavor struct {
	name string
	rpc.Flavor
}

// The calls under TLS carry AUTH_SYS.
var flavors = []flavor{{"sys", rpc.AuthSys}, {"krb5", rpc.AuthKrb5}, {"krb5i", rpc.AuthKrb5i}, {"krb5p", rpc.AuthKrb5p}, {"tls", rpc.AuthTLS}}

func main() {
	log.SetFlags(0)
	flag.Parse()
	var err error
	if *worker {
		err = work()
	} else if err = testnet.Enter(); err == nil {
		err = compare(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context) error {
	if _, err := testnet.StartKDC(); err != nil {
		return err
	}
	testcert.Write(testnet.Dir, "server", testcert.NewCA().Server())
	c, err := peer.OpenC(ctx, testnet.Dir)
	if err != nil {
		return err
	}
	program, err := gsspeer.Build(c)
	if err != nil {
		return err
	}
	b := bench{port: 7000, commands: map[string][]string{
		ours:       {"/proc/self/exe", "-worker", "-cpuprofile", *profile},
		tirpc.Name: {program},
	}}
	fmt.Printf("Calls a second, with aes256-cts-hmac-sha1-96: the median of %d stretches of %v.\n\n", *samples, *stretch)
	fmt.Println("| Echo | Callers | Flavor | oncrpc | Time against sys | libtirpc | Speedup |\n| --- | ---: | --- | ---: | ---: | ---: | ---: |")
	for _, l := range loads {
		if err := b.measure(ctx, l); err != nil {
			return fmt.Errorf("%s with %d callers: %w", l.name, l.callers, err)
		}
	}
	return nil
}

type bench struct {
	commands map[string][]string
	port     int
}

// A pair is a running client and its server.
type pair struct {
	client, server *child.Process
	cell           *result.Cell
}

func (b *bench) start(ctx context.Context, impl string, l load, f flavor) (p pair, err error) {
	b.port++
	p.cell = &result.Cell{Impl: impl}
	if p.server, err = child.Start(ctx, b.commands[impl]...); err != nil {
		return p, err
	}
	if err = p.server.Ask(fmt.Sprintf("serve %d %d", b.port, f.Flavor)); err != nil {
		return p, err
	}
	if p.client, err = child.Start(ctx, b.commands[impl]...); err != nil {
		return p, err
	}
	return p, p.client.Ask(fmt.Sprintf("dial tcp %d %d %d %d", b.port, f.Flavor, l.size, l.callers))
}

func (p pair) sample() error {
	var calls, elapsed int
	err := p.client.Ask(fmt.Sprint("run ", stretch.Nanoseconds()), &calls, &elapsed)
	s := result.NewSample(calls)
	s.Values[result.Time] = float64(elapsed) / float64(calls)
	p.cell.Samples = append(p.cell.Samples, s)
	return err
}

// measure prints the rows of one load. After an error, the processes end with
// the namespaces.
func (b *bench) measure(ctx context.Context, l load) error {
	var pairs []pair
	rows := make([]result.Row, len(flavors))
	for i, f := range flavors {
		for _, impl := range []string{ours, tirpc.Name} {
			if !strings.Contains(fmt.Sprint(l.name, "/", l.callers, "/", f.name), *only) ||
				impl != ours && (l.size > maxTirpcSize || f.Flavor == rpc.AuthTLS) {
				continue
			}
			p, err := b.start(ctx, impl, l, f)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", impl, f.name, err)
			}
			pairs, rows[i].Cells = append(pairs, p), append(rows[i].Cells, p.cell)
		}
	}
	for round := range *samples + 1 {
		for i := range pairs {
			if err := pairs[(round+i)%len(pairs)].sample(); err != nil {
				return err
			}
		}
	}
	for _, p := range pairs {
		p.cell.Samples = p.cell.Samples[1:] // that one warmed up
		if err := cmp.Or(p.client.Close(), p.server.Close()); err != nil {
			return err
		}
	}
	for i, f := range flavors {
		if len(rows[i].Cells) > 0 {
			printRow(l, f, rows[i].Cell(ours), rows[0].Cell(ours), rows[i].Cell(tirpc.Name))
		}
	}
	return nil
}

func printRow(l load, f flavor, own, sys, theirs *result.Cell) {
	rate := func(c *result.Cell) string {
		if c == nil {
			return "-"
		}
		return fmt.Sprintf("%.0f ±%.0f%%", 1e9/c.Value(result.Time), 100*c.Spread(result.Time))
	}
	speedup, verdict := theirs.Value(result.Time)/own.Value(result.Time), ""
	if l.callers == 64 && (f.Flavor == rpc.AuthKrb5i || f.Flavor == rpc.AuthKrb5p) && speedup < wantSpeedup {
		verdict = fmt.Sprintf(" (misses %d)", wantSpeedup)
	}
	fmt.Printf("| %s | %d | %s | %s | %s | %s | %s%s |\n", l.name, l.callers, f.name, rate(own),
		result.Number(own.Value(result.Time)/sys.Value(result.Time)), rate(theirs), result.Number(speedup), verdict)
}
