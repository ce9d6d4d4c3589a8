// Package generic holds the stubs that rpcgen makes of rmin.x by default.
package generic

//go:generate go tool rpcgen -o rmin_xdr.go ../rmin.x
