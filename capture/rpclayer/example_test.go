package rpclayer_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/oncrpc/oncrpc/capture"
	"github.com/oncrpc/oncrpc/capture/rpclayer"
	"github.com/oncrpc/oncrpc/internal/packets"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/xdr"
)

func Example() {
	file := bytes.NewReader(pcapFile(layers.LinkTypeEthernet, packets.Ethernet(lookupPacket)))

	d := capture.NewDecoder(func(m *capture.Message) {
		if m.Kind == capture.Call && m.Prog == nfs3.NFS_PROGRAM && m.Vers == 3 && m.Num == nfs3.NFSPROC3_LOOKUP {
			var args nfs3.LOOKUP3args
			if err := xdr.Unmarshal(m.Body, &args); err == nil {
				fmt.Printf("%v looks for %q\n", m.Src, args.What.Name)
			}
		}
	})
	if err := rpclayer.ReadFile(d, file); err != nil {
		log.Fatal(err)
	}
	// Output: 192.0.2.2:900 looks for "todo"
}

func ExampleRegisterPorts() {
	frame := packets.Ethernet(lookupPacket)

	rpclayer.RegisterPorts(111, 2049)
	p := gopacket.NewPacket(frame, layers.LinkTypeEthernet, gopacket.DecodeStreamsAsDatagrams)
	if l, ok := p.ApplicationLayer().(*rpclayer.Datagram); ok {
		fmt.Println(l.Kind, l.Prog, l.Vers, l.Num)
	}
	// Output: call 100003 3 3
}
