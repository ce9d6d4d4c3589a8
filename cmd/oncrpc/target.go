package main

import (
	"net"
	"strconv"

	"github.com/spf13/cobra"
)

// A transportFlag is the choice of a network on the command line.
type transportFlag struct{ udp, tcp, ipv4, ipv6 bool }

func (f *transportFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&f.tcp, "tcp", "t", false, "use TCP (the default)")
	cmd.Flags().BoolVarP(&f.udp, "udp", "u", false, "use UDP")
	cmd.Flags().BoolVarP(&f.ipv4, "ipv4", "4", false, "use only IPv4")
	cmd.Flags().BoolVarP(&f.ipv6, "ipv6", "6", false, "use only IPv6")
	cmd.MarkFlagsMutuallyExclusive("tcp", "udp")
	cmd.MarkFlagsMutuallyExclusive("ipv4", "ipv6")
}

func (f *transportFlag) network() string {
	network := "tcp"
	if f.udp {
		network = "udp"
	}
	switch {
	case f.ipv4:
		return network + "4"
	case f.ipv6:
		return network + "6"
	}
	return network
}

// hasPort checks HOST[:PORT], and reports whether the port is there.
func hasPort(host string) (bool, error) {
	_, port, err := net.SplitHostPort(host)
	if err != nil {
		return false, nil
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return false, usagef("the port in %q is not a number from 0 to 65535", host)
	}
	return true, nil
}
