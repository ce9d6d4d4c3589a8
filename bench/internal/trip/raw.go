package trip

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"time"
)

// The floors move as many bytes as a call and its reply have, and look at none.
// Each caller has a socket of its own. A stream starts with the two sizes.

func serveRaw(l net.Listener) error {
	return accept(l, func(c net.Conn) error {
		var sizes [2]uint32
		if err := binary.Read(c, binary.BigEndian, &sizes); err != nil {
			return err
		}
		if most := max(sizes[0], sizes[1]); most == 0 || most > 2*payloadSize {
			return errors.New("bad sizes")
		}
		for call := exchange(c, int(sizes[1]), int(sizes[0]), true); ; {
			if err := call(); err != nil {
				return err
			}
		}
	})
}

// exchange returns a function that writes and reads so many bytes.
func exchange(c net.Conn, writes, reads int, readFirst bool) func() error {
	out, in := make([]byte, writes), make([]byte, reads)
	for i := range out {
		out[i] = byte(i) // untouched pages would all be one page in the cache
	}
	first := func() (err error) {
		if len(out) > 0 {
			_, err = c.Write(out)
		}
		return err
	}
	second := func() error {
		_, err := io.ReadFull(c, in)
		return err
	}
	if readFirst {
		first, second = second, first
	}
	return func() error {
		if err := first(); err != nil {
			return err
		}
		return second()
	}
}

func serveRawPacket(pc net.PacketConn) error {
	udp, buf := pc.(*net.UDPConn), make([]byte, 1<<16)
	for {
		n, from, err := udp.ReadFromUDPAddrPort(buf)
		if err != nil {
			return err
		}
		_, _ = udp.WriteToUDPAddrPort(buf[:n], from) // as if lost
	}
}

// exchangePackets is exchange for datagrams. It sends again after a whole second
// of silence, without touching the deadline on every call.
func exchangePackets(c net.Conn, size int) func() error {
	buf := make([]byte, size)
	_ = c.SetReadDeadline(time.Now())
	return func() error {
		_, err := c.Write(buf)
		for timeouts := 0; err == nil; timeouts++ {
			if _, err = c.Read(buf); !errors.Is(err, os.ErrDeadlineExceeded) || timeouts == 10 {
				break
			}
			if err = c.SetReadDeadline(time.Now().Add(time.Second)); timeouts > 0 {
				_, err = c.Write(buf)
			}
		}
		return err
	}
}

func rawBinder(network, addr string, call, reply int) binder {
	return func(_, _ any) (func() error, error) {
		c, err := net.Dial(network, addr)
		if err != nil {
			return nil, err
		}
		if network == "udp" {
			return exchangePackets(c, call), nil
		}
		return exchange(c, call, reply, false), binary.Write(c, binary.BigEndian, [2]uint32{uint32(call), uint32(reply)})
	}
}

func dialRaw(network, addr string, w work) (binder, error) {
	call, reply := w.sizes()
	return rawBinder(network, addr, call, reply), nil
}

// dialStream moves the payloads one way and never waits for an answer.
func dialStream(network, addr string, w work) (binder, error) {
	if call, reply := w.sizes(); call > reply {
		return rawBinder(network, addr, payloadSize, 0), nil
	}
	return rawBinder(network, addr, 0, payloadSize), nil
}
