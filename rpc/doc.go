// Package rpc is a client and server for ONC RPC (RFC 5531, also known as Sun
// RPC) over TCP, UDP, Unix sockets and any other connection.
//
// A [Proc] describes one remote procedure, and both ends use it: [Proc.Handle]
// adds it to a [Server], and [Proc.Call] calls it through a [Client]. rpcgen
// writes these descriptors from a .x file.
//
// A Client carries many calls at once and redials when its connection is lost.
// If that leaves open whether a call ran, the call fails with
// [ErrOutcomeUnknown], unless it was marked [Idempotent].
package rpc
