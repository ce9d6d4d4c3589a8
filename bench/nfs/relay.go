//go:build linux

package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
)

// startRelay returns a port that leads to NFS and delays each direction as given,
// without limiting its rate. A direction without delay is spliced by the kernel,
// so the rows put the whole delay on the one that carries no bulk data.
func startRelay(calls, replies time.Duration) (port int, err error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	go func() {
		for {
			client, err := l.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", testnet.NFSPort))
			if err != nil {
				client.Close()
				continue
			}
			go forward(server, client, calls)
			go forward(client, server, replies)
		}
	}()
	return l.Addr().(*net.TCPAddr).Port, nil
}

func forward(dst, src net.Conn, delay time.Duration) {
	defer dst.Close()
	if delay == 0 {
		_, _ = io.Copy(dst, src)
		return
	}
	type parcel struct {
		data []byte
		due  time.Time
	}
	queue := make(chan parcel, 4096)
	go func() {
		defer close(queue)
		for buf := make([]byte, 64<<10); ; {
			n, err := src.Read(buf)
			if err != nil {
				return
			}
			queue <- parcel{bytes.Clone(buf[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range queue {
		// time.Sleep may add up to a millisecond.
		for left := time.Until(p.due); left > 0; left = time.Until(p.due) {
			_ = syscall.Nanosleep(new(syscall.NsecToTimespec(left.Nanoseconds())), nil)
		}
		_, _ = dst.Write(p.data)
	}
}
