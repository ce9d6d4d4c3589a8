package trip

import (
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/bench/internal/child"
	"github.com/oncrpc/oncrpc/bench/internal/result"
)

// Worker makes this process one end of a stack, or a busy loop. The requests are:
//
//	listen NETWORK HOST PORT                       answers the port
//	start                                          starts counting a server's usage
//	stop                                           answers CPU, allocations and bytes
//	dial NETWORK HOST PORT PROC INTS CALLERS
//	run NANOSECONDS                                answers calls, elapsed, p50, p99 and the usage
//	spin
func Worker(name string) {
	w := new(worker)
	if i := slices.IndexFunc(stacks, func(s stack) bool { return s.name == name }); i >= 0 {
		w.stack = stacks[i]
	}
	child.Serve(w.answer)
}

type worker struct {
	stack
	stop    func() child.Usage
	callers []*caller
}

type caller struct {
	call      func() error
	res, want any

	calls     int
	latencies []time.Duration
	err       error
}

func (w *worker) answer(request string) ([]any, error) {
	var network, host, port string
	verb, args, _ := strings.Cut(request, " ")
	switch verb {
	case "listen":
		if _, err := fmt.Sscan(args, &network, &host, &port); err != nil {
			return nil, err
		}
		return w.listen(network, net.JoinHostPort(host, port))
	case "start":
		w.stop = child.Measure()
		return nil, nil
	case "stop":
		used := w.stop()
		return []any{used.CPU, used.Allocs, used.Bytes}, nil
	case "dial":
		var job work
		var callers int
		if _, err := fmt.Sscan(args, &network, &host, &port, &job.proc, &job.ints, &callers); err != nil {
			return nil, err
		}
		return nil, w.connect(network, net.JoinHostPort(host, port), job, callers)
	case "run":
		stretch, err := time.ParseDuration(args + "ns")
		if err != nil {
			return nil, err
		}
		return w.run(stretch)
	case "spin":
		go func() {
			for { //nolint:staticcheck // spinning is the job
			}
		}()
		return nil, nil
	}
	return nil, fmt.Errorf("unknown request %q", verb)
}

// listen starts a server. If that fails later, the clients will say so.
func (w *worker) listen(network, addr string) ([]any, error) {
	if network == "udp" {
		pc, err := net.ListenPacket(network, addr)
		if err != nil {
			return nil, err
		}
		go func() { _ = w.servePacket(pc) }()
		return []any{pc.LocalAddr().(*net.UDPAddr).Port}, nil
	}
	l, err := net.Listen(network, addr)
	if err != nil {
		return nil, err
	}
	go func() { _ = w.serve(l) }()
	return []any{l.Addr().(*net.TCPAddr).Port}, nil
}

func (w *worker) connect(network, addr string, job work, callers int) error {
	bind, err := w.dial(network, addr, job)
	for i := 0; i < callers && err == nil; i++ {
		args, res, want := job.values()
		c := &caller{res: res, want: want}
		c.call, err = bind(args, res)
		w.callers = append(w.callers, c)
	}
	return err
}

// repeat calls until the stretch is over, reading the clock once a call.
func (c *caller) repeat(start time.Time, stretch time.Duration) {
	c.calls, c.latencies = 0, c.latencies[:0]
	for last := time.Since(start); c.err == nil && (c.calls == 0 || last < stretch); c.calls++ {
		c.err = c.call()
		now := time.Since(start)
		if len(c.latencies) < cap(c.latencies) {
			c.latencies = append(c.latencies, now-last)
		}
		last = now
	}
}

func (w *worker) run(stretch time.Duration) ([]any, error) {
	for _, c := range w.callers {
		// There is room for four million calls a second from many callers.
		room := stretch / max(2*time.Microsecond, time.Duration(len(w.callers))*time.Microsecond/4)
		c.latencies = slices.Grow(c.latencies[:0], int(room)+1)
	}
	var wg sync.WaitGroup
	stop, start := child.Measure(), time.Now()
	for _, c := range w.callers {
		wg.Go(func() { c.repeat(start, stretch) })
	}
	wg.Wait()
	elapsed, used := time.Since(start), stop()

	calls, all := 0, []time.Duration(nil)
	for _, c := range w.callers {
		if c.err != nil {
			return nil, c.err
		}
		if w.role != result.Floor && !reflect.DeepEqual(c.res, c.want) {
			return nil, errors.New("wrong result")
		}
		calls, all = calls+c.calls, append(all, c.latencies...)
	}
	slices.Sort(all)
	return []any{calls, int64(elapsed), int64(all[len(all)/2]), int64(all[len(all)*99/100]), used.CPU, used.Allocs, used.Bytes}, nil
}
