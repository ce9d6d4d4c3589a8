package capture

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/packets"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

const (
	client, server = packets.Client, packets.Server
	testProg       = 0x20000001
)

var (
	clientAddr = netip.MustParseAddrPort("192.0.2.2:900")
	serverAddr = netip.MustParseAddrPort("192.0.2.1:7000")
)

// newConn returns a connection whose sequence numbers soon wrap around.
func newConn() *packets.Conn {
	return &packets.Conn{Addr: [2]netip.AddrPort{clientAddr, serverAddr}, Seq: [2]uint32{1<<32 - 50, 1<<31 - 50}}
}

func callMsg(xid uint32, body []byte) []byte {
	return packets.Call(xid, testProg, 1, 2, header.Auth{}, body)
}
func callRec(xid uint32, body []byte) []byte  { return packets.Record(callMsg(xid, body)) }
func replyRec(xid uint32, body []byte) []byte { return packets.Record(packets.Reply(xid, body)) }
func filler(n int) []byte                     { return bytes.Repeat([]byte("data"), n/4) }

func words(w ...uint32) (b []byte) {
	for _, w := range w {
		b = xdr.AppendUint32(b, w)
	}
	return b
}

// A run is a Decoder that keeps its messages, and gets a packet each millisecond.
type run struct {
	*Decoder
	clock time.Time
	got   []Message
}

func newRun() *run {
	r := &run{clock: packets.Epoch}
	r.Decoder = NewDecoder(func(m *Message) {
		r.got = append(r.got, *m)
		r.got[len(r.got)-1].Body = slices.Clone(m.Body)
	})
	return r
}

func (r *run) feed(ips ...[]byte) *run {
	for _, ip := range ips {
		r.clock = r.clock.Add(time.Millisecond)
		scratch := slices.Clone(ip)
		r.IP(r.clock, scratch)
		clear(scratch)
	}
	return r
}

func (r *run) udp(from, to netip.AddrPort, msg []byte) *run {
	return r.feed(packets.UDP(from, to, msg))
}

func (r *run) flush() *run {
	r.Flush()
	return r
}

