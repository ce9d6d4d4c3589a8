package rpc

import (
	"cmp"
	"encoding/binary"
	"net"
	"net/netip"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/oncrpc/oncrpc/internal/bufpool"
)

const (
	maxBatch   = 32 // datagrams in one system call
	probeEvery = 8  // one read in so many asks for several, to notice a crowd

	// A lone datagram is cheaper with recvfrom and sendto, which older kernels
	// lack on two architectures.
	hasPlainCalls = runtime.GOARCH != "386" && runtime.GOARCH != "s390x"
)

type mmsghdr struct {
	unix.Msghdr
	size uint32
}

// An envelope holds what the kernel needs beside a datagram's bytes.
type envelope struct {
	segments segmentControl // directly before control, so that both can be sent
	control  struct {
		unix.Cmsghdr
		info [32]byte // an in_pktinfo or in6_pktinfo
	}
	name unix.RawSockaddrInet6 // or the shorter IPv4 form
}

// A vector is the argument of recvmmsg or sendmmsg.
type vector struct {
	headers   []mmsghdr
	envelopes []envelope
	iovs      []unix.Iovec
}

func (v *vector) resize(n int) {
	if n > cap(v.headers) {
		v.headers, v.envelopes, v.iovs = make([]mmsghdr, n), make([]envelope, n), make([]unix.Iovec, n)
	}
	v.headers = v.headers[:n]
}

// set points message i at buffer j.
func (v *vector) set(i, j int) (*mmsghdr, *envelope) {
	v.headers[i].Msghdr = unix.Msghdr{Iov: &v.iovs[j], Iovlen: 1}
	return &v.headers[i], &v.envelopes[i]
}

// A datagramSocket is a UDP socket that moves datagrams in batches, and answers
// from the address that was called.
type datagramSocket struct {
	socket
	client   bool // connected, so that datagrams need no address
	ipv6     bool
	wildcard bool
	segments bool // the kernel can cut datagrams apart
	pause    int  // writes until it is asked to again, after a refusal

	onReadable, onWritable func(fd uintptr) bool
	in, out                vector
	buffers                []*bufpool.Buffer // of in
	width                  int               // how many datagrams to ask for
	reads                  uint
	taken, arrived         int
	from                   route
	wait                   bool
}

func newDatagramSocket(c *conn, client bool) wire {
	udp, ok := c.socket.(*net.UDPConn)
	if !ok {
		return nil
	}
	raw, err := udp.SyscallConn()
	if err != nil {
		return nil
	}
	s := &datagramSocket{socket: socket{raw: raw, conn: c}, client: client, width: 2}
	s.wildcard = !client && addrPort(udp.LocalAddr()).Addr().Unmap().IsUnspecified()
	if raw.Control(func(fd uintptr) { err = s.configure(int(fd)) }) != nil || err != nil {
		return nil
	}
	s.onReadable, s.onWritable = s.tryRead, s.tryWrite
	return s
}

func (s *datagramSocket) configure(fd int) error {
	name, err := unix.Getsockname(fd)
	_, s.ipv6 = name.(*unix.SockaddrInet6)
	s.segments = canSegment(fd)
	switch {
	case err != nil || !s.wildcard:
		return err
	case s.ipv6:
		return unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_RECVPKTINFO, 1)
	}
	return unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_PKTINFO, 1)
}

func (s *datagramSocket) next() ([]byte, *route, error) {
	if s.taken == s.arrived {
		return nil, nil, nil
	}
	i := s.taken
	s.taken++
	if !s.client {
		s.from.udpRoute = s.in.envelopes[i].route(&s.in.headers[i])
	}
	return s.buffers[i].Bytes[:s.in.headers[i].size], &s.from, nil
}

func (s *datagramSocket) receive() (err error) {
	if s.conn.waking.Load() > 0 {
		runtime.Gosched() // let woken callers run, and the next batch build up
	}
	s.waiting, s.taken = false, 0
	if s.reads++; s.reads%probeEvery == 0 {
		s.width = max(s.width, 2)
	}
	s.arrived, err = s.got.result("read", s.raw.Read(s.onReadable))
	if err != nil {
		s.releaseBuffers() // this may be the last read
	} else if s.plainRead() {
		s.in.headers[0].size, s.arrived = uint32(s.arrived), 1
	}
	if s.arrived == s.width && s.width > 1 {
		s.width = min(2*s.width, maxBatch)
	} else if s.arrived <= s.width/2 && (s.width > 2 || s.conn.lockstep()) {
		s.width = max(s.width-1, 1)
	}
	return err
}

// plainRead reports whether a cheaper system call than recvmmsg will do.
func (s *datagramSocket) plainRead() bool {
	return hasPlainCalls && s.width == 1 && !s.wildcard
}

func (s *datagramSocket) tryRead(fd uintptr) bool {
	s.in.resize(s.width)
	for i := range s.width {
		if i == len(s.buffers) {
			s.buffers = append(s.buffers, bufpool.Get(datagramBuffer))
		}
		s.in.iovs[i] = iovec(s.buffers[i].Bytes)
		if h, e := s.in.set(i, i); !s.client {
			h.Name, h.Namelen = (*byte)(unsafe.Pointer(&e.name)), unix.SizeofSockaddrInet6
			h.Control = (*byte)(unsafe.Pointer(&e.control))
			h.SetControllen(int(unsafe.Sizeof(e.control)))
		}
	}
	s.got.peer = nil
	trap, p, n := uintptr(unix.SYS_RECVMMSG), unsafe.Pointer(&s.in.headers[0]), s.width
	if s.plainRead() {
		h := &s.in.headers[0]
		trap, p, n = unix.SYS_RECVFROM, unsafe.Pointer(h.Iov.Base), int(h.Iov.Len)
		s.got.peer, h.Controllen = &h.Msghdr, 0
	}
	if s.try(trap, fd, p, n) {
		return true
	}
	s.releaseBuffers()
	return false
}

