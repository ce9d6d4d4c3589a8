package rpc

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	childEnv = "ONCRPC_TEST_SERVER"
	cacheEnv = "ONCRPC_TEST_CACHE" // its ReplyCache, if not the default
)

// A usage is what a process has taken of the machine.
type usage struct {
	Held, Live uint64 // bytes that the Go runtime holds, and that are in use
	Goroutines uint32
}

var (
	getUsage = &Proc[Void, usage]{Prog: testProg, Vers: 1, Num: 5}
	compute  = &Proc[number, Void]{Prog: testProg, Vers: 1, Num: 6} // for so many microseconds
	doze     = &Proc[number, Void]{Prog: testProg, Vers: 1, Num: 7} // likewise
)

func ownUsage() *usage {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&m)
	return &usage{m.Sys, m.HeapAlloc + m.StackInuse, uint32(runtime.NumGoroutine())}
}

func usageOf(t testing.TB, c *Client) usage { return *must(getUsage.Call(t.Context(), c, nil)) }

func spin(d time.Duration) {
	for start := now(); d > 0 && now()-start < d; {
	}
}

// runChild is the main function of a server with default settings in a process of
// its own. It ends with its standard input.
func runChild(addr string) {
	s := withBasics(new(Server))
	s.ReplyCache, _ = strconv.Atoi(os.Getenv(cacheEnv))
	getUsage.Handle(s, func(context.Context, *Void) (*usage, error) { return ownUsage(), nil })
	for p, wait := range map[*Proc[number, Void]]func(time.Duration){compute: spin, doze: time.Sleep} {
		p.Handle(s, func(_ context.Context, n *number) (*Void, error) {
			wait(time.Duration(*n) * time.Microsecond)
			return nil, nil
		})
	}
	l, pc := must(net.Listen("tcp", addr)), must(net.ListenPacket("udp", addr))
	fmt.Println(l.Addr(), pc.LocalAddr())
	go func() { _ = s.Serve(l) }()
	go func() { _ = s.ServePacket(pc) }()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// A child is a running server process.
type child struct {
	tcp, udp string
	pid      int
	kill     func()
}

func startChild(t testing.TB, env ...string) child {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env, cmd.Stderr = slices.Concat(os.Environ(), env, []string{childEnv + "=127.0.0.1:0"}), os.Stderr
	must(cmd.StdinPipe())
	out := must(cmd.StdoutPipe())
	if err := cmd.Start(); err != nil {
		t.Skip("cannot start a process:", err)
	}
	kill := sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(kill)
	addrs := strings.Fields(must(bufio.NewReader(out).ReadString('\n')))
	return child{addrs[0], addrs[1], cmd.Process.Pid, kill}
}
