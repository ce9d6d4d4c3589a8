package nfs

import (
	"context"
	"io/fs"
	"sync"
	"syscall"

	"github.com/oncrpc/oncrpc/nfs/nfs4"
)

// nodeSize is more than the results of LOOKUP and GETATTR take with usual owners.
const nodeSize = 512

// descend looks up as many names as fit in one COMPOUND, from where start leads.
// It keeps to the rules of [protocol.lookup].
func (v *v4) descend(ctx context.Context, start op, names []string, mask attrMask) ([]attrs4, error) {
	var c compound
	err := v.run(ctx, &c, func(s *session4) error {
		c.set(start)
		describe, room := getattr4(mask), s.maxWrite()
		for i, name := range names {
			room -= len(name) + 28
			if i > 0 && (room < 0 || uint32(len(c.ops)+2) > s.limits.CaMaxoperations || (i+1)*nodeSize > s.maxRead()) {
				break
			}
			c.ops = append(c.ops, nfs4.NewNfsArgop4Oplookup(nfs4.LOOKUP4args{Objname: name}), describe)
		}
		return nil
	})
	done := c.done()
	found := make([]attrs4, 0, len(done)/2)
	for i := 2; i < len(done); i += 2 {
		a, err := v.described(&done[i])
		if err != nil {
			return found, err
		}
		if found = append(found, a); !a.isDir() {
			return found, nil
		}
	}
	switch err {
	case Status(nfs4.NFS4ERR_REP_TOO_BIG), Status(nfs4.NFS4ERR_TOO_MANY_OPS), Status(nfs4.NFS4ERR_RESOURCE):
		if len(found) > 0 {
			err = nil // the rest takes another call
		}
	case Status(nfs4.NFS4ERR_REQ_TOO_BIG):
		err = syscall.ENAMETOOLONG
	}
	return found, err
}

func (v *v4) lookup(ctx context.Context, dir handle, names []string) ([]node, error) {
	found, err := v.descend(ctx, putfh(dir), names, nodeAttrs)
	nodes := make([]node, len(found))
	for i := range found {
		nodes[i] = found[i].node
	}
	return nodes, err
}

// describe returns attributes of the file that start leads to.
func (v *v4) describe(ctx context.Context, start op, mask attrMask) (attrs4, error) {
	res, err := v.call(ctx, start, getattr4(mask))
	switch {
	case err != nil:
		return attrs4{}, err
	case mask&nodeAttrs == 0:
		return v.attrs4(&res[1])
	}
	return v.described(&res[1])
}

func (v *v4) getattr(ctx context.Context, h handle) (Attr, error) {
	a, err := v.describe(ctx, putfh(h), nodeAttrs)
	return a.Attr, err
}

func (v *v4) space(ctx context.Context, h handle) (Space, error) {
	a, err := v.describe(ctx, putfh(h), spaceAttrs)
	return a.space, err
}

func (v *v4) setattr(ctx context.Context, h handle, c change) error {
	return (&file4{v: v, handle: h}).setattr(ctx, c)
}

func (v *v4) readlink(ctx context.Context, h handle) (string, error) {
	res, err := v.call(ctx, putfh(h), op{Argop: nfs4.OP_READLINK})
	if err != nil {
		return "", err
	}
	return res[1].Opreadlink().Resok4.Link, nil
}

// entries4 recycles the decoded form of pages.
var entries4 = sync.Pool{New: func() any { return new([]nfs4.Entry4) }}

