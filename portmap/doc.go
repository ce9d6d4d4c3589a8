// Package portmap finds and announces ONC RPC services through a portmapper
// (rpcbind), and contains one. It speaks versions 2, 3 and 4 of RFC 1833.
//
// [Dial] connects to a program by its number. [Serve] serves programs and keeps
// them registered. A [Server] is a portmapper to embed or to run in rpcbind's
// place. Package rpcb has the protocol's own procedures.
//
// Wherever a host is asked for, it is the portmapper's: a name or an IP address,
// with a port if that is not 111. The empty host is this machine.
package portmap
