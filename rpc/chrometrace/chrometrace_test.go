package chrometrace_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/chrometrace"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type event struct {
	Ph, Name, Cat string
	PID, TID, ID  int
	TS, Dur       float64
	Args          map[string]any
}

func (e event) end() float64 { return e.TS + e.Dur }

// parse decodes a whole file, and checks that the slices of each thread nest.
func parse(t *testing.T, file string) (events []event) {
	t.Helper()
	if err := json.Unmarshal([]byte(file), &events); err != nil {
		t.Fatal(err)
	}
	sorted, open := slices.Clone(events), map[[2]int][]event{}
	slices.SortStableFunc(sorted, func(a, b event) int { return cmp.Compare(a.TS, b.TS) })
	for _, e := range sorted {
		if thread := [2]int{e.PID, e.TID}; e.Ph == "X" {
			outer := slices.DeleteFunc(open[thread], func(o event) bool { return o.end() <= e.TS })
			if n := len(outer); n > 1 || n == 1 && (e.Cat != "phase" || e.end() > outer[0].end()) {
				t.Fatalf("%v overlaps %v", e, outer)
			}
			open[thread] = append(outer, e)
		}
	}
	return events
}

func join(files ...string) (string, int) {
	var traces []*chrometrace.Trace
	for _, f := range files {
		traces = append(traces, must(chrometrace.Read(strings.NewReader(f))))
	}
	var out strings.Builder
	joined := must(chrometrace.Join(&out, traces...))
	return out.String(), joined
}

func TestClientsAndServer(t *testing.T) {
	const callers, rounds, nap = 8, 5, 2 * time.Millisecond
	for _, network := range []string{"tcp", "udp"} {
		var server rpc.Server
		defer server.Close()
		echo.Handle(&server, func(_ context.Context, s *string) (*string, error) { time.Sleep(nap); return s, nil })
		var addr net.Addr
		if network == "tcp" {
			l := must(net.Listen(network, "127.0.0.1:0"))
			addr = l.Addr()
			go func() { _ = server.Serve(l) }()
		} else {
			pc := must(net.ListenPacket(network, "127.0.0.1:0"))
			addr = pc.LocalAddr()
			go func() { _ = server.ServePacket(pc) }()
		}
		var clientFile, serverFile strings.Builder
		calls, served := chrometrace.NewRecorder(&clientFile, chrometrace.Options{}), chrometrace.NewRecorder(&serverFile, chrometrace.Options{Process: "a \"b\"\n\xff"})
		server.Attach(served.Probe())
		var wg sync.WaitGroup
		for range callers {
			client := must(rpc.Dial(t.Context(), network, addr.String()))
			defer client.Close()
			client.Attach(calls.Probe())
			wg.Go(func() {
				for range rounds {
					must(echo.Call(t.Context(), client, new("secret")))
				}
			})
		}
		wg.Wait()
		must(0, errors.Join(calls.Close(), served.Close()))
		parse(t, clientFile.String())
		if name := parse(t, serverFile.String())[0].Args["name"]; name != "a \"b\"\n\uFFFD" {
			t.Errorf("the process is named %q", name)
		}

		out, joined := join(clientFile.String(), serverFile.String())
		total, lanes, ends := map[string]float64{}, 0, map[any]int{}
		arrows := ""
		for _, e := range parse(t, out) {
			if e.ID != 0 {
				arrows += fmt.Sprint(e.Ph, e.PID)
			} else if e.PID == 1 {
				total[e.Name] += e.Dur
				lanes = max(lanes, e.TID)
			}
			if e.Name == "ECHO" {
				ends[fmt.Sprint(e.Args["client"], e.Args["server"], e.Args["xid"])]++
			}
		}
		if joined != callers*rounds || len(ends) != joined || lanes > callers || arrows != strings.Repeat("s1f2", joined) || strings.Contains(out, "secret") {
			t.Errorf("%s: %d of %d calls joined in %d lanes:\n%s", network, joined, len(ends), lanes, out)
		}
		if parts := total["network"] + total["queue"] + total["handler"] + total["reply"]; math.Abs(parts-total["ECHO"]) > 0.01*callers*rounds ||
			total["handler"] < float64(callers*rounds*nap.Microseconds()) {
			t.Errorf("%s: the times are %v", network, total)
		}
	}
}

// file returns a trace whose times count from the given Unix second.
func file(second int64, events ...string) string {
	head := fmt.Sprintf(`[{"ph":"M","name":"process_name","pid":7,"args":{"oncrpc_clock":"%d"}}`, second*1e9)
	return strings.Join(append([]string{head}, events...), ",\n")
}

// made is a call of 100 µs, and served is 60 µs of work.
func made(client string, xid, start int) string {
	return fmt.Sprintf(`{"name":"P","ph":"X","cat":"rpc","pid":7,"ts":%d,"dur":100,"args":{"xid":%d,"client":%q,"reply_bytes":24}}`, start, xid, client)
}

func served(client string, xid, start int) string {
	return fmt.Sprintf(`{"name":"P","ph":"X","cat":"rpc","pid":7,"ts":%d,"dur":60,"args":{"xid":%d,"client":%q,"incoming":true,"queue_ns":5000,"handler_ns":50000}}`, start, xid, client)
}

