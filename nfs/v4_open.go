package nfs

import (
	"context"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"github.com/oncrpc/oncrpc/nfs/nfs4"
)

func (v *v4) open(ctx context.Context, file *node, u use) (stream, error) {
	if u.brief || file.isDir() {
		return &file4{v: v, handle: file.handle}, v.access(ctx, file, u)
	}
	f := v.newFile(file.handle, u)
	if err := f.openWith(ctx, new(compound), []op{putfh(file.handle)}, nfs4.Openflag4{}, nfs4.OpenClaim4{Claim: nfs4.CLAIM_FH}); err != nil {
		return nil, err
	}
	f.register()
	return f, nil
}

// openWith makes the file's first OPEN, after the operations that lead there.
func (f *file4) openWith(ctx context.Context, c *compound, way []op, how nfs4.Openflag4, claim nfs4.OpenClaim4, more ...op) error {
	err := f.v.run(ctx, c, func(s *session4) error {
		c.set(slices.Concat(way, []op{f.openOp(s, how, claim)}, more)...)
		return nil
	})
	if len(c.done()) > len(way) {
		f.opened(c)
	} else if c.session != nil && ctx.Err() != nil {
		go f.abandon(c.session, way, claim)
	}
	return err
}

// abandon undoes an OPEN whose reply was not awaited. Another by the same owner
// yields the same stateid.
func (f *file4) abandon(s *session4, way []op, claim nfs4.OpenClaim4) {
	ctx, cancel := context.WithTimeout(f.v.life, time.Minute)
	defer cancel()
	current := nfs4.Stateid4{Seqid: 1} // stands for the one that the operation before returned
	_ = f.v.runIn(ctx, s, new(compound).set(slices.Concat(way, []op{
		f.openOp(s, nfs4.Openflag4{}, claim), nfs4.NewNfsArgop4Opclose(nfs4.CLOSE4args{OpenStateid: current}),
	})...))
}

func (v *v4) access(ctx context.Context, file *node, u use) error {
	want := u.rights(file)
	if want == 0 {
		return nil
	}
	res, err := v.call(ctx, putfh(file.handle), nfs4.NewNfsArgop4Opaccess(nfs4.ACCESS4args{Access: want}))
	if err != nil {
		return err
	}
	if ok := &res[1].Opaccess().Resok4; want&ok.Supported&^ok.Access != 0 {
		return syscall.EACCES
	}
	return nil
}

func (v *v4) create(ctx context.Context, dir handle, name string, mode fs.FileMode, exclusive bool, u use) (node, stream, error) {
	attrs := withMode4(mode)
	if exclusive {
		// Its token makes this hold across a restart, which the session's cache does not.
		both := nfs4.Creatverfattr{CvaVerf: newVerifier(), CvaAttrs: attrs}
		switch file, f, err := v.create4(ctx, dir, name, u, nfs4.Createhow4{Mode: nfs4.EXCLUSIVE4_1, ChCreateboth: both}); err {
		case nil:
			// The server has kept the token in the times.
			attrs.Attrmask = attrMask(1<<nfs4.FATTR4_MODE | 1<<nfs4.FATTR4_TIME_ACCESS_SET | 1<<nfs4.FATTR4_TIME_MODIFY_SET).bitmap()
			attrs.AttrVals = append(attrs.AttrVals, make([]byte, 8)...) // SET_TO_SERVER_TIME4, twice
			if err := f.setattr4(ctx, attrs); err != nil {
				f.close(ctx)
				return node{}, nil, err
			}
			return file, f, nil
		case syscall.ENOTSUP, syscall.EINVAL, Status(nfs4.NFS4ERR_ATTRNOTSUPP):
		default:
			return node{}, nil, err
		}
	}
	return v.create4(ctx, dir, name, u, nfs4.Createhow4{Mode: nfs4.GUARDED4, Createattrs: attrs})
}

func (v *v4) create4(ctx context.Context, dir handle, name string, u use, how nfs4.Createhow4) (node, *file4, error) {
	return v.openName(ctx, []op{putfh(dir)}, name, u, nfs4.Openflag4{Opentype: nfs4.OPEN4_CREATE, How: how})
}

func (v *v4) openPath(ctx context.Context, dir handle, names []string, u use) (*opened, error) {
	way, last, size := []op{putfh(dir)}, len(names)-1, 0
	for i, name := range names {
		if size += len(name) + 12; i < last {
			way = append(way, nfs4.NewNfsArgop4Oplookup(nfs4.LOOKUP4args{Objname: name}))
		}
	}
	if s := v.current.Load(); uint32(len(way)+4) > s.limits.CaMaxoperations || size > s.maxWrite() {
		return nil, nil
	}
	file, f, err := v.openName(ctx, way, names[last], u, nfs4.Openflag4{})
	switch {
	case err == nil:
		return &opened{file, f}, nil
	case refused(err) && err != syscall.ENOENT:
		return nil, nil // perhaps for a symbolic link or a directory
	}
	return nil, err
}

// openName opens a name in the directory that some operations lead to.
func (v *v4) openName(ctx context.Context, way []op, name string, u use, how nfs4.Openflag4) (file node, _ *file4, err error) {
	f, c, claim := v.newFile(nil, u), new(compound), nfs4.OpenClaim4{File: name}
	err = f.openWith(ctx, c, way, how, claim, op{Argop: nfs4.OP_GETFH}, getattr4(nodeAttrs))
	done := c.done()
	if done = done[min(len(way), len(done)):]; len(done) < 2 {
		if len(done) == 1 {
			go f.abandon(c.session, way, claim)
		}
		return node{}, nil, err
	}
	f.handle = handle(done[1].Opgetfh().Resok4.Object)
	if f.register(); err == nil {
		file, err = v.node4(&done[2])
	} else {
		file.Attr, err = v.getattr(ctx, f.handle)
	}
	if err != nil {
		f.close(ctx)
		return node{}, nil, err
	}
	file.handle = f.handle
	return file, f, nil
}
