package rpc

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Datagrams of one size to one peer pass through the kernel as one, and are cut
// apart at the last moment (UDP_SEGMENT). The network carries the same datagrams.
const (
	maxSegments = 64   // what every kernel takes
	maxSegment  = 1000 // bytes; fits any usual MTU, and maxSegments fit a datagram

	// A refusal may be due to one peer's route, so it holds only for this many writes.
	segmentPause = 1000
)

// A segmentControl is the control message that gives the size of the datagrams.
type segmentControl struct {
	unix.Cmsghdr
	size uint16
}

// canSegment must be asked, as an old kernel would ignore the control message
// and send one long datagram.
func canSegment(fd int) bool {
	_, err := unix.GetsockoptInt(fd, unix.IPPROTO_UDP, unix.UDP_SEGMENT)
	return err == nil
}

// refusesSegments reports whether a route or device may have failed a write for
// being segmented.
func refusesSegments(errno syscall.Errno) bool {
	return errno == unix.EIO || errno == unix.EINVAL || errno == unix.EMSGSIZE || errno == unix.EOPNOTSUPP
}

// countSegments returns how many packets at the start of batch can go as one.
func countSegments(batch []*packet) int {
	first, n := batch[0], 1
	for n < len(batch) && first.size() <= maxSegment && batch[n].size() == first.size() && batch[n].to.udpRoute == first.to.udpRoute {
		n++
	}
	return n
}

// segment makes h send each of its n buffers as a datagram. Any other control
// message must be set already.
func (e *envelope) segment(h *mmsghdr, n int) {
	c := &e.segments
	c.Level, c.Type, c.size = unix.IPPROTO_UDP, unix.UDP_SEGMENT, uint16(h.Iov.Len)
	c.SetLen(unix.CmsgLen(2))
	h.Control = (*byte)(unsafe.Pointer(c))
	h.SetControllen(int(unsafe.Sizeof(*c)) + int(h.Controllen))
	h.SetIovlen(n)
}
