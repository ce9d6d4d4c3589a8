// Package buildinfo tells the commands their version.
package buildinfo

import (
	"cmp"
	"runtime/debug"
)

// Version returns the versions of the module and of Go.
func Version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(unknown)"
	}
	return cmp.Or(info.Main.Version, "(devel)") + " " + info.GoVersion
}
