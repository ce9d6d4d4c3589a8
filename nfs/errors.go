package nfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
)

// ErrEscapes means that a name or a symbolic link leads out of the [FS]. It also
// matches [fs.ErrPermission].
var ErrEscapes error = escapeError{}

type escapeError struct{}

func (escapeError) Error() string        { return "path escapes from the directory" }
func (escapeError) Is(target error) bool { return target == fs.ErrPermission }

// A Status is a server's error code. It appears in an error only if no
// [syscall.Errno] has the same meaning.
type Status uint32

// Error returns NFSv3's name for the code, or else NFSv4's.
func (s Status) Error() string {
	if v3 := nfs3.Nfsstat3(s); v3.Valid() {
		return "the server reports " + v3.String()
	}
	if v4 := nfs4.Nfsstat4(s); v4.Valid() {
		return "the server reports " + v4.String()
	}
	return fmt.Sprintf("the server reports status %d", uint32(s))
}

const errBadCookie = Status(nfs3.NFS3ERR_BAD_COOKIE)

// errnos is one to one, so that no code is lost.
var errnos = map[nfs3.Nfsstat3]syscall.Errno{
	nfs3.NFS3ERR_PERM:        syscall.EPERM,
	nfs3.NFS3ERR_NOENT:       syscall.ENOENT,
	nfs3.NFS3ERR_IO:          syscall.EIO,
	nfs3.NFS3ERR_NXIO:        syscall.ENXIO,
	nfs3.NFS3ERR_ACCES:       syscall.EACCES,
	nfs3.NFS3ERR_EXIST:       syscall.EEXIST,
	nfs3.NFS3ERR_XDEV:        syscall.EXDEV,
	nfs3.NFS3ERR_NODEV:       syscall.ENODEV,
	nfs3.NFS3ERR_NOTDIR:      syscall.ENOTDIR,
	nfs3.NFS3ERR_ISDIR:       syscall.EISDIR,
	nfs3.NFS3ERR_INVAL:       syscall.EINVAL,
	nfs3.NFS3ERR_FBIG:        syscall.EFBIG,
	nfs3.NFS3ERR_NOSPC:       syscall.ENOSPC,
	nfs3.NFS3ERR_ROFS:        syscall.EROFS,
	nfs3.NFS3ERR_MLINK:       syscall.EMLINK,
	nfs3.NFS3ERR_NAMETOOLONG: syscall.ENAMETOOLONG,
	nfs3.NFS3ERR_NOTEMPTY:    syscall.ENOTEMPTY,
	nfs3.NFS3ERR_DQUOT:       syscall.EDQUOT,
	nfs3.NFS3ERR_STALE:       syscall.ESTALE,
	nfs3.NFS3ERR_NOTSUPP:     syscall.ENOTSUP,
}

// StatusOf returns the NFS status that err stands for, or 0 if there is none.
func StatusOf(err error) Status {
	if _, failed := errors.AsType[*rpc.CallError](err); failed {
		return 0 // an Errno in it is about the network
	}
	for status, errno := range errnos {
		if errors.Is(err, errno) {
			return Status(status)
		}
	}
	status, _ := errors.AsType[Status](err)
	return status
}

func statusError(status nfs3.Nfsstat3) error {
	if status == nfs3.NFS3_OK {
		return nil
	}
	if errno, ok := errnos[status]; ok {
		return errno
	}
	return Status(status)
}

// refused reports whether err is a server's answer about a file. A failure of the
// network may wrap an Errno too, which is why this package compares with ==.
func refused(err error) bool {
	switch err.(type) { //nolint:errorlint // see above
	case syscall.Errno, Status:
		return true
	}
	return false
}

// unsupported reports whether the server lacks a procedure or a variant of it.
func unsupported(err error) bool {
	return err == syscall.ENOTSUP || errors.Is(err, rpc.ErrProcUnavail)
}

func badReply(format string, args ...any) error {
	return fmt.Errorf("%w: %s", rpc.ErrBadReply, fmt.Sprintf(format, args...))
}

func pathError(op, name string, err error) error {
	if err == nil || err == io.EOF {
		return err
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

func linkError(op, oldname, newname string, err error) error {
	if err == nil {
		return nil
	}
	return &os.LinkError{Op: op, Old: oldname, New: newname, Err: err}
}
