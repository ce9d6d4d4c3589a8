package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/oncrpc/oncrpc/internal/packets"
	"github.com/oncrpc/oncrpc/internal/testnet"
)

// A sniffer is dumpcap, with which tshark captures.
type sniffer struct {
	testnet.Daemon
	file string
}

func sniff(t *testing.T, name string, args ...string) *sniffer {
	s := &sniffer{file: testnet.Dir + "/" + name}
	s.Program, s.Package, s.Args = "dumpcap", "tshark", append(args, "-q", "-B", "16", "-w", s.file)
	s.Ready = func() error { return s.sees("the start") }
	testnet.Check(t, s.Start())
	return s
}

// sees sends a marker, and fails unless one has reached the file.
func (s *sniffer) sees(marker string) error {
	c, err := net.Dial("udp", "127.0.0.1:9")
	if err != nil {
		return err
	}
	defer c.Close()
	fmt.Fprint(c, marker)
	if data, _ := os.ReadFile(s.file); !bytes.Contains(data, []byte(marker)) {
		return errors.New("nothing is captured")
	}
	return nil
}

func (s *sniffer) stop(t *testing.T) {
	eventually(t, func() bool { return s.sees("the very end") == nil })
	testnet.Check(t, s.Process().Signal(os.Interrupt))
	eventually(t, func() bool { return strings.Contains(s.Log(), "dropped on interface") })
}

func eventually(t *testing.T, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("timed out")
		}
	}
}

func tshark(t *testing.T, file string, args ...string) string {
	path, err := testnet.LookPath("tshark", "tshark")
	testnet.Check(t, err)
	out, err := exec.Command(path, append(args, "-n", "-r", file, "-o", "rpc.dissect_unknown_programs:TRUE",
		"-o", "tcp.reassemble_out_of_order:TRUE", // two processors can reorder packets even on loopback
		"-o", "tcp.try_heuristic_first:TRUE", "-o", "udp.try_heuristic_first:TRUE")...).Output()
	testnet.Check(t, err)
	return string(out)
}

// A sighting is what both decoders say of a message.
type sighting struct {
	Kind                             string
	XID, Program, Version, Procedure uint32
	Status                           string
}

