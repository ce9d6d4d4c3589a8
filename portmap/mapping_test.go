package portmap_test

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/rpc"
)

func TestParseAddr(t *testing.T) {
	for uaddr, want := range map[string]string{
		"192.0.2.7.203.81":                 "192.0.2.7:52049",
		"0.0.0.0.0.111":                    "0.0.0.0:111",
		"::.0.111":                         "[::]:111",
		"2001:db8:0:0:0:0:0:1.255.255":     "[2001:db8::1]:65535",
		"::ffff:192.0.2.7.8.1":             "[::ffff:192.0.2.7]:2049",
		"64:ff9b::192.0.2.7.8.1":           "[64:ff9b::c000:207]:2049",
		"fe80::1%the-servers-own-zone.8.1": "[fe80::1]:2049",
	} {
		equal(t, uaddr, must(portmap.ParseAddr(uaddr))(t), netip.MustParseAddrPort(want))
	}
	for _, bad := range []string{"", ".", "..", "8.1", "192.0.2.7", "192.0.2.7.8", "192.0.2.7.256.1", "192.0.2.7.-1.1", "192.0.2.7.8.", "[::1].8.1", "::1", "host.8.1", "/run/x.1.1"} {
		_, err := portmap.ParseAddr(bad)
		mentions(t, err, "not a universal address")
	}
	equal(t, "zone", portmap.FormatAddr(netip.MustParseAddrPort("[fe80::1%eth0]:2049")), "fe80::1.8.1")
}

func FuzzParseAddr(f *testing.F) {
	f.Add("192.0.2.7.203.81")
	f.Add("::ffff:192.0.2.7.8.1")
	f.Fuzz(func(t *testing.T, uaddr string) {
		if ap, err := portmap.ParseAddr(uaddr); err == nil {
			equal(t, uaddr, must(portmap.ParseAddr(portmap.FormatAddr(ap)))(t), ap)
		}
	})
}

func TestMappings(t *testing.T) {
	if !testnet.Isolate(t) {
		return
	}
	programs := []rpc.ProgramVersion{{Prog: 7, Vers: 1}}
	for _, tc := range []struct{ network, addr, want string }{
		{"tcp", ":2050", "tcp 0.0.0.0.8.2, tcp6 ::.8.2"},
		{"tcp4", ":2050", "tcp 0.0.0.0.8.2"},
		{"tcp6", ":2050", "tcp6 ::.8.2"},
		{"tcp", "[::1]:2050", "tcp6 ::1.8.2"},
		{"udp", ":2050", "udp 0.0.0.0.8.2, udp6 ::.8.2"},
		{"udp6", ":2050", "udp6 ::.8.2"},
		{"udp", "127.0.0.1:2050", "udp 127.0.0.1.8.2"},
		{"unix", "/run/seven", "local /run/seven"},
	} {
		var mappings []portmap.Mapping
		if strings.HasPrefix(tc.network, "udp") {
			pc := must(net.ListenPacket(tc.network, tc.addr))(t)
			mappings = portmap.PacketMappings(programs, pc)
			pc.Close()
		} else {
			l := must(net.Listen(tc.network, tc.addr))(t)
			mappings = portmap.Mappings(programs, l)
			l.Close()
		}
		var got []string
		for _, m := range mappings {
			equal(t, "program", rpc.ProgramVersion{Prog: m.Prog, Vers: m.Vers}, programs[0])
			got = append(got, m.Netid+" "+m.Addr)
		}
		equal(t, tc.network+" at "+tc.addr, strings.Join(got, ", "), tc.want)
	}
}
