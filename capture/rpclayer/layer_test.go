package rpclayer_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/oncrpc/oncrpc/capture"
	"github.com/oncrpc/oncrpc/capture/rpclayer"
	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/packets"
)

var (
	client       = netip.MustParseAddrPort("192.0.2.2:900")
	server       = netip.MustParseAddrPort("192.0.2.1:2049")
	lookup       = packets.Call(7, 100003, 3, 3, header.Auth{}, []byte("\x00\x00\x00\x00\x00\x00\x00\x04todo"))
	lookupPacket = packets.UDP(client, server, lookup)
)

func pcapFile(link layers.LinkType, frames ...[]byte) []byte {
	var b bytes.Buffer
	f := packets.NewFile(&b, link)
	for _, frame := range frames {
		f.Add(frame)
	}
	return b.Bytes()
}

// pcapngFile has the lookup on two interfaces with different link types.
func pcapngFile(t testing.TB) []byte {
	var b bytes.Buffer
	w, err := pcapgo.NewNgWriter(&b, layers.LinkTypeEthernet)
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.AddInterface(pcapgo.NgInterface{LinkType: layers.LinkTypeRaw})
	for i, frame := range [][]byte{packets.Ethernet(lookupPacket), lookupPacket} {
		err = errors.Join(err, w.WritePacket(gopacket.CaptureInfo{Timestamp: packets.Epoch, CaptureLength: len(frame), Length: len(frame), InterfaceIndex: i}, frame))
	}
	if err = errors.Join(err, w.Flush()); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func gzipped(b []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(b) // to memory
	w.Close()
	return out.Bytes()
}

func countMessages(file []byte) (n int, err error) {
	err = rpclayer.ReadFile(capture.NewDecoder(func(*capture.Message) { n++ }), bytes.NewReader(file))
	return n, err
}

func TestReadFile(t *testing.T) {
	linked := func(link layers.LinkType, head string) []byte {
		return pcapFile(link, append([]byte(head), lookupPacket...))
	}
	two := pcapFile(layers.LinkTypeRaw, lookupPacket, lookupPacket)
	for name, c := range map[string]struct {
		file     []byte
		messages int
		err      string
	}{
		"BSD loopback":       {linked(layers.LinkTypeNull, "\x02\x00\x00\x00"), 1, ""},
		"OpenBSD loopback":   {linked(layers.LinkTypeLoop, "\x00\x00\x00\x02"), 1, ""},
		"two VLAN tags":      {linked(layers.LinkTypeEthernet, "dst...src...\x88\xa8\x00\x01\x81\x00\x00\x02\x08\x00"), 1, ""},
		"not IP":             {linked(layers.LinkTypeEthernet, "dst...src...\x08\x06"), 0, ""},
		"gzip":               {gzipped(two), 2, ""},
		"mixed pcapng, gzip": {gzipped(pcapngFile(t)), 2, ""},
		"no packets":         {pcapFile(layers.LinkTypeRaw), 0, ""},
		"cut in a packet":    {two[:len(two)-1], 1, "ends within packet 2"},
		"cut after a header": {two[:len(two)-len(lookupPacket)], 1, "ends within packet 2"},
		"unknown link":       {linked(layers.LinkTypePPP, ""), 0, "link type 9 is not supported"},
		"empty":              {nil, 0, "not a pcap or pcapng file"},
		"text":               {bytes.Repeat([]byte("text"), 10), 0, "not a pcap or pcapng file"},
	} {
		if n, err := countMessages(c.file); n != c.messages || (err != nil) != (c.err != "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%s: %d messages, %v; want %d, %q", name, n, err, c.messages, c.err)
		}
	}
	for _, file := range [][]byte{gzipped(two), gzipped(pcapngFile(t))} {
		if n, err := countMessages(file[:len(file)-4]); n != 2 || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("unfinished gzip: %d messages, %v", n, err)
		}
		for size := range len(file) {
			if n, err := countMessages(file[:size]); err == nil {
				t.Errorf("gzip cut to %d bytes: %d messages and no error", size, n)
			}
		}
	}
}

func TestDamagedLengthIsNotFollowed(t *testing.T) {
	file := pcapngFile(t)
	const lengths = 8 // the captured and the original one precede the packet
	copy(file[bytes.LastIndex(file, lookupPacket)-lengths:], "\x70\x00\x00\x70\x70\x00\x00\x70")
	n, err := countMessages(append(file, make([]byte, 34<<20)...))
	if n != 1 || err == nil || !strings.Contains(err.Error(), "packet 2: damaged capture: a length is over the limit") {
		t.Errorf("%d messages, %v", n, err)
	}
}

func TestRecordsAreBounded(t *testing.T) {
	for _, block := range []string{
		"\x01\x00\x00\x00\x14\x00\x00\x00\x65\x00\x00\x00\x00\x00\x00\x00\x14\x00\x00\x00",                              // an interface
		"\x04\x00\x00\x00\x1c\x00\x00\x00\x01\x00\x06\x00\x7f\x00\x00\x01a\x00\x00\x00\x00\x00\x00\x00\x1c\x00\x00\x00", // a name
	} {
		if n, err := countMessages(append(pcapngFile(t), strings.Repeat(block, 1000)...)); n != 2 || err != nil {
			t.Errorf("a few: %d messages, %v", n, err)
		}
		n, err := countMessages(append(pcapngFile(t), strings.Repeat(block, 150_000)...))
		if n != 2 || err == nil || !strings.Contains(err.Error(), "interfaces and names are over the limit") {
			t.Errorf("too many: %d messages, %v", n, err)
		}
	}
}

