package rpctls

import "testing"

func TestHost(t *testing.T) {
	for addr, want := range map[string]string{
		"": "localhost", ":111": "localhost", "a.test": "a.test", "a.test:111": "a.test",
		"::1": "::1", "[::1]": "::1", "[fe80::1%eth0]:111": "fe80::1", "fe80::1%eth0": "fe80::1",
	} {
		if got := Host(addr); got != want {
			t.Errorf("Host(%q) = %q, want %q", addr, got, want)
		}
	}
}
