package rpc

import (
	"net"
	"testing"

	"golang.org/x/sys/unix"
)

// A server's batch must arrive as the datagrams that it was, at the right peers,
// also if the kernel refuses to segment.
func TestSegmentedDatagramsArriveApart(t *testing.T) {
	for name, tc := range map[string]struct {
		network, addr string
		refuse        bool
	}{
		"ipv4": {"udp4", "127.0.0.1:0", false}, "ipv6": {"udp6", "[::1]:0", false}, "refused": {"udp4", "127.0.0.1:0", true},
	} {
		t.Run(name, func(t *testing.T) {
			if tc.network == "udp6" {
				needIPv6(t)
			}
			pc := must(net.ListenPacket(tc.network, tc.addr))
			defer pc.Close()
			c := newConn(new(Server), pc, socketBuffer)
			c.useDatagrams(pc, nil)
			s := c.wire.(*datagramSocket)
			if !s.segments {
				t.Skip("the kernel has no UDP_SEGMENT")
			}
			if tc.refuse { // segments need checksums
				_ = s.raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_NO_CHECK, 1) })
			}
			peers := []rawPeer{dialRaw(t, "udp", pc.LocalAddr().String()), dialRaw(t, "udp", pc.LocalAddr().String())}
			runs := []struct {
				peer, count, size int
				sourced           bool
			}{{0, 70, 28, false}, {1, 3, 28, false}, {1, 1, 32, false}, {0, 2, maxSegment + 4, false}, {0, 5, maxSegment, true}}
			var batch []*packet
			for _, run := range runs {
				to := addrPort(peers[run.peer].LocalAddr())
				for range run.count {
					p := newPacket()
					p.head, p.to.peer, p.to.port = append(p.head, pattern(run.size, len(batch)).Data...), to.Addr().As16(), to.Port()
					if run.sourced {
						p.to.local = p.to.peer
					}
					_ = p.frame(true, maxDatagram)
					batch = append(batch, p)
				}
			}
			if s.pack(batch[70:]); len(s.out.headers) != 5 {
				t.Errorf("the last runs take %d messages", len(s.out.headers))
			}
			for c.out.batch = batch; len(c.out.batch) > 0; {
				c.out.advance(must(s.write(c.out.batch, true)))
			}
			seed := 0
			for _, run := range runs {
				for range run.count {
					peers[run.peer].expect(pattern(run.size, seed).Data)
					seed++
				}
			}
			if s.pause > 0 != tc.refuse {
				t.Errorf("segmenting pauses for %d writes", s.pause)
			}
		})
	}
}
