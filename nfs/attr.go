package nfs

import (
	"io/fs"
	"time"

	"github.com/oncrpc/oncrpc/nfs/nfs3"
)

// Attr holds a file's attributes. The Sys method of every [fs.FileInfo] from this
// package returns an *Attr.
type Attr struct {
	Mode                fs.FileMode
	Nlink               uint32
	UID, GID            uint32
	Size                int64
	Used                uint64 // bytes of storage
	Major, Minor        uint32 // of a device
	FSID, FileID        uint64 // together they identify the file on its server
	Atime, Mtime, Ctime time.Time

	// Owner and Group are set if an NFSv4 server gives names, such as
	// alice@example.com, in place of numbers. UID and GID are then those of the local
	// accounts with these names, or 65534 if there are none.
	Owner, Group string
}

// A fileID identifies a file. Handles do not: one file may have several.
type fileID struct{ fsid, fileid uint64 }

func (a *Attr) id() fileID      { return fileID{a.FSID, a.FileID} }
func (a *Attr) isDir() bool     { return a.Mode.IsDir() }
func (a *Attr) isSymlink() bool { return a.Mode&fs.ModeSymlink != 0 }

// SameFile reports whether a and b, which come from one server, describe one file.
func SameFile(a, b fs.FileInfo) bool {
	x, okX := a.Sys().(*Attr)
	y, okY := b.Sys().(*Attr)
	return okX && okY && x.id() == y.id()
}

// Space is the size of a file system, and what is left of it. The available
// amounts are the parts of the free ones that this user may take.
type Space struct {
	TotalBytes, FreeBytes, AvailableBytes uint64
	TotalFiles, FreeFiles, AvailableFiles uint64
}

// An entry is a named file. It is both an fs.DirEntry and an fs.FileInfo.
type entry struct {
	name string
	node
	err error // why a listed file's handle and attributes are unknown
}

func (e *entry) Name() string       { return e.name }
func (e *entry) Size() int64        { return e.node.Size }
func (e *entry) Mode() fs.FileMode  { return e.node.Mode }
func (e *entry) Type() fs.FileMode  { return e.node.Mode.Type() }
func (e *entry) ModTime() time.Time { return e.Mtime }
func (e *entry) IsDir() bool        { return e.isDir() }
func (e *entry) Sys() any           { return &e.Attr }
func (e *entry) String() string     { return fs.FormatFileInfo(e) }

func (e *entry) Info() (fs.FileInfo, error) {
	if e.err != nil {
		return nil, pathError("lstat", e.name, e.err)
	}
	return e, nil
}

// specialBits pairs the Unix mode bits above the permissions with Go's.
var specialBits = [...]struct {
	unix uint32
	mode fs.FileMode
}{{0o4000, fs.ModeSetuid}, {0o2000, fs.ModeSetgid}, {0o1000, fs.ModeSticky}}

func fromUnixMode(unix uint32) fs.FileMode {
	mode := fs.FileMode(unix).Perm()
	for _, bit := range specialBits {
		if unix&bit.unix != 0 {
			mode |= bit.mode
		}
	}
	return mode
}

func toUnixMode(mode fs.FileMode) uint32 {
	unix := uint32(mode.Perm())
	for _, bit := range specialBits {
		if mode&bit.mode != 0 {
			unix |= bit.unix
		}
	}
	return unix
}

// fileType returns the bits for a type's number, which agrees between the versions.
func fileType(number uint32) fs.FileMode {
	if number >= uint32(len(fileTypes)) {
		return fs.ModeIrregular
	}
	return fileTypes[number]
}

var fileTypes = [...]fs.FileMode{
	0:            fs.ModeIrregular,
	nfs3.NF3DIR:  fs.ModeDir,
	nfs3.NF3BLK:  fs.ModeDevice,
	nfs3.NF3CHR:  fs.ModeDevice | fs.ModeCharDevice,
	nfs3.NF3LNK:  fs.ModeSymlink,
	nfs3.NF3SOCK: fs.ModeSocket,
	nfs3.NF3FIFO: fs.ModeNamedPipe,
}
