package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/gopacket/gopacket/layers"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/packets"
	"github.com/oncrpc/oncrpc/internal/record"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
)

// A shape is a kind of capture that is built to cost memory or time. Its function
// adds one more round, until the file is large enough.
type shape struct {
	name  string
	round func(f *hostileFile, i uint32)
}

var shapes = []shape{
	{"unanswered-calls", func(f *hostileFile, i uint32) {
		f.Add(packets.UDP(host(i), host(^i), nfsCall(i, i, nil)))
	}},
	{"all-latencies", func(f *hostileFile, i uint32) {
		f.Time = packets.Epoch
		f.Add(packets.UDP(host(0), nfsServer, nfsCall(i, i%1024, nil)))
		f.Time = f.Time.Add(time.Duration(rand.Int64N(2 << rand.IntN(38))))
		f.Add(packets.UDP(nfsServer, host(0), packets.Reply(i, nil)))
	}},
	{"unfinished-records", func(f *hostileFile, i uint32) {
		start := packets.Record(nfsCall(i, nfs3.NFSPROC3_WRITE, make([]byte, 1<<(i%18))))
		record.PutMark(start, 16<<20)
		f.send(f.open(i), packets.Client, start)
	}},
	{"reversed-segments", func(f *hostileFile, i uint32) {
		for _, ip := range slices.Backward(f.open(i).Split(packets.Client, 1, make([]byte, 8000))) {
			f.Add(ip)
		}
	}},
	{"one-segment-left", func(f *hostileFile, i uint32) {
		f.Time = packets.Epoch
		c := f.open(i)
		segments := c.Split(packets.Client, 1, make([]byte, 8000))
		c.Seq[packets.Client]++
		f.add(segments[1:]...)
		f.add(c.Send(packets.Client, []byte{0}), segments[0])
	}},
	{"jumping-clock", func(f *hostileFile, i uint32) {
		f.Time = packets.Epoch.Add(time.Duration(i%2) * time.Second)
		c := f.open(i)
		c.Seq[packets.Client]++
		f.Add(c.Send(packets.Client, []byte{0}))
	}},
	{"lone-fragments", func(f *hostileFile, i uint32) {
		f.add(packets.Fragments(host(i), nfsServer, uint16(i), 64, make([]byte, 65000))[1:]...)
	}},
	{"largest-data", func(f *hostileFile, i uint32) {
		const size = 16<<20 - 64
		f.exchange(i, nfsCall(i, nfs3.NFSPROC3_READ, nil), append(words(0, 0, size, 0, size), make([]byte, size)...))
	}},
	{"longest-lists", func(f *hostileFile, i uint32) {
		entries := bytes.Repeat(words(1, 0, 0, 0, 0, 0, 0, 0), 500_000)
		f.exchange(i, nfsCall(i, nfs3.NFSPROC3_READDIRPLUS, nil), append(words(0, 0, 0, 0), entries...))
	}},
	{"longest-table", func(f *hostileFile, i uint32) {
		rows := append(bytes.Repeat(words(1, 0, 0, 0, 0, 0), 690_000), words(0)...)
		f.exchange(i, packets.Call(i, rpcb.RPCBPROG, rpcb.RPCBVERS4, rpcb.RPCBPROC_DUMP, header.Auth{}, nil), rows)
	}},
	{"longest-compound", func(f *hostileFile, i uint32) {
		const count, getfh = 4_000_000, 10
		call := packets.Call(i, nfs3.NFS_PROGRAM, 4, 1, header.Auth{}, append(words(0, 1, count), bytes.Repeat(words(getfh), count)...))
		f.exchange(i, call, nil)
	}},
	{"pcapng-interfaces", func(f *hostileFile, i uint32) { f.blocks(i, ngInterface) }},
	{"pcapng-names", func(f *hostileFile, i uint32) { f.blocks(i, words(4, 28, 1<<16|6, 0, 'a'<<24, 0, 28)) }},
	{"zipped-twice", func(f *hostileFile, i uint32) {
		f.Reset()
		outer := gzip.NewWriter(f)
		inner, _ := gzip.NewWriterLevel(outer, gzip.BestSpeed)
		_, _ = inner.Write(words(0xa1b2c3d4, 2<<16|4, 0, 0, 1<<30, 101, 0, 0, 1<<30, 1<<30))
		for range 10 * f.size >> 20 {
			_, _ = inner.Write(make([]byte, 1<<20))
		}
		inner.Close()
		outer.Close()
		f.size = 0
	}},
}

var (
	nfsServer   = netip.MustParseAddrPort("192.0.2.1:2049")
	ngInterface = words(1, 20, 101<<16, 0, 20)
)

type hostileFile struct {
	bytes.Buffer
	*packets.File
	size int
}

func (s shape) capture(size int) []byte {
	f := &hostileFile{size: size}
	f.File = packets.NewFile(f, layers.LinkTypeRaw)
	for i := uint32(0); f.Len() < f.size; i++ {
		s.round(f, i)
	}
	return f.Bytes()
}

func (f *hostileFile) add(ips ...[]byte) {
	for _, ip := range ips {
		f.Add(ip)
	}
}

func (f *hostileFile) open(i uint32) *packets.Conn {
	c := &packets.Conn{Addr: [2]netip.AddrPort{host(i), nfsServer}}
	f.add(c.Open()...)
	return c
}

func (f *hostileFile) send(c *packets.Conn, side int, data []byte) {
	f.add(c.Split(side, 60_000, data)...)
}

func (f *hostileFile) exchange(i uint32, call, result []byte) {
	c := f.open(i)
	f.send(c, packets.Client, packets.Record(call))
	f.send(c, packets.Server, packets.Record(packets.Reply(i, result)))
}

// blocks makes the file pcapng, and adds copies of a block and an empty packet.
func (f *hostileFile) blocks(i uint32, block []byte) {
	if i == 0 {
		f.Reset()
		f.Write(append(words(0x0a0d0d0a, 28, 0x1a2b3c4d, 1<<16, 0, 0, 28), ngInterface...))
	}
	f.Write(append(bytes.Repeat(block, 1000), words(6, 32, 0, 0, 0, 0, 0, 32)...))
}

func host(i uint32) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(i >> 16), byte(i >> 8), byte(i)}), 900)
}

func nfsCall(xid, proc uint32, args []byte) []byte {
	return packets.Call(xid, nfs3.NFS_PROGRAM, nfs3.NFS_V3, proc, header.Auth{}, args)
}

func words(values ...uint32) (b []byte) {
	for _, v := range values {
		b = binary.BigEndian.AppendUint32(b, v)
	}
	return b
}
