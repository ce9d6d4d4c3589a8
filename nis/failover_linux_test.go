package nis_test

import (
	"context"
	"errors"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nis"
	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/rpc"
)

const (
	first, second = host + ":401", host + ":411"
	late          = host + ":421"
)

// freeze makes a daemon silent while its ports stay open.
func freeze(t *testing.T, d *testnet.Daemon) {
	testnet.Check(t, d.Process().Signal(unix.SIGSTOP))
	var info unix.Siginfo
	testnet.Check(t, unix.Waitid(unix.P_PID, d.Process().Pid, &info, unix.WSTOPPED|unix.WNOWAIT, nil))
}

func wantServer(t *testing.T, c *nis.Client, want string) {
	t.Helper()
	if got := c.Server(); got != want {
		t.Errorf("bound to %s, want %s", got, want)
	}
}

func TestFailoverWhenServersDie(t *testing.T) {
	isolated(t, func(*testnet.Daemon) {
		a := ypserv(t, 401)
		clients := []*nis.Client{dial(t, nis.Dialer{}, late, first, second), dial(t, nis.Dialer{UDP: true}, late, first, second)}
		reader := dial(t, nis.Dialer{}, first, second)
		b := ypserv(t, 411)

		var callers sync.WaitGroup
		for i := range 8 {
			callers.Go(func() {
				for c := clients[i%2]; c.Server() != second && !t.Failed(); {
					wantMatch(t, c, "passwd", "alice", alice)
				}
			})
		}
		time.Sleep(20 * time.Millisecond)
		a.Kill()
		callers.Wait()
		if entries, err := readAll(t, reader, "passwd"); len(entries) != 2 || err != nil {
			t.Errorf("All = %v, %v", entries, err)
		}
		wantServer(t, reader, second)

		b.Kill()
		c := clients[0]
		_, err := c.Match(t.Context(), "passwd", "alice")
		wantError(t, err, unix.ECONNREFUSED, first, second, late)
		ypserv(t, 421)
		wantMatch(t, c, "passwd", "alice", alice)
		wantServer(t, c, late)

		c.Close()
		_, err = c.Match(t.Context(), "passwd", "alice")
		wantError(t, err, rpc.ErrClosed)
	})
}

func TestFailoverWhenServersHang(t *testing.T) {
	isolated(t, func(*testnet.Daemon) {
		a := ypserv(t, 401)
		byTimeout := dial(t, nis.Dialer{Timeout: time.Second}, first, second)
		reader := dial(t, nis.Dialer{Timeout: time.Second}, first, second)
		byDeadline := dial(t, nis.Dialer{Timeout: time.Hour}, first, second)
		alone := dial(t, nis.Dialer{Timeout: time.Second}, first)
		patient := dial(t, nis.Dialer{Timeout: time.Hour}, first)
		ypserv(t, 411)
		freeze(t, a)

		var calls sync.WaitGroup
		calls.Go(func() { wantMatch(t, byTimeout, "passwd", "bob", bob) })
		calls.Go(func() {
			if entries, err := readAll(t, reader, "passwd"); len(entries) != 2 || err != nil {
				t.Errorf("All = %v, %v", entries, err)
			}
		})
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), 4*time.Second)
			defer cancel()
			if _, err := byDeadline.Match(ctx, "passwd", "bob"); err != nil {
				t.Errorf("a deadline shorter than the timeout prevents failover: %v", err)
			}
		})
		wantServer(t, dial(t, nis.Dialer{Timeout: time.Hour}, first, second), second)
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, lookupErr := patient.Match(ctx, "passwd", "bob")
		_, dialErr := nis.Dial(ctx, domain, first)
		_, aloneErr := alone.Match(t.Context(), "passwd", "bob")
		calls.Wait()
		wantError(t, lookupErr, context.DeadlineExceeded)
		wantError(t, dialErr, context.DeadlineExceeded)
		wantError(t, aloneErr, os.ErrDeadlineExceeded, first, "no answer in 1s")
	})
}

