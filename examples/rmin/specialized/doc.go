// Package specialized holds the stubs that rpcgen makes of rmin.x with -specialize.
package specialized

//go:generate go tool rpcgen -specialize -o rmin_xdr.go ../rmin.x