// list reads a page, and hands its entries to use, which must keep none.
func (v *v4) list(ctx context.Context, dir handle, at cursor, mask attrMask, use func([]nfs4.Entry4) error) (next cursor, eof bool, err error) {
	var c compound
	room := entries4.Get().(*[]nfs4.Entry4)
	err = v.run(ctx, &c, func(s *session4) error {
		size := uint32(min(pageSize(v.readSize), s.maxRead()))
		c.res.Resarray = []nfs4.NfsResop4{2: nfs4.NewNfsResop4Opreaddir(nfs4.READDIR4res{Resok4: nfs4.READDIR4resok{Reply: nfs4.Dirlist4{Entries: *room}}})}
		c.set(putfh(dir), nfs4.NewNfsArgop4Opreaddir(nfs4.READDIR4args{
			Cookie: at.cookie, Cookieverf: nfs4.Verifier4(at.verifier), Dircount: size, Maxcount: size, AttrRequest: mask.bitmap(),
		}))
		return nil
	})
	if err == Status(nfs4.NFS4ERR_NOT_SAME) {
		err = errBadCookie
	}
	if err != nil {
		return at, false, err
	}
	ok := &c.done()[1].Opreaddir().Resok4
	*room, next = ok.Reply.Entries, cursor{at.cookie, verifier(ok.Cookieverf)}
	defer entries4.Put(room)
	if n := len(*room); n > 0 {
		next.cookie = (*room)[n-1].Cookie
	}
	return next, ok.Reply.Eof, use(*room)
}

func (v *v4) readdir(ctx context.Context, dir handle, at cursor) (p page, err error) {
	convert := func(list []nfs4.Entry4) error {
		p.entries = make([]entry, len(list))
		var handles []byte
		for i := range list {
			var a attrs4
			if err := a.decode(&list[i].Attrs, &v.accounts); err != nil {
				return err
			}
			e := &p.entries[i]
			switch e.name = list[i].Name; {
			case a.failure == nfs4.NFS4ERR_WRONGSEC || a.failure == nfs4.NFS4ERR_MOVED:
				e.node.Mode = fs.ModeDir // the top of another export
			case a.failure == nfs4.NFS4_OK && a.complete():
				if cap(handles)-len(handles) < len(a.handle) {
					handles = make([]byte, 0, len(a.handle)*min(len(list)-i, 256))
				}
				handles = append(handles, a.handle...)
				e.node = node{handle: handles[len(handles)-len(a.handle) : len(handles) : len(handles)], Attr: a.Attr}
			}
		}
		return nil
	}
	p.next, p.eof, err = v.list(ctx, dir, at, nodeAttrs|1<<nfs4.FATTR4_RDATTR_ERROR, convert)
	if err == syscall.EACCES { // the names alone may still be allowed
		p.next, p.eof, err = v.list(ctx, dir, at, 0, convert)
	}
	return p, err
}

func (v *v4) change(ctx context.Context, ops ...op) error {
	_, err := v.call(ctx, ops...)
	return err
}

func (v *v4) make(ctx context.Context, dir handle, name string, kind nfs4.Createtype4, mode fs.FileMode) error {
	return v.change(ctx, putfh(dir), nfs4.NewNfsArgop4Opcreate(nfs4.CREATE4args{Objtype: kind, Objname: name, Createattrs: withMode4(mode)}))
}

func (v *v4) mkdir(ctx context.Context, dir handle, name string, mode fs.FileMode) error {
	return v.make(ctx, dir, name, nfs4.Createtype4{Type: nfs4.NF4DIR}, mode)
}

func (v *v4) symlink(ctx context.Context, dir handle, name, target string) error {
	return v.make(ctx, dir, name, nfs4.Createtype4{Type: nfs4.NF4LNK, Linkdata: target}, fs.ModePerm)
}

func (v *v4) link(ctx context.Context, file *node, dir handle, name string) error {
	return v.change(ctx, putfh(file.handle), op{Argop: nfs4.OP_SAVEFH}, putfh(dir), nfs4.NewNfsArgop4Oplink(nfs4.LINK4args{Newname: name}))
}

func (v *v4) rename(ctx context.Context, from, to *place) error {
	return v.change(ctx, putfh(from.dir), op{Argop: nfs4.OP_SAVEFH}, putfh(to.dir),
		nfs4.NewNfsArgop4Oprename(nfs4.RENAME4args{Oldname: from.name, Newname: to.name}))
}

func (v *v4) remove(ctx context.Context, dir handle, name string, _ bool) error {
	return v.change(ctx, putfh(dir), nfs4.NewNfsArgop4Opremove(nfs4.REMOVE4args{Target: name}))
}
