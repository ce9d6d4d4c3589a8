// Package rasky compares the reflection in package xdr with
// github.com/rasky/go-xdr, for bytes and for speed. It holds only tests.
package rasky