func (s *datagramSocket) releaseBuffers() {
	for i, b := range s.buffers {
		b.Release()
		s.buffers[i], s.in.iovs[i].Base = nil, nil
	}
	s.buffers = s.buffers[:0]
}

func (s *datagramSocket) write(batch []*packet, wait bool) (size int, err error) {
	batch = batch[:min(len(batch), maxSegments)]
	s.pause = max(s.pause-1, 0)
	s.pack(batch)
	s.wait = wait
	sent, err := s.put.result("write", s.raw.Write(s.onWritable))
	n := 0
	for i := range sent {
		n += int(s.out.headers[i].Iovlen)
	}
	if err != nil && s.out.headers[0].Iovlen > 1 && refusesSegments(s.put.errno) {
		s.pause = segmentPause
		return s.write(batch, wait)
	}
	if err != nil && !endsSocket(err, s.client) {
		n, err = 1, nil
		if to := &batch[0].to; to.local != [16]byte{} {
			// The call came to a broadcast address, or one that is gone. The
			// next try lets the kernel choose.
			n, to.local = 0, [16]byte{}
		}
	}
	for _, p := range batch[:n] {
		size += p.size()
	}
	return size, err
}

// pack makes batch the argument of the next write.
func (s *datagramSocket) pack(batch []*packet) {
	s.out.resize(len(batch))
	for i, p := range batch {
		s.out.iovs[i] = iovec(p.message())
	}
	messages := 0
	for i, n := 0, 1; i < len(batch); i, messages = i+n, messages+1 {
		h, e := s.out.set(messages, i)
		if !s.client {
			e.address(h, &batch[i].to.udpRoute, s.ipv6)
		}
		if s.segments && s.pause == 0 {
			n = countSegments(batch[i:])
		}
		if n > 1 {
			e.segment(h, n)
		}
	}
	s.out.resize(messages)
}

func (s *datagramSocket) tryWrite(fd uintptr) bool {
	if h := &s.out.headers[0]; hasPlainCalls && len(s.out.headers) == 1 && h.Control == nil {
		s.put.peer = &h.Msghdr
		s.put.call(unix.SYS_SENDTO, fd, unsafe.Pointer(h.Iov.Base), int(h.Iov.Len))
		s.put.n = 1
	} else {
		s.put.peer = nil
		s.put.call(unix.SYS_SENDMMSG, fd, unsafe.Pointer(&s.out.headers[0]), len(s.out.headers))
	}
	return s.put.errno != unix.EAGAIN || !s.wait
}

func (e *envelope) name4() *unix.RawSockaddrInet4 {
	return (*unix.RawSockaddrInet4)(unsafe.Pointer(&e.name))
}
func (e *envelope) port() []byte { return (*[2]byte)(unsafe.Pointer(&e.name.Port))[:] }
func (e *envelope) info4() *unix.Inet4Pktinfo {
	return (*unix.Inet4Pktinfo)(unsafe.Pointer(&e.control.info))
}
func (e *envelope) info6() *unix.Inet6Pktinfo {
	return (*unix.Inet6Pktinfo)(unsafe.Pointer(&e.control.info))
}

// route reads the addresses of a received datagram.
func (e *envelope) route(h *mmsghdr) udpRoute {
	r := udpRoute{port: binary.BigEndian.Uint16(e.port())}
	if e.name.Family == unix.AF_INET6 {
		r.peer, r.scope = e.name.Addr, e.name.Scope_id
	} else {
		r.peer = netip.AddrFrom4(e.name4().Addr).As16()
	}
	switch c := &e.control; {
	case h.Controllen == 0:
	case c.Level == unix.IPPROTO_IP && c.Type == unix.IP_PKTINFO:
		// The first is unset if the datagram came before the option was.
		r.local = netip.AddrFrom4(cmp.Or(e.info4().Spec_dst, e.info4().Addr)).As16()
	case c.Level == unix.IPPROTO_IPV6 && c.Type == unix.IPV6_PKTINFO:
		r.local = e.info6().Addr
		if netip.AddrFrom16(r.local).Unmap().Is6() && netip.AddrFrom16(r.local).IsLinkLocalUnicast() {
			r.ifindex = e.info6().Ifindex
		}
	}
	return r
}

// address sets the destination and source of a datagram to be sent.
func (e *envelope) address(h *mmsghdr, r *udpRoute, ipv6 bool) {
	c, infoSize := &e.control, unix.SizeofInet6Pktinfo
	h.Name, h.Namelen = (*byte)(unsafe.Pointer(&e.name)), unix.SizeofSockaddrInet6
	if ipv6 {
		e.name = unix.RawSockaddrInet6{Family: unix.AF_INET6, Addr: r.peer, Scope_id: r.scope}
		c.Level, c.Type = unix.IPPROTO_IPV6, unix.IPV6_PKTINFO
		*e.info6() = unix.Inet6Pktinfo{Addr: r.local, Ifindex: r.ifindex}
	} else {
		*e.name4() = unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: [4]byte(r.peer[12:])}
		c.Level, c.Type, infoSize = unix.IPPROTO_IP, unix.IP_PKTINFO, unix.SizeofInet4Pktinfo
		*e.info4() = unix.Inet4Pktinfo{Spec_dst: [4]byte(r.local[12:])}
	}
	binary.BigEndian.PutUint16(e.port(), r.port)
	if r.local != [16]byte{} {
		c.SetLen(unix.CmsgLen(infoSize))
		h.Control = (*byte)(unsafe.Pointer(c))
		h.SetControllen(unix.CmsgSpace(infoSize))
	}
}
