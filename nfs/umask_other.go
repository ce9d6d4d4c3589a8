//go:build !unix

package nfs

import "io/fs"

func processUmask() fs.FileMode { return 0o022 }
