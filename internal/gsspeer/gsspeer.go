// Package gsspeer builds a libtirpc client and server that speak RPCSEC_GSS, for
// tests and benchmarks. c/echo.c describes how to drive them.
package gsspeer

import (
	_ "embed"

	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/rpc"
)

// Echo returns its argument. It is the peer's only procedure but for 0.
var Echo = &rpc.Proc[[]byte, []byte]{Prog: 0x20000655, Vers: 1, Num: 1, Name: "ECHO"}

// Header must exist for Build to work. Debian ships it in libkrb5-dev.
const Header = "/usr/include/gssapi/gssapi.h"

//go:embed c/echo.c
var source []byte

// Build returns the path of the program.
func Build(c *peer.C) (string, error) {
	if err := c.WriteFile("echo.c", source); err != nil {
		return "", err
	}
	return c.Build("echo", "-O2", "echo.c", "-pthread", "-lgssapi_krb5")
}
