package rpc

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/oncrpc/oncrpc/internal/record"
)

const (
	maxIovecs = 1024
	longCopy  = 128 << 10
)

// A socket makes its own system calls on a descriptor that package net manages.
// None of them can block, so only those that copy much tell the scheduler.
type socket struct {
	conn    *conn
	raw     syscall.RawConn
	poll    poller
	waiting bool // a read has found nothing yet
	got     outcome
	put     outcome
}

// try makes a reading system call, and repeats it for as long as the poller
// advises. It reports whether the wait is over.
func (s *socket) try(trap, fd uintptr, p unsafe.Pointer, n int) bool {
	if s.waiting {
		s.conn.turn.slept = true
	} else {
		s.poll.begin(fd, s.conn.lockstep())
	}
	for again := true; again; again = s.waiting && s.poll.again() {
		s.got.call(trap, fd, p, n)
		s.waiting = s.got.errno == unix.EAGAIN
	}
	if !s.waiting {
		s.poll.end()
	}
	return !s.waiting
}

// A streamSocket is a TCP or Unix socket. It holds no buffer while it waits.
type streamSocket struct {
	socket
	records *record.Assembler

	// The arguments and results of the callbacks, which are bound once.
	onReadable, onWritable func(fd uintptr) bool
	into                   []byte // or nil for the assembler
	iov                    []unix.Iovec
	wait                   bool
}

// An outcome is the result of a system call.
type outcome struct {
	n     int
	errno syscall.Errno
	peer  *unix.Msghdr // has the address for recvfrom or sendto, if they need one
	long  bool         // the garbage collector must not have to wait for the call
}

// call makes a system call on a buffer or vector, and repeats it after a signal.
func (o *outcome) call(trap, fd uintptr, p unsafe.Pointer, n int) {
	var name, nameLen uintptr // these point into the heap, which does not move
	if h := o.peer; h != nil {
		if name, nameLen = uintptr(unsafe.Pointer(h.Name)), uintptr(h.Namelen); trap == unix.SYS_RECVFROM {
			nameLen = uintptr(unsafe.Pointer(&h.Namelen))
		}
	}
	raceSync()
	for o.errno = unix.EINTR; o.errno == unix.EINTR; {
		var r uintptr
		if o.long {
			r, _, o.errno = unix.Syscall6(trap, fd, uintptr(p), uintptr(n), 0, name, nameLen)
		} else {
			r, _, o.errno = unix.RawSyscall6(trap, fd, uintptr(p), uintptr(n), 0, name, nameLen)
		}
		o.n = int(r)
	}
	raceSync()
}

var ioSync atomic.Uint32

// raceSync tells the race detector that a write happens before the read that
// sees it, as package syscall does for its own calls.
func raceSync() {
	if raceEnabled {
		ioSync.Add(1)
	}
}

// result combines the outcome with the error of the RawConn.
func (o *outcome) result(op string, err error) (int, error) {
	switch {
	case err != nil || o.errno == unix.EAGAIN:
		return 0, err
	case o.errno != 0:
		return 0, os.NewSyscallError(op, o.errno)
	}
	return o.n, nil
}

// newStreamSocket returns nil unless nc is a plain socket. A type that embeds
// one may have its own idea of reading and writing.
func newStreamSocket(c *conn, nc net.Conn, records *record.Assembler) *streamSocket {
	switch nc.(type) {
	case *net.TCPConn, *net.UnixConn:
	default:
		return nil
	}
	raw, err := nc.(syscall.Conn).SyscallConn()
	if err != nil {
		return nil
	}
	s := &streamSocket{socket: socket{raw: raw, conn: c}, records: records}
	s.onReadable, s.onWritable = s.tryRead, s.tryWrite
	return s
}

// read reads into p or, if that is nil, into the assembler's space.
func (s *streamSocket) read(p []byte) (int, error) {
	s.into = p
	s.waiting = false
	n, err := s.got.result("read", s.raw.Read(s.onReadable))
	s.into = nil
	s.poll.moved.Add(int64(n))
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (s *streamSocket) tryRead(fd uintptr) bool {
	p := s.into
	if p == nil {
		p = s.records.Space(record.ReadSize)
	}
	s.got.long = len(p) > longCopy
	if s.try(unix.SYS_READ, fd, unsafe.Pointer(&p[0]), len(p)) {
		return true
	}
	if s.into == nil {
		s.records.Trim()
	}
	return false
}

// write sends as much of parts as one system call takes.
func (s *streamSocket) write(parts [][]byte, wait bool) (int, error) {
	s.iov, s.wait = s.iov[:0], wait
	size := 0
	for _, part := range parts[:min(len(parts), maxIovecs)] {
		s.iov, size = append(s.iov, iovec(part)), size+len(part)
	}
	s.put.long = size > longCopy
	defer clear(s.iov)
	n, err := s.put.result("write", s.raw.Write(s.onWritable))
	s.poll.moved.Add(int64(n))
	return n, err
}

func (s *streamSocket) tryWrite(fd uintptr) bool {
	if len(s.iov) == 1 {
		s.put.call(unix.SYS_WRITE, fd, unsafe.Pointer(s.iov[0].Base), int(s.iov[0].Len))
	} else {
		s.put.call(unix.SYS_WRITEV, fd, unsafe.Pointer(&s.iov[0]), len(s.iov))
	}
	return s.put.errno != unix.EAGAIN || !s.wait
}

// hasHungUp reports whether the peer has closed or reset nc, whatever is unread.
func hasHungUp(nc net.Conn) (gone bool) {
	if socket, ok := nc.(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { // fails only once nc is closed
				n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, 0)
				gone = n > 0
			})
		}
	}
	return gone
}

// pathNarrowed reports whether a read or write has only passed on that a router
// dropped a datagram for its size. The kernel will fragment the retransmission.
func pathNarrowed(err error) bool { return errors.Is(err, unix.EMSGSIZE) }

func iovec(b []byte) unix.Iovec {
	v := unix.Iovec{Base: &b[0]}
	v.SetLen(len(b))
	return v
}
