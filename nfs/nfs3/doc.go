// Package nfs3 holds the messages and procedures of NFS version 3 (RFC 1813),
// for clients and servers. To work with paths and files, use package nfs.
package nfs3

//go:generate go tool rpcgen -specialize nfs3.x
