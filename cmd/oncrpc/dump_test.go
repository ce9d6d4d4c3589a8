package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"

	"github.com/oncrpc/oncrpc/capture"
	"github.com/oncrpc/oncrpc/capture/rpclayer"
	"github.com/oncrpc/oncrpc/internal/catalog"
	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/idl"
	"github.com/oncrpc/oncrpc/internal/packets"
	"github.com/oncrpc/oncrpc/internal/xdrjson"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/xdr"
)

// smallCapture has one message of each kind that dump prints differently.
func smallCapture() []byte {
	client, server := netip.MustParseAddrPort("192.0.2.2:900"), netip.MustParseAddrPort("192.0.2.1:2049")
	const zero = "\x00\x00\x00\x00"
	sys := header.Auth{Flavor: 1, Body: []byte(zero + zero + "\x00\x00\x00\x05\x00\x00\x00\x06" + zero)}
	lookup := packets.UDP(client, server, packets.Call(1, 100003, 3, 3, sys, []byte(zero+"\x00\x00\x00\x04a\x1b\nb")))
	var b bytes.Buffer
	f := packets.NewFile(&b, layers.LinkTypeRaw)
	f.Add(lookup)
	f.Add(lookup[:len(lookup)-3])
	f.Add(packets.UDP(server, client, packets.Reply(1, []byte("\x00\x00\x00\x02"+zero+"more"))))
	f.Add(packets.UDP(server, client, packets.Reply(2, []byte(zero))))
	f.Add(packets.UDP(client, server, packets.Call(3, 0x20000099, 1, 1, header.Auth{}, []byte(zero+zero))))
	f.Add(packets.UDP(server, client, (&header.Reply{XID: 3, Stat: header.ProgMismatch, Low: 2, High: 4}).Append(nil)))
	return b.Bytes()
}

func TestDump(t *testing.T) {
	const there, back = "udp 192.0.2.2:900 > 192.0.2.1:2049 call", "udp 192.0.2.1:2049 > 192.0.2.2:900 reply"
	want := `2026-01-02T03:04:05.000000Z ` + there + ` 0x00000001 nfs.3.LOOKUP auth=sys uid=5 gid=6 size=72 {"what":{"dir":{"data":""},"name":"a\u001b\nb"}}
2026-01-02T03:04:05.000050Z ` + there + ` 0x00000001 nfs.3.LOOKUP auth=sys uid=5 gid=6 size=72 repeated truncated {"what":{"dir":{"data":""},"name":{"text":"a","length":4}}}
2026-01-02T03:04:05.000100Z ` + back + ` 0x00000001 nfs.3.LOOKUP status=SUCCESS failure=NFS3ERR_NOENT latency=0.100ms size=36 {"status":"NFS3ERR_NOENT","resfail":{"dir_attributes":{"attributes_follow":false}}} trailing="6d6f7265"
2026-01-02T03:04:05.000150Z ` + back + ` 0x00000002 nfs.3.? status=SUCCESS unpaired size=28 raw="00000000"
2026-01-02T03:04:05.000200Z ` + there + ` 0x00000003 CALC.1.ADD auth=none size=48 {"a":0} error="xdr: ADD_ARGS.b at offset 8: unexpected EOF: need 8 bytes, have 0"
2026-01-02T03:04:05.000250Z ` + back + ` 0x00000003 CALC.1.ADD status=PROG_MISMATCH low=2 high=4 latency=0.050ms size=32
`
	spec, file := scratchFile(t, "calc.x", []byte(calcSpec)), smallCapture()
	if got := succeeds(t, "dump", "-x", spec, scratchFile(t, "c.pcap", file)); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	const unpaired = `{"time":"2026-01-02T03:04:05.000150000Z","network":"udp","src":"192.0.2.1:2049","dst":"192.0.2.2:900","kind":"reply","xid":2,` +
		`"program":100003,"version":3,"service":"nfs","status":"SUCCESS","unpaired":true,"size":28,"raw":"00000000"}`
	o := piped(t, string(file[:len(file)-1]), "dump", "--json", "-")
	if lines := strings.Split(o.stdout, "\n"); len(lines) != 6 || lines[3] != unpaired || o.status != exitFailure || !strings.Contains(o.stderr, "ends within packet 6") {
		t.Errorf("a file that is cut short: %+v", o)
	}
	fails(t, exitFailure, "calc.x: not a pcap or pcapng file", "dump", "--stats", spec)
}

func TestDumpStats(t *testing.T) {
	want := `6 messages, 1 truncated, 1 replies without their call

calls  resent  replies  errors  total ms  p50 ms  p90 ms  p99 ms  max ms  procedure
1      1       1        1       0.100     0.100   0.100   0.100   0.100   nfs.3.LOOKUP
1      0       1        1       0.050     0.050   0.050   0.050   0.050   536871065.1.1

nfs.3.LOOKUP
  NFS3ERR_NOENT                   1
     0.066 to    0.131 ms         1 ########################################
`
	if o := piped(t, string(smallCapture()), "dump", "--stats", "-"); !strings.HasPrefix(o.stdout, want) {
		t.Errorf("got\n%swant\n%s", o.stdout, want)
	}
	o := piped(t, string(smallCapture()), "dump", "--stats", "--json", "-")
	if !strings.Contains(o.stdout, `"errors_by_status":{"PROG_MISMATCH":1},"latency_ms":{"min":0.05,"p50":0.05,`) ||
		o.stderr != "oncrpc: no specification for program 536871065 version 1: name its .x file with -x\n" {
		t.Errorf("%+v", o)
	}
}

