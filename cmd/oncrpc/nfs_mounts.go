package main

import (
	"cmp"
	"context"
	"net/url"
	"path"
	"strings"

	"github.com/oncrpc/oncrpc/nfs"
)

// mounts opens each export once for all the arguments that lie in it. A long list
// would otherwise use up the reserved ports, and the server's connections.
type mounts struct {
	app     *app
	mounted map[mountPoint]*nfs.FS
	listed  map[string][]nfs.Export // by server, once it has been asked
}

type mountPoint struct {
	server string // the URL without its path
	dir    string
}

func (a *app) newMounts() *mounts {
	return &mounts{a, map[mountPoint]*nfs.FS{}, map[string][]nfs.Export{}}
}

// open is like [app.mount]. The file works until ctx ends or m is closed.
func (m *mounts) open(ctx context.Context, arg string) (*remoteFile, error) {
	u, err := url.Parse(arg)
	if err != nil || strings.Contains(arg, "#") {
		return m.app.mount(ctx, ctx, arg) // which explains what is wrong
	}
	bare := *u
	bare.Path, bare.RawPath = "", ""
	server, file := bare.String(), path.Join("/", u.Path)
	for dir, done := file, false; !done; dir, done = path.Dir(dir), dir == "/" {
		if fsys := m.mounted[mountPoint{server, dir}]; fsys != nil {
			if m.hasExportBetween(ctx, server, dir, file) {
				break
			}
			return &remoteFile{fsys, cmp.Or(strings.TrimPrefix(file[len(dir):], "/"), "."), u}, nil
		}
	}
	f, err := m.app.mount(ctx, ctx, arg)
	if err != nil {
		return nil, err
	}
	at := mountPoint{server, f.exportDir()}
	if first := m.mounted[at]; first != nil {
		f.fsys.Close()
		f.fsys = first
	}
	m.mounted[at] = f.fsys
	return f, nil
}

// hasExportBetween reports whether an export below dir holds file.
func (m *mounts) hasExportBetween(ctx context.Context, server, dir, file string) bool {
	exports, asked := m.listed[server]
	if !asked {
		exports, _ = m.app.exports(ctx, server) // a server may hide them
		m.listed[server] = exports
	}
	for _, export := range exports {
		if inner := path.Join("/", export.Path); len(inner) > len(dir) && strings.HasPrefix(file+"/", inner+"/") {
			return true
		}
	}
	return false
}

// close unmounts, which is a courtesy: no file is left unwritten.
func (m *mounts) close() {
	for _, fsys := range m.mounted {
		fsys.Close()
	}
}