func TestZippedTwiceIsRefused(t *testing.T) {
	file := pcapngFile(t)
	for range 2 {
		var b bytes.Buffer
		w := gzip.NewWriter(&b)
		if _, err := w.Write(file); err != nil || w.Close() != nil {
			t.Fatal(err)
		}
		file = b.Bytes()
	}
	if _, err := countMessages(file); !errors.Is(err, rpclayer.ErrFormat) || !strings.Contains(err.Error(), "gzipped twice") {
		t.Error(err)
	}
}

func TestFeed(t *testing.T) {
	var got []capture.Message
	d := capture.NewDecoder(func(m *capture.Message) { got = append(got, *m) })
	for _, ip := range packets.Fragments(client, server, 1, 32, lookup) {
		rpclayer.Feed(d, gopacket.NewPacket(packets.Ethernet(ip), layers.LinkTypeEthernet, gopacket.Default))
	}
	v6 := netip.MustParseAddrPort("[2001:db8::1]:2049")
	ip := slices.Insert(packets.UDP(v6, v6, lookup), 40, byte(layers.IPProtocolUDP), 0, 1, 4, 0, 0, 0, 0)
	ip[5], ip[6] = ip[5]+8, byte(layers.IPProtocolIPv6HopByHop)
	rpclayer.Feed(d, gopacket.NewPacket(packets.Ethernet(ip), layers.LinkTypeEthernet, gopacket.Default))
	if len(got) != 2 || got[0].Size != len(lookup) || got[1].Src != v6 || got[1].Truncated {
		t.Errorf("%+v", got)
	}
}

func TestSegmentNeedsStreamsAsDatagrams(t *testing.T) {
	rpclayer.RegisterPorts(2049)
	conn := packets.Conn{Addr: [2]netip.AddrPort{client, server}}
	data := bytes.Repeat(packets.Record(lookup), 3)
	ip := conn.Send(packets.Client, data[:len(data)-4])
	if gopacket.NewPacket(ip, layers.LinkTypeRaw, gopacket.Default).Layer(rpclayer.LayerTypeSegment) != nil {
		t.Error("decoded without the option")
	}
	p := gopacket.NewPacket(ip, layers.LinkTypeRaw, gopacket.DecodeStreamsAsDatagrams)
	l, _ := p.Layer(rpclayer.LayerTypeSegment).(*rpclayer.Segment)
	if l == nil || len(l.Messages) != 3 || l.Messages[1].Truncated || !l.Messages[2].Truncated || !p.Metadata().Truncated {
		t.Errorf("%v", p)
	}
	if !strings.Contains(p.String(), "ONCRPCSegment") {
		t.Errorf("printed as %v", p)
	}
}

func TestReusedLayersKeepNothing(t *testing.T) {
	reply := packets.Reply(8, nil)
	var used, fresh rpclayer.Datagram
	var usedSegment, freshSegment rpclayer.Segment
	err := errors.Join(
		used.DecodeFromBytes(lookup, nil), used.DecodeFromBytes(reply, nil), fresh.DecodeFromBytes(reply, nil),
		usedSegment.DecodeFromBytes(bytes.Repeat(packets.Record(lookup), 2), nil),
		usedSegment.DecodeFromBytes(packets.Record(reply), nil), freshSegment.DecodeFromBytes(packets.Record(reply), nil),
	)
	if err != nil || !reflect.DeepEqual(used, fresh) || !reflect.DeepEqual(usedSegment, freshSegment) {
		t.Errorf("%v\n%+v\n%+v", err, used, usedSegment)
	}
}

func TestDecodingLayerParser(t *testing.T) {
	rpclayer.RegisterPorts(2049)
	var l rpclayer.Datagram
	var decoded []gopacket.LayerType
	err := gopacket.NewDecodingLayerParser(layers.LayerTypeIPv4, new(layers.IPv4), new(layers.UDP), &l).DecodeLayers(lookupPacket, &decoded)
	if err != nil || len(decoded) != 3 || l.XID != 7 || len(l.LayerContents()) != 40 || !bytes.Equal(l.Payload(), lookup[40:]) {
		t.Errorf("%v, %v, %+v", err, decoded, l)
	}
}

func FuzzLayers(f *testing.F) {
	f.Add(lookup)
	f.Add(append(packets.Record(lookup), packets.Record(packets.Reply(1, nil))...))
	f.Fuzz(func(t *testing.T, data []byte) {
		var l rpclayer.Datagram
		if l.DecodeFromBytes(data, gopacket.NilDecodeFeedback) == nil && !bytes.HasPrefix(data[len(l.Contents):], l.Payload()) {
			t.Errorf("the payload does not follow the contents: %+v", l)
		}
		_ = new(rpclayer.Segment).DecodeFromBytes(data, gopacket.NilDecodeFeedback)
	})
}

func FuzzReadFile(f *testing.F) {
	f.Add(pcapFile(layers.LinkTypeEthernet, packets.Ethernet(lookupPacket)))
	f.Add(pcapngFile(f))
	f.Fuzz(func(_ *testing.T, file []byte) { _, _ = countMessages(file) })
}