// compoundCapture has a COMPOUND of n GETFHs and a READLINK, which fails at once.
func compoundCapture(n int) []byte {
	client, server := netip.MustParseAddrPort("192.0.2.2:900"), netip.MustParseAddrPort("192.0.2.1:2049")
	words := func(w ...int32) (b []byte) {
		for _, w := range w {
			b = xdr.AppendInt32(b, w)
		}
		return b
	}
	const getfh, readlink, noHandle = 10, 27, 10020
	args := slices.Concat(words(0, 1, int32(n+1)), bytes.Repeat(words(getfh), n), words(readlink))
	var b bytes.Buffer
	f := packets.NewFile(&b, layers.LinkTypeRaw)
	f.Add(packets.UDP(client, server, packets.Call(1, 100003, 4, 1, header.Auth{}, args)))
	f.Add(packets.UDP(server, client, packets.Reply(1, words(noHandle, 0, 1, getfh, noHandle))))
	return b.Bytes()
}

func TestDumpOfCompounds(t *testing.T) {
	for _, c := range []struct {
		n          int
		flag, want string
	}{
		{2, "--json=false", "nfs.4.COMPOUND ops=GETFH,GETFH,READLINK auth=none"},
		{2, "--json=false", "nfs.4.COMPOUND ops=GETFH status=SUCCESS failure=NFS4ERR_NOFILEHANDLE latency"},
		{2, "--stats", "0.050   nfs.4.COMPOUND GETFH,READLINK\n"},
		{100, "--json", `"ops":[` + strings.Repeat(`"GETFH",`, maxOps) + `"..."],`},
	} {
		if o := piped(t, string(compoundCapture(c.n)), "dump", c.flag, "-"); !strings.Contains(o.stdout, c.want) {
			t.Errorf("%+v lacks %s", o, c.want)
		}
	}
}

func TestLatencies(t *testing.T) {
	var l latencies
	for i := range time.Duration(1000) {
		l.add((i + 1) * time.Microsecond)
	}
	for p, want := range map[float64]time.Duration{0: 1e3, 50: 500e3, 99: 990e3, 100: 1e6} {
		if got := l.percentile(p); got > want || got < want-want/100 {
			t.Errorf("percentile %v is %v, want %v", p, got, want)
		}
	}
	l = latencies{}
	for _, d := range []time.Duration{-5, 3, 3, 1 << 20} {
		l.add(d)
	}
	want := []histogramRow{{0, 1e-6, 1}, {1e-6, 2e-6, 0}, {2e-6, 4e-6, 2}, {4e-6, 1.048576, 0}, {1.048576, 2.097152, 1}}
	if got := l.rows(); !slices.Equal(got, want) || l.percentile(50) != 3 {
		t.Errorf("median %v, rows %v", l.percentile(50), got)
	}
}

// A large message is written in pieces, between its neighbors.
func TestDumpOfLargeMessages(t *testing.T) {
	const entries, dataSize = 20_000, 1 << 20
	list := nfs3.READDIR3res{Resok: nfs3.READDIR3resok{Reply: nfs3.Dirlist3{Entries: make([]nfs3.Entry3, entries)}}}
	data := nfs3.READ3res{Resok: nfs3.READ3resok{Data: bytes.Repeat([]byte{0xab}, dataSize)}}
	var b bytes.Buffer
	f := packets.NewFile(&b, layers.LinkTypeRaw)
	c := packets.Conn{Addr: [2]netip.AddrPort{netip.MustParseAddrPort("192.0.2.2:900"), netip.MustParseAddrPort("192.0.2.1:2049")}}
	for i, result := range []any{&list, &data} {
		body, err := xdr.Marshal(result)
		if err != nil {
			t.Fatal(err)
		}
		proc := []uint32{nfs3.NFSPROC3_READDIR, nfs3.NFSPROC3_READ}[i]
		f.Add(c.Send(packets.Client, packets.Record(packets.Call(proc, nfs3.NFS_PROGRAM, 3, proc, header.Auth{}, nil))))
		for _, ip := range c.Split(packets.Server, 60_000, packets.Record(packets.Reply(proc, body))) {
			f.Add(ip)
		}
	}
	lines := slices.Collect(strings.Lines(piped(t, b.String(), "dump", "--json", "-").stdout))
	if len(lines) != 4 || slices.ContainsFunc(lines, func(line string) bool { return !json.Valid([]byte(line)) }) ||
		strings.Count(lines[1], `"fileid"`) != entries || !strings.Contains(lines[3], `"`+strings.Repeat("ab", dataSize)+`"`) {
		t.Errorf("%.300q", lines)
	}
}

// FuzzDump leaves out the command's start and its goroutines. They would take most
// of the time, and make coverage differ between runs of one input.
func FuzzDump(f *testing.F) {
	specs, err := catalog.Load(idl.Config{})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(smallCapture())
	f.Add(compoundCapture(2))
	f.Fuzz(func(t *testing.T, file []byte) {
		plain := linePrinter{specs: specs, bodies: xdrjson.Decoder{Text: true, MaxOpaque: 64}}
		objects := linePrinter{specs: specs, bodies: xdrjson.Decoder{Text: true}, json: true}
		stats := newDumpStats(specs)
		_ = rpclayer.ReadFile(capture.NewDecoder(func(m *capture.Message) { // most inputs are damaged
			plain.print(m)
			objects.print(m)
			stats.add(m)
		}), bytes.NewReader(file))
		if err := stats.print(&app{stdout: io.Discard}); err != nil {
			t.Error(err)
		}
		for _, p := range []*linePrinter{&plain, &objects} {
			for line := range strings.Lines(string(p.line)) {
				if line = strings.TrimSuffix(line, "\n"); p.json && !json.Valid([]byte(line)) || printable(line) != line {
					t.Errorf("printed %q", line)
				}
			}
		}
	})
}
