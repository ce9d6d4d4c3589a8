// Package packets makes up RPC traffic for tests and benchmarks. gopacket writes
// the headers, so they owe nothing to the code that reads them.
package packets

import (
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/record"
)

// Epoch is the time of the first packet in a made-up capture.
var Epoch = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// Call returns a call with no verifier.
func Call(xid, prog, vers, proc uint32, cred header.Auth, body []byte) []byte {
	b := header.AppendCall(nil, cred)
	header.PatchCall(b, xid, prog, vers, proc)
	return append(header.Auth{}.Append(b), body...)
}

// Reply returns a successful reply.
func Reply(xid uint32, body []byte) []byte {
	return append((&header.Reply{XID: xid}).Append(nil), body...)
}

// Record puts a mark before a message.
func Record(msg []byte) []byte {
	b := append(make([]byte, record.MarkSize), msg...)
	record.PutMark(b, len(msg))
	return b
}

func serialize(parts ...gopacket.SerializableLayer) []byte {
	buf := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buf, gopacket.SerializeOptions{FixLengths: true}, parts...); err != nil {
		panic(err)
	}
	return slices.Clip(buf.Bytes())
}

func network(src, dst netip.AddrPort, proto layers.IPProtocol) gopacket.SerializableLayer {
	from, to := src.Addr().AsSlice(), dst.Addr().AsSlice()
	if src.Addr().Is4() {
		return &layers.IPv4{Version: 4, TTL: 64, Protocol: proto, SrcIP: from, DstIP: to}
	}
	return &layers.IPv6{Version: 6, HopLimit: 64, NextHeader: proto, SrcIP: from, DstIP: to}
}

func udp(src, dst netip.AddrPort) *layers.UDP {
	return &layers.UDP{SrcPort: layers.UDPPort(src.Port()), DstPort: layers.UDPPort(dst.Port())}
}

// UDP returns an IP packet.
func UDP(src, dst netip.AddrPort, payload []byte) []byte {
	return serialize(network(src, dst, layers.IPProtocolUDP), udp(src, dst), gopacket.Payload(payload))
}

// Fragments returns a UDP datagram in IP fragments of size bytes, a multiple of 8.
func Fragments(src, dst netip.AddrPort, id uint16, size int, payload []byte) (out [][]byte) {
	whole := serialize(udp(src, dst), gopacket.Payload(payload))
	for at := 0; at < len(whole); at += size {
		part, more := gopacket.Payload(whole[at:min(at+size, len(whole))]), at+size < len(whole)
		ip, v4 := network(src, dst, layers.IPProtocolUDP).(*layers.IPv4)
		if !v4 {
			head := &layers.IPv6Fragment{NextHeader: layers.IPProtocolUDP, FragmentOffset: uint16(at / 8), MoreFragments: more, Identification: uint32(id)}
			out = append(out, serialize(network(src, dst, layers.IPProtocolIPv6Fragment), head, part))
			continue
		}
		if ip.Id, ip.FragOffset = id, uint16(at/8); more {
			ip.Flags = layers.IPv4MoreFragments
		}
		out = append(out, serialize(ip, part))
	}
	return out
}

// The sides of a [Conn].
const (
	Client = 0
	Server = 1
)

// A Conn is a TCP connection. Its methods return IP packets.
type Conn struct {
	Addr [2]netip.AddrPort
	Seq  [2]uint32
}

func (c *Conn) segment(side int, tcp layers.TCP, data []byte) []byte {
	src, dst := c.Addr[side], c.Addr[1-side]
	tcp.SrcPort, tcp.DstPort = layers.TCPPort(src.Port()), layers.TCPPort(dst.Port())
	tcp.Seq, tcp.Window = c.Seq[side], 1<<16-1
	if tcp.ACK {
		tcp.Ack = c.Seq[1-side]
	}
	if c.Seq[side] += uint32(len(data)); tcp.SYN || tcp.FIN {
		c.Seq[side]++
	}
	return serialize(network(src, dst, layers.IPProtocolTCP), &tcp, gopacket.Payload(data))
}

// Open returns the handshake.
func (c *Conn) Open() [][]byte {
	return [][]byte{c.segment(Client, layers.TCP{SYN: true}, nil), c.segment(Server, layers.TCP{SYN: true, ACK: true}, nil), c.Send(Client, nil)}
}

// Send returns one segment, which acknowledges all that the other side has sent.
func (c *Conn) Send(side int, data []byte) []byte {
	return c.segment(side, layers.TCP{ACK: true}, data)
}

// Split returns data in segments of at most size bytes.
func (c *Conn) Split(side, size int, data []byte) (out [][]byte) {
	for part := range slices.Chunk(data, size) {
		out = append(out, c.Send(side, part))
	}
	return out
}

// Close returns one side's FIN.
func (c *Conn) Close(side int) []byte { return c.segment(side, layers.TCP{ACK: true, FIN: true}, nil) }

// Ethernet puts an IP packet in a frame.
func Ethernet(ip []byte) []byte {
	frame := &layers.Ethernet{SrcMAC: []byte{2, 0, 0, 0, 0, 1}, DstMAC: []byte{2, 0, 0, 0, 0, 2}, EthernetType: layers.EthernetTypeIPv4}
	if ip[0]>>4 == 6 {
		frame.EthernetType = layers.EthernetTypeIPv6
	}
	return serialize(frame, gopacket.Payload(ip))
}

// A File writes a pcap file with a packet every Step from [Epoch] on.
type File struct {
	w *pcapgo.Writer
	// Time is that of the next packet.
	Time time.Time
	// Err is the first failure.
	Err error
}

// Step is the time between the packets of a [File].
const Step = 50 * time.Microsecond

// NewFile writes the header of a file.
func NewFile(w io.Writer, link layers.LinkType) *File {
	f := &File{w: pcapgo.NewWriter(w), Time: Epoch}
	f.Err = f.w.WriteFileHeader(1<<18, link)
	return f
}

// Add writes a frame.
func (f *File) Add(frame []byte) {
	if f.Err == nil {
		f.Err = f.w.WritePacket(gopacket.CaptureInfo{Timestamp: f.Time, CaptureLength: len(frame), Length: len(frame)}, frame)
	}
	f.Time = f.Time.Add(Step)
}
