//go:build race

package rpc

import "sync/atomic"

var ioSync atomic.Uint32

// raceSync tells the race detector that a write happens before the read that
// sees it, as package syscall does for its own calls.
func raceSync() { ioSync.Add(1) }
