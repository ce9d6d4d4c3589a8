package nfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/rpc"
)

const defaultTransfer = 32 << 10 // for a server that states no limit

// dialMountd connects to the MOUNT service. A server with an NFS port of its own
// choosing often serves MOUNT there too, and is unknown to rpcbind.
func (d *Dialer) dialMountd(ctx context.Context, u *location) (*service, error) {
	if u.mountPort != 0 {
		return d.dialService(ctx, u, mount.MOUNT_PROGRAM, 3, u.mountPort)
	}
	ports := []uint16{0, nfsPort}
	if u.nfsPort != 0 && u.nfsPort != nfsPort {
		ports = []uint16{u.nfsPort, 0}
	}
	var first error
	for _, port := range ports {
		s, err := d.dialService(ctx, u, mount.MOUNT_PROGRAM, 3, port)
		if err == nil && port != 0 {
			if err = mount.NewMountV3Client(s).Null(ctx); err != nil {
				s.Close()
			}
		}
		if err == nil {
			return s, nil
		}
		if first == nil || errors.Is(first, rpc.ErrProgUnavail) {
			first = err
		}
	}
	return nil, fmt.Errorf("finding the MOUNT service of NFSv3 (?mountport= can name its port): %w", first)
}

func listExports(ctx context.Context, mountd *service) ([]Export, error) {
	list, err := rpc.Value(mount.NewMountV3Client(mountd).Export(ctx))
	var exports []Export
	for _, node := range list {
		export := Export{Path: node.ExDir}
		for _, group := range node.ExGroups {
			export.Clients = append(export.Clients, group.GrName)
		}
		exports = append(exports, export)
	}
	return exports, mountd.explain(err)
}

// mountV3 mounts the export that holds the URL's path. It takes over mountd.
func (d *Dialer) mountV3(ctx context.Context, u *location, mountd *service) (_ *mounted, err error) {
	v := &v3{mountd: mountd}
	defer func() {
		if err != nil {
			_ = v.close() // the first error matters
		}
	}()
	info, err := v.findExport(ctx, u.path)
	if err != nil {
		return nil, err
	}
	v.nfsd, err = d.dialService(ctx, u, nfs3.NFS_PROGRAM, 3, u.nfsPort)
	if err != nil && u.nfsPort == 0 && ctx.Err() == nil {
		v.nfsd, err = d.dialService(ctx, u, nfs3.NFS_PROGRAM, 3, nfsPort)
	}
	if err != nil {
		return nil, err
	}
	if v.caller, err = d.forExport(u, rpc.Idempotent(v.nfsd), info.AuthFlavors); err != nil {
		return nil, err
	}
	return &mounted{v, v.export, info.Fhandle}, v.learnSizes(ctx, info.Fhandle, d.RPC.MaxRecord)
}

// maxShown is how many items of a server's list an error shows.
const maxShown = 8

// findExport mounts the longest listed export on the way to dir. Since servers may
// keep their list to themselves, it then tries the rest, from the top.
func (v *v3) findExport(ctx context.Context, dir string) (*mount.Mountres3Ok, error) {
	exports, _ := listExports(ctx, v.mountd)
	spelling := make(map[string]string)
	for _, export := range exports {
		spelling[path.Join("/", export.Path)] = export.Path
	}
	var listed, others []string
	for done := false; !done; dir, done = path.Dir(dir), dir == "/" {
		if export, ok := spelling[dir]; ok {
			listed = append(listed, export)
		} else if len(dir) <= mount.MNTPATHLEN {
			others = append(others, dir)
		}
	}
	slices.Reverse(others)
	var first error
	for _, export := range slices.Concat(listed, others) {
		info, err := v.mount(ctx, export)
		if err == nil {
			v.export = export
		}
		if !refused(err) {
			return info, err
		}
		if first == nil || len(listed) == 0 && first == syscall.ENOENT {
			first = err
		}
	}
	if len(listed) > 0 || len(exports) == 0 {
		return nil, v.mountd.explainRefusal(first)
	}
	return nil, outsideExports(exports)
}

// outsideExports is the error for a path that lies in none.
func outsideExports(exports []Export) *noted {
	var paths []string
	for _, export := range exports[:min(len(exports), maxShown)] {
		paths = append(paths, fmt.Sprintf("%q", export.Path))
	}
	if len(exports) > maxShown {
		paths = append(paths, "and more")
	}
	return &noted{syscall.ENOENT, "not within an export; the server has " + cmp.Or(strings.Join(paths, ", "), "none")}
}

func (v *v3) mount(ctx context.Context, export string) (*mount.Mountres3Ok, error) {
	res, err := mount.NewMountV3Client(rpc.Idempotent(v.mountd)).Mnt(ctx, mount.Dirpath(export))
	if err != nil {
		return nil, v.mountd.explain(err)
	}
	return &res.Mountinfo, statusError(nfs3.Nfsstat3(res.FhsStatus)) // the codes agree
}

func (v *v3) root(ctx context.Context) (handle, error) {
	info, err := v.mount(ctx, v.export)
	if err != nil {
		return nil, err
	}
	return info.Fhandle, nil
}

// learnSizes picks sizes that suit the server and fit a record.
func (v *v3) learnSizes(ctx context.Context, root handle, maxRecord int) error {
	var res nfs3.FSINFO3res
	err := call3(ctx, v, nfs3.NfsV3Fsinfo, &nfs3.FSINFO3args{Fsroot: fh3(root)}, &res, &res.Status)
	if err != nil && !unsupported(err) {
		return v.nfsd.explainRefusal(err)
	}
	ceiling, err := transferCeiling(maxRecord, maxTransfer)
	if err != nil {
		return err
	}
	pick := func(most, preferred uint32) int {
		return int(min(cmp.Or(most, preferred, defaultTransfer), uint32(ceiling)))
	}
	r := &res.Resok
	v.readSize, v.writeSize = pick(r.Rtmax, r.Rtpref), pick(r.Wtmax, r.Wtpref)
	return nil
}

func (v *v3) close() (err error) {
	if v.nfsd != nil {
		err = v.nfsd.Close()
	}
	if v.export != "" {
		// The server's list of mounts is only advice, so a failure loses nothing.
		ctx, cancel := context.WithTimeout(context.Background(), unmountTimeout)
		defer cancel()
		_ = mount.NewMountV3Client(v.mountd).Umnt(ctx, mount.Dirpath(v.export))
	}
	return cmp.Or(err, v.mountd.Close())
}
