// Rstat prints the uptime and load of a host that runs rpc.rstatd, as rup does.
//
//	go run ./examples/rstat [HOST]
package main

//go:generate go tool rpcgen -specialize rstat.x

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/oncrpc/oncrpc/portmap"
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	stats, err := fetch(ctx, flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(describe(stats))
}

func fetch(ctx context.Context, host string) (*Stats, error) {
	conn, err := portmap.Dial(ctx, "udp", host, RSTAT_PROG, RSTAT)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return NewRstatClient(conn).ReadStats(ctx)
}

func describe(s *Stats) string {
	uptime := time.Duration(s.Now.Seconds-s.Booted.Seconds) * time.Second
	load := func(i int) float64 { return float64(s.Load[i]) / LOAD_SCALE }
	return fmt.Sprintf("up %v, load average %.2f %.2f %.2f", uptime, load(0), load(1), load(2))
}
