package nis_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nis"
	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

func TestLookups(t *testing.T) {
	served(t, func() {
		addMap(t, "empty", "")
		ctx := t.Context()
		for _, udp := range []bool{false, true} {
			for _, server := range []string{host, "localhost", "::1", "[::1]"} {
				wantMatch(t, dial(t, nis.Dialer{UDP: udp}, server), "passwd.byname", "alice", alice)
			}
			c := dial(t, nis.Dialer{UDP: udp}, host)
			_, err := c.Match(ctx, "passwd.byname", "carol")
			wantError(t, err, nis.ErrNoKey, `"carol"`, "passwd.byname")
			_, err = c.Match(ctx, "missing", "alice")
			wantError(t, err, nis.ErrNoMap, "missing")
			_, err = c.Match(ctx, "passwd.byname", "")
			wantError(t, err, nis.Status(yp.YP_BADARGS))
			_, err = c.Match(ctx, strings.Repeat("m", 2000), "alice")
			wantError(t, err, xdr.ErrBound)

			// Key and value have the same type, so swapping them would go unnoticed.
			got := walk(t, c, "passwd.byname")
			slices.SortFunc(got, func(a, b nis.Entry) int { return strings.Compare(a.Key, b.Key) })
			if want := []nis.Entry{{Key: "alice", Value: alice}, {Key: "bob", Value: bob}}; !slices.Equal(got, want) {
				t.Errorf("First and Next gave %v, want %v", got, want)
			}
			if got := walk(t, c, "empty"); got != nil {
				t.Errorf("an empty map gave %v", got)
			}
			_, err = c.First(ctx, "missing")
			wantError(t, err, nis.ErrNoMap)

			if names, err := c.Maps(ctx); !slices.Equal(names, []string{"empty", "passwd.byname"}) {
				t.Errorf("Maps = %q, %v", names, err)
			}
			if master, err := c.Master(ctx, "passwd"); master != "localhost" {
				t.Errorf("Master = %q, %v", master, err)
			}
			order, err := c.Order(ctx, "passwd")
			if age := time.Since(time.Unix(int64(order), 0)); err != nil || age.Abs() > time.Hour {
				t.Errorf("Order = %d, %v", order, err)
			}
			// Metadata can be matched, though the walk above did not list it.
			wantMatch(t, c, "passwd", "YP_LAST_MODIFIED", strconv.Itoa(int(order)))
			_, err = c.Order(ctx, "missing")
			wantError(t, err, nis.ErrNoMap)
			_, err = c.Master(ctx, "missing")
			wantError(t, err, nis.ErrNoMap)
		}
	})
}

func TestValuesPastTheTraditionalLimit(t *testing.T) {
	served(t, func() {
		sizes := []int{1025, 8000, 9000, 100_000, 1 << 20}
		var lines string
		for _, size := range sizes {
			lines += fmt.Sprintf("%d %s\n", size, strings.Repeat("v", size))
		}
		addMap(t, "long", lines)
		for _, udp := range []bool{false, true} {
			c := dial(t, nis.Dialer{UDP: udp}, host)
			for _, size := range sizes {
				wantMatch(t, c, "long", strconv.Itoa(size), strings.Repeat("v", size))
			}
			all, err := readAll(t, c, "long")
			if err != nil || len(all) != len(sizes) || !slices.Equal(all, walk(t, c, "long")) {
				t.Errorf("All gave %d entries and %v, or not those of First and Next", len(all), err)
			}
		}
	})
}

func TestEntriesAreBytes(t *testing.T) {
	served(t, func() {
		addMap(t, "latin1", "caf\xe9 \xff\xfe\n")
		wantMatch(t, dial(t, nis.Dialer{}, host), "latin1", "caf\xe9", "\xff\xfe")
	})
}

// makedbm cannot store a NUL, as sendmail's tools do.
func TestTerminatedEntries(t *testing.T) {
	stored := []yp.EntryList{
		{Entry: yp.EntryReply{Stat: yp.YP_TRUE, Key: []byte("root\x00"), Value: []byte("alice\x00")}},
		{Entry: yp.EntryReply{Stat: yp.YP_TRUE, Key: []byte("root"), Value: []byte("bob\x00\x00")}},
		{Entry: yp.EntryReply{Stat: yp.YP_TRUE, Key: []byte("abuse\x00"), Value: []byte("carol\x00")}},
		{Entry: yp.EntryReply{Stat: yp.YP_NOMORE}},
	}
	find := func(key []byte) int {
		return slices.IndexFunc(stored, func(e yp.EntryList) bool { return string(e.Entry.Key) == string(key) })
	}
	s, address := fake(t)
	yp.YpversAll.Handle(s, always[yp.MapRequest](&yp.AllReply{Entries: stored}))
	yp.YpversFirst.Handle(s, always[yp.MapRequest](&stored[0].Entry))
	yp.YpversNext.Handle(s, func(_ context.Context, r *yp.KeyRequest) (*yp.EntryReply, error) {
		return &stored[find(r.Key)+1].Entry, nil
	})
	yp.YpversMatch.Handle(s, func(_ context.Context, r *yp.KeyRequest) (*yp.ValueReply, error) {
		if i := find(r.Key); i >= 0 {
			return &yp.ValueReply{Stat: yp.YP_TRUE, Value: stored[i].Entry.Value}, nil
		}
		return &yp.ValueReply{Stat: yp.YP_NOKEY}, nil
	})

	c := dial(t, nis.Dialer{}, address)
	wantMatch(t, c, "aliases", "abuse", "carol")
	wantMatch(t, c, "aliases", "root", "bob\x00")
	want := []nis.Entry{{Key: "root", Value: "alice", Terminated: true}, {Key: "root", Value: "bob\x00", Terminated: false}, {Key: "abuse", Value: "carol", Terminated: true}}
	if all, err := readAll(t, c, "aliases"); err != nil || !slices.Equal(all, want) || !slices.Equal(walk(t, c, "aliases"), want) {
		t.Errorf("All = %#v, %v; it and the walk should give %#v", all, err, want)
	}

	c = dial(t, nis.Dialer{KeepNUL: true}, address)
	wantMatch(t, c, "aliases", "abuse\x00", "carol\x00")
	_, err := c.Match(t.Context(), "aliases", "abuse")
	wantError(t, err, nis.ErrNoKey)
	if got := walk(t, c, "aliases"); len(got) != 3 || got[0] != (nis.Entry{Key: "root\x00", Value: "alice\x00"}) {
		t.Errorf("with KeepNUL the walk gave %#v", got)
	}
}

