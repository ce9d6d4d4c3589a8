// Package relay stands between a client and a server on loopback, and spoils
// their traffic for tests.
package relay

import (
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"testing"
	"time"
)

// Loss is what may happen to each datagram, in either direction.
type Loss struct {
	Seed                   uint64
	Drop, Duplicate, Delay float64 // probabilities
	MaxDelay               time.Duration
}

// UDP relays datagrams to server until the test ends, and returns the address
// for clients. The server sees each client at an address of its own.
func UDP(t testing.TB, server string, loss Loss) string {
	t.Helper()
	front, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	r := &udpRelay{loss: loss, rand: rand.New(rand.NewPCG(loss.Seed, 0))}
	r.wg.Go(func() {
		backs := map[string]net.Conn{}
		buf := make([]byte, maxDatagram)
		for n, client, err := front.ReadFrom(buf); err == nil; n, client, err = front.ReadFrom(buf) {
			back := backs[client.String()]
			if back == nil {
				if back, err = net.Dial("udp", server); err != nil {
					t.Error(err)
					return
				}
				defer back.Close()
				backs[client.String()] = back
				r.wg.Go(func() { r.replies(back, front, client) })
			}
			r.forward(buf[:n], back.Write)
		}
	})
	t.Cleanup(func() {
		front.Close()
		r.wg.Wait()
	})
	return front.LocalAddr().String()
}

const maxDatagram = 64 << 10

type udpRelay struct {
	loss Loss
	wg   sync.WaitGroup
	mu   sync.Mutex
	rand *rand.Rand
}

func (r *udpRelay) replies(back net.Conn, front net.PacketConn, client net.Addr) {
	buf := make([]byte, maxDatagram)
	for n, err := back.Read(buf); err == nil; n, err = back.Read(buf) {
		r.forward(buf[:n], func(b []byte) (int, error) { return front.WriteTo(b, client) })
	}
}

// forward sends b, perhaps. A failure to send is one more loss.
func (r *udpRelay) forward(b []byte, send func([]byte) (int, error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.rand.Float64() < r.loss.Drop {
		return
	}
	for again := true; again; again = r.rand.Float64() < r.loss.Duplicate {
		if r.rand.Float64() < r.loss.Delay {
			late := slices.Clone(b)
			time.AfterFunc(time.Duration(r.rand.Float64()*float64(r.loss.MaxDelay)), func() { _, _ = send(late) })
		} else {
			_, _ = send(b)
		}
	}
}
