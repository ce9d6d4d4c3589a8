package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/chrometrace"
)

func TestTrace(t *testing.T) {
	start := time.Now()
	write := func(e rpc.Event) string {
		var text strings.Builder
		recorder := chrometrace.NewRecorder(&text, chrometrace.Options{})
		recorder.Probe().End(t.Context(), &e)
		name := filepath.Join(t.TempDir(), "trace.json")
		if recorder.Close() != nil || os.WriteFile(name, []byte(text.String()), 0o666) != nil {
			t.Fatal("cannot write a trace")
		}
		return name
	}
	client := write(rpc.Event{XID: 1, Start: start, Duration: time.Second, ReplySize: 24})
	server := write(rpc.Event{XID: 1, Start: start, Duration: time.Millisecond, Incoming: true})
	if out := oncrpc(t.Context(), "trace", client, server); out.status != 0 || !strings.Contains(out.stdout, `"name":"network"`) || out.stderr != "calls found at both ends: 1\n" {
		t.Errorf("got %+v", out)
	}
	fails(t, 1, "trace.go: not a trace", "trace", client, "trace.go")
}
