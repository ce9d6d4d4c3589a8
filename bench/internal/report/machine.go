package report

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
)

var modelName = regexp.MustCompile(`(?m)^model name\s*: (.*)`)

// cpuModel names the processor, or where Linux does not, its architecture.
func cpuModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := modelName.FindSubmatch(info); match != nil {
		return string(match[1])
	}
	return runtime.GOARCH
}

// machine describes the hardware and the compilers.
func machine() string {
	text := fmt.Sprintf("%d cores of %s (%s/%s) with %s", runtime.NumCPU(), cpuModel(), runtime.GOOS, runtime.GOARCH, runtime.Version())
	for _, tool := range [][]string{{"gcc", "gcc", "-dumpfullversion"}, {"libtirpc", "dpkg-query", "-W", "-f=${source:Upstream-Version}", "libtirpc-dev"}} {
		if version, err := exec.Command(tool[1], tool[2:]...).Output(); err == nil {
			text += ", " + tool[0] + " " + strings.TrimSpace(string(version))
		}
	}
	return text
}
