package portmap_test

import (
	"net"
	"net/netip"
	"slices"
	"testing"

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
	got := portmap.Mappings([]rpc.ProgramVersion{{Prog: 7, Vers: 1}},
		&net.TCPAddr{IP: net.IPv6unspecified, Port: 2049},
		&net.UDPAddr{IP: net.IPv4(192, 0, 2, 7), Port: 1},
		&net.UnixAddr{Net: "unix", Name: "/run/seven"})
	want := []portmap.Mapping{
		{Prog: 7, Vers: 1, Netid: "tcp", Addr: "0.0.0.0.8.1"},
		{Prog: 7, Vers: 1, Netid: "tcp6", Addr: "::.8.1"},
		{Prog: 7, Vers: 1, Netid: "udp", Addr: "192.0.2.7.0.1"},
		{Prog: 7, Vers: 1, Netid: "local", Addr: "/run/seven"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestMappingsOfAListenerForEachIPVersion(t *testing.T) {
	got := portmap.Mappings([]rpc.ProgramVersion{{Prog: 7, Vers: 1}},
		&net.TCPAddr{IP: net.IPv6unspecified, Port: 6},
		&net.TCPAddr{IP: net.IPv4zero, Port: 4})
	want := []portmap.Mapping{
		{Prog: 7, Vers: 1, Netid: "tcp6", Addr: "::.0.6"},
		{Prog: 7, Vers: 1, Netid: "tcp", Addr: "0.0.0.0.0.4"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
