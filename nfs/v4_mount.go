package nfs

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
)

const (
	defaultLease = 90      // seconds, for a server that states none
	maxPseudo    = 100_000 // entries of the tree that joins a server's exports
)

var putRoot = op{Argop: nfs4.OP_PUTROOTFH}

// dialV4 starts a session.
func (d *Dialer) dialV4(ctx context.Context, u *location) (v *v4, err error) {
	v = &v4{at: u, name: newClientName(), start: time.Now(), revoked: make(chan bool, 1), opens: make(map[*file4]bool)}
	if v.ceiling, err = transferCeiling(d.RPC.MaxRecord, maxTransfer+overread); err != nil {
		return nil, err
	}
	v.nfsd, err = d.dialService(ctx, u, nfs4.NFS4_PROGRAM, nfs4.NFS_V4, cmp.Or(u.nfsPort, nfsPort))
	if err != nil && u.nfsPort == 0 && ctx.Err() == nil {
		if listed, e := d.dialService(ctx, u, nfs4.NFS4_PROGRAM, nfs4.NFS_V4, 0); e == nil {
			v.nfsd, err = listed, nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to NFSv4: %w", err)
	}
	v.caller = rpc.Idempotent(v.nfsd)
	v.life, v.end = context.WithCancel(context.Background())
	for range maxRetries {
		if _, err = v.session(ctx); err != errSessionLost {
			break
		}
	}
	if err != nil {
		_ = v.close() // the first error matters
		return nil, err
	}
	return v, nil
}

// mount finds the export that holds a path. It is unlisted if MOUNT has none for it.
func (v *v4) mount(ctx context.Context, dir string, unlisted bool) (m *mounted, err error) {
	defer func() {
		if err != nil {
			_ = v.close() // the first error matters
		}
	}()
	names := strings.FieldsFunc(dir, func(r rune) bool { return r == '/' })
	trail, err := v.trail(ctx, names)
	if len(trail) == 0 || err != nil && err != syscall.ENOENT && (!refused(err) || err == syscall.EPERM) {
		return nil, v.nfsd.explainRefusal(err)
	}
	top := len(trail) - 1
	for top > 0 && !trail[top].isMountOn(&trail[top-1]) {
		top--
	}
	root := trail[top].handle
	a, e := v.describe(ctx, putfh(root), limitAttrs|spaceAttrs)
	switch {
	case e != nil:
		return nil, v.nfsd.explainRefusal(e)
	case top == 0 && err == syscall.ENOENT && (a.lacksStorage() || unlisted) && v.readOnly(ctx, &trail[len(trail)-1].node):
		exports, _ := v.exports(ctx)
		outside := outsideExports(exports)
		if !v.nfsd.reserved.Load() { // a server may hide an export for that
			outside.note += "; " + reservedPortNote
		}
		return nil, outside
	}
	s := v.current.Load()
	pick := func(most uint64, room int) int {
		return int(min(cmp.Or(most, maxTransfer), uint64(min(room, v.ceiling, maxTransfer))))
	}
	v.export, v.readSize, v.writeSize = names[:top], pick(a.maxRead, s.maxRead()), pick(a.maxWrite, s.maxWrite())
	v.mayOverread.Store(min(a.maxRead, uint64(min(s.maxRead(), v.ceiling))) >= maxTransfer+overread)
	go v.keep(time.Duration(cmp.Or(a.lease, defaultLease)) * time.Second)
	return &mounted{v, "/" + path.Join(v.export...), root}, nil
}

// trail returns the top of the server's tree, and the directories that names lead
// through from there.
func (v *v4) trail(ctx context.Context, names []string) ([]attrs4, error) {
	top, err := v.describe(ctx, putRoot, mountAttrs)
	if err != nil {
		return nil, err
	}
	if !top.isDir() {
		return nil, badReply("the top of the server's tree is no directory")
	}
	trail := []attrs4{top}
	for len(trail) <= len(names) && err == nil {
		var found []attrs4
		found, err = v.descend(ctx, putfh(trail[len(trail)-1].handle), names[len(trail)-1:], mountAttrs)
		if trail = append(trail, found...); !trail[len(trail)-1].isDir() {
			return trail[:len(trail)-1], nil
		}
	}
	return trail, err
}

// isMountOn reports whether a is the top of an export or a file system.
func (a *attrs4) isMountOn(parent *attrs4) bool {
	const both = 1<<nfs4.FATTR4_FILEID | 1<<nfs4.FATTR4_MOUNTED_ON_FILEID
	return a.FSID != parent.FSID || a.mask&both == both && a.mountedOn != a.FileID
}

// lacksStorage is one sign of the tree that only joins exports, though not on Linux.
func (a *attrs4) lacksStorage() bool { return a.space.TotalBytes == 0 }

// readOnly is the other sign.
func (v *v4) readOnly(ctx context.Context, dir *node) bool {
	return v.access(ctx, dir, use{write: true}) != nil
}

func (v *v4) root(ctx context.Context) (handle, error) {
	trail, err := v.trail(ctx, v.export)
	if len(trail) <= len(v.export) {
		return nil, cmp.Or[error](err, syscall.ENOTDIR)
	}
	return trail[len(v.export)].handle, nil
}

func (v *v4) transferSizes() (read, write int) { return v.readSize, v.writeSize }

// exports searches the server's tree for the places where exports begin.
func (v *v4) exports(ctx context.Context) ([]Export, error) {
	top, err := v.describe(ctx, putRoot, mountAttrs|spaceAttrs)
	if err != nil {
		return nil, err
	}
	if !top.lacksStorage() || !v.readOnly(ctx, &top.node) {
		return []Export{{Path: "/", ClientsUnknown: true}}, nil
	}
	type pseudoDir struct {
		path   string
		handle handle
	}
	var exports []Export
	budget := maxPseudo
	for todo := []pseudoDir{{"/", top.handle}}; len(todo) > 0; todo = todo[1:] {
		dir := todo[0]
		sort := func(list []nfs4.Entry4) error {
			if budget -= 1 + len(list); budget < 0 || len(dir.path) > maxTarget {
				return fmt.Errorf("the tree of exports has more than %d entries, or a path of more than %d bytes", maxPseudo, maxTarget)
			}
			for i := range list {
				var a attrs4
				if err := a.decode(&list[i].Attrs, &v.accounts); err != nil {
					return err
				}
				switch name := path.Join(dir.path, list[i].Name); {
				case !a.complete() || a.isMountOn(&top):
					exports = append(exports, Export{Path: name, ClientsUnknown: true})
				case a.isDir():
					todo = append(todo, pseudoDir{name, slices.Clone(a.handle)})
				}
			}
			return nil
		}
		for at, eof := (cursor{}), false; !eof; {
			if at, eof, err = v.list(ctx, dir.handle, at, mountAttrs|1<<nfs4.FATTR4_RDATTR_ERROR, sort); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(exports, func(a, b Export) int { return strings.Compare(a.Path, b.Path) })
	return exports, nil
}
