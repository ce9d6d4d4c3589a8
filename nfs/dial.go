package nfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
)

// An Export is a directory that a server offers.
type Export struct {
	Path string
	// Clients are the hosts, networks and netgroups that may use it, as the
	// server spells them. An empty list means all, unless they are unknown.
	Clients []string
	// ClientsUnknown is set if the server does not say who they are, as with NFSv4.
	ClientsUnknown bool
}

// Dial is [Dialer.Dial] with the default options.
func Dial(ctx context.Context, url string) (*FS, error) { return new(Dialer).Dial(ctx, url) }

// DialExport is [Dialer.DialExport] with the default options.
func DialExport(ctx context.Context, url string) (fsys *FS, name string, err error) {
	return new(Dialer).DialExport(ctx, url)
}

// Exports is [Dialer.Exports] with the default options.
func Exports(ctx context.Context, url string) ([]Export, error) {
	return new(Dialer).Exports(ctx, url)
}

// Dial opens the directory at a URL of the form nfs://host[:port]/export/path,
// finding the export within the path. Options may follow, as in ?uid=7&gid=7:
//
//	version       3 for NFSv3, 4 for NFSv4.1; the default is what the server offers
//	uid, gid      the identity to claim, in place of this process's
//	sec           sys, or krb5, krb5i or krb5p with [Dialer.Kerberos]
//	xprtsec       none, tls or mtls
//	nfsport       the port of NFS, which may also follow the host
//	mountport     the port of NFSv3's MOUNT; with both ports, rpcbind is not needed
//	mountxprtsec  none, to leave MOUNT without TLS
//
// ctx bounds only this call. See [FS.WithContext]. The FS must be closed.
func (d *Dialer) Dial(ctx context.Context, url string) (*FS, error) {
	f, name, err := d.DialExport(ctx, url)
	if err != nil || name == "." {
		return f, err
	}
	export := f.WithContext(ctx)
	dir, err := export.directory(name)
	if err != nil {
		f.Close()
		return nil, dialError("mount", url, err)
	}
	f.root = newRoot(dir, func(ctx context.Context) (handle, error) {
		return export.WithContext(ctx).directory(name)
	})
	return f, nil
}

// DialExport is like [Dialer.Dial] for a URL whose path may be a file, or may not
// exist. It opens the whole export, and returns the rest of the path as a name in
// it, which is "." for the export itself.
func (d *Dialer) DialExport(ctx context.Context, url string) (fsys *FS, name string, err error) {
	u, err := parseURL(url)
	if err != nil {
		return nil, "", dialError("mount", url, err)
	}
	var unlisted bool
	m, err := withVersion(ctx, d, u, func(mountd *service) (*mounted, error) {
		m, err := d.mountV3(ctx, u, mountd)
		unlisted = errors.Is(err, fs.ErrNotExist)
		return m, err
	}, func(v *v4) (*mounted, error) { return v.mount(ctx, u.path, unlisted) })
	if err != nil {
		return nil, "", dialError("mount", url, err)
	}
	name = strings.TrimPrefix(strings.TrimPrefix(u.path, path.Join("/", m.export)), "/")
	return &FS{session: newSession(m.proto), ctx: context.Background(), root: newRoot(m.root, m.proto.root), owner: true}, cmp.Or(name, "."), nil
}

// Exports lists the exports of the server in a URL, whose path does not matter.
// NFSv4 does not show the exports that lie within others.
func (d *Dialer) Exports(ctx context.Context, url string) ([]Export, error) {
	u, err := parseURL(url)
	if err != nil {
		return nil, dialError("exports", url, err)
	}
	exports, err := withVersion(ctx, d, u, func(mountd *service) ([]Export, error) {
		defer mountd.Close()
		return listExports(ctx, mountd)
	}, func(v *v4) ([]Export, error) {
		defer v.close() //nolint:errcheck // it has written nothing
		return v.exports(ctx)
	})
	return exports, dialError("exports", url, err)
}

// A noted error is a refusal with its likely reason.
type noted struct {
	err  error
	note string
}

func (e *noted) Error() string { return e.err.Error() + " (" + e.note + ")" }
func (e *noted) Unwrap() error { return e.err }

// dialError shows a note beside the URL, since os.IsNotExist and os.IsPermission
// see only an Errno that lies directly in the PathError.
func dialError(op, url string, err error) error {
	if e, ok := err.(*noted); ok && refused(e.err) { //nolint:errorlint // only the outermost
		return &fs.PathError{Op: op, Path: url + " (" + e.note + ")", Err: e.err}
	}
	return pathError(op, url, err)
}
