//go:build !unix

package fscopy

import "io/fs"

func localOwner(fs.FileInfo) (uid, gid int, ok bool) { return 0, 0, false }
