package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/netip"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/layers"

	"github.com/oncrpc/oncrpc/capture"
	"github.com/oncrpc/oncrpc/capture/rpclayer"
	"github.com/oncrpc/oncrpc/internal/catalog"
	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/idl"
	"github.com/oncrpc/oncrpc/internal/packets"
	"github.com/oncrpc/oncrpc/internal/xdrjson"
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
2026-01-02T03:04:05.000100Z ` + back + ` 0x00000001 nfs.3.LOOKUP status=SUCCESS latency=0.100ms size=36 {"status":"NFS3ERR_NOENT","resfail":{"dir_attributes":{"attributes_follow":false}}} trailing="6d6f7265"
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

procedure      calls  resent  replies  errors  p50 ms  p90 ms  p99 ms  max ms
nfs.3.LOOKUP   1      1       1        1       0.100   0.100   0.100   0.100
536871065.1.1  1      0       1        1       0.050   0.050   0.050   0.050

nfs.3.LOOKUP
  NFS3ERR_NOENT                   1
     0.066 to    0.131 ms         1 ########################################
`
	if o := piped(t, string(smallCapture()), "dump", "--stats", "-"); !strings.HasPrefix(o.stdout, want) {
		t.Errorf("got\n%swant\n%s", o.stdout, want)
	}
	o := piped(t, string(smallCapture()), "dump", "--stats", "--json", "-")
	if !strings.Contains(o.stdout, `"errors_by_status":{"PROG_MISMATCH":1},"latency_ms":{"min":0.05,"p50":0.05,`) {
		t.Errorf("%+v", o)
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
	f.Fuzz(func(t *testing.T, file []byte) {
		plain := linePrinter{specs: specs, bodies: xdrjson.Decoder{Text: true, MaxOpaque: 64}}
		objects := linePrinter{specs: specs, bodies: xdrjson.Decoder{Text: true}, json: true}
		stats := dumpStats{specs: specs}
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
