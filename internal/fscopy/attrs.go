package fscopy

import (
	"io/fs"
	"time"

	"github.com/oncrpc/oncrpc/nfs"
)

const specialBits = fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

func owner(info fs.FileInfo) (uid, gid int, ok bool) {
	if attr, ok := info.Sys().(*nfs.Attr); ok {
		return knownID(attr.UID, attr.Owner), knownID(attr.GID, attr.Group), true
	}
	return localOwner(info)
}

// knownID returns -1 for a name that stands for no local account.
func knownID(id uint32, name string) int {
	if name != "" && id == 65534 {
		return -1
	}
	return int(id)
}

// copyOwner gives a file the owner and group of model, or as much of that as is
// allowed, and reports whether it has both.
func copyOwner(dir target, name string, model fs.FileInfo) bool {
	uid, gid, ok := owner(model)
	if !ok || dir.Lchown(name, uid, gid) == nil {
		return ok && uid != -1 && gid != -1
	}
	_ = dir.Lchown(name, -1, gid) // only members of the group may
	return false
}

// preserve gives a file the owner, modification time and mode of model. Setuid and
// setgid are kept only along with the owner.
func preserve(dir target, name string, model fs.FileInfo) error {
	mode := model.Mode() & (fs.ModePerm | specialBits)
	if !copyOwner(dir, name, model) {
		mode &^= fs.ModeSetuid | fs.ModeSetgid
	}
	if err := dir.Chtimes(name, time.Time{}, model.ModTime()); err != nil {
		return err
	}
	return dir.Chmod(name, mode)
}

// inherit gives a file the owner and permissions of the one that it replaces. New
// contents never get setuid or setgid.
func inherit(dir target, name string, old fs.FileInfo) error {
	copyOwner(dir, name, old)
	return dir.Chmod(name, old.Mode().Perm())
}
