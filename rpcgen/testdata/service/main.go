// This program checks that a client behaves as the value that it stands for.
// Then it runs the C client that its argument names, if any.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"log"
	"net"
	"os"
	"os/exec"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
)

func use(ctx context.Context, s Store) string {
	text := fmt.Sprintln(s.Ping(ctx))
	text += fmt.Sprintln(s.Sum(ctx, "none"))
	text += fmt.Sprintln(s.Sum(ctx, "some", 1<<31-1, 5, -2))
	text += fmt.Sprintln(s.Find(ctx, nil, nil))
	text += fmt.Sprintln(s.Find(ctx, &Order{1, []string{"a"}, time.Unix(1e9, 5).UTC()}, map[string]uint8{"b": 2}))
	for _, size := range []int{3, 100_001} {
		text += fmt.Sprintln(s.Clash(ctx, image.Pt(1, -2), time.Second, time.Hour, bytes.Repeat([]byte{7}, size)))
	}
	for how := range len(failures) - 2 {
		failed, err := s.Fail(ctx, how)
		text += fmt.Sprintln(failed, err, how < 4 && err == failures[how])
		for _, target := range []error{ErrMissing, ErrGone, errOther, io.EOF, fs.ErrNotExist, context.DeadlineExceeded} {
			text += fmt.Sprintln(errors.Is(err, target))
		}
	}
	return text
}

func check(ok bool, what ...any) {
	if !ok {
		log.Fatalf("%.3000s", fmt.Sprintln(what...))
	}
}

func main() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err == nil, err)
	var server rpc.Server
	RegisterStoreServer(&server, store{})
	registerNextServer(&server, store{})
	go server.Serve(listener)
	conn, err := rpc.Dial(ctx, "tcp", listener.Addr().String())
	check(err == nil, err)
	client := NewStoreClient(conn)

	local, remote := use(ctx, store{}), use(ctx, client)
	check(local == remote, "the client differs:", remote)
	check(newNextClient(conn).ping(ctx) == errOther, "version 4 does not answer")
	_, err = client.Fail(ctx, len(failures)-2)
	refusal, _ := errors.AsType[*rpc.CallError](err)
	check(refusal != nil && refusal.Err == rpc.AuthTooWeak, "no refusal:", err)
	_, err = client.Fail(ctx, len(failures)-1)
	check(!errors.Is(err, rpc.ErrProcUnavail), "an inner call's refusal passes for the server's:", err)

	if len(os.Args) > 1 {
		cmd := exec.CommandContext(ctx, os.Args[1], fmt.Sprint(listener.Addr().(*net.TCPAddr).Port))
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		err = cmd.Run()
		check(err == nil, err)
	}
}
