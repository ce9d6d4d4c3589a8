package main

import (
	"bytes"
	"context"
	"io"
	"log"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/peer"
)

// TestMain lets the test binary be the command's workers.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "-worker") {
		main()
		return
	}
	// The race detector would wait a second as each worker ends.
	if err := os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0"); err != nil {
		log.Fatal(err)
	}
	os.Exit(m.Run())
}

// briefly runs the command with the shortest samples, and returns its output.
func briefly(t *testing.T, args ...string) string {
	t.Helper()
	var out strings.Builder
	if err := run(t.Context(), append([]string{"-samples", "1", "-time", "1us"}, args...), &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// The command fails if any implementation gives other bytes or a wrong result.
func TestAllImplementationsAgree(t *testing.T) {
	peer.NewC(t)
	dir := t.TempDir()
	page, samples := filepath.Join(dir, "page.md"), filepath.Join(dir, "samples")
	blank := regexp.MustCompile(`(?s)(<!-- begin \w+ -->\n).*?(<!-- end)`).ReplaceAllString(read(t, "../docs/performance.md"), "$1$2")
	if err := os.WriteFile(page, []byte(blank), 0o666); err != nil {
		t.Fatal(err)
	}
	briefly(t, "-run", "^codec|^wide|/idle|null-tcp/", "-benchstat", samples, "-docs", page)

	measured := read(t, samples)
	for row, impls := range map[string]string{
		"Codec/pair/encode":          "specialized specialized-any generic generic-any libtirpc calmh buildbarn rasky copy",
		"Codec/compound/decode":      "specialized generic libtirpc buildbarn rasky",
		"Codec/write64k/alias-fresh": "specialized specialized-64B calmh libtirpc",
		"Wide/variants1000/marshal":  "specialized libtirpc calmh buildbarn rasky bytes.Clone",
		"Rpc/put1m-tcp/idle":         "oncrpc oncrpc-ReuseArgs libtirpc willscott net.rpc grpc-go net.Conn net.Conn-stream",
		"Rpc/echo20-udp-x64/idle":    "oncrpc libtirpc net.Conn",
	} {
		for impl := range strings.FieldsSeq(impls) {
			if n := strings.Count(measured, "Benchmark"+row+"/impl="+impl+" "); n != 1 {
				t.Errorf("%s has %d samples of %s, want 1", row, n, impl)
			}
		}
	}
	for group, row := range map[string]string{"codec": "fattr3/encode", "wide": "floats10/decode", "rpc": "get1m-tcp/idle"} {
		if text := read(t, page); !strings.Contains(text, "\n| "+row+" | ") || !strings.Contains(text, "(charts/"+group+".svg)") {
			t.Errorf("the page lacks the figures of %s", group)
		}
		if !strings.Contains(read(t, filepath.Join(dir, "charts", group+".svg")), strings.Split(row, "/")[0]) {
			t.Errorf("the chart of %s lacks %s", group, row)
		}
	}
}

func TestWithoutC(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	out := briefly(t, "-run", "pair/encode|null-udp/")
	for _, want := range []string{"calmh", "rpc/null-udp/idle", "skipped libtirpc", "skipped the busy rows"} {
		if !strings.Contains(out, want) {
			t.Errorf("no %q in:\n%s", want, out)
		}
	}
}

// A watcher closes seen when text is first written to it.
type watcher struct {
	text string
	seen chan struct{}
}

func (w watcher) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(w.text)) {
		close(w.seen)
	}
	return len(p), nil
}

func TestServersApart(t *testing.T) {
	// The first stack needs one port. Another program may take it before the server does.
	for range 5 {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		addr := l.Addr().String()
		l.Close()

		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		ready, done := watcher{"serving", make(chan struct{})}, make(chan error, 1)
		go func() { done <- run(ctx, []string{"-impl", "^oncrpc$", "-serve", addr}, io.Discard, ready) }()
		select {
		case err := <-done:
			t.Log(err)
			continue
		case <-ready.seen:
		}
		out := briefly(t, "-impl", "^oncrpc$", "-run", "echo20-.../", "-connect", addr)
		if got := strings.Count(out, "\n  oncrpc "); got != 2 {
			t.Errorf("%d rows, want those of TCP and UDP when idle:\n%s", got, out)
		}
		if stop(); <-done != nil {
			t.Error("the servers did not stop cleanly")
		}
		return
	}
	t.Fatal("the servers never started")
}