// ypserv ignores a key after FIRST's arguments, but other servers need not.
func TestFirstSendsNoKey(t *testing.T) {
	s, address := fake(t)
	first := rpc.Proc[rpc.Raw, yp.EntryReply]{Prog: yp.YPPROG, Vers: yp.YPVERS, Num: yp.YPPROC_FIRST}
	first.Handle(s, func(_ context.Context, args *rpc.Raw) (*yp.EntryReply, error) {
		return &yp.EntryReply{Stat: yp.YP_TRUE, Value: append(*args, '.')}, nil
	})
	entry, err := dial(t, nis.Dialer{}, address).First(t.Context(), "m")
	if want := "\x00\x00\x00\x08nis.test\x00\x00\x00\x01m\x00\x00\x00."; entry.Value != want {
		t.Errorf("FIRST sent %q, %v; want %q", entry.Value, err, want)
	}
}

func TestUnknownStatus(t *testing.T) {
	s, address := fake(t)
	yp.YpversMatch.Handle(s, always[yp.KeyRequest](&yp.ValueReply{Stat: -77}))
	_, err := dial(t, nis.Dialer{}, address).Match(t.Context(), "m", "k")
	wantError(t, err, nis.Status(-77), "status -77")
}

func TestNicknames(t *testing.T) {
	served(t, func() {
		wantMatch(t, dial(t, nis.Dialer{}, host), "passwd", "bob", bob)
		wantMatch(t, dial(t, nis.Dialer{Nicknames: map[string]string{"p": "passwd.byname"}}, host), "p", "bob", bob)
		_, err := dial(t, nis.Dialer{Nicknames: map[string]string{}}, host).Match(t.Context(), "passwd", "bob")
		wantError(t, err, nis.ErrNoMap)

		const file = "/var/yp/nicknames"
		testnet.Check(t, os.Remove(file))
		wantMatch(t, dial(t, nis.Dialer{}, host), "passwd", "bob", bob)
		testnet.Check(t, os.WriteFile(file, []byte("\ufeffusers\t passwd.byname # all of them\r\n\r\n# none\r\nusers other"), 0o644))
		wantMatch(t, dial(t, nis.Dialer{}, host), "users", "bob", bob)
		testnet.Check(t, os.WriteFile(file, []byte("\nusers\n"), 0o644))
		_, err = nis.Dial(t.Context(), domain, host)
		wantError(t, err, nil, file+":2", "users")
	})
}

func TestDomainNotServed(t *testing.T) {
	served(t, func() {
		// DOMAIN_NONACK would leave the client waiting.
		_, err := (&nis.Dialer{Timeout: time.Hour}).Dial(t.Context(), "other.test", host)
		wantError(t, err, nis.ErrNoDomain, "other.test", host)
	})
}

func TestWalkDoesNotCrossServers(t *testing.T) {
	reply := &yp.EntryReply{Stat: yp.YP_TRUE, Key: []byte("key")}
	first, a := fake(t)
	second, b := fake(t)
	for _, s := range []*rpc.Server{first, second} {
		yp.YpversFirst.Handle(s, always[yp.MapRequest](reply))
		yp.YpversNext.Handle(s, always[yp.KeyRequest](reply))
	}
	c := dial(t, nis.Dialer{}, a, b)
	entry, err := c.First(t.Context(), "map")
	testnet.Check(t, err)
	map[string]*rpc.Server{a: first, b: second}[entry.Server].Close()
	_, err = c.Next(t.Context(), "map", entry)
	wantError(t, err, nis.ErrServerChanged)
	if entry, err = c.First(t.Context(), "map"); err == nil {
		_, err = c.Next(t.Context(), "map", entry)
	}
	testnet.Check(t, err)
}

func TestProbesSeeTheCalls(t *testing.T) {
	served(t, func() {
		var procs []uint32
		probe := rpc.Probe{End: func(_ context.Context, e *rpc.Event) { procs = append(procs, e.Num) }}
		c := dial(t, nis.Dialer{RPC: rpc.Dialer{Probes: []rpc.Probe{probe}}}, host)
		wantMatch(t, c, "passwd", "alice", alice)
		_, err := readAll(t, c, "passwd")
		if want := []uint32{yp.YPPROC_DOMAIN, yp.YPPROC_MATCH, yp.YPPROC_ALL}; err != nil || !slices.Equal(procs, want) {
			t.Errorf("procedures %v, want %v: %v", procs, want, err)
		}
	})
}
