// Workers counts primes in three worker processes behind an rpc.Pool. The results
// come back by callback. One worker is killed halfway, and the answer stays right.
package main

//go:generate go tool rpcgen -specialize primes.x

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
)

const (
	limit    = 200_000
	spanSize = 10_000 // for one call
	partSize = 1_000  // for one callback
)

func main() {
	log.SetFlags(0)
	var err error
	if os.Getenv(workerEnv) != "" {
		err = work()
	} else {
		err = run(os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// A collector keeps results by part, since a repeated call reports them again.
type collector struct {
	mu      sync.Mutex
	primes  map[uint32]uint32
	halfway func()
}

func (c *collector) Report(_ context.Context, t *Tally) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.primes[t.Start] = t.Primes; len(c.primes) >= limit/partSize/2 {
		c.halfway()
	}
	return nil
}

func run(out io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var workers []*exec.Cmd
	var addrs []string
	for range 3 {
		cmd, addr, err := startWorker()
		if err != nil {
			return err
		}
		defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
		workers, addrs = append(workers, cmd), append(addrs, addr)
	}
	results := &collector{primes: map[uint32]uint32{}, halfway: sync.OnceFunc(func() {
		if workers[0].Process.Kill() == nil {
			fmt.Fprintln(out, "killed a worker")
		}
	})}

	var callbacks rpc.Server
	RegisterCollectorServer(&callbacks, results)
	dialer := rpc.Dialer{Callbacks: &callbacks}
	pool, err := dialer.DialPool(ctx, "tcp", addrs...)
	if err != nil {
		return err
	}
	defer pool.Close()

	// Counting twice does no harm, so the pool may repeat a call elsewhere.
	var calls []*rpc.Future[rpc.Void]
	for start := uint32(0); start < limit; start += spanSize {
		calls = append(calls, WorkerCount.Start(ctx, rpc.Idempotent(pool), &Span{Start: start, End: start + spanSize}))
	}
	for _, call := range calls {
		if _, err := call.Wait(); err != nil {
			return err
		}
	}

	results.mu.Lock()
	defer results.mu.Unlock()
	var total uint32
	for _, n := range results.primes {
		total += n
	}
	_, err = fmt.Fprintf(out, "%d primes below %d\n", total, limit)
	return err
}
