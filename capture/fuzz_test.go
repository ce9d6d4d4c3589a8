package capture

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/packets"
)

// checkEnd checks what holds after any input.
func (r *run) checkEnd(t *testing.T) {
	for _, m := range r.flush().got {
		if len(m.Body) > m.Size {
			t.Errorf("%+v", m)
		}
	}
	if r.buffered != 0 {
		t.Errorf("%d bytes are held after Flush", r.buffered)
	}
}

func TestDamagedPackets(t *testing.T) {
	c := newConn()
	opening := c.Open()
	ips, _ := conversation(c, 6)
	ips = slices.Concat(opening, ips, packets.Fragments(clientAddr, serverAddr, 1, 24, callMsg(9, filler(40))), [][]byte{c.Close(client)})
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		r := newRun()
		for i := range ips {
			ip := slices.Clone(ips[i])
			switch random.IntN(12) {
			case 0:
				ip = ips[random.IntN(len(ips))]
			case 1:
				ip = ip[:random.IntN(len(ip))]
			case 2, 3: // in the headers of IP, TCP or RPC
				ip[random.IntN(min(len(ip), 60))] ^= 1 << random.IntN(8)
			case 4:
				r.clock = r.clock.Add(time.Second << random.IntN(11))
			}
			r.feed(ip)
		}
		r.checkEnd(t)
	}
}

// FuzzDecoder reads its input as packets, each after a byte with its length.
func FuzzDecoder(f *testing.F) {
	c := newConn()
	v6 := netip.MustParseAddrPort("[::1]:111")
	for _, ips := range [][][]byte{
		slices.Concat(c.Open(), c.Split(client, 30, callRec(1, filler(40))), c.Split(server, 99, replyRec(1, nil)), [][]byte{c.Close(client)}),
		slices.Concat(c.Split(client, 99, callRec(2, nil)), c.Split(server, 20, replyRec(2, filler(40)))),
		packets.Fragments(clientAddr, serverAddr, 1, 24, callMsg(1, nil)),
		append(packets.Fragments(v6, v6, 1, 32, packets.Call(1, 100000, 2, 3, header.Auth{}, words(1, 1, 6, 0))), packets.UDP(v6, v6, packets.Reply(1, words(9)))),
	} {
		var input []byte
		for _, ip := range ips {
			input = append(append(input, byte(len(ip))), ip...)
		}
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		r := newRun()
		for len(input) > 0 {
			end := min(1+int(input[0]), len(input))
			r.clock = r.clock.Add(30 * time.Millisecond)
			r.feed(input[1:end])
			input = input[end:]
		}
		r.checkEnd(t)
	})
}
