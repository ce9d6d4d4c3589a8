// Package child runs the benchmark's other processes, each of which answers a
// request on its standard input with one line, and ends when that input does.
package child

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// patience is how long a child may take over one answer.
const patience = 2 * time.Minute

// A Process is a running child.
type Process struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

// Start runs a command line.
func Start(ctx context.Context, argv ...string) (*Process, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &Process{cmd, in, bufio.NewReader(out)}, cmd.Start()
}

// Ask sends a request and scans the words of the answer into results.
func (p *Process) Ask(request string, results ...any) error {
	defer p.watch().Stop()
	if _, err := io.WriteString(p.in, request+"\n"); err != nil {
		return err
	}
	line, err := p.out.ReadString('\n')
	if err != nil {
		return fmt.Errorf("no answer from %s: %w", p.cmd.Path, err)
	}
	if cause, failed := strings.CutPrefix(line, "error "); failed {
		return errors.New(strings.TrimSpace(cause))
	}
	_, err = fmt.Sscan(line, results...)
	return err
}

// watch kills the process unless the timer is stopped in time.
func (p *Process) watch() *time.Timer {
	return time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() })
}

// Close ends the process and waits for it.
func (p *Process) Close() error {
	defer p.watch().Stop()
	return errors.Join(p.in.Close(), p.cmd.Wait())
}

// Serve is the child's side. It prints the results of answer for each request.
func Serve(answer func(request string) ([]any, error)) {
	in := bufio.NewReader(os.Stdin)
	for {
		request, err := in.ReadString('\n')
		if err != nil {
			return
		}
		results, err := answer(strings.TrimSpace(request))
		if err != nil {
			results = []any{"error", strings.ReplaceAll(err.Error(), "\n", "; ")}
		}
		fmt.Println(results...)
	}
}
