package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/rpc/chrometrace"
)

// The test binary is also the program.
func TestMain(m *testing.M) {
	if os.Getenv("SPLIT_MAIN") != "" {
		main()
		return
	}
	m.Run()
}

func command(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "SPLIT_MAIN=1"), os.Stderr
	return cmd
}

func TestOneProcessOrTwo(t *testing.T) {
	shopTrace, stockTrace := filepath.Join(t.TempDir(), "shop.json"), filepath.Join(t.TempDir(), "stock.json")
	server := command(t, "-serve", "127.0.0.1:0", "-trace", stockTrace)
	announced, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // it is killed as the test ends
	var address string
	if _, err := fmt.Fscanf(announced, "serving on %s\n", &address); err != nil {
		t.Fatal(err)
	}

	const fresh = "sold 2 bolts, leaving 3\nsold 2 bolts, leaving 1\nclosing: 2 of bolt: sold out\n"
	// The other process still has the bolt that the first shop left.
	const second = "sold 2 bolts, leaving 4\nsold 2 bolts, leaving 2\nsold 2 bolts, leaving 0\nclosing: 2 of bolt: sold out\n"
	for _, run := range []struct {
		args []string
		want string
	}{{nil, fresh}, {[]string{"-stock", address}, fresh}, {[]string{"-stock", address, "-trace", shopTrace}, second}} {
		if out, err := command(t, run.args...).Output(); err != nil || string(out) != run.want {
			t.Errorf("split %v: %v\n%s", run.args, err, out)
		}
	}

	// The last shop made five calls. The server still runs, and writes them soon.
	for joined, deadline := 0, time.Now().Add(20*time.Second); joined != 5; time.Sleep(time.Millisecond) {
		if joined, err = chrometrace.Join(io.Discard, readTrace(t, shopTrace), readTrace(t, stockTrace)); err != nil || time.Now().After(deadline) {
			t.Fatalf("%d calls are in both traces, %v", joined, err)
		}
	}
}

func readTrace(t *testing.T, name string) *chrometrace.Trace {
	file, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	trace, err := chrometrace.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	return trace
}
