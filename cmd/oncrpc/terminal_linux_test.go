package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/oncrpc/oncrpc/internal/testnet"
)

// onTerminal runs the command on a terminal of 60 columns, and returns all that it
// wrote there.
func onTerminal(t *testing.T, args ...string) string {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	testnet.Check(t, err)
	defer screen.Close()
	fd := int(screen.Fd())
	testnet.Check(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	testnet.Check(t, unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 60}))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	testnet.Check(t, err)
	tty, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	testnet.Check(t, err)
	go func() {
		defer tty.Close()
		run(t.Context(), args, strings.NewReader(""), tty, tty)
	}()
	shown, _ := io.ReadAll(screen) // it ends with EIO
	return strings.ReplaceAll(string(shown), "\r\n", "\n")
}