// want checks the messages so far, each as its kind, XID, body size and marks.
func (r *run) want(t *testing.T, want string) {
	t.Helper()
	var got []string
	for _, m := range r.got {
		s := fmt.Sprintf("%v %d +%d", m.Kind, m.XID, len(m.Body))
		if m.Truncated {
			s += fmt.Sprint(" of ", m.Size)
		}
		if m.Repeated {
			s += " again"
		}
		if m.Kind == Reply && !m.Paired {
			s += " alone"
		}
		if m.Protection != Plain {
			s += " " + m.Protection.String()
		}
		got = append(got, s)
	}
	if got := strings.Join(got, ", "); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestRecordsAndSegmentsAreIndependent(t *testing.T) {
	long := callMsg(2, filler(100))
	fragmented := slices.Concat(words(6), long[:6], words(0), packets.Record(long[6:]))
	for size := 1; size < 300; size++ {
		c := newConn()
		r := newRun().feed(c.Open()...).feed(c.Split(client, size, slices.Concat(callRec(1, nil), fragmented, callRec(3, filler(8))))...)
		r.feed(c.Split(server, size, slices.Concat(replyRec(3, nil), replyRec(1, filler(40))))...)
		r.want(t, "call 1 +0, call 2 +100, call 3 +8, reply 3 +0, reply 1 +40")
		if !bytes.Equal(r.got[1].Body, filler(100)) || r.buffered != 0 {
			t.Fatalf("segments of %d: body %q, %d bytes held", size, r.got[1].Body, r.buffered)
		}
	}
}

func TestPairing(t *testing.T) {
	other := netip.MustParseAddrPort("192.0.2.3:900")
	r := newRun().udp(clientAddr, serverAddr, callMsg(1, nil)).udp(other, serverAddr, packets.Call(1, testProg, 1, 9, header.Auth{}, nil))
	r.udp(clientAddr, serverAddr, callMsg(1, nil))
	r.udp(serverAddr, clientAddr, packets.Reply(1, nil)).udp(serverAddr, other, packets.Reply(1, nil))
	r.udp(serverAddr, clientAddr, packets.Reply(1, nil)).udp(serverAddr, clientAddr, packets.Reply(2, nil))
	r.udp(clientAddr, serverAddr, packets.Call(1, testProg, 1, 5, header.Auth{}, nil))
	r.want(t, "call 1 +0, call 1 +0, call 1 +0 again, reply 1 +0, reply 1 +0, reply 1 +0 again, reply 2 +0 alone, call 1 +0")
	if a, b := r.got[3], r.got[4]; a.Num != 2 || a.Latency != 3*time.Millisecond || b.Num != 9 || a.Src != serverAddr || a.Status() != "SUCCESS" {
		t.Errorf("replies: %+v and %+v", a, b)
	}
}

func TestReusedXIDIsANewCall(t *testing.T) {
	r := newRun()
	for _, arg := range []uint32{10, 20} {
		r.udp(clientAddr, serverAddr, callMsg(1, words(arg))).udp(serverAddr, clientAddr, packets.Reply(1, nil))
	}
	r.want(t, "call 1 +4, reply 1 +0, call 1 +4, reply 1 +0")
	if got := r.got[3].Latency; got != time.Millisecond {
		t.Errorf("the second call took %v", got)
	}
}

func TestReplyFromAnotherAddress(t *testing.T) {
	everyone := netip.MustParseAddrPort("192.0.2.255:111")
	newRun().udp(clientAddr, everyone, callMsg(1, nil)).udp(serverAddr, clientAddr, packets.Reply(1, nil)).want(t, "call 1 +0, reply 1 +0")
}

func TestCallsAgeByCaptureTime(t *testing.T) {
	r := newRun().udp(clientAddr, serverAddr, callMsg(1, nil))
	r.clock = r.clock.Add(callAge)
	r.udp(serverAddr, clientAddr, packets.Reply(1, nil)).want(t, "call 1 +0, reply 1 +0 alone")
}

func TestCallsInBothDirections(t *testing.T) {
	c := newConn()
	r := newRun().feed(c.Open()...).feed(c.Send(client, callRec(1, nil)), c.Send(server, packets.Record(packets.Call(1, 0x40000000, 1, 7, header.Auth{}, nil))))
	r.feed(c.Send(client, replyRec(1, nil)), c.Send(server, replyRec(1, nil))).want(t, "call 1 +0, call 1 +0, reply 1 +0, reply 1 +0")
	if r.got[2].Num != 7 || r.got[3].Num != 2 {
		t.Errorf("replies are for procedures %d and %d", r.got[2].Num, r.got[3].Num)
	}
}

func TestCallIsRepeatedOnANewConnection(t *testing.T) {
	for _, port := range []uint16{clientAddr.Port(), 901} {
		first, second := newConn(), newConn()
		second.Addr[client], second.Seq = netip.AddrPortFrom(clientAddr.Addr(), port), [2]uint32{5e6, 5e6}
		r := newRun().feed(first.Open()...).feed(first.Send(client, callRec(1, nil)))
		r.feed(second.Open()...).feed(second.Send(client, callRec(1, nil)), second.Send(server, replyRec(1, nil)))
		r.want(t, "call 1 +0, call 1 +0 again, reply 1 +0")
	}
}

// conversation returns n calls and replies, some of which span segments.
func conversation(c *packets.Conn, n int) (ips [][]byte, all string) {
	var names []string
	for xid := range uint32(n) {
		size := int(xid%4) * 120
		ips = append(ips, c.Split(client, 200, callRec(xid, filler(size)))...)
		ips = append(ips, c.Split(server, 200, replyRec(xid, filler(size)))...)
		names = append(names, fmt.Sprintf("call %d +%d, reply %[1]d +%[2]d", xid, size))
	}
	return ips, strings.Join(names, ", ")
}

func TestReorderedAndDuplicatedSegments(t *testing.T) {
	for seed := range uint64(50) {
		c, random := newConn(), rand.New(rand.NewPCG(seed, 0))
		r := newRun().feed(c.Open()...)
		ips, all := conversation(c, 30)
		for window := range slices.Chunk(ips, 12) {
			window = append(slices.Clone(window), window[random.IntN(len(window))])
			random.Shuffle(len(window), func(i, j int) { window[i], window[j] = window[j], window[i] })
			r.feed(window...)
		}
		r.want(t, all)
	}
}

func TestOverlappingRetransmissionFillsALongGap(t *testing.T) {
	c := newConn()
	r := newRun().feed(c.Open()...)
	data, again := slices.Concat(callRec(1, filler(200)), callRec(2, nil)), *c
	ips := c.Split(client, 100, data)
	r.feed(ips[0], ips[2])
	r.clock = r.clock.Add(3 * time.Second)
	r.feed(again.Send(client, data[:250])).want(t, "call 1 +200, call 2 +0")
}

func TestGaps(t *testing.T) {
	for _, c := range []struct {
		drop []int
		want string
	}{
		{[]int{1}, "call 1 +56 of 340, call 2 +300, call 3 +0, reply 1 +0"},
		{[]int{3}, "call 1 +256 of 340, call 3 +0, reply 1 +0"},
		{[]int{0}, "call 2 +300, call 3 +0, reply 1 +0 alone"},
		{[]int{6, 7}, "call 1 +300, call 2 +212 of 340, reply 1 +0"},
	} {
		conn := newConn()
		r := newRun().feed(conn.Open()...)
		r.learn(endpointOf(serverAddr, true), service{})
		for i, ip := range conn.Split(client, 100, slices.Concat(callRec(1, filler(300)), callRec(2, filler(300)), callRec(3, nil))) {
			if !slices.Contains(c.drop, i) {
				r.feed(ip)
			}
		}
		r.feed(conn.Send(server, replyRec(1, nil)))
		r.clock = r.clock.Add(time.Second)
		r.feed(nil).want(t, c.want) // time alone ends the wait
		if r.Losses().Missing < 100 {
			t.Errorf("dropping %v: %+v", c.drop, r.Losses())
		}
	}
}

func TestSegmentThatComesAfterTheReset(t *testing.T) {
	c := newConn()
	r := newRun().feed(c.Open()...)
	call, reply, reset := c.Send(client, callRec(1, nil)), c.Send(server, replyRec(1, nil)), c.Send(client, nil)
	reset[20+13] |= flagRST
	r.feed(reply, reset, call).want(t, "call 1 +0, reply 1 +0")
}

func TestStartInMidStream(t *testing.T) {
	// The data has the looks of replies, as directory listings often do.
	decoy := bytes.Repeat(words(0x80000100, 77, 1, 0, 0, 0, 0), 5)
	data := slices.Concat(replyRec(1, decoy), callRec(2, filler(40)), replyRec(3, nil))
	for skip := 1; skip < len(decoy); skip++ {
		if skip%28 == 0 {
			continue // a segment that starts with a decoy
		}
		for _, size := range []int{7, 50, 1000} {
			c := newConn()
			r := newRun().feed(c.Split(server, size, data[skip:])...).flush()
			r.want(t, "call 2 +40, reply 3 +0 alone")
		}
	}
}

func TestOneDirectionOnly(t *testing.T) {
	c := newConn()
	newRun().feed(c.Send(server, replyRec(1, nil)), c.Send(server, replyRec(2, nil))).want(t, "reply 1 +0 alone, reply 2 +0 alone")
}

func TestSnapLength(t *testing.T) {
	c := newConn()
	ips := slices.Concat(c.Open(), c.Split(client, 500, callRec(1, filler(2000))), c.Split(server, 500, replyRec(1, filler(100))), c.Split(client, 500, callRec(2, nil)))
	ips = append(ips, packets.UDP(clientAddr, serverAddr, callMsg(3, filler(1000))))
	for snap, want := range map[int]string{
		100: "call 1 +16 of 2040, reply 1 +32 of 124, call 2 +0, call 3 +32 of 1040",
		70:  "call 1 +0 of 2040, reply 1 +2 of 124, call 2 +0 of 40, call 3 +2 of 1040",
	} {
		r := newRun()
		for _, ip := range ips {
			r.feed(ip[:min(len(ip), snap)])
		}
		if r.want(t, want); r.got[1].Num != 2 {
			t.Errorf("the reply is %+v", r.got[1])
		}
	}
}

func TestUnfinishedMessageIsKept(t *testing.T) {
	c := newConn()
	r := newRun().feed(c.Open()...).feed(c.Send(client, append(words(1<<32-1), callMsg(1, filler(8))...)))
	if r.buffered > 4096 {
		t.Errorf("%d bytes are held on the word of a mark", r.buffered)
	}
	r.feed(c.Close(client)).want(t, "call 1 +8 of 2147483647")
}

func TestIPFragments(t *testing.T) {
	for _, addrs := range [][2]netip.AddrPort{{clientAddr, serverAddr}, {netip.MustParseAddrPort("[2001:db8::2]:900"), netip.MustParseAddrPort("[2001:db8::1]:7000")}} {
		a := packets.Fragments(addrs[0], addrs[1], 1, 1000, callMsg(1, filler(2500)))
		b := packets.Fragments(addrs[0], addrs[1], 2, 1000, callMsg(2, filler(2500)))
		r := newRun().feed(a[2], b[0], a[0], a[0], b[2], a[1])
		r.want(t, "call 1 +2500")
		r.flush().want(t, "call 1 +2500, call 2 +952 of 2540")
		if m := r.got[0]; !bytes.Equal(m.Body, filler(2500)) || m.Src != addrs[0] {
			t.Errorf("joined as %+v", m)
		}
	}
}

func TestOtherProtocolsAreIgnored(t *testing.T) {
	c := newConn()
	r := newRun().feed(c.Open()...).feed(c.Send(client, []byte("PUT /trace.pcap HTTP/1.1\r\n\r\n")), c.Send(client, callRec(1, nil)))
	r.udp(clientAddr, serverAddr, []byte("\x12\x34\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x07example\x00\x00\x01\x00\x01"))
	r.udp(clientAddr, serverAddr, make([]byte, 100)).udp(clientAddr, serverAddr, words(5, 1, 0, 9999, 0, 0))
	if r.flush().want(t, ""); r.Losses() != (Losses{}) {
		t.Errorf("losses: %+v", r.Losses())
	}
}

func TestPortsAreLearnedFromThePortmapper(t *testing.T) {
	mapper := netip.AddrPortFrom(serverAddr.Addr(), 111)
	row := rpcb.Mapping{Prog: 100005, Vers: 3, Prot: rpcb.IPPROTO_UDP, Port: 7000}
	entry := rpcb.Rpcb{Prog: 100005, Vers: 3, Netid: "udp", Addr: "0.0.0.0.27.88"}
	for _, c := range []struct {
		vers, proc   uint32
		args, result any
	}{
		{2, rpcb.PMAPPROC_GETPORT, &row, row.Port},
		{2, rpcb.PMAPPROC_DUMP, struct{}{}, &rpcb.Pmaplist{{Map: row}}},
		{3, rpcb.RPCBPROC_GETADDR, &entry, "192.0.2.1.27.88"},
		{4, rpcb.RPCBPROC_DUMP, struct{}{}, &rpcb.RpcbList{{Map: entry}}},
	} {
		args, _ := xdr.Marshal(c.args)
		result, _ := xdr.Marshal(c.result)
		r := newRun().udp(clientAddr, mapper, packets.Call(1, 100000, c.vers, c.proc, header.Auth{}, args)).udp(mapper, clientAddr, packets.Reply(1, result))
		r.udp(serverAddr, clientAddr, packets.Reply(2, nil))
		if m := r.got[2]; m.Prog != 100005 || m.Vers != 3 || m.Paired {
			t.Errorf("after version %d procedure %d: %+v", c.vers, c.proc, m)
		}
	}
}

func TestTagReachesTheReply(t *testing.T) {
	var tags []int
	r := &run{Decoder: NewDecoder(func(m *Message) {
		if tags = append(tags, m.Tag); m.Kind == Call {
			m.Tag = 10 * int(m.XID)
		}
	})}
	r.udp(clientAddr, serverAddr, callMsg(1, nil)).udp(clientAddr, serverAddr, callMsg(2, nil))
	for _, xid := range []uint32{2, 1, 1, 3} {
		r.udp(serverAddr, clientAddr, packets.Reply(xid, nil))
	}
	if !slices.Equal(tags, []int{0, 0, 20, 10, 10, 0}) {
		t.Error(tags)
	}
}

func TestDeliveredSegmentsLeaveNoRoomBehind(t *testing.T) {
	r, c := newRun(), newConn()
	r.feed(c.Open()...)
	segments := c.Split(client, 1, callRec(1, filler(4000)))
	c.Seq[client]++
	slices.Reverse(segments)
	r.feed(c.Send(client, []byte{0})).feed(segments...).want(t, "call 1 +4000")
	if held := r.conns.newest.value.halves[client].held; len(held) != 1 || cap(held) > 8 {
		t.Errorf("%d segments are held in room for %d", len(held), cap(held))
	}
}

func TestOffloadedDatagramsAreCutApart(t *testing.T) {
	reply := func(xid uint32) []byte { return packets.Reply(xid, filler(8)) }
	r := newRun().udp(clientAddr, serverAddr, slices.Concat(callMsg(1, filler(8)), callMsg(2, filler(8)), callMsg(3, filler(4))))
	r.udp(serverAddr, clientAddr, slices.Concat(reply(2), reply(1)))
	r.udp(serverAddr, clientAddr, slices.Concat(reply(3), reply(4))) // no call 4, so that is data
	r.want(t, "call 1 +8, call 2 +8, call 3 +4, reply 2 +8, reply 1 +8, reply 3 +40")
}

func TestRefusals(t *testing.T) {
	r := newRun().udp(clientAddr, serverAddr, callMsg(1, nil)).udp(clientAddr, serverAddr, words(2, 0, 3, testProg, 1, 1, 0, 0, 0, 0))
	r.udp(serverAddr, clientAddr, words(1, 1, 1, 1, 5)).udp(serverAddr, clientAddr, words(2, 1, 1, 0, 2, 2))
	r.want(t, "call 1 +0, call 2 +0, reply 1 +0, reply 2 +0")
	if g := r.got; g[1].Err == nil || g[2].Status() != "AUTH_ERROR" || g[2].Refusal != rpc.AuthTooWeak || g[3].Status() != "RPC_MISMATCH" || !strings.Contains(g[3].Refusal.Error(), "2 to 2") {
		t.Errorf("%+v", g)
	}
}

func TestGSS(t *testing.T) {
	wrapped := slices.Concat(words(12, 7), filler(8), words(4, 0xc5c5c5c5))
	r := newRun()
	for xid, procAndService := range [][2]uint32{{0, 1}, {0, 2}, {0, 3}, {1, 2}} {
		cred := header.Auth{Flavor: 6, Body: words(1, procAndService[0], 7, procAndService[1], 0)}
		r.udp(clientAddr, serverAddr, packets.Call(uint32(xid), testProg, 1, 2, cred, wrapped)).udp(serverAddr, clientAddr, packets.Reply(uint32(xid), wrapped))
	}
	r.want(t, "call 0 +24, reply 0 +24, call 1 +8 integrity, reply 1 +8 integrity, "+
		"call 2 +24 encrypted, reply 2 +24 encrypted, call 3 +24 control, reply 3 +24 control")
	if string(r.got[2].Body) != "datadata" || string(r.got[3].Body) != "datadata" {
		t.Errorf("unwrapped %q and %q", r.got[2].Body, r.got[3].Body)
	}
}

func TestStartTLS(t *testing.T) {
	c := newConn()
	agree := header.Reply{XID: 1, Verf: header.Auth{Body: []byte("STARTTLS")}}
	r := newRun().feed(c.Open()...).feed(c.Send(client, packets.Record(packets.Call(1, testProg, 1, 0, header.Auth{Flavor: 7}, nil))))
	r.feed(c.Send(server, packets.Record(agree.Append(nil))), c.Send(client, []byte("\x16\x03\x01hello")), c.Send(server, []byte("\x16\x03\x03hello")))
	r.feed(c.Send(client, callRec(2, nil))).flush().want(t, "call 1 +0, reply 1 +0, tls 0 +0, tls 0 +0")
}

func TestReassembledStream(t *testing.T) {
	r, data := newRun(), slices.Concat(callRec(1, filler(100)), callRec(2, filler(100)), callRec(3, nil))
	r.Stream(r.clock, clientAddr, serverAddr, data[:60], 0)
	r.Stream(r.clock, clientAddr, serverAddr, data[70:200], 10)
	r.Stream(r.clock, clientAddr, serverAddr, data[210:], -1)
	r.Datagram(r.clock, clientAddr, serverAddr, callMsg(4, nil))
	r.want(t, "call 1 +16 of 140, call 2 +12 of 140, call 3 +0, call 4 +0")
}

func TestMemoryIsBounded(t *testing.T) {
	var whole, cut int
	d := NewDecoder(func(m *Message) {
		if m.Truncated {
			cut++
		} else {
			whole++
		}
	})
	from := func(i int) netip.AddrPort {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)}), 900)
	}
	const large = 100
	start := append(words(1<<31|(40+2<<20)), callMsg(1, filler(1<<20))...)
	for i := range large {
		if d.Stream(packets.Epoch, from(i), serverAddr, start, 0); d.buffered > maxBuffered {
			t.Fatalf("%d bytes are held", d.buffered)
		}
	}
	rest := append(filler(1<<20), callRec(2, nil)...)
	for i := range large {
		d.Stream(packets.Epoch, from(i), serverAddr, rest, 0)
	}
	if cut == 0 || whole+cut != 2*large || d.buffered != 0 {
		t.Errorf("%d whole and %d truncated messages, %d bytes held", whole, cut, d.buffered)
	}
	small := callRec(1, nil)
	for i := range maxWaiting + 10 {
		d.Stream(packets.Epoch, from(i), serverAddr, small, 0)
	}
	if d.conns.count != maxConns || d.calls.waiting.count != maxWaiting {
		t.Errorf("%d connections and %d calls", d.conns.count, d.calls.waiting.count)
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	d, xid := NewDecoder(func(*Message) {}), uint32(0)
	call, reply := callMsg(0, nil), packets.Reply(0, nil)
	exchange := func() {
		xid++
		d.Datagram(packets.Epoch, clientAddr, serverAddr, xdr.AppendUint32(call[:0], xid)[:len(call)])
		d.Datagram(packets.Epoch, serverAddr, clientAddr, xdr.AppendUint32(reply[:0], xid)[:len(reply)])
	}
	for range maxAnswered {
		exchange()
	}
	if n := testing.AllocsPerRun(100, exchange); n > 0 {
		t.Errorf("%v allocations for a call and its reply", n)
	}
}

func TestNoDependencyOnGopacket(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Skip("go list:", err)
	}
	if bytes.Contains(out, []byte("gopacket")) {
		t.Errorf("imports:\n%s", out)
	}
}
