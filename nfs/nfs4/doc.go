// Package nfs4 holds the messages and procedures of NFS versions 4.0 and 4.1
// (RFC 7530 and RFC 8881), for clients and servers. To work with paths and files,
// use package nfs.
package nfs4

//go:generate go tool rpcgen -specialize nfs4.x