func sortSightings(all []sighting) []sighting {
	slices.SortFunc(all, func(a, b sighting) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return all
}

// tsharkSees also fails the test for malformed packets.
func tsharkSees(t *testing.T, file string) (all []sighting) {
	statuses := []string{"SUCCESS", "PROG_UNAVAIL", "PROG_MISMATCH", "PROC_UNAVAIL", "GARBAGE_ARGS", "SYSTEM_ERR"}
	out := tshark(t, file, "-Y", "(rpc.xid || _ws.malformed) && !icmp && udp.port != 9 || tcp && (rpc.xid || _ws.malformed)", "-T", "fields", "-E", "occurrence=f",
		"-e", "rpc.msgtyp", "-e", "rpc.xid", "-e", "rpc.program", "-e", "rpc.programversion", "-e", "rpc.procedure", "-e", "rpc.state_accept", "-e", "_ws.malformed")
	for line := range strings.Lines(out) { // every client waits for its reply, so a packet ends one message at most
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if fields[6] != "" {
			t.Errorf("malformed: %s", line)
		}
		number := func(i int) uint32 {
			n, _ := strconv.ParseUint(fields[i], 0, 32)
			return uint32(n)
		}
		s := sighting{"call", number(1), number(2), number(3), number(4), ""}
		if number(0) == 1 {
			s.Kind, s.Status = "reply", statuses[number(5)]
		}
		all = append(all, s)
	}
	return sortSightings(all)
}

// dumpSees also fails the test for bodies that do not fit their specification.
func dumpSees(t *testing.T, args ...string) (all []sighting) {
	o := oncrpc(t.Context(), append([]string{"dump", "--json"}, args...)...)
	if o.status != 0 {
		t.Fatal(o.stderr)
	}
	for line := range strings.Lines(o.stdout) {
		var m struct {
			sighting
			Error string
		}
		if err := json.Unmarshal([]byte(line), &m); err != nil || m.Error != "" {
			t.Errorf("%.500s: %v %s", line, err, m.Error)
		}
		all = append(all, m.sighting)
	}
	return sortSightings(all)
}

func sameSightings(t *testing.T, name string, got, want []sighting) {
	t.Helper()
	if !slices.Equal(got, want) {
		only := func(a, b []sighting) []sighting {
			return slices.DeleteFunc(slices.Clone(a), func(s sighting) bool { return slices.Contains(b, s) })
		}
		t.Errorf("%s: %d messages, want %d\nextra: %v\nmissing: %v", name, len(got), len(want), only(got, want), only(want, got))
	}
}

func debian(t *testing.T, pkg, program string, args ...string) {
	t.Helper()
	_, err := testnet.Output(pkg, program, args...)
	testnet.Check(t, err)
}

func TestDumpAgreesWithTshark(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	debian(t, "iproute2", "ip", "link", "set", "lo", "mtu", "1500", "gso_max_segs", "1")
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	var entries []byte
	for i := range 3000 { // a reply of several fragments
		entries = fmt.Appendf(entries, "key%d the value of entry %[1]d\n", i)
	}
	testnet.Check(t, testnet.YPMap("large", entries))
	testnet.Check(t, testnet.YPMap("small", entries[:bytes.Index(entries, []byte("key100 "))]))
	_, err = testnet.YPServ(0)
	testnet.Check(t, err)
	export := testnet.Dir + "/export"
	if testnet.RealRoot() {
		_, err = testnet.StartGanesha(testnet.Export{Dir: export})
		testnet.Check(t, err)
	}
	sniffers := []*sniffer{
		sniff(t, "lo.pcapng", "-i", "lo"),
		sniff(t, "sll.pcap", "-P", "-i", "any", "-y", "LINUX_SLL"),
		sniff(t, "sll2.pcapng", "-i", "any", "-y", "LINUX_SLL2"),
	}

	debian(t, "rpcbind", "rpcinfo", "-p", "127.0.0.1")
	debian(t, "rpcbind", "rpcinfo", "-T", "udp6", "::1", "100000")
	debian(t, "rpcbind", "rpcinfo", "-T", "tcp", "127.0.0.1", "100004")
	debian(t, "yp-tools", "ypcat", "-h", "127.0.0.1", "-d", testnet.NISDomain, "large")
	// Our client, with a reply in IP fragments, and our server.
	if got := succeeds(t, "call", "--udp", "--json", "--text", "127.0.0.1", "ypserv.all", `{"domain": "nis.test", "map": "small"}`); strings.Count(got, `{"text":"key`) != 100 {
		t.Errorf("NIS ALL: %.300s", got)
	}
	if got := succeeds(t, "call", "127.0.0.1", "getport", `{"prog": 100000, "vers": 2, "prot": 17, "port": 0}`); got != "111\n" {
		t.Errorf("GETPORT: %s", got)
	}
	spec := scratchFile(t, "calc.x", []byte(strings.Replace(calcSpec, "sum SHORT", "hyper SHORT", 1)))
	tcp, udp := serveCalc(t)
	succeeds(t, "call", "-x", spec, "--auth", "sys", tcp, "add", `{"a": 1, "b": 2}`)
	fails(t, exitFailure, "PROC_UNAVAIL", "call", "-x", spec, "--udp", udp, "missing")
	ours := runPortmap(t, "--listen", "127.0.0.1:11111")
	succeeds(t, "info", ours)
	succeeds(t, "ping", "-c", "1", "--udp", ours, "portmap")
	if testnet.RealRoot() {
		testnet.Check(t, os.WriteFile(export+"/a", entries, 0o644))
		debian(t, "nfs-common", "showmount", "-e", "127.0.0.1")
		debian(t, "libnfs-utils", "nfs-cp", "nfs://127.0.0.1"+export+"/a", "nfs://127.0.0.1"+export+"/b")
		debian(t, "libnfs-utils", "nfs-ls", "nfs://127.0.0.1"+export)
		if got := succeeds(t, "call", "127.0.0.1:111", "mount.mnt", strconv.Quote(export)); !strings.Contains(got, "MNT3_OK") {
			t.Errorf("MNT: %s", got)
		}
	}

	for _, s := range sniffers {
		s.stop(t)
	}
	want := tsharkSees(t, sniffers[0].file)
	if t.Logf("tshark finds %d messages", len(want)); len(want) < 40 {
		t.Fatalf("only %v", want)
	}
	for _, s := range sniffers {
		sameSightings(t, s.file, dumpSees(t, "-x", spec, s.file), want)
	}
	checkRecovery(t, sniffers[1].file, want)
}

// checkRecovery damages a capture of which the messages are known.
func checkRecovery(t *testing.T, file string, want []sighting) {
	data, err := os.ReadFile(file)
	testnet.Check(t, err)
	r, err := pcapgo.NewReader(bytes.NewReader(data))
	testnet.Check(t, err)
	var frames [][]byte
	for frame, _, err := r.ReadPacketData(); err == nil; frame, _, err = r.ReadPacketData() {
		frames = append(frames, frame)
	}
	decode := func(frames [][]byte) []sighting {
		var b bytes.Buffer
		f := packets.NewFile(&b, layers.LinkTypeLinuxSLL)
		for _, frame := range frames {
			f.Add(frame)
		}
		return dumpSees(t, scratchFile(t, "damaged.pcap", b.Bytes()))
	}

	var cut [][]byte
	for _, frame := range frames {
		cut = append(cut, frame[:min(len(frame), 200)])
	}
	sameSightings(t, "cut to 200 bytes", decode(cut), want)

	const protocolOffset, tcp = 16 + 9, 6 // in IPv4 after the link's header
	random := rand.New(rand.NewPCG(1, 2))
	swapped := slices.Clone(frames)
	for i := 1; i < len(frames); i += 1 + random.IntN(3) {
		if frames[i][protocolOffset] == tcp && frames[i-1][protocolOffset] == tcp {
			swapped[i], swapped[i-1] = swapped[i-1], swapped[i]
		}
	}
	sameSightings(t, "reordered", decode(swapped), want)

	// A lost packet costs the message that begins in it, and invents none.
	for range 10 {
		const lost = 5
		fewer := slices.Clone(frames)
		for range lost {
			i := random.IntN(len(fewer))
			fewer = slices.Delete(fewer, i, i+1)
		}
		got := decode(fewer)
		invented := func(s sighting) bool {
			return !slices.ContainsFunc(want, func(w sighting) bool { return w.XID == s.XID && w.Kind == s.Kind && w.Status == s.Status })
		}
		if len(got) < len(want)-lost || len(got) > len(want) || slices.ContainsFunc(got, invented) {
			sameSightings(t, "with losses", got, want)
		}
	}
}
