package main

import (
	"context"
	"fmt"
	"io"
	"math/big"
	"net"
	"os"
	"os/exec"

	"github.com/oncrpc/oncrpc/rpc"
)

// workerEnv, when set, makes this program a worker.
const workerEnv = "PRIMES_WORKER"

type worker struct{}

// Count streams its results to the caller, over the connection of the call.
func (worker) Count(ctx context.Context, span *Span) error {
	collector := NewCollectorClient(rpc.RequestFrom(ctx).Callback())
	for start := span.Start; start < span.End; start += partSize {
		tally := Tally{Start: start}
		for n := start; n < min(start+partSize, span.End); n++ {
			if big.NewInt(int64(n)).ProbablyPrime(0) { // exact below 2^64
				tally.Primes++
			}
		}
		if err := collector.Report(ctx, &tally); err != nil {
			return err
		}
	}
	return nil
}

// work prints its address, and serves until its standard input ends.
func work() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	var server rpc.Server
	RegisterWorkerServer(&server, worker{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		server.Close()
	}()
	if err := server.Serve(listener); err != rpc.ErrServerClosed {
		return err
	}
	return nil
}

// startWorker runs this program again as a worker, which ends when this one does.
func startWorker() (cmd *exec.Cmd, addr string, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, "", err
	}
	cmd = exec.Command(self)
	cmd.Env, cmd.Stderr = append(os.Environ(), workerEnv+"=1"), os.Stderr
	if _, err = cmd.StdinPipe(); err != nil {
		return nil, "", err
	}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		_, err = fmt.Fscanln(out, &addr)
	}
	return cmd, addr, err
}