func TestFailoverFromDamagedDatabase(t *testing.T) {
	isolated(t, func(*testnet.Daemon) {
		s, damaged := fake(t)
		yp.YpversMatch.Handle(s, always[yp.KeyRequest](&yp.ValueReply{Stat: yp.YP_BADDB}))
		c := dial(t, nis.Dialer{}, damaged, first)
		_, err := c.Match(t.Context(), "passwd", "bob")
		wantError(t, err, nis.Status(yp.YP_BADDB))
		ypserv(t, 401)
		wantMatch(t, c, "passwd", "bob", bob)
	})
}

func TestServerComesBackOnAnotherPort(t *testing.T) {
	isolated(t, func(*testnet.Daemon) {
		a := ypserv(t, 401)
		tcp, udp := dial(t, nis.Dialer{}, host), dial(t, nis.Dialer{UDP: true}, host)
		a.Kill()
		ypserv(t, 411)
		wantMatch(t, tcp, "passwd", "bob", bob)
		wantMatch(t, udp, "passwd", "bob", bob)
	})
}

// Debian's ypserv.conf hides shadow.byname from ordinary ports.
func TestReservedPort(t *testing.T) {
	isolated(t, func(*testnet.Daemon) {
		addMap(t, "shadow.byname", "alice alice:*:19000::::::\n")
		ypserv(t, 401)
		for _, udp := range []bool{false, true} {
			wantMatch(t, dial(t, nis.Dialer{UDP: udp}, host), "shadow.byname", "alice", "alice:*:19000::::::")
		}
		if entries, err := readAll(t, dial(t, nis.Dialer{}, host), "shadow.byname"); len(entries) != 1 || err != nil {
			t.Errorf("All = %v, %v", entries, err)
		}

		c := dial(t, nis.Dialer{}, first)
		unprivileged := make(chan error)
		go func() {
			runtime.LockOSThread() // for good: the thread loses its capabilities
			err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &new([2]unix.CapUserData)[0])
			if err == nil {
				_, err = c.Match(t.Context(), "shadow.byname", "alice")
			}
			unprivileged <- err
		}()
		wantError(t, <-unprivileged, nis.ErrNoMap, "reserved port")
	})
}

func TestOutsideSecurenets(t *testing.T) {
	isolated(t, func(*testnet.Daemon) {
		testnet.Check(t, os.WriteFile("/var/yp/securenets", []byte("255.255.255.255 "+host+"\n"), 0o644)) // on the test's own tmpfs
		ypserv(t, 0)
		_, err := nis.Dial(t.Context(), domain, "::1")
		wantError(t, err, nis.ErrNoDomain, "refuses this machine")
		wantServer(t, dial(t, nis.Dialer{}, "::1", host), host)
	})
}

func TestCallersShareAFailedSearch(t *testing.T) {
	s, address := fake(t)
	c := dial(t, nis.Dialer{Timeout: time.Second, Nicknames: map[string]string{}}, address)
	var searches atomic.Int32
	yp.YpversDomain.Handle(s, func(context.Context, *yp.DomainName) (*bool, error) {
		searches.Add(1)
		return nil, rpc.ErrNoReply
	})
	const callers = 20
	var calls sync.WaitGroup
	for range callers {
		calls.Go(func() {
			if _, err := c.Match(t.Context(), "passwd", "bob"); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("got error %v, want a timeout", err)
			}
		})
	}
	calls.Wait()
	if n := searches.Load(); n > callers/2 {
		t.Errorf("%d callers made %d searches, one after the other", callers, n)
	}
	yp.YpversDomain.Handle(s, always[yp.DomainName](new(true)))
	yp.YpversMatch.Handle(s, always[yp.KeyRequest](&yp.ValueReply{Stat: yp.YP_TRUE, Value: []byte(bob)}))
	wantMatch(t, c, "passwd", "bob", bob)
}