func TestJoin(t *testing.T) {
	phases := func(there int) string {
		return fmt.Sprintf("P 100,network %d,queue 5,handler 50,reply 5,network %d,", there, 40-there)
	}
	for name, tc := range map[string]struct{ client, server, want string }{
		"one clock":      {file(9, made("a", 1, 1e6)), file(10, served("a", 1, 30)), phases(30)},
		"a wrong clock":  {file(9, made("a", 1, 0), made("a", 2, 500)), file(3600, served("a", 1, 10), served("a", 2, 530)), phases(10) + phases(30)},
		"one XID twice":  {file(9, made("a", 1, 0), made("b", 1, 500)), file(9, served("b", 1, 507), served("a", 1, 3)), phases(3) + phases(7)},
		"translated":     {file(9, made("a", 1, 0)), file(9, served("nat", 1, 3)), phases(3)},
		"ambiguous":      {file(9, made("a", 1, 0)), file(9, served("b", 1, 3), served("c", 1, 4)), "P 100,"},
		"another's call": {file(9, made("a", 1, 0)), file(9, served("a", 2, 3)), "P 100,"},
		"timed out":      {strings.Replace(file(9, made("a", 1, 0)), ":24", ":0", 1), file(9, served("a", 1, 300)), "P 100,"},
	} {
		out, _ := join(tc.client, tc.server)
		if again, _ := join(out); again != out {
			t.Errorf("%s: joining again changes\n%s\nto\n%s", name, out, again)
		}
		got := ""
		for _, e := range parse(t, out) {
			if e.PID == 1 && e.Ph == "X" {
				got += fmt.Sprint(e.Name, " ", math.Round(e.Dur), ",")
			}
		}
		if got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestReadCutShort(t *testing.T) {
	head, whole := file(9, made("a", 1, 0), served("a", 1, 3)), file(9, made("a", 1, 0), served("a", 1, 3), made("a", 2, 500))+"\n]"
	for n := len(head); n <= len(whole); n++ {
		if _, joined := join(whole[:n]); joined != 1 {
			t.Errorf("%d calls in %s", joined, whole[:n])
		}
	}
}

func TestTextIsEscaped(t *testing.T) {
	var out strings.Builder
	err := chrometrace.NewRecorder(&out, chrometrace.Options{Process: "a\x1b\x7f\u009b\"\U0001f600\xff"}).Close()
	if want := `"a\u001b\u007f\u009b\u0022\ud83d\ude00\ufffd"`; err != nil || !strings.Contains(out.String(), want) {
		t.Errorf("%q, %v; want %s", &out, err, want)
	}
}

func TestReadErrors(t *testing.T) {
	for _, tc := range [][2]string{
		{"", "not a trace"}, {"[]", "not a trace"}, {"text", "not a trace"}, {`{"traceEvents":[]}`, "not a trace"}, {`[{"ph":"X"}]`, "not a trace"},
		{file(9, "oops"), "event 2: invalid character"},
		{file(9, `{"ph":"X","cat":"rpc","pid":7,"dur":-1}`), "event 2: impossible times"},
		{file(9) + "]" + file(9), "more follows"},
	} {
		if _, err := chrometrace.Read(strings.NewReader(tc[0])); err == nil || !strings.Contains(err.Error(), tc[1]) {
			t.Errorf("%s: got %v, want %s", tc[0], err, tc[1])
		}
	}
	if _, err := chrometrace.Read(io.MultiReader(strings.NewReader(file(9)), iotest.ErrReader(io.ErrClosedPipe))); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v from a failing reader", err)
	}
}

func record(r *chrometrace.Recorder, calls int) {
	end := r.Probe().End
	for range calls {
		end(context.Background(), &rpc.Event{Start: time.Now()})
	}
}

func TestLimits(t *testing.T) {
	const calls = 20_000
	for name, o := range map[string]chrometrace.Options{"a stalled writer": {}, "MaxBytes": {MaxBytes: 10_000}} {
		stalled, w := io.Pipe()
		r := chrometrace.NewRecorder(w, o)
		record(r, calls)
		go func() { w.CloseWithError(r.Close()) }()
		out := string(must(io.ReadAll(stalled)))
		record(r, 1) // a call that ends late
		if written := strings.Count(out, `"cat":"rpc"`); r.Dropped() == 0 || written == 0 || written+int(r.Dropped()) != calls ||
			!strings.Contains(out, fmt.Sprint(r.Dropped(), " calls left out")) || o.MaxBytes > 0 && len(out) > 11_000 {
			t.Errorf("%s: %d calls in %d bytes, and %d dropped", name, written, len(out), r.Dropped())
		}
	}
}

func TestWriteError(t *testing.T) {
	reader, w := io.Pipe()
	reader.Close()
	r := chrometrace.NewRecorder(w, chrometrace.Options{})
	record(r, 3)
	if err := r.Close(); err != io.ErrClosedPipe || r.Close() != err || r.Dropped() != 3 {
		t.Errorf("got %v, and %d dropped", err, r.Dropped())
	}
}

func FuzzJoin(f *testing.F) {
	f.Add([]byte(file(9, made("a", 1, 0), served("a", 1, 3), served("b", 1, 3))))
	f.Fuzz(func(t *testing.T, b []byte) {
		trace, err := chrometrace.Read(bytes.NewReader(b))
		if err != nil {
			return
		}
		var out bytes.Buffer
		if must(chrometrace.Join(&out, trace)); !json.Valid(out.Bytes()) {
			t.Errorf("wrote %s", &out)
		}
	})
}
