package report

import (
	"os"
	"regexp"
	"runtime"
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
