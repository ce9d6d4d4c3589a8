package main

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// widenPipe lets w, if it is a pipe, take a whole batch without waking its reader
// for every 64 KiB.
func widenPipe(w io.Writer) {
	if f, ok := w.(*os.File); ok {
		_, _ = unix.FcntlInt(f.Fd(), unix.F_SETPIPE_SZ, 1<<20) // refused for anything else
	}
}
