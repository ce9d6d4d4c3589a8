package rpc

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/oncrpc/oncrpc/internal/record"
)

const maxIovecs = 1024

// A socket makes its own system calls on a descriptor that package net manages.
// None of them can block, so they need not tell the scheduler.
type socket struct {
	raw  syscall.RawConn
	poll poller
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
	got, put               outcome
}

// An outcome is the result of a system call.
type outcome struct {
	n     int
	errno syscall.Errno
}

// call makes a system call on a buffer or vector, and repeats it after a signal.
func (o *outcome) call(trap, fd uintptr, p unsafe.Pointer, n int) {
	raceSync()
	for o.errno = unix.EINTR; o.errno == unix.EINTR; {
		r, _, errno := unix.RawSyscall6(trap, fd, uintptr(p), uintptr(n), 0, 0, 0)
		o.n, o.errno = int(r), errno
	}
	raceSync()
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
func newStreamSocket(nc net.Conn, records *record.Assembler) *streamSocket {
	switch nc.(type) {
	case *net.TCPConn, *net.UnixConn:
	default:
		return nil
	}
	raw, err := nc.(syscall.Conn).SyscallConn()
	if err != nil {
		return nil
	}
	s := &streamSocket{socket: socket{raw: raw}, records: records}
	s.onReadable, s.onWritable = s.tryRead, s.tryWrite
	return s
}

// fill reads into the assembler's space.
func (s *streamSocket) fill() (int, error) { return s.Read(nil) }

func (s *streamSocket) Read(p []byte) (int, error) {
	s.into = p
	s.poll.begin()
	n, err := s.got.result("read", s.raw.Read(s.onReadable))
	s.into = nil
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
	for {
		if s.got.call(sysRead, fd, unsafe.Pointer(&p[0]), len(p)); s.got.errno != unix.EAGAIN {
			s.poll.end()
			return true
		}
		if !s.poll.again(fd) {
			break
		}
	}
	if s.into == nil {
		s.records.Trim()
	}
	return false
}

// write sends as much of parts as one system call takes.
func (s *streamSocket) write(parts [][]byte, wait bool) (int, error) {
	s.iov, s.wait = s.iov[:0], wait
	for _, part := range parts[:min(len(parts), maxIovecs)] {
		s.iov = append(s.iov, iovec(part))
	}
	defer clear(s.iov)
	return s.put.result("write", s.raw.Write(s.onWritable))
}

func (s *streamSocket) tryWrite(fd uintptr) bool {
	if len(s.iov) == 1 {
		s.put.call(sysWrite, fd, unsafe.Pointer(s.iov[0].Base), int(s.iov[0].Len))
	} else {
		s.put.call(unix.SYS_WRITEV, fd, unsafe.Pointer(&s.iov[0]), len(s.iov))
	}
	return s.put.errno != unix.EAGAIN || !s.wait
}

const sysRead, sysWrite = unix.SYS_READ, unix.SYS_WRITE

func iovec(b []byte) unix.Iovec {
	v := unix.Iovec{Base: &b[0]}
	v.SetLen(len(b))
	return v
}
