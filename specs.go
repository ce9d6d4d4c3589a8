// Package oncrpc holds the specifications of the protocols that this module
// implements. Programs start from packages rpc and xdr, and from cmd/rpcgen.
package oncrpc

import "embed"

// Specs holds the .x files from which the wire packages are generated, under
// their paths in the module. The files of one folder form one specification.
//
//go:embed portmap/rpcb/*.x nfs/*/*.x nis/yp/*.x
var Specs embed.FS
