// Package rpcb holds the wire types and stubs of the binding protocols of
// RFC 1833: the port mapper (version 2) and rpcbind (versions 3 and 4). Package
// portmap is built on it, and is enough for most programs.
package rpcb

//go:generate go tool rpcgen -specialize -o rpcb_xdr.go pmap.x rpcb.x
