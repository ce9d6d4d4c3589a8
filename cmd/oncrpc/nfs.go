package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"path"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/internal/fscopy"
	"github.com/oncrpc/oncrpc/nfs"
)

func (a *app) nfsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nfs",
		Short: "Work with the files of an NFS server, without mounting it",
		Long: `Work with the files of an NFS server, without mounting it.

A file is named by a URL, nfs://HOST[:PORT]/EXPORT/PATH, in which %, ? and # are
written %25, %3F and %23. Options may follow, as in ?uid=1000&gid=1000:

  version             3 for NFSv3, 4 for NFSv4.1; the default is what the server offers
  uid, gid            the identity to claim, in place of your own
  sec                 sys, or krb5, krb5i or krb5p for Kerberos
  xprtsec             none, tls or mtls
  nfsport, mountport  the ports to use; with both, or with version 4, rpcbind is not needed
  mountxprtsec        none, to leave NFSv3's MOUNT without TLS`,
		Example: `  oncrpc nfs exports fileserver
  oncrpc nfs ls -l nfs://fileserver/srv/share
  oncrpc nfs cp -r photos nfs://fileserver/srv/share/`,
	}
	for _, sub := range []*cobra.Command{
		a.nfsExportsCommand(), a.nfsLsCommand(), a.nfsStatCommand(), a.nfsCatCommand(), a.nfsDfCommand(),
		a.nfsMvCommand(), a.nfsRmCommand(), a.nfsMkdirCommand(),
	} {
		sub.ValidArgsFunction = cobra.NoFileCompletions
		cmd.AddCommand(sub)
	}
	cmd.AddCommand(a.nfsCpCommand())
	return cmd
}

// A remoteFile is a path in a mounted export. It need not exist.
type remoteFile struct {
	fsys *nfs.FS
	name string // in fsys
	url  *url.URL
}

// isURL tells a URL, even a mistyped one, from a local path.
func isURL(arg string) bool { return strings.HasPrefix(strings.ToLower(arg), "nfs:") }

func checkURLs(args []string) error {
	for _, arg := range args {
		if !strings.HasPrefix(strings.ToLower(arg), "nfs://") {
			return usagef("%q is not a URL like nfs://host/export/path", arg)
		}
	}
	return nil
}

// mount opens the export of a URL, for calls that last as long as life.
func (a *app) mount(ctx, life context.Context, arg string) (*remoteFile, error) {
	ctx, cancel := a.bounded(ctx)
	defer cancel()
	d, err := a.nfsDialer(arg)
	if err != nil {
		return nil, err
	}
	fsys, name, err := d.DialExport(ctx, arg)
	if err != nil {
		return nil, err
	}
	u, _ := url.Parse(arg) // it has just been parsed
	return &remoteFile{fsys.WithContext(life), name, u}, nil
}

// exports lists the exports of the server in a URL.
func (a *app) exports(ctx context.Context, server string) ([]nfs.Export, error) {
	ctx, cancel := a.bounded(ctx)
	defer cancel()
	d, err := a.nfsDialer(server)
	if err != nil {
		return nil, err
	}
	return d.Exports(ctx, server)
}

// eachURL returns a command that does work on each argument, with buffered output.
// It goes on after a failure.
func (a *app) eachURL(work func(a *app, f *remoteFile) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (first error) {
		if err := checkURLs(args); err != nil {
			return err
		}
		ctx := cmd.Context()
		a, out := a.buffered()
		mounts := a.newMounts()
		defer mounts.close()
		for _, arg := range args {
			f, err := mounts.open(ctx, arg)
			if err == nil {
				err = work(a, f)
			}
			if err := cmp.Or(ctx.Err(), out.Flush()); err != nil {
				return err
			}
			first = cmp.Or(first, a.report(err))
		}
		return first
	}
}

// report shows an error unless it has been shown, and returns it as shown.
func (a *app) report(err error) error {
	if _, shown := errors.AsType[reported](err); shown || err == nil {
		return err
	}
	a.warn(err)
	return reported{err}
}

// String returns the URL as a person reads it, without options.
func (f *remoteFile) String() string { return f.url.Scheme + "://" + f.url.Host + f.url.Path }

func (f *remoteFile) child(name string) *remoteFile {
	u := *f.url
	u.Path = strings.TrimSuffix(u.Path, "/") + "/" + name
	return &remoteFile{f.fsys, path.Join(f.name, name), &u}
}

// fail names the file of an error by its URL.
func (f *remoteFile) fail(op string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: f.String(), Err: fscopy.Cause(err)}
}

func (f *remoteFile) endsInSlash() bool { return strings.HasSuffix(f.url.Path, "/") }

// endsInDots reports whether the URL ends in "." or "..", which f.name has lost.
func (f *remoteFile) endsInDots() bool {
	last := path.Base(f.url.Path)
	return last == "." || last == ".."
}

// lstat describes the file itself, unless a final slash asks for a directory.
func (f *remoteFile) lstat() (fs.FileInfo, error) {
	if !f.endsInSlash() {
		return f.fsys.Lstat(f.name)
	}
	info, err := f.fsys.Stat(f.name)
	if err == nil && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	return info, err
}

// export identifies the export that holds the file.
func (f *remoteFile) export() string { return strings.ToLower(f.url.Host) + f.exportDir() }

func (f *remoteFile) exportDir() string {
	dir := path.Join("/", f.url.Path)
	if f.name != "." {
		dir = strings.TrimSuffix(dir, f.name)
	}
	return path.Clean(dir)
}
