// Package yp holds the wire types, clients and server interfaces of NIS, also
// known as YP: version 2 of ypserv, versions 2 and 3 of ypbind, and the callback
// of yppush. Most programs want package nis instead.
package yp

//go:generate go tool rpcgen -specialize yp.x
