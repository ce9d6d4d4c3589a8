package nfs

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// maxCreateRaces is how often OpenFile lets others create and remove its file.
const maxCreateRaces = 8

// Create opens a file for reading and writing. It empties one that exists, and
// makes a new one with the permissions 0666, less the umask.
func (f *FS) Create(name string) (*File, error) {
	return f.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o666)
}

// OpenFile opens a file with the flags of [os.OpenFile]. A new file gets the
// permissions perm, less the umask that the process had when it dialed.
//
// O_EXCL is atomic among all clients. O_APPEND is atomic only within this FS, as
// NFS can write only at a stated offset.
func (f *FS) OpenFile(name string, flag int, perm fs.FileMode) (file *File, err error) {
	err = f.retry(func() (err error) {
		file, err = f.openFile(name, flag, perm)
		return err
	})
	return file, pathError("open", name, err)
}

// WriteFile replaces the contents of a file, or makes it with the permissions
// perm, less the umask. When it returns nil, the data is on stable storage.
func (f *FS) WriteFile(name string, data []byte, perm fs.FileMode) error {
	file, err := f.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

func accessMode(flag int) (read, write bool) {
	return flag&os.O_WRONLY == 0, flag&(os.O_WRONLY|os.O_RDWR) != 0
}

func (f *FS) openFile(name string, flag int, perm fs.FileMode) (*File, error) {
	var u use
	u.read, u.write = accessMode(flag)
	u.write = u.write || flag&os.O_TRUNC != 0
	var p *place
	var file *opened
	var err error
	if flag&os.O_CREATE != 0 {
		if p, file, err = f.create(name, perm&^f.umask, flag&os.O_EXCL != 0, u); file != nil {
			return f.newFile(name, file, flag), nil
		}
	} else if file, err = f.openPlain(name, u); file == nil && err == nil {
		p, err = f.find(name, following)
	}
	if file == nil && err == nil {
		file, err = f.admit(p.file, u)
	}
	if err != nil {
		return nil, err
	}
	if flag&os.O_TRUNC != 0 {
		if err := f.apply(f.ctx, &file.node, file.stream, change{size: new(int64(0))}); err != nil {
			file.close(f.ctx)
			return nil, err
		}
		file.Size = 0
	}
	return f.newFile(name, file, flag), nil
}

// openPlain is [protocol.openPath] for a path.
func (f *FS) openPlain(path string, u use) (*opened, error) {
	names, slash, err := splitPath(path)
	if names = slices.Concat(f.prefix, names); err != nil || slash || slices.ContainsFunc(names, isDots) {
		return nil, err
	}
	return f.proto.openPath(f.ctx, *f.root.handle.Load(), names, u)
}

// create finds a file, or makes and opens one. It tries making it first, which is
// then one call.
func (f *FS) create(name string, perm fs.FileMode, exclusive bool, u use) (found *place, made *opened, err error) {
	mode := toParent
	for range maxCreateRaces {
		p, err := f.walk(name, mode)
		switch {
		case err != nil:
			return nil, nil, err
		case p.slash:
			return nil, nil, syscall.EISDIR
		case p.file == nil:
		case exclusive:
			return nil, nil, syscall.EEXIST
		case p.file.isDir():
			return nil, nil, syscall.EISDIR
		default:
			return p, nil, nil
		}
		created, stream, err := f.proto.create(f.ctx, p.dir, p.name, perm, exclusive, u)
		if err == nil {
			return nil, &opened{created, stream}, nil
		}
		// Any refusal of a blind attempt may only mean that the name exists.
		raced := err == syscall.EEXIST
		if !refused(err) || err == syscall.ESTALE || exclusive && raced || !mode.skipLast && !raced {
			return nil, nil, err
		}
		mode = walkMode{follow: !exclusive}
	}
	return nil, nil, syscall.EEXIST
}

// admit opens an existing file.
func (f *FS) admit(file *node, u use) (*opened, error) {
	switch {
	case file.isDir() && u.write:
		return nil, syscall.EISDIR
	case !file.isDir() && !file.Mode.IsRegular():
		return nil, syscall.ENXIO // NFS gives only the names of devices, pipes and sockets
	}
	stream, err := f.proto.open(f.ctx, file, u)
	if err != nil {
		return nil, err
	}
	return &opened{*file, stream}, nil
}
