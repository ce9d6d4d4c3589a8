// Package capture finds the ONC RPC messages in captured traffic.
//
// A [Decoder] takes plain bytes: whole IP packets, UDP payloads, or the bytes
// of a TCP stream. It joins IP fragments, TCP segments and records, recognizes
// RPC on any port, pairs replies with their calls, and finds its way back after
// lost packets. Its memory is bounded whatever the input.
//
// This package does not import gopacket, so programs on any version of that can
// feed it. Package rpclayer has the gopacket layers and reads capture files.
package capture
