//go:build unix

package nfs

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"
)

var umaskMu sync.Mutex

// processUmask asks Linux. Other systems tell the mask only in exchange for a new
// one, so there a strict one is in force for a moment.
func processUmask() (mask fs.FileMode) {
	status, _ := os.ReadFile("/proc/self/status")
	_, line, _ := strings.Cut(string(status), "\nUmask:")
	if _, err := fmt.Sscanf(line, "%o", &mask); err == nil {
		return mask
	}
	umaskMu.Lock()
	defer umaskMu.Unlock()
	old := syscall.Umask(0o077)
	syscall.Umask(old)
	return fs.FileMode(old)
}
