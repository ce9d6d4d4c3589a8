package main

import (
	"github.com/oncrpc/oncrpc/nfs"
)

// nfsDialer returns the options with which the nfs commands reach a URL.
func (a *app) nfsDialer(_ string) (*nfs.Dialer, error) {
	return &nfs.Dialer{RPC: a.untilSilent()}, nil
}
