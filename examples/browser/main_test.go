package main

import (
	"bufio"
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/internal/testnet"
)

func TestPageCallsTheServer(t *testing.T) {
	chromium := peer.Program(t, "chromium", "chromium")
	if !testnet.Isolate(t) { // the browser gets no network, and ends with the test
		return
	}
	site, err := newSite()
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(site)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--enable-logging=stderr", "--user-data-dir=" + testnet.Dir + "/browser",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it refuses to start as root otherwise
	}
	browser := exec.CommandContext(ctx, chromium, append(args, server.URL)...)
	browser.Env = append(os.Environ(), "TMPDIR="+testnet.Dir, "HOME="+testnet.Dir)
	stderr, err := browser.StderrPipe()
	if err == nil {
		err = browser.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	context.AfterFunc(ctx, func() { stderr.Close() })
	var log strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan() && !strings.Contains(log.String(), `"failed: `); {
		if log.WriteString(lines.Text() + "\n"); strings.Contains(lines.Text(), "the server says that min(42, 17) is 17") {
			return
		}
	}
	t.Fatalf("the page never printed the answer:\n%s", &log)
}
