package capture_test

import (
	"encoding/hex"
	"fmt"
	"net/netip"
	"time"

	"github.com/oncrpc/oncrpc/capture"
)

func Example() {
	d := capture.NewDecoder(func(m *capture.Message) {
		if m.Kind == capture.Reply && m.Paired {
			fmt.Println(m.Prog, m.Vers, m.Num, m.Status(), m.Latency)
		}
	})
	client, server := netip.MustParseAddrPort("192.0.2.2:900"), netip.MustParseAddrPort("192.0.2.1:2049")
	call, _ := hex.DecodeString("000000070000000000000002000186a3000000030000000000000000000000000000000000000000")
	reply, _ := hex.DecodeString("000000070000000100000000000000000000000000000000")

	now := time.Now()
	d.Datagram(now, client, server, call)
	d.Datagram(now.Add(2*time.Millisecond), server, client, reply)
	d.Flush()
	// Output: 100003 3 0 SUCCESS 2ms
}
