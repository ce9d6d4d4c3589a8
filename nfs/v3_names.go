package nfs

import (
	"bytes"
	"context"
	"io/fs"
	"sync"

	"github.com/oncrpc/oncrpc/nfs/nfs3"
)

const maxGuesses = 4096

// guesses remembers directories' handles. They are never trusted: they only let
// all the LOOKUPs of a path leave at once, each confirming the next one's start.
type guesses struct {
	mu      sync.Mutex
	handles map[dirAndName]handle
}

type dirAndName struct{ dir, name string }

// along returns dir, and the handles that the first names probably lead through.
func (g *guesses) along(dir handle, names []string) []handle {
	g.mu.Lock()
	defer g.mu.Unlock()
	dirs := []handle{dir}
	for _, name := range names[:min(len(names), maxParallel)-1] {
		if dir = g.handles[dirAndName{string(dir), name}]; dir == nil {
			break
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

func (g *guesses) learn(dir handle, name string, h handle) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.handles == nil || len(g.handles) >= maxGuesses {
		g.handles = make(map[dirAndName]handle)
	}
	g.handles[dirAndName{string(dir), name}] = h
}

func (v *v3) lookup(ctx context.Context, dir handle, names []string) ([]node, error) {
	dirs := v.guesses.along(dir, names)
	nodes, errs := make([]node, len(dirs)), make([]error, len(dirs))
	parallel(len(dirs), maxParallel, func(i int) bool {
		nodes[i], errs[i] = v.lookupName(ctx, dirs[i], names[i])
		return true
	})
	for i := range nodes {
		n := &nodes[i]
		switch {
		case errs[i] != nil:
			return nodes[:i], errs[i]
		case !n.isDir():
			return nodes[:i+1], nil
		case i+1 == len(dirs) || !bytes.Equal(n.handle, dirs[i+1]):
			v.guesses.learn(dirs[i], names[i], n.handle)
			return nodes[:i+1], nil
		}
	}
	return nodes, nil
}

func (v *v3) lookupName(ctx context.Context, dir handle, name string) (node, error) {
	var res nfs3.LOOKUP3res
	if err := call3(ctx, v, nfs3.NfsV3Lookup, &nfs3.LOOKUP3args{What: dirop3(dir, name)}, &res, &res.Status); err != nil {
		return node{}, err
	}
	return v.node3(ctx, res.Resok.Object.Data, &res.Resok.ObjAttributes)
}

func (v *v3) readdir(ctx context.Context, dir handle, at cursor) (page, error) {
	if !v.noPlus.Load() {
		p, err := v.readdirPlus(ctx, dir, at)
		if !unsupported(err) {
			return p, err
		}
		v.noPlus.Store(true)
	}
	args := nfs3.READDIR3args{Dir: fh3(dir), Cookie: at.cookie, Cookieverf: at.verifier, Count: uint32(pageSize(v.readSize))}
	var res nfs3.READDIR3res
	err := call3(ctx, v, nfs3.NfsV3Readdir, &args, &res, &res.Status)
	list := &res.Resok.Reply
	p := page{make([]entry, len(list.Entries)), cursor{at.cookie, res.Resok.Cookieverf}, list.Eof}
	for i, e := range list.Entries {
		p.entries[i].name, p.next.cookie = e.Name, e.Cookie
	}
	return p, err
}

// plusEntries recycles the decoded form of pages.
var plusEntries = sync.Pool{New: func() any { return new([]nfs3.Entryplus3) }}

func (v *v3) readdirPlus(ctx context.Context, dir handle, at cursor) (page, error) {
	size := uint32(pageSize(v.readSize))
	args := nfs3.READDIRPLUS3args{Dir: fh3(dir), Cookie: at.cookie, Cookieverf: at.verifier, Dircount: size, Maxcount: size}
	var res nfs3.READDIRPLUS3res
	list, room := &res.Resok.Reply, plusEntries.Get().(*[]nfs3.Entryplus3)
	list.Entries = *room
	if err := call3(ctx, v, nfs3.NfsV3Readdirplus, &args, &res, &res.Status); err != nil {
		return page{}, err
	}
	p := page{make([]entry, len(list.Entries)), cursor{at.cookie, res.Resok.Cookieverf}, list.Eof}
	for i := range list.Entries {
		e := &list.Entries[i]
		p.entries[i].name, p.next.cookie = e.Name, e.Cookie
		if e.NameHandle.HandleFollows && e.NameAttributes.AttributesFollow {
			p.entries[i].node = node{handle: e.NameHandle.Handle.Data, Attr: fromFattr3(&e.NameAttributes.Attributes)}
		}
		e.NameHandle.Handle.Data = nil // the entry has it now
	}
	*room = list.Entries
	plusEntries.Put(room)
	return p, nil
}

func (v *v3) create(ctx context.Context, dir handle, name string, mode fs.FileMode, exclusive bool, _ use) (node, stream, error) {
	file, err := v.makeFile(ctx, dir, name, mode, exclusive)
	return file, &file3{v, file.handle}, err
}

func (v *v3) makeFile(ctx context.Context, dir handle, name string, mode fs.FileMode, exclusive bool) (node, error) {
	attrs := withMode3(mode)
	if exclusive {
		how := nfs3.Createhow3{Mode: nfs3.EXCLUSIVE, Verf: newVerifier()}
		switch file, err := v.create3(ctx, dir, name, how); {
		case err == nil:
			attrs.Atime.SetIt, attrs.Mtime.SetIt = nfs3.SET_TO_SERVER_TIME, nfs3.SET_TO_SERVER_TIME
			after, err := v.setattr3(ctx, file.handle, attrs)
			if err != nil {
				return node{}, err
			}
			return v.node3(ctx, file.handle, after)
		case !unsupported(err):
			return node{}, err
		}
	}
	return v.create3(ctx, dir, name, nfs3.Createhow3{Mode: nfs3.GUARDED, ObjAttributes: attrs})
}

func (v *v3) create3(ctx context.Context, dir handle, name string, how nfs3.Createhow3) (node, error) {
	var res nfs3.CREATE3res
	if err := call3(ctx, v, nfs3.NfsV3Create, &nfs3.CREATE3args{Where: dirop3(dir, name), How: how}, &res, &res.Status); err != nil {
		return node{}, err
	}
	if !res.Resok.Obj.HandleFollows {
		return v.lookupName(ctx, dir, name)
	}
	return v.node3(ctx, res.Resok.Obj.Handle.Data, &res.Resok.ObjAttributes)
}

func (v *v3) mkdir(ctx context.Context, dir handle, name string, mode fs.FileMode) error {
	args := nfs3.MKDIR3args{Where: dirop3(dir, name), Attributes: withMode3(mode)}
	var res nfs3.MKDIR3res
	return call3(ctx, v, nfs3.NfsV3Mkdir, &args, &res, &res.Status)
}

func (v *v3) symlink(ctx context.Context, dir handle, name, target string) error {
	args := nfs3.SYMLINK3args{
		Where:   dirop3(dir, name),
		Symlink: nfs3.Symlinkdata3{SymlinkAttributes: withMode3(fs.ModePerm), SymlinkData: target},
	}
	var res nfs3.SYMLINK3res
	return call3(ctx, v, nfs3.NfsV3Symlink, &args, &res, &res.Status)
}

func (v *v3) link(ctx context.Context, file *node, dir handle, name string) error {
	args := nfs3.LINK3args{File: fh3(file.handle), Link: dirop3(dir, name)}
	var res nfs3.LINK3res
	return call3(ctx, v, nfs3.NfsV3Link, &args, &res, &res.Status)
}

func (v *v3) rename(ctx context.Context, from, to *place) error {
	args := nfs3.RENAME3args{From: dirop3(from.dir, from.name), To: dirop3(to.dir, to.name)}
	var res nfs3.RENAME3res
	return call3(ctx, v, nfs3.NfsV3Rename, &args, &res, &res.Status)
}

func (v *v3) remove(ctx context.Context, dir handle, name string, isDir bool) error {
	if !isDir {
		var res nfs3.REMOVE3res
		return call3(ctx, v, nfs3.NfsV3Remove, &nfs3.REMOVE3args{Object: dirop3(dir, name)}, &res, &res.Status)
	}
	var res nfs3.RMDIR3res
	return call3(ctx, v, nfs3.NfsV3Rmdir, &nfs3.RMDIR3args{Object: dirop3(dir, name)}, &res, &res.Status)
}
