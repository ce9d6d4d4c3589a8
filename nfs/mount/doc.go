// Package mount holds the messages and procedures of MOUNT version 3 (RFC 1813),
// which lists a server's exports and gives NFSv3 clients their first file handle.
package mount

//go:generate go tool rpcgen -specialize mount.x
