package nis_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nis"
	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

func TestAllAgreesWithYPCat(t *testing.T) {
	served(t, func() {
		addMap(t, "big", string(testnet.NumberedEntries(5000)))
		addMap(t, "empty", "")
		for _, udp := range []bool{false, true} {
			c := dial(t, nis.Dialer{UDP: udp}, host)
			for name, count := range map[string]int{"big": 5000, "empty": 0, "passwd.byname": 2} {
				want, err := testnet.Output("yp-tools", "ypcat", "-k", "-h", host, "-d", domain, name)
				testnet.Check(t, err)
				entries, err := readAll(t, c, name)
				var got strings.Builder
				for _, e := range entries {
					fmt.Fprintln(&got, e.Key, e.Value)
				}
				if err != nil || len(entries) != count || got.String() != want {
					t.Errorf("%s: %d entries and %v; want ypcat's %d", name, len(entries), err, count)
				}
			}
			_, err := readAll(t, c, "missing")
			wantError(t, err, nis.ErrNoMap, "missing")
		}
	})
}

func TestEach(t *testing.T) {
	served(t, func() {
		const entries = 20_000
		addMap(t, "big", string(testnet.NumberedEntries(entries)))
		c := dial(t, nis.Dialer{}, host)
		var count int
		var before, after runtime.MemStats // this process runs no other test
		runtime.ReadMemStats(&before)
		testnet.Check(t, c.Each(t.Context(), "big", func(_, _ []byte) error { count++; return nil }))
		runtime.ReadMemStats(&after)
		if allocs := after.Mallocs - before.Mallocs; count != entries || allocs > entries/10 {
			t.Errorf("%d entries took %v allocations", count, allocs)
		}
		count = 0
		err := c.Each(t.Context(), "big", func(_, _ []byte) error { count++; return io.ErrClosedPipe })
		if err != io.ErrClosedPipe || count != 1 {
			t.Errorf("after f's error, Each made %d calls and returned %v", count, err)
		}
	})
}

// addHugeMap adds a map that exceeds any record and any socket buffer.
func addHugeMap(t *testing.T) (entries int) {
	var lines strings.Builder
	value := strings.Repeat("v", 64<<10)
	for ; lines.Len() < 40<<20; entries++ {
		fmt.Fprintln(&lines, entries, value)
	}
	addMap(t, "huge", lines.String())
	return entries
}

func TestAllStreams(t *testing.T) {
	isolated(t, func(*testnet.Daemon) {
		want := addHugeMap(t)
		server := ypserv(t, 0)
		c := dial(t, nis.Dialer{}, host)
		if entries, err := readAll(t, c, "huge"); err != nil || len(entries) != want {
			t.Errorf("got %d entries and %v, want %d", len(entries), err, want)
		}

		// ypserv forks for each request, and the child stays until it has sent the
		// map or lost its connection.
		children := func() bool {
			pids, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", server.Process().Pid))
			testnet.Check(t, err)
			return len(pids) > 0
		}
		for _, err := range c.All(t.Context(), "huge") {
			testnet.Check(t, err)
			wantMatch(t, c, "passwd", "alice", alice)
			break
		}
		for deadline := time.Now().Add(10 * time.Second); children(); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("leaving the loop did not close the connection")
			}
		}

		interrupted := func(ctx context.Context, c *nis.Client, interrupt func()) (err error) {
			for _, err = range c.All(ctx, "huge") {
				interrupt()
			}
			return err
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		wantError(t, interrupted(ctx, c, cancel), context.Canceled)
		closing := dial(t, nis.Dialer{}, host)
		wantError(t, interrupted(t.Context(), closing, func() { closing.Close(); time.Sleep(time.Millisecond) }), rpc.ErrClosed)
		wantError(t, interrupted(t.Context(), c, server.Kill), nil, "huge")
	})
}

func item(stat yp.Stat) []byte {
	b, _ := xdr.Marshal(&yp.AllItem{More: true, Entry: yp.EntryReply{Stat: stat, Key: []byte("k"), Value: []byte("v")}})
	return b
}

var rawAll = rpc.Proc[rpc.Raw, rpc.Raw]{Prog: yp.YPPROG, Vers: yp.YPVERS, Num: yp.YPPROC_ALL}

func TestAllEndings(t *testing.T) {
	s, address := fake(t)
	c := dial(t, nis.Dialer{}, address)
	for name, test := range map[string]struct {
		ending []byte
		want   error
	}{
		"FALSE":         {[]byte{0, 0, 0, 0}, nil},
		"NOMORE":        {append(item(yp.YP_NOMORE), item(yp.YP_TRUE)...), nil},
		"other status":  {append(item(yp.YP_BADDB), item(yp.YP_TRUE)...), nis.Status(yp.YP_BADDB)},
		"none":          {nil, io.ErrUnexpectedEOF},
		"half an entry": {item(yp.YP_TRUE)[:12], io.ErrUnexpectedEOF},
		"absurd length": {append(item(yp.YP_TRUE)[:8], 0x7f, 0, 0, 0), xdr.ErrBound},
	} {
		rawAll.Handle(s, always[rpc.Raw](new(rpc.Raw(append(item(yp.YP_TRUE), test.ending...)))))
		if entries, err := readAll(t, c, "m"); len(entries) != 1 || !errors.Is(err, test.want) {
			t.Errorf("ending %s: got %v and %v, want one entry and %v", name, entries, err, test.want)
		}
	}
}

// The timeout is for a silent server, not for a slow loop.
func TestAllTimeout(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	s, address := fake(t)
	resume := make(chan struct{})
	rawAll.Handle(s, func(ctx context.Context, _ *rpc.Raw) (*rpc.Raw, error) {
		r := rpc.RequestFrom(ctx)
		send := func(conn net.Conn, b []byte) { // as a fragment that is not the last
			_, _ = conn.Write(append(xdr.AppendUint32(nil, uint32(len(b))), b...))
		}
		accepted := append(xdr.AppendUint32(xdr.AppendUint32(nil, r.XID), 1), make([]byte, 16)...)
		send(r.Conn(), append(accepted, item(yp.YP_TRUE)...))
		<-resume
		send(r.Conn(), item(yp.YP_TRUE))
		<-ctx.Done()
		return nil, rpc.ErrNoReply
	})
	var err error
	count := 0
	for _, err = range dial(t, nis.Dialer{Timeout: timeout}, address).All(t.Context(), "m") {
		if count++; count == 1 {
			time.Sleep(timeout * 5 / 4)
			close(resume)
		}
	}
	wantError(t, err, os.ErrDeadlineExceeded, "no answer in 1s")
	if count != 3 {
		t.Errorf("the loop ran %d times, want two entries and the error", count)
	}
}
